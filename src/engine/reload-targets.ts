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
    for (const { mounted, ...ref } of referencesOf(pod.spec)) {
      const id = sourceId(ref);
      const place = mounted && sources.has(id) ? placeIn(pod, mounted) : undefined;
      if (!mounted || !place) continue;
      const files = targets.get(place.container) ?? new Map<string, string | undefined>();
      targets.set(place.container, files);
      // The kubelet swaps all of a volume's files at once, so the few keys that the state names are enough.
      for (const name of keys[id] ?? []) {
        const path = mounted.items.length > 0 ? mounted.items.find((item) => item.key === name)?.path : name;
        if (path) files.set(posix.join('/', place.path, path), hashOf(ref.kind, sources.get(id), name));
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
