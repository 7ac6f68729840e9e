// What changed in a workload's pinned ConfigMaps from each kept revision to the next. It reads the revisions' copies,
// and never a Secret.
import { diff } from 'node:util';
import type { KubeClient } from '../kube/client.ts';
import { pathOf, RESOURCES } from '../kube/resources.ts';
import { recordOf } from '../engine/revision-record.ts';
import type { ConfigObject, KubeObject, Workload } from '../model/objects.ts';
import { COPY, COPY_DIGEST, COPY_OF } from '../model/pins.ts';
import { readState } from '../model/state.ts';
import type { TemplateRevision } from '../workloads/kind.ts';

export interface KeyDiff {
  source: string;
  key: string;
  /** Each begins with `-`, `+` or a space. `...` stands for lines that are the same. */
  lines: string[];
}

const CONTEXT = 2;
/** Comparing takes memory in the square of the lines that differ. */
const MAX_LINES = 2000;

/** By the number of each revision that has a copy of a source which the one before it has too. */
export async function readConfigDiffs(
  client: KubeClient,
  workload: Workload,
  revisions: TemplateRevision[],
): Promise<Map<number, KeyDiff[]>> {
  const { namespace } = workload.metadata;
  const heads = await client.list<KubeObject>(pathOf(RESOURCES.ConfigMap, namespace), {
    query: { labelSelector: COPY },
    metadataOnly: true,
  });
  const { state } = readState(workload);
  const configOf = async (revision: TemplateRevision): Promise<Map<string, ConfigObject>> => {
    const { sources = {} } = recordOf(revision, state);
    const config = new Map<string, ConfigObject>();
    for (const { metadata } of heads) {
      const { [COPY_OF]: id = '', [COPY_DIGEST]: digest } = metadata.annotations ?? {};
      if (!metadata.ownerReferences?.some(({ uid }) => uid === revision.metadata.uid)) continue;
      // A revision that was returned to with other config has a copy of each.
      if (config.has(id) && digest !== sources[id]?.digest) continue;
      const copy = await client.get<ConfigObject>(pathOf(RESOURCES.ConfigMap, namespace, metadata.name));
      if (copy) config.set(id, copy);
    }
    return config;
  };

  const diffs = new Map<number, KeyDiff[]>();
  let before = new Map<string, ConfigObject>();
  for (const revision of revisions.toSorted((a, b) => a.number - b.number)) {
    const config = await configOf(revision);
    const shared = [...config].flatMap(([source, copy]) => {
      const old = before.get(source);
      return old ? [keysBetween(old, copy).map((change) => ({ source, ...change }))] : [];
    });
    if (shared.length > 0) diffs.set(revision.number, shared.flat());
    before = config;
  }
  return diffs;
}

export function keysBetween(before: ConfigObject, after: ConfigObject): Omit<KeyDiff, 'source'>[] {
  const changed = (part: 'data' | 'binaryData'): [string, string | undefined, string | undefined][] => {
    const [old, next] = [before, after].map((config) => new Map(Object.entries(config[part] ?? {})));
    return [...new Set([...(old?.keys() ?? []), ...(next?.keys() ?? [])])]
      .filter((key) => old?.get(key) !== next?.get(key))
      .map((key) => [key, old?.get(key), next?.get(key)]);
  };
  return [
    ...changed('data').map(([key, old, next]) => ({ key, lines: linesBetween(old, next) })),
    ...changed('binaryData').map(([key]) => ({ key, lines: ['binary data differs'] })),
  ].sort((a, b) => (a.key < b.key ? -1 : 1));
}

function linesBetween(before: string | undefined, after: string | undefined): string[] {
  const [old = [], next = []] = [before, after].map((text) => text?.split('\n'));
  let start = 0;
  while (start < old.length && old[start] === next[start]) start += 1;
  let end = 0;
  while (start + end < Math.min(old.length, next.length) && old.at(-1 - end) === next.at(-1 - end)) end += 1;
  const [removed = [], added = []] = [old, next].map((lines) => lines.slice(start, lines.length - end));
  if (removed.length + added.length > MAX_LINES) return [`more than ${MAX_LINES} lines are to be compared`];

  const same = (lines: string[]): string[] => lines.map((line) => ` ${line}`);
  const lines = [
    ...same(old.slice(0, start)),
    ...diff(removed, added).map(([side, line]) => (side > 0 ? '-' : side < 0 ? '+' : ' ') + line),
    ...same(old.slice(old.length - end)),
  ];
  const isShown = (index: number): boolean =>
    lines.slice(Math.max(0, index - CONTEXT), index + CONTEXT + 1).some((line) => !line.startsWith(' '));
  return lines.flatMap((line, index) =>
    isShown(index) ? [line] : index === 0 || isShown(index - 1) ? ['...'] : [],
  );
}
