// Finds a revision's copy of a source, or makes it while the source still holds what the revision's rollout delivered.
import { LRUCache } from 'lru-cache';
import { keysRead } from '../features/checksum/keys-read.ts';
import { hasStatus, type KubeClient } from '../kube/client.ts';
import { pathOf } from '../kube/resources.ts';
import { messageOf } from '../model/errors.ts';
import { FIELD_MANAGER } from '../model/names.ts';
import type { ConfigObject, KubeObject, OwnerReference, Strings } from '../model/objects.ts';
import {
  COPY,
  COPY_DIGEST,
  COPY_FOR,
  COPY_OF,
  isOwnCopy,
  SEAL,
  sealOf,
  type CopyPlace,
} from '../model/pins.ts';
import { parseSourceId, selector, sourceDigest } from '../model/source.ts';
import { sourceTypeNamed } from '../sources/index.ts';
import type { SourceType } from '../sources/source-type.ts';
import type { RevisionStore } from '../workloads/kind.ts';
import type { PinnedRevision } from './revision-of.ts';

/** `lack` completes "has no copy of configmap/app: ...". It is `final` where trying again cannot help. */
export type Copy = { made: boolean } | { lack: string; final?: boolean };

/** By a copy's path: a read of it that began with this review. */
export type EarlyReads = Map<string, Promise<ConfigObject | undefined>>;

interface Quota extends KubeObject {
  spec?: { hard?: Strings };
  status?: { used?: Strings };
}

const QUOTAS = { apiVersion: 'v1', plural: 'resourcequotas' };
/** Helm stores a Secret for each upgrade, and an upgrade may bring new config. Copies leave that much of a quota free. */
const RESERVE = { least: 3, share: 0.2 };

export class Copies {
  readonly #client: KubeClient;
  /** The pods of a burst share one attempt. */
  readonly #underWay = new Map<string, Promise<Copy>>();
  /** By namespace: the last creation. They take turns, or several would count on the same room under a quota. */
  readonly #turns = new Map<string, Promise<unknown>>();
  /** By `NAMESPACE/REVISION`: the paths of the copies that its pods have asked for. */
  readonly #asked = new LRUCache<string, Set<string>>({ max: 256, ttl: 600_000 });

  constructor(client: KubeClient) {
    this.#client = client;
  }

  /** A revision's next pod most likely needs the same copies, so they are read while its owners are. */
  readEarly(namespace: string, revision: string): EarlyReads {
    const paths = [...(this.#asked.get(`${namespace}/${revision}`) ?? [])];
    // Where one fails, it is read again in its turn.
    return new Map(paths.map((path) => [path, this.#client.get<ConfigObject>(path).catch(() => undefined)]));
  }

  ensure(revision: PinnedRevision, place: CopyPlace, dryRun = false, early?: EarlyReads): Promise<Copy> {
    const id = [revision.metadata.uid, place.ref.kind, place.ref.name, dryRun].join('/');
    const attempt =
      this.#underWay.get(id) ??
      this.#findOrMake(revision, place, dryRun, early)
        .catch((error: unknown): Copy => ({ lack: messageOf(error) }))
        .finally(() => this.#underWay.delete(id));
    this.#underWay.set(id, attempt);
    return attempt;
  }

  async #findOrMake(
    revision: PinnedRevision,
    place: CopyPlace,
    dryRun: boolean,
    early?: EarlyReads,
  ): Promise<Copy> {
    const { namespace, ref, id, entry, key } = place;
    const type = sourceTypeNamed(ref.kind);
    if (!type) throw new Error(`${ref.kind} is no kind of config`);
    const read = (name: string): Promise<ConfigObject | undefined> =>
      this.#client.get(pathOf(type, namespace, name));
    const [owner, path] = [`${namespace}/${revision.metadata.name}`, pathOf(type, namespace, ref.name)];
    this.#asked.set(owner, (this.#asked.get(owner) ?? new Set<string>()).add(path), { noUpdateTTL: true });
    const found = (await early?.get(path)) ?? (await read(ref.name));
    if (found) return judged(found, revision, place);

    const original = parseSourceId(id);
    const source = await read(original.name);
    if (!source || sourceDigest(key, namespace, original, source, entry) !== entry.digest)
      return { lack: 'it has changed since that revision was rolled out', final: true };
    try {
      return await this.#inTurn(namespace, () => this.#create(type, copyOf(source, revision, place), dryRun));
    } catch (error) {
      // Another replica was quicker.
      const other = hasStatus(error, 409) ? await read(ref.name) : undefined;
      if (!other) throw error;
      return judged(other, revision, place);
    }
  }

  async #create(type: SourceType, body: ConfigObject, dryRun: boolean): Promise<Copy> {
    const { namespace } = body.metadata;
    const quotas = await this.#client.list<Quota>(pathOf(QUOTAS, namespace));
    const tight = quotas.find((quota) => !hasRoom(quota, type.plural));
    if (tight)
      return { lack: `the ResourceQuota ${tight.metadata.name} has too little room left for ${type.plural}` };
    const query = { fieldManager: FIELD_MANAGER };
    if (!dryRun)
      await this.#client.request('POST', pathOf(type, namespace), { body, query, metadataOnly: true });
    return { made: true };
  }

  #inTurn<T>(namespace: string, work: () => Promise<T>): Promise<T> {
    const turn = (this.#turns.get(namespace) ?? Promise.resolve()).then(work, work);
    this.#turns.set(namespace, turn);
    return turn.finally(() => this.#turns.get(namespace) === turn && this.#turns.delete(namespace));
  }
}

function judged(found: ConfigObject, revision: PinnedRevision, place: CopyPlace): Copy {
  const { ownerReferences: owners = [] } = found.metadata;
  if (!isOwnCopy(place, found)) return { lack: `${place.ref.name} exists, and Evenkeel did not make it` };
  // The garbage collector is about to delete it, which would leave a pod without its config.
  const isDoomed = owners.some(
    ({ kind, uid }) => kind === revision.store.kind && uid !== revision.metadata.uid,
  );
  return isDoomed ? { lack: `${place.ref.name} belongs to a revision that was deleted` } : { made: false };
}

/** It has none of the source's labels or annotations: a deploy tool would prune it, and a sidecar would load it twice. */
function copyOf(source: ConfigObject, revision: PinnedRevision, place: CopyPlace): ConfigObject {
  const { namespace, ref, id, tag } = place;
  const isNeeded = selector(keysRead(revision.template.spec).get(id)?.needed ?? { keys: [] });
  const [data, binaryData] = [source.data, source.binaryData].map(
    (map) => map && Object.fromEntries(Object.entries(map).filter(([name]) => isNeeded(name))),
  );
  const annotations = {
    [COPY_OF]: id,
    [COPY_DIGEST]: place.entry.digest ?? '',
    [COPY_FOR]: `${revision.store.kind}/${revision.metadata.name}`,
    [SEAL]: sealOf(place, { metadata: {}, data, binaryData }),
  };
  const ownerReferences = [referenceTo(revision.store, revision)];
  return {
    metadata: { namespace, name: ref.name, labels: { [COPY]: tag }, annotations, ownerReferences },
    immutable: true,
    data,
    binaryData,
  };
}

export function referenceTo(
  { apiVersion, kind }: Pick<RevisionStore, 'apiVersion' | 'kind'>,
  { metadata: { name = '', uid = '' } }: KubeObject,
): OwnerReference {
  return { apiVersion, kind, name, uid };
}

export function hasRoom({ spec, status }: Quota, plural: string): boolean {
  return [plural, `count/${plural}`].every((name) => {
    if (spec?.hard?.[name] === undefined) return true;
    const hard = countOf(spec.hard[name]);
    return hard - countOf(status?.used?.[name]) > Math.max(RESERVE.least, hard * RESERVE.share);
  });
}

/** Kubernetes writes 1000 as `1k`, and keeps a suffix such as `Ki`. */
function countOf(quantity = '0'): number {
  const power = 1 + 'kMGT'.indexOf(/[kKMGT]/.exec(quantity)?.[0].replace('K', 'k') ?? '?');
  return Number.parseFloat(quantity) * (quantity.endsWith('i') ? 1024 : 1000) ** power;
}
