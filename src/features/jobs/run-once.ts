// A Job that has succeeded is not run again until its pod spec or its config changes; with `ever`, not even then.
// In any doubt it runs.
import { isOnDemandHook } from '../../deployers/index.ts';
import { fingerprint } from '../../model/digest.ts';
import { listed } from '../../model/messages.ts';
import { STAMP } from '../../model/names.ts';
import { controllerOf, type Workload } from '../../model/objects.ts';
import type { RecordReading, RunRecord } from '../../model/record.ts';
import type { Fate } from '../../model/release.ts';
import type { Settings } from '../../model/settings.ts';
import { stampOf } from '../../model/template.ts';

export interface RunFacts {
  record: RecordReading<RunRecord>;
  /** What became of each deployment that the record names. */
  fates: Fate[];
  /** The stamps that today's config has under the retired digest keys. */
  earlierStamps?: (string | undefined)[];
}

/** The clock that ends a TTL is the controller manager's, not ours. */
const CLOCK_SLACK_MS = 5000;

export function runOnceOf(job: Workload, { runOnce }: Settings): Settings['runOnce']['value'] {
  const { metadata } = job;
  // A generated name never comes again.
  if (!metadata.name || metadata.generateName) return 'false';
  const inherits = !isOnDemandHook(metadata) && !controllerOf(job);
  return runOnce.origin === 'object' || inherits ? runOnce.value : 'false';
}

/** A wait that is only possible stops a skip, unless the Job itself asks for one or must never run twice. */
export function yieldsToReaders({ runOnce }: Settings): boolean {
  return runOnce.value === 'true' && runOnce.origin !== 'object';
}

export function runHash(job: Workload): string {
  return fingerprint(job.spec.template.spec);
}

/** A person or an uninstall did that, and expects a run when the Job comes back. */
export function wentBeforeItsTtl(expiresAt: RunRecord['expiresAt'], goneAt: number): boolean {
  return expiresAt !== undefined && (expiresAt === null || goneAt < expiresAt - CLOCK_SLACK_MS);
}

/** The API server adds these after admission. */
const JOB_LABEL = /^(?:batch\.kubernetes\.io\/)?(?:controller-uid|job-name)$/;

/** Of the pod template as its writer sent it. `createdAs` is for a Job whose pod spec a queue has changed. */
export function templateHash(job: Workload, createdAs = runHash(job)): string {
  const { labels = {}, annotations = {} } = job.spec.template.metadata ?? {};
  const written = (map: object): unknown =>
    Object.fromEntries(Object.entries(map).filter(([name]) => name !== STAMP && !JOB_LABEL.test(name)));
  return fingerprint([written(labels), written(annotations), createdAs]);
}

/**
 * A Job's pod template is immutable, so a tool such as Flux under `force: true` changes it by deleting the Job
 * and creating it again. Only the next Job shows whether that is why this one went. An uninstall ends its release.
 */
export function mayBeReplaced({ ever, releases }: RunRecord): boolean {
  return ever === true && releases.length > 0;
}

/** This Job was let run because the one before it went early, which the controller did not see. */
export function cameAfterEarlyDeletion({ metadata }: Workload, record: RunRecord): boolean {
  const createdAt = Date.parse(metadata.creationTimestamp ?? '');
  return record.jobUid !== metadata.uid && wentBeforeItsTtl(record.expiresAt, createdAt);
}

export interface RunCase extends RunFacts {
  /** Stamped. */
  job: Workload;
  ever: boolean;
  /** Config that the stamp does not cover, because it is missing or cannot be read. */
  unknown: string[];
  now: number;
}

/** Undefined where the Job has nothing to do. */
export function whyItRuns({
  job,
  ever,
  unknown,
  record: { value },
  fates,
  earlierStamps = [],
  now,
}: RunCase): string | undefined {
  if (!value) return 'no success is recorded';
  // The controller removes such records, but it may be down or a moment behind.
  if (fates.includes('gone')) return 'the release that it succeeded in was uninstalled';
  const replaces =
    ever && mayBeReplaced(value) && (value.template ?? templateHash(job)) !== templateHash(job);
  if (wentBeforeItsTtl(value.expiresAt, now) && !replaces)
    return 'the last Job of this name was deleted before its TTL ran out';
  if (ever) return undefined;
  if (fates.includes('rolled-back')) return 'the deployment that it succeeded in was rolled back';
  if (value.hash !== runHash(job)) return 'its pod spec has changed';
  if (![stampOf(job), ...earlierStamps].includes(value.stamp))
    return value.stamp ? 'its config has changed' : 'the config that it succeeded with is not known';
  return unknown.length > 0 ? `it is not known whether ${listed(unknown)} has changed` : undefined;
}
