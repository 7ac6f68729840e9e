// Faults of Evenkeel itself and of what it stores, with two replicas and writes going on.
import { afterAll, expect, test } from 'vitest';
import {
  configMap,
  deployment,
  eventually,
  installEvenkeel,
  job,
  settings,
  stampOf,
  startCluster,
  tolerate,
  type TestNamespace,
} from '../support/index.ts';
import { installOtherWebhook } from '../support/other-webhook.ts';
import { Traffic } from '../support/traffic.ts';

const STATE = 'evenkeel.dev/state';

const cluster = await startCluster({ nodes: 1 });
afterAll(() => cluster.stop());
const evenkeel = await installEvenkeel(cluster, {
  replicas: 2,
  flags: ['--min-interval=0', '--shutdown-delay=1500ms'],
});
const home = evenkeel.namespace.api;

const stateOf = async (ns: TestNamespace, name: string) =>
  (await ns.api.get('Deployment', name)).metadata?.annotations?.[STATE];
const rollsTo = (ns: TestNamespace, name: string, count: number) =>
  eventually(async () => expect(await ns.rollouts('Deployment', name)).toBe(count));

async function whileUnreachable(act: () => Promise<void>) {
  evenkeel.setReachable(false);
  await act().finally(() => evenkeel.setReachable(true));
}

test('when the leader is killed, the other replica delivers what changed meanwhile', async () => {
  const traffic = await Traffic.start(cluster);
  const leader = await evenkeel.leader();
  await traffic.edit();
  await leader.kill();
  await traffic.endsWell();
  expect(await evenkeel.leader()).not.toBe(leader);
  await evenkeel.start();
});

test('on SIGTERM the leader drains with no failed call, hands the Lease over and exits', async () => {
  const leader = await evenkeel.leader();
  // With the other replica away, the API server's connection is to the one that will drain.
  await evenkeel.replicas.find((replica) => replica !== leader)!.kill();
  const traffic = await Traffic.start(cluster);
  await evenkeel.start();
  await traffic.edit();

  expect(await leader.stop()).toBe(0);
  const holder = (await home.get('Lease', 'evenkeel')).spec?.holderIdentity ?? '';
  expect(holder).not.toContain(leader.name);
  await traffic.writes(3);
  await traffic.endsWell();
  expect(traffic.answers.filter((warnings) => warnings.length === 0)).toEqual([]);
  expect(await evenkeel.metric('evenkeel_leader')).toBe(1);
  await evenkeel.start();
});

test('while the webhook is unreachable writes pass, and afterwards all is delivered and adopted', async () => {
  const traffic = await Traffic.start(cluster);
  const { ns } = traffic;
  await whileUnreachable(async () => {
    expect(await traffic.writes(2)).toEqual([[], []]);
    await ns.apply(configMap('late', { a: '1' }), deployment('late', { configMaps: ['late'] }));
    await traffic.edit();
    await eventually(async () =>
      (await ns.events('Deployment', 'edited')).some(({ reason }) => reason === 'DeliveryFailed'),
    );
    expect(await evenkeel.metric('evenkeel_waiting_workloads', { reason: 'webhook' })).toBeGreaterThan(0);
    expect(await ns.rollouts('Deployment', 'edited')).toBe(0);
    expect(await stateOf(ns, 'late')).toBeUndefined();
  });
  await traffic.endsWell();

  await eventually(async () => expect(await stateOf(ns, 'late')).toContain('configmap/late'));
  expect(await ns.rollouts('Deployment', 'late')).toBe(0);
  await ns.apply(configMap('late', { a: '2' }));
  await rollsTo(ns, 'late', 1);
  await eventually(async () => (await evenkeel.metric('evenkeel_stale_workloads')) === 0);
});

test('a deleted digest key is put back, and a change that was waiting is delivered', async () => {
  const traffic = await Traffic.start(cluster);
  const { data } = await home.get('Secret', 'evenkeel-key');
  await traffic.edit();
  await home.delete('Secret', 'evenkeel-key');
  await eventually(async () => expect((await home.get('Secret', 'evenkeel-key')).data).toEqual(data));
  await traffic.endsWell();
});

test('a deleted record makes its Job run again, and is written anew', async () => {
  const traffic = await Traffic.start(cluster);
  const { ns } = traffic;
  const records = () => home.list('ConfigMap', { labelSelector: 'evenkeel.dev/record=Job' });
  const podsAfterCreating = async (name: string) => {
    await ns.apply(job(name, { annotations: settings({ 'run-once': 'true' }) }));
    await ns.jobFinished(name);
    return ns.started(name).length;
  };
  expect(await podsAfterCreating('init')).toBe(1);
  const record = await eventually(async () => (await records())[0] ?? false);

  await ns.api.delete('Job', 'init');
  await home.delete('ConfigMap', record.metadata!.name!).catch(tolerate(404));
  await eventually(async () => (await records()).length === 0);
  expect(await podsAfterCreating('init')).toBe(2);
  await eventually(async () => (await records()).length === 1);
  await traffic.endsWell();
});

test('a state that is garbled, or of a newer version, restarts nothing and is taken again', async () => {
  const traffic = await Traffic.start(cluster);
  const { ns } = traffic;
  const states = { cut: '{"v":1,"sour', shape: '{"v":1,"sources":7}', newer: '{"v":2,"sources":[]}' };
  const names = Object.keys(states);
  const overwrite = (name: string, state: string) =>
    ns.api.patch('Deployment', name, { metadata: { annotations: { [STATE]: state } } });
  await ns.apply(
    configMap('app', { a: '1' }),
    ...names.map((name) => deployment(name, { configMaps: ['app'] })),
  );

  // A write cannot garble it while the webhook answers.
  const sound = await stateOf(ns, 'cut');
  await overwrite('cut', states.cut);
  expect(await stateOf(ns, 'cut')).toBe(sound);

  await whileUnreachable(async () => {
    for (const [name, state] of Object.entries(states)) {
      expect((await overwrite(name, state)).object.metadata?.annotations?.[STATE]).toBe(state);
    }
  });
  for (const name of names) {
    await eventually(async () => expect(await stateOf(ns, name)).toContain('configmap/app'));
    expect(await ns.rollouts('Deployment', name)).toBe(0);
  }
  expect(evenkeel.logs).toContain(`${STATE} has the unknown version 2`);
  await ns.apply(configMap('app', { a: '2' }));
  for (const name of names) await rollsTo(ns, name, 1);
  await traffic.endsWell();
});

/** Adds a sidecar with a ConfigMap of its own to the Deployments that ask for one. */
async function installInjector(name: string) {
  const sidecar = {
    name: 'proxy',
    image: 'example.com/proxy:1',
    envFrom: [{ configMapRef: { name: 'proxy' } }],
  };
  const patch = [{ op: 'add', path: '/spec/template/spec/containers/-', value: sidecar }];
  await installOtherWebhook(cluster, name, ({ spec }) =>
    spec!.template.spec!.containers.length > 1 ? [] : patch,
  );
}

// The API server calls webhooks in the order of their configurations' names.
test.for([
  ['before', 'a-injector'],
  ['after', 'z-injector'],
] as const)('a sidecar that another webhook adds %s ours has its config followed', async ([, injector]) => {
  await installInjector(injector);
  const traffic = await Traffic.start(cluster);
  const { ns } = traffic;
  const web = () => deployment('web', { configMaps: ['app'], labels: { webhook: injector } });
  await eventually(async () => {
    const { object } = await ns.api.create(web(), { dryRun: 'All' });
    expect(object.spec?.template.spec?.containers).toHaveLength(2);
  });
  await ns.apply(configMap('app', { a: '1' }), configMap('proxy', { a: '1' }), web());
  expect(stampOf(await ns.api.get('Deployment', 'web'))).toBeTruthy();

  // A replace comes without the sidecar, the stamp and the state.
  await ns.api.replace(web());
  expect(await ns.settledRollouts('Deployment', 'web')).toBe(0);
  await ns.rolledOut('Deployment', 'web');
  await ns.apply(configMap('proxy', { a: '2' }));
  await rollsTo(ns, 'web', 1);
  for (const [index, source] of ['proxy', 'app'].entries()) {
    await ns.rolledOut('Deployment', 'web');
    await ns.apply(configMap(source, { a: '3' }));
    await ns.api.replace(web());
    expect(await ns.settledRollouts('Deployment', 'web', 2 + index)).toBe(2 + index);
  }
  await traffic.endsWell();
});
