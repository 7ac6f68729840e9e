// The revision that an undo returns to, and which of its config is still kept.
import { isDeepStrictEqual } from 'node:util';
import { recordOf } from './revision-record.ts';
import type { FactReader } from '../model/facts.ts';
import type { Workload } from '../model/objects.ts';
import { copyPlace, isOwnCopy, pinsAnything, pinsSource } from '../model/pins.ts';
import { readState, type State } from '../model/state.ts';
import { stampOf, templateChanges, templateHash, withStamp, withTemplate } from '../model/template.ts';
import type { TemplateRevision } from '../workloads/kind.ts';
import type { Facts } from './facts.ts';
import { listRevisions } from './gather-revisions.ts';
import { readSources } from './gather-sources.ts';
import { mayBeUndo } from './update.ts';
import type { WriteContext } from './write-context.ts';

export async function factsForUndo(context: WriteContext, facts: Facts, reader: FactReader): Promise<Facts> {
  const { oldObject: live, written, settings, undo, key, namespace } = context;
  const state = facts.baseline?.state;
  if (!live || !state || !pinsAnything(settings)) return facts;
  const isOurs = undo !== undefined && undo === state.rolled?.stamp;
  if (!isOurs && !isUndoByHand(context, live)) return facts;

  const revisions = (await listRevisions(context, reader)) ?? [];
  const revision = isOurs
    ? lastSound(revisions, live, state)
    : withHash(revisions, templateHash(written.spec.template));
  if (!revision) return facts;
  const target = recordOf(revision, state);
  const copies = Object.keys(target.sources ?? {}).map(async (id) => {
    const place = pinsSource(settings, id) && copyPlace(revision.metadata, target, id, key);
    return place && isOwnCopy(place, await reader.source(namespace, place.ref)) ? [id] : [];
  });
  const kept = (await Promise.all(copies)).flat();
  // Evenkeel's own undo must not make pods that read the very config that failed.
  const needed = isOurs ? [...(state.rolled?.sources ?? []), ...(state.rolled?.unproved ?? [])] : [];
  if (kept.length === 0 || !needed.every((id) => kept.includes(id))) return facts;
  const sources = await readSources(context, reader, [state, target]);
  return { ...facts, sources, undo: { template: revision.template, state: target, kept } };
}

/**
 * Many clients name no field manager, and may return to an old template by setting an image. An undo also brings
 * that revision's stamp or its state, or else Kubernetes has noted kubectl as the writer. One to a revision from
 * before the first stamp leaves no such trace, and neither does an operator that puts its own template back.
 */
function isUndoByHand(context: WriteContext, live: Workload): boolean {
  const { written, storedState, user = '' } = context;
  if (!mayBeUndo(context) || !templateChanges(live, written).any) return false;
  const { template } = readState(written).state;
  const known = live.metadata.managedFields ?? [];
  const writers = (written.metadata.managedFields ?? []).filter(
    (entry) =>
      !known.some(({ manager, time }) => isDeepStrictEqual([manager, time], [entry.manager, entry.time])),
  );
  const isPersonsPatch = template !== undefined && !user.startsWith('system:serviceaccount:');
  return (
    (stampOf(written) !== stampOf(live) && (stampOf(written) !== undefined || isPersonsPatch)) ||
    (template !== storedState.template && template === templateHash(written.spec.template)) ||
    writers.some(({ manager }) => manager?.startsWith('kubectl'))
  );
}

/** The revision before, or where restarts came one upon another, the one before the first of them. */
function lastSound(
  revisions: TemplateRevision[],
  live: Workload,
  state: State,
): TemplateRevision | undefined {
  const earlier = (state.earlier ?? []).map(({ template }) => withHash(revisions, template));
  const differsInStampAlone = (revision: TemplateRevision | undefined): boolean =>
    revision !== undefined &&
    !templateChanges(live, withStamp(withTemplate(live, revision.template), stampOf(live))).any;
  return earlier.findLast(differsInStampAlone) ?? earlier[0];
}

function withHash(revisions: TemplateRevision[], hash: string | undefined): TemplateRevision | undefined {
  return revisions.find(({ template }) => templateHash(template) === hash);
}
