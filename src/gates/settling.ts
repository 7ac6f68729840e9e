// Edits settle for a second, so that a ConfigMap and a Secret that are edited together cause one rollout.
import type { Gate } from './gate.ts';

export const SETTLE_MS = 1000;
/** A steady stream of edits cannot postpone a rollout for longer. */
const MAX_SETTLE_MS = 5000;

export const settling: Gate = {
  reasons: ['settling'],
  alsoHolds: ['audit'],
  seesFixes: true,
  polls: true,
  check: ({ settlesAt: until }) =>
    until === undefined
      ? undefined
      : { reason: 'settling', until, why: 'further edits may follow within a second' },
};

/** `first` and `last` are the times of the edits. */
export function settledAt({ first, last }: { first: number; last: number }): number {
  return Math.min(last + SETTLE_MS, first + MAX_SETTLE_MS);
}
