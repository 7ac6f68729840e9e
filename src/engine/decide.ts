// The one decision function, for the webhook, the controller, `render` and `plan`. It does no I/O.
import { bareEntries } from '../features/checksum/stamp.ts';
import type { Decision } from '../model/decision.ts';
import { stated } from '../model/messages.ts';
import { STATE } from '../model/names.ts';
import type { Workload } from '../model/objects.ts';
import { badSettings, type Reason } from '../model/reasons.ts';
import { lastDataWrite } from '../model/source.ts';
import { printState, withState, type Held } from '../model/state.ts';
import { templateChanges, valuesOf } from '../model/template.ts';
import { hasLastingPods, takesChanges } from '../workloads/index.ts';
import type { WorkloadKind } from '../workloads/kind.ts';
import { withPins } from './decide-pins.ts';
import { decideUndo } from './decide-undo.ts';
import { dueOf, withConsent } from './due.ts';
import type { Facts } from './facts.ts';
import { handlingOf } from './handling.ts';
import { keepImmutable } from './keep-immutable.ts';
import type { Outcome } from './outcome.ts';
import { asRestartOnly, restartsSince } from './restart-only.ts';
import type { WriteContext } from './write-context.ts';

/** The API server refuses an object whose annotations are larger. */
export const MAX_ANNOTATION_BYTES = 256 * 1024;

/** A decision whose workload is still in its normal form. `held` is set where Evenkeel acted on it. */
export type Verdict = Omit<Decision, 'edits'> & { held?: Held };

export function decide(context: WriteContext, facts: Facts): Verdict {
  const { oldObject, kind, title } = context;
  const handling = handlingOf(kind);
  const untouched = (): Workload => (oldObject ? handling.untouched(context, oldObject) : context.object);
  const audit = context.settings.mode.value === 'audit';
  const verdict = (object: Workload, reasons: Reason[], more?: Partial<Verdict>): Verdict => ({
    object,
    reasons: [...badSettings(context.problems), ...reasons].map((reason) => stated(reason, title, audit)),
    rolls: oldObject !== undefined && replacesPods(kind, oldObject, object),
    changed: [],
    ...more,
  });

  if (context.leftAlone) return verdict(untouched(), [{ code: 'left-alone', because: context.leftAlone }]);
  if (context.caller === 'render') {
    const { object, reasons } = handling.render(context, facts);
    return audit ? verdict(context.object, reasons, { withheld: object }) : verdict(object, reasons);
  }
  const decided = keepImmutable(
    context,
    facts,
    asRestartOnly(context, facts, decideUndo(context, facts) ?? handling.decide(context, facts)),
  );
  const due = dueOf(context, facts, decided.changed);
  const outcome = withPins(context, facts, withConsent(context, facts, decided, due));
  const { reasons, changed, recheckAt, state } = outcome;
  if (context.stateProblem) reasons.unshift({ code: 'bad-state', problem: context.stateProblem, warn: true });
  const object = withStoredState(context, outcome);
  if (audit) return verdict(untouched(), reasons, { changed, due, recheckAt, withheld: object });
  if (object)
    return verdict(object, reasons, {
      changed,
      due,
      recheckAt,
      writtenAt: context.caller === 'controller' ? lastWrite(facts) : undefined,
      held: state.held ?? { labels: {}, annotations: {} },
    });
  const problem = `its annotations have no room for ${STATE}`;
  return verdict(untouched(), [{ code: 'bad-state', problem, untouched: true, warn: true }]);
}

function lastWrite({ sources }: Facts): number {
  return Math.max(
    0,
    ...sources.map(({ use, metadata }) => (use.selection && metadata && lastDataWrite(metadata).at) ?? 0),
  );
}

function replacesPods(kind: WorkloadKind, live: Workload, next: Workload): boolean {
  const restarts = restartsSince(kind, next) > restartsSince(kind, live);
  return hasLastingPods(kind) && (templateChanges(live, next).any || restarts);
}

/** Undefined where not even the state's essentials fit. */
function withStoredState(
  context: WriteContext,
  { object, state, mustNoteWrite }: Outcome,
): Workload | undefined {
  const { oldObject, written, storedState, now, kind } = context;
  const edited = templateChanges(written, object);
  const sent = edited.any ? valuesOf(written, edited) : undefined;
  const write = oldObject && takesChanges(kind) ? { at: now, ...sent } : undefined;
  const shorter = { ...state, earlier: undefined, sources: state.sources && bareEntries(state.sources) };
  for (const candidate of [state, shorter]) {
    const result = withState(
      object,
      printState({ ...candidate, write }, oldObject, mustNoteWrite && sent ? undefined : storedState),
    );
    if (annotationBytes(result) <= MAX_ANNOTATION_BYTES) return result;
  }
  return undefined;
}

function annotationBytes({ metadata }: Workload): number {
  return Object.entries(metadata.annotations ?? {}).reduce(
    (sum, [name, value]) => sum + name.length + Buffer.byteLength(value),
    0,
  );
}
