// The course of a reload, on the cluster in memory. The oracle is what the simulated programs have loaded.
import { describe, expect, test } from 'vitest';
import { readHistory } from '../../../src/inspect/history.ts';
import { assessAll } from '../../../src/inspect/status/status.ts';
import { deployment as kind } from '../../../src/workloads/deployment.ts';
import { Programs } from './programs.ts';
import { HOUR, MINUTE, pass, scenario } from '../../model/scenario.ts';
import { configMap, deployment, secret, settings, statefulSet } from '../../support/index.ts';
import { selfSigned } from '../../support/local-tls.ts';

const web = ({ name = 'web', make = deployment, reload = 'exec:reload', spec, container, more } = {}) =>
  make(name, {
    annotations: settings({ reload, ...more }),
    spec: { replicas: 3, ...spec },
    pod: { volumes: [{ name: 'v', configMap: { name: 'app' } }] },
    container: { volumeMounts: [{ name: 'v', mountPath: '/c' }], ...container },
  });
const all = (value, count = 3) => Array(count).fill(value);

/** By this a command knows that Evenkeel is installed. */
const WEBHOOKS = {
  apiVersion: 'admissionregistration.k8s.io/v1',
  kind: 'MutatingWebhookConfiguration',
  metadata: { name: 'evenkeel' },
  webhooks: [
    {
      name: 'workloads.evenkeel.dev',
      clientConfig: { service: { name: 'evenkeel', namespace: 'evenkeel-system' } },
    },
  ],
};

function running(workloads, story, options = {}) {
  return scenario({ flags: ['--reload-pods'], ...options }, async (world) => {
    const programs = (world.evenkeel.podCalls = new Programs(world));
    await world.failOver();
    world.store.put(WEBHOOKS);
    const edit = async (a, ms = 0, b = '0') => {
      await world.ns.apply(configMap('app', { a, b }));
      await pass(ms);
    };
    const standing = async (name = 'web') => {
      const { assessed } = await assessAll(world.clientOf('admin'), { namespace: 'shop' });
      const { state, reason, message } = assessed.find(({ facts }) => facts.name === name).assessment;
      return { state, reason, message };
    };
    await edit('0');
    await world.ns.apply(...workloads);
    await pass(MINUTE);
    await story({ world, programs, edit, standing });
  });
}

describe('a reload', () => {
  test.for([
    ['a Deployment', web()],
    ['one that would go down for a restart', web({ spec: { strategy: { type: 'Recreate' } } })],
    ['a paused one', web(), { paused: true }],
    ['a StatefulSet', web({ make: statefulSet, reload: 'http:80/reload' })],
    ['one under OnDelete', web({ make: statefulSet, spec: { updateStrategy: { type: 'OnDelete' } } })],
  ])('of %s reaches one pod, then the rest, and each once', ([, workload, spec]) =>
    running([workload], async ({ world, programs, edit, standing }) => {
      await world.ns.apply({ ...workload, spec: { ...workload.spec, ...spec } });
      await pass(MINUTE);
      await edit('1', 3000);
      expect(programs.served('web')).toEqual(['0', '0', '1']);
      expect(await standing()).toMatchObject({ state: 'rolling', reason: 'reloading' });
      await pass(5000);
      expect(programs.served('web')).toEqual(all('1'));
      expect(await standing()).toMatchObject({ state: 'current' });
      await pass(HOUR);
      const before = world.calls.length;
      await pass(HOUR);
      expect(
        world.calls
          .slice(before)
          .map(({ path }) => path)
          .filter((path) => path.includes('/shop/')),
      ).toEqual([]);
      expect([programs.called.length, world.rollouts.web]).toEqual([3, 0]);
      expect(world.events().filter((text) => text.startsWith('web '))).toEqual([
        'web ConfigChanged: ' +
          `${workload.kind.toLowerCase()}/web keeps its pods: configmap/app changed, and a reload delivers that`,
        expect.stringContaining('ConfigReloaded'),
      ]);
    }),
  );

  test('waits for a slow kubelet', () =>
    running([web()], async ({ programs, edit }) => {
      programs.refreshMs = 70_000;
      await edit('1', 4 * MINUTE);
      expect([programs.served('web'), programs.called.length]).toEqual([all('1'), 3]);
    }));

  test.for([600, 80_000])(
    'that cannot check the files ends after a second call, with a refresh in %i ms',
    (ms) =>
      running([web()], async ({ programs, edit, standing }) => {
        Object.assign(programs, { hasSha256sum: false, refreshMs: ms });
        await edit('1', 90_000);
        expect([programs.called.length, (await standing()).reason]).toEqual([3, 'reloading']);
        await pass(MINUTE);
        expect([programs.called.length, (await standing()).state]).toEqual([6, 'current']);
        expect(programs.served('web')).toEqual(all('1'));
      }),
  );

  test.for([1, 2, 3, 4, 5, 6, 7, 8])(
    'loses no pod in a failover after %i s, and calls no later pod',
    (seed) =>
      running(
        [web()],
        async ({ world, programs, edit, standing }) => {
          await edit('1', seed * 1000);
          await world.failOver();
          await pass(3000);
          const first = world.pods('web').map(({ metadata }) => metadata.name);
          await world.ns.apply(web({ spec: { replicas: 4 } }));
          await pass(MINUTE);
          expect(programs.served('web')).toEqual(all('1', 4));
          expect(new Set(programs.called.map(({ pod }) => pod))).toEqual(new Set(first));
          expect(await standing()).toMatchObject({ state: 'current' });
        },
        { seed },
      ),
  );

  test('passes the gates, and the next workload waits for the canary', () =>
    running(
      [web(), web({ name: 'web2' }), web({ name: 'web3', more: { delay: '1h' } })],
      async ({ programs, edit, standing }) => {
        await edit('1', 25_000);
        expect([programs.served('web'), programs.served('web2')]).toEqual([all('1'), all('0')]);
        expect(await standing('web2')).toMatchObject({
          reason: 'canary',
          message: expect.stringContaining('not reloaded yet'),
        });
        await pass(MINUTE);
        expect([programs.served('web2'), programs.served('web3')]).toEqual([all('1'), all('0')]);
      },
    ));

  test('calls no pod while a later change waits', () =>
    running([web({ more: { 'min-interval': '10m' } })], async ({ programs, edit }) => {
      await edit('1', 3000);
      await edit('2', 5 * MINUTE);
      expect(programs.served('web')).toEqual(['0', '0', '1']);
      await pass(20 * MINUTE);
      expect(programs.served('web')).toEqual(all('2'));
    }));
});

describe('a failure', () => {
  test.for([
    { value: 'bad', served: ['0', '0', '0'], why: 'the command ended with 1' },
    { value: 'sick', served: ['0', '0', 'sick2'], why: 'is not Ready after its reload' },
  ])('on a $value value stays with one pod of one workload, until the fix', ({ value, served, why }) =>
    running([web(), web({ name: 'web2' })], async ({ world, programs, edit, standing }) => {
      await edit(`${value}1`, 10_000);
      await world.failOver();
      await edit(`${value}2`, HOUR);
      expect(await standing()).toEqual({
        state: 'stuck',
        reason: 'reload-failed',
        message: expect.stringContaining(why),
      });
      expect([programs.served('web'), programs.served('web2')]).toEqual([served, all('0')]);
      expect(new Set(programs.called.map(({ pod }) => pod)).size).toBe(1);
      expect(programs.called.length).toBeLessThan(20);
      expect(world.events('RolloutStuck').join()).toContain(why);

      await edit('1', 10_000);
      expect(programs.served('web')).toEqual(all('1'));
      await pass(MINUTE);
      expect([programs.served('web2'), (await standing()).state]).toEqual([all('1'), 'current']);
      expect(world.rollouts).toEqual({ web: 0, web2: 0 });
    }),
  );

  test('ends at once when the command is corrected, and stays when it is taken away', () =>
    running([web({ reload: 'exec:relaod' })], async ({ world, programs, edit, standing }) => {
      await edit('1', HOUR);
      await world.ns.apply(web({ reload: 'none' }));
      await pass(MINUTE);
      expect((await standing()).message).toContain('no longer names a call');
      await world.ns.apply(web());
      await pass(10_000);
      expect([programs.served('web'), world.rollouts.web]).toEqual([all('1'), 0]);
    }));

  test('does not let a restart past approval', () => {
    const env = [{ name: 'B', valueFrom: { configMapKeyRef: { name: 'app', key: 'b' } } }];
    return running(
      [web({ spec: { strategy: { type: 'Recreate' } }, container: { env } })],
      async ({ world, edit }) => {
        await edit('bad', MINUTE);
        await edit('1', HOUR, '1');
        expect([world.events('ApprovalNeeded').length, world.rollouts.web]).toEqual([1, 0]);
      },
    );
  });
});

test('history lists the last five reloads between the rollouts', () =>
  running([web()], async ({ world, edit }) => {
    const history = async () =>
      (await readHistory(world.clientOf('admin'), kind, await world.ns.api.get('Deployment', 'web'))).map(
        ({ revision, reloaded, startedBy, keys }) =>
          reloaded ? `reload ${keys.join()}` : `${revision} ${startedBy}`,
      );
    await edit('1', HOUR);
    expect(await history()).toEqual(['reload a', '1 creation']);
    await world.ns.apply(web({ container: { image: 'app:2' } }));
    await pass(HOUR);
    for (const value of '234567') await edit(value, HOUR);
    expect(await history()).toEqual([...Array(5).fill('reload a'), '2 write', 'reload a', '1 creation']);
  }));

test('the warning about a certificate lasts while its reload fails, and ends with the reload', () =>
  running([], async ({ world, programs, standing }) => {
    const server = (reload) =>
      deployment('web', {
        annotations: settings({ reload }),
        pod: { volumes: [{ name: 'v', secret: { secretName: 'tls' } }] },
        container: { volumeMounts: [{ name: 'v', mountPath: '/c' }] },
      });
    const warnings = () =>
      world.store
        .list('events', 'shop')
        .filter(({ reason }) => reason === 'CertificateExpiring')
        .reduce((sum, { count }) => sum + count, 0);
    programs.hasSha256sum = false;
    await world.ns.apply(secret('tls', { 'tls.crt': selfSigned('old').cert }), server('exec:relaod'));
    await pass(MINUTE);
    await world.ns.apply(secret('tls', { 'tls.crt': selfSigned('new').cert }));
    await pass(HOUR);
    expect(warnings()).toBeGreaterThan(1);
    await world.ns.apply(server('exec:reload'));
    await pass(MINUTE);
    const before = warnings();
    await pass(HOUR);
    expect([warnings(), (await standing()).state]).toEqual([before, 'current']);
  }));
