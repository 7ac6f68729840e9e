// A workload restarts after those that its `after` names have delivered their changes and finished.
import type { WorkloadEvent } from '../model/event-reasons.ts';
import { listed } from '../model/messages.ts';
import type { Settings } from '../model/settings.ts';
import { kindNamed, kindsOf } from '../workloads/index.ts';
import type { Gate, Restart, World } from './gate.ts';
import type { Peer } from './peer.ts';
import {
  comesAfter,
  isDue,
  isNamed,
  isRestarting,
  isWorthWaitingFor,
  namedInAfter,
  RANKS,
  titlesOf,
} from './turns.ts';
import { unreadable } from './unreadable.ts';

const REASON = 'after';
/** No watch reports the end of another workload's deployment, or of its Job. */
const RECHECK_MS = 3000;
/** A deployment may create the workload that is named a little later. */
const CREATION_MS = 10_000;

export const after: Gate = {
  reasons: [REASON],
  alsoHolds: ['deployment'],
  polls: true,
  check(restart, { peers, now }) {
    const { workload, busy = [] } = restart;
    if (workload.settings.after.unreadable) return unreadable(REASON, workload);
    const mistake = mistypedKind(workload.settings);
    if (mistake) return unreadable(REASON, workload, `: ${mistake}`);

    const awaits = titlesOf(namedInAfter(workload, peers).filter((peer) => isAhead(peer, restart, peers)));
    if (awaits.length === 0) return undefined;
    return {
      reason: REASON,
      awaits,
      rank: RANKS.after,
      until: awaits.some((title) => busy.includes(title)) ? now + RECHECK_MS : undefined,
      why: `it restarts after ${listed(awaits)}, which ${awaits.length > 1 ? 'have' : 'has'} not finished`,
      advice: `To see why, run: evenkeel explain ${awaits[0]} -n ${workload.namespace}`,
      event: 'RolloutWaiting',
    };
  },
  warns(workload, world) {
    const mistake = mistypedKind(workload.settings);
    if (!mistake) return cycleIn(workload, world) ?? missingIn(workload, world);
    const text = `${workload.title} will not be restarted until its evenkeel.dev/after is corrected: ${mistake}`;
    return { reason: 'SettingUnreadable', text };
  },
};

/** Only the installation knows all its kinds, so the setting's own parser cannot tell. */
function mistypedKind(settings: Settings): string | undefined {
  const unknown = settings.after.value.find(({ kind }) => !kindNamed(kind, kindsOf(settings)));
  return unknown && `${unknown.kind} is not a kind of workload that Evenkeel follows`;
}

function isAhead(peer: Peer, { workload, by, changed, busy = [] }: Restart, peers: Peer[]): boolean {
  // Within a cycle, a workload waits only for names that sort before its own.
  if (peer.title >= workload.title && comesAfter(peer, workload, peers, RANKS.after)) return false;
  const { phase, pods, onTrial } = peer.rollout;
  const mayBeBusy =
    by === 'deployment'
      ? // The webhook has only the state to go by, and may be asked before the controller has seen the change.
        peer.pending !== undefined || changed.some((source) => peer.follows.includes(source))
      : phase === 'draining' || (onTrial && peer.rolled !== undefined && pods === undefined);
  return (
    (mayBeBusy || isDue(peer) || isRestarting(peer) || busy.includes(peer.title)) && isWorthWaitingFor(peer)
  );
}

function cycleIn(workload: Peer, { peers }: World): WorkloadEvent | undefined {
  const cycle = namedInAfter(workload, peers).filter((peer) =>
    comesAfter(peer, workload, peers, RANKS.after),
  );
  if (cycle.length === 0) return undefined;
  const text =
    `${workload.title} may restart out of order: its evenkeel.dev/after names ${listed(titlesOf(cycle))}, which leads back to it. ` +
    'Evenkeel breaks the cycle by name, so that nothing waits for ever. Take one of these workloads out of its list';
  return { reason: 'AfterCycle', text };
}

function missingIn(workload: Peer, { peers, now }: World): WorkloadEvent | undefined {
  const { title, settings, createdAt, namespace } = workload;
  const missing = settings.after.value.filter((ref) => !peers.some((peer) => isNamed(peer, ref)));
  if (missing.length === 0 || now - createdAt < CREATION_MS) return undefined;
  const text =
    `${title} may restart out of order: its evenkeel.dev/after names ${listed(missing.map(({ kind, name }) => `${kind}/${name}`))}, ` +
    `which is no workload that Evenkeel follows in this namespace. To see those that it does, run: evenkeel status -n ${namespace}`;
  return { reason: 'AfterMissing', text };
}
