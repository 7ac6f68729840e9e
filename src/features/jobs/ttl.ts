// One precedence for every Job: its own ttlSecondsAfterFinished, its job-ttl, the namespace's, the installation's.
import { isApplied, isAppliedByHand, isHook } from '../../deployers/index.ts';
import { withValue } from '../../model/edits.ts';
import { finishedAt } from '../../model/job-status.ts';
import { PREFIX } from '../../model/names.ts';
import { controllerOf, type Workload } from '../../model/objects.ts';
import type { Reason } from '../../model/reasons.ts';
import type { Origin, Settings } from '../../model/settings.ts';

export interface TtlCase {
  /** Without a TTL that we set earlier. */
  job: Workload;
  jobTtl: Settings['jobTtl'];
  /** A workload whose pods wait for the Job, and could not start once it is gone. */
  awaitedBy?: string;
  /** One whose init container may do so from inside a script, since its service account may read the Job. */
  readableBy?: string;
  /** The tool that would create the Job again after its TTL. */
  rerunBy?: string;
  /** For a run-once Job: whether it would then be skipped, provided that the webhook answers. */
  skippable?: boolean;
  /** It finished without a TTL of ours. */
  finished: boolean;
  isNew?: boolean;
}

/** Long enough for whoever waits for a hook to see it finish. */
const MIN_HOOK_TTL = 300;

const ORIGINS: Record<Origin, string> = {
  object: "the Job's job-ttl",
  namespace: "the namespace's job-ttl",
  installation: "the installation's job-ttl",
  default: 'the default job-ttl',
};

/** The controller may be away for this long, and could not take such a TTL back in time. */
const SHORT_TTL = 600;

export function isShortTtl({ value }: Settings['jobTtl']): boolean {
  return value !== 'never' && value < SHORT_TTL;
}

export function withTtl(job: Workload, seconds: number | undefined): Workload {
  return withValue(job, ['spec', 'ttlSecondsAfterFinished'], seconds);
}

const notSet = (because: string): Reason => ({ code: 'ttl-not-set', because });
const rerun = (tool: string): string =>
  `${tool} would create the Job again once it is deleted, and it could run again`;

export function ttlFor(given: TtlCase): { ttl?: number; reasons: Reason[] } {
  const { job, jobTtl, rerunBy, skippable, finished } = given;
  const warnings: Reason[] =
    rerunBy && !skippable
      ? [{ code: 'ttl-not-set', rerunBy, unskippable: skippable === false, warn: true }]
      : [];
  const own = jobTtl.origin === 'object';

  if (job.spec.ttlSecondsAfterFinished !== undefined)
    return { reasons: warnings.length > 0 ? warnings : [notSet('the Job has its own')] };
  if (finished) return { reasons: [notSet('the Job has already finished')] };
  if (jobTtl.value === 'never')
    return {
      reasons: [notSet(`${ORIGINS[jobTtl.origin]} ${jobTtl.unreadable ? 'cannot be read' : 'is never'}`)],
    };
  const refusal = own ? undefined : whyNotInherited(given);
  if (refusal) return { reasons: [refusal] };
  const ttl = !own && isHook(job.metadata) ? Math.max(jobTtl.value, MIN_HOOK_TTL) : jobTtl.value;
  return {
    ttl,
    reasons: [{ code: 'ttl-set', seconds: ttl, from: ORIGINS[jobTtl.origin] }, ...warnings],
  };
}

function whyNotInherited({
  job,
  jobTtl,
  awaitedBy,
  readableBy,
  rerunBy,
  isNew,
}: TtlCase): Reason | undefined {
  const { metadata } = job;
  if (awaitedBy) return notSet(`the pods of ${awaitedBy} wait for it, and could not start without it`);
  if (controllerOf(job)) return notSet('the Job is left to its owner');
  if (rerunBy) return notSet(rerun(rerunBy));
  // Many a Job is applied just once, so a TTL that somebody chose for such Jobs stands.
  if (jobTtl.origin === 'default' && (isHook(metadata) ? isAppliedByHand : isApplied)(metadata)) {
    const advice = `To have it deleted, set ${PREFIX}job-ttl on the Job or its namespace`;
    return { code: 'ttl-not-set', because: rerun('the next apply'), advice, warn: isNew };
  }
  return readableBy === undefined
    ? undefined
    : notSet(`an init container of ${readableBy} may wait for it, and could not start without it`);
}

/** A role can be granted at any time, and no watch reports that. So there is one more look before the TTL ends. */
export function lastLookAt(job: Workload, ttl: number, now: number): number | undefined {
  const at = (finishedAt(job) ?? now) + (ttl - Math.min(SHORT_TTL, ttl / 2)) * 1000;
  return at > now ? at : undefined;
}
