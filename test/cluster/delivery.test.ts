// The controller delivers config that is edited alone. Tests here never write a workload to make that happen.
import { afterAll, describe, expect, test } from 'vitest';
import {
  configMap,
  consistently,
  daemonSet,
  deployment,
  eventually,
  installEvenkeel,
  job,
  secret,
  settings,
  stampOf,
  startCluster,
  statefulSet,
  toStream,
  type WorkloadOptions,
} from '../support/index.ts';
import { adopted, configOfPods, eventOf, runningWith, stateOf, rollsTo } from '../support/delivery.ts';

const cluster = await startCluster();
afterAll(() => cluster.stop());
const evenkeel = await installEvenkeel(cluster, { patient: true, flags: ['--min-interval=0'] });

const app = (a: string) => configMap('app', { a });
const web = (options?: WorkloadOptions) => deployment('web', { configMaps: ['app'], ...options });

describe.concurrent('edits', () => {
  test.for([
    ['Deployment', deployment],
    ['StatefulSet', statefulSet],
    ['DaemonSet', daemonSet],
  ] as const)('a Secret edited alone rolls a %s once, with an Event that names it', async ([kind, build]) => {
    const workload = build('web', { secrets: ['tls'], annotations: settings({ approval: 'never' }) });
    const ns = await runningWith(cluster, secret('tls', { a: 'old' }), workload);
    await ns.apply(secret('tls', { a: 'new' }));
    await rollsTo(ns, 1, kind);
    expect(await configOfPods(ns)).toEqual([{ 'secret/tls': { a: 'new' } }]);
    expect(await eventOf(ns, 'ConfigChanged', kind)).toBe(
      `Normal: ${kind.toLowerCase()}/web restarts: secret/tls changed`,
    );
    const { managedFields } = (await ns.api.get(kind, 'web')).metadata!;
    expect(managedFields!.map(({ manager }) => manager).join()).not.toContain('evenkeel');
  });

  test('one apply changes a ConfigMap and the image: 1', async () => {
    const ns = await runningWith(cluster, app('1'), web());
    const input = toStream([app('2'), web({ image: 'example.com/app:2' })]);
    await ns.kubectl(['apply', '--server-side', '--force-conflicts', '--validate=false', '-f', '-'], {
      input,
    });
    await rollsTo(ns, 1);
    expect(await configOfPods(ns)).toEqual([{ 'configmap/app': { a: '2' } }]);
  });

  test('a ConfigMap and a Secret are edited together: 1', async () => {
    const ns = await runningWith(cluster, app('1'), secret('login', { a: '1' }), web({ secrets: ['login'] }));
    await Promise.all([ns.apply(app('2')), ns.apply(secret('login', { a: '2' }))]);
    await rollsTo(ns, 1);
    expect(await eventOf(ns, 'ConfigChanged')).toContain('configmap/app, secret/login changed');
  });

  test('a steady stream of edits does not postpone the rollout, and the last value arrives', async () => {
    const ns = await runningWith(cluster, app('0'), web());
    const first = stampOf(await ns.api.get('Deployment', 'web'));
    let value = 0;
    await eventually(async () => {
      await ns.apply(app(`${++value}`));
      return stampOf(await ns.api.get('Deployment', 'web')) !== first;
    });
    await ns.apply(app('last'));
    await eventually(async () =>
      expect(await configOfPods(ns)).toEqual([{ 'configmap/app': { a: 'last' } }]),
    );
  });

  test('a workload is created just after its config: 0', async () => {
    const ns = await runningWith(cluster, app('0'), app('1'), web());
    await consistently(async () => expect(await ns.rollouts('Deployment', 'web')).toBe(0));
    await rollsTo(ns, 0);
  });

  test('a key that the pod does not read changes: 0', async () => {
    const env = [{ name: 'A', valueFrom: { configMapKeyRef: { name: 'app', key: 'a' } } }];
    const witness = deployment('witness', { configMaps: ['app'] });
    const ns = await runningWith(cluster, app('1'), deployment('web', { container: { env } }), witness);
    await ns.apply(configMap('app', { a: '1', b: '2' }));
    await rollsTo(ns, 1, 'Deployment', 'witness');
    await rollsTo(ns, 0);
  });

  test.for([
    ['other data: 1', '2', 1],
    ['the same data: 0', '1', 0],
  ] as const)('a source is deleted, and created again with %s', async ([, value, expected]) => {
    const ns = await runningWith(cluster, app('1'), web());
    const none = async () => expect(await ns.rollouts('Deployment', 'web')).toBe(0);
    await ns.api.delete('ConfigMap', 'app');
    await consistently(none);
    await ns.apply(app(value));
    if (expected === 0) await consistently(none);
    await rollsTo(ns, expected);
    expect(await configOfPods(ns)).toEqual([{ 'configmap/app': { a: value } }]);
  });

  test('a required Secret appears after its pods: 0, and its next change is delivered', async () => {
    const ns = await cluster.namespace();
    await ns.apply(deployment('web', { secrets: ['tls'] }));
    await ns.rollouts('Deployment', 'web');
    await ns.apply(secret('tls', { a: '1' }));
    await eventually(async () => expect((await stateOf(ns)).sources!['secret/tls']!.digest).toBeTruthy());
    expect(await configOfPods(ns)).toEqual([{ 'secret/tls': { a: '1' } }]);
    await rollsTo(ns, 0);
    await ns.apply(secret('tls', { a: '2' }));
    await rollsTo(ns, 1);
  });

  test('a change waits for a missing source, says so, and is delivered when that is back', async () => {
    const login = secret('login', { a: '1' });
    const ns = await runningWith(cluster, app('1'), login, web({ secrets: ['login'] }));
    await ns.api.delete('Secret', 'login');
    await ns.apply(app('2'));
    expect(await eventOf(ns, 'SourceMissing')).toBe(
      'Warning: deployment/web not restarted yet: configmap/app changed, but new pods could not start without secret/login. Create what is missing, and the restart follows',
    );
    await rollsTo(ns, 0);
    await ns.apply(login);
    await rollsTo(ns, 1);
  });

  test('labelling a namespace restarts nothing, and every later change is delivered', async () => {
    const ns = await cluster.namespace({ optIn: false });
    await ns.apply(app('1'), web(), statefulSet('db', { configMaps: ['app'], spec: { replicas: 2 } }));
    await ns.allRolledOut();
    await cluster.namespace({ name: ns.name });
    await Promise.all([adopted(ns), adopted(ns, 'StatefulSet', 'db')]);
    expect(await ns.allRollouts()).toEqual({ web: 0, db: 0 });
    await ns.apply(app('2'));
    await eventually(async () => expect(await ns.allRollouts()).toEqual({ web: 1, db: 1 }));
  });
});

describe.concurrent('settings', () => {
  test('watch follows a source that the pod does not refer to', async () => {
    const annotations = settings({ watch: 'configmap/app' });
    const ns = await runningWith(cluster, app('1'), deployment('web', { annotations }));
    await ns.apply(app('2'));
    await rollsTo(ns, 1);
  });

  test('exclude leaves out a source, or one of its keys', async () => {
    const annotations = settings({ exclude: 'secret/login, configmap/app/b' });
    const sources = (a: string, b: string) => [configMap('app', { a, b }), secret('login', { b })];
    const witness = deployment('witness', { configMaps: ['app'], secrets: ['login'] });
    const ns = await runningWith(
      cluster,
      ...sources('1', '1'),
      web({ annotations, secrets: ['login'] }),
      witness,
    );
    await ns.apply(...sources('1', '2'));
    await eventOf(ns, 'ConfigChanged', 'Deployment', 'witness');
    await rollsTo(ns, 0);
    await ns.apply(...sources('2', '2'));
    await rollsTo(ns, 1);
  });

  test("notify reports stale config, and the namespace's change to roll delivers it", async () => {
    const ns = await cluster.namespace({ annotations: settings({ 'on-change': 'notify' }) });
    await ns.apply(app('1'), web());
    await ns.allRolledOut();
    await ns.apply(app('2'));
    expect(await eventOf(ns, 'ConfigStale')).toMatch(
      /^Warning: deployment\/web not restarted.*configmap\/app changed, but on-change is notify.*kubectl rollout restart deployment\/web -n \S+$/,
    );
    expect(await evenkeel.metric('evenkeel_waiting_workloads', { reason: 'notify' })).toBe(1);
    await rollsTo(ns, 0);
    await cluster.namespace({ name: ns.name });
    await rollsTo(ns, 1);
  });

  test('audit mode says what it would have done, and writes nothing', async () => {
    const ns = await cluster.namespace({ annotations: settings({ mode: 'audit' }) });
    await ns.apply(app('0'), web());
    // Nothing shows when the controller has taken its first digest, so edits go on until one is noticed.
    let value = 0;
    await eventually(
      async () => {
        await ns.apply(app(`${++value}`));
        return (await ns.events('Deployment', 'web')).some(({ reason }) => reason === 'Audit');
      },
      { intervalMs: 1500 },
    );
    expect(await eventOf(ns, 'Audit')).toBe(
      'Normal: audit: would restart deployment/web: configmap/app changed',
    );
    expect((await ns.api.get('Deployment', 'web')).metadata!.generation).toBe(1);
  });
});

test('an idle cluster gets no request but watches and the Lease', async () => {
  const stale = web({ annotations: settings({ 'on-change': 'notify' }) });
  const ns = await runningWith(cluster, app('1'), stale, job('work', { configMaps: ['app'] }));
  await ns.apply(app('2'));
  await eventOf(ns, 'ConfigStale');
  // As the API server counts them. Kubernetes' own controllers are idle too.
  const requests = async () => {
    const { object } = await cluster.api.request<string>('GET', '/metrics');
    const ours =
      /resource="(configmaps|secrets|deployments|statefulsets|daemonsets|jobs|pods|events|nodes|mutatingwebhookconfigurations)"/;
    return object
      .split('\n')
      .filter((line) => line.startsWith('apiserver_request_total') && !line.includes('verb="WATCH"'))
      .filter((line) => ours.test(line));
  };
  expect(await requests()).not.toEqual([]);
  // Longer than the longest back-off, so that a visit that keeps failing would show.
  await eventually(async () => {
    const before = await requests();
    await consistently(async () => {
      await new Promise((resolve) => setTimeout(resolve, 2000));
      expect(await requests()).toEqual(before);
    }, 15_000);
  });
});

test('config is edited while every replica is down: 1, after the start', async () => {
  const ns = await runningWith(
    cluster,
    app('1'),
    web(),
    configMap('other', {}),
    deployment('calm', { configMaps: ['other'] }),
  );
  await evenkeel.stop();
  await ns.apply(app('2'));
  await evenkeel.start();
  await rollsTo(ns, 1);
  await rollsTo(ns, 0, 'Deployment', 'calm');
});
