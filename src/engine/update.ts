import type { SourceComparison } from '../features/checksum/compare.ts';
import type { Outdated } from '../features/checksum/outdated.ts';
import type { Due } from '../model/change.ts';
import type { Workload } from '../model/objects.ts';
import { readState, type State } from '../model/state.ts';
import { stampOf, templateHash, withStamp, type TemplateChanges } from '../model/template.ts';
import type { WriteContext } from './write-context.ts';

/** An update of a long-running workload, laid beside what is live. */
export interface Update {
  live: Workload;
  /** The incoming workload, with the live stamp unless the writer chose another. */
  next: Workload;
  /** The same, with the held values caught up. */
  wanted: Workload;
  changes: TemplateChanges;
  state: State;
  comparison: SourceComparison;
  outdated: Outdated;
  due?: Due;
  /** This write may deliver the outdated config. */
  delivers: boolean;
}

/** Any other value was typed by somebody who wants a restart. */
const MINTED = /^[\da-f]{32}$/;

export function mayBeUndo({ caller, planned, fieldManager = 'kubectl-rollout' }: WriteContext): boolean {
  return caller === 'write' && !planned && fieldManager === 'kubectl-rollout';
}

/**
 * The workload that the writer asks for. Most tools know nothing of the stamp, so one that is left out stays.
 * One that a manifest brings was exported with it, and asks for nothing. Only `kubectl rollout undo`, which names
 * no field manager, means to go back to a stamp. For a revision from before the first stamp it means to take the
 * stamp away, and unlike a replace it leaves a state in place.
 */
export function withWritersStamp(context: WriteContext, sent: Workload, live: Workload): Workload {
  const { template } = readState(sent).state;
  const earlier = readState(live).state.earlier ?? [];
  const hash = templateHash(sent.spec.template);
  const isUndo =
    mayBeUndo(context) &&
    (template === hash || (template !== undefined && earlier.some((revision) => revision.template === hash)));
  if (isUndo) return sent;
  const stamp = stampOf(sent);
  const isExported = context.caller === 'write' && !mayBeUndo(context) && MINTED.test(stamp ?? '');
  return withStamp(sent, stamp === undefined || isExported ? stampOf(live) : stamp);
}
