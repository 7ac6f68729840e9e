import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished } from 'vitest';
import { ApiError } from './api.ts';
import { configMap, deployment, secret, settings } from './builders.ts';
import type { Cluster } from './cluster.ts';
import { eventually } from './eventually.ts';
import type { TestNamespace } from './test-namespace.ts';

/**
 * Writes that go on through a fault, to three Deployments. `steady` is applied over and over and has no cause
 * to roll. The Secret of `busy` changes all the time. The ConfigMap of `edited` changes when the test says so.
 * Nothing but the controller writes the last two.
 */
export class Traffic {
  readonly ns: TestNamespace;
  /** The warnings of each write to `steady`. An answer from Evenkeel has at least one. */
  readonly answers: string[][] = [];
  readonly #failures: unknown[] = [];
  #writing: Promise<void> | undefined;
  #stopped = false;
  #edits = 0;
  #rotations = 0;

  private constructor(ns: TestNamespace) {
    this.ns = ns;
  }

  static async start(cluster: Cluster): Promise<Traffic> {
    const traffic = new Traffic(await cluster.namespace({ annotations: settings({ approval: 'never' }) }));
    await traffic.ns.apply(
      configMap('steady', { a: '0' }),
      configMap('edited', { a: '0' }),
      secret('busy', { a: '0' }),
      deployment('steady', { configMaps: ['steady'] }),
      deployment('edited', { configMaps: ['edited'] }),
      deployment('busy', { secrets: ['busy'] }),
    );
    await traffic.ns.allRolledOut();
    traffic.#writing = traffic.#write();
    onTestFinished(() => traffic.#stop());
    await traffic.writes(1);
    return traffic;
  }

  /** The answers to the next few writes. */
  async writes(count: number): Promise<string[][]> {
    // One may be under way already.
    const from = this.answers.length + 1;
    await eventually(() => this.answers.length >= from + count, { what: `${count} more writes` });
    return this.answers.slice(from, from + count);
  }

  async edit(): Promise<void> {
    await this.ns.apply(configMap('edited', { a: String(++this.#edits) }));
  }

  /** Waits for the pods of `edited` to hold the last edit. */
  delivered(): Promise<void> {
    return this.#podsHold('edited', { 'configmap/edited': { a: String(this.#edits) } });
  }

  /** No write was blocked, no change was lost, and nothing rolled without a cause. */
  async endsWell({ apiServerWasDown = false } = {}): Promise<void> {
    await this.#stop();
    const blocked = (error: unknown): boolean =>
      !apiServerWasDown || (error instanceof ApiError && /webhook/i.test(error.message));
    expect(this.#failures.filter(blocked)).toEqual([]);
    await this.delivered();
    const { data } = await this.ns.api.get('Secret', 'busy');
    await this.#podsHold('busy', { 'secret/busy': { a: atob(data!.a!) } });
    const { busy, ...others } = await this.ns.allSettledRollouts();
    expect(others).toMatchObject({ steady: 0, edited: this.#edits });
    expect(busy).toBeLessThanOrEqual(this.#rotations);
  }

  async #stop(): Promise<void> {
    this.#stopped = true;
    await this.#writing;
  }

  async #write(): Promise<void> {
    for (let round = 0; !this.#stopped; round++) {
      // The misspelt setting makes every answer carry a warning, which shows that the webhook was reached.
      const annotations = { round: String(round), 'evenkeel.dev/misspelt': '' };
      try {
        this.answers.push(await this.ns.apply(deployment('steady', { configMaps: ['steady'], annotations })));
        if (round % 3 === 0) await this.ns.apply(secret('busy', { a: String(++this.#rotations) }));
      } catch (error) {
        this.#failures.push(error);
      }
      await sleep(100);
    }
  }

  #podsHold(name: string, config: object): Promise<void> {
    return eventually(async () =>
      expect((await this.ns.running(name)).map((pod) => pod.config)).toEqual([config]),
    );
  }
}
