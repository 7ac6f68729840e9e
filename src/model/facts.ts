import type { Awaiter } from './awaited-jobs.ts';
import type { DigestKey } from './digest.ts';
import type { LabelReader } from './label-readers.ts';
import type { ConfigObject, KubeObject, Metadata, NodeSummary, Pod, Workload } from './objects.ts';
import type { JobOrigin, RecordKind, RecordOf, RecordReading, RecordSubject } from './record.ts';
import type { Deployed, Fate, Release, ReleaseConfig } from './release.ts';
import type { Resource } from './resource.ts';
import type { ReleaseMember, SourceKind, SourceRef } from './source.ts';

/** All that a decision may ask about the world. A cluster implements it, and so does a rendered stream. */
export interface FactReader {
  /** If false, Secrets are never asked for, and count as unknown. */
  readonly readsSecrets: boolean;
  /** Undefined where Evenkeel is not to act. */
  namespace(name: string): Promise<KubeObject | undefined>;
  source(namespace: string, ref: SourceRef): Promise<ConfigObject | undefined>;
  sourceMetadata(namespace: string, ref: SourceRef): Promise<Metadata | undefined>;
  sourceNames(namespace: string, kind: SourceKind): Promise<string[]>;
  /** The first so many of a kind, as fresh as a read of each would be. Only a cluster has any use for it. */
  firstSources?(namespace: string, kind: SourceKind, limit: number): Promise<Metadata[]>;
  /** The ConfigMaps and Secrets that a release owns. */
  releaseMembers(namespace: string, config: ReleaseConfig, key: DigestKey): Promise<ReleaseMember[]>;
  labelReaders(namespace: string): Promise<LabelReader[]>;
  /** The release that owns the workload or source, where its deployer can tell. */
  release(object: Deployed): Promise<Release | undefined>;
  fate(origin: JobOrigin, namespace: string): Promise<Fate>;
  /** Files have none of the next five. Each of the first two is undefined where it may not be read. */
  pods?(namespace: string, labelSelector: string): Promise<Pod[] | undefined>;
  revisions?(store: Resource, namespace: string, labelSelector: string): Promise<KubeObject[] | undefined>;
  /** True where it is known cheaply that no revision of the workload with this UID has a state. */
  neverHadState?(store: Resource, namespace: string, uid: string): Promise<boolean>;
  /** The namespace's workloads of every kind, as the API server has them. */
  workloads?(namespace: string): Promise<Workload[]>;
  /** The workloads whose pods wait for Jobs. */
  awaiters?(namespace: string): Promise<Awaiter[]>;
  /** Whether a service account may read the Job of that name. Only a cluster can say. */
  mayReadJob?(namespace: string, account: string, name: string | undefined): Promise<boolean>;
  /** Nor these two. The first is undefined where the resource is not there, or may not be read. */
  list?<T = KubeObject>(resource: Resource, namespace: string): Promise<T[] | undefined>;
  jobs?(namespace: string): Promise<Workload[]>;
  daemonSet(namespace: string, name: string): Promise<Workload | undefined>;
  /** Undefined where they are not known for sure. */
  nodes(): Promise<NodeSummary[] | undefined>;
  record<K extends RecordKind>(subject: RecordSubject<K>): Promise<RecordReading<RecordOf<K>>>;
}
