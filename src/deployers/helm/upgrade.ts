// How one revision differs from another, judged by what Helm stored. Config edited outside Helm plays no part.
import type { Upgrade } from '../../model/release.ts';
import { specsShowValues } from './content-values.ts';
import type { ReleaseContent, ReleaseObject } from './content.ts';

type Traced = NonNullable<Upgrade['traced']>;

/** Every workload of a release asks about the same two revisions. */
const known = new WeakMap<ReleaseContent, WeakMap<ReleaseContent, Upgrade>>();

/** `earlier` is newest first, and ends with the last that was deployed. Any of them may have reached a workload. */
export function upgradeSince(earlier: ReleaseContent[], after: ReleaseContent): Upgrade | undefined {
  const [first, ...more] = earlier.map((before) => upgradeBetween(before, after));
  return more.reduce<Upgrade | undefined>(
    (a, b) => ({
      versions: b.versions,
      newVersion: a?.newVersion === true || b.newVersion,
      relabelled: a?.relabelled === true || b.relabelled,
      otherChange: a?.otherChange ?? b.otherChange,
      traced: new Map(
        [...(b.traced ?? [])].flatMap(([id, { value, changed }]) => {
          const other = a?.traced?.get(id);
          return other ? [[id, { value, changed: other.changed ?? changed }]] : [];
        }),
      ),
    }),
    first,
  );
}

export function upgradeBetween(before: ReleaseContent, after: ReleaseContent): Upgrade {
  const toAfter = known.get(after) ?? new WeakMap<ReleaseContent, Upgrade>();
  const upgrade = toAfter.get(before) ?? compare(before, after);
  known.set(after, toAfter.set(before, upgrade));
  return upgrade;
}

function compare(before: ReleaseContent, after: ReleaseContent): Upgrade {
  const others = paired(before.objects.filter(isConfig), after.objects.filter(isConfig));
  const [from, to] = [before.chartVersion, after.chartVersion];
  return {
    versions: from !== undefined && to !== undefined ? { before: from, after: to } : undefined,
    newVersion: from !== to || differing(others, 'chart') !== undefined,
    relabelled: differing(others, 'metadata') !== undefined,
    otherChange:
      differing(others, 'body') ?? (hidesValue(before, after) ? "the release's values" : undefined),
    traced: tracedChecksums(before, after),
  };
}

/** An install hook, such as a password that is made once, is rendered anew each time and never applied again. */
function isConfig({ workload, hookEvents = 'upgrade' }: ReleaseObject): boolean {
  return !workload && /upgrade/i.test(hookEvents);
}

type Pair = [before: ReleaseObject | undefined, after: ReleaseObject | undefined];

function paired(before: ReleaseObject[], after: ReleaseObject[]): Pair[] {
  const byId = (objects: ReleaseObject[]): Map<string, ReleaseObject> =>
    new Map(objects.map((object) => [`${object.namespace}/${object.title}/${object.hookEvents}`, object]));
  const [old, next] = [byId(before), byId(after)];
  return [...new Set([...old.keys(), ...next.keys()])].map((id) => [old.get(id), next.get(id)]);
}

/** The title of an object that differs in this part. */
function differing(pairs: Pair[], part: keyof ReleaseObject): string | undefined {
  const [a, b] = pairs.find(([old, next]) => old?.[part] !== next?.[part]) ?? [];
  return (b ?? a)?.title;
}

function lastingWorkloads(before: ReleaseContent, after: ReleaseContent): [ReleaseObject, ReleaseObject][] {
  const of = ({ objects }: ReleaseContent): ReleaseObject[] =>
    objects.filter(({ workload, hookEvents }) => workload && hookEvents === undefined);
  return paired(of(before), of(after)).flatMap(([a, b]) => (a && b ? [[a, b]] : []));
}

/** Whether a changed value may show in nothing but a checksum. */
function hidesValue(before: ReleaseContent, after: ReleaseContent): boolean {
  if (before.values.whole === after.values.whole) return false;
  if (before.values.tree === undefined || after.values.tree === undefined) return true;
  const workloads = lastingWorkloads(before, after);
  return !specsShowValues(
    [before.values.tree, after.values.tree],
    workloads.map(([a, b]) => [a.spec ?? '{}', b.spec ?? '{}']),
    workloads.flatMap(([, b]) => Object.values(b.workload?.annotations ?? {})),
  );
}

/** Those whose old and new value were both traced. */
function tracedChecksums(before: ReleaseContent, after: ReleaseContent): Traced {
  const covered = ({ covers, objects }: ReleaseContent, value: string): ReleaseObject[] | undefined => {
    const found = covers.get(value)?.flatMap((index) => objects[index] ?? []);
    // No digest is kept of a workload's body.
    return found?.some(({ workload }) => workload) ? undefined : found?.filter(isConfig);
  };
  // Many workloads may share one checksum over many objects.
  const verdicts = new Map<string, { value: string; changed?: string } | undefined>();
  const verdictOn = (old: string, value: string): ReturnType<Traced['get']> => {
    const id = `${old}/${value}`;
    if (!verdicts.has(id)) {
      const [a, b] = [covered(before, old), covered(after, value)];
      const pairs = a && b && paired(a, b);
      verdicts.set(
        id,
        pairs && { value, changed: differing(pairs, 'body') ?? differing(pairs, 'annotations') },
      );
    }
    return verdicts.get(id);
  };
  const traced: Traced = new Map();
  for (const [old, { namespace, title, workload }] of lastingWorkloads(before, after)) {
    for (const [name, value] of Object.entries(workload?.annotations ?? {})) {
      const verdict = after.covers.has(value) && verdictOn(old.workload?.annotations[name] ?? '', value);
      if (verdict) traced.set(`${namespace}/${title}/${name}`, verdict);
    }
  }
  return traced;
}
