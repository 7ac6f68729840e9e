// Waits that last minutes or hours, on the cluster in memory.
import { expect, test } from 'vitest';
import { MINUTE, pass, scenario, type World } from '../../model/scenario.ts';
import { configMap, deployment, secret, settings } from '../../support/index.ts';

async function run({ ns }: World, own) {
  await ns.apply(
    configMap('app', { a: '0' }),
    secret('login', { a: '0' }),
    deployment('web', { configMaps: ['app'], secrets: ['login'], annotations: settings(own) }),
  );
  await pass(MINUTE);
}

test.for([false, true])(
  'two sources that are edited in turn skip min-interval twice (failovers: %s)',
  (failovers) =>
    scenario({}, async (world) => {
      await run(world, { 'min-interval': '1h' });
      world.ns.behave(() => 'never-ready');
      for (let edit = 1; edit <= 20; edit++) {
        await world.ns.apply(
          edit % 2 ? configMap('app', { a: `${edit}` }) : secret('login', { a: `${edit}` }),
        );
        await pass(15_000);
        if (failovers) await world.failOver();
      }
      expect(world.rollouts.web).toBe(3);
      await pass(60 * MINUTE);
      expect(world.rollouts.web).toBe(4);
    }),
);

test('delay counts from the first change, through later changes and a failover', () =>
  scenario({}, async (world) => {
    await run(world, { delay: '10m' });
    const first = Date.now();
    for (const value of ['1', '2', '3']) {
      await world.ns.apply(configMap('app', { a: value }));
      await pass(3 * MINUTE);
      await world.failOver();
    }
    await pass(20 * MINUTE);
    expect(world.rolledAt.web.map((at) => Math.round((at - first) / 5000) * 5000)).toEqual([10 * MINUTE]);
  }));

test('a restart waits for its window across midnight and the start of summer time', () =>
  scenario({ start: '2026-03-28T22:30:00Z' }, async (world) => {
    await run(world, { window: 'Sun 04:00-05:00 Europe/Berlin' });
    await world.ns.apply(configMap('app', { a: '1' }));
    await pass(60 * MINUTE);
    await world.failOver();
    await pass(180 * MINUTE);
    expect(world.rolledAt.web.map((at) => new Date(at).toISOString().slice(0, 19))).toEqual([
      '2026-03-29T02:00:00',
    ]);
  }));
