// Late answers, lost wake-ups and a clock that jumps, on the cluster in memory.
import { expect, test } from 'vitest';
import { HOUR, MINUTE, pass, scenario, setClock } from '../../model/scenario.ts';
import { configMap, deployment, settings } from '../../support/index.ts';

const app = (a) => configMap('app', { a });
const edit = ({ ns }, a) => ns.api.apply(app(a), { force: 'true', fieldManager: 'kubectl' });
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
    await edit(world, '2');
    await pass(2 * MINUTE);
    expect(world.rollouts).toEqual({ api: 1, web: 1 });
    expect(world.rolledAt.web[0]).toBeGreaterThan(world.rolledAt.api[0]);
  }),
);

test.for([false, true])('restarts go on after the clock is set back an hour (failover: %s)', (failover) =>
  scenario({}, async (world) => {
    await world.ns.apply(app('1'), deployment('api', uses()), deployment('web', uses()));
    await pass(MINUTE);
    await edit(world, '2');
    await pass(2 * MINUTE);
    expect(world.rollouts).toEqual({ api: 1, web: 1 });
    setClock(Date.now() - HOUR);
    if (failover) await world.failOver();
    await edit(world, '3');
    await pass(5 * MINUTE);
    expect(world.rollouts).toEqual({ api: 2, web: 2 });
  }),
);
