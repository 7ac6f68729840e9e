// Where the Application cannot be read, the objects that it tracks in the namespace stand in for its status.
import { finishedAt, hasFinished } from '../../model/job-status.ts';
import { conditionMet, type KubeObject, type Workload } from '../../model/objects.ts';
import type { JobOrigin } from '../../model/record.ts';
import type { Deployed, Fate, Release } from '../../model/release.ts';
import type { ClusterReader } from '../../model/resource.ts';
import { RECHECK_MS, timeOf } from '../polled.ts';
import { hookPhasesOf, instanceOf, writtenFor } from './marks.ts';

/** Argo CD sleeps for 2 s between waves by default, and then has to notice that the wave is healthy. */
export const WAVE_PAUSE_MS = 10_000;

const JOBS = { apiVersion: 'batch/v1', plural: 'jobs' };
/** Kinds that Evenkeel may list, and of which nearly every Application has one. */
const LASTING_KINDS = [
  { apiVersion: 'apps/v1', plural: 'deployments', kind: 'Deployment' },
  { apiVersion: 'apps/v1', plural: 'statefulsets', kind: 'StatefulSet' },
  { apiVersion: 'apps/v1', plural: 'daemonsets', kind: 'DaemonSet' },
  { apiVersion: 'v1', plural: 'configmaps', kind: 'ConfigMap' },
  { apiVersion: 'v1', plural: 'services', kind: 'Service' },
];

const createdAt = ({ metadata }: KubeObject): number => timeOf(metadata.creationTimestamp);

export async function releaseFromJobs(
  instance: string,
  workload: Deployed,
  cluster: ClusterReader,
): Promise<Release> {
  const all = (await cluster.list<Workload>(JOBS, workload.metadata.namespace)) ?? [];
  const jobs = all.filter(
    ({ metadata }) => instanceOf('Job', metadata) === instance && hookPhasesOf(metadata) !== 'SyncFail',
  );
  const unfinished = jobs.filter((job) => !hasFinished(job));
  const lastEnd = Math.max(0, ...jobs.map((job) => finishedAt(job) ?? 0));
  // A Job that was created after a failure belongs to a later sync.
  const failed = jobs.find(
    (job) => conditionMet(job, 'Failed') && jobs.every((other) => createdAt(other) <= (finishedAt(job) ?? 0)),
  );
  const title = `the Argo CD Application ${instance}`;

  return {
    title,
    recheckMs: failed ? RECHECK_MS.failed : RECHECK_MS.running,
    running:
      unfinished.length > 0
        ? {
            since: Math.max(...unfinished.map(createdAt)),
            // A sync's write cannot be told from self-heal, so the controller delivers.
            makesWrite: () => false,
            changed: () => Promise.resolve(false),
          }
        : undefined,
    wrote: ({ kind, metadata }) => writtenFor(instance, kind, metadata) !== undefined,
    mayRunUntil({ kind, metadata }) {
      const at = writtenFor(instance, kind, metadata);
      return at === undefined ? undefined : Math.max(at, lastEnd) + WAVE_PAUSE_MS;
    },
    failureBehind({ kind, metadata }) {
      const wroteIt =
        failed && (writtenFor(instance, kind, metadata) ?? Infinity) <= (finishedAt(failed) ?? 0);
      return Promise.resolve(
        wroteIt ? `a sync of ${title} wrote it, and then job/${failed.metadata.name} failed` : undefined,
      );
    },
  };
}

/** When the oldest of the Application's lasting objects was created. */
async function installedAt(
  instance: string,
  namespace: string | undefined,
  cluster: ClusterReader,
): Promise<number> {
  const lists = LASTING_KINDS.map(async (resource) => {
    const heads = (await cluster.list(resource, namespace, { metadataOnly: true })) ?? [];
    return heads.filter(
      ({ metadata }) =>
        instanceOf(resource.kind, metadata) === instance && hookPhasesOf(metadata) === undefined,
    );
  });
  return Math.min(...(await Promise.all(lists)).flat().map(createdAt));
}

/**
 * Deleting an Application deletes its objects. So the origin has no UID, and its `version` is a time at which
 * some of them existed, or 0 for a hook that ran before any did.
 */
export async function originFromObjects(
  instance: string,
  hook: Workload,
  cluster: ClusterReader,
): Promise<JobOrigin> {
  const existed = (await installedAt(instance, hook.metadata.namespace, cluster)) <= createdAt(hook);
  return { release: instance, uid: '', version: existed ? createdAt(hook) : 0 };
}

export async function fateFromObjects(
  origin: JobOrigin,
  namespace: string,
  cluster: ClusterReader,
): Promise<Fate> {
  const since = await installedAt(origin.release, namespace, cluster);
  return since <= (origin.version || Number.MAX_SAFE_INTEGER) ? 'stands' : 'gone';
}
