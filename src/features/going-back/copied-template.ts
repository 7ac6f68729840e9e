// A controller such as Argo Rollouts copies a pod template into a ReplicaSet and adds to it, and the API server fills
// in its defaults. The state has the hash of each template as it was written, so no list of those is needed.
import type { KubeObject, PodTemplate } from '../../model/objects.ts';
import { readState, type State } from '../../model/state.ts';
import { templateHash } from '../../model/template.ts';

/** The revision's template with the pod spec of the one among `written` that it was copied from, if any. */
export function originalOf(
  revision: KubeObject & { template: PodTemplate },
  written: PodTemplate[],
  state: State,
): PodTemplate {
  const { template } = revision;
  const candidates = written.map(({ spec }) => ({ ...template, spec }));
  // A revision gets a copy of its workload's annotations.
  const own = readState(revision).state.template;
  if (own !== undefined) return candidates.find((each) => templateHash(each) === own) ?? template;

  // A borrowed template has its state on the lender. Of two that the copy contains, the fuller one is meant.
  const known = [state, ...(state.earlier ?? [])].map((each) => each.template);
  const [fullest = template] = [template, ...candidates]
    .filter((each) => known.includes(templateHash(each)) && contains(template.spec, each.spec))
    .sort((a, b) => JSON.stringify(b).length - JSON.stringify(a).length);
  return fullest;
}

function contains(whole: unknown, part: unknown): boolean {
  if (typeof part !== 'object' || part === null) return whole === part;
  return Object.entries(part).every(([name, value]) =>
    contains((whole as Record<string, unknown> | undefined)?.[name], value),
  );
}
