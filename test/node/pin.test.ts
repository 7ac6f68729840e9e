// Config revisions on a real kubelet. The oracle is what the containers print.
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { configMap, settings, stampOf } from '../support/builders.ts';
import { eventOf } from '../support/delivery.ts';
import { eventually } from '../support/eventually.ts';
import { copiesIn, PIN, standsAs } from '../support/pins.ts';
import {
  containersOf,
  installChart,
  namespace,
  podsOf,
  printed,
  printer,
  sandbox,
} from './support/real-node.ts';

const until = (check) => eventually(check, { timeoutMs: 150_000, intervalMs: 500 });

beforeAll(() => installChart('pinConfig=true'));
afterAll(() => sandbox.dispose());

// The container ends once /tmp/stop exists, and a few seconds after it turned Ready on the value `late`.
const SCRIPT = `value="$VALUE $(cat /config/VALUE)"; echo "$value"; [ "$VALUE" != bad ] || exit 1; touch /tmp/ready
[ "$VALUE" != late ] || { sleep 8; exit 1; }; until [ -e /tmp/stop ]; do sleep 1; done; exit 1`;
const app = (name) =>
  printer(name, '', {
    configMaps: ['app'],
    pod: { volumes: [{ name: 'config', configMap: { name: 'app' } }] },
    container: { command: ['sh', '-c', SCRIPT], volumeMounts: [{ name: 'config', mountPath: '/config' }] },
  });

const edit = (ns, VALUE) =>
  ns.kubectl(['patch', 'configmap', 'app', '-p', JSON.stringify({ data: { VALUE } })]);
async function prints(ns, values, name = 'web') {
  await until(async () =>
    expect(await printed(ns, name)).toEqual(values.map((value) => `${value} ${value}`)),
  );
  await until(() => ns.rolledOut('Deployment', name));
}

async function running(name, apps = ['web']) {
  const ns = await namespace(name, { ...PIN, ...settings({ 'min-interval': '0' }) });
  await ns.apply(configMap('app', { VALUE: 'good' }));
  await until(async () => stampOf((await ns.api.create(app('web'), { dryRun: 'All' })).object) !== undefined);
  await ns.apply(...apps.map(app));
  for (const each of apps) await prints(ns, ['good'], each);
  expect(await copiesIn(ns)).toHaveLength(apps.length);
  return ns;
}

describe.concurrent('pinned config on a real node', () => {
  test.for(['frozen', 'canary'])(
    'pods that are replaced, added or restarted keep the good value while %s',
    async (reason) => {
      const ns = await running(`pin-${reason}`, reason === 'canary' ? ['first', 'web'] : ['web']);
      if (reason === 'frozen') await ns.evenkeel(['freeze', '-n', ns.name, '--for', '1h']);
      await edit(ns, 'bad');
      await standsAs(ns, `waiting/${reason}`);

      await ns.api.delete('Pod', (await podsOf(ns, 'web'))[0].metadata.name);
      await prints(ns, ['good']);
      const [[pod], [container]] = [await podsOf(ns, 'web'), await containersOf(ns, 'web')];
      await ns.kubectl(['exec', pod.metadata.name, '--', 'touch', '/tmp/stop']);
      await until(async () => (await containersOf(ns, 'web'))[0] !== container);
      await ns.kubectl(['scale', 'deployment/web', '--replicas=2']);
      await prints(ns, ['good', 'good']);
      expect(await ns.rollouts('Deployment', 'web')).toBe(0);
    },
  );

  test('kubectl rollout undo brings the old config back, and it stays', async () => {
    const ns = await running('pin-undo');
    await edit(ns, 'wrong');
    await prints(ns, ['wrong']);
    await ns.kubectl(['rollout', 'undo', 'deployment/web']);
    await prints(ns, ['good']);
    await standsAs(ns, 'stuck/undone');
    expect(await ns.settledRollouts('Deployment', 'web')).toBe(2);
    expect((await ns.api.get('ConfigMap', 'app')).data).toEqual({ VALUE: 'wrong' });
  });

  test.for(['bad', 'late'])(
    'the value %s crashes the pods and is undone, and the next edit is delivered',
    async (value) => {
      const ns = await running(`pin-${value}`);
      await edit(ns, value);
      expect(await until(() => eventOf(ns, 'ConfigUndone'))).toContain('Evenkeel went back');
      await prints(ns, ['good']);
      expect(await ns.settledRollouts('Deployment', 'web')).toBe(2);
      await edit(ns, 'fixed');
      await prints(ns, ['fixed']);
    },
  );
});
