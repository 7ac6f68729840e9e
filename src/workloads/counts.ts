import type { Bounds, Workload } from '../model/objects.ts';
import { isHealthy, isStill, type Progress, type Replacement } from '../model/progress.ts';

export interface Counts extends Pick<Progress, 'wanted' | 'available' | 'manual' | 'stuck'> {
  /** Pods of any template, and of the current one. */
  total: number;
  updated: number;
  /** Pods that a partition keeps on their template. */
  kept?: number;
  /** The controller says that the rollout has ended. That outlasts a pod which fails afterwards. */
  ended?: boolean;
}

/** The progress of a kind that counts its pods as the built-in ones do. */
export function progressFrom(workload: Workload, counts: Counts): Progress {
  const { metadata, status } = workload;
  const { wanted, available, manual, stuck, total, updated, kept = 0, ended = false } = counts;
  const observed = Number(status?.observedGeneration ?? 0) >= (metadata.generation ?? 0);
  const reached = updated >= wanted - kept && (isHealthy(counts) || ended);
  return {
    wanted,
    available,
    manual,
    ...creationOf(workload, counts),
    stuck: stuck === undefined ? undefined : observed && stuck,
    finished: observed && (isStill(counts) || reached),
    replaced: observed && total <= updated,
    unobserved: observed ? undefined : true,
  };
}

export function replicaCounts({ spec, status = {} }: Workload): Counts {
  return {
    wanted: spec.replicas ?? 1,
    available: status.availableReplicas ?? 0,
    total: status.replicas ?? 0,
    updated: status.updatedReplicas ?? 0,
  };
}

export function daemonCounts({ status = {} }: Workload): Counts {
  return {
    wanted: status.desiredNumberScheduled ?? 0,
    available: status.numberAvailable ?? 0,
    total: status.currentNumberScheduled ?? 0,
    updated: status.updatedNumberScheduled ?? 0,
  };
}

/** A kind that has a deadline also reports a refused pod in its status. The others leave only an Event. */
export function creationOf(
  { spec, status }: Workload,
  { wanted, total }: Counts,
): Pick<Progress, 'deadlineMs' | 'refusal'> {
  const failure = status?.conditions?.find(({ reason }) => reason === 'FailedCreate');
  const deadlineMs = spec.progressDeadlineSeconds && spec.progressDeadlineSeconds * 1000;
  if (failure?.status === 'True') return { deadlineMs, refusal: failure.message ?? '' };
  return { deadlineMs, refusal: deadlineMs === undefined && total < wanted ? null : undefined };
}

/** A number of pods, or a percentage of them. */
export function podCount(amount: number | string, of: number, round: (count: number) => number): number {
  return typeof amount === 'number' ? amount : round((of * Number.parseFloat(amount)) / 100) || 0;
}

/** The cost of a rolling update. With no surge, at least one pod has to make room. */
export function rollingUpdate(wanted: number, bounds: Required<Bounds>, round = Math.floor): Replacement {
  const surges = podCount(bounds.maxSurge, wanted, Math.ceil) > 0;
  const down = Math.max(podCount(bounds.maxUnavailable, wanted, round), surges ? 0 : 1);
  return { surges, downtime: down >= wanted };
}

export const QUARTERS = { maxSurge: '25%', maxUnavailable: '25%' };
export const ONE_BY_ONE = { maxSurge: 0, maxUnavailable: 1 };
export const RECREATE: Replacement = { surges: false, downtime: true };
