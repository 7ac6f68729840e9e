// Where a reload's files are in a pod, and what they hold once the kubelet has refreshed them.
import { createHash } from 'node:crypto';
import { posix } from 'node:path';
import { referencesOf, type Mounted } from '../features/checksum/references.ts';
import { keyWithId } from '../model/digest.ts';
import type { FactReader } from '../model/facts.ts';
import type { ConfigObject, Pod } from '../model/objects.ts';
import type { ReloadTargets } from '../model/pod-reload.ts';
import { parseSourceId, sourceDigest, sourceId } from '../model/source.ts';
import { sourceTypeNamed } from '../sources/index.ts';
import type { WriteContext } from './write-context.ts';

const DEFAULT_CONTAINER = 'kubectl.kubernetes.io/default-container';

/** Undefined where a source has changed again. A call would then deliver config that has passed no gate. */
export async function reloadTargets(
  { namespace, key, storedState: state, following }: WriteContext,
  reader: FactReader,
): Promise<((pod: Pod) => ReloadTargets) | undefined> {
  const { sources: ids = [], keys = {} } = state.rolled ?? {};
  const sources = new Map<string, ConfigObject | undefined>();
  for (const { id, ref } of following.uses(ids.map(parseSourceId)).filter((use) => ids.includes(use.id))) {
    const source = await reader.source(namespace, ref);
    const entry = state.sources?.[id];
    const under = entry && keyWithId(key, entry.key ?? state.key);
    if (entry && under && sourceDigest(under, namespace, ref, source, entry) !== entry.digest)
      return undefined;
    sources.set(id, source);
  }
  return (pod) => {
    const targets: ReloadTargets = new Map();
    const references = Map.groupBy(referencesOf(pod.spec), sourceId);
    for (const [id, source] of sources) {
      const mounts = (references.get(id) ?? []).flatMap(({ mounted, kind }) => {
        const place = mounted && placeIn(pod, mounted);
        if (!place) return [];
        // The kubelet swaps all of a volume's files at once, so the few keys that the state names are enough.
        const files = (keys[id] ?? []).flatMap((name) => {
          const path =
            mounted.items.length > 0 ? mounted.items.find((item) => item.key === name)?.path : name;
          return path ? [[posix.join('/', place.path, path), hashOf(kind, source, name)] as const] : [];
        });
        return [{ container: place.container, files }];
      });
      const touched = mounts.filter(({ files }) => files.length > 0);
      for (const { container, files } of touched.length > 0 ? touched : mounts) {
        const known = targets.has(container) ? targets.get(container) : [];
        targets.set(container, known && files.length > 0 ? new Map([...known, ...files]) : undefined);
      }
    }
    return targets;
  };
}

/** Where several containers mount it: the one that `kubectl exec` would choose, or else the first. */
function placeIn({ metadata, spec }: Pod, { places }: Mounted): Mounted['places'][number] | undefined {
  const names = [metadata.annotations?.[DEFAULT_CONTAINER], ...spec.containers.map(({ name }) => name)];
  return [...names.flatMap((name) => places.filter(({ container }) => container === name)), ...places][0];
}

function hashOf(kind: string, source: ConfigObject | undefined, key: string): string | undefined {
  const valueIn = (map = {}): string | undefined => new Map(Object.entries<string>(map)).get(key);
  const [text, binary] = [valueIn(source?.data), valueIn(source?.binaryData)];
  const value = text ?? binary;
  const isEncoded = text === undefined || sourceTypeNamed(kind)?.sensitive;
  return value === undefined
    ? undefined
    : createHash('sha256')
        .update(Buffer.from(value, isEncoded ? 'base64' : 'utf8'))
        .digest('hex');
}
