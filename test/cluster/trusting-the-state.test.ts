// No change is lost when a write gets past the webhook, the settings change, or the digest key does.
import { randomBytes } from 'node:crypto';
import { afterAll, describe, expect, test } from 'vitest';
import { blockRollouts, fragileNamespace, expectPodsToHold, servingPods } from '../support/bad-values.ts';
import { adopted, eventOf, rollsTo, runningWith, stateOf } from '../support/delivery.ts';
import { withoutController } from '../support/hooks.ts';
import {
  configMap,
  deployment,
  eventually,
  HELM_VERSIONS,
  installEvenkeel,
  secret,
  settings,
  startCluster,
  statefulSet,
  type HelmVersion,
  type TestNamespace,
} from '../support/index.ts';
import { json } from '../support/operator.ts';
import { releaseShop } from '../support/shop.ts';

const cluster = await startCluster({ nodes: 1 });
afterAll(() => cluster.stop());
const evenkeel = await installEvenkeel(cluster, { patient: true, flags: ['--min-interval=0'] });

const plain = (a: string) => [configMap('app', { a }), deployment('web', { configMaps: ['app'] })];
const replacing = (helm: HelmVersion) => ({
  helm,
  flags: helm === 3 ? ['--force'] : ['--force-replace', '--server-side=false'],
});

/** A release from before the opt-in has no stamp, so a replace does not restart it by dropping one. */
async function adoptedRelease(helm: HelmVersion) {
  const ns = await cluster.namespace({ optIn: false });
  await ns.release(plain('1'), replacing(helm));
  await servingPods(ns);
  await cluster.namespace({ name: ns.name });
  await adopted(ns);
  return ns;
}

describe.concurrent.each(HELM_VERSIONS)('under Helm %i', (helm) => {
  test.for(['may act', 'has to wait'])(
    'a held bump, a bad upgrade during an outage, a rollback: the pods get the good config, where the controller %s',
    async (controller) => {
      const ns = await fragileNamespace(cluster);
      if (controller === 'has to wait') await blockRollouts(ns);
      await releaseShop(ns, helm);
      await releaseShop(ns, helm, { version: 2 });
      expect(await ns.rollouts('Deployment', 'web')).toBe(0);
      await evenkeel.duringOutage(ns, async () => {
        await releaseShop(ns, helm, { version: 3, data: { a: 'wrong' } });
        await expectPodsToHold(ns, { 'configmap/app': { a: 'wrong' } });
      });
      await ns.helm(helm, ['rollback', 'rel']);
      await expectPodsToHold(ns, { 'configmap/app': { a: '1' } });
    },
  );

  test('a forced upgrade with new config during an outage: 1', async () => {
    const ns = await adoptedRelease(helm);
    await evenkeel.duringOutage(ns, () => ns.release(plain('2'), replacing(helm)));
    await rollsTo(ns, 1);
    await expectPodsToHold(ns, { 'configmap/app': { a: '2' } });
  });

  test('the same for a workload that the loss of its stamp restarts: 1', async () => {
    const ns = await cluster.namespace();
    await ns.release(plain('1'), replacing(helm));
    await servingPods(ns);
    ns.delayStarts(2000);
    await evenkeel.duringOutage(ns, () => ns.release(plain('2'), replacing(helm)));
    await expectPodsToHold(ns, { 'configmap/app': { a: '2' } });
    await adopted(ns);
    await rollsTo(ns, 1);
  });

  test('a forced upgrade with the same config during an outage: 0', async () => {
    const ns = await adoptedRelease(helm);
    await evenkeel.duringOutage(ns, () => ns.release(plain('1'), replacing(helm)));
    await adopted(ns);
    await rollsTo(ns, 0);
  });

  test.for([
    ['changes a key and excludes another', 1, 0, { a: '2', b: '1' }],
    ['does so in a ConfigMap of 2,000 keys', 1, 2000, { a: '2', b: '1' }],
    ['changes a key and excludes that key', 0, 0, { a: '1', b: '2' }],
  ] as const)('one upgrade %s: %i', async ([, rollouts, keys, data]) => {
    const ns = await cluster.namespace();
    const filler = Object.fromEntries(Array.from({ length: keys }, (_, index) => [`key-${index}`, 'x']));
    await releaseShop(ns, helm, { checksum: false, data: { ...filler, a: '1', b: '1' } });
    await ns.allRolledOut();
    const annotations = settings({ exclude: 'configmap/app/b' });
    await releaseShop(ns, helm, { checksum: false, data: { ...filler, ...data }, annotations });
    await rollsTo(ns, rollouts);
  });
});

test('a forced upgrade with new config while no replica runs: 1, from the state on the ReplicaSet', async () => {
  const ns = await adoptedRelease(3);
  await eventually(async () =>
    JSON.stringify(await ns.api.list('ReplicaSet')).includes('evenkeel.dev/state'),
  );
  await evenkeel.stop();
  await ns.release(plain('2'), replacing(3)).finally(() => evenkeel.start());
  await rollsTo(ns, 1);
  await expectPodsToHold(ns, { 'configmap/app': { a: '2' } });
});

describe('the digest key', () => {
  const tls = (a: string) => secret('tls', { a });
  const consumers = [
    deployment('web', { secrets: ['tls'] }),
    statefulSet('db', { secrets: ['tls'], spec: { replicas: 2 } }),
  ];
  const replaceKey = () =>
    evenkeel.namespace.api.patch('Secret', 'evenkeel-key', {
      data: { key: randomBytes(32).toString('base64') },
    });
  const rollsOnce = async (ns: TestNamespace) => {
    await eventually(async () => expect(await ns.allRollouts()).toMatchObject({ web: 1, db: 1 }));
    expect(await ns.allSettledRollouts()).toMatchObject({ web: 1, db: 1 });
  };
  const running = () => runningWith(cluster, tls('1'), ...consumers);

  test('is replaced: nothing restarts, and a change before, during or after that is delivered once', async () => {
    const [during, after, before] = await Promise.all([running(), running(), fragileNamespace(cluster)]);
    await before.apply(tls('1'), ...consumers);
    await before.allRolledOut();
    const unblock = await blockRollouts(before);
    await before.apply(tls('2'));
    await eventOf(before, 'RolloutQueued', 'StatefulSet', 'db');

    await Promise.all([replaceKey(), during.apply(tls('2'))]);
    expect(await after.allSettledRollouts()).toEqual({ web: 0, db: 0 });
    // The old key has to outlast the process that knew it.
    await evenkeel.stop();
    await evenkeel.start();
    await unblock();
    await after.apply(tls('2'));
    await Promise.all([before, during, after].map(rollsOnce));
  });

  test('is lost: nothing restarts, what may be stale says so, and the next change is delivered', async () => {
    const [calm, edited] = await Promise.all([running(), running()]);
    await servingPods(edited);
    await evenkeel.stop();
    await evenkeel.namespace.api.delete('Secret', 'evenkeel-key');
    await edited.apply(tls('2'));
    const lost = (await stateOf(edited)).key;
    const states = async (ns: TestNamespace) => (await json(ns, 'status')).map(({ state }) => state);

    // The webhook answers, and no controller has yet adopted the workloads under the new key.
    await withoutController(evenkeel, async () => {
      await evenkeel.start();
      expect(await states(edited)).toEqual(['possibly-stale', 'possibly-stale']);
    });
    for (const ns of [calm, edited])
      for (const { kind, name } of await ns.workloads())
        await eventually(async () => (await stateOf(ns, kind, name)).key !== lost);

    for (const counts of await Promise.all([calm, edited].map((ns) => ns.allSettledRollouts())))
      expect(counts).toEqual({ web: 0, db: 0 });
    expect(await states(edited)).toEqual(['possibly-stale', 'possibly-stale']);
    await Promise.all([calm, edited].map((ns) => ns.apply(tls('3')).then(() => rollsOnce(ns))));
  });
});
