// A Job with `completions: 0` completes at once and starts no pod.
import { deployerOf, isHook, isOnlyCreated, isServerSideApplied } from '../../deployers/index.ts';
import { withValue } from '../../model/edits.ts';
import { hasFinished } from '../../model/job-status.ts';
import { LAST_APPLIED, managersOf, type Workload } from '../../model/objects.ts';
import type { State } from '../../model/state.ts';
import { stampOf, withStamp } from '../../model/template.ts';

const JOB_CONTROLLER = 'kubernetes.io/job-controller';

export function withCompletions(job: Workload, completions: number | undefined): Workload {
  return withValue(job, ['spec', 'completions'], completions);
}

export interface SkipFacts {
  /** A workload whose pods wait for the Job. */
  awaitedBy?: string;
  /** One that may wait for it unseen, where nobody has asked for this very Job to be skipped. */
  readableBy?: string;
  /** Whether the release's manifest of the Job has `completions`, where that can be read. */
  statesCompletions?: boolean;
}

/** Why this Job must not be given `completions: 0`, if there is a reason. */
export function whyNotSkippable(
  job: Workload,
  { awaitedBy, readableBy, statesCompletions }: SkipFacts = {},
): string | undefined {
  const { spec, metadata } = job;
  if (awaitedBy) return `the pods of ${awaitedBy} wait for it to succeed`;
  if (readableBy) return `an init container of ${readableBy} may wait for it to succeed`;
  if ((spec.managedBy ?? JOB_CONTROLLER) !== JOB_CONTROLLER)
    return `${spec.managedBy} manages it, and may never complete a Job with no pods`;
  if (spec.successPolicy !== undefined) return 'the API server would refuse that with its successPolicy';
  if (spec.maxFailedIndexes !== undefined)
    return 'the API server would refuse that with its maxFailedIndexes';
  // A hook is made anew each time, and so is a Job that is only ever created. In that one, a 0 in place of more
  // than the default would show as drift.
  if (isHook(metadata) || (isOnlyCreated(metadata) && (spec.completions ?? 1) === 1)) return undefined;
  // Any other Job is written again, and with the webhook away nothing would carry the 0 forward: the API server
  // refuses to change that field.
  if (managersOf(job, 'completions').some(({ operation }) => operation === 'Apply'))
    return 'a server-side applier owns its completions';
  const stated = statesCompletions ?? statedToKubectl(job);
  if (stated)
    return 'its manifest states completions, which could not be applied again while Evenkeel is away';
  const keeper =
    stated === undefined && !isServerSideApplied(metadata) ? deployerOf(metadata)?.name : undefined;
  return keeper && `it is not known whether ${keeper} will write its completions again`;
}

/** The API server has filled in a default by now, so only the writer's own copy of the manifest can tell. */
function statedToKubectl({ metadata }: Workload): boolean | undefined {
  const applied = metadata.annotations?.[LAST_APPLIED];
  if (applied === undefined) return undefined;
  try {
    return (JSON.parse(applied) as Workload).spec.completions !== undefined;
  } catch {
    return undefined;
  }
}

/** The template and `completions` are immutable, so an UPDATE would be refused without what CREATE set. */
export function carryForward(job: Workload, live: Workload, state: State): Workload {
  const stamp = stampOf(live);
  const stamped = stamp === undefined ? job : withStamp(job, stamp);
  // The second test is for a state that was lost.
  const skipped = live.spec.completions === 0 && (state.skipped !== undefined || hasFinished(live));
  return skipped ? withCompletions(stamped, 0) : stamped;
}
