// What the state says about pinned config: which sources the revision has copies of, and which config an undo has left.
import { isEmpty, without } from '../features/checksum/key-sets.ts';
import { keysRead } from '../features/checksum/keys-read.ts';
import { viewId, type Observed } from '../features/checksum/observe.ts';
import { reloadingOf } from '../features/checksum/reloading.ts';
import { pinnedIn, pinsAnything, pinsSource } from '../model/pins.ts';
import type { SourceEntry, State } from '../model/state.ts';
import type { Facts } from './facts.ts';
import { comparisonFor, type Outcome } from './outcome.ts';
import { restartsSince } from './restart-only.ts';
import type { WriteContext } from './write-context.ts';

export function withPins(context: WriteContext, facts: Facts, decided: Outcome): Outcome {
  const before: State = facts.baseline?.state ?? context.incomingState;
  const wasPinned = Object.values(before.sources ?? {}).some(({ pinned }) => pinned !== undefined);
  const concerned = context.kind.revisions && (wasPinned || pinsAnything(context.settings));
  if (!concerned || facts.routine || !decided.state.sources) return decided;

  const outcome = withRestartByHand(context, facts, decided);
  const { state } = outcome;
  const rolls = context.oldObject !== undefined && state.rolled?.at !== before.rolled?.at;
  const sources = marked(context, facts, state, rolls ? {} : before);
  if (facts.undo) return { ...outcome, state: { ...state, sources } };

  const left = isStillLeft(facts.sources, before.undone) ? before.undone?.left : undefined;
  const waits = !rolls && before.undone?.sources.some((id) => state.pending?.sources.includes(id));
  // Whoever brings back the config that was left has seen it fail. And an undo that was asked for has proved impossible.
  const isFinal = rolls
    ? left !== undefined
    : context.undo !== undefined && context.undo === state.rolled?.stamp;
  return {
    ...outcome,
    state: {
      ...state,
      sources,
      rolled: isFinal && state.rolled ? { ...state.rolled, final: true } : state.rolled,
      undone: waits && before.undone ? { ...before.undone, left } : undefined,
    },
  };
}

/** Whether the sources still hold just what an undo has left. A change to any of them may be the fix. */
export function isStillLeft(sources: Observed[], undone: State['undone']): boolean {
  if (!undone?.left) return false;
  return Object.entries(undone.left).every(([id, digest]) => {
    const { use, views, presence } = sources.find((source) => source.use.id === id) ?? {};
    // One that is deleted and applied again has not changed.
    return (
      presence === 'missing' ||
      (use?.selection && views?.get(viewId(undone.key, use.selection))?.digest === digest)
    );
  });
}

function marked(context: WriteContext, facts: Facts, state: State, before: State): State['sources'] {
  const { settings, written, key } = context;
  const keys = keysRead(written.spec.template.spec);
  const isPinned = (id: string, entry: SourceEntry): boolean => {
    const observed = facts.sources.find(({ use }) => use.id === id);
    const { read } = keys.get(id) ?? {};
    const selection = observed?.use.selection;
    // A copy never changes, so it must hold no key that is excluded, or that the program reads again.
    if (!read || !selection || !pinsSource(settings, id) || !isEmpty(without(read, selection))) return false;
    if (reloadingOf(observed.use.inPlace, observed)) return false;
    const today = observed.views.get(viewId(key.id, selection));
    // An empty source may be waiting for a program to fill it.
    const isBlank = today?.parts !== undefined && Object.keys(today.parts).length === 0;
    return entry.pinned === true || (entry.digest === today?.digest && !isBlank);
  };
  const entries = Object.entries(state.sources ?? {}).map(([id, entry]): [string, SourceEntry] => {
    const hadCopies = (entry.pinned ?? before.sources?.[id]?.pinned) !== undefined;
    return [id, { ...entry, pinned: isPinned(id, entry) || (hadCopies ? false : undefined) }];
  });
  return Object.fromEntries(entries);
}

/** A restart that makes no new revision is still how a person asks for today's config. */
function withRestartByHand(context: WriteContext, facts: Facts, outcome: Outcome): Outcome {
  const { kind, caller, oldObject: live, written } = context;
  if (!live || caller !== 'write') return outcome;
  const asked = restartsSince(kind, written) > restartsSince(kind, live) ? pinnedIn(outcome.state) : [];
  if (!asked.some((id) => outcome.changed.includes(id))) return outcome;
  const today = comparisonFor(context, facts.sources, facts.baseline?.state).digestsAfterRestart;
  return {
    ...outcome,
    changed: [],
    reasons: [{ code: 'config-changed', sources: outcome.changed }],
    state: { ...outcome.state, sources: today, pending: undefined },
  };
}
