// Writes that find their pods already running: a rollback, or a reverted change.
import { heldBetween } from '../features/chart-noise/held.ts';
import { chartsOn, holdsNoise, isVersionOf, obstacleTo } from '../features/chart-noise/hold.ts';
import { APP_VERSION, isChartLabel } from '../features/chart-noise/noise.ts';
import { outdatedSources } from '../features/checksum/outdated.ts';
import { revisionReturnedTo, type RunningRevision } from '../features/going-back/match.ts';
import { withPending } from '../features/going-back/revisions.ts';
import type { Workload } from '../model/objects.ts';
import type { Reason } from '../model/reasons.ts';
import { stampOf, TEMPLATE_MAPS, valueIn, withTemplate, type TemplateMap } from '../model/template.ts';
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
