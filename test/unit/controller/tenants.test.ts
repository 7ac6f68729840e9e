// What one tenant can cost Evenkeel and the other tenants. The whole replica runs on the cluster in memory.
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import type { Call } from '../../model/api-server.ts';
import { inFakeTime } from '../../model/clock.ts';
import { startMemoryCluster } from '../../model/cluster.ts';
import { HOME, MemoryEvenkeel } from '../../model/evenkeel.ts';
import { ApiError, configMap, deployment, job, settings, type TestNamespace } from '../../support/index.ts';

const MINUTE = 60_000;
const numbered = (count: number, prefix = 'web') => Array.from({ length: count }, (_, n) => `${prefix}-${n}`);
const idle = (name: string, configMaps = ['app']) => deployment(name, { configMaps, spec: { replicas: 0 } });
const annotate = (ns: TestNamespace, annotations: object) =>
  ns.api.patch('ConfigMap', 'app', { metadata: { annotations } });
const stateOf = async (ns: TestNamespace, name: string) =>
  (await ns.api.get('Deployment', name)).metadata?.annotations?.['evenkeel.dev/state'];
const warnings = async (ns: TestNamespace) =>
  (await ns.api.list('Event')).flatMap(({ type, reason, message }) =>
    type === 'Warning' ? [`${reason}: ${message}`] : [],
  );

async function start() {
  const { cluster, server } = await startMemoryCluster();
  const home = await cluster.namespace({ name: HOME, optIn: false });
  const evenkeel = new MemoryEvenkeel(server, []);
  const world = {
    cluster,
    home,
    evenkeel,
    /** Evenkeel's, apart from its watches. */
    calls: [] as Call[],
    /** Runs before each of them, to delay or refuse it. */
    before: (_call: Call): unknown => undefined,
    async callsIn(ns: TestNamespace, work: () => Promise<unknown>) {
      const from = world.calls.length;
      await work();
      return world.calls.slice(from).filter(({ path }) => path.includes(`/namespaces/${ns.name}/`));
    },
    /** As the webhook's matchConditions would. */
    exclude(name: string) {
      const webhook = server.webhook!;
      server.webhook = async (request) => (request.name === name ? undefined : webhook(request));
    },
  };
  const answer = server.answer.bind(server);
  server.answer = async (call) => {
    if ('timeoutMs' in call) {
      world.calls.push(call);
      await world.before(call);
    }
    return answer(call);
  };
  await evenkeel.start();
  return world;
}

const inWorld = (play: (world: Awaited<ReturnType<typeof start>>) => Promise<void>) => () =>
  inFakeTime(async () => {
    const world = await start();
    await play(world).finally(() => world.evenkeel.stop());
  });

describe('a write to a source that changes no data', () => {
  async function tick(ns: TestNamespace, times: number) {
    for (let count = 0; count < times; count++) {
      await annotate(ns, { tick: `${Date.now()}` });
      await sleep(1000);
    }
  }

  test(
    'costs one request whatever its consumers, and a change after it is delivered',
    inWorld(async (world) => {
      const ns = await world.cluster.namespace();
      await ns.apply(configMap('app', { a: '1' }), ...numbered(30).map((name) => idle(name)));
      await sleep(MINUTE);
      expect(await world.callsIn(ns, () => tick(ns, 5))).toHaveLength(5);
      await ns.apply(configMap('app', { a: '2' }));
      await sleep(MINUTE);
      expect(new Set(Object.values(await ns.allRollouts()))).toEqual(new Set([1]));
    }),
  );

  test(
    'costs no more while they wait, and the wait ends when the change is reverted',
    inWorld(async (world) => {
      const ns = await world.cluster.namespace({ annotations: settings({ delay: '1h' }) });
      await ns.apply(configMap('app', { a: '1' }), ...numbered(10).map((name) => idle(name)));
      await ns.apply(configMap('app', { a: '2' }));
      await tick(ns, 10);
      const calls = await world.callsIn(ns, () => tick(ns, 5));
      expect(calls.filter(({ path }) => !path.includes('/events'))).toHaveLength(5);
      expect(await stateOf(ns, 'web-0')).toContain('"pending"');
      await ns.apply(configMap('app', { a: '1' }));
      await sleep(5000);
      expect(await stateOf(ns, 'web-0')).not.toContain('"pending"');
    }),
  );

  test(
    'is news if it takes back an ignore',
    inWorld(async ({ cluster }) => {
      const ns = await cluster.namespace();
      await ns.apply(
        configMap('app', { a: '1' }, { annotations: settings({ ignore: 'true' }) }),
        idle('web'),
      );
      await tick(ns, 3);
      await annotate(ns, { 'evenkeel.dev/ignore': null });
      await sleep(5000);
      await ns.api.patch('ConfigMap', 'app', { data: { a: '2' } });
      await sleep(5000);
      expect(await ns.rollouts('Deployment', 'web')).toBe(1);
    }),
  );

  test(
    'is not what two writes are taken for when a pod started between them',
    inWorld(async (world) => {
      const ns = await world.cluster.namespace();
      await ns.apply(configMap('app', { a: '1' }), deployment('first', { configMaps: ['app'] }));
      await tick(ns, 3);
      // The read for the first write is held up until the second has been made.
      world.before = () => ((world.before = () => {}), sleep(10_000));
      await ns.apply(configMap('app', { a: '2' }));
      await sleep(100);
      await ns.apply(deployment('second', { configMaps: ['app'] }));
      await sleep(5000);
      await ns.apply(configMap('app', { a: '1' }));
      await sleep(MINUTE);
      expect((await ns.running('second')).map(({ config }) => config['configmap/app'])).toEqual([{ a: '1' }]);
    }),
  );
});

test(
  "a tenant whose every read is slow does not hold up another's edit",
  inWorld(async (world) => {
    const [slow, other] = [await world.cluster.namespace(), await world.cluster.namespace()];
    await slow.apply(configMap('app', { a: '1' }), ...numbered(30).map((name) => idle(name)));
    await other.apply(configMap('app', { a: '1' }), idle('web'));
    await sleep(MINUTE);
    world.before = ({ path }) => path.includes(`/${slow.name}/deployments/`) && sleep(10_000);
    await slow.apply(configMap('app', { a: '2' }));
    await sleep(100);
    await other.apply(configMap('app', { a: '2' }));
    await sleep(1200);
    expect(await other.rollouts('Deployment', 'web')).toBe(1);
  }),
);

describe('first adoption', () => {
  test(
    'is a dry run, a PATCH and a read of its source for each workload, and one list for all',
    inWorld(async (world) => {
      const ns = await world.cluster.namespace();
      world.evenkeel.stop();
      await ns.apply(
        configMap('app', { a: '1' }),
        ...numbered(10).map((name) => deployment(name, { configMaps: ['app'] })),
      );
      await sleep(10_000);
      const calls = await world.callsIn(ns, () => world.evenkeel.start().then(() => sleep(MINUTE)));
      expect(calls.map(({ method }) => method).sort()).toEqual([
        ...Array(11).fill('GET'),
        ...Array(20).fill('PATCH'),
      ]);
      expect(await stateOf(ns, 'web-9')).toContain('configmap/app');
      expect(new Set(Object.values(await ns.allRollouts()))).toEqual(new Set([0]));
    }),
  );

  test(
    'yields to a workload whose source is edited',
    inWorld(async (world) => {
      const ns = await world.cluster.namespace();
      world.evenkeel.stop();
      await ns.apply(configMap('app', { a: '1' }), ...numbered(100).map((name) => idle(name)));
      await ns.apply(configMap('own', { a: '1' }), idle('zulu', ['own']));
      world.before = ({ method }) => method === 'PATCH' && sleep(1000);
      await world.evenkeel.start();
      await sleep(500);
      await ns.apply(configMap('own', { a: '2' }));
      await sleep(4500);
      expect(await stateOf(ns, 'zulu')).toBeDefined();
      const others = await Promise.all(numbered(100).map((name) => stateOf(ns, name)));
      expect(others.filter(Boolean).length).toBeLessThan(50);
    }),
  );
});

describe('a workload that the webhook is never asked about', () => {
  test(
    'gets a Warning, minutes of back-off, and no request once it is deleted',
    inWorld(async (world) => {
      const ns = await world.cluster.namespace();
      world.exclude('left-out');
      await ns.apply(configMap('app', { a: '1' }), idle('web'), idle('left-out'));
      await sleep(MINUTE);
      expect(await warnings(ns)).toEqual([
        expect.stringMatching(
          /^AdoptionFailed: deployment\/left-out may not be restarted.*did not acknowledge/,
        ),
      ]);
      expect((await world.callsIn(ns, () => sleep(60 * MINUTE))).length).toBeLessThan(90);
      await ns.api.delete('Deployment', 'left-out');
      expect(await world.callsIn(ns, () => sleep(60 * MINUTE))).toEqual([]);
    }),
  );

  test(
    'does not keep the end of an outage from being noticed at once',
    inWorld(async (world) => {
      const ns = await world.cluster.namespace();
      const names = numbered(4);
      await ns.apply(configMap('app', { a: '1' }), idle('left-out'), ...names.map((name) => idle(name)));
      world.exclude('left-out');
      world.evenkeel.reachable = false;
      await ns.apply(configMap('app', { a: '2' }));
      await sleep(5 * MINUTE);
      world.evenkeel.reachable = true;
      await sleep(35_000);
      for (const name of names) expect(await ns.rollouts('Deployment', name)).toBe(1);
    }),
  );
});

describe('run records', () => {
  const once = (value = 'true') => ({ annotations: settings({ 'run-once': value }) });
  const recorded = async (home: TestNamespace, ns: TestNamespace) =>
    (await home.api.list('ConfigMap')).flatMap(({ data }) =>
      data?.namespace === ns.name ? [data.name] : [],
    );

  test(
    "stop at 200 for a namespace, where the oldest go, and no other's",
    inWorld(async ({ cluster, home }) => {
      const [ns, other] = [await cluster.namespace(once()), await cluster.namespace(once())];
      await other.apply(job('init'));
      await ns.apply(job('seed', once('ever')));
      for (const name of numbered(202, 'unique')) {
        await ns.apply(job(name));
        await sleep(1100);
      }
      await sleep(MINUTE);
      expect((await recorded(home, ns)).sort()).toEqual(['seed', ...numbered(202, 'unique').slice(3)].sort());
      expect(await recorded(home, other)).toEqual(['init']);
      expect((await warnings(ns))[0]).toMatch(/^RecordDropped: job\/unique-0 will run again/);
    }),
  );

  test(
    'that a quota refuses get a Warning, and only ten are kept to be tried again',
    inWorld(async (world) => {
      const ns = await world.cluster.namespace(once());
      world.before = ({ method, path }) => {
        if (method === 'POST' && path.includes('/configmaps')) throw new ApiError(403, 'exceeded quota');
      };
      await ns.apply(...numbered(25, 'unique').map((name) => job(name)));
      await sleep(30 * MINUTE);
      expect(await warnings(ns)).toEqual(
        Array(25).fill(expect.stringMatching(/^RecordRefused: .*exceeded quota/)),
      );
      const calls = await world.callsIn(world.home, () => sleep(60 * MINUTE));
      expect(calls.filter(({ method }) => method === 'POST').length).toBeLessThanOrEqual(10 * 8);
      world.before = () => {};
      await sleep(10 * MINUTE);
      expect(await recorded(world.home, ns)).toHaveLength(10);
    }),
  );
});
