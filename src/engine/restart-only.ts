// Under Reloader's `rollout-strategy: restart`, changed config replaces the pods and makes no new revision.
import { heldBetween } from '../features/chart-noise/held.ts';
import { valueAt, withValue } from '../model/edits.ts';
import type { Workload } from '../model/objects.ts';
import { stampOf, templateHash, withStamp, withTemplate } from '../model/template.ts';
import type { WorkloadKind } from '../workloads/kind.ts';
import type { Facts } from './facts.ts';
import type { Outcome } from './outcome.ts';
import type { WriteContext } from './write-context.ts';

/** A pod made in the very second that is given would be spared. */
export function restartTime(now: number): string {
  return new Date((Math.floor(now / 1000) + 1) * 1000).toISOString().replace('.000', '');
}

/** When its last restart began, or 0. */
export function restartsSince({ restartPath }: WorkloadKind, workload: Workload): number {
  return (restartPath && Date.parse(String(valueAt(workload, restartPath)))) || 0;
}

/** Turns a rollout that config alone causes into a restart. Any other outcome stays as it is. */
export function asRestartOnly(context: WriteContext, facts: Facts, outcome: Outcome): Outcome {
  const { kind, oldObject: live, restartsOnly, restartsThrough, caller, now } = context;
  const path = restartsOnly ? kind.restartPath : undefined;
  // Only the controller can restart a borrower's pods. Any other write that delivers has to move the stamp.
  if (!live || !(path || (restartsThrough && caller === 'controller'))) return outcome;
  const { object, state, reasons } = outcome;
  const has = (wanted: string): boolean => reasons.some(({ code }) => code === wanted);
  const restarts = reasons.some((reason) => reason.code === 'config-changed' && !reason.reloads);
  if (!restarts || has('template-changed') || has('went-back')) {
    // A replace would drop the time, and with it a restart that is under way.
    const keeps = path && valueAt(object, path) === undefined && !kind.progress(live).replaced;
    return keeps ? { ...outcome, object: withValue(object, path, valueAt(live, path)) } : outcome;
  }
  const kept = withTemplate(object, live.spec.template);
  return {
    ...outcome,
    object: path ? withValue(kept, path, restartTime(now)) : kept,
    state: {
      ...state,
      template: templateHash(live.spec.template),
      held: heldBetween(live, withStamp(object, stampOf(live))),
      earlier: facts.baseline?.state.earlier,
      rolled: state.rolled && { ...state.rolled, stamp: undefined },
    },
  };
}
