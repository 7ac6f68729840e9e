// The reads for a Deployment, a StatefulSet and their like. Each round of reads decides what the next one needs.
import { deployerOf } from '../deployers/index.ts';
import { holdsNoise } from '../features/chart-noise/hold.ts';
import { isChartChecksum } from '../features/chart-noise/noise.ts';
import { isUnbound } from '../features/chart-noise/config-digests.ts';
import { viewId } from '../features/checksum/observe.ts';
import { needsPods } from '../features/checksum/outdated.ts';
import { baselineFor, type Baseline } from '../features/going-back/revisions.ts';
import { isPrePuller } from '../features/pre-pull/need.ts';
import type { FactReader } from '../model/facts.ts';
import { STATE } from '../model/names.ts';
import type { KubeObject, Workload } from '../model/objects.ts';
import type { Release } from '../model/release.ts';
import type { State } from '../model/state.ts';
import { templateChanges, type TemplateChanges } from '../model/template.ts';
import { isReadable } from '../sources/index.ts';
import { dueOf } from './due.ts';
import type { Facts } from './facts.ts';
import { deploymentOf, isDeploymentsWrite, mayBeDeployersWrite } from './gather-deployment.ts';
import { waitOfDeployment } from './gather-gates.ts';
import { pullFacts } from './gather-records.ts';
import {
  currentPods,
  orphansOf,
  recoveredState,
  rememberedRevision,
  runningRevisions,
} from './gather-revisions.ts';
import { readSources } from './gather-sources.ts';
import { comparisonFor, outdatedCase } from './outcome.ts';
import { withWritersStamp } from './update.ts';
import { inItsNamespace, type WriteContext } from './write-context.ts';

export async function gatherForLongRunning(
  context: WriteContext,
  namespace: KubeObject,
  reader: FactReader,
): Promise<Facts> {
  const { kind, object, oldObject: live, settings } = context;
  const [facts, pull] = await Promise.all([
    live ? forUpdate(context, live, namespace, reader) : forCreate(context, reader),
    isPrePuller(kind, object, settings) ? pullFacts(context, reader) : undefined,
  ]);
  return { ...facts, pull };
}

async function forCreate(context: WriteContext, reader: FactReader): Promise<Facts> {
  const { namespace } = context;
  const { revisions, pods } = await orphansOf(context, reader);
  const [sources, members] = await Promise.all([
    readSources(
      context,
      reader,
      revisions.map(({ state }) => state),
    ),
    releaseMembers(context, reader),
  ]);
  if (revisions.length === 0) return { sources, members, pods };

  const release = await reader.release(inItsNamespace(context));
  const deploying = isDeploymentsWrite(context, release);
  const [deployment, upgrade, deployed, neighbours] = await Promise.all([
    deploying ? deploymentOf(context, release, sources) : undefined,
    deploying ? release?.stored?.upgrade() : undefined,
    release?.stored?.deployed?.(),
    reader.labelReaders(namespace),
  ]);
  return { sources, members, revisions, deployment, upgrade, deployed, neighbours };
}

async function forUpdate(
  context: WriteContext,
  live: Workload,
  namespace: KubeObject,
  reader: FactReader,
): Promise<Facts> {
  const { kind, written, caller, settings } = context;
  const next = withWritersStamp(context, written, live);
  const changes = templateChanges(live, next);
  let found: Promise<Release | undefined> | undefined;
  const release = (): Promise<Release | undefined> => (found ??= reader.release(inItsNamespace(context)));
  const [baseline, deploying] = await Promise.all([
    stateToGoBy(context, live, reader).then((state) => baselineFor(live, state)),
    mayBeDeployersWrite(context) && release().then((known) => isDeploymentsWrite(context, known)),
  ]);
  if (!changes.any && !deploying && isRoutine(context, baseline, reader))
    return { sources: [], baseline, routine: true };

  const { state } = baseline;
  const others = (): Promise<Facts['revisions']> | [] =>
    kind.progress(live).replaced ? [] : runningRevisions(context, reader, state);
  let revisions = changes.any ? ((await others()) ?? rememberedRevision(next, state)) : [];
  const states = [state, ...(state.earlier ?? []), ...revisions.map((revision) => revision.state)];
  const wantsMembers = changes.any || !state.release?.versions || state.key !== context.key.id;
  const [sources, members] = await Promise.all([
    readSources(context, reader, states),
    wantsMembers ? releaseMembers(context, reader) : undefined,
  ]);

  const comparison = comparisonFor(context, sources, state);
  const asked = sources.filter(
    ({ use }) => baseline.missedWrite || comparison.changes.some(({ id }) => id === use.id),
  );
  const deployment = deploying ? await deploymentOf(context, await release(), asked) : undefined;
  const outdated = outdatedCase(context, { sources, baseline, deployment }, comparison);
  const mayRestart = comparison.changes.length > 0 && (caller === 'controller' || deploying);
  if (!changes.any && (mayRestart || deployment?.rollsBack)) revisions = (await others()) ?? [];
  const changed = comparison.changes.map(({ id }) => id);
  const due = deployment?.changed.length
    ? dueOf(context, { sources, baseline, deployment }, changed)
    : undefined;
  if (deployment && due)
    deployment.waitsBecause = await waitOfDeployment(context, due, { namespace, reader });

  const mayHold = holdsNoise(written, settings) && (isMetadataOnly(changes) || revisions.length > 0);
  const stored =
    deploying || (state.held && (changes.any || mayRestart))
      ? storedManifests(await release(), deploying)
      : undefined;
  const [pods, upgrade, declared, neighbours] = await Promise.all([
    caller !== 'write' && needsPods(outdated) ? currentPods(context, reader) : undefined,
    deploying && mayHold && changes.any ? stored?.upgrade() : undefined,
    state.held ? stored?.declared() : undefined,
    mayHold && (changes.labels.length > 0 || revisions.length > 0)
      ? reader.labelReaders(context.namespace)
      : undefined,
  ]);
  return { sources, baseline, deployment, revisions, pods, upgrade, declared, members, neighbours };
}

async function stateToGoBy(context: WriteContext, live: Workload, reader: FactReader): Promise<State> {
  const { storedState, sentState, following, settings } = context;
  if (sentState) return sentState;
  const mayHaveLostIt =
    live.metadata.annotations?.[STATE] === undefined && (live.metadata.generation ?? 0) > 1;
  const worthRecovering = mayHaveLostIt && settings.mode.value === 'enforce' && following.uses().length > 0;
  return worthRecovering ? recoveredState(context, reader) : storedState;
}

/** A write such as a label or a scale-up delivers nothing, so it needs no source while the state is up to date. */
function isRoutine(
  { caller, key, following, storedState }: WriteContext,
  { state }: Baseline,
  reader: FactReader,
): boolean {
  if (
    caller !== 'write' ||
    state !== storedState ||
    state.key !== key.id ||
    isUnbound(state.release) ||
    state.pending ||
    state.held ||
    state.pull
  )
    return false;
  const uses = following.uses().filter(({ ref }) => isReadable(ref.kind, reader.readsSecrets));
  const wanted = uses.flatMap(({ id, selection }) => (selection ? [viewId(id, selection)] : []));
  const known = Object.entries(state.sources ?? {}).map(([id, entry]) => viewId(id, entry));
  return following.patterns.kinds.length === 0 && wanted.join() === known.join();
}

function isMetadataOnly({ any, fields }: TemplateChanges): boolean {
  return any && fields.length === 0;
}

/** While somebody else's deployment runs, its manifests say nothing about this write. */
function storedManifests(release: Release | undefined, deploying: boolean): Release['stored'] {
  return deploying || !release?.running ? release?.stored : undefined;
}

async function releaseMembers(
  { written, oldObject, settings, namespace, key }: WriteContext,
  reader: FactReader,
): Promise<Facts['members']> {
  const config = deployerOf(written.metadata)?.config?.({ ...written.metadata, namespace });
  const hasChecksums = [written, oldObject].some((form) =>
    Object.keys(form?.spec.template.metadata?.annotations ?? {}).some(isChartChecksum),
  );
  return config && hasChecksums && reader.readsSecrets && holdsNoise(written, settings)
    ? reader.releaseMembers(namespace, config, key)
    : undefined;
}
