import { LRUCache } from 'lru-cache';
import { fateOf, releaseOf } from '../deployers/index.ts';
import type { Awaiter } from '../model/awaited-jobs.ts';
import type { DigestKey } from '../model/digest.ts';
import type { FactReader } from '../model/facts.ts';
import {
  LABEL_READER_KINDS,
  labelReader,
  type LabelReader,
  type LabelReaderKind,
} from '../model/label-readers.ts';
import type { ConfigObject, KubeObject, Metadata, Pod, Workload } from '../model/objects.ts';
import type { JobOrigin, RecordKind, RecordOf, RecordReading, RecordSubject } from '../model/record.ts';
import type { Deployed, Fate, Release, ReleaseConfig } from '../model/release.ts';
import type { ClusterReader, Resource } from '../model/resource.ts';
import {
  releaseMember,
  SOURCE_KINDS,
  type ReleaseMember,
  type SourceKind,
  type SourceRef,
} from '../model/source.ts';
import { sourceTypeNamed } from '../sources/index.ts';
import { awaitersAmong, WORKLOAD_KINDS } from '../workloads/index.ts';
import type { WorkloadKind } from '../workloads/kind.ts';
import { mayReadJob } from './account-access.ts';
import { hasStatus, type KubeClient, type RequestOptions } from './client.ts';
import { clusterReader } from './cluster-reader.ts';
import type { RecordStore } from './records.ts';
import { isObjectName, pathOf, RESOURCES } from './resources.ts';
import { StatelessOwners } from './stateless-owners.ts';

export interface ClusterFactsOptions {
  client: KubeClient;
  records: Pick<RecordStore, 'read'>;
  readsSecrets: boolean;
  /** The built-in ones, unless given. */
  kinds?: WorkloadKind[];
  /** The server answers these two from watches; a command reads them once. */
  namespace: FactReader['namespace'];
  nodes: FactReader['nodes'];
}

/**
 * Facts from live reads. Helm writes a workload a few dozen milliseconds after its ConfigMap, so a watch
 * cache would stamp the old data and cause a second rollout.
 */
export class ClusterFacts implements FactReader {
  readonly readsSecrets: boolean;
  readonly namespace: FactReader['namespace'];
  readonly nodes: FactReader['nodes'];
  readonly cluster: ClusterReader;
  readonly #kinds: WorkloadKind[];
  readonly #client: KubeClient;
  readonly #stateless: StatelessOwners;
  readonly #records: ClusterFactsOptions['records'];
  /** Keyed digests by UID and resourceVersion, so that a release's config is read once for all its workloads. */
  readonly #members = new LRUCache<string, ReleaseMember>({ max: 4096 });

  constructor(options: ClusterFactsOptions) {
    this.#client = options.client;
    this.#stateless = new StatelessOwners(options.client);
    this.cluster = clusterReader(options.client, options.readsSecrets);
    this.#kinds = options.kinds ?? WORKLOAD_KINDS;
    this.#records = options.records;
    this.readsSecrets = options.readsSecrets;
    this.namespace = options.namespace;
    this.nodes = options.nodes;
  }

  async source(namespace: string, { kind, name }: SourceRef): Promise<ConfigObject | undefined> {
    const type = sourceTypeNamed(kind);
    if (type?.reportedBy) return this.cluster.get(type, namespace, name);
    return type && isObjectName(name) ? this.#client.get(pathOf(type, namespace, name)) : undefined;
  }

  async sourceMetadata(namespace: string, { kind, name }: SourceRef): Promise<Metadata | undefined> {
    const type = sourceTypeNamed(kind);
    if (!type || !isObjectName(name)) return undefined;
    if (type.reportedBy) return (await this.cluster.get(type, namespace, name))?.metadata;
    return (await this.#client.get<KubeObject>(pathOf(type, namespace, name), { metadataOnly: true }))
      ?.metadata;
  }

  async sourceNames(namespace: string, kind: SourceKind): Promise<string[]> {
    const found = await this.#heads(namespace, kind, { labelSelector: 'owner!=helm' });
    return found.map(({ metadata }) => metadata.name ?? '');
  }

  async firstSources(namespace: string, kind: SourceKind, limit: number): Promise<Metadata[]> {
    const type = sourceTypeNamed(kind);
    if (!type) return [];
    const query = { limit: String(limit) };
    const pages = this.#client.pages<KubeObject>(pathOf(type, namespace), { query, metadataOnly: true });
    for await (const { items } of pages) return (items ?? []).map(({ metadata }) => metadata);
    return [];
  }

  async releaseMembers(namespace: string, config: ReleaseConfig, key: DigestKey): Promise<ReleaseMember[]> {
    const cacheKey = ({ metadata }: KubeObject): string =>
      `${key.id}/${metadata.uid}/${metadata.resourceVersion}`;
    const read = async (kind: SourceKind, head: KubeObject): Promise<ReleaseMember | undefined> => {
      const source = await this.source(namespace, { kind, name: head.metadata.name ?? '' });
      if (!source) return undefined;
      const member = releaseMember(key, namespace, kind, source);
      this.#members.set(cacheKey(source), member);
      return member;
    };
    const ofKind = async (kind: SourceKind): Promise<(ReleaseMember | undefined)[]> => {
      const heads = await this.#heads(namespace, kind, {
        labelSelector: config.labelSelector,
      });
      const own = heads.filter(({ metadata }) => config.includes(metadata));
      return Promise.all(own.map(async (head) => this.#members.get(cacheKey(head)) ?? read(kind, head)));
    };
    return (await Promise.all(SOURCE_KINDS.map(ofKind))).flat().filter((member) => member !== undefined);
  }

  async labelReaders(namespace: string): Promise<LabelReader[]> {
    const ofKind = async (kind: LabelReaderKind): Promise<LabelReader[]> => {
      try {
        const found = await this.#client.list<KubeObject>(pathOf(RESOURCES[kind], namespace));
        return found.map((object) => labelReader(kind, object));
      } catch (error) {
        // A cluster without the Prometheus operator.
        if (hasStatus(error, 404)) return [];
        throw error;
      }
    };
    return (await Promise.all(LABEL_READER_KINDS.map(ofKind))).flat();
  }

  release(object: Deployed): Promise<Release | undefined> {
    return releaseOf(object, this.cluster);
  }

  fate(origin: JobOrigin, namespace: string): Promise<Fate> {
    return fateOf(origin, namespace, this.cluster);
  }

  pods(namespace: string, labelSelector: string): Promise<Pod[] | undefined> {
    return this.cluster.list(RESOURCES.Pod, namespace, { labelSelector });
  }

  revisions(store: Resource, namespace: string, labelSelector: string): Promise<KubeObject[] | undefined> {
    return this.cluster.list(store, namespace, { labelSelector });
  }

  neverHadState(store: Resource, namespace: string, uid: string): Promise<boolean> {
    return this.#stateless.take(store, namespace, uid);
  }

  list<T>(resource: Resource, namespace: string): Promise<T[] | undefined> {
    return this.cluster.list(resource, namespace);
  }

  jobs(namespace: string): Promise<Workload[]> {
    return this.#client.list(pathOf(RESOURCES.Job, namespace));
  }

  async workloads(namespace: string): Promise<Workload[]> {
    const lists = this.#kinds.map(async (kind) => {
      const items = (await this.cluster.list<Workload>(kind, namespace)) ?? [];
      return items.map((item) => ({ ...item, apiVersion: kind.apiVersion, kind: kind.kind }));
    });
    return (await Promise.all(lists)).flat();
  }

  async awaiters(namespace: string): Promise<Awaiter[]> {
    return awaitersAmong(await this.workloads(namespace), this.#kinds);
  }

  mayReadJob(namespace: string, account: string, name: string | undefined): Promise<boolean> {
    return mayReadJob(this.#client, namespace, account, name);
  }

  async daemonSet(namespace: string, name: string): Promise<Workload | undefined> {
    return isObjectName(name) ? this.#client.get(pathOf(RESOURCES.DaemonSet, namespace, name)) : undefined;
  }

  record<K extends RecordKind>(subject: RecordSubject<K>): Promise<RecordReading<RecordOf<K>>> {
    return this.#records.read(subject);
  }

  async #heads(namespace: string, kind: SourceKind, query: RequestOptions['query']): Promise<KubeObject[]> {
    const type = sourceTypeNamed(kind);
    if (type?.reportedBy) return (await this.cluster.list(type, namespace, { metadataOnly: true })) ?? [];
    return type ? this.#client.list(pathOf(type, namespace), { query, metadataOnly: true }) : [];
  }
}
