// Most upgrades change a value along with the chart's version. A changed value cannot be what moved a checksum
// unseen if a workload's own spec shows that very change, so both are kept, as trees of digests.
import { fingerprint, throwawayKey } from '../../model/digest.ts';
import { isFields } from '../../yaml/tree.ts';

/** The digests stay in memory, and must not let anybody test a guess at a Secret. */
const key = throwawayKey();
export const digest = (value: unknown): string => key.digest('release', fingerprint(value ?? null));

type Tree = string | { [name: string]: Tree | undefined };
type Move = [from: string | undefined, to: string | undefined];

/** Digesting holds up every other request, so more values than this are compared as a whole. */
const MAX_VALUES = 20_000;

/** `2Gi`, `v1.4.2` or a host name, which two things hardly share by chance. Not `2`, `true` or `debug`. */
function isParticular(value: unknown): value is string {
  if (typeof value !== 'string' || !Number.isNaN(Number(value))) return false;
  return value.length >= (/\d/.test(value) ? 3 : 16);
}

function leafOf(value: unknown): string {
  return key.digest('release', value).slice(0, 16);
}

/** As JSON, which takes a fraction of the memory. Undefined where there are too many. */
export function treeOfValues(values: unknown): string | undefined {
  let room = MAX_VALUES;
  const walk = (value: unknown): Tree => {
    if (room-- < 0) return '';
    const entries = typeof value === 'object' && value !== null ? Object.entries(value) : [];
    // An empty list is a value of its own, since it overrides the chart's default. An empty map overrides nothing.
    if (entries.length === 0 && !isFields(value)) return leafOf(value);
    return Object.fromEntries(entries.slice(0, MAX_VALUES).map(([name, item]) => [name, walk(item)]));
  };
  const tree = walk(values);
  return room < 0 ? undefined : JSON.stringify(tree);
}

/** The particular fields of a workload's spec, as JSON. */
export function treeOfSpec(spec: unknown): string {
  const walk = (value: unknown, field?: string): Tree | undefined => {
    if (typeof value !== 'object' || value === null) {
      if (!isParticular(value)) return undefined;
      // Charts take an image's tag as a value of its own.
      const tag = field === 'image' ? /:([^:/@]+)$/.exec(value)?.[1] : undefined;
      return tag ? { whole: leafOf(value), tag: walk(tag) } : leafOf(value);
    }
    const entries = Object.entries(value).flatMap(([name, item]: [string, unknown]) => {
      const tree = walk(item, name);
      // By name, an item that is added to a list does not move those after it.
      const step = Array.isArray(value) && isFields(item) && typeof item.name === 'string' ? item.name : name;
      return tree === undefined ? [] : [[step, tree] as const];
    });
    return entries.length > 0 ? Object.fromEntries(entries) : undefined;
  };
  return JSON.stringify(walk(spec) ?? {});
}

function branchesOf(tree: Tree | undefined): Map<string, Tree | undefined> {
  return new Map(typeof tree === 'object' ? Object.entries(tree) : []);
}

function movesBetween(before: string, after: string): Move[] {
  const moves: Move[] = [];
  const walk = (a: Tree | undefined, b: Tree | undefined): void => {
    const [from, to] = [a, b].map((tree) => (typeof tree === 'string' ? tree : undefined));
    if (from !== to) moves.push([from, to]);
    const [old, next] = [branchesOf(a), branchesOf(b)];
    for (const name of new Set([...old.keys(), ...next.keys()])) walk(old.get(name), next.get(name));
  };
  if (before !== after) walk(JSON.parse(before) as Tree, JSON.parse(after) as Tree);
  return moves;
}

/**
 * Whether the workloads' specs account for every changed value, each by a field of its own. A value that was not
 * set had the chart's default, which is not known, so there the other side alone has to match.
 */
export function specsShowValues(
  values: [before: string, after: string],
  specs: [before: string, after: string][],
  podAnnotations: string[],
): boolean {
  const shown = new Map<string, number>();
  for (const [from, to] of specs.flatMap(([before, after]) => movesBetween(before, after)))
    for (const move of new Set([[from, to].join(), [undefined, to].join(), [from, undefined].join()]))
      shown.set(move, (shown.get(move) ?? 0) + 1);
  // Somebody who passes a checksum in as a value means it to restart those pods.
  const annotated = new Set(podAnnotations.map(leafOf));
  return movesBetween(...values).every((sides) => {
    const move = sides.join();
    const fields = shown.get(move) ?? 0;
    shown.set(move, fields - 1);
    return fields > 0 && !annotated.has(sides[1] ?? '');
  });
}
