// A watch for each namespace that needs one just now. A cluster has far more pods than workloads, and only those
// of a rollout that is under way, or of a workload that is unwell, say anything that its status does not.
import type { Watches } from '../kube/watches.ts';
import type { KubeObject } from '../model/objects.ts';
import type { Resource } from '../model/resource.ts';

export interface NamespaceWatchOptions<T, Kept> {
  watches: Watches;
  resource: Resource;
  fieldSelector?: string;
  reduce(object: T): Kept | undefined;
  onChange(namespace: string): void;
  signal: AbortSignal;
}

interface Open<Kept> {
  stop: AbortController;
  byName: Map<string, Kept>;
  listed: boolean;
  all?: Kept[];
  neededAt: number;
}

/** One need often follows another, and each new watch starts with a list. */
const LINGER_MS = 30_000;

export class NamespaceWatch<T extends KubeObject, Kept> {
  readonly #options: NamespaceWatchOptions<T, Kept>;
  readonly #open = new Map<string, Open<Kept>>();

  constructor(options: NamespaceWatchOptions<T, Kept>) {
    this.#options = options;
    options.signal.addEventListener('abort', () => this.#open.forEach(({ stop }) => stop.abort()));
  }

  /** Undefined until the namespace has been listed. The list stays the same object until something changes. */
  of(namespace: string): Kept[] | undefined {
    const open = this.#open.get(namespace);
    return open?.listed ? (open.all ??= [...open.byName.values()]) : undefined;
  }

  /** Returns whether the watch is open afterwards. */
  need(namespace: string, isNeeded: boolean): boolean {
    const open = this.#open.get(namespace) ?? (isNeeded ? this.#start(namespace) : undefined);
    if (!open) return false;
    if (isNeeded) open.neededAt = performance.now();
    if (performance.now() - open.neededAt < LINGER_MS) return true;
    open.stop.abort();
    this.#open.delete(namespace);
    return false;
  }

  #start(namespace: string): Open<Kept> {
    const { watches, resource, fieldSelector } = this.#options;
    const open: Open<Kept> = { stop: new AbortController(), byName: new Map(), listed: false, neededAt: 0 };
    const set = (name: string, kept: Kept | undefined): void => {
      if (kept) open.byName.set(name, kept);
      else open.byName.delete(name);
      open.all = undefined;
      if (open.listed) this.#options.onChange(namespace);
    };
    const { synced } = watches.start<T>({
      resource,
      namespace,
      fieldSelector,
      signal: open.stop.signal,
      onChange: (object) => set(object.metadata.name ?? '', this.#options.reduce(object)),
      onDelete: ({ name }) => set(name, undefined),
    });
    void synced.then(() => {
      open.listed = true;
      this.#options.onChange(namespace);
    });
    this.#open.set(namespace, open);
    return open;
  }
}
