// A replica answers the paths that its webhook configuration names, whoever wrote them, and no others.
import { setTimeout as sleep } from 'node:timers/promises';
import type { WebhookConfiguration } from './ca-bundle.ts';
import { pathIn } from './webhook-path.ts';

/** The API servers and the replicas each hear of a new path from a watch of their own, so either may be behind. */
const API_SERVER_LAG_MS = 5000;
const OWN_LAG_MS = 500;
const POLL_MS = 25;
const MAX_WAITING = 1024;

export class NamedPaths {
  /** By path: until when it is answered. */
  readonly #until = new Map<string, number>();
  readonly #now: () => number;
  #waiting = 0;

  constructor(now: () => number = () => performance.now()) {
    this.#now = now;
  }

  /** Takes each version of the configuration in turn, and undefined when it is deleted. */
  update(configuration: WebhookConfiguration | undefined): void {
    const now = this.#now();
    for (const [path, until] of this.#until) {
      if (until < now) this.#until.delete(path);
      else this.#until.set(path, Math.min(until, now + API_SERVER_LAG_MS));
    }
    for (const webhook of configuration?.webhooks ?? []) {
      // The chart leaves out both the path and the caBundle, and no API server can call before it has the second.
      const path = pathIn(webhook);
      if (path !== '/' || webhook.clientConfig.caBundle) this.#until.set(path, Infinity);
    }
  }

  /** A path that is not known gets a moment in which to become so. */
  async includes(path: string): Promise<boolean> {
    const isNamed = (): boolean => this.#now() <= (this.#until.get(path) ?? -Infinity);
    if (this.#waiting >= MAX_WAITING) return isNamed();
    this.#waiting += 1;
    for (let waited = 0; waited < OWN_LAG_MS && !isNamed(); waited += POLL_MS) await sleep(POLL_MS);
    this.#waiting -= 1;
    return isNamed();
  }
}
