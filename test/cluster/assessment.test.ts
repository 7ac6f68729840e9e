// How a workload stands: Events, metrics and the commands give one answer, and it is the true one.
import { afterAll, describe, expect, test } from 'vitest';
import { servingPods } from '../support/bad-values.ts';
import { adopted, configOfPods, eventOf, rollsTo, runningWith } from '../support/delivery.ts';
import {
  configMap,
  consistently,
  deployment,
  eventually,
  installEvenkeel,
  secret,
  settings,
  startCluster,
} from '../support/index.ts';
import { attempt, edit, expectStatus, json, run, takeAdvice, viewerOf } from '../support/operator.ts';
import { installOtherWebhook } from '../support/other-webhook.ts';
import { startReceiver } from '../support/receiver.ts';
import { tenantOf } from '../support/tenant.ts';

const cluster = await startCluster();
afterAll(() => cluster.stop());
const evenkeel = await installEvenkeel(cluster, { patient: true, flags: ['--min-interval=0'] });

const app = (a) => configMap('app', { a });
const web = (own = {}, more = {}, name = 'web') =>
  deployment(name, { configMaps: ['app'], annotations: settings(own), ...more });
const crashOnBad = (ns) => ns.behave(({ config }) => (config['configmap/app']?.a === 'bad' ? 'fail' : 'run'));

describe.concurrent('a rollout', () => {
  test('whose new pods crash is stuck at once, and everybody is told the same', async ({
    onTestFinished,
  }) => {
    const receiver = await startReceiver();
    onTestFinished(receiver.stop);
    await evenkeel.namespace.apply(secret('evenkeel-notifications', { shop: receiver.url }));
    const ns = await runningWith(cluster, app('1'), web());
    await cluster.namespace({ name: ns.name, annotations: settings({ channel: 'shop' }) });
    crashOnBad(ns);
    await edit(ns, app('bad'));

    const [{ message }] = await expectStatus(ns, { web: 'stuck crashing' }, ...(await viewerOf(cluster, ns)));
    expect(message).toContain('configmap/app');
    expect(await eventOf(ns, 'RolloutStuck')).toBe(`Warning: ${message}`);
    expect((await run(ns, 'explain deploy/web')).stdout).toContain(message);
    const waited = await attempt(ns, 'wait deploy/web');
    expect([waited.code, waited.stderr]).toEqual([1, expect.stringContaining(message)]);
    await eventually(() =>
      expect(receiver.received.map(({ body }) => JSON.parse(body))).toContainEqual(
        expect.objectContaining({ reason: 'RolloutStuck', message }),
      ),
    );
    await takeAdvice(cluster, message, 'kubectl describe');
  });

  test('is listed as stuck, also while a further change waits', async () => {
    const ns = await runningWith(cluster, app('1'), web());
    crashOnBad(ns);
    await edit(ns, app('bad'));
    await eventOf(ns, 'RolloutStuck');
    await run(ns, 'freeze --for 1h');
    await edit(ns, app('2'));
    const waiting = await eventOf(ns, 'RolloutWaiting');
    await expectStatus(ns, { web: 'stuck crashing' }, '--state', 'stuck');
    expect((await run(ns, 'status')).stdout).toContain('is frozen until');
    await takeAdvice(cluster, waiting, 'evenkeel thaw');
    await expectStatus(ns, { web: 'current' });
  });

  test('goes on until the old pods have gone, and only `after` waits for that', async () => {
    const slow = { pod: { terminationGracePeriodSeconds: 900 } };
    const ns = await runningWith(
      cluster,
      app('1'),
      web({}, slow, 'api'),
      web({ after: 'deployment/api' }, {}, 'late'),
      web({ 'max-rollouts': '1' }, { pod: { terminationGracePeriodSeconds: 0 } }),
    );
    const [old] = await ns.running('api');
    ns.drainFor(900_000);
    await edit(ns, app('2'));
    await expectStatus(ns, { api: 'rolling draining', late: 'waiting after', web: 'current' });
    expect((await attempt(ns, 'wait deploy/api --timeout 1s')).code).toBe(1);
    expect(await ns.allRollouts()).toEqual({ api: 1, late: 0, web: 1 });
    await ns.api.delete('Pod', old.name, { gracePeriodSeconds: '0' });
    await rollsTo(ns, 1, 'Deployment', 'late');
    await expectStatus(ns, { api: 'current', late: 'rolling draining', web: 'current' });
  });
});

describe.concurrent('in a freeze', () => {
  test("nobody can send a delivery under Evenkeel's name", async () => {
    const ns = await runningWith(cluster, app('1'), web());
    await run(ns, 'freeze --for 1h');
    await edit(ns, app('2'));
    await eventOf(ns, 'RolloutWaiting');
    // An approval shows the name of the config that waits.
    const { object } = await ns.api.patch('Deployment', 'web', {}, { fieldManager: 'evenkeel-approve' });
    const { config } = JSON.parse(object.metadata.annotations['evenkeel.dev/state']).approved;
    for (const fieldManager of ['evenkeel', `evenkeel:${config}`, `evenkeel:${config}:fix`])
      await ns.api.patch('Deployment', 'web', {}, { fieldManager });
    await rollsTo(ns, 0);
    await run(ns, 'thaw');
    await rollsTo(ns, 1);
  });

  test('a later webhook that writes the time into the pod template gets no chance to', async () => {
    let calls = 0;
    const writeTime = ({ spec }) => [
      {
        op: 'add',
        path: '/spec/template/metadata/annotations',
        value: { ...spec.template.metadata.annotations, at: `${Date.now()}-${++calls}` },
      },
    ];
    await installOtherWebhook(cluster, 'zz-clock', writeTime, 'IfNeeded');
    const ns = await cluster.namespace({ optIn: false });
    const restless = web({}, { labels: { webhook: 'zz-clock' } });
    await eventually(async () => (await ns.api.apply(restless, { dryRun: 'All' })) && calls > 0);
    await ns.apply(app('1'), restless);
    await servingPods(ns);
    await run(ns, 'freeze --for 1h');
    const before = calls;
    await cluster.api.patch('Namespace', ns.name, {
      metadata: { labels: { 'evenkeel.dev/enabled': 'true' } },
    });
    await eventually(() => calls > before, { what: 'the adoption' });
    await rollsTo(ns, 0);

    await edit(ns, app('2'));
    await eventOf(ns, 'RolloutWaiting');
    await rollsTo(ns, 0);
    await run(ns, 'thaw');
    await rollsTo(ns, 1);
    expect(await configOfPods(ns)).toEqual([{ 'configmap/app': { a: '2' } }]);
  });
});

describe("with one namespace's rights, an edit that Evenkeel has not seen is possibly stale", () => {
  async function running() {
    const ns = await runningWith(
      cluster,
      secret('login', { p: '1' }),
      deployment('web', { secrets: ['login'] }),
    );
    await adopted(ns);
    await servingPods(ns);
    const tenant = ['--kubeconfig', await tenantOf(cluster, ns, ['get', 'list', 'patch'])];
    await expectStatus(ns, { web: 'current' }, ...tenant);
    return { ns, tenant };
  }
  const neverCurrent = (ns, tenant) =>
    consistently(async () =>
      expect(await json(ns, 'status', ...tenant)).toMatchObject([{ state: 'possibly-stale' }]),
    );

  test('after the namespace has opted out', async () => {
    const { ns, tenant } = await running();
    await cluster.namespace({ name: ns.name, optIn: false });
    await eventually(async () => !(await evenkeel.acknowledges(ns.name)));
    await edit(ns, secret('login', { p: '2' }));
    await neverCurrent(ns, tenant);
    const [{ message }] = await json(ns, 'status', ...tenant);
    await takeAdvice(cluster, message, 'kubectl rollout restart');
    await rollsTo(ns, 1);
  });

  test('while Evenkeel is down', async () => {
    const { ns, tenant } = await running();
    await evenkeel.stop();
    await edit(ns, secret('login', { p: '2' }));
    await neverCurrent(ns, tenant);
    expect((await attempt(ns, 'wait --timeout 2s', ...tenant)).code).toBe(1);
    await evenkeel.start();
    await run(ns, 'wait', ...tenant);
    expect(await configOfPods(ns)).toEqual([{ 'secret/login': { p: '2' } }]);
  });
});
