import { isHook } from '../deployers/index.ts';
import { compareSources, type SourceComparison } from '../features/checksum/compare.ts';
import type { Observed } from '../features/checksum/observe.ts';
import type { OutdatedCase } from '../features/checksum/outdated.ts';
import type { Workload } from '../model/objects.ts';
import type { Reason } from '../model/reasons.ts';
import { mayOnlyHaveRelabelled } from '../model/source.ts';
import type { RevisionState, State } from '../model/state.ts';
import type { Facts } from './facts.ts';
import type { WriteContext } from './write-context.ts';

/** What the features make of one write, before audit mode and the size limit have their say. */
export interface Outcome {
  object: Workload;
  state: State;
  reasons: Reason[];
  changed: string[];
  recheckAt?: number;
  /** A second call could not tell our edits from the writer's wish, so the state must say what was sent. */
  mustNoteWrite?: boolean;
}

export function comparisonFor(
  { settings, key, object }: WriteContext,
  sources: Observed[],
  state: RevisionState = {},
): SourceComparison {
  // Unreadable, it leaves hooks alone, and must not restart other workloads for a hook's config either.
  const separate = settings.hookStrategy.value === 'separate' || settings.hookStrategy.unreadable;
  return compareSources(sources, {
    keyId: key.id,
    state,
    onlyHooks: separate ? isHook(object.metadata) : undefined,
  });
}

/** The question whether the live template's pods are outdated. */
export function outdatedCase(
  { now, oldObject, sentState }: WriteContext,
  { sources, baseline, deployment, pods }: Facts,
  comparison: SourceComparison,
): OutdatedCase {
  const { state = {}, missedWrite = false } = baseline ?? {};
  if (!missedWrite) return { comparison, state, pods, now };
  // These pods started unseen, so even config that looks unchanged may have been different then.
  const from = state.write?.at ?? (Date.parse(oldObject?.metadata.creationTimestamp ?? '') || 0);
  const recheck: RevisionState['recheck'] = {};
  for (const [id, writtenAt = 0] of comparison.unchanged) {
    const isDeployed = deployment?.changed.includes(id) === true;
    const metadata = sources.find(({ use }) => use.id === id)?.metadata;
    // While the state was lost, the controller could not see a change come and go either.
    if (!isDeployed && !sentState && metadata && mayOnlyHaveRelabelled(metadata)) continue;
    const to = isDeployed ? now : writtenAt - 1000;
    if (to + 1000 > from && !state.pending?.sources.includes(id)) recheck[id] = { from, to };
  }
  return { comparison, state: { ...state, recheck }, pods, podsToCome: true, now };
}

/** The digests of a state, with the id of their key. */
export function digestsOf(
  { key }: WriteContext,
  entries: State['sources'] = {},
  release?: State['release'],
): State {
  const sources = Object.keys(entries).length > 0 ? entries : undefined;
  return sources || release ? { key: key.id, sources, release } : {};
}
