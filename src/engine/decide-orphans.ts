// A workload that is created where it has run before: by a restore from a backup, from a saved copy, or after
// `kubectl delete --cascade=orphan`. A new stamp would replace its pods, and lose what is being restored into them.
import { deployerOf } from '../deployers/index.ts';
import { chartsOn, holdsNoise, obstacleTo } from '../features/chart-noise/hold.ts';
import { APP_VERSION, mayBeNoise } from '../features/chart-noise/noise.ts';
import { anyStartedIn, unpinned } from '../features/checksum/pod-starts.ts';
import { startsFollowing } from '../features/checksum/stamp.ts';
import { revisionReturnedTo, type Return, type RunningRevision } from '../features/going-back/match.ts';
import { STAMP } from '../model/names.ts';
import type { Workload } from '../model/objects.ts';
import { lastDataWrite } from '../model/source.ts';
import { readState, type RevisionState } from '../model/state.ts';
import { stampOf, valueIn, withStamp, withValues } from '../model/template.ts';
import { isVersionLabel, returnTo } from './decide-going-back.ts';
import type { Facts } from './facts.ts';
import { comparisonFor, digestsOf, type Outcome } from './outcome.ts';
import type { WriteContext } from './write-context.ts';

/** Undefined for a workload that is new. */
export function adoptOrphans(context: WriteContext, facts: Facts, sent: Workload): Outcome | undefined {
  const { incomingState } = context;
  // On a second call, and in a saved copy of the workload, the template has the held values already.
  const wanted = withValues(sent, incomingState.held);
  const { revisions = [], pods = [] } = facts;
  const write = {
    wanted,
    mayKeep: keepingRule(context, facts, wanted),
    isCurrent: () => true,
    forConfig: false,
  };
  // The newest comes first, so that a rollout which was under way goes on.
  const revision = revisions.find((each) => revisionReturnedTo([each], write));
  if (revision) {
    const { object, state, ...rest } = takeOver(context, facts, wanted, revision);
    return {
      ...rest,
      object: context.kind.withOrphans?.(object, revision.pods) ?? object,
      state: { ...state, rolled: readState(revision.workload).state.rolled },
    };
  }

  // With its revision gone, a pod still shows the stamp. If the rest is the same too, its controller keeps it.
  if (revisions.length === 0 && pods.length > 0) {
    const stamps = pods.map(({ metadata }) => metadata.annotations?.[STAMP]);
    const workload = stamps.includes(stampOf(sent)) ? sent : withStamp(sent, stamps[0]);
    return takeOver(context, facts, wanted, { workload, pods, state: incomingState });
  }

  if (stampOf(sent) === undefined && incomingState.template === undefined && !incomingState.key)
    return undefined;
  const comparison = comparisonFor(context, facts.sources);
  return {
    object: sent,
    state: { ...digestsOf(context, comparison.digestsAfterRestart), held: incomingState.held },
    reasons: stampOf(sent) === undefined ? [] : startsFollowing(comparison),
    changed: [],
  };
}

function takeOver(context: WriteContext, facts: Facts, wanted: Workload, revision: RunningRevision): Outcome {
  const known = revision.state.sources ?? {};
  const fresh = restoredSources(context, facts, revision);
  // With no digest to go by, what this deployment changed is known to be newer than the pods.
  const unseen = (facts.deployment?.changed ?? []).filter((id) => !known[id]);
  const sources = Object.fromEntries(Object.entries(known).filter(([id]) => !fresh.includes(id)));
  const outcome = returnTo(context, facts, wanted, {
    ...revision,
    state: { ...revision.state, sources, pending: undefined, recheck: undefined },
  });
  const recheck: RevisionState['recheck'] = Object.fromEntries(
    unseen.map((id) => [id, { from: 0, to: context.now }]),
  );
  return { ...outcome, state: { ...outcome.state, recheck: unseen.length > 0 ? recheck : undefined } };
}

/**
 * The sources that were created before any of the pods started, and never edited. The pods have those as they are,
 * whatever the digests say, which may be from another namespace or from before a change that was still waiting.
 */
function restoredSources(
  context: WriteContext,
  { sources }: Facts,
  { pods, state }: RunningRevision,
): string[] {
  const { changes } = comparisonFor(context, sources, state);
  return sources.flatMap(({ use: { id }, metadata }) => {
    const createdAt = Date.parse(metadata?.creationTimestamp ?? '');
    // Kubernetes keeps no time for the removal of a key.
    const lostKey = changes.some((change) => change.id === id && change.keys && change.at === undefined);
    const isUnedited = metadata && (lastDataWrite(metadata).at ?? 0) <= createdAt && !lostKey;
    // A restored copy holds what the source does, unless a change was waiting.
    const readers = state.pending?.sources.includes(id) ? pods : unpinned(pods, id);
    return isUnedited && !anyStartedIn(readers, id, { from: 0, to: createdAt - 1000 }) ? [id] : [];
  });
}

/** Which of the orphans' labels and annotations may stay, although the workload asks for others. */
function keepingRule(context: WriteContext, facts: Facts, wanted: Workload): Return['mayKeep'] {
  const { deployed, upgrade, neighbours } = facts;
  return ({ workload }, { map, name, wasHeld }) => {
    const held =
      holdsNoise(wanted, context.settings) ||
      (!deployerOf(wanted.metadata) && holdsNoise(workload, context.settings));
    if (
      !held ||
      !mayBeNoise(map, name) ||
      obstacleTo({ live: workload, next: wanted, neighbours }, map, name)
    )
      return false;
    if (wasHeld || isVersionLabel(workload, wanted, map, name)) return true;
    // The list of held values went with the workload. A checksum was on it if the release has asked for it before.
    if (deployed)
      return (
        (deployed[map][name] ?? null) === valueIn(wanted, map, name) ||
        (upgrade?.newVersion === true && upgrade.relabelled && !upgrade.otherChange)
      );
    return (
      name !== APP_VERSION &&
      chartsOn(workload).some((chart, index) => chart !== undefined && chart !== chartsOn(wanted)[index])
    );
  };
}
