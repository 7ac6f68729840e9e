// Whether `wait` can end: a workload has today's config and is healthy, will not get there by itself, or is on its way.
import { isHealthy } from '../../model/progress.ts';
import type { Assessed } from './status.ts';

export interface Verdict {
  outcome: 'done' | 'failed' | 'pending';
  /** What keeps it from being done, and the workload that this is about. */
  cause?: { message: string; about: Assessed };
}

/** `all` are the workloads of the namespace. One that waits for another shares that one's fate. */
export function verdictOn(workload: Assessed, all: Assessed[], seen = new Set<Assessed>()): Verdict {
  const { facts, assessment } = workload;
  const { state, waiting } = assessment;
  const because = (outcome: Verdict['outcome'], message = assessment.message): Verdict => ({
    outcome,
    cause: { message, about: workload },
  });
  if (waiting?.reason === 'approval') return because('failed', waiting.message);
  // The change that is about to go out may be the fix.
  if (state === 'stuck') return because(waiting?.reason === 'settling' ? 'pending' : 'failed');
  if (state === 'stale') return because('failed');
  if (state === 'current' || state === 'held') {
    const { wanted, available, finished } = facts.progress;
    if (finished && isHealthy(facts.progress)) return { outcome: 'done' };
    return because(
      'pending',
      `${facts.title} has today's config, and ${available} of its ${wanted} pods are Ready`,
    );
  }
  seen.add(workload);
  const ahead = all.filter(
    (other) =>
      other.facts.namespace === facts.namespace &&
      waiting?.awaits?.includes(other.facts.title) &&
      !seen.has(other),
  );
  return (
    ahead.map((other) => verdictOn(other, all, seen)).find(({ outcome }) => outcome === 'failed') ??
    because('pending')
  );
}
