// What the gates that put workloads in order ask about the others: who is worth waiting for, and who waits
// for whom.
import { isHealthy, isStill } from '../model/progress.ts';
import { kindNamed } from '../workloads/index.ts';
import type { Restart } from './gate.ts';
import type { Peer } from './peer.ts';

/** The kinds of wait for another workload. Where they would form a cycle, the highest gives way. */
export const RANKS = { after: 0, password: 1, order: 2, canary: 3 };

/** Evenkeel is going to give it a change. */
export function takesDelivery({ leftAlone, settings, progress, replacement }: Peer): boolean {
  if (leftAlone || settings.mode.value === 'audit' || settings.onChange.value === 'notify') return false;
  return replacement ? !isStill(progress) : progress.busy !== 'suspended';
}

/** False also for a workload that was down before the change. */
export function isWorthWaitingFor(peer: Peer): boolean {
  if (!takesDelivery(peer)) return false;
  if (isRollingOut(peer)) return !peer.rolled?.unhealthy;
  return isHealthy(peer.progress) || peer.starting === true;
}

/** Pods that crash after they have replaced the old ones have not finished the rollout. */
function isRollingOut({ rollout }: Peer): boolean {
  return (
    rollout.phase === 'replacing' || rollout.phase === 'reloading' || rollout.fault?.reason === 'crashing'
  );
}

export function isRestarting(peer: Peer): boolean {
  return peer.starting === true || isRollingOut(peer);
}

/** It has a change to deliver, or may have one that the controller has yet to look at. */
export function isDue({ waiting, unread }: Peer, sources?: string[]): boolean {
  return unread === true || (waiting?.sources.some((id) => sources?.includes(id) ?? true) ?? false);
}

/** Its pods could not be made, so its rollout says nothing about the config. */
export function isRefused({ rollout }: Peer): boolean {
  return rollout.fault?.reason === 'quota' || rollout.fault?.reason === 'refused';
}

/** An undo ends a failed rollout, but the value that failed in it is no safer for the next workload. */
export function wentBackFrom({ undone }: Peer, { workload, changed }: Restart): boolean {
  return (
    !workload.undone && undone?.by === 'controller' && changed.some((id) => undone.left?.[id] !== undefined)
  );
}

export function isNamed(peer: Peer, { kind, name }: { kind: string; name: string }): boolean {
  return peer.name === name && kindNamed(kind, [peer.kind]) !== undefined;
}

/** Those that the workload's `after` names, as far as they exist. One that borrows a pod template stands for its lender. */
export function namedInAfter(workload: Peer, peers: Peer[]): Peer[] {
  const { value, origin } = workload.settings.after;
  const named = value
    .flatMap((ref) => peers.filter((peer) => isNamed(peer, ref)))
    .map((peer) => (peer.loan && peers.find(({ title }) => title === peer.loan?.lender)) ?? peer);
  // A list on the namespace is for everybody else.
  return origin !== 'object' && named.some(({ title }) => title === workload.title) ? [] : named;
}

/** Whether `from` comes after `to`, directly or through others: by `after`, or by a wait of this rank or a lower one. */
export function comesAfter(from: Peer, to: Peer, peers: Peer[], rank: number): boolean {
  const ahead = (peer: Peer): Peer[] => [
    ...namedInAfter(peer, peers),
    ...(rank > RANKS.after && (peer.waiting?.rank ?? 0) <= rank ? awaitedBy(peer, peers) : []),
  ];
  return reachable(from, ahead).has(to.title);
}

/** All that the workload is waiting for now, directly or through others. */
export function behind(workload: Peer, peers: Peer[]): Map<string, Peer> {
  return reachable(workload, (peer) => awaitedBy(peer, peers));
}

function reachable(start: Peer, next: (peer: Peer) => Peer[]): Map<string, Peer> {
  const found = new Map(next(start).map((peer) => [peer.title, peer]));
  // A map's iterator also visits what is added on the way.
  for (const peer of found.values()) for (const other of next(peer)) found.set(other.title, other);
  return found;
}

function awaitedBy({ waiting }: Peer, peers: Peer[]): Peer[] {
  return waiting?.awaits ? peers.filter(({ title }) => waiting.awaits?.includes(title)) : [];
}

export function titlesOf(peers: Peer[]): string[] {
  return [...new Set(peers.map(({ title }) => title))].sort();
}
