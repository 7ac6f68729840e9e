// No restart starts while the namespace is frozen, or Evenkeel's own namespace, which stands for the cluster.
import { FROZEN_UNTIL, FROZEN_UNTIL_ALLOWED, readFreeze, type Freeze } from '../model/freeze.ts';
import { printTime } from '../model/time.ts';
import type { Gate, Wait } from './gate.ts';

const REASON = 'frozen';

export const frozen: Gate = {
  reasons: [REASON],
  alsoHolds: ['deployment'],
  byClock: true,
  seesFixes: true,
  check({ workload: { namespace, progress }, fix }, { now, namespaceAnnotations, homeAnnotations }) {
    // A freeze is there to keep pods serving, and none is.
    if (fix && progress.available === 0) return undefined;
    const own = readFreeze(namespaceAnnotations, now);
    const cluster = readFreeze(homeAnnotations, now);
    if (cluster && (!own || endOf(cluster) > endOf(own))) return waitFor(cluster, 'the cluster', '-A');
    return own && waitFor(own, `namespace ${namespace}`, `-n ${namespace}`);
  },
};

function endOf({ until }: Freeze): number {
  return until === 'unreadable' ? Infinity : until;
}

function waitFor({ until, reason }: Freeze, scope: string, flag: string): Wait {
  const stated = reason ? ` (${reason})` : '';
  if (until === 'unreadable') {
    return {
      reason: REASON,
      why: `${scope} is frozen${stated}, and its ${FROZEN_UNTIL} cannot be read`,
      advice: `Set that to ${FROZEN_UNTIL_ALLOWED}, or run: evenkeel thaw ${flag}`,
      event: 'SettingUnreadable',
    };
  }
  return {
    reason: REASON,
    until,
    why: `${scope} is frozen until ${printTime(until)}${stated}`,
    advice: `To end the freeze early, run: evenkeel thaw ${flag}`,
    event: 'RolloutWaiting',
  };
}
