// `plan NEW`: the files are laid over what the cluster holds, and each workload's write is replayed.
import pLimit from 'p-limit';
import { helmReleaseOf, storageNamespaceOf } from '../deployers/helm/marks.ts';
import { isHook } from '../deployers/index.ts';
import { BUDGETS } from '../engine/gather-gates.ts';
import { replay } from '../engine/replay.ts';
import {
  asAdmitted,
  askWebhook,
  openNamespace,
  visit,
  withoutVersion,
  type LiveNamespace,
} from '../inspect/live-namespace.ts';
import type { KubeClient } from '../kube/client.ts';
import { clusterReader } from '../kube/cluster-reader.ts';
import { pathOf } from '../kube/resources.ts';
import type { Change } from '../model/change.ts';
import { listed } from '../model/messages.ts';
import type { KubeObject, Workload } from '../model/objects.ts';
import type { Release } from '../model/release.ts';
import type { SettingFlags } from '../model/settings.ts';
import { sourceId } from '../model/source.ts';
import { readState } from '../model/state.ts';
import { inNamespace } from '../render/home-namespace.ts';
import { identityOf, refOf, StreamFacts } from '../render/stream-facts.ts';
import { isReadable } from '../sources/index.ts';
import { kindOf, kindsOf, startsJobs, takesChanges } from '../workloads/index.ts';
import type { WorkloadKind } from '../workloads/kind.ts';
import { templateIn } from '../workloads/normal-form.ts';
import { objectsOf, type Stream } from '../yaml/stream.ts';
import { appliedOver } from './applied-over.ts';
import { hookRow, plainRow, rowOf, withDoubt, withRemark, type PlanRow } from './plan-row.ts';
import { budgetsIn, foresee, withApprovals, type Foreseen } from './planned-approval.ts';
import { plannedReleases, sideInFiles, storedSides } from './planned-release.ts';
import { isUpgraded, ownedByHelm, plannedWorkloads } from './planned-workloads.ts';
import type { ReleaseInputs } from './printed-release.ts';
import { upgradedFacts } from './upgraded-facts.ts';

const PARALLEL_REQUESTS = 8;

/** `read` gets the kinds that the installation serves. */
export async function planAgainstCluster(
  read: (kinds: WorkloadKind[]) => Stream,
  { client, namespace: home }: { client: KubeClient; namespace: string },
  options: SettingFlags,
  inputs?: ReleaseInputs,
): Promise<{ rows: PlanRow[]; notes: string[] }> {
  const first = await openNamespace(client, home, options);
  const kinds = kindsOf(first.installation);
  const stream = read(kinds);
  const files = objectsOf(stream)
    .filter(isUpgraded)
    .map((object) => inNamespace(object, home));
  const releaseFor = ({ metadata }: KubeObject): Release[] => {
    const [storage, name = ''] = [storageNamespaceOf(metadata), helmReleaseOf(metadata)];
    return plannedReleases(() =>
      Promise.all([storedSides(clusterReader(client), storage, name), sideInFiles(stream, storage, inputs)]),
    );
  };
  const rows: PlanRow[] = [];
  const notes = new Set(stream.warnings);
  for (const [name, own] of Map.groupBy(files, ({ metadata }) => metadata.namespace ?? home)) {
    if (!own.some((file) => refOf(file) ?? kindOf(file, kinds.filter(takesChanges)))) continue;
    const namespace = name === home ? first : await openNamespace(client, name, options);
    const { inactive, unread } = namespace.serving;
    if (inactive) notes.add(`${inactive}; the plan shows what would happen once it is`);
    if (unread) notes.add(unread);
    rows.push(...(await planNamespace(namespace, name, own, releaseFor)));
  }
  return { rows, notes: [...notes] };
}

async function planNamespace(
  before: LiveNamespace,
  name: string,
  files: KubeObject[],
  releaseFor: (installed: KubeObject) => Release[],
): Promise<PlanRow[]> {
  const { client, facts } = before;
  const limit = pLimit(PARALLEL_REQUESTS);
  const running = await listWorkloads(client, name, kindsOf(before.installation));
  const refs = files
    .flatMap((file) => refOf(file) ?? [])
    .filter(({ kind }) => isReadable(kind, facts.readsSecrets));
  const sources = await limit.map(refs, async (ref) => (await facts.source(name, ref)) ?? []);
  const stored = new Map([...running, ...sources.flat()].map((object) => [identityOf(object), object]));

  const releaseOf = (file: KubeObject): string | undefined =>
    helmReleaseOf((stored.get(identityOf(file)) ?? file).metadata);
  const installed = files
    .map((file) => stored.get(identityOf(file)) ?? file)
    .find(({ metadata }) => helmReleaseOf(metadata));
  const owner = installed && helmReleaseOf(installed.metadata);
  const applied = files.map((file) => {
    const live = stored.get(identityOf(file));
    const own = live ? releaseOf(file) : owner;
    const sent = own === undefined ? file : ownedByHelm(file, own, name);
    // A hook is deleted and made again.
    return live && !isHook(file.metadata) ? appliedOver(sent, live) : sent;
  });
  const [release, withOtherValues] = installed ? releaseFor(installed) : [];
  const upgradedTo = (planned?: Release): LiveNamespace => ({
    ...before,
    facts: upgradedFacts(new StreamFacts(applied, { release: planned }), facts),
  });
  const [after, otherwise] = [upgradedTo(release), upgradedTo(withOtherValues)];
  const hasKeyOf = (live: Workload): boolean => readState(live).state.key === before.key.id;
  const baseline = async (live: Workload): Promise<Workload> =>
    hasKeyOf(live) ? withoutVersion(live) : (await visit(before, live)).object;
  const earlierIn = (old: Workload) => async (): Promise<Change[]> =>
    (await visit(before, old)).due?.changes ?? [];
  let storedBudgets: Promise<KubeObject[] | undefined> | undefined;
  const budgets = async (): Promise<KubeObject[]> => {
    const all = [...((await (storedBudgets ??= facts.list?.(BUDGETS, name))) ?? []), ...budgetsIn(files)];
    return [...new Map(all.map((budget) => [budget.metadata.name, budget])).values()];
  };

  const planned = await plannedWorkloads(applied, after);
  const rows = await limit.map(planned, async ({ kind, object: sent }): Promise<Foreseen> => {
    const live = stored.get(identityOf(sent)) as Workload | undefined;
    // A hook that is deleted when it has run is not in the cluster between upgrades.
    if (isHook(sent.metadata)) return { row: hookRow({ kind, object: sent }, !live && owner === undefined) };
    if (!live) return { row: plainRow({ kind, object: sent }, 'is new') };
    const next = withoutVersion(templateIn(kind, sent) ? await asAdmitted(client, sent, kind) : sent);
    const old = await baseline(live);
    const [written, decision] = [{ kind, object: next }, await replay(after, next, old)];
    const row = await rowOf(written, live, decision, after);
    const waiting =
      row.rolls || hasKeyOf(live) ? [] : ((await askWebhook(client, live, kind))?.sources ?? []);
    if (waiting.length > 0) {
      const remark = `${listed(waiting)} changed earlier, and is still to be delivered`;
      return { row: withRemark({ ...row, rolls: true, reasons: [] }, remark) };
    }
    const doubted = await withDoubt(row, () => replay(otherwise, next, old));
    return foresee(doubted, { planned: written, live, decision, after, budgets, earlier: earlierIn(old) });
  });

  // The controller delivers a changed source to its other consumers.
  const inFiles = new Set(planned.map(({ object }) => identityOf(object)));
  const others = running.filter((live) => !inFiles.has(identityOf(live)) && !isHook(live.metadata));
  const changing = new Set(refs.map(sourceId));
  const bystanders = await limit.map(
    refs.length > 0 ? await plannedWorkloads(others, before) : [],
    async (other) => {
      const old = await baseline(other.object);
      const decision = await visit(after, old);
      if (!decision.changed.some((id) => changing.has(id))) return [];
      const row = withRemark(await rowOf(other, undefined, decision, after), 'is not in the files');
      return foresee(row, {
        planned: other,
        live: other.object,
        decision,
        after,
        budgets,
        earlier: earlierIn(old),
      });
    },
  );
  return withApprovals([...rows, ...bystanders.flat()]);
}

/** A cluster need not have the optional kinds, and a user need not be allowed to list them. */
async function listWorkloads(
  client: KubeClient,
  namespace: string,
  kinds: WorkloadKind[],
): Promise<Workload[]> {
  const lists = kinds.filter(takesChanges).map(async (kind) => {
    const isOptional = kind.custom === true || startsJobs(kind);
    const items = await (isOptional
      ? clusterReader(client).list<Workload>(kind, namespace)
      : client.list<Workload>(pathOf(kind, namespace)));
    return (items ?? []).map((item) => ({ ...item, apiVersion: kind.apiVersion, kind: kind.kind }));
  });
  return (await Promise.all(lists)).flat();
}
