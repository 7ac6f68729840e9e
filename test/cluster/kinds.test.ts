// CronJobs and operators' workloads are real here. The custom kinds have CRDs and no controller, and the tests
// write the CSI driver's reports themselves.
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, describe, expect, test } from 'vitest';
import { ROLLOUT } from '../support/argo-rollouts.ts';
import { adopted, eventOf, rollsTo, runningWith } from '../support/delivery.ts';
import {
  configMap,
  defineKind,
  deployment,
  eventually,
  HELM_VERSIONS,
  installEvenkeel,
  job,
  manifest,
  quiet,
  secret,
  settings,
  startCluster,
  statefulSet,
  toStream,
  type TestNamespace,
} from '../support/index.ts';

const SERVER = { apiVersion: 'example.com/v1', kind: 'Server' };
const KRUISE = { apiVersion: 'apps.kruise.io/v1beta1', kind: 'StatefulSet' };
const REPORT = { apiVersion: 'secrets-store.csi.x-k8s.io/v1', kind: 'SecretProviderClassPodStatus' };

const cluster = await startCluster();
afterAll(() => cluster.stop());
await Promise.all([SERVER, KRUISE, REPORT].map((kind) => defineKind(cluster.api, kind)));
const evenkeel = await installEvenkeel(cluster, {
  patient: true,
  flags: ['--min-interval=0', '--max-rollouts=0'],
  values: {
    runCronJobs: true,
    workloadKinds: [
      {
        group: 'example.com',
        version: 'v1',
        kind: 'Server',
        resource: 'servers',
        templatePath: 'spec.pods.template',
      },
      {
        group: 'apps.kruise.io',
        version: 'v1beta1',
        kind: 'StatefulSet',
        resource: 'statefulsets',
        templatePath: 'spec.template',
      },
    ],
  },
});

const app = (a: string, meta?) => configMap('app', { a }, meta);
const stampIn = (template) => template.metadata.annotations?.['evenkeel.dev/checksum'];
const as = (type, name: string, options = {}) => ({
  ...deployment(name, { configMaps: ['app'], ...options }),
  ...type,
});
const server = (options = {}) => {
  const { spec, ...rest } = as(SERVER, 'web', options);
  return { ...rest, spec: { pods: { template: spec.template }, ingress: 'not a list' } };
};
const serverTemplate = async (ns: TestNamespace) => (await ns.api.get(SERVER, 'web')).spec.pods.template;
const json = async (ns: TestNamespace, args: string[], input?: string) =>
  JSON.parse((await ns.evenkeel([...args, '-n', ns.name, '-o', 'json'], { input })).stdout);

describe.concurrent('workloadKinds', () => {
  test('a change moves the stamp at the given path once, and plan foresees it', async () => {
    const ns = await runningWith(cluster, app('1'), server());
    const first = stampIn(await serverTemplate(ns));
    expect(await json(ns, ['plan', '-'], toStream([app('2'), server()]))).toMatchObject([
      {
        kind: 'Server',
        reasons: [expect.stringContaining('configmap/app changed'), expect.any(String)],
        rolls: true,
        rollsWithoutEvenkeel: false,
        exclude: 'configmap/app',
      },
    ]);
    await ns.apply(app('2'));
    await eventually(async () => stampIn(await serverTemplate(ns)) !== first);
    const { metadata, spec } = await quiet(() => ns.api.get(SERVER, 'web'));
    expect([metadata.generation, Object.keys(spec)]).toEqual([2, ['ingress', 'pods']]);
    expect(await json(ns, ['status'])).toMatchObject([{ kind: 'Server', name: 'web', state: 'current' }]);
    expect((await ns.evenkeel(['explain', 'server/web', '-n', ns.name])).stdout).toContain('configmap/app');
  });

  test.for(HELM_VERSIONS)('a bare bump is held under Helm %i', async (helm) => {
    const ns = await cluster.namespace();
    const chart = (version: string) => {
      const labels = { 'helm.sh/chart': `app-${version}` };
      return [
        app('1', { labels }),
        server({ labels, podLabels: labels, podAnnotations: { 'checksum/app': version } }),
      ];
    };
    await ns.release(chart('1.0.0'), { helm });
    const before = await serverTemplate(ns);
    await ns.release(chart('1.0.1'), { helm });
    expect(await quiet(() => serverTemplate(ns))).toEqual(before);
  });

  test("another group's StatefulSet is not the built-in one of the same name", async () => {
    const ns = await runningWith(
      cluster,
      app('1'),
      configMap('own', { a: '1' }),
      statefulSet('db', { configMaps: ['own'] }),
      as(KRUISE, 'db', { annotations: settings({ approval: 'never' }) }),
    );
    await ns.apply(app('2'));
    await eventually(async () => (await ns.api.get(KRUISE, 'db')).metadata.generation === 2);
    await rollsTo(ns, 0, 'StatefulSet', 'db');
  });
});

test.concurrent('Rollouts are followed while their CRD exists, each time that it does', async () => {
  const ns = await runningWith(cluster, app('1'), deployment('plain', { configMaps: ['app'] }));
  for (const a of ['2', '3']) {
    await defineKind(cluster.api, ROLLOUT, { statusSubresource: true });
    const annotations = { 'reloader.stakater.com/rollout-strategy': 'restart' };
    await ns.apply(as(ROLLOUT, 'web'), as(ROLLOUT, 'quick', { annotations }));
    const before = await ns.api.list(ROLLOUT);
    await ns.apply(app(a));
    const [quick, web] = await eventually(async () => {
      const now = await ns.api.list(ROLLOUT);
      return now.every(({ metadata }) => metadata.generation === 2) && now;
    });
    expect([quick.spec.template, quick.spec.restartAt]).toEqual([
      before[0].spec.template,
      expect.any(String),
    ]);
    expect(stampIn(web.spec.template)).not.toBe(stampIn(before[1].spec.template));
    expect(web.spec.restartAt).toBeUndefined();
    expect(await json(ns, ['status'])).toContainEqual(
      expect.objectContaining({ kind: 'Rollout', name: 'web', state: 'rolling' }),
    );

    const removals = evenkeel.logs.split('a custom resource was removed').length;
    await cluster.kubectl(['delete', 'crd', 'rollouts.argoproj.io']);
    await eventually(() => evenkeel.logs.split('a custom resource was removed').length > removals);
  }
  await rollsTo(ns, 2, 'Deployment', 'plain');
});

describe.concurrent('CronJobs', () => {
  const RUN = settings({ 'on-change': 'run' });
  const cronJob = (name: string, annotations = {}, spec = {}, jobSpec = {}) => ({
    ...manifest('CronJob', name, { annotations }),
    spec: {
      schedule: '0 0 29 2 *',
      jobTemplate: { spec: { ...job(name, { configMaps: ['app'] }).spec, ...jobSpec } },
      ...spec,
    },
  });
  const runs = (ns: TestNamespace) =>
    ns.started().map(({ pod, config }) => `${pod.metadata.labels.app} ${config['configmap/app'].a}`);
  async function ran(ns: TestNamespace, expected: string[]) {
    await eventually(() => runs(ns).length >= expected.length);
    for (const { metadata } of await ns.api.list('Job')) await ns.jobFinished(metadata.name).catch(() => {});
    expect((await quiet(async () => runs(ns))).sort()).toEqual(expected);
  }

  test('each change gets one Job, for the CronJobs that ask', async () => {
    const ns = await cluster.namespace();
    await ns.apply(
      app('1'),
      cronJob('asks', RUN),
      cronJob('plain'),
      cronJob('reloader', { 'reloader.stakater.com/auto': 'true' }),
    );
    await ns.apply(app('2'));
    await ran(ns, ['asks 2', 'reloader 2']);
    await ns.apply(app('3'));
    await ran(ns, ['asks 2', 'asks 3', 'reloader 2', 'reloader 3']);
    const { spec, status } = await ns.api.get('CronJob', 'asks');
    expect([spec.jobTemplate.spec.template.metadata.annotations, status.active]).toEqual([
      undefined,
      undefined,
    ]);
  });

  test.for([[{}], [{ ttlSecondsAfterFinished: 0 }]])(
    'a Job with %j that changes its own config runs once',
    async ([jobSpec]) => {
      const ns = await cluster.namespace();
      let refreshes = 0;
      ns.behave(async () => {
        await ns.apply(app(`token ${++refreshes}`));
      });
      await ns.apply(app('1'), cronJob('refresh', RUN, {}, jobSpec));
      await ns.apply(app('2'));
      await eventually(() => refreshes > 0);
      await eventually(async () => !(await ns.api.get('CronJob', 'refresh')).status.active);
      expect(await quiet(async () => runs(ns))).toEqual(['refresh 2']);
    },
  );

  test('under Forbid, a change that had to wait also waits for a Job that has started since', async () => {
    const ns = await cluster.namespace();
    const scheduled = Promise.withResolvers();
    ns.behave(({ owner }) => (owner.name === 'scheduled' ? scheduled.promise : 'run'));
    const waitsFor = (reason) =>
      eventually(async () =>
        expect(await json(ns, ['status'])).toMatchObject([{ state: 'waiting', reason }]),
      );
    await ns.apply(
      app('1'),
      cronJob('sync', { ...RUN, ...settings({ delay: '1h' }) }, { concurrencyPolicy: 'Forbid' }),
    );
    await ns.apply(app('2'));
    await waitsFor('delay');

    // Within the change's own second, the Job would count as its author.
    await sleep(1100);
    // As the CronJob controller starts one.
    await ns.kubectl(['create', 'job', 'scheduled', '--from=cronjob/sync']);
    const { name, namespace, uid } = (await ns.api.get('Job', 'scheduled')).metadata;
    const status = JSON.stringify({ status: { active: [{ kind: 'Job', name, namespace, uid }] } });
    await ns.kubectl(['patch', 'cronjob/sync', '--subresource=status', '--type=merge', '-p', status]);
    await ns.kubectl(['annotate', 'cronjob/sync', 'evenkeel.dev/delay-']);
    await waitsFor('job-running');
    expect(await ns.api.list('Job')).toHaveLength(1);
    scheduled.resolve('run');
    await ran(ns, ['sync 2', 'sync 2']);
  });

  test('a suspended CronJob runs once, when it is resumed', async () => {
    const ns = await cluster.namespace();
    await ns.apply(app('1'), cronJob('sync', RUN, { suspend: true }));
    await ns.apply(app('2'));
    await ns.apply(app('3'));
    expect(await quiet(() => ns.api.list('Job'))).toEqual([]);
    await eventually(async () =>
      expect(await json(ns, ['status'])).toMatchObject([
        { kind: 'CronJob', state: 'waiting', reason: 'suspended' },
      ]),
    );
    expect((await ns.evenkeel(['explain', 'cronjob/sync', '-n', ns.name])).stdout).toContain('is suspended');
    await ns.api.patch('CronJob', 'sync', { spec: { suspend: false } });
    await ran(ns, ['sync 3']);
  });
});

describe.concurrent('Secrets Store CSI', () => {
  const csi = {
    driver: 'secrets-store.csi.k8s.io',
    readOnly: true,
    volumeAttributes: { secretProviderClass: 'vault' },
  };
  const mounting = (name: string, options = {}) =>
    deployment(name, {
      spec: { replicas: 2 },
      pod: { volumes: [{ name: 'vault', csi }] },
      container: { volumeMounts: [{ name: 'vault', mountPath: '/vault' }] },
      ...options,
    });
  const report = (ns: TestNamespace, { pod: { metadata } }, version: string) =>
    ns.apply({
      ...REPORT,
      metadata: {
        name: `${metadata.name}-${ns.name}-vault`,
        ownerReferences: [{ apiVersion: 'v1', kind: 'Pod', name: metadata.name, uid: metadata.uid }],
      },
      status: {
        podName: metadata.name,
        secretProviderClassName: 'vault',
        mounted: true,
        objects: [{ id: 'secret/db', version }],
      },
    });
  /** Each pod gets a version of its own, as with a dynamic secret. */
  async function mounted(ns: TestNamespace) {
    await ns.allRolledOut();
    const pods = await ns.running();
    for (const pod of pods) await report(ns, pod, pod.name);
    return pods;
  }

  test('a rotation restarts just the workload whose pod had it, once', async () => {
    const excluded = { annotations: settings({ exclude: 'secretproviderclass/vault' }) };
    const ns = await runningWith(cluster, mounting('web'), mounting('other'), mounting('excluded', excluded));
    await mounted(ns);
    expect(await ns.allSettledRollouts()).toEqual({ web: 0, other: 0, excluded: 0 });
    for (const round of [1, 2]) {
      for (const pod of [...(await ns.running('web')), ...(await ns.running('excluded'))])
        await report(ns, pod, `rotated ${round}`);
      await rollsTo(ns, round);
      await ns.allRolledOut();
      for (const pod of await ns.running('web')) await report(ns, pod, pod.name);
    }
    expect(await ns.allSettledRollouts()).toEqual({ web: 2, other: 0, excluded: 0 });
  });

  test('a secret that is issued anew at each poll restarts its workload twice', async () => {
    const ns = await runningWith(cluster, mounting('web'));
    for (const poll of [1, 2, 3]) {
      for (const pod of await mounted(ns)) await report(ns, pod, `issued at poll ${poll}`);
      await rollsTo(ns, Math.min(poll, 2));
    }
    expect(await eventOf(ns, 'ApprovalNeeded')).toMatch(/^Warning: .*exclude: secretproviderclass\/vault/);
  });

  test('a rotation waits at the gates, where status shows it', async () => {
    const ns = await runningWith(cluster, mounting('web', { annotations: settings({ delay: '1h' }) }));
    const [first] = await mounted(ns);
    await report(ns, first, 'rotated');
    const waiting = { state: 'waiting', reason: 'delay', sources: ['secretproviderclass/vault'] };
    await eventually(async () => expect(await json(ns, ['status'])).toMatchObject([waiting]));
    expect((await ns.evenkeel(['explain', 'deploy/web', '-n', ns.name])).stdout).toContain(
      'secretproviderclass/vault',
    );

    // Its successor has the new version, so nothing is left to restart.
    await ns.api.delete('Pod', first.name);
    await eventually(async () => expect(await json(ns, ['status'])).toMatchObject([{ state: 'current' }]));
    await rollsTo(ns, 0);
  });

  test('a class that is only watched restarts its watcher once', async () => {
    const watcher = deployment('watcher', { annotations: settings({ watch: 'secretproviderclass/vault' }) });
    const ns = await runningWith(
      cluster,
      mounting('web', { annotations: settings({ ignore: 'true' }) }),
      watcher,
    );
    const [pod] = await ns.running('web');
    await report(ns, pod, 'first');
    await report(ns, pod, 'rotated');
    await rollsTo(ns, 1, 'Deployment', 'watcher');
    await rollsTo(ns, 0);
  });

  test('a pod that is being replaced does not count', async () => {
    const ns = await runningWith(cluster, mounting('web'));
    const [first, second] = await mounted(ns);
    ns.behave(() => 'fail');
    await report(ns, first, 'rotated');
    await rollsTo(ns, 1);
    await report(ns, second, 'rotated');
    await rollsTo(ns, 1);
  });

  test('with a synced Secret that follows later, it is one rollout', async () => {
    const ns = await runningWith(
      cluster,
      secret('synced', { a: '1' }),
      mounting('web', { secrets: ['synced'] }),
    );
    const [first] = await mounted(ns);
    await report(ns, first, 'rotated');
    await eventually(async () =>
      (await ns.api.get('Deployment', 'web')).metadata.annotations['evenkeel.dev/state'].includes('pending'),
    );
    await ns.apply(secret('synced', { a: '2' }));
    await rollsTo(ns, 1);
  });

  test('a rotation from before the opt-in restarts nothing', async () => {
    const ns = await cluster.namespace({ optIn: false });
    await ns.apply(mounting('web'));
    const [first] = await mounted(ns);
    await report(ns, first, 'early');
    await rollsTo(ns, 0);
    await cluster.namespace({ name: ns.name });
    await adopted(ns);
    await rollsTo(ns, 0);
    await report(ns, first, 'late');
    await rollsTo(ns, 1);
  });
});

test.concurrent("an operator's workload opts in on its pod template, and survives its operator", async () => {
  const ns = await runningWith(cluster, app('1'), configMap('owner', {}));
  const { uid } = (await ns.api.get('ConfigMap', 'owner')).metadata;
  const owned = (name: string, options = {}) => {
    const workload = deployment(name, { configMaps: ['app'], ...options });
    workload.metadata.ownerReferences = [
      { apiVersion: 'v1', kind: 'ConfigMap', name: 'owner', uid, controller: true },
    ];
    return workload;
  };
  const workloads = [
    owned('plain'),
    owned('annotated', { podAnnotations: settings({ ignore: 'false' }) }),
    owned('labelled', { podLabels: settings({ ignore: 'false' }) }),
    owned('reloader', { podAnnotations: { 'reloader.stakater.com/auto': 'true' } }),
  ];
  await ns.apply(...workloads);
  await ns.allRolledOut();
  await ns.apply(app('2'));
  const expected = { plain: 0, annotated: 1, labelled: 1, reloader: 1 };
  await eventually(async () => expect(await ns.allRollouts()).toEqual(expected));
  for (const workload of workloads) await ns.api.replace(workload);
  expect(await ns.allSettledRollouts()).toEqual(expected);
});

test.concurrent('follow: annotated serves only those that ask', async () => {
  const ns = await cluster.namespace({ annotations: settings({ follow: 'annotated' }) });
  const annotations = {
    plain: {},
    own: settings({ ignore: 'false' }),
    reloader: { 'reloader.stakater.com/auto': 'true' },
    wave: { 'wave.pusher.com/update-on-config-change': 'true' },
  };
  await ns.apply(
    app('1'),
    ...Object.entries(annotations).map(([name, each]) =>
      deployment(name, { configMaps: ['app'], annotations: each }),
    ),
  );
  await ns.allRolledOut();
  await ns.apply(app('2'));
  const expected = { plain: 0, own: 1, reloader: 1, wave: 1 };
  await eventually(async () => expect(await ns.allRollouts()).toEqual(expected));
  expect(await ns.allSettledRollouts()).toEqual(expected);
});

test.concurrent('doctor names the annotated workloads that nothing serves', async () => {
  const ns = await cluster.namespace({ name: 'stranded', optIn: false });
  await ns.apply(
    deployment('web', { annotations: { 'reloader.stakater.com/auto': 'true' } }),
    deployment('plain'),
  );
  const { stdout } = await cluster.evenkeel(['doctor'], { mayFail: true });
  expect(stdout).toContain('nothing delivers changed config to deployment/web in stranded: ');
  expect(stdout).toContain('kubectl label namespace stranded evenkeel.dev/enabled=true');
  expect(stdout.match(/nothing delivers/g)).toHaveLength(1);
});

test('a rotation while Evenkeel is away is delivered when it is back', async () => {
  const csi = { driver: 'secrets-store.csi.k8s.io', volumeAttributes: { secretProviderClass: 'vault' } };
  const ns = await runningWith(cluster, deployment('web', { pod: { volumes: [{ name: 'vault', csi }] } }));
  const [{ name: podName }] = await ns.running();
  const report = (version: string) =>
    ns.apply({
      ...REPORT,
      metadata: { name: podName },
      status: { podName, secretProviderClassName: 'vault', objects: [{ id: 'db', version }] },
    });
  await report('1');
  await eventually(async () => (await ns.api.get(REPORT, podName)).metadata.annotations !== undefined);
  await evenkeel.stop();
  await report('2');
  await evenkeel.start();
  await rollsTo(ns, 1);
});
