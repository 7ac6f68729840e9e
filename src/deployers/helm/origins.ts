// Which Helm revision made a Job, and what has become of that revision since.
import type { JobOrigin } from '../../model/record.ts';
import type { Deployed, Fate } from '../../model/release.ts';
import type { ClusterReader } from '../../model/resource.ts';
import { readContent } from './content-cache.ts';
import { helmReleaseOf, storageNamespaceOf } from './marks.ts';
import { listsObject } from './release.ts';
import { isPending, isUninstalled, latestRevision, listRevisions, type Revision } from './revisions.ts';

/** How many revisions are unpacked to find the one that lists a hook. */
const MAX_CANDIDATES = 20;

/** With `runningOnly`, which is for a review, releases elsewhere that Helm has finished with are not searched. */
export async function helmOrigins(
  job: Deployed,
  cluster: ClusterReader,
  runningOnly = false,
): Promise<JobOrigin[]> {
  const { namespace = '' } = job.metadata;
  const release = helmReleaseOf(job.metadata);
  const storage = storageNamespaceOf(job.metadata);
  const listing = async (candidates: Revision[]): Promise<Revision[]> => {
    for (const revision of candidates.slice(0, MAX_CANDIDATES))
      if (listsObject(await readContent(revision, cluster), job)) return [revision];
    return [];
  };
  const guesses = likelyReleases(job, await listRevisions(cluster, storage, { release }));
  if (release !== undefined)
    return (storage === namespace ? guesses : await listing(guesses)).map((found) =>
      originOf(found, namespace),
    );
  // A hook does not say where its release is stored, which may be in any namespace.
  let found = await listing(guesses);
  if (found.length === 0) found = await listing(await listRevisions(cluster, undefined, { pending: true }));
  if (found.length === 0 && !runningOnly)
    found = await listing(likelyReleases(job, await listRevisions(cluster, undefined)));
  return (found.length > 0 ? found : guesses).map((revision) => originOf(revision, namespace));
}

/**
 * The latest revisions of the releases that a Job may be from: by its labels, then by what Helm is working on.
 * Failing that it may be any release's, so that an uninstall is never overlooked.
 */
export function likelyReleases({ metadata }: Deployed, revisions: Revision[]): Revision[] {
  const byRelease = Map.groupBy(revisions, ({ storage, release }) => `${storage?.namespace}/${release}`);
  const latest = [...byRelease.values()]
    .flatMap((own) => latestRevision(own, own[0]?.release ?? '') ?? [])
    .filter(({ status }) => status !== 'uninstalled')
    .sort((a, b) => b.createdAt - a.createdAt);
  const owner = helmReleaseOf(metadata);
  if (owner !== undefined) return latest.filter(({ release }) => release === owner);
  const labelled = [metadata.labels?.['app.kubernetes.io/instance'], metadata.labels?.release];
  const guesses = [
    latest.filter(({ release }) => labelled.includes(release)),
    latest.filter(isPending),
    latest,
  ];
  return guesses.find((guess) => guess.length > 0) ?? [];
}

export function originOf({ release, version, uid, storage }: Revision, namespace: string): JobOrigin {
  const elsewhere = storage && storage.namespace !== namespace;
  return { release, version, uid, ...(elsewhere && { namespace: storage.namespace }) };
}

export async function helmFate(origin: JobOrigin, namespace: string, cluster: ClusterReader): Promise<Fate> {
  const revisions = await listRevisions(cluster, origin.namespace ?? namespace, { release: origin.release });
  if (isUninstalled(origin, revisions)) return 'gone';
  for (const revision of revisions.filter(({ version }) => version > origin.version)) {
    const target = (await readContent(revision, cluster))?.rollbackTo;
    if (target !== undefined && target < origin.version) return 'rolled-back';
  }
  return 'stands';
}
