// A write that gets no decision, because Evenkeel's reads are slow or its webhook is away, restarts nothing.
import { afterAll, describe, expect, test } from 'vitest';
import { startFaultyProxy } from '../support/faulty-proxy.ts';
import {
  configMap,
  deployment,
  eventually,
  installEvenkeel,
  settings,
  stampOf,
  startCluster,
  statefulSet,
  toStream,
  type HelmVersion,
} from '../support/index.ts';
import { chartAt } from '../support/releases.ts';

const cluster = await startCluster({
  nodes: 1,
  apiServerFlags: [
    '--feature-gates=MutatingAdmissionPolicy=true',
    '--runtime-config=admissionregistration.k8s.io/v1beta1=true',
  ],
});
const proxy = await startFaultyProxy(cluster.plane.credentials);
afterAll(() => (proxy.close(), cluster.stop()));
const evenkeel = await installEvenkeel(cluster, {
  patient: true,
  apiServer: proxy,
  flags: ['--min-interval=0'],
});

const configOf = async (ns, name) =>
  (await ns.running(name)).map(({ config }) => config['configmap/app'].value);
const FORCE = { 3: ['--force'], 4: ['--force-replace', '--server-side=false'] };

describe('while the webhook is away', () => {
  test('a replace keeps the pods off a frozen value, which is delivered once the freeze ends', async () => {
    const ns = await cluster.namespace();
    const workloads = (image?) => [
      deployment('web', {
        image,
        configMaps: ['app'],
        spec: { strategy: { type: 'Recreate' } },
        annotations: settings({ approval: 'never' }),
      }),
      statefulSet('db', { configMaps: ['app'], podAnnotations: { own: 'yes' }, spec: { replicas: 2 } }),
    ];
    await ns.apply(configMap('app', { value: '1' }));
    await ns.kubectl(['create', '-f', '-'], { input: toStream(workloads()) });
    await ns.allRolledOut();
    await cluster.evenkeel(['freeze', '-n', ns.name, '--for=1h']);
    await ns.apply(configMap('app', { value: '2' }));
    await eventually(
      async () => JSON.stringify(await ns.events('Deployment', 'web')).match(/frozen|freeze/) ?? false,
    );

    evenkeel.setReachable(false);
    try {
      await ns.kubectl(['replace', '-f', '-'], { input: toStream(workloads()) });
      const { object } = await ns.api.replace(workloads('example.com/app:2')[0], { dryRun: 'All' });
      expect(object.spec.template.spec.containers[0].image, 'a real change goes through').toBe(
        'example.com/app:2',
      );
    } finally {
      evenkeel.setReachable(true);
    }
    await ns.allRolledOut();
    expect(await ns.allRollouts()).toEqual({ web: 0, db: 0 });
    await cluster.evenkeel(['thaw', '-n', ns.name]);
    await eventually(async () => expect(await configOf(ns, 'db')).toEqual(['2', '2']));
  });

  test('helm upgrade --force keeps the pods, and the API server counts what the alert looks for', async () => {
    const ns = await cluster.namespace();
    await ns.release(chartAt('1.0.0'), { helm: 3 });
    const stamp = stampOf(await ns.api.get('Deployment', 'web'));
    expect(stamp).toBeDefined();
    evenkeel.setReachable(false);
    await ns
      .release(chartAt('1.0.0'), { helm: 3, flags: FORCE[3] })
      .finally(() => evenkeel.setReachable(true));
    expect(stampOf(await ns.api.get('Deployment', 'web'))).toBe(stamp);
    const { object: metrics } = await cluster.api.request('GET', '/metrics');
    for (const name of ['fail_open_count', 'request_total'])
      expect(metrics).toMatch(
        new RegExp(`^apiserver_admission_webhook_${name}{.*name="workloads.evenkeel.dev"`, 'm'),
      );
  });
});

test('while its reads are too slow, a held release is applied again or forced, and no pod restarts', async () => {
  // As on a cluster that serves no such policy.
  await cluster.kubectl(['delete', 'mutatingadmissionpolicybinding', 'evenkeel']);
  const holding = async (helm: HelmVersion) => {
    const ns = await cluster.namespace();
    const release = (version, flags = []) =>
      ns.release(chartAt(version), { helm, flags, chart: { name: 'app', version } });
    await release('1.0.0');
    await ns.allRolledOut();
    await release('1.1.0');
    expect(await ns.allRollouts()).toEqual({ web: 0 });
    return { ns, helm, release };
  };
  const releases = await Promise.all([holding(3), holding(4)]);

  await evenkeel.stop();
  await evenkeel.replicas[0].start(['--deadline=300ms']);
  proxy.set('stall');
  for (const forced of [false, true]) {
    for (const { ns, helm, release } of releases) {
      const { stdout, stderr } = await release('1.1.0', forced ? FORCE[helm] : []);
      expect(stdout + stderr).toContain('did not answer in 0.3s');
      await ns.allRolledOut();
      expect(await ns.allRollouts()).toEqual({ web: 0 });
    }
  }

  proxy.set('pass');
  await evenkeel.stop();
  await evenkeel.start();
  for (const { ns } of releases) await ns.api.patch('ConfigMap', 'app', { data: { value: '2' } });
  for (const { ns } of releases) {
    await eventually(async () => expect(await configOf(ns, 'web')).toEqual(['2']));
    const [{ pod }] = await ns.running('web');
    expect([await ns.allRollouts(), pod.metadata.labels['helm.sh/chart']]).toEqual([{ web: 1 }, 'app-1.1.0']);
  }
});
