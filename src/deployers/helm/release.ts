// A Helm release, read from its stored revisions.
import type { Deployed, Release, SourceHead, StoredManifests, Upgrade } from '../../model/release.ts';
import type { ClusterReader } from '../../model/resource.ts';
import { lastDataWrite, sourceId } from '../../model/source.ts';
import { readContent } from './content-cache.ts';
import type { ReleaseContent, ReleaseObject } from './content.ts';
import { HELM_HOOK, helmReleaseOf, isHelmHook, isHelmManager } from './marks.ts';
import { isPending, listRevisions, type Revision } from './revisions.ts';
import { upgradeSince } from './upgrade.ts';

export interface ReleasePlace {
  name: string;
  /** The namespace that holds its revisions. */
  storage: string;
}

/** Each revision that is looked into is unpacked, so the look goes back no further. */
const MAX_UNPACKED = 6;

export async function helmRelease(
  place: ReleasePlace,
  workload: Deployed,
  cluster: ClusterReader,
): Promise<Release | undefined> {
  const history = new History(
    await listRevisions(cluster, place.storage, { release: place.name }),
    workload,
    cluster,
  );
  const [latest] = history.revisions;
  if (!latest || latest.status === 'uninstalled') return undefined;
  if (place.storage !== workload.metadata.namespace && !(await history.listsWorkload())) return undefined;
  const title = `the Helm release ${place.name}`;
  return {
    title,
    running: isPending(latest)
      ? {
          since: latest.createdAt,
          rollsBack: latest.status === 'pending-rollback',
          makesWrite: (manager) => isHelmManager(manager, workload.metadata),
          changed: (source) => history.latestChanged(source),
        }
      : undefined,
    wrote: (source) => history.wrote(source),
    async failureBehind(source) {
      const failed = await history.failureBehind(source);
      return failed && `revision ${failed.version} of ${title} wrote it and then failed`;
    },
    stored: history,
  };
}

export function listsObject(content: ReleaseContent | undefined, workload: Deployed): boolean {
  return content !== undefined && formsOf(content, workload.metadata.namespace, titleOf(workload)).length > 0;
}

function titleOf({ kind, metadata }: Deployed): string {
  return `${kind.toLowerCase()}/${metadata.name}`;
}

/** `verb` is install, upgrade or rollback. Each writes all the release's own objects, but only its own hooks. */
function isWrittenBy(verb: string, { metadata }: SourceHead): boolean {
  return metadata.annotations?.[HELM_HOOK]?.toLowerCase().includes(verb) ?? true;
}

/** A hook may have the name of one of the release's own objects. */
function formsOf(content: ReleaseContent, namespace: string | undefined, title: string): ReleaseObject[] {
  return content.objects.filter((object) => object.title === title && object.namespace === namespace);
}

class History implements StoredManifests {
  /** Newest first. */
  readonly revisions: Revision[];
  readonly #workload: Deployed;
  readonly #cluster: ClusterReader;

  constructor(revisions: Revision[], workload: Deployed, cluster: ClusterReader) {
    this.revisions = revisions;
    this.#workload = workload;
    this.#cluster = cluster;
  }

  async listsWorkload(): Promise<boolean> {
    for (const revision of this.revisions.slice(0, 2))
      if (listsObject(await this.#content(revision), this.#workload)) return true;
    return false;
  }

  async upgrade(): Promise<Upgrade | undefined> {
    const contents = await this.#sinceLastDeployed();
    const [after, ...before] = contents ?? [];
    return after && upgradeSince(before, after);
  }

  async declared(): ReturnType<StoredManifests['declared']> {
    return (await this.workloads())?.get(titleOf(this.#workload));
  }

  async deployed(): ReturnType<StoredManifests['declared']> {
    const revision = this.revisions.find(({ status }) => status === 'deployed');
    const content = revision && (await this.#content(revision));
    return (
      content && formsOf(content, this.#workload.metadata.namespace, titleOf(this.#workload))[0]?.workload
    );
  }

  async workloads(): ReturnType<StoredManifests['workloads']> {
    const [latest] = this.revisions;
    const content = latest && latest.status !== 'failed' ? await this.#content(latest) : undefined;
    const here = content?.objects.filter(({ namespace }) => namespace === this.#workload.metadata.namespace);
    return here && new Map(here.flatMap(({ title, workload }) => (workload ? [[title, workload]] : [])));
  }

  wrote(source: SourceHead): boolean {
    return this.#hasMarks(source) && this.#lastWrittenByHelm(source);
  }

  async latestChanged(source: SourceHead): Promise<boolean> {
    const verb = this.revisions[0]?.status.replace('pending-', '') ?? '';
    // A later hook has not been written yet, so what it holds is from an attempt that failed.
    if (!this.#lastWrittenByHelm(source) || !isWrittenBy(`pre-${verb}`, source)) return false;
    const [now, ...before] = ((await this.#sinceLastDeployed()) ?? []).map((content) =>
      this.#data(content, source),
    );
    return Boolean(now) && (before.length === 0 || before.some((data) => data !== now));
  }

  /** Rollbacks are looked through: they put the release's own config back, but leave what its hooks wrote. */
  async failureBehind(source: SourceHead): Promise<Revision | undefined> {
    const recent = this.revisions.slice(0, MAX_UNPACKED);
    if (!recent.some(({ status }) => status === 'failed') || !this.#lastWrittenByHelm(source))
      return undefined;
    let writer: { revision: Revision; data?: string } | undefined;
    for (const revision of recent) {
      const content = await this.#content(revision);
      const failed = revision.status === 'failed';
      if (!content) return failed && this.#hasMarks(source) ? (writer?.revision ?? revision) : undefined;
      const data = this.#data(content, source);
      if (writer) {
        if (!failed) return data === writer.data ? undefined : writer.revision;
      } else if (content.rollbackTo !== undefined && !failed) {
        if (isWrittenBy('rollback', source)) return undefined;
      } else if (!failed) return undefined;
      else if (data) writer = { revision, data };
    }
    return writer?.revision;
  }

  /** The latest revision, then each one before it down to the last that was deployed. */
  async #sinceLastDeployed(): Promise<ReleaseContent[] | undefined> {
    const isOver = this.revisions[0]?.status === 'deployed';
    const end = this.revisions.findIndex(
      ({ status }, index) => index > 0 && status === (isOver ? 'superseded' : 'deployed'),
    );
    const revisions = end < 0 ? this.revisions : this.revisions.slice(0, end + 1);
    if (revisions.length > MAX_UNPACKED) return undefined;
    const contents = await Promise.all(revisions.map((revision) => this.#content(revision)));
    return contents.every((content) => content !== undefined) ? contents : undefined;
  }

  #data(content: ReleaseContent, source: SourceHead): string {
    const forms = formsOf(content, this.#workload.metadata.namespace, sourceId(source));
    return forms.map(({ body }) => body).join();
  }

  /** Secret controllers copy a release's marks onto their Secrets, so the marks alone do not show who wrote. */
  #lastWrittenByHelm({ metadata }: SourceHead): boolean {
    const { managers } = lastDataWrite(metadata);
    return managers.every((manager) => isHelmManager(manager, this.#workload.metadata));
  }

  #hasMarks({ metadata }: SourceHead): boolean {
    return isHelmHook(metadata) || helmReleaseOf(metadata) === this.revisions[0]?.release;
  }

  #content(revision: Revision): Promise<ReleaseContent | undefined> {
    return readContent(revision, this.#cluster);
  }
}
