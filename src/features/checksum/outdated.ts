// Which sources a revision's pods hold an outdated copy of, and what must be remembered while they keep running.
import type { Pod } from '../../model/objects.ts';
import { latestStarts } from '../../model/pods.ts';
import type { RevisionState } from '../../model/state.ts';
import { isReported } from '../../sources/index.ts';
import type { SourceChange, SourceComparison } from './compare.ts';
import { anyStartedIn, type Period } from './pod-starts.ts';

export interface OutdatedCase {
  comparison: SourceComparison;
  state: RevisionState;
  /** The revision's pods, where they were listed. */
  pods?: Pod[];
  /** The revision's pods are still to come, so having none proves that none is outdated. */
  podsToCome?: boolean;
  /** For a revision that is being returned to: pods made from now on cannot have seen abandoned config. */
  survivors?: Pod[];
  now: number;
}

export interface Outdated {
  changes: SourceChange[];
  /** When the first of them was made. */
  since: number;
  /** The state of the revision, if its pods are not replaced. */
  kept: Pick<RevisionState, 'sources' | 'adopted' | 'pending' | 'recheck'>;
  recheckAt?: number;
}

/** How long a kubelet may take to report that a container has started. */
const REPORT_LAG_MS = 2000;
/** No pod can have started after a write that is more recent than this, so none is listed. */
const RECENT_MS = 3000;
const MAX_NAMED_PODS = 20;
const UID_START = 8;
/** In place of the end of a period that goes on. */
const OPEN = 0;

export function outdatedSources(found: OutdatedCase): Outdated {
  const { comparison, state, pods, now } = found;
  const sources = { ...comparison.digestsWithoutRestart };
  const changes = comparison.changes.filter(({ id, at }) => {
    // The pods were all replaced after the change: by hand, by a drain, or by a write that got past the webhook.
    const known = pods && at !== undefined && (pods.length > 0 || found.podsToCome) && !isClockOff(pods, now);
    if (!known || anyStartedIn(pods, id, { from: 0, to: at })) return true;
    Object.assign(sources, { [id]: comparison.digestsAfterRestart[id] });
    return false;
  });
  const starts = changes.map(({ id, at = now }) => Math.min(at, now, state.recheck?.[id]?.from ?? now));

  const recheck: Record<string, Period> = {};
  let recheckAt: number | undefined;
  for (const [id, period] of periodsToCheck(found)) {
    const isOutdated = pods
      ? anyStartedIn(pods, id, period)
      : state.recheck?.[id] !== undefined && state.pending?.sources.includes(id);
    const reported = period.to + REPORT_LAG_MS;
    if (isOutdated) changes.push({ id, managers: [] });
    else if (pods && now >= reported) continue;
    else if (now < reported) recheckAt = Math.max(recheckAt ?? 0, reported);
    recheck[id] = period;
  }

  // A pod that starts while an optional source is deleted has to do without it. That period ends when it is back.
  // It begins after the starts that are reported by now, so that a deletion alone restarts nothing.
  const afterStarts = (pods ?? [])
    .flatMap(latestStarts)
    .reduce((latest, { at }) => Math.max(latest, at + 1000), now);
  for (const id of comparison.deleted)
    recheck[id] = { from: state.recheck?.[id]?.from ?? afterStarts, to: OPEN };

  // A source that is missing for now cannot be compared, and its change is not over.
  const isCompared = (id: string): boolean =>
    isReported(id) || comparison.unchanged.has(id) || comparison.changes.some((change) => change.id === id);
  const absent = (state.pending?.sources ?? []).filter(
    (id) => id in sources && !isCompared(id) && !comparison.unknown.includes(id),
  );
  const waiting = [...changes.map(({ id }) => id), ...absent].sort();
  const since = Math.min(state.pending?.since ?? now, ...starts);
  return {
    changes,
    since,
    recheckAt,
    kept: {
      sources,
      adopted: comparison.unknown.length > 0 ? now : state.adopted,
      pending: waiting.length > 0 ? { since, sources: waiting } : undefined,
      recheck: Object.keys(recheck).length > 0 ? recheck : undefined,
    },
  };
}

/** A container that started in the future shows that a clock was set back, so times cannot say what came first. */
function isClockOff(pods: Pod[], now: number): boolean {
  return pods.flatMap(latestStarts).some(({ at }) => at > now + RECENT_MS);
}

/** Whether a look at the pods could change the answer. */
export function needsPods(found: OutdatedCase): boolean {
  const isOld = ({ at }: SourceChange): boolean =>
    at !== undefined && (found.podsToCome || found.now - at > RECENT_MS);
  const isNewlyDeleted = (id: string): boolean => found.state.recheck?.[id] === undefined;
  return (
    found.comparison.changes.some(isOld) ||
    found.comparison.deleted.some(isNewlyDeleted) ||
    periodsToCheck(found).length > 0
  );
}

/** A source that has its old data back held other data meanwhile, and a container may have started with that. */
function periodsToCheck({ comparison, state, survivors, now }: OutdatedCase): [string, Period][] {
  const pods =
    survivors?.length && survivors.length <= MAX_NAMED_PODS
      ? survivors.map(({ metadata }) => metadata.uid?.slice(0, UID_START) ?? '')
      : undefined;
  return [...comparison.unchanged].flatMap(([id, writtenAt = 0]): [string, Period][] => {
    if (comparison.alwaysCurrent.includes(id)) return [];
    const known = state.recheck?.[id];
    if (known) return [[id, known.to === OPEN ? { ...known, to: writtenAt || now } : known]];
    if (!state.pending?.sources.includes(id)) return [];
    const from = state.pending.since;
    // A revert that only removed a key leaves no time of its own.
    return [[id, { from, to: writtenAt > from ? writtenAt : now, pods }]];
  });
}
