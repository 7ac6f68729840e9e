// Config revisions under Argo Rollouts' real controller.
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { argoRollouts, ROLLOUT, startArgoRollouts } from '../support/argo-rollouts.ts';
import {
  configMap,
  deployment,
  eventually,
  installEvenkeel,
  quiet,
  settings,
  startCluster,
  type Cluster,
} from '../support/index.ts';
import { PIN, podsHave, standsAs, valueIn } from '../support/pins.ts';

const strategy = {
  canary: { steps: [{ setWeight: 50 }, { pause: {} }], canaryMetadata: { labels: { role: 'canary' } } },
};
function rollout(options = {}) {
  const { metadata, spec } = deployment('web', { configMaps: ['app'], ...options });
  return [{ ...ROLLOUT, metadata, spec: { ...spec, replicas: 2, strategy } }];
}
const borrowing = () => [
  deployment('web', { configMaps: ['app'], spec: { replicas: 0 } }),
  {
    ...ROLLOUT,
    metadata: { name: 'web' },
    spec: { replicas: 2, workloadRef: { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web' }, strategy },
  },
];

const reaches = (ns, phase) =>
  eventually(async () => {
    const { metadata, status } = await ns.api.get(ROLLOUT, 'web');
    expect([status?.phase, status?.observedGeneration]).toEqual([phase, String(metadata.generation)]);
  });

/** Argo Rollouts can miss an abort that comes while it is writing the status itself. */
async function abort(ns) {
  await quiet(async () => (await ns.api.get(ROLLOUT, 'web')).metadata.resourceVersion);
  await ns.api.patchStatus(ROLLOUT, 'web', { abort: true });
}

describe.skipIf(!argoRollouts)('pinned Rollouts (needs rollouts-controller on the PATH)', () => {
  let cluster: Cluster;
  beforeAll(async () => {
    cluster = await startCluster();
    await Promise.all([
      installEvenkeel(cluster, { patient: true, values: { pinConfig: true }, flags: ['--min-interval=0'] }),
      startArgoRollouts(cluster, argoRollouts),
    ]);
  });
  afterAll(() => cluster.stop());

  async function running(manifests) {
    const ns = await cluster.namespace({ annotations: PIN });
    await ns.apply(configMap('app', { a: '1' }), ...manifests);
    await reaches(ns, 'Healthy');
    return ns;
  }

  test.concurrent.for([
    ['a Rollout', rollout],
    ['a Rollout with a workloadRef', borrowing],
  ])('the stable pods of %s never see the config of a canary that is aborted', async ([, make]) => {
    const ns = await running(make());
    await ns.apply(configMap('app', { a: 'wrong' }));
    await reaches(ns, 'Paused');
    await podsHave(ns, ['1', 'wrong']);
    await ns.api.delete('Pod', (await ns.running()).find((pod) => valueIn(pod) === '1').name);
    await eventually(() => ns.started().length === 4);

    await abort(ns);
    await podsHave(ns, ['1', '1']);
    await standsAs(ns, 'stuck/undone');
    await reaches(ns, 'Healthy');
    await quiet(async () => ns.started().length);
    expect(ns.started().filter((pod) => valueIn(pod) === 'wrong')).toHaveLength(1);

    await ns.apply(configMap('app', { a: '2' }));
    await podsHave(ns, ['1', '2']);
  });

  test.concurrent('an aborted image and its config leave the stable pods on theirs', async () => {
    const ns = await running(rollout());
    await ns.apply(configMap('app', { a: 'wrong' }), ...rollout({ image: 'app:2' }));
    await reaches(ns, 'Paused');
    await abort(ns);
    await reaches(ns, 'Degraded');
    await podsHave(ns, ['1', '1']);
  });

  test.concurrent('a restart by hand gives the pods today’s config', async () => {
    const ns = await running(rollout({ annotations: settings({ 'on-change': 'notify' }) }));
    await ns.apply(configMap('app', { a: '2' }));
    await standsAs(ns, 'stale/notify');
    await ns.api.patch(ROLLOUT, 'web', {
      spec: { restartAt: new Date().toISOString().replace(/\.\d+/, '') },
    });
    await podsHave(ns, ['2', '2']);
  });
});
