// What a Job's record says, given the Job as it is stored.
import { isHook, isOnlyCreated } from '../../deployers/index.ts';
import { finishedAt } from '../../model/job-status.ts';
import { conditionMet, type Workload } from '../../model/objects.ts';
import type { RunRecord } from '../../model/record.ts';

/** When its pods succeeded. A Job that was skipped had none. */
export function succeededAt(job: Workload): number | undefined {
  // The second comes first, which matters when a TTL of 0 deletes the Job as it completes.
  const success = conditionMet(job, 'Complete') ?? conditionMet(job, 'SuccessCriteriaMet');
  return success && job.status?.succeeded ? Date.parse(success.lastTransitionTime ?? '') : undefined;
}

/** Undefined for a Job that its tool deletes whenever it likes. Null where no TTL is running. */
export function expiryOf(job: Workload): RunRecord['expiresAt'] {
  if (isHook(job.metadata) || isOnlyCreated(job.metadata)) return undefined;
  const [end, ttl] = [finishedAt(job) ?? succeededAt(job), job.spec.ttlSecondsAfterFinished];
  return end === undefined || ttl === undefined ? null : end + ttl * 1000;
}
