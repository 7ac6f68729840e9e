// An update of a long-running workload ends in one of three ways: it goes back to a revision that still has
// pods, it starts a rollout, or it leaves the pod template as it is.
import { rolloutMarks, withEnd } from '../assess/pace.ts';
import { heldBetween, stillWanted } from '../features/chart-noise/held.ts';
import { holdsNoise, judgeNoise } from '../features/chart-noise/hold.ts';
import { releaseDigests, storedDigests, upgradeFromDigests } from '../features/chart-noise/config-digests.ts';
import { withChangeCause } from '../features/checksum/change-cause.ts';
import type { SourceChange, SourceComparison } from '../features/checksum/compare.ts';
import { whyNotDelivered } from '../features/checksum/delivery.ts';
import { outdatedSources } from '../features/checksum/outdated.ts';
import { nextStamp, startsFollowing } from '../features/checksum/stamp.ts';
import { stateOfRevision, withEarlier } from '../features/going-back/revisions.ts';
import { chartOf } from '../model/chart-labels.ts';
import { STAMP } from '../model/names.ts';
import { LAST_APPLIED, type Workload } from '../model/objects.ts';
import type { Reason } from '../model/reasons.ts';
import type { State } from '../model/state.ts';
import {
  describeChanges,
  stampOf,
  templateChanges,
  templateHash,
  withStamp,
  withTemplate,
  withValues,
} from '../model/template.ts';
import { restartCommand } from '../workloads/index.ts';
import { goBack } from './decide-going-back.ts';
import { answerFor, dueOf, isDelivery } from './due.ts';
import type { Facts } from './facts.ts';
import { digestsOf, outdatedCase, type Outcome } from './outcome.ts';
import { mayBeUndo, withWritersStamp, type Update } from './update.ts';
import type { WriteContext } from './write-context.ts';

/** How many changed fields, and changed keys of a source, the state names. */
const FIELDS_KEPT = 3;
const KEYS_KEPT = 10;

export function decideUpdate(
  context: WriteContext,
  facts: Facts,
  { live, sent, comparison }: { live: Workload; sent: Workload; comparison: SourceComparison },
): Outcome {
  const state = { ...facts.baseline?.state, template: templateHash(live.spec.template) };
  const next = withWritersStamp(context, sent, live);
  if (facts.routine) return { object: next, state, reasons: [], changed: [] };

  const changes = templateChanges(live, next);
  const reapplied = facts.deployment !== undefined || isReapplied(live, next);
  const wanted = withValues(
    next,
    stillWanted(state.held, { live, changes, declared: facts.declared, reapplied }),
  );
  const outdated = outdatedSources(outdatedCase(context, facts, comparison));
  const changed = outdated.changes.map(({ id }) => id);
  const due = dueOf(context, facts, changed);
  const keptBack = whyNotDelivered({
    changed,
    missing: comparison.missing,
    onChange: context.settings.onChange.value,
    restartWith: restartCommand(context),
    byController: isDelivery(context, due),
    deployment: facts.deployment,
  });
  const update: Update = {
    live,
    next,
    wanted,
    changes,
    state,
    comparison,
    outdated,
    due,
    delivers: changed.length > 0 && !keptBack,
  };

  const before = storedDigests(state, facts.members, context);
  const today = facts.members && releaseDigests(facts.members, context);
  const noise = noiseIn(
    context,
    { ...facts, upgrade: facts.upgrade ?? upgradeFromDigests(before, today) },
    update,
  );
  const realChange = changes.any && !noise.hold;
  const outcome =
    wentBack(context, facts, update, realChange) ??
    (realChange || update.delivers
      ? rollOut(context, facts, update, realChange ? noise.reasons : undefined)
      : stay(update, [...noise.reasons, ...(keptBack ? [keptBack] : [])]));

  // Only a write that brings a different template says what the release looked like to the chart.
  const release = holdsNoise(next, context.settings) ? (changes.any ? today : (before ?? today)) : undefined;
  const digests = digestsOf(context, outcome.state.sources, release);
  // A workload that has nothing to remember gets no state just for its history.
  const remembers = comparison.follows || digests.key !== undefined || outcome.state.held !== undefined;
  const { kind } = context;
  const rolls = outcome.state.rolled !== state.rolled;
  const rolled = rolls ? outcome.state.rolled : withEnd(kind, kind.progress(live), state.rolled);
  return {
    ...outcome,
    object: rolls ? withChangeCause(outcome.object, rolled) : outcome.object,
    state: remembers ? { ...outcome.state, rolled, sources: undefined, ...digests } : {},
    mustNoteWrite: reapplied && !facts.declared,
  };
}

/** Both change whenever a tool applies another version of the manifest. */
function isReapplied({ metadata: old }: Workload, { metadata }: Workload): boolean {
  return (
    chartOf(old.labels) !== chartOf(metadata.labels) ||
    old.annotations?.[LAST_APPLIED] !== metadata.annotations?.[LAST_APPLIED]
  );
}

function noiseIn(
  { settings, storedState }: WriteContext,
  facts: Facts,
  { live, next, changes, state, comparison, outdated }: Update,
): ReturnType<typeof judgeNoise> {
  if (!holdsNoise(next, settings)) return { hold: false, reasons: [] };
  const assumed = settings.mode.value === 'audit' && storedState.key === undefined;
  const comparable =
    !facts.baseline?.missedWrite && comparison.unknown.length + comparison.unread.length === 0;
  let restartsBecause = facts.deployment?.holdsNothing;
  if (!comparable && !assumed) restartsBecause = 'it is not known whether its pods have the current config';
  // Nothing else would bring the new config, which this upgrade would have done without Evenkeel.
  if (outdated.changes.length > 0 && settings.onChange.value === 'notify')
    restartsBecause = 'its config has changed too';
  const { neighbours, upgrade } = facts;
  return judgeNoise({ live, next, changes, restartsBecause, assumed, neighbours, upgrade, held: state.held });
}

function stay({ live, next, wanted, state, outdated }: Update, reasons: Reason[]): Outcome {
  return {
    object: withTemplate(next, live.spec.template),
    state: {
      ...outdated.kept,
      held: heldBetween(live, wanted),
      rolled: state.rolled,
      earlier: state.earlier,
    },
    reasons,
    changed: outdated.changes.map(({ id }) => id),
    recheckAt: outdated.recheckAt,
  };
}

function wentBack(
  context: WriteContext,
  facts: Facts,
  update: Update,
  realChange: boolean,
): Outcome | undefined {
  const outcome = goBack(context, facts, update, realChange);
  if (!outcome) return undefined;
  // A rollback restarts nothing for its config: it only lets go of the pods that it abandons.
  const delivered =
    update.delivers && !realChange
      ? update.outdated.changes.filter(({ id }) => !outcome.changed.includes(id))
      : [];
  const reasons: Reason[] = [
    ...(delivered.length > 0 ? [configChanged(delivered)] : []),
    ...undoWarning(context, update),
    ...outcome.reasons,
  ];
  const changed = [...new Set([...delivered.map(({ id }) => id), ...outcome.changed])];
  return {
    ...outcome,
    reasons,
    changed,
    state: { ...outcome.state, ...history(context, update, outcome.object, delivered) },
  };
}

/** `passed` is set where the writer changed the template, and says why that was not noise. */
function rollOut(context: WriteContext, facts: Facts, update: Update, passed: Reason[] | undefined): Outcome {
  const { live, wanted, changes, comparison, outdated } = update;
  const changed = outdated.changes.map(({ id }) => id);
  // A new template restarts the pods by itself. If the stamp moved with it, a rollback while the webhook is
  // away would keep the new stamp, and replace pods that would have survived. For the same reason a deployment,
  // which may be rolled back, gives no workload its first stamp.
  const isNew =
    changes.any && !facts.revisions?.some(({ workload }) => !templateChanges(workload, wanted).any);
  const isFirst =
    stampOf(live) === undefined && stampOf(wanted) === undefined && comparison.follows && !facts.deployment;
  const minted = !isNew || isFirst ? nextStamp(live, comparison, context.key) : undefined;
  const undo = undoWarning(context, update);
  const object = withStamp(
    wanted,
    minted ?? (comparison.follows || undo.length > 0 ? stampOf(wanted) : undefined),
  );
  const reasons: Reason[] = [
    ...(passed ? [...passed, { code: 'template-changed' as const, fields: describeChanges(changes) }] : []),
    ...(changed.length > 0 ? [configChanged(outdated.changes)] : isFirst ? startsFollowing(comparison) : []),
    ...undo,
  ];
  const past = history(
    context,
    passed ? update : { ...update, changes: templateChanges(live, live) },
    object,
    outdated.changes,
  );
  return {
    object,
    reasons,
    changed,
    state: { ...past, sources: comparison.digestsAfterRestart, rolled: { ...past.rolled, stamp: minted } },
  };
}

function configChanged(changes: SourceChange[]): Reason {
  const immutable = immutableOf(changes);
  const sources = changes.map(({ id }) => id);
  return { code: 'config-changed', sources, ...(immutable && { immutable, warn: true }) };
}

function immutableOf(changes: SourceChange[]): string[] | undefined {
  const ids = changes.filter(({ immutable }) => immutable).map(({ id }) => id);
  return ids.length > 0 ? ids : undefined;
}

/** An undo shows in another stamp, or else in an earlier template that had other config. */
function undoWarning(context: WriteContext, { live, next, changes, state, comparison }: Update): Reason[] {
  const earlier = mayBeUndo(context) ? stateOfRevision(next.spec.template, state) : undefined;
  const hadOtherConfig = Object.entries(earlier?.sources ?? {}).some(
    ([id, { digest }]) => digest !== (comparison.digestsAfterRestart[id]?.digest ?? digest),
  );
  const hasOtherStamp = stampOf(live) !== undefined && stampOf(next) !== stampOf(live);
  if (!hasOtherStamp && !hadOtherConfig) return [];
  const same =
    describeChanges({ ...changes, annotations: changes.annotations.filter((name) => name !== STAMP) })
      .length === 0;
  return [{ code: 'undo', warn: true, ...(same && { sameIn: context.namespace }) }];
}

/** What the state says about the rollout to `result`, and about the revisions that it leaves behind. */
function history(
  { kind, caller, fix, now, key, fieldManager }: WriteContext,
  { live, changes, state, outdated, due }: Update,
  result: Workload,
  delivered: SourceChange[],
): Pick<State, 'earlier'> & { rolled: NonNullable<State['rolled']> } {
  const progress = kind.progress(live);
  const by = caller === 'controller' && delivered.length > 0 ? 'controller' : 'write';
  const bySource = (part: 'keys' | 'managers'): Record<string, string[]> | undefined => {
    const known = delivered.flatMap((change) =>
      change[part]?.length ? [[change.id, change[part].slice(0, KEYS_KEPT)] as const] : [],
    );
    return known.length > 0 ? Object.fromEntries(known) : undefined;
  };
  const left = { ...state, key: state.key ?? key.id, earlier: progress.replaced ? undefined : state.earlier };
  return {
    earlier: withEarlier(left, outdated.kept.pending, templateHash(result.spec.template)),
    rolled: {
      at: new Date(now).toISOString(),
      by,
      sources: delivered.map(({ id }) => id),
      keys: bySource('keys'),
      managers: bySource('managers'),
      immutable: immutableOf(delivered),
      fields: describeChanges(changes).slice(0, FIELDS_KEPT),
      writer: by === 'write' ? fieldManager : undefined,
      ...rolloutMarks({ kind, progress, rolled: state.rolled }, { by, fix }, now),
      ...answerFor(due, state),
    },
  };
}
