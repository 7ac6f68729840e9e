// Rendered manifests do not show the values that they were made from. A release that Helm prints as JSON does, as
// from `helm upgrade --dry-run=server -o json` or `helm status -o json`.
import { parseRelease, type StoredRelease } from '../deployers/helm/stored-release.ts';
import type { InputFile } from '../yaml/input.ts';
import { asApplied } from '../yaml/pieces.ts';

/** What a release says beside its manifests. */
export type ReleaseInputs = Pick<StoredRelease, 'values' | 'chartVersion' | 'namespace'>;

export interface PlanInput {
  files: InputFile[];
  inputs?: ReleaseInputs;
}

const RELEASE = /^\s*\{\s*"name":\s*"[^"]*",\s*"info":/;

export function planInput(files: InputFile[]): PlanInput {
  const [file, ...more] = files;
  if (!file || more.length > 0 || !RELEASE.test(file.text)) return { files };
  try {
    const { manifests, ...inputs } = parseRelease(file.text.trim());
    return {
      files: manifests.map((text) => asApplied(`the manifests in ${file.name}`, text)),
      inputs,
    };
  } catch {
    // The parser's message may quote a Secret.
    throw new Error(`${file.name}: it starts like a Helm release in JSON, but cannot be read as one`);
  }
}
