import type { AwaitedJob, Awaiter } from '../model/awaited-jobs.ts';
import { isHook } from '../deployers/index.ts';
import type { DigestKey } from '../model/digest.ts';
import type { FactReader } from '../model/facts.ts';
import { LABEL_READER_KINDS, labelReader, type LabelReader } from '../model/label-readers.ts';
import type { ConfigObject, KubeObject, Metadata } from '../model/objects.ts';
import type { Fate, Release, ReleaseConfig } from '../model/release.ts';
import { groupOf } from '../model/resource.ts';
import {
  releaseMember,
  SOURCE_KINDS,
  type ReleaseMember,
  type SourceKind,
  type SourceRef,
} from '../model/source.ts';
import { awaitersAmong } from '../workloads/index.ts';
import { grantsReadingJobs } from './job-readers.ts';

const EVERY_JOB: AwaitedJob = { labels: {} };

export function refOf({ kind, metadata }: KubeObject): SourceRef | undefined {
  const found = SOURCE_KINDS.find((known) => known === kind?.toLowerCase());
  return found ? { kind: found, name: metadata.name ?? '' } : undefined;
}

/** The same for two forms of one object. */
export function identityOf({ apiVersion, kind = '', metadata }: KubeObject): string {
  return [metadata.namespace, groupOf(apiVersion), kind.toLowerCase(), metadata.name].join('/');
}

export interface StreamOptions {
  readsSecrets?: boolean;
  release?: Release;
  /** The facts are those of the time before the release's own objects are applied. */
  hooksWin?: boolean;
}

/**
 * Facts from rendered objects, each of which has its namespace. Every namespace counts as opted in, and
 * nothing has happened yet: there are no nodes, records or revisions.
 */
export class StreamFacts implements FactReader {
  readonly readsSecrets: boolean;
  readonly #release: Release | undefined;
  readonly #objects: Map<string, KubeObject>;
  readonly #groups: Map<string, KubeObject[]>;
  readonly #namespaces: Map<string | undefined, KubeObject>;
  // Every workload asks for these two, so they are worked out once.
  readonly #members = new Map<string, ReleaseMember[]>();
  readonly #awaiters = new Map<string, Awaiter[]>();
  readonly #readers = new Map<string, LabelReader[]>();

  constructor(objects: KubeObject[], { readsSecrets = true, release, hooksWin = false }: StreamOptions = {}) {
    this.readsSecrets = readsSecrets;
    this.#release = release;
    // Of two with one name the later is applied last. A hook has gone or been replaced by the time that the
    // release's own pods start, wherever it stands in the stream.
    const rank = ({ metadata }: KubeObject): number => Number(isHook(metadata) === hooksWin);
    const ordered = objects.toSorted((a, b) => rank(a) - rank(b));
    this.#objects = new Map(ordered.map((object) => [identityOf(object), object]));
    this.#groups = Map.groupBy(
      this.#objects.values(),
      ({ kind = '', metadata }) => `${metadata.namespace}/${kind.toLowerCase()}`,
    );
    const namespaces = objects.filter(({ kind }) => kind === 'Namespace');
    this.#namespaces = new Map(namespaces.map((object) => [object.metadata.name, object]));
  }

  async namespace(name: string): Promise<KubeObject> {
    return this.#namespaces.get(name) ?? { metadata: { name } };
  }

  async source(namespace: string, { kind, name }: SourceRef): Promise<ConfigObject | undefined> {
    return this.#objects.get(identityOf({ kind, metadata: { namespace, name } }));
  }

  async sourceMetadata(namespace: string, ref: SourceRef): Promise<Metadata | undefined> {
    return (await this.source(namespace, ref))?.metadata;
  }

  async sourceNames(namespace: string, kind: SourceKind): Promise<string[]> {
    return this.#all(namespace, kind).map(({ metadata }) => metadata.name ?? '');
  }

  async releaseMembers(namespace: string, config: ReleaseConfig, key: DigestKey): Promise<ReleaseMember[]> {
    return remembered(this.#members, `${key.id}/${namespace}`, () =>
      SOURCE_KINDS.flatMap((kind) =>
        this.#all(namespace, kind)
          .filter(({ metadata }) => config.includes(metadata))
          .map((source) => releaseMember(key, namespace, kind, source)),
      ),
    );
  }

  async labelReaders(namespace: string): Promise<LabelReader[]> {
    return remembered(this.#readers, namespace, () =>
      LABEL_READER_KINDS.flatMap((kind) =>
        this.#all(namespace, kind).map((found) => labelReader(kind, found)),
      ),
    );
  }

  async awaiters(namespace: string): Promise<Awaiter[]> {
    return remembered(this.#awaiters, namespace, () => {
      const all = [...this.#objects.values()];
      const rbac = all.filter(({ apiVersion }) => groupOf(apiVersion) === 'rbac.authorization.k8s.io');
      const known = (awaited: AwaitedJob): AwaitedJob[] =>
        'account' in awaited ? (grantsReadingJobs(rbac, awaited.account) ? [EVERY_JOB] : []) : [awaited];
      return awaitersAmong(all.filter(({ metadata }) => metadata.namespace === namespace))
        .map(({ title, awaits }) => ({ title, awaits: awaits.flatMap(known) }))
        .filter(({ awaits }) => awaits.length > 0);
    });
  }

  async release(): Promise<Release | undefined> {
    return this.#release;
  }

  async fate(): Promise<Fate> {
    return 'gone';
  }

  async daemonSet(): Promise<undefined> {
    return undefined;
  }

  async nodes(): Promise<undefined> {
    return undefined;
  }

  async record(): Promise<{ location: string }> {
    return { location: '' };
  }

  #all(namespace: string, kind: string): KubeObject[] {
    return this.#groups.get(`${namespace}/${kind.toLowerCase()}`) ?? [];
  }
}

function remembered<T>(known: Map<string, T>, key: string, compute: () => T): T {
  const value = known.get(key) ?? compute();
  known.set(key, value);
  return value;
}
