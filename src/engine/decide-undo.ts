// An undo of a pinned workload returns to a revision together with its config. The sources stay as they are, so
// what they hold is a change that waits, and the state says that it has been tried and left.
import { heldBetween } from '../features/chart-noise/held.ts';
import { withChangeCause } from '../features/checksum/change-cause.ts';
import { outdatedSources } from '../features/checksum/outdated.ts';
import { withEarlier } from '../features/going-back/revisions.ts';
import { STAMP } from '../model/names.ts';
import type { Reason } from '../model/reasons.ts';
import type { RevisionState, State } from '../model/state.ts';
import {
  describeChanges,
  stampOf,
  templateChanges,
  templateHash,
  withStamp,
  withTemplate,
} from '../model/template.ts';
import { isStillLeft } from './decide-pins.ts';
import type { Facts, UndoTarget } from './facts.ts';
import { comparisonFor, digestsOf, type Outcome } from './outcome.ts';
import type { WriteContext } from './write-context.ts';

const FIELDS_KEPT = 3;

/** Undefined for any other write. */
export function decideUndo(context: WriteContext, facts: Facts): Outcome | undefined {
  const { oldObject: live, written, caller, now, key, namespace, fieldManager } = context;
  const { undo, baseline } = facts;
  if (!live || !undo || !baseline) return undefined;
  const by = caller === 'controller' ? 'controller' : 'write';
  const before: State = { ...baseline.state, template: templateHash(live.spec.template) };
  const template = templateHash(undo.template);
  const object = withTemplate(written, undo.template);

  const hasPods =
    by === 'controller' ||
    facts.revisions?.some(({ workload }) => templateHash(workload.spec.template) === template) === true;
  const state = returnedTo(undo, hasPods);
  const comparison = comparisonFor(context, facts.sources, state);
  const { kept, changes } = outdatedSources({ comparison, state, now });
  const changed = changes.map(({ id }) => id);

  // What the live revision had not got either was not tried, and goes through the gates as before.
  const untried = comparisonFor(context, facts.sources, before).changes.map(({ id }) => id);
  const leftBefore = isStillLeft(facts.sources, before.undone) ? (before.undone?.sources ?? []) : [];
  const isTried = (id: string): boolean => !untried.includes(id) || leftBefore.includes(id);
  const sources = changed.filter(
    (id) =>
      undo.kept.includes(id) && (isTried(id) || before.sources?.[id]?.digest !== state.sources?.[id]?.digest),
  );
  const left = sources.every(isTried)
    ? Object.fromEntries(sources.map((id) => [id, comparison.digestsAfterRestart[id]?.digest ?? '']))
    : undefined;
  const isUndone = sources.length > 0;
  const notKept = Object.keys(undo.state.sources ?? {}).filter((id) => !undo.kept.includes(id));
  const lost = comparisonFor(context, facts.sources, undo.state).changes.filter(({ id }) =>
    notKept.includes(id),
  );

  const differences = templateChanges(live, object);
  const annotations = differences.annotations.filter((name) => name !== STAMP);
  const rolled: State['rolled'] = {
    at: new Date(now).toISOString(),
    by,
    sources: [],
    fields: by === 'write' ? describeChanges({ ...differences, annotations }).slice(0, FIELDS_KEPT) : [],
    writer: by === 'write' ? fieldManager : undefined,
    undo: isUndone ? sources : undefined,
    // The canary stays the canary.
    unproved: isUndone ? sources : undefined,
  };
  const reasons: Reason[] = [
    isUndone ? { code: 'config-undone', sources, namespace, warn: true } : { code: 'went-back' },
    ...(lost.length > 0 ? [{ code: 'undo' as const, warn: true, notKept: lost.map(({ id }) => id) }] : []),
  ];
  return {
    object: withChangeCause(object, rolled),
    reasons: isUndone || hasPods ? reasons : reasons.slice(1),
    changed,
    state: {
      ...kept,
      ...digestsOf(context, kept.sources, before.key === key.id ? before.release : undefined),
      template,
      adopted: undo.state.adopted,
      // The restart had let held values through, and they are held again.
      held: by === 'write' ? undo.state.held : heldBetween(object, withStamp(live, stampOf(object))),
      earlier: withEarlier({ ...before, key: before.key ?? key.id }, before.pending, template),
      rolled,
      undone: isUndone ? { by, sources, key: key.id, left } : undefined,
    },
  };
}

/** New pods read any source that has no copy as it is today, so its old digest counts only for pods that survive. */
function returnedTo({ state, kept }: UndoTarget, hasPods: boolean): RevisionState {
  const entries = Object.entries(state.sources ?? {}).flatMap(([id, entry]) =>
    kept.includes(id) ? [[id, { ...entry, pinned: true }] as const] : hasPods ? [[id, entry] as const] : [],
  );
  return { key: state.key, sources: Object.fromEntries(entries) };
}
