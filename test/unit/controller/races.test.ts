// Late answers, lost wake-ups and a clock that jumps, on the cluster in memory.
import { describe, expect, test } from 'vitest';
import { HOUR, MINUTE, pass, scenario, setClock } from '../../model/scenario.ts';
import { configMap, deployment, settings } from '../../support/index.ts';
import { edit } from '../../support/operator.ts';

const app = (a) => configMap('app', { a });
const uses = (own = {}) => ({ configMaps: ['app'], annotations: settings(own) });

test.for([20, 200, 2000])("an answer to api's adoption that comes %i ms late does not hold up web", (ms) =>
  scenario({ namespace: { optIn: false } }, async (world) => {
    await world.ns.apply(
      app('1'),
      deployment('api', uses()),
      deployment('web', uses({ after: 'deployment/api' })),
    );
    await pass(MINUTE);
    const late = world.delayAnswer(
      ({ method, path }) => method === 'PATCH' && path.includes('/api?') && path.includes('evenkeel-adopt'),
      ms,
    );
    await world.cluster.namespace({ name: 'shop' });
    await late;
    await pass(MINUTE);
    await edit(world.ns, app('2'));
    await pass(2 * MINUTE);
    expect(world.rollouts).toEqual({ api: 1, web: 1 });
    expect(world.rolledAt.web[0]).toBeGreaterThan(world.rolledAt.api[0]);
  }),
);

test.for([false, true])('restarts go on after the clock is set back an hour (failover: %s)', (failover) =>
  scenario({}, async (world) => {
    await world.ns.apply(app('1'), deployment('api', uses()), deployment('web', uses()));
    await pass(MINUTE);
    await edit(world.ns, app('2'));
    await pass(2 * MINUTE);
    expect(world.rollouts).toEqual({ api: 1, web: 1 });
    setClock(Date.now() - HOUR);
    if (failover) await world.failOver();
    await edit(world.ns, app('3'));
    await pass(5 * MINUTE);
    expect(world.rollouts).toEqual({ api: 2, web: 2 });
  }),
);

describe('a change that ends while it settles', () => {
  const web = (version) => deployment('web', { ...uses(), image: `example.com/app:${version}` });
  const valuesOf = async ({ ns }) => (await ns.running('web')).map(({ config }) => config['configmap/app'].a);
  const settling = (story) =>
    scenario({ flags: ['--min-interval=0'] }, async (world) => {
      await world.ns.apply(app('1'), web(1));
      await pass(MINUTE);
      await edit(world.ns, app('2'));
      await pass(100);
      await story(world);
    });
  const restartContainers = async ({ ns }) => ns.restartContainers((await ns.running('web'))[0]);

  test('by a revert restarts a pod that started with it', () =>
    settling(async (world) => {
      await restartContainers(world);
      await edit(world.ns, app('1'));
      await pass(5 * MINUTE);
      expect([world.rollouts, await valuesOf(world)]).toEqual([{ web: 1 }, ['1']]);
    }));

  // The stamp stays where config and image change together, so going back gives the very same pod template.
  test.for(['2', '1'])('by a release that is taken back, with the config at %s, adds no rollout', (value) =>
    settling(async (world) => {
      await world.ns.apply(web(2));
      await world.ns.allRolledOut();
      await edit(world.ns, app(value));
      await world.ns.apply(web(1));
      await pass(5 * MINUTE);
      expect([world.rollouts, await valuesOf(world)]).toEqual([{ web: 2 }, [value]]);
    }),
  );

  test('by a dismissal restarts nothing, though a pod started with it', () =>
    settling(async (world) => {
      await restartContainers(world);
      await world.ns.api.patch('Deployment', 'web', {}, { fieldManager: 'evenkeel-dismiss' });
      await pass(5 * MINUTE);
      expect([world.rollouts, await valuesOf(world)]).toEqual([{ web: 0 }, ['2']]);
    }));
});
