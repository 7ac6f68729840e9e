// Only so many rollouts are under way in a namespace, so that a bad value stops with the first few.
import { listed } from '../model/messages.ts';
import { isStill } from '../model/progress.ts';
import type { Gate } from './gate.ts';
import type { Peer } from './peer.ts';
import { behind, isRefused, titlesOf, wentBackFrom } from './turns.ts';

const REASON = 'max-rollouts';

export const maxRollouts: Gate = {
  reasons: [REASON],
  check(restart, { peers }) {
    const { workload } = restart;
    const { settings, title, namespace } = workload;
    const limit = settings.maxRollouts.value;
    if (limit === 0 || !needsSlot(workload)) return undefined;
    // A stuck holder whose fix waits for this workload lends it the slot, or each would wait for the other.
    const holders = peers.filter(
      (peer) =>
        (holdsSlot(peer) || wentBackFrom(peer, restart)) &&
        peer.title !== title &&
        !behind(peer, peers).has(title),
    );
    if (holders.length < limit) return undefined;
    return {
      reason: REASON,
      restless: true,
      why: `max-rollouts is ${limit}, and the rollout of ${listed(titlesOf(holders))} has not finished`,
      advice: `To see how far that is, run: evenkeel status -n ${namespace}`,
      event: 'RolloutQueued',
    };
  },
};

/** One that is short of pods, as after a scale-up, still has pods to lose to a bad value. */
function needsSlot({ pace, progress }: Peer): boolean {
  return !pace?.slot && progress.available > 0 && !isStill(progress);
}

function holdsSlot(peer: Peer): boolean {
  const { pace, rolled, rollout, starting } = peer;
  if (starting && needsSlot(peer)) return true;
  const crashedLate = rolled?.slot === true && rollout.fault?.reason === 'crashing';
  const reloads = rollout.phase === 'reloading' && rolled?.by === 'controller' && !rolled.unhealthy;
  return (pace?.slot === true || crashedLate || reloads) && !isRefused(peer);
}
