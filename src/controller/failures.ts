// What the controller makes of a reconciliation that keeps failing.
import { ApiError } from '../kube/client.ts';
import { messageOf } from '../model/errors.ts';
import type { WorkloadEvent } from '../model/event-reasons.ts';
import { sentence } from '../model/messages.ts';
import { takesChanges } from '../workloads/index.ts';
import type { Served } from './cache.ts';
import { isRefusal } from './retry.ts';

/** The back-off has reached a few seconds by then, so it is no mere conflict or restart of a replica. */
export const FAILURES_BEFORE_WARNING = 5;
/** At the longest back-off that is about an hour, after which Kubernetes deletes an Event. */
const FAILURES_BETWEEN_WARNINGS = 7;

/** All but an API server that is busy or broken. Where the cause is an outage after all, the probe finds its end. */
export function mayLast(error: unknown): boolean {
  return !(error instanceof ApiError) || isRefusal(error);
}

/** Undefined where DeliveryFailed says it already, or it was said a short while ago. */
export function failureEvent(
  { facts: { title, kind }, notes }: Served,
  error: unknown,
  failures: number,
): WorkloadEvent | undefined {
  if (
    notes.memory.waiting?.reason === 'webhook' ||
    failures % FAILURES_BETWEEN_WARNINGS !== FAILURES_BEFORE_WARNING
  )
    return undefined;
  const text = sentence({
    what: !takesChanges(kind)
      ? `${title} runs as it would without Evenkeel`
      : `${title} may not be restarted when its config changes`,
    why: `Evenkeel could not bring its state up to date, and keeps trying: ${messageOf(error)}`,
    advice:
      'If Evenkeel is meant to leave it out, set evenkeel.dev/ignore: "true" on it. Otherwise run: evenkeel doctor',
  });
  return { reason: 'AdoptionFailed', text };
}
