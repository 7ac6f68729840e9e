/**
 * One story on the cluster in memory, with the real webhook and controller and one opted-in namespace.
 *
 *     test('an edit restarts its consumer', () =>
 *       scenario({ flags: ['--min-interval=0'] }, async (world) => {
 *         await world.ns.apply(configMap('app', { a: '1' }), deployment('web', { configMaps: ['app'] }));
 *         await pass(MINUTE);
 *         await world.ns.apply(configMap('app', { a: '2' }));
 *         await pass(MINUTE);
 *         expect(world.rollouts).toEqual({ web: 1 });
 *       }));
 *
 * `ns.behave` decides how pods fare, as on a real control plane. MODEL_LOG=1 prints Evenkeel's log.
 */
import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { KubeClient } from '../../src/kube/client.ts';
import type { Cluster, NamespaceOptions, TestNamespace } from '../support/index.ts';
import type { ApiServer, Call } from './api-server.ts';
import { inFakeTime } from './clock.ts';
import { startMemoryCluster, type MemoryCluster } from './cluster.ts';
import { ACCOUNT, HOME, MemoryEvenkeel, transportTo } from './evenkeel.ts';
import type { Stored } from './fields.ts';
import { isReady } from './pods.ts';
import type { Store } from './store.ts';

export { setClock } from './clock.ts';
export const MINUTE = 60_000;
export const HOUR = 60 * MINUTE;
export const pass = (ms: number): Promise<void> => sleep(ms);

export interface ScenarioOptions {
  /** Those of `evenkeel serve`. */
  flags?: string[];
  /** Varies the delays. Without it they are a few milliseconds, and fixed. */
  seed?: number;
  /** The time at which it begins. */
  start?: string;
  /** The namespace is named `shop` unless this says otherwise. */
  namespace?: NamespaceOptions;
}

/** It fails if Evenkeel has logged an error. A story that expects one takes it out of `evenkeel.errors`. */
export function scenario(options: ScenarioOptions, story: (world: World) => Promise<unknown>): Promise<void> {
  return inFakeTime(async () => {
    const memory = await startMemoryCluster(options.seed);
    await memory.cluster.namespace({ name: HOME, optIn: false });
    const evenkeel = new MemoryEvenkeel(memory.server, options.flags ?? []);
    await evenkeel.start();
    const ns = await memory.cluster.namespace({ name: 'shop', ...options.namespace });
    await story(new World(memory, evenkeel, ns)).finally(() => {
      evenkeel.stop();
      return memory.cluster.stop();
    });
    if (evenkeel.errors.length > 0) throw new Error(`Evenkeel failed: ${evenkeel.errors.join('\n')}`);
  }, options.start);
}

export class World {
  readonly cluster: Cluster;
  readonly server: ApiServer;
  readonly store: Store;
  readonly evenkeel: MemoryEvenkeel;
  readonly ns: TestNamespace;
  /** By the workload's name: the times at which its pod template changed. */
  readonly rolledAt: Record<string, number[]> = {};
  /** Evenkeel's calls, apart from its watches. */
  readonly calls: Call[] = [];

  constructor({ cluster, server, store }: MemoryCluster, evenkeel: MemoryEvenkeel, ns: TestNamespace) {
    [this.cluster, this.server, this.store, this.evenkeel, this.ns] = [cluster, server, store, evenkeel, ns];
    server.beforeCall.add((call) => call.user === ACCOUNT && this.calls.push(call));
    store.listeners.add(({ plural, before, after }) => {
      if (after?.metadata.namespace !== ns.name || !/^(deployment|statefulset|daemonset)s$/.test(plural))
        return;
      const times = (this.rolledAt[after.metadata.name] ??= []);
      if (before && !isDeepStrictEqual(before.spec.template, after.spec.template)) times.push(Date.now());
    });
  }

  get rollouts(): Record<string, number> {
    return Object.fromEntries(Object.entries(this.rolledAt).map(([name, times]) => [name, times.length]));
  }

  /** Evenkeel's Events, or those with one reason, as `NAME REASON: MESSAGE`. */
  events(reason?: string): string[] {
    return this.store
      .list('events', this.ns.name)
      .filter((event) => event.source?.component === 'evenkeel' && (!reason || event.reason === reason))
      .map((event) => `${event.involvedObject.name} ${event.reason}: ${event.message}`);
  }

  /** With those that are still in their grace period. */
  pods(workload: string): Stored[] {
    return this.store.list('pods', this.ns.name).filter(({ metadata }) => metadata.labels?.app === workload);
  }

  ready(workload: string): number {
    return this.pods(workload).filter(isReady).length;
  }

  /** The product's own client, for a command or for a write by somebody else. */
  clientOf(user: string): KubeClient {
    return new KubeClient(transportTo(this.server, user));
  }

  /** A new process takes over, and knows only what the cluster holds. */
  async failOver(): Promise<void> {
    this.evenkeel.stop();
    await this.evenkeel.start();
  }

  /**
   * Evenkeel's next call that matches has its effect on time, but its answer comes late. Resolves when that
   * answer sets out.
   */
  delayAnswer(matches: (call: Call) => boolean, ms: number): Promise<Call> {
    return new Promise((resolve) => {
      const hook = async (call: Call): Promise<void> => {
        if (call.user !== ACCOUNT || !matches(call)) return;
        this.server.beforeAnswer.delete(hook);
        resolve(call);
        await sleep(ms);
      };
      this.server.beforeAnswer.add(hook);
    });
  }

  /** From now on a pod takes this long to stop, whatever its grace period, as on a node that has hung. */
  podsStopIn(ms: number): void {
    this.server.beforeCall.add(
      ({ method, path, body, user }) =>
        !user &&
        method === 'DELETE' &&
        path.includes(`/${this.ns.name}/pods/`) &&
        body?.includes('"gracePeriodSeconds":0') &&
        sleep(ms),
    );
  }

  /** Sets the ResourceQuota `pods`. */
  async limitPods(count: number): Promise<void> {
    const quota = { apiVersion: 'v1', kind: 'ResourceQuota', metadata: { name: 'pods' } };
    await this.ns.apply({ ...quota, spec: { hard: { pods: String(count) } } } as typeof quota);
  }
}
