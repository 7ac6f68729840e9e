// Changed files that need no restart: the program reads them again by itself, or the controller tells it to.
import { heldBetween } from '../features/chart-noise/held.ts';
import type { SourceComparison } from '../features/checksum/compare.ts';
import type { Workload } from '../model/objects.ts';
import type { Reason } from '../model/reasons.ts';
import type { Rolled, State } from '../model/state.ts';
import { stampOf, withStamp, withTemplate } from '../model/template.ts';
import type { Outcome } from './outcome.ts';

interface Update {
  live: Workload;
  sent: Workload;
  comparison: SourceComparison;
  /** The state before this write. */
  before?: State;
}

/** Reloads make no revision, so the state is all the history that they have. */
const RELOADS_KEPT = 5;

/** Whether a call brings the pods up to date on all these sources. */
export function isReload(changed: string[], { reloadable }: SourceComparison): boolean {
  return changed.every((id) => reloadable.includes(id));
}

/** Turns a rollout that only reloadable files cause into a reload, and says which changes needed neither. */
export function withReloads(outcome: Outcome, { live, sent, comparison, before = {} }: Update): Outcome {
  const { object, state, reasons, changed } = outcome;
  const has = (wanted: Reason['code']): boolean => reasons.some(({ code }) => code === wanted);
  if (has('template-changed') || has('went-back')) return outcome;
  if (!has('config-changed')) {
    const reread = comparison.reread.map(({ id, because }): Reason => ({
      code: 'config-reread',
      sources: [id],
      because,
    }));
    return { ...outcome, reasons: [...reasons, ...reread] };
  }
  if (!state.rolled || !isReload(changed, comparison)) return outcome;
  return {
    ...outcome,
    object: withTemplate(sent, live.spec.template),
    reasons: reasons.map((reason) =>
      reason.code === 'config-changed' ? { ...reason, reloads: true } : reason,
    ),
    state: {
      ...state,
      held: heldBetween(live, withStamp(object, stampOf(live))),
      earlier: before.earlier,
      rolled: asReload(state.rolled, before),
    },
  };
}

/** A reload that has not reached every pod is carried on by the next. */
function asReload(rolled: Rolled, { rolled: last, sources = {} }: State): Rolled {
  const open = last?.reload?.ended === undefined && last?.reload ? last : undefined;
  const ending = rolled.sources.flatMap((id) => {
    const expires = sources[id]?.expires;
    return expires === undefined ? [] : [[id, expires] as const];
  });
  const expires = { ...Object.fromEntries(ending), ...open?.reload?.expires };
  const others = Object.entries(open?.keys ?? {}).filter(([id]) => !rolled.sources.includes(id));
  return {
    ...rolled,
    sources: [...new Set([...rolled.sources, ...(open?.sources ?? [])])].sort(),
    keys: others.length > 0 ? { ...Object.fromEntries(others), ...rolled.keys } : rolled.keys,
    stamp: undefined,
    repeats: undefined,
    reload: {
      expires: Object.keys(expires).length > 0 ? expires : undefined,
      since: open && (open.reload?.since ?? open.at),
      rollout: last?.reload ? last.reload.rollout : last && causeOf(last),
      earlier: last?.reload && [causeOf(last), ...(last.reload.earlier ?? [])].slice(0, RELOADS_KEPT - 1),
    },
  };
}

function causeOf({ at, by, sources, keys, managers, fields, approvedBy, writer }: Rolled): Rolled {
  return { at, by, sources, keys, managers, fields, approvedBy, writer };
}
