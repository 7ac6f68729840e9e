// The restarts that Evenkeel adds, over minutes and hours, on the cluster in memory with the default settings.
import { describe, expect, test } from 'vitest';
import { issueAuthority, issueServing } from '../../../src/certs/issue.ts';
import { HOUR, MINUTE, pass, scenario } from '../../model/scenario.ts';
import { configMap, deployment, secret, settings, statefulSet } from '../../support/index.ts';
import { edit } from '../../support/operator.ts';

const app = (a) => configMap('app', { a });
const uses = (own = {}, more = {}) => ({ configMaps: ['app'], annotations: settings(own), ...more });
const RECREATE = { spec: { strategy: { type: 'Recreate' } } };
const TWO = { spec: { replicas: 2 } };
const FAULTS = [
  ['never turn Ready', 'never-ready'],
  ['crash', 'fail'],
  ['crash late', { crashesAfterMs: 5000 }],
];

async function running({ ns }, fate, ...workloads) {
  ns.behave(({ config }) => (config['configmap/app']?.a.startsWith('bad') ? fate : 'run'));
  await ns.apply(app('1'), ...workloads);
  await pass(MINUTE);
}

async function change({ ns }, value, ms = 2 * MINUTE) {
  await edit(ns, app(value));
  await pass(ms);
}

const values = async ({ ns }, name) =>
  (await ns.running(name)).map(({ config }) => config['configmap/app'].a);
const freeze = ({ cluster }) =>
  cluster.namespace({
    name: 'shop',
    annotations: settings({ 'frozen-until': new Date(Date.now() + 24 * HOUR).toISOString() }),
  });

describe.for(FAULTS)('where pods %s on a bad value', ([, fate]) => {
  test('one workload gets it, and the next bad value too, through failovers', () =>
    scenario({}, async (world) => {
      await running(world, fate, ...['a', 'b', 'c', 'd'].map((name) => deployment(name, uses())));
      await change(world, 'bad', 15_000);
      await world.failOver();
      await pass(25 * MINUTE);
      expect(world.rollouts).toEqual({ a: 1, b: 0, c: 0, d: 0 });
      await world.failOver();
      await change(world, 'bad too', 15 * MINUTE);
      expect(world.rollouts).toEqual({ a: 2, b: 0, c: 0, d: 0 });
      await change(world, '2');
      expect(world.rollouts).toEqual({ a: 3, b: 1, c: 1, d: 1 });
    }));

  test('a StatefulSet heals once it is corrected', () =>
    scenario({}, async (world) => {
      await running(world, fate, statefulSet('db', uses({}, { spec: { replicas: 3 } })));
      await change(world, 'bad');
      expect(world.ready('db')).toBeLessThan(3);
      await change(world, '2');
      expect([world.ready('db'), await values(world, 'db')]).toEqual([3, ['2', '2', '2']]);
    }));

  test('the fix does not wait for the window that has just closed', () =>
    scenario({ start: '2026-06-01T02:55:00Z' }, async (world) => {
      await running(world, fate, deployment('web', uses({ window: '02:00-03:00' }, RECREATE)));
      await change(world, 'bad', 6 * MINUTE);
      expect(world.ready('web')).toBe(0);
      await change(world, '2', 15_000);
      expect([world.ready('web'), await values(world, 'web')]).toEqual([1, ['2']]);
      await change(world, '3', 15 * MINUTE);
      expect(await values(world, 'web')).toEqual(['2']);
    }));

  test('the fix passes a freeze if no pod is Ready', () =>
    scenario({}, async (world) => {
      await running(world, fate, deployment('web', uses({ approval: 'never' }, RECREATE)));
      await change(world, 'bad');
      await freeze(world);
      await change(world, '2', 15_000);
      expect(world.ready('web')).toBe(1);
    }));
});

test('the fix waits for a freeze while old pods serve', () =>
  scenario({}, async (world) => {
    await running(world, 'fail', deployment('web', uses()));
    await change(world, 'bad');
    await freeze(world);
    await change(world, '2', 15 * MINUTE);
    expect([world.rollouts.web, world.ready('web')]).toEqual([1, 1]);
  }));

test.for([
  [{}, 30_000],
  [{ soak: '5m' }, 5 * MINUTE],
])('with %j the others follow the canary after %i ms, and a failover does not reset that', ([own, soakMs]) =>
  scenario({}, async (world) => {
    await running(world, 'run', deployment('a', uses(own)), deployment('b', uses(own)));
    await change(world, '2', soakMs / 2);
    await world.failOver();
    await pass(2 * soakMs);
    const gap = world.rolledAt.b[0] - world.rolledAt.a[0];
    expect(gap).toBeGreaterThanOrEqual(soakMs);
    expect(gap).toBeLessThan(soakMs + 10_000);
  }),
);

test.for([
  ['a StatefulSet', statefulSet('z', uses({}, TWO))],
  [
    'one with a readiness probe',
    deployment('z', uses({}, { container: { readinessProbe: { exec: { command: ['true'] } } } })),
  ],
])('the canary is %s', ([, first]) =>
  scenario({}, async (world) => {
    await running(world, 'fail', deployment('a', uses()), first);
    await change(world, 'bad');
    expect(world.rollouts).toEqual({ a: 0, z: 1 });
  }),
);

test.for([
  ['must wait', deployment('a', uses({}, RECREATE)), 0],
  ['has no pods', deployment('a', uses({}, { spec: { replicas: 0 } })), 1],
])('a workload that %s is not the canary', ([, first, rollouts]) =>
  scenario({}, async (world) => {
    await running(world, 'fail', first, deployment('b', uses()), deployment('c', uses()));
    await change(world, 'bad');
    expect(world.rollouts).toEqual({ a: rollouts, b: 1, c: 0 });
  }),
);

test('approval: never and soak: 0 restart everything at once', () =>
  scenario({ flags: ['--approval=never', '--soak=0'] }, async (world) => {
    await running(world, 'run', deployment('a', uses({}, RECREATE)), deployment('b', uses()));
    await change(world, '2', 5000);
    expect(world.rollouts).toEqual({ a: 1, b: 1 });
  }));

test('a pod of a StatefulSet that fails on a new image is left for a person', () =>
  scenario({}, async (world) => {
    const db = (image) => statefulSet('db', uses({}, { ...TWO, image }));
    await running(world, 'run', db('app:1'));
    world.ns.behave(({ pod }) => (pod.spec.containers[0].image === 'app:2' ? 'never-ready' : 'run'));
    await world.ns.apply(db('app:2'));
    await pass(MINUTE);
    await world.ns.apply(db('app:3'));
    await pass(25 * MINUTE);
    expect([world.ready('db'), world.events('PodDeleted')]).toEqual([1, []]);
  }));

test.for([
  ['a program', 'vault-agent', 2],
  ['a person', 'kubectl', 8],
])('%s that writes a source every two minutes (%s) causes %i restarts', ([, fieldManager, restarts]) =>
  scenario({}, async (world) => {
    await running(world, 'run', deployment('web', uses({ 'min-interval': '0' })));
    for (let poll = 0; poll < 8; poll++) {
      await world.ns.api.apply(app(`poll ${poll}`), { force: 'true', fieldManager });
      await pass(2 * MINUTE);
    }
    expect(world.rollouts.web).toBe(restarts);
    expect(world.events('ApprovalNeeded').length > 0).toBe(restarts === 2);
  }),
);

test('a wait for approval ends a day before the certificate in the pods expires', async () => {
  const start = '2026-06-01T00:00:00Z';
  const now = Date.parse(start);
  const authority = await issueAuthority({ now, lifetimeMs: 1000 * HOUR });
  const [old, renewed] = await Promise.all(
    [24.5, 500].map((hours) => issueServing(authority, ['web'], { now, lifetimeMs: hours * HOUR })),
  );
  const tls = ({ cert, key }) => secret('tls', { 'tls.crt': cert, 'tls.key': key });
  await scenario({ start }, async (world) => {
    await running(world, 'run', tls(old), deployment('web', { secrets: ['tls'], ...RECREATE }));
    await edit(world.ns, tls(renewed));
    await pass(40 * MINUTE);
    expect(world.events('ApprovalNeeded')).toEqual([
      expect.stringContaining('before its certificate expires'),
    ]);
    expect(world.rolledAt.web.map((at) => Math.round((at - now) / MINUTE))).toEqual([30]);
  });
});
