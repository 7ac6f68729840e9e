// The assessment of each workload in a namespace or the cluster. It needs no Evenkeel, and no more than the rights
// to view one namespace.
import pLimit, { type LimitFunction } from 'p-limit';
import { assess } from '../../assess/assess.ts';
import { peerOf } from '../../assess/rollout.ts';
import { sighter } from '../../assess/sightings.ts';
import type { Assessment, Standing } from '../../assess/snapshot.ts';
import { workloadFacts } from '../../engine/peer.ts';
import { contextOf, type WriteContext } from '../../engine/write-context.ts';
import type { WorkloadFacts } from '../../gates/peer.ts';
import type { KubeClient } from '../../kube/client.ts';
import { pathOf, RESOURCES } from '../../kube/resources.ts';
import { listed } from '../../model/messages.ts';
import type { KubeObject } from '../../model/objects.ts';
import { summaryOf } from '../../model/pod-summary.ts';
import { isLive } from '../../model/pods.ts';
import { hasLastingPods, kindsOf, takesChanges } from '../../workloads/index.ts';
import { liveNamespace, openNamespace, type LiveNamespace } from '../live-namespace.ts';
import { ifDenied } from '../serving.ts';
import { evidenceOn, type Evidence } from './evidence.ts';
import { listAll, type Listing } from './snapshot.ts';

/** As JSON it is this very shape. */
export interface Status extends Standing {
  namespace: string;
  kind: string;
  name: string;
  /** How many pods are available, and how many are wanted. */
  ready: number;
  wanted: number;
}

export interface Assessed extends Pick<Evidence, 'compared'> {
  context: WriteContext;
  facts: WorkloadFacts;
  assessment: Assessment;
}

export interface StatusQuery {
  /** The whole cluster, if left out. */
  namespace?: string;
  /** The workloads that matter. Their sources are always compared, and the others' never. */
  focus?: (context: WriteContext) => boolean;
}

/** Up to this many workloads, each is compared. With more, only those that show a sign of change. */
const COMPARE_ALL_UP_TO = 50;

export function statusOf({ facts: { namespace, kind, name, progress }, assessment }: Assessed): Status {
  const { state, reason, sources, message } = assessment;
  return {
    namespace,
    kind: kind.id,
    name,
    state,
    reason,
    sources,
    message,
    ready: progress.available,
    wanted: progress.wanted,
  };
}

export async function assessAll(
  client: KubeClient,
  { namespace, focus }: StatusQuery,
): Promise<{ assessed: Assessed[]; warnings: string[] }> {
  const places = await placesOf(client, namespace);
  const kinds = new Map(
    places.flatMap(({ installation }) => kindsOf(installation)).map((kind) => [kind.id, kind]),
  );
  const { listings, denied } = await listAll(client, namespace, [...kinds.values()].filter(takesChanges));
  const isSmall = [...listings.values()].flatMap(({ workloads }) => workloads).length <= COMPARE_ALL_UP_TO;
  const limit = pLimit(8);
  const assessed = places.map(async (place) => {
    const listing = listings.get(place.object.metadata.name);
    return listing ? assessNamespace(place, listing, { focus, isSmall, limit }) : [];
  });
  const warnings =
    denied.length > 0 ? [`you may not list ${listed(denied)}, so they were not looked at`] : [];
  return { assessed: (await Promise.all(assessed)).flat(), warnings };
}

async function placesOf(client: KubeClient, namespace: string | undefined): Promise<LiveNamespace[]> {
  if (namespace !== undefined) return [await openNamespace(client, namespace)];
  const all = await client.list<KubeObject>(pathOf(RESOURCES.Namespace), {
    metadataOnly: true,
    query: { limit: '500' },
  });
  return Promise.all(all.map((object) => liveNamespace(client, object)));
}

async function assessNamespace(
  place: LiveNamespace,
  listing: Listing,
  { focus, isSmall, limit }: Pick<StatusQuery, 'focus'> & { isSmall: boolean; limit: LimitFunction },
): Promise<Assessed[]> {
  const { installation, key, object: home, serving } = place;
  const now = Date.now();
  const workloads = listing.workloads.flatMap(({ kind, object }) => {
    const request = {
      namespace: home.metadata.name ?? '',
      kind,
      object,
      oldObject: object,
      installation,
      key,
      now,
    };
    const context = contextOf({ ...request, caller: 'controller' }, home);
    // A CronJob has no pods to keep current, so it is listed only if a change makes it run.
    const isListed = hasLastingPods(kind) || !(context.leftAlone || serving.inactive);
    return isListed && !object.metadata.deletionTimestamp
      ? [{ context, object, facts: workloadFacts(context) }]
      : [];
  });
  const sight = sighter({
    workloads: workloads.map(({ facts }) => facts),
    pods: listing.pods.flatMap((pod) => summaryOf(pod) ?? []),
    refusals: listing.refusals,
  });
  const podsByUid = new Map(listing.pods.filter(isLive).map((pod) => [pod.metadata.uid, pod]));
  const all = await limit.map(workloads, async ({ context, object, facts }) => {
    const sighting = sight(facts);
    const pods = (sighting.pods ?? []).flatMap(({ metadata }) => podsByUid.get(metadata.uid) ?? []);
    const compare = focus ? (focus(context) ? 'always' : 'never') : isSmall ? 'always' : 'in doubt';
    return { context, sighting, ...(await evidenceOn(context, object, pods, { place, listing, compare })) };
  });

  const needsGates = all.some(({ reading, reported }) => reading?.due && !reported);
  const own = needsGates && serving.home && pathOf(RESOURCES.Namespace, undefined, serving.home.namespace);
  const homeAnnotations =
    (own ? await place.client.get<KubeObject>(own).catch(ifDenied) : undefined)?.metadata.annotations ?? {};
  const peers = all.map(({ sighting, memory }) => peerOf(sighting, memory, now));
  const world = {
    peers: () => peers,
    homeAnnotations,
    helmWaitMs: serving.helmWaitMs,
    inactive: serving.inactive !== undefined,
  };
  return all.map(({ context, sighting, memory, compared, ...evidence }) => {
    const snapshot = {
      ...world,
      ...sighting,
      ...evidence,
      namespaceAnnotations: context.namespaceAnnotations,
    };
    return { context, compared, facts: sighting.facts, assessment: assess(snapshot, memory, now) };
  });
}
