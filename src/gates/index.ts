import type { WorkloadEvent } from '../model/event-reasons.ts';
import { MANUAL_CLAUSES } from '../model/progress.ts';
import { after } from './after.ts';
import { approval } from './approval.ts';
import { canary } from './canary.ts';
import { cronJob } from './cron-job.ts';
import { delay } from './delay.ts';
import { deployer } from './deployer.ts';
import { frozen } from './frozen.ts';
import type { Gate, Restart, Wait, World } from './gate.ts';
import type { Peer } from './peer.ts';
import { maxRollouts } from './max-rollouts.ts';
import { minInterval } from './min-interval.ts';
import { order } from './order.ts';
import { rate } from './rate.ts';
import { secretSync } from './secret-sync.ts';
import { settling } from './settling.ts';
import { undone } from './undone.ts';
import { unreadableSetting } from './unreadable.ts';
import { window } from './window.ts';

/** In the order in which a restart passes them. */
export const GATES: Gate[] = [
  settling,
  undone,
  secretSync,
  delay,
  deployer,
  cronJob,
  approval,
  frozen,
  window,
  after,
  unreadableSetting,
  order,
  minInterval,
  canary,
  maxRollouts,
  rate,
];

/** No restart will come by itself for these. */
export const STALE_REASONS = ['notify', 'audit', ...Object.keys(MANUAL_CLAUSES)];

/** Those after the gates' own are for a change that could not be delivered, or is not meant to be. */
export const WAIT_REASONS = [
  ...GATES.flatMap(({ reasons }) => reasons),
  'source-missing',
  'webhook',
  ...STALE_REASONS,
];

export function firstWait(restart: Restart, world: World): (Wait & Pick<Gate, 'polls'>) | undefined {
  for (const gate of GATES) {
    const holds = restart.by === 'controller' || gate.alsoHolds?.includes(restart.by);
    const wait = holds && (gate.seesFixes || !restart.fix) ? gate.check(restart, world) : undefined;
    if (wait) return { ...wait, polls: gate.polls };
  }
  return undefined;
}

/** The earliest that the gates which go by the clock let the restart start, one after another. */
export function earliestStart(restart: Restart, world: World): number {
  return GATES.filter(({ byClock }) => byClock).reduce(
    (now, gate) => gate.check(restart, { ...world, now })?.until ?? now,
    world.now,
  );
}

export function gateWarnings(workload: Peer, world: World): WorkloadEvent[] {
  return GATES.flatMap((gate) => gate.warns?.(workload, world) ?? []);
}
