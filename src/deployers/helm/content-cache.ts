import { LRUCache } from 'lru-cache';
import type { ConfigObject } from '../../model/objects.ts';
import type { ClusterReader } from '../../model/resource.ts';
import { contentOf, type ReleaseContent } from './content.ts';
import type { Revision } from './revisions.ts';
import { unpackRelease } from './stored-release.ts';

/** By the UID of the object that holds the revision. Helm changes its status, but never its manifests. */
const contents = new LRUCache<
  string,
  { content?: ReleaseContent },
  () => Promise<ReleaseContent | undefined>
>({
  maxSize: 20_000,
  sizeCalculation: ({ content }) => (content ? weightOf(content) : 1),
  ignoreFetchAbort: true,
  fetchMethod: async (_uid, _stale, { context: read }) => ({ content: await read() }),
});

/** In objects, each of which takes about as much memory as 400 characters do. */
function weightOf({ objects, values }: ReleaseContent): number {
  const characters = objects.reduce((sum, { spec = '' }) => sum + spec.length, values.tree?.length ?? 0);
  return 1 + objects.length + Math.floor(characters / 400);
}

/** Undefined where the revision is gone, may not be read, or cannot be unpacked. */
export async function readContent(
  { uid, storage }: Revision,
  cluster: ClusterReader,
): Promise<ReleaseContent | undefined> {
  if (!storage) return undefined;
  const { resource, namespace, name } = storage;
  const read = async (): Promise<ReleaseContent | undefined> => {
    const stored = await cluster.get<ConfigObject>(resource, namespace, name);
    const release =
      stored && (await unpackRelease(stored, resource.plural === 'secrets').catch(() => undefined));
    return release && contentOf({ ...release, namespace: release.namespace || namespace });
  };
  return (await contents.fetch(uid, { context: read }))?.content;
}
