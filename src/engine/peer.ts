// From a stored workload to what the gates ask about it. The controller and the commands both go this way.
import { isHook } from '../deployers/index.ts';
import { deploymentsAhead } from '../deployers/waits.ts';
import type { DeploymentNews, Peer } from '../gates/gate.ts';
import type { FactReader } from '../model/facts.ts';
import type { Workload } from '../model/objects.ts';
import { parseSourceId } from '../model/source.ts';
import type { WriteContext } from './write-context.ts';

export function peerOf({
  kind,
  object,
  namespace,
  title,
  settings,
  leftAlone,
  following,
  storedState,
}: WriteContext): Peer {
  return {
    kind,
    namespace,
    name: object.metadata.name ?? '',
    title,
    settings,
    ignored: leftAlone !== undefined,
    follows: leftAlone ? [] : following.uses().flatMap(({ id, selection }) => (selection ? [id] : [])),
    progress: kind.progress(object),
    rolled: storedState.rolled,
    pending: storedState.pending !== undefined,
  };
}

/** What the deployers have to say about these changed sources. */
export async function deploymentNews(
  { object, namespace, kind, storedState: { rolled } }: WriteContext,
  changed: string[],
  reader: FactReader,
): Promise<DeploymentNews | undefined> {
  const news = await deploymentsAhead(object, changed, reader);
  // A deployment that waits for this workload may be waiting for the fix to a rollout that Evenkeel started.
  const isFix =
    rolled?.stamp !== undefined &&
    !kind.progress(object).finished &&
    changed.some((id) => rolled.sources.includes(id));
  if (!news || !isFix) return news;
  const sources = await Promise.all(changed.map((id) => reader.sourceMetadata(namespace, parseSourceId(id))));
  // A hook's config is written before the migration.
  return sources.some((metadata) => metadata && isHook(metadata))
    ? news
    : { title: news.title, failures: [] };
}

/** The titles of those of the workloads whose own deployment is under way, and began after `notBefore`. */
export async function beingDeployed(
  workloads: { title: string; object: Workload | undefined }[],
  reader: FactReader,
  notBefore = 0,
): Promise<string[]> {
  const releases = await Promise.all(workloads.map(async ({ object }) => object && reader.release(object)));
  return workloads
    .filter((_, index) => (releases[index]?.running?.since ?? 0) > notBefore)
    .map(({ title }) => title);
}
