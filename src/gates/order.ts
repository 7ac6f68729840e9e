// StatefulSets that share a changed source restart one at a time, and before the other workloads that share
// it, so that a database's primary and its replica never go down together. Where a password has changed, the
// others wait however long that takes: a client must not get a password that its server lacks.
import { listed } from '../model/messages.ts';
import { isStill } from '../model/progress.ts';
import type { Gate, Restart, Wait } from './gate.ts';
import type { Peer } from './peer.ts';
import {
  behind,
  comesAfter,
  isDue,
  isRestarting,
  isWorthWaitingFor,
  RANKS,
  takesDelivery,
  titlesOf,
  wentBackFrom,
} from './turns.ts';

const REASON = 'order';
/** These can last for days, and concern that StatefulSet alone. */
const OWN_WAITS = new Set(['window', 'delay', 'source-missing', 'approval', 'setting']);

export const order: Gate = {
  reasons: [REASON],
  alsoHolds: ['deployment'],
  seesFixes: true,
  check(restart, { peers }) {
    const { workload, changed, fix } = restart;
    const stateful = peers.filter((peer) => peer.kind.stateful && peer.title !== workload.title);
    const sharing = stateful.filter((peer) => changed.some((id) => peer.follows.includes(id)));
    const servers = stateful.filter((peer) => lacksPassword(peer, restart, peers));
    if (servers.length > 0) {
      const rule = 'a client must not get a password that its server lacks';
      const what = servers.every((server) => sharing.includes(server)) ? undefined : 'a changed Secret';
      return waitFor(servers, workload, { rule, rank: RANKS.password, what });
    }
    const ahead = fix
      ? []
      : sharing.filter((peer) => wentBackFrom(peer, restart) || isAhead(peer, restart, peers));
    const rule = workload.kind.stateful ? 'StatefulSets restart one at a time' : 'StatefulSets restart first';
    return ahead.length > 0 ? waitFor(ahead, workload, { rule, rank: RANKS.order }) : undefined;
  },
};

function waitFor(
  ahead: Peer[],
  { namespace }: Peer,
  { rule, rank, what = 'that config' }: { rule: string; rank: number; what?: string },
): Wait {
  const awaits = titlesOf(ahead);
  return {
    reason: REASON,
    awaits,
    rank,
    why: `it shares ${what} with ${listed(awaits)}, and ${rule}`,
    advice: `To see how far that is, run: evenkeel status -n ${namespace}`,
    event: 'RolloutWaiting',
  };
}

function lacksPassword(server: Peer, { workload, changes, by, fix }: Restart, peers: Peer[]): boolean {
  const shared = changes.filter(({ id, password }) => password && server.follows.includes(id));
  // Among StatefulSets, the one with the data is the server.
  const isClient =
    workload.replacement !== undefined &&
    !isStill(workload.progress) &&
    (!workload.kind.stateful || (server.replacement?.keepsData === true && !workload.replacement.keepsData));
  const isDismissed =
    workload.dismissedPasswords?.some((id) => server.pending?.sources.includes(id)) === true;
  if ((shared.length === 0 && !isDismissed) || !isClient || !takesDelivery(server)) return false;
  const ids = shared.map(({ id }) => id);
  // A client that is failing already need not wait for a server that has the password, and fails for another reason.
  const hasIt = fix !== undefined && server.progress.replaced && server.rollout.fault !== undefined;
  const lacks =
    isDismissed ||
    by === 'deployment' ||
    isDue(server, ids) ||
    (isRestarting(server) && isWorthWaitingFor(server) && !hasIt);
  return lacks && !comesAfter(server, workload, peers, RANKS.password);
}

function isAhead(stateful: Peer, { workload, by }: Restart, peers: Peer[]): boolean {
  if (!isWorthWaitingFor(stateful)) return false;
  // A deployment writes its StatefulSets all at once, so only the controller can space them out.
  if (by === 'deployment') return workload.kind.stateful === true;
  // One that is stuck may need its next change to finish, so the two must not wait for each other.
  if (isRestarting(stateful)) return !stateful.rollout.fault || !behind(stateful, peers).has(workload.title);
  if (workload.kind.stateful || !isDue(stateful) || comesAfter(stateful, workload, peers, RANKS.order))
    return false;
  return ![stateful, ...behind(stateful, peers).values()].some(({ waiting }) =>
    OWN_WAITS.has(waiting?.reason ?? ''),
  );
}
