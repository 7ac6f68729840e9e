// Rollouts that go wrong, and what becomes of the pods that were serving.
import { isDeepStrictEqual } from 'node:util';
import { configMap, deployment, settings } from './builders.ts';
import type { Cluster } from './cluster.ts';
import { eventually, quiet } from './eventually.ts';
import type { PodConfig } from './pod-config.ts';
import type { TestNamespace } from './test-namespace.ts';

export const BROKEN_IMAGE = 'example.com/app:broken-2';

/** A namespace whose pods fail when they have the broken image, or the value `bad` in their config. */
export async function fragileNamespace(cluster: Cluster): Promise<TestNamespace> {
  const ns = await cluster.namespace({ annotations: settings({ 'max-rollouts': '1', soak: '0' }) });
  ns.behave(({ pod, config }) => {
    const values = Object.values(config).flatMap((data) => Object.values(data));
    return pod.spec?.containers[0]?.image === BROKEN_IMAGE || values.includes('bad') ? 'fail' : 'run';
  });
  return ns;
}

/** Fills the only slot of a fragile namespace with a stuck rollout. Gives the function that frees it. */
export async function blockRollouts(ns: TestNamespace): Promise<() => Promise<void>> {
  await ns.apply(configMap('blocker', { a: 'good' }), deployment('blocker', { configMaps: ['blocker'] }));
  await ns.rolledOut('Deployment', 'blocker');
  await ns.apply(configMap('blocker', { a: 'bad' }));
  await eventually(() => ns.started('blocker').length === 2, { what: 'the stuck rollout' });
  return () => ns.api.delete('Deployment', 'blocker');
}

/** The UIDs of the pods of `web`, sorted. */
export async function podsOf(ns: TestNamespace): Promise<string[]> {
  return (await ns.running('web')).map(({ pod }) => pod.metadata!.uid!).toSorted();
}

/** `podsOf`, once the controller has had its time. */
export function settledPods(ns: TestNamespace): Promise<string[]> {
  return quiet(() => podsOf(ns));
}

/**
 * `podsOf`, once all is rolled out and the clock has moved on. Kubernetes keeps whole seconds, so Evenkeel
 * cannot tell whether a start or a write came first when they are less than a second apart.
 */
export async function servingPods(ns: TestNamespace): Promise<string[]> {
  await ns.allRolledOut();
  const latest = Math.max(...ns.started().map(({ startedAt }) => startedAt));
  await eventually(() => Date.now() > latest + 2000);
  return podsOf(ns);
}

/** Waits until `web` has pods, and all of them started with this config. */
export async function expectPodsToHold(ns: TestNamespace, expected: PodConfig): Promise<void> {
  await eventually(
    async () => {
      const held = (await ns.running('web')).map(({ config }) => config);
      if (held.length === 0 || !held.every((config) => isDeepStrictEqual(config, expected)))
        throw new Error(`they hold ${JSON.stringify(held)}`);
    },
    { what: `the pods of ${ns.name}/web to hold ${JSON.stringify(expected)}` },
  );
}
