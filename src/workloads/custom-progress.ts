// How far the rollout of a kind from `workloadKinds` has come. Most such kinds copy the fields of a built-in one.
import type { V1LabelSelector } from '@kubernetes/client-node';
import type { Workload } from '../model/objects.ts';
import { STAMP } from '../model/names.ts';
import type { Progress } from '../model/progress.ts';
import { requirementsOf } from '../model/selectors.ts';
import { containersOf } from '../model/template.ts';
import { daemonCounts, progressFrom, replicaCounts, type Counts } from './counts.ts';

/** OpenKruise keeps these in `updateStrategy` or in its `rollingUpdate`, by kind and version. */
interface Strategy {
  type?: string;
  rollingUpdateType?: string;
  podUpdatePolicy?: string;
  paused?: boolean;
  partition?: number | string;
  /** A DaemonSet's: only the pods on these nodes are replaced. */
  selector?: V1LabelSelector;
}

type Custom = Workload & { spec: { triggers?: unknown }; status?: { readyReplicas?: number } };

export function customProgress(workload: Custom): Progress {
  const { spec, status = {}, metadata } = workload;
  const strategy: Strategy = { ...spec.updateStrategy, ...spec.updateStrategy?.rollingUpdate };
  const counts = countsOf(workload);
  // The status does not say how many nodes a selector leaves out.
  const selects = requirementsOf(strategy.selector).length > 0;
  const kept = selects ? counts.wanted : podsKept(strategy.partition, counts.wanted);
  const condition = status.conditions?.find(({ type }) => type === 'Progressing');
  // A kind that does not say which generation it has seen is taken at its word.
  const observedGeneration = status.observedGeneration ?? metadata.generation;
  const progress = progressFrom(
    { ...workload, status: { ...status, observedGeneration } },
    {
      ...counts,
      kept,
      manual: whyManual(workload, strategy) ?? (kept > 0 ? 'partition' : undefined),
      stuck: condition && condition.reason === 'ProgressDeadlineExceeded',
    },
  );
  // Old pods count as available during a surge.
  const surging = !progress.replaced && !progress.manual && counts.total > counts.wanted;
  return { ...progress, finished: progress.finished && !surging };
}

function countsOf(workload: Custom): Counts {
  const { spec, status = {} } = workload;
  if (status.desiredNumberScheduled !== undefined) return daemonCounts(workload);
  const counts = replicaCounts(workload);
  const ready = status.availableReplicas ?? status.readyReplicas;
  if (status.updatedReplicas !== undefined) return { ...counts, available: ready ?? 0 };
  // A count of zero may be left out, so a kind that counts its pods at all is taken to have none ready.
  const condition = status.conditions?.find(({ type }) => type === 'Ready' || type === 'Available');
  const isDown = condition ? condition.status !== 'True' : status.replicas !== undefined;
  const wanted = spec.replicas ?? 1;
  return { wanted, total: wanted, updated: wanted, available: ready ?? (isDown ? 0 : wanted) };
}

/** A number, or a percentage that is rounded up. */
function podsKept(partition: Strategy['partition'] = 0, wanted: number): number {
  if (typeof partition === 'number') return partition;
  return Math.ceil((wanted * Number.parseFloat(partition)) / 100) || 0;
}

function whyManual(workload: Custom, strategy: Strategy): Progress['manual'] {
  const { paused, triggers } = workload.spec;
  if (paused || strategy.paused) return 'paused';
  if (workload.status?.conditions?.some(({ reason }) => reason === 'RolloutCancelled')) return 'no-trigger';
  if (strategy.type === 'OnDelete') return 'OnDelete';
  const policies = [strategy.type, strategy.rollingUpdateType, strategy.podUpdatePolicy];
  if (policies.some((policy) => policy?.startsWith('InPlace')) && !readsStamp(workload)) return 'in-place';
  const isTriggered = (all: { type?: string }[]): boolean => all.some(({ type }) => type === 'ConfigChange');
  const needsTrigger = workload.kind === 'DeploymentConfig' && Array.isArray(triggers);
  return needsTrigger && !isTriggered(triggers) ? 'no-trigger' : undefined;
}

/** An update in place gives running pods the new annotation. It restarts only a container that reads it. */
function readsStamp({ spec }: Workload): boolean {
  return containersOf(spec.template.spec).some(({ env = [] }) =>
    env.some(({ valueFrom }) => valueFrom?.fieldRef?.fieldPath === `metadata.annotations['${STAMP}']`),
  );
}
