import { messageOf } from '../model/errors.ts';
import type { Log } from '../telemetry/log.ts';
import { isRefusal, retryPauseMs } from './retry.ts';
import { RoundRobin } from './round-robin.ts';

export interface QueueOptions<K> {
  name: string;
  concurrency: number;
  work: (key: K) => Promise<void>;
  /** Tenants take turns, and none gets every worker. */
  tenantOf?: (key: K) => string;
  /** Whether a failure is unlikely to heal, and so gets minutes of back-off. A refusal, unless given. */
  lasts?: (error: unknown) => boolean;
  onFailure?: (key: K, error: unknown, failures: number) => void;
  log: Log;
  signal: AbortSignal;
}

/** Work by key, as in client-go: a key is queued once, never runs twice at a time, and is retried until it succeeds. */
export class WorkQueue<K extends string> {
  readonly #options: QueueOptions<K>;
  readonly #timers = new Map<K, { due: number; timer: NodeJS.Timeout }>();
  readonly #ready = new RoundRobin<K>();
  /** Taken only when nothing else may go, so that a sweep of the cluster does not hold up an edit. */
  readonly #background = new RoundRobin<K>();
  readonly #running = new Map<K, { tenant: string; background: boolean }>();
  readonly #failures = new Map<K, { count: number; since: number }>();

  constructor(options: QueueOptions<K>) {
    this.#options = options;
    options.signal.addEventListener('abort', () => this.#timers.forEach(({ timer }) => clearTimeout(timer)));
  }

  /** Of two times for one key, the earlier stands. */
  add(key: K, delayMs = 0): void {
    if (this.#options.signal.aborted) return;
    const due = performance.now() + delayMs;
    const pending = this.#timers.get(key);
    if (pending && pending.due <= due && delayMs > 0) return;
    this.#clearTimer(key);
    if (delayMs > 0) {
      // Node runs a timer at once if its delay does not fit 32 bits.
      this.#timers.set(key, { due, timer: setTimeout(() => this.add(key), Math.min(delayMs, 2 ** 31 - 1)) });
    } else {
      this.#background.delete(this.#tenantOf(key), key);
      this.#ready.add(this.#tenantOf(key), key);
      this.#dispatch();
    }
  }

  addInBackground(key: K): void {
    if (!this.#ready.has(this.#tenantOf(key), key)) this.#background.add(this.#tenantOf(key), key);
    this.#dispatch();
  }

  isRunning(key: K): boolean {
    return this.#running.has(key);
  }

  /** For a key whose object is gone, so that it does not sit out its back-off in memory. */
  forget(key: K): void {
    this.#clearTimer(key);
    this.#failures.delete(key);
  }

  /** An outage has ended, so no key has to sit out its back-off. */
  retryNow(): void {
    const keys = [...this.#failures.keys()];
    this.#failures.clear();
    for (const key of keys) this.add(key);
  }

  #tenantOf(key: K): string {
    return this.#options.tenantOf?.(key) ?? '';
  }

  #clearTimer(key: K): void {
    clearTimeout(this.#timers.get(key)?.timer);
    this.#timers.delete(key);
  }

  #dispatch(): void {
    const { concurrency, tenantOf, signal } = this.#options;
    // A quarter of the workers is kept from any one tenant, and from the background.
    const share = concurrency - Math.floor(concurrency / 4);
    const isIdle = (key: K): boolean => !this.#running.has(key);
    while (!signal.aborted && this.#running.size < concurrency) {
      const runs = [...this.#running.values()];
      const hasRoom = (tenant: string): boolean =>
        !tenantOf || runs.filter((run) => run.tenant === tenant).length < share;
      const ready = this.#ready.take(hasRoom, isIdle);
      const maySweep = runs.filter(({ background }) => background).length < share;
      const key = ready ?? (maySweep ? this.#background.take(hasRoom, isIdle) : undefined);
      if (key === undefined) return;
      void this.#run(key, ready === undefined);
    }
  }

  async #run(key: K, background: boolean): Promise<void> {
    this.#running.set(key, { tenant: this.#tenantOf(key), background });
    try {
      await this.#options.work(key);
      this.#failures.delete(key);
    } catch (error) {
      if (!this.#options.signal.aborted) this.#failed(key, error);
    } finally {
      this.#running.delete(key);
      this.#dispatch();
    }
  }

  #failed(key: K, error: unknown): void {
    const { name, log, lasts = isRefusal, onFailure } = this.#options;
    const { count, since } = this.#failures.get(key) ?? { count: 0, since: Date.now() };
    const failures = count + 1;
    this.#failures.set(key, { count: failures, since });
    log.warn({ key, failures, error: messageOf(error) }, `${name} failed, and will be retried`);
    this.add(key, retryPauseMs(failures, Date.now() - since, lasts(error)));
    onFailure?.(key, error, failures);
  }
}
