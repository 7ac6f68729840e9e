// Jobs: the stamp and the skip on CREATE alone, then the TTL.
import { isHook, keptAppliedBy } from '../deployers/index.ts';
import { bareEntries, firstStamp, startsFollowing, unreadSources } from '../features/checksum/stamp.ts';
import { WAIT_RECHECK_MS, WAITING_TTL } from '../features/jobs/outlast-wait.ts';
import { runHash, runOnceOf, yieldsToReaders } from '../features/jobs/run-once.ts';
import { skipOf } from '../features/jobs/skip-rule.ts';
import { carryForward, whyNotSkippable, withCompletions } from '../features/jobs/skip.ts';
import { lastLookAt, ttlFor, withTtl, type TtlCase } from '../features/jobs/ttl.ts';
import { awaitedDaemonSet } from '../features/pre-pull/awaiter.ts';
import { hasFinished } from '../model/job-status.ts';
import { STATE } from '../model/names.ts';
import type { Workload } from '../model/objects.ts';
import { badSettings } from '../model/reasons.ts';
import { howToForce } from '../model/record.ts';
import { withState } from '../model/state.ts';
import { withStamp } from '../model/template.ts';
import { redundancyOf } from './decide-pre-puller.ts';
import type { Facts } from './facts.ts';
import { comparisonFor, digestsOf, type Outcome } from './outcome.ts';
import type { WriteContext } from './write-context.ts';

export function decideJob(context: WriteContext, facts: Facts): Outcome {
  const { written, oldObject: live, settings, storedState, namespace, now } = context;
  const awaitedBy = facts.awaitedBy === undefined ? storedState.awaitedBy : (facts.awaitedBy ?? undefined);
  const { readableBy, hasInitAccounts, waitedFor } = facts.job ?? {};
  const obstacle = whyNotSkippable(written, {
    awaitedBy,
    readableBy: yieldsToReaders(settings) ? readableBy : undefined,
    statesCompletions: facts.declared?.statesCompletions,
  });
  const outcome: Outcome = live
    ? { object: carryForward(written, live, storedState), state: storedState, reasons: [], changed: [] }
    : create(context, facts, obstacle);
  const job = outcome.object;
  if (awaitedBy && storedState.skipped) {
    const force = howToForce({ kind: 'Job', namespace, name: job.metadata.name ?? '' });
    outcome.reasons.push({ code: 'job-awaited', awaiter: awaitedBy, force, warn: true });
  }

  const runOnce = runOnceOf(job, settings);
  // Under `true`, a Job whose Secrets cannot be read is never known to be unchanged.
  const blind =
    runOnce === 'true' && facts.sources.some(({ use, presence }) => use.selection && presence === 'unread');
  const skippable = runOnce === 'false' ? undefined : !obstacle && !blind;
  const { ttl, reasons } = ttlFor({ ...ttlCaseOf(context), awaitedBy, readableBy, skippable });
  // A queue may change the pod spec of a suspended Job when it lets the Job start.
  const createdAs =
    storedState.createdAs ??
    (runOnce !== 'false' && (live ?? job).spec.suspend ? runHash(live ?? job) : undefined);
  const decided = {
    ...outcome,
    object: ttl === undefined ? job : withTtl(job, ttl),
    state: { ...outcome.state, ttl, awaitedBy, createdAs },
    reasons: [...outcome.reasons, ...reasons],
    recheckAt: hasInitAccounts && ttl !== undefined ? lastLookAt(live ?? job, ttl, now) : undefined,
  };
  return withTtlOfSkip(decided, context, waitedFor);
}

/** What the write alone says about the Job's TTL. */
export function ttlCaseOf({ written, oldObject: live, settings, storedState }: WriteContext): TtlCase {
  return {
    job: written,
    jobTtl: settings.jobTtl,
    rerunBy: isHook(written.metadata) ? undefined : keptAppliedBy(written.metadata),
    finished: live !== undefined && hasFinished(live) && storedState.ttl === undefined,
    isNew: live === undefined,
  };
}

function withTtlOfSkip(outcome: Outcome, { written, now }: WriteContext, waitedFor = false): Outcome {
  const { object, state } = outcome;
  if (!state.skipped) return outcome;
  const raises = waitedFor && (object.spec.ttlSecondsAfterFinished ?? Infinity) < WAITING_TTL;
  const skipped = { ...state.skipped, ttl: raises ? written.spec.ttlSecondsAfterFinished : undefined };
  if (!raises) return { ...outcome, state: { ...state, skipped } };
  return {
    ...outcome,
    object: withTtl(object, WAITING_TTL),
    state: { ...state, skipped, ttl: WAITING_TTL },
    recheckAt: now + WAIT_RECHECK_MS,
  };
}

function create(context: WriteContext, facts: Facts, obstacle: string | undefined): Outcome {
  const { written, namespace, settings, now, key } = context;
  const comparison = comparisonFor(context, facts.sources);
  const job = withStamp(written, firstStamp(comparison, key));
  const { record, reasons } = skipOf({
    job,
    namespace,
    settings,
    now,
    obstacle,
    run: facts.run,
    unknown: [...comparison.missing, ...comparison.unread],
    waitsForPull: awaitedDaemonSet(job) !== undefined,
    skippedPull: facts.prePuller && redundancyOf(facts.prePuller, settings.mode.value === 'audit'),
  });
  const skipped = record === undefined ? undefined : { record, completions: job.spec.completions };
  return {
    object: skipped ? withCompletions(job, 0) : job,
    state: { ...digestsOf(context, bareEntries(comparison.digestsAfterRestart)), skipped },
    reasons: [
      ...badSettings(comparison.problems),
      ...startsFollowing(comparison),
      ...unreadSources(comparison),
      ...reasons,
    ],
    changed: [],
  };
}

/** A Job's immutable fields keep what Evenkeel made of them, or the API server would refuse the update. */
export function untouchedJob({ object, storedState }: WriteContext, live: Workload): Workload {
  const carried = carryForward(object, live, storedState);
  return storedState.skipped ? withState(carried, live.metadata.annotations?.[STATE]) : carried;
}
