// A workload's revisions and pods. They are listed only when needed, and never watched.
import { originalOf } from '../features/going-back/copied-template.ts';
import type { RunningRevision } from '../features/going-back/match.ts';
import { stateOfRevision } from '../features/going-back/revisions.ts';
import type { FactReader } from '../model/facts.ts';
import { STAMP } from '../model/names.ts';
import { controllerOf, type Pod, type Workload } from '../model/objects.ts';
import { isLive } from '../model/pods.ts';
import { selectorText } from '../model/selectors.ts';
import { readState, type State } from '../model/state.ts';
import { stampOf, templateHash, withTemplate } from '../model/template.ts';
import type { TemplateRevision } from '../workloads/kind.ts';
import type { WriteContext } from './write-context.ts';

/** Newest first. For a new workload, those that no controller owns. Undefined where they cannot be listed. */
export async function listRevisions(
  { kind, namespace, object, oldObject, storedState }: WriteContext,
  reader: FactReader,
): Promise<TemplateRevision[] | undefined> {
  const store = kind.revisions;
  const found = store && (await reader.revisions?.(store, namespace, selectorText(object.spec.selector)));
  const written = [oldObject ?? [], object].flat().map(({ spec }) => spec.template);
  const isCopied = kind.custom === true || store?.ownerUid !== undefined;
  return found
    ?.filter((revision) => controllerOf(revision)?.uid === (store?.ownerUid ?? oldObject?.metadata.uid))
    .flatMap((revision) => store?.read(revision) ?? [])
    .map((revision) =>
      isCopied ? { ...revision, template: originalOf(revision, written, storedState) } : revision,
    )
    .sort((a, b) => b.number - a.number);
}

async function listPods({ namespace, object }: WriteContext, reader: FactReader): Promise<Pod[] | undefined> {
  const selector = selectorText(object.spec.selector);
  return selector ? (await reader.pods?.(namespace, selector))?.filter(isLive) : undefined;
}

/** The state that the workload had before a replace got past the webhook. Its controller copied it to each revision. */
export async function recoveredState(context: WriteContext, reader: FactReader): Promise<State> {
  const { caller, kind, namespace, object } = context;
  const store = caller === 'adoption' ? kind.revisions : undefined;
  if (store && (await reader.neverHadState?.(store, namespace, object.metadata.uid ?? ''))) return {};
  // A replace that changed the template has made a revision without one.
  const newest = (await listRevisions(context, reader))?.find((revision) => readState(revision).state.key);
  const { state } = readState(newest);
  return newest && state.key ? { ...state, template: state.template ?? templateHash(newest.template) } : {};
}

/** The revisions that still have pods, other than the live one. */
export async function runningRevisions(
  context: WriteContext,
  reader: FactReader,
  state: State,
): Promise<RunningRevision[] | undefined> {
  const pods = await listPods(context, reader);
  return pods && revisionsOf(pods, context, reader, state);
}

/** What a new workload would take over: the revisions that have pods and no owner, or else just such pods. */
export async function orphansOf(
  context: WriteContext,
  reader: FactReader,
): Promise<{ revisions: RunningRevision[]; pods?: Pod[] }> {
  const store = context.kind.revisions;
  const pods = (store && (await listPods(context, reader))) ?? [];
  const revisions = (await revisionsOf(pods, context, reader, {})) ?? [];
  return { revisions, pods: pods.filter((pod) => !controllerOf(pod) && store?.hashOf(pod) !== undefined) };
}

async function revisionsOf(
  pods: Pod[],
  context: WriteContext,
  reader: FactReader,
  state: State,
): Promise<RunningRevision[] | undefined> {
  const { kind, object, oldObject } = context;
  if (pods.length === 0) return [];
  const live = oldObject && templateHash(oldObject.spec.template);
  return (await listRevisions(context, reader))?.flatMap((revision) => {
    const isAnothers = (pod: Pod): boolean =>
      !oldObject && ![undefined, revision.metadata.uid].includes(controllerOf(pod)?.uid);
    const own = pods.filter((pod) => kind.revisions?.hashOf(pod) === revision.hash && !isAnothers(pod));
    if (own.length === 0 || templateHash(revision.template) === live) return [];
    const workload = { ...withTemplate(object, revision.template), metadata: revision.metadata };
    return [
      { workload, pods: own, state: stateOfRevision(revision.template, state) ?? readState(revision).state },
    ];
  });
}

/** Where revisions cannot be listed, a template that the state remembers is taken to have pods still. */
export function rememberedRevision(workload: Workload, state: State): RunningRevision[] {
  const known = stateOfRevision(workload.spec.template, state);
  return known ? [{ workload, pods: [], state: known }] : [];
}

/** The pods that a restart would replace, less those that are being replaced already. */
export async function currentPods(context: WriteContext, reader: FactReader): Promise<Pod[] | undefined> {
  const { kind, oldObject: live = context.object } = context;
  const { replaced, manual } = kind.progress(live);
  const pods = await listPods(context, reader);
  if (!pods || replaced || manual) return pods;
  const revisions = await listRevisions(context, reader);
  if (!revisions) return pods.filter(({ metadata }) => metadata.annotations?.[STAMP] === stampOf(live));
  const hash = revisions.find(
    ({ template }) => templateHash(template) === templateHash(live.spec.template),
  )?.hash;
  return pods.filter((pod) => kind.revisions?.hashOf(pod) === hash);
}

/** By hash: when a restart of Evenkeel's made each of these revisions, or null for one that anything else made. */
export async function restartsAmongRevisions(
  context: WriteContext,
  hashes: string[],
  reader: FactReader,
): Promise<Record<string, number | null>> {
  const revisions = (await listRevisions(context, reader)) ?? [];
  const madeAt = (hash: string): number | null => {
    const revision = revisions.find((each) => each.hash === hash);
    // Kubernetes copied the state to the revision when it made it.
    const { rolled, template } = readState(revision).state;
    const isRestart = revision && rolled?.stamp && rolled.sources.length > 0 && rolled.fields.length === 0;
    return isRestart && template === templateHash(revision.template) ? Date.parse(rolled.at) : null;
  };
  return Object.fromEntries(hashes.map((hash) => [hash, madeAt(hash)]));
}
