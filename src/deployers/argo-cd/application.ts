// An Application, and how it is found from the name in a tracking id.
import { LRUCache } from 'lru-cache';
import type { KubeObject } from '../../model/objects.ts';
import type { Deployed } from '../../model/release.ts';
import { groupOf, type ClusterReader, type Resource } from '../../model/resource.ts';
import { hookPhasesOf, instancesOf } from './marks.ts';

export const APPLICATIONS: Resource = { apiVersion: 'argoproj.io/v1alpha1', plural: 'applications' };

export interface ListedObject {
  group?: string;
  kind?: string;
  namespace?: string;
  name?: string;
  /** `Synced` or `OutOfSync`. In the result of a sync it is `Synced` once the API server has accepted the write. */
  status?: string;
  /** It carries the tracking id, and is not in git. */
  requiresPruning?: boolean;
  /** In the result of a sync. It is `Failed` also for an object that is no hook and became unhealthy. */
  hookPhase?: string;
}

export interface OperationState {
  phase?: string;
  startedAt?: string;
  finishedAt?: string;
  retryCount?: number;
  operation?: {
    initiatedBy?: { automated?: boolean };
    sync?: {
      dryRun?: boolean;
      autoHealAttemptsCount?: number;
      resources?: unknown[];
      syncOptions?: string[];
    };
  };
  syncResult?: { resources?: ListedObject[] };
}

interface Repository {
  repoURL?: string;
  targetRevision?: string;
  chart?: string;
}

export interface Application extends KubeObject {
  spec?: {
    destination?: { namespace?: string };
    source?: Repository;
    sources?: Repository[];
    syncPolicy?: { syncOptions?: string[] };
  };
  status?: {
    controllerNamespace?: string;
    reconciledAt?: string;
    /** `revisions` are those of `spec.sources`. */
    sync?: { status?: string; revision?: string; revisions?: string[] };
    health?: { status?: string };
    resources?: ListedObject[];
    /** Only the syncs that succeeded, and none under `revisionHistoryLimit: 0`. */
    history?: { deployedAt?: string }[];
    operationState?: OperationState;
  };
}

const INSTANCE = /^(?:([a-z0-9-]+)_)?([a-z0-9.-]+)$/;

/** Each name that is tried costs a read. */
const MAX_CANDIDATES = 12;

/** Where each Application was last found. It only saves a search of all namespaces. */
const homes = new LRUCache<string, string>({ max: 10_000 });

export function isEntryOf(entry: ListedObject, { apiVersion, kind, metadata }: Deployed): boolean {
  const { group = '', name, namespace } = entry;
  return (
    group === groupOf(apiVersion) &&
    entry.kind?.toLowerCase() === kind.toLowerCase() &&
    name === metadata.name &&
    namespace === metadata.namespace
  );
}

/** Argo CD lists whatever carries its tracking id, so only what is in git proves anything. */
function owns({ spec, status }: Application, workload: Deployed): boolean {
  const inGit = status?.resources?.filter(({ requiresPruning }) => !requiresPruning) ?? [];
  if (hookPhasesOf(workload.metadata) === undefined) return inGit.some((entry) => isEntryOf(entry, workload));
  // No list has a hook before it exists, and none tells it from a copy.
  const places = [spec?.destination, ...inGit];
  return places.some((place) => place?.namespace === workload.metadata.namespace);
}

/** Undefined where none can be read that owns the workload, as when Argo CD runs in another cluster. */
export async function applicationOf(
  object: Deployed,
  cluster: ClusterReader,
): Promise<{ instance: string; application: Application } | undefined> {
  const candidates = instancesOf(object.kind, object.metadata)
    .filter((instance) => INSTANCE.test(instance))
    .sort((a, b) => Number(homes.has(b)) - Number(homes.has(a)));
  for (const instance of candidates.slice(0, MAX_CANDIDATES)) {
    const application = await applicationNamed(instance, object, cluster);
    if (application) return { instance, application };
  }
  return undefined;
}

async function applicationNamed(
  instance: string,
  workload: Deployed,
  cluster: ClusterReader,
): Promise<Application | undefined> {
  const [, namespace, name] = INSTANCE.exec(instance) ?? [];
  if (name === undefined) return undefined;
  const home = namespace ?? homes.get(name);
  const known = home === undefined ? undefined : await cluster.get<Application>(APPLICATIONS, home, name);
  if (known && owns(known, workload)) return known;
  if (namespace !== undefined) return undefined;

  // The short form stands for Argo CD's own namespace, and does not say which that is.
  const named = await cluster.list<Application>(APPLICATIONS, undefined, {
    fieldSelector: `metadata.name=${name}`,
  });
  const found = named
    ?.filter(
      ({ metadata, status }) => (status?.controllerNamespace ?? metadata.namespace) === metadata.namespace,
    )
    .find((application) => owns(application, workload));
  homes.set(name, found?.metadata.namespace);
  return found;
}
