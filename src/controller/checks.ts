// A write that changes nothing for the pods leaves no trace on the workloads, and neither does one that Evenkeel
// never saw. Somebody who may only view the namespace cannot tell the two apart, so one Event there says up to
// when every write has been looked at.
import { CHECKED } from '../model/published-wait.ts';
import type { Log } from '../telemetry/log.ts';
import type { EventSink } from './events.ts';
import { WorkQueue } from './queue.ts';

export interface ChecksOptions {
  events: EventSink;
  /** Undefined for a namespace that is not served. */
  uidOf(namespace: string): string | undefined;
  isUpToDate(namespace: string): boolean;
  log: Log;
  signal: AbortSignal;
}

/** Kubernetes cuts the time of a write to the second, and a check must be later than that for certain. */
const AFTER_MS = 2000;
/** Kubernetes deletes an Event an hour after its last write. */
const REFRESH_MS = 1_800_000;
const TEXT =
  'Evenkeel has looked at the latest writes to the config of this namespace. Any that needs a restart has an Event of its own';

export class Checks {
  readonly #queue: WorkQueue<string>;
  readonly #counts = new Map<string, number>();

  constructor(options: ChecksOptions) {
    const work = async (namespace: string): Promise<void> => {
      const uid = options.uidOf(namespace);
      if (uid === undefined) return void this.#counts.delete(namespace);
      if (!options.isUpToDate(namespace)) return this.owe(namespace);
      const count = (this.#counts.get(namespace) ?? 0) + 1;
      this.#counts.set(namespace, count);
      const subject = {
        apiVersion: 'v1',
        kind: 'Namespace',
        namespace,
        name: namespace,
        uid,
        channel: 'none',
      };
      const wait = { reason: CHECKED, sources: [], since: Date.now() };
      options.events.refresh(subject, { reason: 'ConfigChecked', text: TEXT, wait }, undefined, count);
      this.#queue.add(namespace, REFRESH_MS);
    };
    this.#queue = new WorkQueue({ ...options, name: 'check', concurrency: 1, work });
  }

  owe(namespace: string): void {
    this.#queue.add(namespace, AFTER_MS);
  }
}
