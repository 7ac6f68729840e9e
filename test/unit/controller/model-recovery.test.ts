// What must still hold after an outage, a new key or a dismissal. The twin test found each of these in a longer history.
import { randomBytes } from 'node:crypto';
import { expect, test } from 'vitest';
import { HOME } from '../../model/evenkeel.ts';
import { MINUTE, pass, scenario, type World } from '../../model/scenario.ts';
import { ApiError, configMap, deployment, secret, settings, statefulSet } from '../../support/index.ts';

const flags = ['--min-interval=0', '--soak=0'];
const BY_HAND = { fieldManager: 'kubectl-edit' };

async function edit({ ns }: World, name, value, ms = MINUTE) {
  const [kind, a] = name === 'login' ? ['Secret', btoa(value)] : ['ConfigMap', value];
  await ns.api.patch(kind, name, { data: { a } }, BY_HAND);
  await pass(ms);
}

async function start({ ns }: World, ...workloads) {
  await ns.apply(configMap('app', { a: '0' }), secret('login', { a: '0' }), ...workloads);
  await pass(MINUTE);
}

async function restartUnseen(world: World, kind, name, metadata = {}) {
  world.evenkeel.reachable = false;
  const template = { metadata: { annotations: { restarted: 'now' } } };
  await world.ns.api.patch(kind, name, { metadata, spec: { template } }, BY_HAND);
  world.evenkeel.reachable = true;
  await pass(MINUTE);
}

test('a change is delivered after a restart and then a write that got past the webhook', () =>
  scenario({ flags }, async (world) => {
    await start(world, deployment('web', { configMaps: ['app'] }));
    await edit(world, 'app', '1');
    await restartUnseen(world, 'Deployment', 'web');
    await edit(world, 'app', '2');
    expect(world.rollouts).toEqual({ web: 3 });
  }));

test("a client waits for its server's password while the server's state cannot be written", () =>
  scenario({ flags }, async (world) => {
    const db = statefulSet('db', { configMaps: ['app'], secrets: ['login'], spec: { replicas: 2 } });
    await start(world, db, deployment('web', { secrets: ['login'] }));
    world.server.beforeCall.add(({ method, path }) => {
      if (method === 'PATCH' && path.includes('/statefulsets/')) throw new ApiError(500, 'etcd is slow');
    });
    await edit(world, 'app', '1', 500);
    await edit(world, 'app', '0', 500);
    await edit(world, 'login', '1');
    expect(world.events('RolloutWaiting')).toEqual([expect.stringMatching(/^web .* its server lacks/)]);
    expect(world.rollouts).toEqual({ db: 0, web: 0 });
    world.evenkeel.errors.length = 0;
  }));

test('an approval outlasts new digest keys', () =>
  scenario({ flags }, async (world) => {
    const annotations = settings({ approval: 'always', delay: '10m' });
    await start(world, deployment('web', { configMaps: ['app'], secrets: ['login'], annotations }));
    await edit(world, 'app', '1');
    await world.ns.api.patch('Deployment', 'web', {}, { fieldManager: 'evenkeel-approve' });
    for (const _ of [1, 2]) {
      const data = { key: randomBytes(32).toString('base64') };
      await world.cluster.api.in(HOME).patch('Secret', 'evenkeel-key', { data });
      await pass(MINUTE);
    }
    expect(world.rollouts).toEqual({ web: 0 });
    await pass(10 * MINUTE);
    expect(world.rollouts).toEqual({ web: 1 });
  }));

test('a fix passes the gates after a write that got past the webhook', () =>
  scenario({ flags }, async (world) => {
    await start(world, deployment('web', { configMaps: ['app'] }));
    world.ns.behave(({ config }) => (config['configmap/app'].a === 'bad' ? 'never-ready' : 'run'));
    await edit(world, 'app', 'bad');
    await restartUnseen(world, 'Deployment', 'web', { annotations: settings({ approval: 'always' }) });
    await edit(world, 'app', 'good');
    expect([world.ready('web'), world.pods('web').length, world.rollouts.web]).toEqual([1, 1, 3]);
  }));

test('a StatefulSet that crashed late heals when its fix came while Evenkeel was down', () =>
  scenario({ flags }, async (world) => {
    await start(world, statefulSet('db', { configMaps: ['app'], spec: { replicas: 2 } }));
    world.ns.behave(({ config }) => (config['configmap/app'].a === 'bad' ? { crashesAfterMs: 5000 } : 'run'));
    await edit(world, 'app', 'bad', 20 * MINUTE);
    expect(world.ready('db')).toBe(0);
    world.evenkeel.stop();
    await edit(world, 'app', 'good');
    await restartUnseen(world, 'StatefulSet', 'db');
    await world.evenkeel.start();
    await pass(MINUTE);
    expect(world.ready('db')).toBe(2);
  }));

test('a restart for other config does not bring a client the password that was dismissed', () =>
  scenario({ flags }, async (world) => {
    const web = deployment('web', { configMaps: ['app'], secrets: ['login'] });
    await start(world, statefulSet('db', { secrets: ['login'] }), web);
    await edit(world, 'login', '1');
    await world.ns.api.patch('Deployment', 'web', {}, { fieldManager: 'evenkeel-dismiss' });
    await edit(world, 'app', '1');
    expect(world.rollouts).toEqual({ db: 0, web: 0 });
    await world.ns.api.patch('StatefulSet', 'db', {}, { fieldManager: 'evenkeel-approve' });
    await pass(MINUTE);
    expect(world.rollouts).toEqual({ db: 1, web: 1 });
  }));
