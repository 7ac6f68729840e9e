// Argo Rollouts' real controller makes the ReplicaSets and evicts the pods.
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { argoRollouts, ROLLOUT, startArgoRollouts } from '../support/argo-rollouts.ts';
import { eventOf } from '../support/delivery.ts';
import {
  configMap,
  deployment,
  eventually,
  HELM_VERSIONS,
  installEvenkeel,
  quiet,
  settings,
  startCluster,
  type Cluster,
  type TestNamespace,
} from '../support/index.ts';

function rollout(name: string, options = {}, canary = {}) {
  const { metadata, spec } = deployment(name, { configMaps: ['app'], ...options });
  return { ...ROLLOUT, metadata, spec: { ...spec, replicas: 2, strategy: { canary } } };
}

const STEP = { steps: [{ setWeight: 50 }, { pause: {} }], canaryMetadata: { labels: { role: 'canary' } } };

/** Argo Rollouts then adds a term to the pods of each ReplicaSet but the first. */
const APART = { antiAffinity: { preferredDuringSchedulingIgnoredDuringExecution: { weight: 1 } } };

const RESTART = { 'reloader.stakater.com/rollout-strategy': 'restart' };

const reaches = (ns: TestNamespace, phase: string, name = 'web') =>
  eventually(async () => {
    const { metadata, status } = await ns.api.get(ROLLOUT, name);
    expect([status?.phase, status?.observedGeneration]).toEqual([phase, String(metadata.generation)]);
  });

const valuesOfPods = async (ns: TestNamespace) =>
  (await ns.running()).map(({ config }) => config['configmap/app']?.a).sort();

const podsHave = (ns: TestNamespace, values: string[]) =>
  eventually(async () => expect(await valuesOfPods(ns)).toEqual(values));

const revisions = (ns: TestNamespace) =>
  quiet(
    async () => (await ns.api.list('ReplicaSet', { labelSelector: 'rollouts-pod-template-hash' })).length,
  );

describe.skipIf(!argoRollouts)('Argo Rollouts (needs rollouts-controller on the PATH)', () => {
  let cluster: Cluster;
  beforeAll(async () => {
    cluster = await startCluster();
    await installEvenkeel(cluster, { patient: true, flags: ['--min-interval=0', '--soak=0'] });
    await startArgoRollouts(cluster, argoRollouts);
  });
  afterAll(() => cluster.stop());

  test.concurrent('opting in restarts nothing, and a change waits at the canary step', async () => {
    const ns = await cluster.namespace({ optIn: false });
    await ns.apply(configMap('app', { a: '1' }), rollout('web', {}, STEP));
    await reaches(ns, 'Healthy');
    await cluster.namespace({ name: ns.name });
    await eventually(
      async () => 'evenkeel.dev/state' in (await ns.api.get(ROLLOUT, 'web')).metadata.annotations,
    );
    expect(await revisions(ns)).toBe(1);

    await ns.apply(configMap('app', { a: '2' }));
    await reaches(ns, 'Paused');
    await podsHave(ns, ['1', '2']);
    // The controller may write the pause once more, from its cache.
    const promoted = async () => {
      await ns.api.patchStatus(ROLLOUT, 'web', { pauseConditions: null });
      expect(await valuesOfPods(ns)).toEqual(['2', '2']);
    };
    await eventually(promoted, { intervalMs: 1000 });
    await reaches(ns, 'Healthy');
    expect(await revisions(ns)).toBe(2);
  });

  test.concurrent('rollout-strategy: restart replaces the pods and makes no revision', async () => {
    const ns = await cluster.namespace();
    await ns.apply(configMap('app', { a: '1' }), rollout('web', { annotations: RESTART }, STEP));
    await reaches(ns, 'Healthy');
    await ns.apply(configMap('app', { a: '2' }));
    await podsHave(ns, ['2', '2']);
    await reaches(ns, 'Healthy');
    expect([await revisions(ns), ns.started().length]).toEqual([1, 4]);
  });

  const borrowing = (name: string, options = {}, canary = {}, { annotations = {}, replicas = 2 } = {}) => [
    deployment(name, { configMaps: ['app'], spec: { replicas: 0 }, ...options }),
    {
      ...ROLLOUT,
      metadata: { name, annotations },
      spec: {
        replicas,
        workloadRef: { apiVersion: 'apps/v1', kind: 'Deployment', name },
        strategy: { canary },
      },
    },
  ];

  test.concurrent('with a workloadRef the pods restart once, and others wait for the Rollout', async () => {
    const ns = await cluster.namespace();
    const follower = deployment('next', {
      configMaps: ['app'],
      annotations: settings({ after: 'deployment/web' }),
    });
    await ns.apply(configMap('app', { a: '1' }), ...borrowing('web', {}, STEP), follower);
    await reaches(ns, 'Healthy');
    await podsHave(ns, ['1', '1', '1']);
    await ns.apply(configMap('app', { a: '2' }));
    await reaches(ns, 'Paused');
    expect(await ns.settledRollouts('Deployment', 'next')).toBe(0);
    await ns.api.patchStatus(ROLLOUT, 'web', { pauseConditions: null });
    await podsHave(ns, ['2', '2', '2']);
    expect([await revisions(ns), ns.started().length]).toEqual([2, 6]);
  });

  test.concurrent('rollout-strategy: restart with a workloadRef makes no revision either', async () => {
    const ns = await cluster.namespace();
    const [lender, borrower] = borrowing('web', {}, STEP, { annotations: RESTART });
    await ns.apply(configMap('app', { a: '1' }), lender);
    expect((await ns.api.create(borrower)).warnings).toEqual([]);
    await reaches(ns, 'Healthy');
    for (const a of ['2', '3']) {
      await ns.apply(configMap('app', { a }));
      await podsHave(ns, [a, a]);
      await reaches(ns, 'Healthy');
    }
    expect([await revisions(ns), ns.started().length]).toEqual([1, 6]);
  });

  test.concurrent('such a restart waits for approval where it would evict the only pod', async () => {
    const ns = await cluster.namespace();
    await ns.apply(
      configMap('app', { a: '1' }),
      ...borrowing('web', {}, {}, { annotations: RESTART, replicas: 1 }),
    );
    await reaches(ns, 'Healthy');
    await ns.apply(configMap('app', { a: '2' }));
    expect(await eventOf(ns, 'ApprovalNeeded')).toContain('would leave no pod Ready');
    expect(await valuesOfPods(ns)).toEqual(['1']);
    await ns.api.patch('Deployment', 'web', { metadata: { annotations: settings({ approval: 'never' }) } });
    await podsHave(ns, ['2']);
  });

  describe.each(HELM_VERSIONS)('under Helm %i', (helm) => {
    // The label makes Helm 3 write each Deployment too.
    const releaseOf = (ns: TestNamespace, workloads) => (a: string) =>
      ns.release([configMap('app', { a }), ...workloads({ labels: { a } })], { helm });

    test.concurrent(
      'an upgrade of the config restarts a borrower that asks for it, with no revision',
      async () => {
        const ns = await cluster.namespace();
        const release = releaseOf(ns, (meta) => borrowing('web', meta, STEP, { annotations: RESTART }));
        await release('1');
        await reaches(ns, 'Healthy');
        await release('2');
        await podsHave(ns, ['2', '2']);
        await reaches(ns, 'Healthy');
        expect([await revisions(ns), ns.started().length]).toEqual([1, 4]);
      },
    );

    // Helm writes the Deployments in the order of the manifests.
    test.concurrent.for([
      ['deployment/web', 'before'],
      ['deployment/web', 'behind'],
      ['rollout/web', 'behind'],
    ])('an upgrade keeps an after on %s, in a workload that is written %s it', async ([after, place]) => {
      const ns = await cluster.namespace();
      const release = releaseOf(ns, (meta) => {
        const next = deployment('next', { ...meta, configMaps: ['app'], annotations: settings({ after }) });
        return place === 'before'
          ? [next, ...borrowing('web', meta, STEP)]
          : [...borrowing('web', meta, STEP), next];
      });
      await release('1');
      await reaches(ns, 'Healthy');
      await podsHave(ns, ['1', '1', '1']);
      await release('2');
      await reaches(ns, 'Paused');
      await eventually(async () =>
        expect(JSON.stringify(await ns.events('Deployment', 'next'))).toContain(
          'restarts after deployment/web',
        ),
      );
      expect(await ns.settledRollouts('Deployment', 'next')).toBe(0);
      await ns.api.patchStatus(ROLLOUT, 'web', { pauseConditions: null });
      await podsHave(ns, ['2', '2', '2']);
      expect([await revisions(ns), ns.started().length]).toEqual([2, 6]);
    });

    test.concurrent.for([
      ['a Rollout', (options) => [rollout('web', options, APART)]],
      ['a Rollout with a workloadRef', (options) => borrowing('web', options, APART)],
    ])('%s keeps its pods through a bump, a broken upgrade and its rollback', async ([, make]) => {
      const ns = await cluster.namespace();
      ns.behave(({ pod }) => (pod.spec.containers[0].image === 'broken:1' ? 'fail' : 'run'));
      // Argo Rollouts writes `0.1` back as `100m`, which makes Helm 4 conflict with it, with or without Evenkeel.
      const flags = helm === 4 ? ['--force-conflicts'] : [];
      const chart = (version: string, a: string, image?: string) => {
        const labels = { 'helm.sh/chart': `app-${version}` };
        const podAnnotations = { 'checksum/config': `${version}-${a}` };
        // The API server gives a ReplicaSet's copy of this a divisor.
        const env = [{ name: 'CPU', valueFrom: { resourceFieldRef: { resource: 'requests.cpu' } } }];
        const container = { env, ports: [{ containerPort: 80 }], resources: { requests: { cpu: '0.1' } } };
        return [
          configMap('app', { a }, { labels }),
          ...make({ labels, podLabels: labels, podAnnotations, image, container }),
        ];
      };
      await ns.release(chart('0.9.0', '0'), { helm, flags });
      await reaches(ns, 'Healthy');
      await podsHave(ns, ['0', '0']);
      await ns.release(chart('1.0.0', '1'), { helm, flags });
      await reaches(ns, 'Healthy');
      await podsHave(ns, ['1', '1']);
      const first = await ns.running();
      await ns.release(chart('1.0.1', '1'), { helm, flags });
      expect(await revisions(ns)).toBe(2);

      await ns.release(chart('1.0.2', '2', 'broken:1'), { helm, flags });
      await eventually(() => ns.started().length === 5);
      await ns.helm(helm, ['rollback', 'rel', ...flags]);
      await podsHave(ns, ['1', '1']);
      expect([await revisions(ns), await ns.running()]).toEqual([3, first]);
    });
  });
});
