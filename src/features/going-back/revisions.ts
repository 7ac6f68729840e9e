// What the state knows of each pod template that may still have pods.
import type { PodTemplate, Workload } from '../../model/objects.ts';
import type { RevisionState, SourceEntry, State } from '../../model/state.ts';
import { templateHash } from '../../model/template.ts';

export const MAX_EARLIER = 4;
/** An earlier revision keeps the digests of single keys only while they take little room. */
const MAX_EARLIER_KEYS = 32;

export interface Baseline {
  state: State;
  /** The pod template is not the one that the state described: a write got past the webhook. */
  missedWrite: boolean;
}

/** The state, as far as it can be trusted for the live workload. One from the first release names no template. */
export function baselineFor(live: Workload, state: State): Baseline {
  const template = templateHash(live.spec.template);
  if ((state.template ?? template) === template) return { state, missedWrite: false };
  const { key, sources, adopted, pending } = stateOfRevision(live.spec.template, state) ?? state;
  const earlier = withEarlier(state, state.pending, template);
  return {
    state: { template, key, sources, adopted, pending, earlier, write: state.write },
    missedWrite: true,
  };
}

export function stateOfRevision(template: PodTemplate, state: State): RevisionState | undefined {
  const hash = templateHash(template);
  return state.earlier?.find((revision) => revision.template === hash);
}

/**
 * The list of earlier revisions, once the current one has been left for the template `next`. They all miss the
 * changes that it had `pending`.
 */
export function withEarlier(state: State, pending: RevisionState['pending'], next: string): RevisionState[] {
  const { template, key, sources = {}, adopted, held, recheck } = state;
  const few =
    Object.values(sources).flatMap(({ parts = {} }) => Object.keys(parts)).length <= MAX_EARLIER_KEYS;
  const short = Object.entries(sources).map(([id, entry]): [string, SourceEntry] => [
    id,
    few ? entry : { ...entry, parts: undefined },
  ]);
  const left = {
    template,
    key,
    sources: Object.fromEntries(short),
    adopted,
    held,
    recheck,
    pending: state.pending,
  };
  return [left, ...(state.earlier ?? [])]
    .filter((revision) => revision.template !== next)
    .slice(0, MAX_EARLIER)
    .map((revision) => withPending(revision, pending));
}

/** The sources of which the current pod template has newer data than one before it. */
export function newerThanEarlier({ key, sources = {}, earlier = [] }: State): string[] {
  const isNewer = (id: string, revision: RevisionState): boolean => {
    const [old, now] = [revision.sources?.[id], sources[id]];
    return (old?.key ?? revision.key) === (now?.key ?? key)
      ? old?.digest !== now?.digest
      : revision.pending?.sources.includes(id) === true;
  };
  return Object.keys(sources).filter((id) => earlier.some((revision) => isNewer(id, revision)));
}

export function withPending(revision: RevisionState, more: RevisionState['pending']): RevisionState {
  if (!more) return revision;
  const recheck = Object.entries(revision.recheck ?? {});
  const merged = recheck.filter(([id]) => more.sources.includes(id));
  const since = Math.min(
    more.since,
    revision.pending?.since ?? Infinity,
    ...merged.map(([, { from }]) => from),
  );
  const others = recheck.filter((entry) => !merged.includes(entry));
  return {
    ...revision,
    pending: { since, sources: [...new Set([...(revision.pending?.sources ?? []), ...more.sources])].sort() },
    recheck: others.length > 0 ? Object.fromEntries(others) : undefined,
  };
}
