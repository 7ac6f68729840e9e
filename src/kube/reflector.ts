import { messageOf } from '../model/errors.ts';
import type { KubeObject } from '../model/objects.ts';
import type { Resource } from '../model/resource.ts';
import { failureOf, type Log } from '../telemetry/log.ts';
import { backoffMs, pause } from './backoff.ts';
import { ApiError, hasStatus, type KubeClient } from './client.ts';
import { pathOf } from './resources.ts';
import { Versions, type ObjectKey } from './versions.ts';

export interface ReflectorOptions<T> {
  client: KubeClient;
  resource: Resource;
  /** All namespaces, if left out. */
  namespace?: string;
  labelSelector?: string;
  fieldSelector?: string;
  metadataOnly?: boolean;
  /** Not even versions are kept. Every list then reports every object, and no deletion that the watch missed. */
  keepsNothing?: boolean;
  pageSize?: number;
  log: Log;
  signal: AbortSignal;
  /** How long the server keeps one watch open. A connection that outlasts this has gone silent. */
  watchSeconds?: number;
  /** An object is new or has changed. `seen` is `listed` during the first list. */
  onChange(object: T, seen: 'listed' | 'added' | 'modified', fromList?: boolean): void;
  /** `last` is the object's final form, unless the deletion was only noticed by a later list. */
  onDelete(key: ObjectKey, last?: T): void;
}

const WATCH_SECONDS = 60;
const MAX_BACKOFF_MS = 5000;
const MAX_RETRY_AFTER_MS = 60_000;

/**
 * Lists in pages, then watches from the list's version, until the signal aborts. It keeps each object's
 * version and nothing else, which is enough to tell what changed while a watch was down.
 */
export class Reflector<T extends KubeObject = KubeObject> {
  /** Resolves after the first full list. */
  readonly synced: Promise<void>;
  readonly resource: Resource;
  readonly #options: ReflectorOptions<T>;
  readonly #path: string;
  readonly #versions = new Versions();
  #resourceVersion: string | undefined;
  #listed = false;
  #healthy = false;

  constructor(options: ReflectorOptions<T>) {
    this.#options = options;
    this.resource = options.resource;
    this.#path = pathOf(options.resource, options.namespace);
    this.synced = new Promise((resolve) => void this.#run(resolve));
  }

  /** False from a failure until the server accepts a watch or a list again. */
  get healthy(): boolean {
    return this.#healthy;
  }

  async #run(onSynced: () => void): Promise<void> {
    const { signal, log } = this.#options;
    let failures = 0;
    while (!signal.aborted) {
      const started = Date.now();
      let retryAfterMs = 0;
      try {
        if (this.#resourceVersion === undefined) await this.#list();
        onSynced();
        if (!(await this.#watch()) && (await this.#isAheadOfServer())) this.#resourceVersion = undefined;
        failures = 0;
      } catch (error) {
        if (signal.aborted) return;
        if (mustList(error)) this.#resourceVersion = undefined;
        failures = Date.now() - started > MAX_BACKOFF_MS ? 1 : failures + 1;
        if (error instanceof ApiError) retryAfterMs = Math.min(error.retryAfterMs, MAX_RETRY_AFTER_MS);
        this.#healthy = false;
        log.warn({ path: this.#path, error: messageOf(error) }, 'watch interrupted');
      }
      // A server that ends each watch at once must not be asked in a tight loop.
      if (failures > 0 || Date.now() - started < 1000) {
        await pause(Math.max(retryAfterMs, backoffMs(Math.max(1, failures), MAX_BACKOFF_MS)), signal);
      }
    }
  }

  async #list(): Promise<void> {
    const { client, labelSelector, fieldSelector, metadataOnly, signal, pageSize = 100 } = this.#options;
    const query = { labelSelector, fieldSelector, limit: String(pageSize) };
    const gone = this.#versions.copy();
    let version: string | undefined;
    for await (const page of client.pages<T>(this.#path, { query, metadataOnly, signal })) {
      signal.throwIfAborted();
      for (const object of page.items ?? []) {
        gone.delete(keyOf(object));
        this.#changed(object, true);
      }
      version = page.metadata.resourceVersion;
    }
    for (const key of gone.keys()) this.#deleted(key);
    this.#resourceVersion = version;
    this.#listed = this.#healthy = true;
  }

  /** After etcd is restored from a backup, a watch from a version that is too new gets 200 and then silence. */
  async #isAheadOfServer(): Promise<boolean> {
    const { client, labelSelector, fieldSelector, signal } = this.#options;
    const query = { labelSelector, fieldSelector, limit: '1' };
    for await (const page of client.pages(this.#path, { query, metadataOnly: true, signal }))
      return Number(page.metadata.resourceVersion) < Number(this.#resourceVersion);
    return false;
  }

  /** False if the server sent nothing, not even a bookmark. */
  async #watch(): Promise<boolean> {
    const { client, labelSelector, fieldSelector, metadataOnly, signal } = this.#options;
    const seconds = this.#options.watchSeconds ?? WATCH_SECONDS;
    const events = await client.watch<T>(this.#path, {
      query: {
        labelSelector,
        fieldSelector,
        resourceVersion: this.#resourceVersion,
        timeoutSeconds: String(seconds),
      },
      metadataOnly,
      signal,
      timeoutMs: seconds * 1200,
    });
    this.#healthy = true;
    let heard = false;
    for await (const { type, object } of events) {
      heard = true;
      if (signal.aborted) break;
      if (type === 'DELETED') this.#deleted(keyOf(object), object);
      else if (type !== 'BOOKMARK') this.#changed(object);
      this.#resourceVersion = object.metadata.resourceVersion;
    }
    return heard;
  }

  #changed(object: T, fromList = false): void {
    const key = keyOf(object);
    const known = !this.#options.keepsNothing && this.#versions.set(key, object.metadata.resourceVersion);
    if (known === 'same') return;
    const seen = known === 'other' ? 'modified' : this.#listed ? 'added' : 'listed';
    this.#guarded(key, () => this.#options.onChange(object, seen, fromList));
  }

  #deleted(key: ObjectKey, last?: T): void {
    this.#versions.delete(key);
    this.#guarded(key, () => this.#options.onDelete(key, last));
  }

  /** One object that a handler cannot take must not stop the watch for all the others. */
  #guarded({ namespace, name }: ObjectKey, handle: () => void): void {
    try {
      handle();
    } catch (error) {
      const object = `${namespace}/${name}`;
      this.#options.log.error({ path: this.#path, object, ...failureOf(error) }, 'event not handled');
    }
  }
}

function keyOf({ metadata: { namespace = '', name = '' } }: KubeObject): ObjectKey {
  return { namespace, name };
}

/**
 * 410: our version is too old. 504: it is too new, as after etcd was restored from a backup. 500: the server
 * cannot get past some event, and would fail on it again each time that we resume from before it. A server that
 * could not be reached may be back from a restore, and may have passed our version again with other events.
 */
function mustList(error: unknown): boolean {
  return hasStatus(error, 410, 500, 504) || !(error instanceof ApiError);
}
