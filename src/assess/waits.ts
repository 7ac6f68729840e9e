// What a change that is due waits for, if anything.
import type { Restart, Wait, World } from '../gates/gate.ts';
import { firstWait } from '../gates/index.ts';
import type { Peer } from '../gates/peer.ts';
import { settledAt } from '../gates/settling.ts';
import { idsOf, type Due } from '../model/change.ts';
import { listed, sentence, stated } from '../model/messages.ts';
import { restartCommand } from '../workloads/index.ts';
import { withWaitingChange } from './pace.ts';
import { fixFor } from './repair.ts';
import type { Action, Memory, Snapshot, Waiting } from './snapshot.ts';

export interface Turn {
  waiting: Waiting;
  memory: Memory;
  restart: Restart;
  action?: Action;
  againAt?: number;
  readAt?: number;
}

export function turnOf(snapshot: Snapshot, peer: Peer, due: Due, memory: Memory, world: World): Turn {
  const { reading, reported, failure } = snapshot;
  const { now } = world;
  const changed = idsOf(due);
  // The state has the first change to the second, and a `delay` must not end early.
  const since = Math.min(memory.waiting?.since ?? (peer.pending ? peer.pending.since + 999 : now), now);
  const edits = editsOf(due, memory, now);
  const isSettled = now >= settledAt(edits) && reading?.surroundings !== undefined;
  const pace = isSettled ? withWaitingChange(peer.pace, changed, now) : peer.pace;
  const { fix, againAt: fixAt } = fixFor(peer, due, now);
  const restart: Restart = {
    ...due,
    ...reading?.surroundings,
    workload: { ...peer, pace },
    changed,
    since,
    fix,
    by: peer.settings.mode.value === 'audit' ? 'audit' : 'controller',
    settlesAt: isSettled ? undefined : settledAt(edits),
  };
  const turn = (waiting: Waiting, more?: Partial<Turn>): Turn => ({
    waiting,
    restart,
    memory: { ...memory, pace, edits, waiting },
    action: reading?.unrecorded ? { do: 'record' } : undefined,
    ...more,
  });
  const change = { sources: changed, since };
  const waitingFor = (wait: Wait): Waiting => ({
    ...wait,
    ...change,
    message: waitMessage(peer, due, wait),
  });

  if (reported) return turn({ ...reported, ...change });
  const kept = keptBack(peer, reading?.missing);
  if (kept) return turn(waitingFor(kept));
  const wait = firstWait(restart, world);
  if (wait && !isSettled) {
    // Most changes are delivered a second later, and need no write before that. A further edit does not end a
    // longer wait, or the workload would lose its turn.
    const longer = memory.waiting?.event ? memory.waiting : undefined;
    return turn(longer ? { ...longer, ...change } : waitingFor(wait), {
      action: undefined,
      readAt: wait.until,
    });
  }
  if (wait) {
    const againAt = Math.min(wait.until ?? Infinity, fixAt ?? Infinity);
    return turn(waitingFor(wait), { againAt, readAt: wait.polls ? wait.until : undefined });
  }
  if (restart.by === 'audit') {
    const message = stated(
      { code: 'config-changed', sources: changed, reloads: due.reloads },
      peer.title,
      true,
    ).text;
    return turn({ ...change, reason: 'audit', message }, { action: { do: 'record' } });
  }
  const action: Action = { do: 'deliver', config: due.config, fix: fix !== undefined };
  if (failure) {
    const advice = 'To find the cause, run: evenkeel doctor';
    return turn(waitingFor({ reason: 'webhook', why: failure, advice, event: 'DeliveryFailed' }), { action });
  }
  const message = `${peer.title} is about to ${due.reloads ? 'reload' : 'restart'}: ${listed(changed)} changed`;
  return turn({ ...change, reason: 'settling', message }, { action });
}

/** Edits that have settled, and wait for something else, do not use up the time of later ones. */
function editsOf({ config }: Due, { edits, waiting }: Memory, now: number): NonNullable<Memory['edits']> {
  if (!edits || edits.last > now) return { first: now, last: now, config };
  if (edits.config === config) return edits;
  const isOver = waiting?.reason !== 'settling' && now >= settledAt(edits);
  return { first: isOver ? now : edits.first, last: now, config };
}

/** A change that no gate would let through. */
function keptBack(peer: Peer, missing: string[] = []): Wait | undefined {
  if (missing.length > 0) {
    const why = `new pods could not start without ${listed(missing)}`;
    const advice = 'Create what is missing, and the restart follows';
    return { reason: 'source-missing', why, advice, event: 'SourceMissing' };
  }
  if (peer.settings.onChange.value !== 'notify') return undefined;
  const advice = `To give its pods the new config, run: ${restartCommand(peer)}`;
  return { reason: 'notify', why: 'on-change is notify', advice, event: 'ConfigStale' };
}

function waitMessage({ title, replacement }: Peer, due: Due, { why, advice }: Wait): string {
  const what = `${title} not ${due.reloads ? 'reloaded' : replacement ? 'restarted' : 'run'} yet`;
  return sentence({ what, why: `${listed(idsOf(due))} changed, but ${why}`, advice });
}
