// Pinning edits neither the workload nor its sources, so no deploy tool has anything to correct or to prune.
import { afterAll, describe, expect, test } from 'vitest';
import { startArgoCd } from '../support/argo-cd.ts';
import { eventOf, rollsTo } from '../support/delivery.ts';
import { hasFlux, startFlux } from '../support/flux.ts';
import { configMap, deployment, HELM_VERSIONS, installEvenkeel, startCluster } from '../support/index.ts';
import { copiesIn, PIN, podsHave, valueIn } from '../support/pins.ts';

const cluster = await startCluster();
afterAll(() => cluster.stop());
const [argo, flux] = await Promise.all([startArgoCd(cluster), hasFlux ? startFlux(cluster) : undefined]);
await installEvenkeel(cluster, { patient: true, values: { pinConfig: true }, flags: ['--min-interval=0'] });

const chart = (a, image) => [configMap('app', { a }), deployment('web', { configMaps: ['app'], image })];

/** `reconcile` has the tool compare the cluster with what it deployed, and correct any difference. */
async function play(ns, { deploy, reconcile }) {
  ns.behave((pod) => (valueIn(pod) === 'bad' ? 'fail' : 'run'));
  await deploy(chart('1', 'app:1'));
  await podsHave(ns, ['1']);
  await deploy(chart('2', 'app:2'));
  await podsHave(ns, ['2']);
  await ns.allRolledOut();
  const copies = await copiesIn(ns);
  expect(copies.map(({ data }) => data.a).toSorted()).toEqual(['1', '2']);
  await reconcile();
  await rollsTo(ns, 1);
  expect(await copiesIn(ns)).toEqual(copies);
  expect(ns.started().map(({ config }) => Object.keys(config)[0])).toEqual([
    expect.stringMatching(/^configmap\/app-/),
    expect.stringMatching(/^configmap\/app-/),
  ]);

  await deploy(chart('bad', 'app:2'));
  await eventOf(ns, 'ConfigUndone');
  await reconcile();
  await rollsTo(ns, 3);
  await podsHave(ns, ['2']);
  await deploy(chart('3', 'app:2'));
  await podsHave(ns, ['3']);
  await rollsTo(ns, 4);
}

describe.concurrent('config and image roll once together, nothing drifts, and an undo stands', () => {
  test.for(HELM_VERSIONS)('under Helm %i', async (helm) => {
    const ns = await cluster.namespace({ annotations: PIN });
    let last;
    const deploy = (manifests) => ns.release((last = manifests), { helm });
    await play(ns, { deploy, reconcile: () => deploy(last) });
    await ns.helm(helm, ['rollback', 'rel', '1']);
    await podsHave(ns, ['1']);
    await rollsTo(ns, 5);
  });

  test('under Argo CD with pruning and self-heal', async () => {
    const ns = await cluster.namespace({ annotations: PIN });
    const app = await argo.application(ns, { automated: true });
    await play(ns, {
      async deploy(manifests) {
        await app.commit(manifests);
        await app.synced();
      },
      reconcile: async () => expect(await app.syncStatus()).toBe('Synced'),
    });
  });

  test.skipIf(!flux)('under Flux with drift detection (needs its controllers on the PATH)', async () => {
    const ns = await cluster.namespace({ annotations: PIN });
    const release = await flux.release(ns, { driftDetection: { mode: 'enabled' } });
    await play(ns, {
      deploy: async (manifests) => expect(await release.deploy(manifests)).toBe('ready'),
      reconcile: () => release.reconcile(),
    });
  });
});
