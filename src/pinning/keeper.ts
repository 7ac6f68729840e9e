// The leader's part. It makes a revision's copies before any pod asks for them, reports one that a pod has lost, and
// sees that each has an owner, so that Kubernetes deletes it neither too early nor never.
import { subjectOf } from '../controller/announcer.ts';
import type { EventSink } from '../controller/events.ts';
import { WorkQueue } from '../controller/queue.ts';
import { withBorrower } from '../engine/gather-borrower.ts';
import { hasStatus, type KubeClient } from '../kube/client.ts';
import { pathOf, RESOURCES } from '../kube/resources.ts';
import type { Watches } from '../kube/watches.ts';
import type { FactReader } from '../model/facts.ts';
import { stated } from '../model/messages.ts';
import { FIELD_MANAGER } from '../model/names.ts';
import { controllerOf, type KubeObject } from '../model/objects.ts';
import { COPY, COPY_FOR, pinsOf } from '../model/pins.ts';
import { selectorText } from '../model/selectors.ts';
import { parseSourceId, sourceId } from '../model/source.ts';
import { stateWrittenAt } from '../model/state.ts';
import { isReadable, SOURCE_TYPES } from '../sources/index.ts';
import type { SourceType } from '../sources/source-type.ts';
import type { Log } from '../telemetry/log.ts';
import { referenceTo, type Copies } from './copies.ts';
import type { PinnedWorkloads } from './pinned-workloads.ts';
import {
  originOf,
  PINNED_KINDS,
  pinnedRevision,
  readWorkload,
  revisionOf,
  type PinnedWorkload,
  type Surroundings,
  type WorkloadName,
} from './revision-of.ts';

export interface KeeperOptions extends Surroundings {
  client: KubeClient;
  reader: FactReader;
  watches: Watches;
  copies: Copies;
  workloads: PinnedWorkloads;
  events: Pick<EventSink, 'emit'>;
  readsSecrets: boolean;
  only?: string[];
  log: Log;
  signal: AbortSignal;
}

/** By then a rollout's controller has made its revision, and a burst of deletions is over. */
const SETTLE_MS = 1000;
const RETRY_MS = 60_000;
/** A restore brings config back before the revisions and the pods. */
const RESTORE_MS = 600_000;

export class Keeper {
  readonly #options: KeeperOptions;
  readonly #types: SourceType[];
  readonly #workloads: WorkQueue<string>;
  readonly #namespaces: WorkQueue<string>;

  constructor(options: KeeperOptions) {
    const { watches, workloads, readsSecrets, only = [undefined], signal } = options;
    this.#options = options;
    this.#types = SOURCE_TYPES.filter(({ name }) => isReadable(name, readsSecrets));
    const queue = (name: string, work: (key: string) => Promise<void>): WorkQueue<string> =>
      new WorkQueue({ ...options, name, concurrency: 2, tenantOf: (key) => key.split('/')[0] ?? '', work });
    this.#workloads = queue('making copies', (key) => this.#makeCopies(key));
    this.#namespaces = queue('checking copies', (namespace) => this.#check(namespace));

    const changed = ({ namespace, kind, name }: WorkloadName): void => {
      this.#workloads.add([namespace, kind.id, name].join('/'));
      this.#namespaces.add(namespace, SETTLE_MS);
    };
    for (const workload of workloads.pinned()) changed(workload);
    workloads.on('change', changed);
    signal.addEventListener('abort', () => workloads.off('change', changed));
    for (const resource of this.#types)
      for (const scope of only)
        watches.start({
          resource,
          namespace: scope,
          labelSelector: COPY,
          metadataOnly: true,
          keepsNothing: true,
          signal,
          onChange: ({ metadata: { namespace = '', ownerReferences } }, _seen, fromList) => {
            if (fromList || !ownerReferences?.length) this.#namespaces.add(namespace, SETTLE_MS);
          },
          onDelete: ({ namespace }) => this.#namespaces.add(namespace, SETTLE_MS),
        });
  }

  /** Those of the live revision, which may have no pod yet, or only pods from before `pin` was set. */
  async #makeCopies(key: string): Promise<void> {
    const { cluster, copies } = this.#options;
    const [namespace = '', id, name = ''] = key.split('/');
    const kind = PINNED_KINDS.find((each) => each.id === id);
    const lender = kind && (await readWorkload({ kind, namespace, name }, this.#options));
    if (!lender) return;
    const { context } = lender;
    const { revisions: store = lender.store } = (await withBorrower(context, this.#options.reader)).kind;
    const workload = { context, store, uid: store.ownerUid ?? lender.uid };
    const labelSelector = selectorText(context.object.spec.selector);
    const revision = ((await cluster.list(store, namespace, { labelSelector })) ?? [])
      .map((object) => pinnedRevision(workload, object))
      .find((each) => each?.isLive);
    if (!revision) {
      const isNew = context.now - stateWrittenAt(context.object, context.storedState) < RETRY_MS;
      return isNew ? this.#workloads.add(key, SETTLE_MS) : undefined;
    }
    for (const place of revision.places) {
      const copy = await copies.ensure(revision, place);
      if ('made' in copy) continue;
      const { text } = stated({ code: 'not-pinned', source: place.id, because: copy.lack }, context.title);
      this.#report(workload, text, place.tag);
      if (!copy.final) this.#workloads.add(key, RETRY_MS);
    }
  }

  async #check(namespace: string): Promise<void> {
    const { client } = this.#options;
    if (!(await this.#options.namespace(namespace))) return;
    // The pods come first: each one's copies were made before it.
    const readers = new Map<string, { id: string; pods: KubeObject[] }>();
    for await (const page of client.pages<KubeObject>(pathOf(RESOURCES.Pod, namespace), {
      metadataOnly: true,
    }))
      for (const pod of (page.items ?? []).filter(({ metadata }) => !metadata.deletionTimestamp))
        for (const [id, name] of pinsOf(pod)) {
          const copy = sourceId({ kind: parseSourceId(id).kind, name });
          if (!readers.has(copy)) readers.set(copy, { id, pods: [] });
          readers.get(copy)?.pods.push({ metadata: { ...pod.metadata, managedFields: undefined } });
        }
    for (const type of this.#types) {
      const options = { query: { labelSelector: COPY }, metadataOnly: true };
      for await (const page of client.pages<KubeObject>(pathOf(type, namespace), options))
        for (const copy of page.items ?? []) {
          const id = sourceId({ kind: type.name, name: copy.metadata.name ?? '' });
          await this.#giveOwners(type, copy, readers.get(id)?.pods ?? []);
          readers.delete(id);
        }
    }
    for (const [copy, { id, pods }] of readers)
      if (pods[0] && isReadable(parseSourceId(id).kind, this.#options.readsSecrets))
        await this.#lost(copy, id, pods[0]);
  }

  /** A restore drops the owners. A pod that has left its revision, as by a new label, owns what it reads. */
  async #giveOwners(type: SourceType, { metadata }: KubeObject, readers: KubeObject[]): Promise<void> {
    const { client, cluster } = this.#options;
    const { namespace = '', name = '', uid, resourceVersion, ownerReferences: owners = [] } = metadata;
    const [kind, revisionName = ''] = metadata.annotations?.[COPY_FOR]?.split('/') ?? [];
    const store = PINNED_KINDS.find(({ revisions }) => revisions?.kind === kind)?.revisions;
    // Somebody has saved a copy under a name of their own.
    if (!store || !name.endsWith(`-${metadata.labels?.[COPY]}`)) return;

    const isOwned = owners.some((owner) => owner.kind === kind);
    const revision = isOwned
      ? undefined
      : await cluster.get(store, namespace, revisionName, { metadataOnly: true });
    const added = [
      ...(revision && !revision.metadata.deletionTimestamp ? [referenceTo(store, revision)] : []),
      ...readers
        .filter((pod) => !controllerOf(pod) || (!isOwned && !revision))
        .map((pod) => referenceTo({ apiVersion: 'v1', kind: 'Pod' }, pod)),
    ].filter((owner) => !owners.some((known) => known.uid === owner.uid));
    const path = pathOf(type, namespace, name);
    const waitMs = Date.parse(metadata.creationTimestamp ?? '') + RESTORE_MS - Date.now();
    try {
      if (added.length > 0) {
        const body = { metadata: { resourceVersion, ownerReferences: [...owners, ...added] } };
        await client.request('PATCH', path, {
          body,
          query: { fieldManager: FIELD_MANAGER },
          metadataOnly: true,
        });
      } else if (owners.length === 0 && waitMs <= 0) {
        await client.request('DELETE', path, { body: { preconditions: { uid, resourceVersion } } });
      }
    } catch (error) {
      if (!hasStatus(error, 404)) throw error;
    }
    if (!isOwned && !revision && waitMs > 0) this.#namespaces.add(namespace, Math.min(waitMs, RETRY_MS));
  }

  async #lost(copy: string, id: string, pod: KubeObject): Promise<void> {
    const { namespace = '', name } = pod.metadata;
    const origin = originOf(pod, namespace);
    const found = origin && (await revisionOf(origin, this.#options));
    if (!found) return;
    const { workload, revision } = found;
    const place = revision.places.find(({ ref }) => sourceId(ref) === copy);
    const isBack = place && 'made' in (await this.#options.copies.ensure(revision, place));
    const what = `${workload.context.title} has pods that read ${copy}, its copy of ${id}, and that was deleted`;
    const text = isBack
      ? `${what}. Evenkeel has made it again`
      : `${what}. It cannot be made again, so their containers cannot start again. To replace such a pod with one that reads ${id}, run: kubectl delete pod ${name} -n ${namespace}`;
    this.#report(workload, text, copy);
  }

  #report({ context }: PinnedWorkload, text: string, occasion: string): void {
    const { name = '', uid } = context.object.metadata;
    this.#options.events.emit(
      subjectOf({ ...context, name, uid }),
      { reason: 'CopyMissing', text },
      occasion,
    );
  }
}
