// Writes that find their pods already running: a rollback, a reverted change, a workload made over orphans.
import { deployerOf } from '../deployers/index.ts';
import { heldBetween } from '../features/chart-noise/held.ts';
import { chartsOn, holdsNoise, isVersionOf, obstacleTo } from '../features/chart-noise/hold.ts';
import { APP_VERSION, isChartLabel, mayBeNoise } from '../features/chart-noise/noise.ts';
import { outdatedSources } from '../features/checksum/outdated.ts';
import { revisionReturnedTo, type Return, type RunningRevision } from '../features/going-back/match.ts';
import { withPending } from '../features/going-back/revisions.ts';
import type { Workload } from '../model/objects.ts';
import type { Reason } from '../model/reasons.ts';
import { readState, type RevisionState } from '../model/state.ts';
import {
  stampOf,
  TEMPLATE_MAPS,
  valueIn,
  withTemplate,
  withValues,
  type TemplateMap,
} from '../model/template.ts';
import type { Facts } from './facts.ts';
import { comparisonFor, type Outcome } from './outcome.ts';
import type { Update } from './update.ts';
import type { WriteContext } from './write-context.ts';

/** `realChange` is false where the template differs from the live one by noise alone, or not at all. */
export function goBack(
  context: WriteContext,
  facts: Facts,
  update: Update,
  realChange: boolean,
): Outcome | undefined {
  const { live, next, wanted, changes, state, comparison, outdated, delivers } = update;
  const asksForAnother = TEMPLATE_MAPS.some((map) =>
    changes[map].some((name) => state.held?.[map][name] !== valueIn(next, map, name)),
  );
  // An upgrade that changed config alone moved just the stamp, so its rollback sends the live template.
  const undoesDelivery =
    facts.deployment?.rollsBack === true && state.rolled?.by === 'write' && state.rolled.stamp !== undefined;
  const configIsBack = delivers && comparison.changes.length > 0;
  const isCurrent = (revision: RunningRevision): boolean => {
    const { changes: differing, unknown } = comparisonFor(context, facts.sources, revision.state);
    return differing.length + unknown.length === 0;
  };
  const search = (forConfig: boolean, anyVersion: boolean): RunningRevision | undefined =>
    revisionReturnedTo(facts.revisions ?? [], {
      wanted,
      stamp: stampOf(next) === stampOf(live) ? undefined : (stampOf(next) ?? null),
      isCurrent,
      forConfig,
      mayKeep: (revision, { map, name, wasHeld }) =>
        holdsNoise(wanted, context.settings) &&
        !obstacleTo({ live: revision.workload, next: wanted, neighbours: facts.neighbours }, map, name) &&
        (wasHeld || (anyVersion && isVersionLabel(revision.workload, wanted, map, name))),
    });
  // A bump in the middle of a rollout differs from the revision before by noise too, and must not abandon the rollout.
  const revision =
    (realChange || asksForAnother || undoesDelivery ? search(false, realChange) : undefined) ??
    (configIsBack ? search(true, true) : undefined);
  return (
    revision &&
    returnTo(context, facts, wanted, {
      ...revision,
      state: withPending(revision.state, outdated.kept.pending),
    })
  );
}

/** `kubectl delete --cascade=orphan` and a new create is the usual way to resize a StatefulSet's volumes. */
export function adoptOrphans(context: WriteContext, facts: Facts, sent: Workload): Outcome | undefined {
  const { deployment, deployed, upgrade, neighbours } = facts;
  // On a second call, and in a saved copy of the workload, the template has the held values already.
  const wanted = withValues(sent, context.incomingState.held);
  const mayKeep: Return['mayKeep'] = ({ workload }, { map, name, wasHeld }) => {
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
  const revision = revisionReturnedTo((facts.revisions ?? []).slice(0, 1), {
    wanted,
    mayKeep,
    isCurrent: () => true,
    forConfig: false,
  });
  if (!revision) return undefined;
  // With no digest to go by, what this deployment changed is known to be newer than the pods.
  const unseen = (deployment?.changed ?? []).filter((id) => !revision.state.sources?.[id]);
  const outcome = returnTo(context, facts, wanted, {
    ...revision,
    state: { ...revision.state, pending: undefined, recheck: undefined },
  });
  const recheck: RevisionState['recheck'] = Object.fromEntries(
    unseen.map((id) => [id, { from: 0, to: context.now }]),
  );
  return {
    ...outcome,
    object: context.kind.withOrphans?.(outcome.object, revision.pods) ?? outcome.object,
    state: {
      ...outcome.state,
      rolled: readState(revision.workload).state.rolled,
      recheck: unseen.length > 0 ? recheck : undefined,
    },
  };
}

export function isVersionLabel(earlier: Workload, wanted: Workload, map: TemplateMap, name: string): boolean {
  const isChartVersion = (workload: Workload): boolean =>
    isVersionOf(valueIn(workload, map, name), chartsOn(workload));
  return isChartLabel(name) || (name === APP_VERSION && isChartVersion(earlier) && isChartVersion(wanted));
}

/** Config that differs from what the revision's pods started with stays waiting, and goes through the gates. */
export function returnTo(
  context: WriteContext,
  facts: Facts,
  wanted: Workload,
  { workload, pods, state }: RunningRevision,
): Outcome {
  const comparison = comparisonFor(context, facts.sources, state);
  const { changes, kept, recheckAt } = outdatedSources({
    comparison,
    state,
    survivors: pods,
    now: context.now,
  });
  const changed = changes.map(({ id }) => id);
  const waiting: Reason[] = changed.length > 0 ? [{ code: 'config-waiting', sources: changed }] : [];
  return {
    object: withTemplate(wanted, workload.spec.template),
    state: { ...kept, held: heldBetween(workload, wanted) },
    reasons: [{ code: 'went-back' }, ...waiting],
    changed,
    recheckAt,
  };
}
