// A wait for a person or for the canary must not let a certificate expire in pods that could have the new one.
import type { Restart } from './gate.ts';

const DAY = 86_400_000;

/** A day before the first replaced certificate expires, or halfway there if less remained. */
export function endOfPatience({ changes, since }: Pick<Restart, 'changes' | 'since'>): number | undefined {
  const expires = Math.min(...changes.map((change) => change.expires ?? Infinity));
  if (expires === Infinity) return undefined;
  return expires - since > DAY ? expires - DAY : (since + expires) / 2;
}
