// A skipped Job completes at once, so a short TTL would delete it while its deployment still waits for it, and
// Helm 4 fails on an object that has gone. The Job keeps a long TTL until the deployment ends, and no longer,
// since the chart may count on the TTL to clear the way for the next upgrade.
import { makerOf } from '../../deployers/index.ts';
import type { Workload } from '../../model/objects.ts';
import type { Release } from '../../model/release.ts';

/** It still ends if Evenkeel goes away. Nobody would choose this number, so it is known for ours. */
export const WAITING_TTL = 3599;
export const WAIT_RECHECK_MS = 2000;
/** Helm's default `--timeout`. */
const USUAL_WAIT_MS = 300_000;

export interface WaitCase {
  job: Workload;
  release?: Release;
  readsSecrets: boolean;
  now: number;
}

export function isWaitedFor({ job: { metadata }, release, readsSecrets, now }: WaitCase): boolean {
  const maker = makerOf(metadata);
  // To such a tool another TTL is drift, and would start one sync after another.
  if (maker?.claimsHeldFields) return false;
  if (release || readsSecrets) return release?.running !== undefined;
  const createdAt = Date.parse(metadata.creationTimestamp ?? '') || now;
  return maker?.toleratesHeldValues === true && now < createdAt + USUAL_WAIT_MS;
}
