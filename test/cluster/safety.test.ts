// A config edit causes no outage: approval, the canary, repair, and the commands that go with them.
import { afterAll, describe, expect, test } from 'vitest';
import { servingPods } from '../support/bad-values.ts';
import { configOfPods, eventOf, rollsTo, runningWith } from '../support/delivery.ts';
import {
  configMap,
  deployment,
  eventually,
  HELM_VERSIONS,
  installEvenkeel,
  job,
  manifest,
  program,
  secret,
  settings,
  startCluster,
  statefulSet,
  toolPath,
} from '../support/index.ts';
import { attempt, edit, expectStatus, json, run, takeAdvice, viewerOf } from '../support/operator.ts';
import { tenantOf } from '../support/tenant.ts';

const cluster = await startCluster();
afterAll(() => cluster.stop());
const evenkeel = await installEvenkeel(cluster, {
  patient: true,
  values: { runCronJobs: true },
  flags: ['--min-interval=0'],
});

const app = (a) => configMap('app', { a });
const login = (password) => secret('login', { password });
const uses = (own = {}, more = {}) => ({ configMaps: ['app'], annotations: settings(own), ...more });
const RECREATE = { spec: { strategy: { type: 'Recreate' } } };
const TWO = { spec: { replicas: 2 } };
const onBad = (ns, fate) => ns.behave(({ config }) => (config['configmap/app']?.a === 'bad' ? fate : 'run'));
const claim = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } };
const database = statefulSet('db', {
  secrets: ['login'],
  spec: { volumeClaimTemplates: [{ metadata: { name: 'data' }, spec: claim }] },
});
const client = deployment('web', { secrets: ['login'] });

describe.concurrent('approval', () => {
  test.for(HELM_VERSIONS)(
    'a password that each render makes anew restarts nothing (Helm %i)',
    async (helm) => {
      const ns = await cluster.namespace();
      await ns.release([login('1'), database, client], { helm });
      await ns.allRolledOut();
      const { stderr } = await ns.release([login('2'), database, client], { helm });
      expect(stderr).toContain(`evenkeel dismiss statefulset/db -n ${ns.name}`);
      await expectStatus(ns, { db: 'waiting approval', web: 'waiting order' });
      expect(await eventOf(ns, 'ApprovalNeeded', 'StatefulSet', 'db')).toMatch(
        /^Warning: .*put the old secret\/login back/,
      );
      expect(await ns.allSettledRollouts()).toEqual({ db: 0, web: 0 });

      await edit(ns, login('1'));
      await expectStatus(ns, { db: 'current', web: 'current' });
      expect(await ns.allSettledRollouts()).toEqual({ db: 0, web: 0 });
    },
  );

  test('once the database is dismissed, only its clients roll', async () => {
    const ns = await runningWith(cluster, login('1'), database, client);
    await edit(ns, login('2'));
    const message = await eventOf(ns, 'ApprovalNeeded', 'StatefulSet', 'db');
    const waited = await attempt(ns, 'wait deploy/web');
    expect([waited.code, waited.stderr]).toEqual([
      1,
      expect.stringContaining('statefulset/db not restarted yet'),
    ]);
    await takeAdvice(cluster, message, 'evenkeel dismiss');
    await run(ns, 'wait secret/login');
    expect(await ns.allSettledRollouts()).toEqual({ db: 0, web: 1 });
  });

  test.for([
    ['Deployment', deployment('web', uses({}, RECREATE))],
    ['StatefulSet', statefulSet('web', uses())],
  ])('a hand edit does not take down a %s until somebody approves', async ([kind, workload]) => {
    const ns = await runningWith(cluster, app('1'), workload);
    const title = `${kind.toLowerCase()}/web`;
    await edit(ns, app('2'));
    const message = await eventOf(ns, 'ApprovalNeeded', kind);
    expect(message).toMatch(/^Warning: .*would leave no pod Ready.*evenkeel.dev\/approval: never/);
    expect(await evenkeel.metric('evenkeel_waiting_workloads', { reason: 'approval' })).toBeGreaterThan(0);
    const viewer = await viewerOf(cluster, ns);
    await expectStatus(ns, { web: 'waiting approval' }, ...viewer);
    expect((await attempt(ns, `approve ${title}`, ...viewer)).stderr).toMatch(/forbidden/);
    await rollsTo(ns, 0, kind);

    await run(ns, `approve ${title}`, '--kubeconfig', await tenantOf(cluster, ns, ['get', 'patch']));
    await rollsTo(ns, 1, kind);
    expect((await run(ns, `history ${title}`)).stdout).toContain(
      `system:serviceaccount:${ns.name}:tenant-get-patch`,
    );

    await edit(ns, app('3'));
    await expectStatus(ns, { web: 'waiting approval' });
    await takeAdvice(cluster, message, 'evenkeel approve');
    await rollsTo(ns, 2, kind);
  });

  test('an approval does not cover a later change, and doctor lists the change that waits', async () => {
    const ns = await runningWith(cluster, app('1'), deployment('web', uses({}, RECREATE)));
    await run(ns, 'freeze --for 1h');
    await edit(ns, app('2'));
    await eventOf(ns, 'ApprovalNeeded');
    await run(ns, 'approve deploy/web');
    await expectStatus(ns, { web: 'waiting frozen' });
    await edit(ns, app('3'));
    await run(ns, 'thaw');
    await expectStatus(ns, { web: 'waiting approval' });
    await rollsTo(ns, 0);
    const { stdout } = await cluster.evenkeel(['doctor'], { mayFail: true });
    expect(stdout).toContain(
      `if ${ns.name} opts out or Evenkeel is removed, deployment/web never gets its change`,
    );
  });

  test('a budget that never allows a disruption counts as downtime where nothing can surge', async () => {
    const budget = {
      ...manifest('PodDisruptionBudget', 'keep'),
      spec: { maxUnavailable: 0, selector: { matchExpressions: [{ key: 'app', operator: 'Exists' }] } },
    };
    const ns = await runningWith(
      cluster,
      app('1'),
      budget,
      statefulSet('db', uses({}, TWO)),
      deployment('web', uses()),
    );
    await edit(ns, app('2'));
    expect(await eventOf(ns, 'ApprovalNeeded', 'StatefulSet', 'db')).toContain('PodDisruptionBudget keep');
    await rollsTo(ns, 1);
    await rollsTo(ns, 0, 'StatefulSet', 'db');
  });

  test('a release that changes its own ConfigMap has consented to the downtime', async () => {
    const ns = await cluster.namespace();
    await ns.release([app('1'), deployment('web', uses({}, RECREATE))]);
    await ns.allRolledOut();
    await ns.release([app('2'), deployment('web', uses({}, RECREATE))]);
    await rollsTo(ns, 1);
  });

  test('a pod that writes its own config is restarted twice', async () => {
    const ns = await runningWith(cluster, app('0'), deployment('web', uses()));
    const write = (a) => ns.api.patch('ConfigMap', 'app', { data: { a } }, { fieldManager: 'shop' });
    ns.behave(({ name }) => write(name).then(() => 'run'));
    await write('1');
    expect(await eventOf(ns, 'ApprovalNeeded')).toMatch(/^Warning: .*evenkeel.dev\/exclude: configmap\/app/);
    await rollsTo(ns, 2);
  });
});

describe.concurrent('the canary', () => {
  test('a value that crashes pods after they turn Ready reaches one workload', async () => {
    const names = ['a', 'b', 'c', 'd'];
    const ns = await runningWith(
      cluster,
      app('1'),
      ...names.map((name) => deployment(name, uses({ soak: '15s' }))),
    );
    onBad(ns, { crashesAfterMs: 2000 });
    await edit(ns, app('bad'));
    const waits = { b: 'waiting canary', c: 'waiting canary', d: 'waiting canary' };
    await expectStatus(ns, { a: 'stuck crashing', ...waits });
    const message = await eventOf(ns, 'RolloutQueued', 'Deployment', 'b');
    await takeAdvice(cluster, message, 'evenkeel explain');
    expect(await ns.allSettledRollouts()).toEqual({ a: 1, b: 0, c: 0, d: 0 });

    const { readers } = await json(ns, 'explain configmap/app');
    expect(readers.map(({ name, hasValue, ready }) => `${name} ${hasValue} ${ready}`)).toEqual([
      'a yes 0',
      'b no 1',
      'c no 1',
      'd no 1',
    ]);
    expect((await run(ns, 'status cm/app')).stdout).toMatch(
      /READY +HAS IT[^]*deployment\/b +waiting +1\/1 +no +canary/,
    );

    await edit(ns, app('2'));
    await eventually(async () => expect(await ns.allRollouts()).toEqual({ a: 2, b: 1, c: 1, d: 1 }));
    expect(await configOfPods(ns)).toEqual([{ 'configmap/app': { a: '2' } }]);
  });

  test('rollouts that a quota stops hold up nothing, and the message names the quota', async () => {
    const names = ['a', 'b', 'c', 'd', 'e'];
    const counted = { container: { resources: { requests: { cpu: '1m' } } } };
    const ns = await runningWith(
      cluster,
      app('1'),
      configMap('other', { a: '1' }),
      ...names.map((name) => deployment(name, uses({}, counted))),
      deployment('web', { configMaps: ['other'] }),
    );
    // The controller that counts usage does not run here. The API server enforces what the status says.
    const quota = { apiVersion: 'v1', kind: 'ResourceQuota' };
    const spec = { hard: { pods: '5' }, scopes: ['NotBestEffort'] };
    await ns.api.create({ ...quota, metadata: { name: 'paid' }, spec });
    await ns.api.patchStatus(quota, 'paid', { hard: spec.hard, used: spec.hard });
    await edit(ns, app('2'));
    const stuck = Object.fromEntries(names.map((name) => [name, 'stuck quota']));
    const [{ message }] = await expectStatus(ns, { ...stuck, web: 'current' });
    expect(message).toMatch(/ResourceQuota paid has no room.*Its config is not at fault/);
    expect((await takeAdvice(cluster, message, 'kubectl describe')).stdout).toContain('paid');
    await edit(ns, configMap('other', { a: '2' }));
    await rollsTo(ns, 1);
  });
});

describe.concurrent("a StatefulSet's pod that never turns Ready", () => {
  const db = statefulSet('db', uses({}, TWO));
  async function expectToHeal(ns, a) {
    await eventOf(ns, 'PodDeleted', 'StatefulSet', 'db');
    expect(await configOfPods(ns)).toEqual([{ 'configmap/app': { a } }]);
    await expectStatus(ns, { db: 'current' });
  }

  test('is replaced once the value is corrected', async () => {
    const ns = await runningWith(cluster, app('1'), db);
    onBad(ns, 'never-ready');
    await edit(ns, app('bad'));
    await eventually(() => ns.started('db').length === 3);
    await edit(ns, app('2'));
    await expectToHeal(ns, '2');
  });

  test.for(HELM_VERSIONS)('is replaced once Helm %i has rolled back', async (helm) => {
    const ns = await cluster.namespace();
    await ns.release([app('1'), db], { helm });
    await servingPods(ns);
    const first = (await ns.running('db')).find(({ name }) => name === 'db-0').pod.metadata.uid;
    onBad(ns, 'never-ready');
    await ns.release([app('bad'), db], { helm });
    await eventually(() => ns.started('db').length === 3);
    await ns.helm(helm, ['rollback', 'rel']);
    await expectToHeal(ns, '1');
    expect((await ns.api.get('Pod', 'db-0')).metadata.uid).toBe(first);
  });
});

describe.concurrent('around a change', () => {
  test('clients wait for the Job of a CronJob that they come after', async () => {
    const rotate = {
      ...manifest('CronJob', 'rotate', { annotations: settings({ 'on-change': 'run' }) }),
      spec: { schedule: '0 0 29 2 *', jobTemplate: { spec: job('rotate', { secrets: ['login'] }).spec } },
    };
    const annotations = settings({ after: 'cronjob/rotate, deployment/gone' });
    const ns = await runningWith(
      cluster,
      login('1'),
      rotate,
      deployment('web', { secrets: ['login'], annotations }),
    );
    const { promise: mayEnd, resolve: end } = Promise.withResolvers();
    ns.behave(({ owner }) => (owner?.kind === 'Job' ? mayEnd : 'run'));
    await edit(ns, login('2'));
    await eventually(async () => (await ns.api.list('Job')).length === 1);
    expect(await eventOf(ns, 'RolloutWaiting')).toContain('after cronjob/rotate');
    expect(await eventOf(ns, 'AfterMissing')).toMatch(/^Warning: .*deployment\/gone/);
    await rollsTo(ns, 0);
    end('run');
    await rollsTo(ns, 1);
  });

  test("wait ends only once the pods have the new value, with one namespace's rights", async () => {
    const ns = await runningWith(cluster, app('1'), deployment('web', uses({ delay: '5s' }, TWO)));
    const viewer = await viewerOf(cluster, ns);
    await edit(ns, app('2'));
    const { stdout } = await run(ns, 'wait configmap/app', ...viewer);
    expect((await ns.running('web')).map(({ config }) => config['configmap/app'].a)).toEqual(['2', '2']);
    expect(stdout).toContain("1 of 1 workloads has today's config");
    expect((await attempt(ns, 'wait deploy/wep', ...viewer)).code).toBe(2);
    expect((await attempt(ns, 'wait cm/ap', ...viewer)).code).toBe(2);
  });

  test('wait shows its progress on a terminal', async () => {
    const ns = await runningWith(cluster, app('1'), deployment('web', uses({ delay: '1h' })));
    await edit(ns, app('2'));
    await eventOf(ns, 'RolloutWaiting');
    const line = `stty cols 80; ${toolPath('node')} ${program} wait -n ${ns.name} --timeout 8s`;
    const options = { env: { KUBECONFIG: cluster.plane.kubeconfig, PATH: process.env.PATH }, mayFail: true };
    const { code, stdout } = await cluster.plane.sandbox.run('script', ['-qec', line, '/dev/null'], options);
    expect([code, stdout]).toEqual([
      1,
      expect.stringContaining('0/1 done, deployment/web is waiting (delay)'),
    ]);
  });

  test('an undo after a config change says that it undoes nothing', async () => {
    const ns = await runningWith(cluster, app('1'), deployment('web', uses()));
    await edit(ns, app('2'));
    await rollsTo(ns, 1);
    const { stderr } = await ns.kubectl(['rollout', 'undo', 'deployment/web']);
    expect(stderr).toContain('returns to the same image and the same config');
    expect(stderr).toContain(`kubectl rollout undo deployment/web -n ${ns.name} --to-revision=`);
  });
});
