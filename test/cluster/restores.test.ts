// Workloads that come back from a backup or from an exported manifest. Velero is imitated by its writes.
import { afterAll, describe, expect, test } from 'vitest';
import { expectPodsToHold, podsOf, servingPods, settledPods } from '../support/bad-values.ts';
import { adopted, eventOf, rollsTo, runningWith } from '../support/delivery.ts';
import {
  configMap,
  deployment,
  installEvenkeel,
  quiet,
  settings,
  stampOf,
  startCluster,
  type TestNamespace,
} from '../support/index.ts';
import { BUILDERS } from '../support/shop.ts';

const cluster = await startCluster();
afterAll(() => cluster.stop());
await installEvenkeel(cluster, { patient: true, flags: ['--min-interval=0'] });

const app = (a: string) => configMap('app', { a });

/** What a backup keeps of an object, and an export too. */
function saved({ apiVersion, kind, metadata: { name, labels, annotations }, spec, data, revision }) {
  return {
    apiVersion,
    kind,
    metadata: { name, labels, annotations },
    data,
    revision,
    spec: spec && { ...spec, nodeName: undefined },
  };
}

/** Its stamp no longer follows from its config. */
async function restartedOnce(kind: keyof typeof BUILDERS = 'Deployment') {
  const web = BUILDERS[kind]('web', {
    configMaps: ['app'],
    spec: kind === 'DaemonSet' ? {} : { replicas: 2 },
  });
  const ns = await runningWith(cluster, app('1'), web);
  await ns.apply(app('2'));
  await expectPodsToHold(ns, { 'configmap/app': { a: '2' } });
  await ns.allRolledOut();
  return { ns, web };
}

/** The pods are the same once a later change has shown that the controller looks after the workload. */
async function expectKept(ns: TestNamespace, pods: string[]) {
  await ns.allRolledOut();
  expect(pods.length).toBeGreaterThan(0);
  expect(await settledPods(ns)).toEqual(pods);
  await ns.api.patch('ConfigMap', 'app', { data: { a: 'later' } });
  await expectPodsToHold(ns, { 'configmap/app': { a: 'later' } });
}

describe.concurrent('a restore', () => {
  test.for([
    ['Deployment', 'ReplicaSet', 'the same'],
    ['Deployment', 'ReplicaSet', 'another'],
    ['StatefulSet', 'ControllerRevision', 'another'],
    ['DaemonSet', 'ControllerRevision', 'another'],
  ] as const)(
    'of a %s after its pods and each %s, into %s namespace, keeps those pods',
    async ([kind, store, where]) => {
      const { ns: from } = await restartedOnce(kind);
      const pods = (await from.running('web')).map(({ pod }) => ({ ...pod, apiVersion: 'v1', kind: 'Pod' }));
      const first = [await from.api.get('ConfigMap', 'app'), ...pods];
      const rest = [...(await from.api.list(store)), await from.api.get(kind, 'web')];
      if (where === 'the same')
        await from.kubectl(['delete', 'deployment/web', 'configmap/app', '--cascade=foreground']);
      const ns = where === 'the same' ? from : await cluster.namespace();

      const restored = [];
      for (const object of [...first, ...rest])
        restored.push((await ns.api.create(saved(object as never))).object);
      await ns.allRolledOut();
      const uids = async () => (await ns.api.list('Pod')).map(({ metadata }) => `${metadata.uid}`).toSorted();
      const expected = restored
        .filter((each) => each.kind === 'Pod')
        .map(({ metadata }) => `${metadata.uid}`)
        .toSorted();
      expect(await quiet(uids)).toEqual(expected);
      expect(expected).toHaveLength(2);
      await ns.api.patch('ConfigMap', 'app', { data: { a: 'later' } });
      await expectPodsToHold(ns, { 'configmap/app': { a: 'later' } });
    },
  );
});

describe.concurrent('a Deployment is created again after --cascade=orphan', () => {
  const orphan = (ns: TestNamespace, what = 'deployment/web') =>
    ns.kubectl(['delete', ...what.split(' '), '--cascade=orphan']);

  test.for(['its ReplicaSets are there', 'only its pods are left'])('%s: none restarts', async (left) => {
    const { ns, web } = await restartedOnce();
    const pods = await podsOf(ns);
    await orphan(ns);
    if (left === 'only its pods are left') await orphan(ns, 'replicasets --all');
    await ns.apply(web);
    await expectKept(ns, pods);
  });

  test('its pods are from before the opt-in: none restarts', async () => {
    const ns = await cluster.namespace({ optIn: false });
    const web = deployment('web', { configMaps: ['app'] });
    await ns.apply(app('1'), web);
    const pods = await servingPods(ns);
    await cluster.namespace({ name: ns.name });
    await adopted(ns);
    await orphan(ns);
    await ns.apply(web);
    await expectKept(ns, pods);
  });

  test('its config changed meanwhile: the pods get it', async () => {
    const { ns, web } = await restartedOnce();
    await servingPods(ns);
    await orphan(ns);
    await ns.apply(app('3'), web);
    await expectPodsToHold(ns, { 'configmap/app': { a: '3' } });
  });
});

test.concurrent.for([['apply'], ['apply', '--server-side', '--force-conflicts'], ['replace']])(
  'kubectl %s of a manifest that was exported with an earlier stamp restarts nothing, and undo still does',
  async (command) => {
    const ns = await runningWith(cluster, app('1'), deployment('web', { configMaps: ['app'] }));
    const exported = saved((await ns.api.get('Deployment', 'web')) as never);
    await ns.apply(app('2'));
    await rollsTo(ns, 1);
    await cluster.namespace({
      name: ns.name,
      annotations: settings({ 'frozen-until': '2099-01-01T00:00:00Z' }),
    });
    await ns.apply(app('3'));
    await eventOf(ns, 'RolloutWaiting');
    await ns.kubectl([...command, '--filename=-'], { input: JSON.stringify(exported) });
    await rollsTo(ns, 1);
    expect(stampOf(await ns.api.get('Deployment', 'web'))).not.toBe(stampOf(exported));

    await ns.kubectl(['rollout', 'undo', 'deployment/web']);
    await expectPodsToHold(ns, { 'configmap/app': { a: '3' } });
  },
);
