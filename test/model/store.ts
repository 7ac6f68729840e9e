// etcd and the garbage collector. A stored object is never changed in place.
import { randomUUID } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { pluralOf } from '../support/index.ts';
import { copy, timestamp, type Stored } from './fields.ts';

export interface Change {
  plural: string;
  version: number;
  before?: Stored;
  after?: Stored;
}

const OWNED = ['replicasets', 'controllerrevisions', 'pods', 'configmaps', 'secrets'];

export class Store {
  readonly changes: Change[] = [];
  readonly listeners = new Set<(change: Change) => void>();
  podsNamed = 0;
  /** A controller's new pod goes this way. One that has to be reviewed is stored a little later. */
  submitPod = (pod: Stored): void => void this.put(pod);
  /** By plural and namespace, and then by name. */
  readonly #objects = new Map<string, Map<string | undefined, Map<string, Stored>>>();

  get(plural: string, namespace: string | undefined, name: string): Stored | undefined {
    return this.#objects.get(plural)?.get(namespace)?.get(name);
  }

  list(plural: string, namespace?: string): Stored[] {
    const namespaces = this.#objects.get(plural);
    const found = namespace ? [namespaces?.get(namespace)] : [...(namespaces?.values() ?? [])];
    return found.flatMap((objects) => [...(objects?.values() ?? [])]);
  }

  ownedBy(plural: string, { metadata }: Stored): Stored[] {
    return this.list(plural, metadata.namespace as string).filter(
      (object) => object.metadata.ownerReferences?.[0].uid === metadata.uid,
    );
  }

  put(object: Stored): Stored {
    const plural = pluralOf(object.kind!);
    const { namespace, name } = object.metadata;
    const before = this.get(plural, namespace as string, name as string);
    if (before && JSON.stringify(before) === JSON.stringify(object)) return before;
    const after = copy(object);
    const { uid = randomUUID(), creationTimestamp = timestamp(), ...old } = before?.metadata ?? {};
    const { resourceVersion, generation = 0 } = old;
    Object.assign(after.metadata, { uid, creationTimestamp, resourceVersion, generation });
    if (before && isDeepStrictEqual(before, after)) return before;

    // A Deployment's annotations count too, since its ReplicaSets copy them.
    const counted = (of?: Stored): unknown => [
      of?.spec,
      of?.kind === 'Deployment' && of.metadata.annotations,
    ];
    if (!isDeepStrictEqual(counted(before), counted(after))) after.metadata.generation++;
    after.metadata.resourceVersion = String(this.changes.length + 1);
    if (!this.#objects.has(plural)) this.#objects.set(plural, new Map());
    const namespaces = this.#objects.get(plural)!;
    namespaces.set(namespace, (namespaces.get(namespace) ?? new Map<string, Stored>()).set(name, after));
    this.#record({ plural, before, after });
    return after;
  }

  /** Begins a pod's grace period. Its node ends it, by a deletion that has none. */
  terminate(pod: Stored): void {
    if (pod.metadata.deletionTimestamp) return;
    if (['Succeeded', 'Failed'].includes(pod.status.phase)) return this.delete(pod);
    const seconds = pod.spec.terminationGracePeriodSeconds as number;
    if (seconds === 0) return this.delete(pod);
    const deletionTimestamp = timestamp(Date.now() + seconds * 1000);
    this.put({
      ...pod,
      metadata: { ...pod.metadata, deletionTimestamp, deletionGracePeriodSeconds: seconds },
    });
  }

  delete(object: Stored, orphan = false): void {
    const plural = pluralOf(object.kind!);
    this.#objects.get(plural)!.get(object.metadata.namespace)!.delete(object.metadata.name);
    this.#record({ plural, before: object });
    for (const owned of OWNED.flatMap((of) => this.ownedBy(of, object))) {
      if (orphan) this.put({ ...owned, metadata: { ...owned.metadata, ownerReferences: undefined } });
      else if (owned.kind === 'Pod') this.terminate(owned);
      else this.delete(owned);
    }
  }

  #record(what: Omit<Change, 'version'>): void {
    const change = { ...what, version: this.changes.length + 1 };
    this.changes.push(change);
    for (const listener of this.listeners) listener(change);
  }
}
