// What `status` reads: a few lists, however many workloads there are. Of ConfigMaps and Secrets it reads only
// the metadata.
import { isRevisionName } from '../../deployers/helm/revisions.ts';
import { hasStatus, type KubeClient, type RequestOptions } from '../../kube/client.ts';
import { pathOf, RESOURCES } from '../../kube/resources.ts';
import type { KubeObject, Metadata, Pod, Workload } from '../../model/objects.ts';
import { refusalIn, REFUSALS, type Refusal, type RefusalEvent } from '../../model/pod-summary.ts';
import { CHECKED, MAX_REFRESH_MS, readWait, WAIT_LABEL } from '../../model/published-wait.ts';
import type { Resource } from '../../model/resource.ts';
import { SOURCE_TYPES } from '../../sources/index.ts';
import type { WorkloadKind } from '../../workloads/kind.ts';

export type Published = ReturnType<typeof readWait> & { message: string };

/** What was listed in one namespace. */
export interface Listing {
  workloads: { kind: WorkloadKind; object: Workload }[];
  pods: Pod[];
  refusals: Refusal[];
  /** By source id. */
  sources: Map<string, Metadata>;
  /** By the workload's UID: the wait that the controller last published. */
  waits: Map<string | undefined, Published>;
  /** The controller has looked at every write before this time. */
  checkedAt: number;
}

interface WaitEvent extends KubeObject {
  involvedObject: { uid?: string };
  message?: string;
}

/** With no namespace, the whole cluster. `denied` are the resources that the user may not list. */
export async function listAll(
  client: KubeClient,
  namespace: string | undefined,
  kinds: WorkloadKind[],
): Promise<{ listings: Map<string | undefined, Listing>; denied: string[] }> {
  const denied: string[] = [];
  const list = <T>(resource: Resource, options: RequestOptions = {}): Promise<T[]> =>
    client.list<T>(pathOf(resource, namespace), { ...options, query: { limit: '500', ...options.query } });
  const ifAllowed = <T>(resource: Resource & { custom?: boolean }, options?: RequestOptions): Promise<T[]> =>
    list<T>(resource, options).catch((error: unknown) => {
      if (!hasStatus(error, 403, 404)) throw error;
      if (hasStatus(error, 403) && !resource.custom) denied.push(resource.plural);
      return [];
    });

  const [workloads, pods, heads, events, refusals] = await Promise.all([
    Promise.all(
      kinds.map(async (kind) =>
        // The items of a list do not say what they are.
        (await ifAllowed<Workload>(kind)).map((item) => ({
          kind,
          object: { ...item, apiVersion: kind.apiVersion, kind: kind.kind },
        })),
      ),
    ),
    list<Pod>(RESOURCES.Pod),
    Promise.all(
      SOURCE_TYPES.map(async (type) =>
        (await ifAllowed<KubeObject>(type, { metadataOnly: true })).map(({ metadata }) => ({
          kind: type.name,
          metadata,
        })),
      ),
    ),
    ifAllowed<WaitEvent>(RESOURCES.Event, { query: { labelSelector: WAIT_LABEL } }),
    ifAllowed<RefusalEvent>(RESOURCES.Event, { query: REFUSALS }),
  ]);

  const listings = new Map<string | undefined, Listing>();
  for (const workload of workloads.flat()) {
    const home = workload.object.metadata.namespace;
    const empty = {
      workloads: [],
      pods: [],
      refusals: [],
      sources: new Map(),
      waits: new Map(),
      checkedAt: 0,
    };
    if (!listings.has(home)) listings.set(home, empty);
    listings.get(home)?.workloads.push(workload);
  }
  for (const pod of pods) listings.get(pod.metadata.namespace)?.pods.push(pod);
  for (const event of refusals) listings.get(event.metadata.namespace)?.refusals.push(refusalIn(event));
  for (const { kind, metadata } of heads.flat()) {
    const { namespace: home, name = '' } = metadata;
    if (!isRevisionName(name)) listings.get(home)?.sources.set(`${kind}/${name}`, metadata);
  }
  for (const event of events) noteWait(event, listings.get(event.metadata.namespace));
  return { listings, denied: [...new Set(denied)].sort() };
}

function noteWait(
  { metadata, involvedObject: { uid }, message = '' }: WaitEvent,
  listing: Listing | undefined,
): void {
  const wait = { ...readWait(metadata), message };
  if (!listing) return;
  if (wait.reason === CHECKED) listing.checkedAt = Math.max(listing.checkedAt, wait.since);
  // An Event that is no longer refreshed was left by a leader that has gone.
  else if (Date.now() - wait.seen < 1.5 * MAX_REFRESH_MS && wait.seen >= (listing.waits.get(uid)?.seen ?? 0))
    listing.waits.set(uid, wait);
}
