// The controller's timing, on the cluster in memory with fixed delays.
import { gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { MINUTE, pass, scenario, type World } from '../../model/scenario.ts';
import { configMap, deployment, secret, settings, toStream, type Strings } from '../../support/index.ts';

const RELEASE = { 'meta.helm.sh/release-name': 'rel', 'meta.helm.sh/release-namespace': 'shop' };
const edit = ({ ns }: World, a: string | number) =>
  ns.apply(configMap('app', { a: `${a}` }, { annotations: RELEASE }));
const total = (world: World) => Object.values(world.rolledAt).flat().length;
const callsToWorkloads = (world: World) => world.calls.filter(({ path }) => path.includes('/deployments/'));

/** Pods never turn Ready on a value that starts with `bad`. There is no canary, which would hide the other gates. */
function running(
  { count = 1, annotations, flags }: { count?: number; annotations?: Strings; flags?: string[] },
  story: (world: World) => Promise<void>,
) {
  return scenario({ flags, namespace: { annotations: settings({ soak: '0' }) } }, async (world) => {
    world.ns.behave(({ config }) => (config['configmap/app'].a.startsWith('bad') ? 'never-ready' : 'run'));
    await edit(world, 0);
    await world.ns.apply(secret('login', { a: '0' }));
    for (let index = 0; index < count; index++)
      await world.ns.apply(
        deployment(`web${index || ''}`, { configMaps: ['app'], secrets: ['login'], annotations }),
      );
    await pass(MINUTE);
    await story(world);
  });
}

describe('settling', () => {
  test('an edit is delivered after a second, with one write', () =>
    running({}, async (world) => {
      const calls = callsToWorkloads(world).length;
      await edit(world, 1);
      await pass(990);
      expect(total(world)).toBe(0);
      await pass(110);
      expect(total(world)).toBe(1);
      await pass(MINUTE);
      const made = callsToWorkloads(world).slice(calls);
      expect(made.filter(({ method, path }) => method !== 'GET' && !path.includes('dryRun'))).toHaveLength(1);
      expect(made.length).toBeLessThanOrEqual(4);
    }));

  test('a steady stream is delivered after five seconds', () =>
    running({}, async (world) => {
      for (let value = 1; value <= 17; value++) {
        expect(total(world)).toBe(0);
        await edit(world, value);
        await pass(300);
      }
      expect(total(world)).toBe(1);
    }));

  test('two edits that straddle the end of another wait cause one rollout', () =>
    running({}, async (world) => {
      await edit(world, 1);
      await pass(2000);
      await edit(world, 2);
      await pass(18_900);
      await edit(world, 3);
      await pass(300);
      await world.ns.apply(secret('login', { a: '3' }));
      await pass(10 * MINUTE);
      expect(total(world)).toBe(2);
    }));

  test('a change that is reverted before it is delivered restarts nothing', () =>
    running({}, async (world) => {
      await edit(world, 1);
      await pass(500);
      await edit(world, 0);
      await pass(MINUTE);
      expect(total(world)).toBe(0);
    }));
});

describe('min-interval', () => {
  /** Gives the seconds between all restarts so far. */
  async function churn(world: World, rounds: number) {
    for (let round = 1; round <= rounds; round++) {
      const before = total(world);
      await world.ns.api.patch(
        'ConfigMap',
        'app',
        { data: { a: `${Date.now()}` } },
        { fieldManager: 'kubectl-edit' },
      );
      for (let waited = 0; total(world) === before && waited < 120 * MINUTE; waited += 5000) await pass(5000);
    }
    const times = world.rolledAt.web;
    return times.slice(1).map((time, index) => Math.round((time - times[index]) / 1000));
  }

  test('it doubles up to an hour, and a Warning suggests exclude from the fifth time', () =>
    running({}, async (world) => {
      await churn(world, 5);
      expect(world.events('ConfigChurn')).toEqual([]);
      expect(await churn(world, 6)).toEqual([20, 40, 80, 160, 320, 640, 1280, 2560, 3600, 3600]);
      expect(world.events('ConfigChurn')[0]).toMatch(
        /last 5 rollouts.*evenkeel\.dev\/exclude: configmap\/app$/,
      );
    }));

  test('a quiet minute resets it', () =>
    running({}, async (world) => {
      await churn(world, 5);
      await pass(MINUTE);
      expect((await churn(world, 2)).at(-1)).toBe(20);
    }));

  test('a change to another source does not double it, and a failover does not shorten it', () =>
    running({}, async (world) => {
      await edit(world, 1);
      await pass(2000);
      world.evenkeel.stop();
      await world.ns.apply(secret('login', { a: '1' }));
      await world.evenkeel.start();
      await pass(MINUTE);
      const [first, second] = world.rolledAt.web;
      expect(Math.round((second - first) / 1000)).toBe(10);
    }));

  test.for(['healthy', 'already unhealthy'])('the fix for a stuck workload that was %s skips it', (was) =>
    running({ flags: ['--min-interval=1h'] }, async (world) => {
      const name = was === 'healthy' ? 'web' : 'sick';
      world.ns.behave(() => 'never-ready');
      if (name === 'sick') await world.ns.apply(deployment(name, { configMaps: ['app'] }));
      await pass(2000);
      await edit(world, 'bad');
      await pass(MINUTE);
      await edit(world, 'fixed');
      await pass(1200);
      expect(world.rollouts[name]).toBe(2);
    }),
  );
});

describe('max-rollouts', () => {
  const ONE_PLACE = { count: 2, flags: ['--max-rollouts=1'] };
  const isAboutWeb = ({ path }) => /\/deployments\/web\b/.test(path);

  test('a second bad value stays with the same five, through a failover', () =>
    running({ count: 12 }, async (world) => {
      for (const value of ['bad', 'bad too']) {
        await edit(world, value);
        await pass(MINUTE);
        await world.failOver();
        await pass(MINUTE);
      }
      expect(Object.values(world.rollouts).filter(Boolean)).toEqual([2, 2, 2, 2, 2]);
      await edit(world, 'fixed');
      await pass(2000);
      expect(total(world)).toBe(10 + 12);
    }));

  test('going back to the old value spares those that waited', () =>
    running({ count: 12 }, async (world) => {
      await edit(world, 'bad');
      await pass(MINUTE);
      await edit(world, 0);
      await pass(MINUTE);
      expect(Object.values(world.rollouts).filter(Boolean)).toEqual([2, 2, 2, 2, 2]);
    }));

  /** Gives the rollouts of the workload that waited. */
  async function deleteWeb(world: World, waitMs: number) {
    expect(world.rollouts).toEqual({ web: 1, web1: 0 });
    await world.ns.api.delete('Deployment', 'web');
    await pass(waitMs);
    return world.rollouts.web1;
  }

  test('deleting a stuck workload frees its place', () =>
    running(ONE_PLACE, async (world) => {
      await edit(world, 'bad');
      await pass(MINUTE);
      expect(await deleteWeb(world, 200)).toBe(1);
    }));

  test("so does deleting it while a new leader's reads are under way", () =>
    running(ONE_PLACE, async (world) => {
      await edit(world, 'bad');
      await pass(MINUTE);
      world.server.beforeAnswer.add((call) => call.user && isAboutWeb(call) && pass(500));
      await world.failOver();
      await pass(200);
      expect(await deleteWeb(world, MINUTE)).toBe(1);
    }));

  test('so does deleting it before the answer to its restart has come', () =>
    running(ONE_PLACE, async (world) => {
      const restarted = world.delayAnswer((call) => isAboutWeb(call) && world.rollouts.web > 0, 200);
      await edit(world, 'bad');
      await Promise.race([restarted, pass(MINUTE)]);
      expect(await deleteWeb(world, MINUTE)).toBe(1);
    }));

  test('0 is unlimited', () =>
    running({ count: 12, flags: ['--max-rollouts=0'] }, async (world) => {
      await edit(world, 'bad');
      await pass(1500);
      expect(total(world)).toBe(12);
    }));
});

test('no minute has more rollouts than the rate, and further edits push no turn back', () =>
  running({ count: 12, flags: ['--rollouts-per-minute=6', '--min-interval=0'] }, async (world) => {
    for (let value = 1; value <= 25; value++) {
      await edit(world, value);
      await pass(2000);
    }
    await pass(2.5 * MINUTE);
    const times = Object.values(world.rolledAt)
      .flat()
      .sort((a, b) => a - b);
    expect(times).toHaveLength(6 + 12);
    // The rate counts a restart when it is sent, and these are the times at which each was stored.
    for (let index = 6; index < times.length; index++)
      expect(times[index] - times[index - 6]).toBeGreaterThan(MINUTE - 100);
  }));

describe('Helm releases', () => {
  const inRelease = (story) => running({ annotations: RELEASE }, story);

  async function setStatus({ ns }: World, status: string) {
    const manifest = toStream([configMap('app', { a: '1' })]);
    const release = gzipSync(JSON.stringify({ name: 'rel', version: 2, manifest })).toString('base64');
    const labels = { owner: 'helm', name: 'rel', version: '2', status };
    const stored = {
      ...secret('sh.helm.release.v1.rel.v2', { release }, { labels }),
      type: 'helm.sh/release.v1',
    };
    await ns.apply(stored);
  }

  test.for([
    ['pending-upgrade', 1],
    ['failed', 0],
  ] as const)('after ten minutes of %s: %i', ([status, expected]) =>
    inRelease(async (world) => {
      await setStatus(world, status);
      await edit(world, 1);
      await pass(10 * MINUTE - 1100);
      expect(total(world)).toBe(0);
      await pass(1300);
      expect(total(world)).toBe(expected);
    }),
  );

  test('no workload is written while the release may be replacing it, and then the waiting change is noted', () =>
    inRelease(async (world) => {
      const web = () => world.ns.api.get('Deployment', 'web');
      const before = await web();
      await setStatus(world, 'pending-upgrade');
      await edit(world, 1);
      await pass(29_000);
      expect(await web()).toEqual(before);
      await pass(4000);
      const { pending } = JSON.parse((await web()).metadata.annotations['evenkeel.dev/state']);
      expect([pending.sources, total(world)]).toEqual([['configmap/app'], 0]);
    }));

  test('a release that ends while its status is being read is noticed', () =>
    inRelease(async (world) => {
      await setStatus(world, 'pending-upgrade');
      await edit(world, 1);
      await pass(900);
      const read = world.delayAnswer(({ path }) => /secrets\?.*owner/.test(path), 100);
      expect(await Promise.race([read, pass(MINUTE)])).toBeDefined();
      await setStatus(world, 'deployed');
      await pass(1500);
      expect(total(world)).toBe(1);
    }));
});

test('a write that the webhook did not acknowledge is retried, with back-off and a Warning', () =>
  running({}, async (world) => {
    const calls = callsToWorkloads(world).length;
    world.evenkeel.reachable = false;
    await edit(world, 1);
    await pass(5 * MINUTE);
    expect(callsToWorkloads(world).length - calls).toBeLessThan(100);
    expect(world.events('DeliveryFailed')).toEqual([
      expect.stringMatching(/did not acknowledge.*evenkeel doctor/),
    ]);
    world.evenkeel.reachable = true;
    await pass(20_000);
    expect(total(world)).toBe(1);
  }));

test('audit mode reports each change, also to a value that it has reported before', () =>
  running({ annotations: settings({ mode: 'audit' }) }, async (world) => {
    for (const value of [1, 0, 1]) {
      await edit(world, value);
      await pass(MINUTE);
    }
    expect(world.events()).toEqual(
      Array(3).fill('web Audit: audit: would restart deployment/web: configmap/app changed'),
    );
    expect(total(world)).toBe(0);
  }));
