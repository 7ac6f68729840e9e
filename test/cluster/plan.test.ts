import { afterAll, describe, expect, test } from 'vitest';
import {
  configMap,
  corpusFile,
  deployment,
  eventually,
  hasCorpus,
  HELM_VERSIONS,
  installEvenkeel,
  secret,
  startCluster,
  statefulSet,
  toStream,
} from '../support/index.ts';
import { rollsTo } from '../support/delivery.ts';
import { tenantOf } from '../support/tenant.ts';

const cluster = await startCluster({ nodes: 1 });
afterAll(() => cluster.stop());
await installEvenkeel(cluster, { patient: true, flags: ['--min-interval=0'] });

async function plan(ns, manifests, ...flags) {
  const input = typeof manifests === 'string' ? manifests : toStream(manifests);
  const { stdout } = await cluster.evenkeel(['plan', '-', '-n', ns.name, '-o', 'json', ...flags], { input });
  return JSON.parse(stdout);
}

const named = (rows, column = 'rolls') =>
  rows
    .filter((row) => row[column])
    .map(({ name }) => name)
    .sort();

/** The workloads that really roll. It waits for those that are expected to, and then for any other. */
async function rolledBy(ns, upgrade, expected) {
  const before = await ns.allRollouts();
  await upgrade();
  const rolled = (after) =>
    Object.keys(before)
      .filter((name) => after[name] > before[name])
      .sort();
  await eventually(async () =>
    expect(rolled(await ns.allRollouts())).toEqual(expect.arrayContaining(expected)),
  );
  return rolled(await ns.allSettledRollouts());
}

async function versions(ns) {
  const lists = await Promise.all(['ConfigMap', 'Secret', 'Deployment'].map((kind) => ns.api.list(kind)));
  return lists.flat().map(({ metadata }) => [metadata.name, metadata.generation ?? metadata.resourceVersion]);
}

function chart(version, { level = 'info', env = ['A', 'B'] } = {}) {
  const labels = { 'helm.sh/chart': `app-${version}` };
  const container = {
    env: env.map((name) => ({ name, value: 'x' })),
    ports: [{ containerPort: 80 }],
    resources: { limits: { cpu: 0.5 } },
  };
  return [
    configMap('app', { level }, { labels }),
    secret('token', { a: 'b' }, { labels }),
    deployment('web', {
      configMaps: ['app'],
      podLabels: labels,
      podAnnotations: { 'checksum/config': `v${version}` },
    }),
    deployment('api', { secrets: ['token'], podLabels: labels, container }),
  ];
}

describe.each(HELM_VERSIONS)('under Helm %i', (helm) => {
  test.concurrent(
    'it foretells each upgrade, with and without the digest key, and writes nothing',
    async () => {
      const ns = await cluster.namespace();
      const tenant = ['--kubeconfig', await tenantOf(cluster, ns, ['get', 'list', 'patch'])];
      await ns.release(chart(1), { helm });
      await ns.apply(deployment('outsider', { configMaps: ['app'] }));
      // Fields that are not the chart's.
      await ns.kubectl(['rollout', 'restart', 'deployment/api']);
      await ns.kubectl(['set', 'env', 'deployment/api', 'DEBUG=1']);

      const steps = [
        [chart(1), [], []],
        [chart(2), [], ['api', 'web']],
        [chart(2), [], []],
        [chart(2, { env: ['A'] }), ['api'], ['api']],
        [chart(2, { env: ['A'], level: 'debug' }), ['outsider', 'web'], []],
      ];
      for (const [manifests, rolls, without] of steps) {
        const before = await versions(ns);
        for (const rows of await Promise.all([plan(ns, manifests), plan(ns, manifests, ...tenant)])) {
          expect([named(rows), named(rows, 'rollsWithoutEvenkeel')]).toEqual([rolls, without]);
        }
        expect(await versions(ns)).toEqual(before);
        expect(await rolledBy(ns, () => ns.release(manifests, { helm }), rolls)).toEqual(rolls);
      }
    },
  );
});

test.concurrent(
  'for what kubectl applied, it sees a removed key, keeps those of others, and holds no noise',
  async () => {
    const ns = await cluster.namespace();
    const files = (data, podLabels) => [
      configMap('app', data),
      deployment('web', { configMaps: ['app'], podLabels }),
    ];
    await ns.kubectl(['apply', '-f', '-'], { input: toStream(files({ a: '1', b: '2' }, { chart: 'v1' })) });
    await ns.allRolledOut();
    await ns.api.patch('ConfigMap', 'app', { data: { theirs: '3' } }, { fieldManager: 'operator' });
    await rollsTo(ns, 1);
    expect(named(await plan(ns, files({ a: '1', b: '2' }, { chart: 'v1' })))).toEqual([]);
    expect(named(await plan(ns, files({ a: '1' }, { chart: 'v1' })))).toEqual(['web']);
    expect(named(await plan(ns, files({ a: '1', b: '2' }, { chart: 'v2' })))).toEqual(['web']);
  },
);

test.concurrent('it foretells which restarts wait for approval', async () => {
  const ns = await cluster.namespace();
  const alone = { strategy: { type: 'Recreate' } };
  const release = (value) => [
    configMap('app', { value }),
    secret('token', { value }),
    deployment('web', { configMaps: ['app'], spec: alone }),
    deployment('api', { secrets: ['token'], spec: alone }),
  ];
  await ns.release(release('1'));
  await ns.apply(
    statefulSet('queue', { secrets: ['token'], spec: { replicas: 2 } }),
    {
      apiVersion: 'policy/v1',
      kind: 'PodDisruptionBudget',
      metadata: { name: 'queue' },
      spec: { maxUnavailable: 0, selector: { matchLabels: { app: 'queue' } } },
    },
    configMap('own', { value: '1' }),
    deployment('tool', { configMaps: ['own'], spec: alone }),
  );
  await ns.allRolledOut();

  const rows = await plan(ns, release('2'));
  expect([named(rows), named(rows, 'needsApproval')]).toEqual([
    ['api', 'queue', 'web'],
    ['api', 'queue'],
  ]);
  expect(named(await plan(ns, [configMap('own', { value: '2' })]), 'needsApproval')).toEqual(['tool']);

  const upgrade = async () => {
    await ns.release(release('2'));
    await ns.api.patch('ConfigMap', 'own', { data: { value: '2' } }, { fieldManager: 'kubectl' });
    await eventually(async () => {
      const events = await ns.api.list('Event', { fieldSelector: 'reason=ApprovalNeeded' });
      const waiting = new Set(events.map(({ involvedObject }) => involvedObject.name));
      expect(waiting).toEqual(new Set(['api', 'queue', 'tool']));
    });
  };
  expect(await rolledBy(ns, upgrade, ['web'])).toEqual(['web']);
});

test.concurrent('in a namespace that is not opted in, it says so and shows what would happen', async () => {
  const ns = await cluster.namespace({ optIn: false });
  await ns.release(chart(1));
  const input = toStream([...chart(2), deployment('extra')]);
  const { stdout, stderr } = await cluster.evenkeel(['plan', '-', '-n', ns.name], { input });
  expect(stderr).toContain(`namespace ${ns.name} is not opted in`);
  expect(stdout).toMatch(/deployment\/extra +- +- +is new\n\nRestarts: 0 of 3 with Evenkeel, 2 without/);
});

test.skipIf(!hasCorpus).concurrent('it foretells the steps of the Argo CD chart', async () => {
  const ns = await cluster.namespace({ name: 'argo-cd' });
  await ns.release(corpusFile('argo-cd', '1-base'), { helm: 3 });
  for (const [step, count, without] of [
    ['2-bump', 0, 7],
    ['3-change', 3, 3],
  ]) {
    const text = corpusFile('argo-cd', step);
    const rows = await plan(ns, text);
    expect([named(rows).length, named(rows, 'rollsWithoutEvenkeel').length]).toEqual([count, without]);
    expect(await rolledBy(ns, () => ns.release(text, { helm: 3 }), named(rows))).toEqual(named(rows));
  }
});

test.concurrent('an unreachable cluster and a denied request each get one line', async () => {
  const ns = await cluster.namespace();
  const server = `https://127.0.0.1:${await cluster.plane.addresses.freePort()}`;
  const causes = [
    [
      cluster.plane.writeKubeconfig({ token: 'none', server }),
      /^evenkeel: cannot reach the API server at .*\n$/,
    ],
    [await tenantOf(cluster, ns, ['watch']), /^evenkeel: .* is forbidden: .*\n$/],
  ];
  for (const [kubeconfig, stderr] of causes) {
    const args = ['plan', '-', '-n', ns.name, '--kubeconfig', kubeconfig];
    const result = await cluster.evenkeel(args, { input: toStream(chart(1)), mayFail: true });
    expect(result).toEqual({ code: 2, stdout: '', stderr: expect.stringMatching(stderr) });
  }
});
