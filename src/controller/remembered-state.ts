// What the controller knows about a workload's state that the annotation does not say.
import type { WriteContext } from '../engine/write-context.ts';
import type { Workload } from '../model/objects.ts';
import { printState, withState } from '../model/state.ts';
import { templateHash } from '../model/template.ts';
import type { Served } from './cache.ts';
import type { Notes } from './notes.ts';

/** The workload with the state that it would have. In audit mode a new template has started its pods afresh, and has none. */
export function withShadow(notes: Notes, { object, settings }: WriteContext, stored: Workload): Workload {
  if (notes.shadow?.audit !== (settings.mode.value === 'audit')) notes.shadow = undefined;
  if (!notes.shadow) return stored;
  if (notes.shadow.template === templateHash(object.spec.template))
    return withState(stored, notes.shadow.text);
  if (notes.shadow.audit) return withState(stored, undefined);
  notes.shadow = undefined;
  return stored;
}

export function noteUnrecorded(
  notes: Notes,
  { object, storedState, settings, now }: WriteContext,
  changed: string[],
): void {
  // A change that a rollout or a dismissal has ended was not reverted, even if an undo has brought the template back.
  const { rolled, dismissed } = storedState;
  const basis = [templateHash(object.spec.template), rolled?.at, dismissed?.at].join();
  const known = notes.unrecorded?.basis === basis ? notes.unrecorded : undefined;
  const isRecorded = (id: string): boolean =>
    storedState.pending?.sources.includes(id) === true || storedState.recheck?.[id] !== undefined;
  const sources = [...new Set([...(known?.sources ?? []), ...changed])].filter((id) => !isRecorded(id));
  const isReverted = sources.some((id) => !changed.includes(id));
  notes.unrecorded =
    sources.length > 0 && settings.mode.value === 'enforce' && !notes.shadow
      ? {
          basis,
          sources,
          since: known?.since ?? now,
          revertedAt: isReverted ? (known?.revertedAt ?? now) : undefined,
        }
      : undefined;
}

/** A state that was lost, or one with a change that came and went while it settled, so that the pods get checked for it. */
export function stateToSend(
  { lostState, notes }: Served,
  { storedState }: WriteContext,
  changed: string[],
): string | undefined {
  const { sources = [], since: from = 0, revertedAt: to } = notes.unrecorded ?? {};
  if (lostState !== undefined || to === undefined) return lostState;
  const reverted = sources.filter((id) => !changed.includes(id)).map((id) => [id, { from, to }] as const);
  return printState(
    { ...storedState, recheck: { ...storedState.recheck, ...Object.fromEntries(reverted) } },
    undefined,
  );
}
