// Evenkeel's image and chart on a real kubelet. The oracle is what containers print, and what containerd holds.
import { mkdirSync, cpSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { configMap, job, secret, settings, stampOf } from '../support/builders.ts';
import { consistently, eventually } from '../support/eventually.ts';
import { eventMessage, helmHook, prePuller } from '../support/hooks.ts';
import { projectRoot } from '../support/tools.ts';
import {
  allowWaiting,
  api,
  containersOf,
  ctrImages,
  imageOf,
  installChart,
  logOf,
  namespace,
  podsOf,
  printed,
  printer,
  sandbox,
} from './support/real-node.ts';

const home = await namespace('evenkeel-system', {}, false);
const patience = { timeoutMs: 150_000, intervalMs: 500 };
const until = (check) => eventually(check, patience);

async function expectToPrint(ns, app, values) {
  await until(async () => expect(await printed(ns, app)).toEqual(values));
  await ns.rolledOut('Deployment', app);
}

const fromEnv = (name, options) => printer(name, '$VALUE', { configMaps: ['app'], ...options });

/** Whether the webhook answered a write in this namespace. */
const isAnswered = async (ns) =>
  stampOf((await ns.api.create(fromEnv('probe'), { dryRun: 'All' })).object) !== undefined;

async function servedNamespace(name, annotations) {
  const ns = await namespace(name, settings(annotations ?? {}));
  await until(() => isAnswered(ns));
  return ns;
}

beforeAll(() => installChart());
afterAll(() => sandbox.dispose());

describe.concurrent('on a real node', () => {
  test('both replicas pass their probes, and work with the credentials of their pods', async () => {
    const ns = await servedNamespace('probes');
    const pods = await podsOf(home);
    const names = pods.map(({ metadata }) => metadata.name);
    expect(pods.map(({ status }) => status.containerStatuses[0])).toMatchObject(
      [1, 2].map(() => ({ ready: true, restartCount: 0 })),
    );
    await until(async () => {
      const { holderIdentity } = (await home.api.get('Lease', 'evenkeel')).spec;
      expect(names.some((name) => holderIdentity.startsWith(name))).toBe(true);
    });
    const inside = await home.kubectl(['exec', names[0], '--', 'sh', '-c', 'id -u; touch /tmp/file'], {
      mayFail: true,
    });
    expect(inside).toMatchObject({
      stdout: '65532\n',
      stderr: expect.stringContaining('Read-only file system'),
    });
    expect(await ns.evenkeel(['doctor'], { mayFail: true })).toMatchObject({ code: 0 });
  });

  test('a change reaches the pods through env, a volume and a subPath, and only those that read it', async () => {
    const ns = await servedNamespace('routes');
    const mounting = (volume, mount) => ({
      pod: { volumes: [{ name: 'config', ...volume }] },
      container: { volumeMounts: [{ name: 'config', ...mount }] },
    });
    const oneKey = (key) =>
      mounting({ configMap: { name: 'app' } }, { mountPath: '/etc/value', subPath: key });
    const config = (VALUE) => [configMap('app', { VALUE, OTHER: 'same' }), secret('app', { VALUE })];
    await ns.apply(
      ...config('one'),
      fromEnv('env'),
      printer(
        'volume',
        '$(cat /config/VALUE)',
        mounting({ secret: { secretName: 'app' } }, { mountPath: '/config' }),
      ),
      printer('sub-path', '$(cat /etc/value)', oneKey('VALUE')),
      printer('bystander', '$(cat /etc/value)', oneKey('OTHER')),
    );
    const readers = ['env', 'volume', 'sub-path'];
    for (const app of readers) await expectToPrint(ns, app, ['one']);
    await expectToPrint(ns, 'bystander', ['same']);
    const bystander = await containersOf(ns, 'bystander');

    await ns.apply(...config('two'));
    for (const app of readers) await expectToPrint(ns, app, ['two']);
    expect(await ns.allRollouts()).toEqual({ env: 1, volume: 1, 'sub-path': 1, bystander: 0 });
    expect(await containersOf(ns, 'bystander')).toEqual(bystander);
  });

  test('a value that crashes pods stops at one workload, and the fix reaches all', async () => {
    const ns = await servedNamespace('crash', { 'max-rollouts': '1' });
    const apps = ['a', 'b'];
    await ns.apply(configMap('app', { VALUE: 'one' }), ...apps.map((app) => fromEnv(app)));
    for (const app of apps) await expectToPrint(ns, app, ['one']);
    const serving = await containersOf(ns);

    await ns.apply(configMap('app', { VALUE: 'bad' }));
    await until(async () => {
      const crashed = (await podsOf(ns)).find(({ status }) => status.containerStatuses?.[0].restartCount > 0);
      expect(await logOf(ns, crashed)).toBe('bad');
    });
    await consistently(
      async () => expect(Object.values(await ns.allRollouts()).toSorted((a, b) => a - b)).toEqual([0, 1]),
      5000,
    );
    expect(await containersOf(ns)).toEqual(expect.arrayContaining(serving));

    await ns.apply(configMap('app', { VALUE: 'fixed' }));
    for (const app of apps) await expectToPrint(ns, app, ['fixed']);
  });

  test.for([
    [3, '--atomic'],
    [4, '--rollback-on-failure'],
  ])('an atomic rollback by Helm %i keeps the pods that were serving', async ([helm, atomic]) => {
    const ns = await servedNamespace(`atomic-${helm}`);
    const chart = (VALUE, image) => [
      configMap('app', { VALUE }),
      fromEnv('web', { image: imageOf(image), spec: { replicas: 2 } }),
    ];
    await ns.release(chart('one', 'app:1'), { helm });
    await expectToPrint(ns, 'web', ['one', 'one']);
    const serving = await containersOf(ns);

    // Kubernetes records whole seconds, and a pod that started in the second of the upgrade counts as outdated.
    await sleep(2000);
    const upgrade = await ns.release(chart('two', 'app:missing'), {
      helm,
      flags: [atomic, '--timeout=15s'],
      mayFail: true,
    });
    expect(upgrade).toMatchObject({ code: 1, stderr: expect.stringMatching(/rolled back|rolling back/) });
    await until(async () => expect(await containersOf(ns)).toEqual(serving));
    // Longer than `min-interval`, behind which a restart by the controller would wait.
    await consistently(async () => expect(await containersOf(ns)).toEqual(serving), 12_000);
  });

  test('a Job that an init container waits for outlasts the TTL, so a new pod can start', async () => {
    const ns = await servedNamespace('awaited', { 'job-ttl': '3s' });
    await allowWaiting(ns);
    const command = ['sh', '-c', 'until kubectl wait --for=condition=complete job/migrate; do sleep 2; done'];
    const initContainers = [{ name: 'wait', image: imageOf('kubectl:1'), command }];
    const finishing = (name) => job(name, { image: imageOf('app:1'), container: { command: ['true'] } });
    await ns.apply(
      configMap('app', { VALUE: 'one' }),
      fromEnv('web', { pod: { initContainers } }),
      finishing('migrate'),
    );
    await expectToPrint(ns, 'web', ['one']);

    // Started after the awaited one had finished, and deleted by the same TTL.
    const elsewhere = await servedNamespace('unawaited', { 'job-ttl': '3s' });
    await elsewhere.apply(finishing('unawaited'));
    await until(async () => expect(await elsewhere.api.find('Job', 'unawaited')).toBeUndefined());
    expect((await ns.api.get('Job', 'migrate')).spec.ttlSecondsAfterFinished).toBeUndefined();
    await ns.apply(configMap('app', { VALUE: 'two' }));
    await expectToPrint(ns, 'web', ['two']);
  });

  test('a pre-puller pulls, is skipped, and pulls again once the node has lost the image', async () => {
    const ns = await servedNamespace('pre-pull');
    await allowWaiting(ns);
    const image = imageOf('pre-pulled:1');
    const initContainers = [{ name: 'pull', image, command: ['true'] }];
    const chart = [
      prePuller({ image: imageOf('pause:1'), pod: { initContainers, terminationGracePeriodSeconds: 1 } }),
      job('awaiter', {
        image: imageOf('kubectl:1'),
        annotations: helmHook(10),
        container: { command: ['sh', '-c', 'kubectl rollout status daemonset/puller', '-daemonset=puller'] },
      }),
    ];
    const isOnNode = async () => (await ctrImages('list', '--quiet')).includes(image);
    const isListed = async () =>
      (await api.get('Node', 'node-1')).status.images.some(({ names }) => names?.includes(image));
    const podsCreated = async () =>
      (await ns.events('DaemonSet', 'puller')).filter(({ reason }) => reason === 'SuccessfulCreate').length;
    async function release() {
      await ns.release(chart);
      await until(async () => expect(await ns.api.list('Pod', { labelSelector: 'app=puller' })).toEqual([]));
      return { pods: await podsCreated(), onNode: await isOnNode() };
    }

    expect(await isOnNode()).toBe(false);
    expect(await release()).toEqual({ pods: 1, onNode: true });
    await until(isListed);
    expect(await release()).toEqual({ pods: 1, onNode: true });

    // As the kubelet's garbage collection does, remove it under its tag, its digest and its id.
    const rows = (await ctrImages('list')).map((row) => row.split(/\s+/));
    const [, , digest] = rows.find(([name]) => name === image);
    await ctrImages('remove', ...rows.filter((row) => row[2] === digest).map(([name]) => name));
    await until(async () => !(await isListed()));
    expect(await release()).toEqual({ pods: 2, onNode: true });
  });

  test('a node keeps the old data of an immutable ConfigMap while a pod uses it, and Evenkeel says so', async () => {
    const ns = await servedNamespace('immutable', { 'min-interval': '0' });
    const immutable = (VALUE) => ({ ...configMap('app', { VALUE }), immutable: true });
    await ns.apply(immutable('one'), fromEnv('web'));
    await expectToPrint(ns, 'web', ['one']);

    await ns.api.delete('ConfigMap', 'app');
    await ns.apply(immutable('two'));
    await until(async () => expect(await ns.rollouts('Deployment', 'web')).toBe(1));
    await ns.rolledOut('Deployment', 'web');
    // The kubelet never reads an immutable object again while a pod on its node refers to that name.
    expect(await printed(ns, 'web')).toEqual(['one']);
    expect(await eventMessage(ns, 'Deployment', 'web', 'ConfigChanged')).toContain(
      'may still get the old data',
    );
    await until(async () => {
      const { stdout } = await ns.evenkeel(['status', '-n', ns.name, '-o', 'json'], { mayFail: true });
      expect(JSON.parse(stdout)).toMatchObject([{ name: 'web', state: 'possibly-stale' }]);
    });

    await ns.kubectl(['scale', 'deployment/web', '--replicas=0']);
    await until(async () => expect(await ns.api.list('Pod')).toEqual([]));
    await ns.kubectl(['scale', 'deployment/web', '--replicas=1']);
    await expectToPrint(ns, 'web', ['two']);
  });
});

test('a rolling upgrade of Evenkeel answers every write, loses no change and restarts nobody', async () => {
  const ns = await servedNamespace('upgrade');
  await ns.apply(configMap('app', { VALUE: 'one' }), configMap('other', { VALUE: 'same' }));
  await ns.apply(fromEnv('web'), fromEnv('bystander', { configMaps: ['other'] }));
  await ns.allRolledOut();
  const [bystander, old] = [await containersOf(ns, 'bystander'), await podsOf(home)];
  const oldPodsLeft = async () =>
    (await Promise.all(old.map(({ metadata }) => home.api.find('Pod', metadata.name)))).filter(Boolean);

  const answers = [];
  const writing = new AbortController();
  const writers = [1, 2].map(async () => {
    while (!writing.signal.aborted) answers.push(await sleep(100).then(() => isAnswered(ns)));
  });
  const editMidway = async () => {
    await until(
      async () => (await oldPodsLeft()).filter(({ metadata }) => !metadata.deletionTimestamp).length < 2,
    );
    await ns.apply(configMap('app', { VALUE: 'two' }));
  };
  try {
    await Promise.all([installChart('image.tag=2'), editMidway()]);
    await until(async () => expect(await oldPodsLeft()).toEqual([]));
    await expectToPrint(ns, 'web', ['two']);
  } finally {
    writing.abort();
    await Promise.all(writers);
  }
  expect(answers.length).toBeGreaterThan(20);
  expect(answers.filter((answered) => !answered)).toEqual([]);
  expect(await ns.allRollouts()).toEqual({ web: 1, bystander: 0 });
  expect(await containersOf(ns, 'bystander')).toEqual(bystander);
});

test('installed with kustomize in place of Helm, it delivers a change', async ({ onTestFinished }) => {
  await home.helm(4, ['uninstall', 'evenkeel']);
  await until(async () => expect(await home.api.list('Pod')).toEqual([]));
  const overlay = sandbox.newPath('overlay');
  mkdirSync(overlay);
  cpSync(join(projectRoot, 'deploy'), join(overlay, 'deploy'), { recursive: true });
  const images = [{ name: 'evenkeel', newName: imageOf('evenkeel'), newTag: '1' }];
  writeFileSync(join(overlay, 'kustomization.yaml'), JSON.stringify({ resources: ['deploy'], images }));
  await home.kubectl(['apply', '--kustomize', overlay]);
  // Helm would not take these objects over in the next file.
  onTestFinished(async () => {
    await home.kubectl(['delete', '--kustomize', overlay]);
  });
  await home.rolledOut('Deployment', 'evenkeel');

  const ns = await servedNamespace('kustomize');
  await ns.apply(configMap('app', { VALUE: 'one' }), fromEnv('web'));
  await expectToPrint(ns, 'web', ['one']);
  await ns.apply(configMap('app', { VALUE: 'two' }));
  await expectToPrint(ns, 'web', ['two']);
});
