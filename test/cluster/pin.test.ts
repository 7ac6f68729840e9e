// Each revision keeps the config that it began with. The nodes are simulated.
import { afterAll, beforeAll, expect, test } from 'vitest';
import { eventOf } from '../support/delivery.ts';
import {
  configMap,
  daemonSet,
  deployment,
  eventually,
  installEvenkeel,
  secret,
  settings,
  startCluster,
  statefulSet,
  type Cluster,
} from '../support/index.ts';
import { copiesIn, hasCopies, PIN, podsHave, standsAs, valueIn, valuesOf } from '../support/pins.ts';

let cluster: Cluster;
beforeAll(async () => {
  cluster = await startCluster();
  await installEvenkeel(cluster, { patient: true, values: { pinConfig: true }, flags: ['--min-interval=0'] });
});
afterAll(() => cluster.stop());

const KINDS = [
  ['Deployment', deployment],
  ['StatefulSet', statefulSet],
  ['DaemonSet', daemonSet],
] as const;
const TWO = { configMaps: ['app'], spec: { replicas: 2 } };
const twoOf = (kind, make, more = {}) =>
  make('web', { ...TWO, ...(kind === 'DaemonSet' && { spec: {} }), ...more });

async function running(...manifests) {
  const ns = await cluster.namespace({ annotations: PIN });
  ns.behave((pod) => (valueIn(pod)?.startsWith('bad') ? 'fail' : 'run'));
  await ns.apply(configMap('app', { a: '1' }), ...manifests);
  await ns.allRolledOut();
  return ns;
}
const edit = (ns, a, name = 'app') =>
  ns.kubectl(['patch', 'configmap', name, '-p', JSON.stringify({ data: { a } })]);
const freeze = (ns) => ns.evenkeel(['freeze', '-n', ns.name, '--for', '1h']);

test.concurrent.for(KINDS)(
  'a frozen %s replaces, adds and restarts pods on the good value',
  async ([kind, make]) => {
    const ns = await running(twoOf(kind, make));
    await freeze(ns);
    await edit(ns, 'bad');
    await eventOf(ns, 'RolloutWaiting', kind);

    const [first, second] = await ns.running();
    await ns.api.delete('Pod', first.name);
    await ns.restartContainers(second);
    await eventually(() => ns.started().length === 3);
    await podsHave(ns, ['1', '1']);
    if (kind !== 'DaemonSet') {
      await ns.kubectl(['scale', `${kind}/web`, '--replicas=3']);
      await podsHave(ns, ['1', '1', '1']);
    }
    // Every container has started since the edit, and none has it.
    await standsAs(ns, 'waiting/frozen');

    await edit(ns, '1');
    await standsAs(ns, 'current/');
    expect(await ns.rollouts(kind, 'web')).toBe(0);
  },
);

test.concurrent.for(KINDS)('kubectl rollout undo gives a %s its old config', async ([kind, make]) => {
  const ns = await running(twoOf(kind, make));
  await edit(ns, '2');
  await podsHave(ns, ['2', '2']);
  await ns.rolledOut(kind, 'web');

  const { stderr } = await ns.kubectl(['rollout', 'undo', `${kind}/web`]);
  expect(stderr).toContain('goes back to its earlier config');
  await podsHave(ns, ['1', '1']);
  expect(await eventOf(ns, 'ConfigUndone', kind)).toMatch(
    /^Warning: .*an undo went back to the earlier configmap\/app/,
  );
  await standsAs(ns, 'stuck/undone');
  expect(await ns.settledRollouts(kind, 'web')).toBe(2);
  const { stdout } = await ns.evenkeel(['history', `${kind}/web`, '-n', ns.name, '--diff']);
  expect(stdout).toContain('went back to the earlier configmap/app');
  expect(stdout).toContain('Revision 3: configmap/app, key a\n-2\n+1');
  expect((await ns.api.get('ConfigMap', 'app')).data).toEqual({ a: '2' });

  await ns.evenkeel(['approve', `${kind}/web`, '-n', ns.name]);
  await podsHave(ns, ['2', '2']);
});

test.concurrent.for(KINDS)(
  'an edit that crashes a %s is undone, and the next is delivered',
  async ([kind, make]) => {
    const ns = await running(twoOf(kind, make));
    await edit(ns, 'bad');
    expect(await eventOf(ns, 'ConfigUndone', kind)).toContain('its new pods failed, so Evenkeel went back');
    await podsHave(ns, ['1', '1']);
    expect(await ns.settledRollouts(kind, 'web')).toBe(2);
    await edit(ns, '3');
    await podsHave(ns, ['3', '3']);
    await standsAs(ns, 'current/');
  },
);

test.concurrent(
  'a canary that crashes after it turned Ready is undone, and the others never get the value',
  async () => {
    const annotations = settings({ soak: '30s' });
    const ns = await running(
      ...['next', 'web'].map((name) => deployment(name, { configMaps: ['app'], annotations })),
    );
    ns.behave((pod) => (valueIn(pod) === 'late' ? { crashesAfterMs: 1500 } : 'run'));
    await edit(ns, 'late');
    await eventOf(ns, 'ConfigUndone', 'Deployment', 'next');
    await podsHave(ns, ['1'], 'next');
    await ns.api.delete('Pod', (await ns.running('web'))[0].name);
    await eventually(() => ns.started('web').length === 2);
    await standsAs(ns, 'waiting/canary');
    expect(await ns.allSettledRollouts()).toEqual({ next: 2, web: 0 });
    expect(await valuesOf(ns)).toEqual(['1', '1']);
  },
);

test.concurrent('config that is approved after an undo is not undone again', async () => {
  const ns = await running(deployment('web', { configMaps: ['app'] }));
  await edit(ns, 'bad');
  await eventOf(ns, 'ConfigUndone');
  await ns.rolledOut('Deployment', 'web');
  await ns.evenkeel(['approve', 'deployment/web', '-n', ns.name]);
  await standsAs(ns, 'stuck/crashing');
  expect(await ns.settledRollouts('Deployment', 'web')).toBe(3);
});

test.concurrent('a restart for a Secret is not undone, although the Secret is copied', async () => {
  const annotations = settings({ pin: 'all' });
  const ns = await running(secret('db', { a: '1' }), deployment('web', { secrets: ['db'], annotations }));
  await ns.apply(secret('db', { a: 'bad' }));
  await standsAs(ns, 'stuck/crashing');
  expect(await ns.settledRollouts('Deployment', 'web')).toBe(1);
  expect(await copiesIn(ns, 'Secret')).toHaveLength(2);
});

test.concurrent(
  'an undo takes back image and config together, and any other return gets today’s config',
  async () => {
    const chart = (a, image) => [configMap('app', { a }), statefulSet('web', { ...TWO, image })];
    const ns = await cluster.namespace({ annotations: PIN });
    const upgrade = async (a, image) => {
      await ns.release(chart(a, image), { helm: 3 });
      await podsHave(ns, [a, a]);
      await ns.allRolledOut();
    };
    await upgrade('1', 'app:1');
    await upgrade('2', 'app:2');
    await ns.kubectl(['rollout', 'undo', 'statefulset/web']);
    await podsHave(ns, ['1', '1']);
    await standsAs(ns, 'stuck/undone');

    await ns.kubectl(['set', 'image', 'statefulset/web', 'app=app:2']);
    await podsHave(ns, ['2', '2']);
    await ns.allRolledOut();
    await ns.kubectl(['set', 'image', 'statefulset/web', 'app=app:1']);
    await eventually(async () =>
      expect((await ns.running()).map(({ pod }) => pod.spec.containers[0].image)).toEqual(['app:1', 'app:1']),
    );
    expect(await valuesOf(ns)).toEqual(['2', '2']);
    expect(await ns.api.list('ControllerRevision')).toHaveLength(2);
  },
);

test.concurrent('every route is pinned, and only what Evenkeel restarts for', async () => {
  const key = (name, more = {}) => ({
    name: name.toUpperCase(),
    valueFrom: { configMapKeyRef: { name, key: 'a', ...more } },
  });
  const pinned = ['env', 'init', 'from', 'whole', 'part', 'projected'];
  const others = ['excluded', 'half', 'live'];
  const volumes = [
    { name: 'whole', configMap: { name: 'whole' } },
    { name: 'part', configMap: { name: 'part' } },
    { name: 'tls', secret: { secretName: 'tls' } },
    { name: 'projected', projected: { sources: [{ configMap: { name: 'projected' } }] } },
  ];
  const mounts = volumes.map(({ name }) => ({
    name,
    mountPath: `/${name}`,
    subPath: name === 'part' ? 'a' : undefined,
  }));
  const meta = { labels: { grafana_dashboard: '1' }, annotations: { note: 'x' } };
  const ns = await running(
    ...[...pinned, ...others].map((name) => configMap(name, { a: name, b: 'b' }, meta)),
    secret('tls', { a: 'tls' }),
    deployment('web', {
      annotations: settings({ pin: 'all', exclude: 'configmap/excluded,configmap/half/b' }),
      configMaps: ['from', 'excluded', 'half'],
      container: { env: [key('env'), key('absent', { optional: true })], volumeMounts: mounts },
      pod: { volumes, initContainers: [{ name: 'init', image: 'init:1', env: [key('init')] }] },
    }),
    deployment('live', {
      annotations: settings({ reload: 'self' }),
      container: { volumeMounts: [{ name: 'live', mountPath: '/live' }] },
      pod: { volumes: [{ name: 'live', configMap: { name: 'live' } }] },
    }),
  );
  const read = (await ns.running()).flatMap(({ config }) => Object.keys(config));
  expect(read.map((id) => id.replace(/-[\da-f]{12}$/, '-copy')).toSorted()).toEqual(
    [
      ...pinned.map((name) => `configmap/${name}-copy`),
      ...others.map((name) => `configmap/${name}`),
      'secret/tls-copy',
    ].toSorted(),
  );
  const copies = await copiesIn(ns);
  const keys = Object.fromEntries(copies.map(({ data }) => [data.a, Object.keys(data).join()]));
  expect(keys).toEqual({ env: 'a', init: 'a', part: 'a', from: 'a,b', whole: 'a,b', projected: 'a,b' });
  for (const { immutable, metadata } of copies) {
    expect([immutable, metadata.ownerReferences[0].kind]).toEqual([true, 'ReplicaSet']);
    expect(
      Object.keys({ ...metadata.labels, ...metadata.annotations }).filter(
        (name) => !name.startsWith('evenkeel.dev/'),
      ),
    ).toEqual([]);
  }
});

test.concurrent.for(KINDS)(
  'turning pin on for a running %s restarts nothing, and makes its copy',
  async ([kind, make]) => {
    const ns = await cluster.namespace({ optIn: false });
    await ns.apply(configMap('app', { a: '1' }), twoOf(kind, make));
    await ns.allRolledOut();
    await cluster.namespace({ name: ns.name, annotations: PIN });
    await hasCopies(ns, 1);
    expect(await ns.settledRollouts(kind, 'web')).toBe(0);

    await edit(ns, '2');
    await podsHave(ns, ['2', '2']);
    await ns.allRolledOut();
    await ns.kubectl(['rollout', 'undo', `${kind}/web`]);
    await podsHave(ns, ['1', '1']);
    await ns.allRolledOut();

    await cluster.namespace({ name: ns.name });
    await eventually(
      async () => {
        await ns.api.delete('Pod', (await ns.running())[0].name);
        expect(ns.started().at(-1).config).toHaveProperty(['configmap/app']);
      },
      { intervalMs: 1000 },
    );
    expect(await ns.settledRollouts(kind, 'web')).toBe(2);
  },
);

test.concurrent(
  'pods that read a copy are restarted for a change, although reload is set later',
  async () => {
    const web = (annotations = {}) =>
      deployment('web', {
        annotations,
        container: { volumeMounts: [{ name: 'app', mountPath: '/app' }] },
        pod: { volumes: [{ name: 'app', configMap: { name: 'app' } }] },
      });
    const ns = await running(web());
    await ns.apply(web(settings({ reload: 'self' })));
    expect(await ns.settledRollouts('Deployment', 'web')).toBe(0);
    await edit(ns, '2');
    await podsHave(ns, ['2']);
    expect((await ns.running())[0].config).toEqual({ 'configmap/app': { a: '2' } });
  },
);

test.concurrent('a pattern does not follow copies', async () => {
  const annotations = { 'configmap.reloader.stakater.com/reload': 'app.*' };
  const ns = await running(deployment('web', { configMaps: ['app'], annotations }));
  await edit(ns, '2');
  await podsHave(ns, ['2']);
  await hasCopies(ns, 2);
  expect(await ns.settledRollouts('Deployment', 'web')).toBe(1);
});
