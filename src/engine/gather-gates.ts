// What is read for the gates alone.
import type { V1PodDisruptionBudgetSpec } from '@kubernetes/client-node';
import { peerOf } from '../assess/rollout.ts';
import { sighter } from '../assess/sightings.ts';
import type { Surroundings } from '../gates/gate.ts';
import { firstWait } from '../gates/index.ts';
import type { WorkloadFacts } from '../gates/peer.ts';
import { namedInAfter } from '../gates/turns.ts';
import { idsOf, type Due } from '../model/change.ts';
import type { FactReader } from '../model/facts.ts';
import { sentence } from '../model/messages.ts';
import type { KubeObject, Workload } from '../model/objects.ts';
import { selects } from '../model/selectors.ts';
import { kindOf, takesChanges } from '../workloads/index.ts';
import { workloadFacts } from './peer.ts';
import { contextOf, type WriteContext } from './write-context.ts';

export const BUDGETS = { apiVersion: 'policy/v1', plural: 'poddisruptionbudgets' };

interface Budget extends KubeObject {
  spec?: V1PodDisruptionBudgetSpec;
  status?: { expectedPods?: number };
}

export function strictBudget(
  context: Pick<WriteContext, 'object'>,
  facts: WorkloadFacts,
  reader: FactReader,
): Promise<Surroundings['budget']> {
  return strictBudgetAmong(async () => (await reader.list?.(BUDGETS, facts.namespace)) ?? [], context, facts);
}

/** A budget that is merely used up for now does not count. */
export async function strictBudgetAmong(
  read: () => Promise<Budget[]>,
  { object }: Pick<WriteContext, 'object'>,
  { replacement, progress, settings }: WorkloadFacts,
): Promise<Surroundings['budget']> {
  if (!replacement || replacement.surges || replacement.downtime || settings.approval.value !== 'auto')
    return undefined;
  const budgets = await read();
  const isStrict = ({ spec: { selector, minAvailable, maxUnavailable } = {}, status }: Budget): boolean => {
    const pods = status?.expectedPods || progress.wanted;
    const count = (amount: number | string): number =>
      typeof amount === 'number' ? amount : Math.ceil((pods * Number.parseFloat(amount)) / 100);
    const allowed = maxUnavailable === undefined ? pods - count(minAvailable ?? 0) : count(maxUnavailable);
    return (
      pods > 0 &&
      allowed <= 0 &&
      selector !== undefined &&
      selects(selector, object.spec.template.metadata?.labels)
    );
  };
  return budgets.find(isStrict)?.metadata.name;
}

/** The titles of those whose Job has not succeeded, or whose own deployment is under way and began after `notBefore`. */
export async function busyAmong(
  workloads: (Pick<WorkloadFacts, 'kind' | 'title' | 'namespace'> & { object: Workload | undefined })[],
  { since, notBefore }: { since: number; notBefore: number },
  reader: FactReader,
): Promise<string[]> {
  const titles = workloads.map(async ({ kind, title, namespace, object }) => {
    if (!object) return [];
    const isRunning = kind.unfinishedRun?.(object, (await reader.jobs?.(namespace)) ?? [], since);
    return isRunning || ((await reader.release(object))?.running?.since ?? 0) > notBefore ? [title] : [];
  });
  return (await Promise.all(titles)).flat();
}

/** Why the deployment's write must leave this change to the controller, if it must. */
export async function waitOfDeployment(
  context: WriteContext,
  due: Due,
  { namespace, reader }: { namespace: KubeObject; reader: FactReader },
): Promise<string | undefined> {
  const {
    kind,
    settings,
    now,
    namespaceAnnotations,
    homeAnnotations = {},
    planned,
    kinds,
    oldObject,
  } = context;
  if (planned) return undefined;
  if (context.restartsThrough && !due.reloads)
    return `${context.restartsThrough.title} is restarted once the deployment has ended`;
  // The strategy that counts is the one being written, and the pods that count are those that run.
  const own = { ...workloadFacts(context), progress: kind.progress(oldObject ?? context.object) };
  const needsPeers =
    kind.stateful ||
    settings.after.value.length > 0 ||
    own.dismissedPasswords !== undefined ||
    due.changes.some(({ password }) => password);
  const others = (needsPeers ? ((await reader.workloads?.(context.namespace)) ?? []) : []).flatMap(
    (object) => {
      const other = kindOf(object, kinds);
      if (!other || !takesChanges(other)) return [];
      const facts = workloadFacts(
        contextOf({ ...context, kind: other, object, oldObject: object }, namespace),
      );
      return facts.title === own.title ? [] : [{ facts, object }];
    },
  );
  const sight = sighter({ workloads: others.map(({ facts }) => facts) });
  const workload = peerOf({ facts: own }, {}, now);
  const peers = [workload, ...others.map(({ facts }) => peerOf(sight(facts), {}, now))];
  const named = new Set(namedInAfter(workload, peers).map(({ title }) => title));
  const ahead = others.flatMap(({ facts, object }) => (named.has(facts.title) ? [{ ...facts, object }] : []));
  const [busy, budget] = await Promise.all([
    busyAmong(ahead, { since: due.since, notBefore: 0 }, reader),
    strictBudget(context, workload, reader),
  ]);
  const wait = firstWait(
    { ...due, changed: idsOf(due), workload, busy, budget, by: 'deployment' },
    { now, peers, namespaceAnnotations, homeAnnotations, helmWaitMs: 0 },
  );
  return (
    wait && sentence({ why: wait.why, advice: wait.event === 'ApprovalNeeded' ? wait.advice : undefined })
  );
}
