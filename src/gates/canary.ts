// Of the workloads that share a changed source, one gets it first. The others wait until its new pods have stayed
// Ready for `soak`. Nothing records who the canary is: it is whoever has the change, so it outlasts a failover.
import type { Change } from '../model/change.ts';
import { isHealthy, isStill } from '../model/progress.ts';
import { printDuration } from '../model/time.ts';
import type { Gate, Restart, Wait, World } from './gate.ts';
import { endOfPatience } from './patience.ts';
import type { Peer } from './peer.ts';
import { comesAfter, isDue, isRefused, RANKS, takesDelivery } from './turns.ts';

const REASON = 'canary';
/** A workload that waits for any other reason is not chosen. */
const ABOUT_TO_GO = new Set(['settling', REASON, 'max-rollouts', 'rate']);
const LONG_WAITS = new Set(['approval', 'window', 'delay', 'order']);

export const canary: Gate = {
  reasons: [REASON],
  check(restart, world) {
    const { workload, approved, changes } = restart;
    const end = endOfPatience(restart) ?? Infinity;
    const isExempt = approved || workload.settings.soak.value === 0 || world.now >= end;
    if (isExempt || isStill(workload.progress)) return undefined;
    // Where a source is pinned, even the pod that is about to replace the last one is safe from the change.
    const atStake = changes.filter(({ id }) => hasPodsToLose(workload) || workload.pinned?.includes(id));
    for (const change of atStake) {
      const wait = waitOn(change, restart, world);
      if (wait) return end < (wait.until ?? Infinity) ? { ...wait, until: end } : wait;
    }
    return undefined;
  },
};

function hasPodsToLose({ progress }: Peer): boolean {
  return progress.available > 0 && !isStill(progress);
}

function waitOn(
  { id, at = 0, seenAt = at }: Change,
  { workload }: Restart,
  { peers, now }: World,
): Wait | undefined {
  const soakMs = workload.settings.soak.value;
  const others = peers.filter(
    (peer) =>
      peer.title !== workload.title && peer.follows.includes(id) && peer.replacement && takesDelivery(peer),
  );
  const tried = others.filter((peer) => hasTried(peer, id));
  const hasIt = (peer: Peer): boolean => !isDue(peer, [id]) && Date.parse(peer.rolled?.at ?? '') >= seenAt;
  const provedAt = (peer: Peer): number =>
    hasIt(peer) && !peer.rollout.fault ? (peer.rollout.healthySince ?? Infinity) + soakMs : Infinity;
  if (tried.some((peer) => provedAt(peer) <= now)) return undefined;

  const mayBeAwaited = (peer: Peer): boolean => !comesAfter(peer, workload, peers, RANKS.canary);
  const isUnproved = (peer: Peer): boolean =>
    hasIt(peer) || isFailing(peer) || peer.rollout.phase === 'replacing';
  const first =
    tried.find((peer) => isUnproved(peer) && mayBeAwaited(peer)) ??
    others.find((peer) => peer.starting && isDue(peer, [id]) && hasPodsToLose(peer));
  if (first) return waitFor(first, workload, provedAt(first));
  if (workload.starting) return undefined;

  const isCandidate = (peer: Peer): boolean =>
    isDue(peer, [id]) &&
    ABOUT_TO_GO.has(peer.waiting?.reason ?? REASON) &&
    hasPodsToLose(peer) &&
    !isRefused(peer);
  const chosen = others
    .filter((peer) => isCandidate(peer) && isCheaper(peer, workload))
    .sort((a, b) => (isCheaper(a, b) ? -1 : 1))
    .find(mayBeAwaited);
  if (!chosen) return undefined;
  const wait = waitFor(chosen, workload, Infinity);
  // It may yet turn out to have a wait of its own, so there is nothing to announce.
  return chosen.unread || chosen.waiting?.reason === 'settling' ? { ...wait, event: undefined } : wait;
}

/** Its last rollout was for this source, and can show whether the source is good. */
function hasTried(peer: Peer, id: string): boolean {
  const { sources = [], unproved = [], unhealthy } = peer.rolled ?? {};
  return [...sources, ...unproved].includes(id) && !unhealthy && !isRefused(peer);
}

function isFailing({ rollout: { fault, pods }, undone, waiting }: Peer): boolean {
  // After an undo its pods are healthy. It stays the canary for the next value, unless that has to wait for long.
  if (undone && (undone.left || !LONG_WAITS.has(waiting?.reason ?? ''))) return true;
  return fault !== undefined || pods?.some(({ current, crashing }) => current && crashing) === true;
}

/** A StatefulSet goes first in any case. After that, the one that is least likely to lose a serving pod. */
function isCheaper(peer: Peer, than: Peer): boolean {
  const merits = ({ kind, progress, replacement, hasReadinessProbe }: Peer): number =>
    [kind.stateful, isHealthy(progress), replacement?.surges, hasReadinessProbe].reduce(
      (sum, merit) => 2 * sum + Number(merit === true),
      0,
    );
  return merits(peer) === merits(than) ? peer.title < than.title : merits(peer) > merits(than);
}

function waitFor(first: Peer, { title, namespace, settings }: Peer, provedAt: number): Wait {
  const wait = { reason: REASON, awaits: [first.title], rank: RANKS.canary };
  const skip = `To restart it now, run: evenkeel approve ${title} -n ${namespace}`;
  if (isFailing(first)) {
    const why = `${first.title} got a change to that config first, and is failing`;
    const advice = `To see why, run: evenkeel explain ${first.title} -n ${namespace}. ${skip}`;
    return { ...wait, why, advice, event: 'RolloutQueued' };
  }
  return {
    ...wait,
    until: provedAt < Infinity ? provedAt : undefined,
    why: `${first.title} gets it first, and its new pods have to stay Ready for ${printDuration(settings.soak.value)}`,
    advice: skip,
    event: 'RolloutWaiting',
  };
}
