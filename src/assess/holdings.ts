// What a workload's pods hold: today's config, old config, or something that nobody can know.
import { anyStartedIn, unpinned } from '../features/checksum/pod-starts.ts';
import type { Due } from '../model/change.ts';
import { listed, sentence } from '../model/messages.ts';
import { restartCommand } from '../workloads/index.ts';
import type { Snapshot, Standing, Waiting } from './snapshot.ts';

export type Holdings =
  | { hold: 'current' }
  /** Evenkeel has a change for them. */
  | { hold: 'outdated'; due: Due }
  /** They hold old config, and no change is left for Evenkeel to deliver. */
  | { hold: 'left-behind'; waiting: Waiting }
  | ({ hold: 'unknown' } & Omit<Standing, 'state'>);

export function holdingsOf(snapshot: Snapshot): Holdings {
  const { facts, reading, inactive } = snapshot;
  if (inactive) return writtenAfterStart(snapshot) ?? { hold: 'current' };
  if (reading?.due) return { hold: 'outdated', due: reading.due };
  if (reading?.withheld) {
    const { text: message, ...change } = reading.withheld;
    return { hold: 'left-behind', waiting: { ...change, reason: 'audit', message, event: 'Audit' } };
  }
  if (facts.leftBehind) {
    const since = Date.parse(facts.rolled?.at ?? '') || 0;
    return { hold: 'left-behind', waiting: { ...facts.leftBehind, since, event: 'ConfigStale' } };
  }
  return writtenAfterStart(snapshot) ?? keptByNodes(snapshot) ?? { hold: 'current' };
}

/**
 * The API server keeps one time for each field manager, so a tool that owns the data and then changes only a
 * label counts too. That is why this is never more than a suspicion.
 */
function writtenAfterStart({ facts, writes }: Snapshot): Holdings | undefined {
  if (!writes) return undefined;
  const { pods, writtenAt, knownSince, unconfirmed } = writes;
  // Kubernetes gives whole seconds, and an install makes config and pods in the same one, so a tie is not "before".
  const unrecorded = [...writtenAt]
    .filter(
      ([id, at]) =>
        knownSince > 0 &&
        anyStartedIn(unpinned(pods, id), id, { from: 0, to: Math.min(at - 1000, knownSince) }),
    )
    .map(([id]) => id);
  const unseen = unconfirmed.filter(
    (id) => !facts.replacement || anyStartedIn(pods, id, { from: 0, to: writtenAt.get(id) ?? 0 }),
  );
  const sources = unseen.length > 0 ? unseen : unrecorded;
  if (sources.length === 0) return undefined;
  const cause =
    unseen.length > 0
      ? 'Evenkeel has not said that it has looked since'
      : 'nothing recorded what they started with';
  const message = sentence({
    what: `${facts.title} may have pods on old config`,
    why: `${listed(sources)} was written after they started, and ${cause}`,
    advice: `To be sure, run: ${restartCommand(facts)}`,
  });
  return { hold: 'unknown', reason: 'written-after-start', sources, message };
}

function keptByNodes({ facts: { title, rolled } }: Snapshot): Holdings | undefined {
  const sources = rolled?.immutable ?? [];
  if (sources.length === 0) return undefined;
  const message = sentence({
    what: `${title} may have pods on old config`,
    why: `${listed(sources)} is immutable and was created again, and a node may have kept its old data`,
    advice: 'Give the new data a new name',
  });
  return { hold: 'unknown', reason: 'immutable', sources, message };
}
