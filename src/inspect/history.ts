// Why each kept revision of a workload was rolled out. Kubernetes copies a workload's annotations to each of its
// ReplicaSets and ControllerRevisions, so the cause in the state lasts as long as the revision does.
import { isDeepStrictEqual } from 'node:util';
import { hasStatus, type KubeClient } from '../kube/client.ts';
import { pathOf } from '../kube/resources.ts';
import { STAMP } from '../model/names.ts';
import { controllerOf, type KubeObject, type PodTemplate, type Workload } from '../model/objects.ts';
import type { Resource } from '../model/resource.ts';
import { selectorText } from '../model/selectors.ts';
import { readState, type Rolled } from '../model/state.ts';
import { describeChanges, templateChanges, templateHash } from '../model/template.ts';
import { takesChanges } from '../workloads/index.ts';
import type { TemplateRevision, WorkloadKind } from '../workloads/kind.ts';
import { normalise } from '../workloads/normal-form.ts';
import { readConfigDiffs, type KeyDiff } from './config-diff.ts';

/** As JSON it is this very shape. Apart from `diff`, it names keys and fields, and never a value. */
export interface HistoryEntry {
  /** As in `kubectl rollout history`. Unset for a kind that keeps no revisions. */
  revision?: number;
  at: string;
  /** The field managers that made the changes, as far as they are known. */
  by: string;
  /** `unknown` is a rollout that Evenkeel did not see. */
  startedBy: 'controller' | 'write' | 'creation' | 'unknown';
  /** The user who approved it, where it waited for that. */
  approvedBy?: string;
  /** The pods stayed and were told to reload, which makes no revision. */
  reloaded?: true;
  /** It went back to the earlier config of these sources. */
  undone?: string[];
  sources: string[];
  keys: string[];
  fields: string[];
  /** Which of the keys and field managers go with which source. */
  changes: { source: string; keys: string[]; managers: string[] }[];
  /** Where it was asked for: how its pinned ConfigMaps differ from those of the revision before. */
  diff?: KeyDiff[];
}

/** Newest first. The workload is in its normal form. */
export async function readHistory(
  client: KubeClient,
  kind: WorkloadKind,
  workload: Workload,
  { diff = false } = {},
): Promise<HistoryEntry[]> {
  const store = kind.revisions;
  const { namespace } = workload.metadata;
  const query = { labelSelector: selectorText(workload.spec.selector) };
  const found = store ? await client.list<KubeObject>(pathOf(store, namespace), { query }) : [];
  const revisions = revisionsOf(kind, workload, byOwner(found));
  const diffs = diff ? await readConfigDiffs(client, workload, revisions) : undefined;
  return historyOf(workload, revisions).map((entry) =>
    diffs ? { ...entry, diff: diffs.get(entry.revision ?? 0) } : entry,
  );
}

export interface HistoryQuery {
  /** The whole cluster, if left out. */
  namespace?: string;
  kinds: WorkloadKind[];
  wanted: (kind: WorkloadKind, workload: Workload) => boolean;
}

export type OwnedEntry = HistoryEntry & { namespace: string; kind: string; name: string };

/** Newest first, from two lists for each kind. `denied` are the resources that the user may not list. */
export async function readHistories(
  client: KubeClient,
  { namespace, kinds, wanted }: HistoryQuery,
): Promise<{ entries: OwnedEntry[]; denied: string[] }> {
  const denied = new Set<string>();
  const list = <T>(resource: Resource & { custom?: boolean }): Promise<T[]> =>
    client.list<T>(pathOf(resource, namespace)).catch((error: unknown) => {
      if (!hasStatus(error, 403, 404)) throw error;
      if (hasStatus(error, 403) && !resource.custom) denied.add(resource.plural);
      return [];
    });
  const ofKinds = kinds.filter(takesChanges).map(async (kind) => {
    const workloads = (await list<Workload>(kind)).filter((workload) => wanted(kind, workload));
    const owned = byOwner(kind.revisions && workloads.length > 0 ? await list(kind.revisions) : []);
    return workloads.flatMap((workload) => {
      const { namespace: home = '', name = '' } = workload.metadata;
      const entries = historyOf(normalise(kind, workload), revisionsOf(kind, workload, owned));
      return entries.map((entry) => ({ namespace: home, kind: kind.id, name, ...entry }));
    });
  });
  // Kubernetes' own times have whole seconds. Within one second, each workload's revisions keep their order.
  const second = ({ at }: HistoryEntry): number => Math.floor(Date.parse(at) / 1000);
  const entries = (await Promise.all(ofKinds)).flat().sort((a, b) => second(b) - second(a));
  return { entries, denied: [...denied].sort() };
}

function byOwner(revisions: KubeObject[]): Map<string | undefined, KubeObject[]> {
  return Map.groupBy(revisions, (object) => controllerOf(object)?.uid);
}

function revisionsOf(
  kind: WorkloadKind,
  workload: Workload,
  owned: ReturnType<typeof byOwner>,
): TemplateRevision[] {
  return (owned.get(workload.metadata.uid) ?? []).flatMap((object) => kind.revisions?.read(object) ?? []);
}

export function historyOf(workload: Workload, revisions: TemplateRevision[]): HistoryEntry[] {
  const live = readState(workload).state;
  const oldestFirst = revisions.toSorted((a, b) => a.number - b.number);
  const told = new Set<string>();
  const reloadsIn = (last: Rolled | undefined): HistoryEntry[] =>
    (last?.reload ? [last, ...(last.reload.earlier ?? [])].reverse() : [])
      .filter(({ at }) => !told.has(at) && told.add(at))
      .map((reload) => ({ ...entryFor(reload), reloaded: true }));
  const entries = oldestFirst.flatMap((revision, index): HistoryEntry[] => {
    const hash = templateHash(revision.template);
    // A ControllerRevision that is returned to keeps the annotations that it was made with.
    const isLive = index === oldestFirst.length - 1 && hash === templateHash(workload.spec.template);
    const { rolled: last, template = hash } = isLive && live.rolled ? live : readState(revision).state;
    const rolled = rolloutIn(last);
    // A write that got past the webhook leaves the state of the revision before.
    const cause = rolled && template === hash && !told.has(rolled.at) ? rolled : undefined;
    if (cause) told.add(cause.at);
    const before = oldestFirst[index - 1];
    // The revision before it says more exactly than the state which fields changed, for as long as it is kept.
    const fields =
      before?.number === revision.number - 1 ? changedFields(before.template, revision.template) : undefined;
    const entry = cause ? entryFor(cause) : unseen(revision);
    const isExact = fields !== undefined && (!cause || cause.fields.length > 0);
    return [
      { revision: revision.number, ...entry, fields: isExact ? fields : entry.fields },
      ...reloadsIn(last),
    ];
  });
  // A paused Deployment has made no revision for it yet, and some kinds never do.
  const rolled = live.template === templateHash(workload.spec.template) ? rolloutIn(live.rolled) : undefined;
  const isNewest = rolled && [...told].every((at) => at < rolled.at);
  return [...entries, ...(isNewest ? [entryFor(rolled)] : []), ...reloadsIn(live.rolled)].reverse();
}

function rolloutIn(last: Rolled | undefined): Rolled | undefined {
  return last?.reload ? last.reload.rollout : last;
}

function entryFor({
  at,
  by,
  sources,
  fields,
  keys = {},
  managers = {},
  writer,
  approvedBy,
  undo,
}: Rolled): HistoryEntry {
  const changes = sources.map((source) => ({
    source,
    keys: keys[source] ?? [],
    managers: managers[source] ?? [],
  }));
  const who = [
    ...changes.flatMap((change) => change.managers),
    ...(writer && fields.length > 0 ? [writer] : []),
  ];
  return {
    at,
    by: [...new Set(who)].join(', ') || (writer ?? by),
    startedBy: by,
    approvedBy,
    undone: undo,
    sources,
    keys: [...new Set(changes.flatMap((change) => change.keys))],
    fields,
    changes,
  };
}

function unseen({ metadata, number }: TemplateRevision): HistoryEntry {
  const startedBy = number === 1 ? 'creation' : 'unknown';
  return {
    at: metadata.creationTimestamp ?? '',
    by: '',
    startedBy,
    sources: [],
    keys: [],
    fields: [],
    changes: [],
  };
}

function changedFields(before: PodTemplate, after: PodTemplate): string[] {
  const holding = (template: PodTemplate): Workload => ({ kind: '', metadata: {}, spec: { template } });
  const { labels, annotations } = templateChanges(holding(before), holding(after));
  const fields = pathsBetween(before.spec, after.spec, 'spec');
  return describeChanges({ fields, labels, annotations: annotations.filter((name) => name !== STAMP) });
}

/** Items of a list go by their names, as in `spec.containers[app].image`. */
function pathsBetween(before: unknown, after: unknown, path: string): string[] {
  if (isDeepStrictEqual(before, after)) return [];
  const [old, next] = [partsOf(before), partsOf(after)];
  if (!old || !next) return [path];
  const steps = [...new Set([...old.keys(), ...next.keys()])];
  const inner = steps.flatMap((step) => pathsBetween(old.get(step), next.get(step), path + step));
  return inner.length > 0 ? inner : [path];
}

function partsOf(value: unknown): Map<string, unknown> | undefined {
  if (typeof value !== 'object' || value === null) return undefined;
  if (!Array.isArray(value)) return new Map(Object.entries(value).map(([name, part]) => [`.${name}`, part]));
  const items = value as ({ name?: string } | null)[];
  return items.every((item) => item?.name)
    ? new Map(items.map((item) => [`[${item?.name}]`, item]))
    : undefined;
}
