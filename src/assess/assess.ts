// How a workload stands, and what to do about it. The controller acts on this answer, and its Events, its metrics
// and the commands print it, so that they cannot disagree. It does no I/O.
import type { World } from '../gates/gate.ts';
import { gateWarnings, STALE_REASONS } from '../gates/index.ts';
import type { Peer } from '../gates/peer.ts';
import { UNDONE } from '../gates/undone.ts';
import type { LastingEvent } from '../model/event-reasons.ts';
import { listed, sentence } from '../model/messages.ts';
import { isHealthy } from '../model/progress.ts';
import { takesChanges } from '../workloads/index.ts';
import { holdingsOf, type Holdings } from './holdings.ts';
import { withWaitingChange } from './pace.ts';
import { unblocking } from './repair.ts';
import { behindSince, peerOf } from './rollout.ts';
import type { Action, Assessment, Memory, Snapshot, Standing, Waiting } from './snapshot.ts';
import { undoFor } from './undo.ts';
import { turnOf } from './waits.ts';
import {
  certificateWarning,
  churnWarning,
  heldCertificateWarning,
  rollingMessage,
  stuckMessage,
} from './words.ts';

export function assess(snapshot: Snapshot, before: Memory, now: number): Assessment {
  const { facts, reading, inactive } = snapshot;
  const record = reading?.unrecorded ? ({ do: 'record' } as const) : undefined;
  const quiet = { events: [], warnings: [], memory: {} };
  if (inactive) return { ...quiet, ...atRest(holdingsOf(snapshot)) };
  if (facts.leftAlone) {
    const message = `${facts.title} is left alone: ${facts.leftAlone}`;
    return { ...quiet, state: 'ignored', reason: facts.leftAlone, sources: [], message, action: record };
  }
  if (!takesChanges(facts.kind))
    return { ...quiet, ...atRest({ hold: 'current' }), action: record, readAt: reading?.recheckAt };

  // A rollout has delivered whatever waited before it. After a write that got past the webhook, the state names none.
  const { pace, starting } = before;
  const kept = pace && facts.rolled && pace.at !== facts.rolled.at ? { pace, starting } : before;
  const memory = { ...kept, behindSince: behindSince(snapshot, before, now) };
  const peer = peerOf(snapshot, memory, now);
  const holdings = holdingsOf(snapshot);
  const needsPeers = holdings.hold === 'outdated' || facts.settings.after.value.length > 0;
  const world: World = { ...snapshot, now, peers: needsPeers ? snapshot.peers() : [] };

  const turn = holdings.hold === 'outdated' ? turnOf(snapshot, peer, holdings.due, memory, world) : undefined;
  const waiting = holdings.hold === 'left-behind' ? holdings.waiting : turn?.waiting;
  const repair = reading ? unblocking(peer, reading, now) : {};
  const standing = standingOf(peer, holdings, waiting);
  return {
    ...standing,
    waiting,
    events: [
      waiting && eventFor(waiting, peer),
      heldCertificateWarning(peer, now) ?? (turn && certificateWarning(turn.restart, turn.waiting, world)),
      standing.state === 'stuck' && peer.rolled?.sources.length
        ? { reason: 'RolloutStuck' as const, text: standing.message }
        : undefined,
    ].filter((event) => event !== undefined),
    warnings: [...gateWarnings(peer, world), turn && churnWarning(turn.restart, turn.waiting)].filter(
      (event) => event !== undefined,
    ),
    action:
      undoFor(peer, waiting, now) ??
      (turn ? turn.action : (record ?? reloadStep(peer, snapshot))) ??
      repair.action,
    memory: turn?.memory ?? {
      behindSince: memory.behindSince,
      pace: withWaitingChange(peer.pace, undefined, now),
    },
    needsPods: needsPods(peer, standing),
    againAt: earliest(turn?.againAt, peer.rollout.changesAt, repair.againAt),
    readAt: earliest(turn?.readAt, reading?.recheckAt),
  };
}

/** The first of these that holds: stuck, waiting or stale, rolling, possibly stale, held, current. */
function standingOf(peer: Peer, holdings: Holdings, waiting: Waiting | undefined): Standing {
  const { title, rollout, rolled, held } = peer;
  const sources = rolled?.sources ?? [];
  if (rollout.fault)
    return {
      state: 'stuck',
      reason: rollout.fault.reason,
      sources,
      message: stuckMessage(peer, rollout.fault),
    };
  if (waiting) {
    const isStale = STALE_REASONS.includes(waiting.reason);
    const state = waiting.reason === UNDONE ? 'stuck' : isStale ? 'stale' : 'waiting';
    return { state, reason: waiting.reason, sources: waiting.sources, message: waiting.message };
  }
  if (rollout.phase !== 'done') {
    const reason = rollout.phase === 'replacing' ? '' : rollout.phase;
    return { state: 'rolling', reason, sources, message: rollingMessage(peer) };
  }
  if (!held || holdings.hold === 'unknown') return atRest(holdings);
  const message = sentence({
    what: `${title} not restarted`,
    why: `only the chart version changed (${listed(held)})`,
  });
  return { state: 'held', reason: 'chart-noise', sources: [], message };
}

/** Not while another change waits: that has reached the files too, and has passed no gate. */
function reloadStep({ rollout, settings }: Peer, { reading, reloading }: Snapshot): Action | undefined {
  const step = rollout.reload?.next;
  if (!step || reloading || settings.mode.value !== 'enforce') return undefined;
  return reading ? { do: 'reload', step } : { do: 'read' };
}

function needsPods({ replacement, progress, rolled, rollout }: Peer, { state }: Standing): boolean {
  const isUnsettled = !isHealthy(progress) || (rollout.onTrial && rolled !== undefined);
  // Any write makes a workload look as if it were rolling, for a moment.
  const isRolling = state === 'rolling' && !progress.unobserved;
  return replacement !== undefined && (isUnsettled || isRolling || state === 'waiting' || state === 'stuck');
}

function atRest(holdings: Holdings): Standing {
  if (holdings.hold !== 'unknown') return { state: 'current', reason: '', sources: [], message: '' };
  const { reason, sources, message } = holdings;
  return { state: 'possibly-stale', reason, sources, message };
}

function eventFor(waiting: Waiting, { settings }: Peer): LastingEvent | undefined {
  const { event, message, reason, sources, since, awaits, until, restless } = waiting;
  // Under audit nothing is going to restart, so there is nothing to wait for.
  if (!event || (settings.mode.value === 'audit' && until !== undefined)) return undefined;
  return {
    reason: event,
    text: message,
    wait: { reason, sources, since, awaits },
    // No stamp tells one withheld restart from the next.
    occasion: reason === 'audit' ? since : undefined,
    topic: restless ? reason : undefined,
  };
}

function earliest(...times: (number | undefined)[]): number | undefined {
  const first = Math.min(...times.map((time) => time ?? Infinity));
  return first < Infinity ? first : undefined;
}
