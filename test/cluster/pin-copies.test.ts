// The life of a revision's copies: none is left behind, and no pod is left without its config.
import { afterAll, beforeAll, expect, test } from 'vitest';
import { eventOf } from '../support/delivery.ts';
import {
  configMap,
  deployment,
  eventually,
  installEvenkeel,
  manifest,
  settings,
  startCluster,
  type Cluster,
  type Installation,
} from '../support/index.ts';
import { copiesIn, hasCopies, PIN, podsHave, standsAs } from '../support/pins.ts';

let cluster: Cluster;
let evenkeel: Installation;
beforeAll(async () => {
  cluster = await startCluster();
  evenkeel = await installEvenkeel(cluster, {
    patient: true,
    values: { pinConfig: true },
    flags: ['--min-interval=0'],
  });
});
afterAll(() => cluster.stop());

const HELD = settings({ delay: '1h' });

async function running(options = {}, ...first) {
  const ns = await cluster.namespace({ annotations: PIN });
  await ns.apply(
    ...first,
    configMap('app', { a: '1' }),
    deployment('web', { configMaps: ['app'], ...options }),
  );
  await ns.allRolledOut();
  return ns;
}
const sourcesOf = async (ns) => (await ns.running()).flatMap(({ config }) => Object.keys(config));
async function replacePod(ns) {
  const count = ns.started().length;
  await ns.api.delete('Pod', (await ns.running())[0].name);
  await eventually(() => ns.started().length > count);
}

test.concurrent('a copy goes with its revision, and all go with the workload', async () => {
  const ns = await running({ spec: { revisionHistoryLimit: 1, replicas: 12 } });
  expect(await copiesIn(ns)).toHaveLength(1);
  await ns.kubectl(['scale', 'deployment/web', '--replicas=1']);
  for (const a of ['2', '3']) {
    await ns.apply(configMap('app', { a }));
    await podsHave(ns, [a]);
  }
  await eventually(async () =>
    expect((await copiesIn(ns)).map(({ data }) => data.a).toSorted()).toEqual(['2', '3']),
  );
  await ns.api.delete('Deployment', 'web');
  await hasCopies(ns, 0);
});

test.concurrent('a pod that has left its revision keeps its copy', async () => {
  const ns = await running({ spec: { revisionHistoryLimit: 1 } });
  const [stray] = await ns.running();
  await ns.kubectl(['label', 'pod', stray.name, 'app=quarantined', '--overwrite']);
  await podsHave(ns, ['1', '1']);
  await ns.apply(configMap('app', { a: '2' }));
  await eventually(async () =>
    (await copiesIn(ns)).some(({ metadata }) => metadata.ownerReferences.length === 2),
  );
  await ns.api.delete('Deployment', 'web');
  await eventually(async () =>
    expect(
      (await copiesIn(ns)).map(({ metadata }) => metadata.ownerReferences.map(({ kind }) => kind)),
    ).toEqual([['Pod']]),
  );
  await ns.api.delete('Pod', stray.name);
  await hasCopies(ns, 0);
});

test.concurrent(
  'a copy that is deleted by hand is reported, and made again while that is possible',
  async () => {
    const ns = await running({ annotations: HELD });
    const [{ metadata }] = await copiesIn(ns);
    await ns.api.delete('ConfigMap', metadata.name);
    expect(await eventOf(ns, 'CopyMissing')).toContain('Evenkeel has made it again');

    await ns.apply(configMap('app', { a: '2' }));
    await ns.api.delete('ConfigMap', metadata.name);
    await eventually(async () =>
      expect((await ns.events('Deployment', 'web')).map(({ message }) => message).join()).toContain(
        'cannot be made again',
      ),
    );
    await replacePod(ns);
    await podsHave(ns, ['2']);
  },
);

test.concurrent('a ConfigMap that has taken a copy’s name is not trusted', async () => {
  const ns = await running({ annotations: HELD });
  const [copy] = await copiesIn(ns);
  const { name, labels, annotations, ownerReferences } = copy.metadata;
  await ns.apply(configMap('app', { a: '2' }));
  await ns.api.delete('ConfigMap', name);
  await ns.api.create({
    ...copy,
    metadata: { name, labels, annotations, ownerReferences },
    data: { a: 'other' },
  });
  await replacePod(ns);
  await podsHave(ns, ['2']);
});

test.concurrent('copies leave room under a quota, and pods start on the original', async () => {
  const ns = await cluster.namespace({ annotations: PIN });
  // No quota controller runs here.
  const hard = { 'count/configmaps': '4' };
  const quota = { apiVersion: 'v1', kind: 'ResourceQuota' };
  await ns.api.create({ ...quota, metadata: { name: 'few' }, spec: { hard } });
  await ns.api.patchStatus(quota, 'few', { hard, used: { 'count/configmaps': '0' } });
  await ns.apply(configMap('app', { a: '1' }), deployment('web', { configMaps: ['app'] }));
  await podsHave(ns, ['1']);
  expect([await sourcesOf(ns), await copiesIn(ns)]).toEqual([['configmap/app'], []]);
  expect(await eventOf(ns, 'CopyMissing')).toContain('the ResourceQuota few has too little room');

  ns.behave(({ config }) => (config['configmap/app']?.a === 'bad' ? 'fail' : 'run'));
  await ns.apply(configMap('app', { a: 'bad' }));
  await standsAs(ns, 'stuck/crashing');
  expect(await ns.settledRollouts('Deployment', 'web')).toBe(1);
});

test.concurrent('a dry run makes no copy, and a pod that only claims an owner gets none', async () => {
  const ns = await running({ annotations: HELD });
  const [{ pod }] = await ns.running();
  const { labels, ownerReferences } = pod.metadata;
  const { spec } = deployment('web', { configMaps: ['app'] }).spec.template;
  const tryOut = async (owners) => {
    const sent = {
      ...manifest('Pod', 'trial'),
      metadata: { name: 'trial', labels, ownerReferences: owners },
      spec,
    };
    const { stdout } = await ns.kubectl(['create', '--dry-run=server', '-o', 'json', '-f', '-'], {
      input: JSON.stringify(sent),
    });
    return JSON.parse(stdout).spec.containers[0].envFrom[0].configMapRef.name;
  };
  expect(await tryOut([{ ...ownerReferences[0], uid: crypto.randomUUID() }])).toBe('app');

  await ns.kubectl(['scale', 'deployment/web', '--replicas=0']);
  await eventually(async () => (await ns.api.list('Pod')).length === 0);
  const [copy] = await copiesIn(ns);
  expect(await ns.settledRollouts('Deployment', 'web')).toBe(0);
  await ns.api.delete('ConfigMap', copy.metadata.name);
  expect(await tryOut(ownerReferences)).toBe(copy.metadata.name);
  expect(await copiesIn(ns)).toEqual([]);
});

test.concurrent.for(['its own', 'another'])(
  'a restore into %s namespace keeps the pods, and owns the copies',
  async (where) => {
    const from = await running();
    const kinds = ['ConfigMap', 'Pod', 'ReplicaSet', 'Deployment'] as const;
    const backup = (await Promise.all(kinds.map((kind) => from.api.list(kind))))
      .flat()
      .filter(({ metadata }) => metadata.name !== 'kube-root-ca.crt');
    await from.api.delete('Deployment', 'web');
    await from.api.delete('ConfigMap', 'app');
    await hasCopies(from, 0);
    await eventually(async () => (await from.api.list('Pod')).length === 0);

    // As Velero does it: with no owners and no status.
    const ns = where === 'another' ? await cluster.namespace({ annotations: PIN }) : from;
    for (const {
      status: _status,
      metadata: { name, labels, annotations },
      ...rest
    } of backup)
      await ns.api.create({ ...rest, metadata: { name, labels, annotations } });
    await ns.allRolledOut();
    expect(await ns.settledRollouts('Deployment', 'web')).toBe(0);
    expect((await ns.running()).map(({ name }) => name)).toEqual([
      backup.find(({ kind }) => kind === 'Pod').metadata.name,
    ]);
    await eventually(async () =>
      (await copiesIn(ns)).every(({ metadata }) =>
        metadata.ownerReferences?.some(({ kind }) => kind === 'ReplicaSet'),
      ),
    );
    await ns.api.delete('Deployment', 'web');
    await hasCopies(ns, 0);
  },
);

test('with the webhook away a pod starts on the original, and is restarted once that is changed back', async () => {
  const ns = await running({ annotations: HELD });
  await ns.apply(configMap('app', { a: '2' }));
  await eventOf(ns, 'RolloutWaiting');
  await ns.kubectl(['scale', 'deployment/web', '--replicas=2']);
  await podsHave(ns, ['1', '1']);
  evenkeel.setReachable(false);
  await replacePod(ns);
  evenkeel.setReachable(true);
  await podsHave(ns, ['1', '2']);

  await ns.apply(configMap('app', { a: '1' }));
  await ns.kubectl(['annotate', 'deployment/web', 'evenkeel.dev/delay-']);
  await podsHave(ns, ['1', '1']);
});

test('after an uninstall running pods keep their copies, and new ones read the original', async () => {
  const ns = await running({ annotations: HELD, spec: { replicas: 2 } });
  await ns.apply(configMap('app', { a: '2' }));
  await evenkeel.uninstall();
  await replacePod(ns);
  await ns.restartContainers((await ns.running())[0]);
  await podsHave(ns, ['1', '2']);
  await ns.api.delete('Deployment', 'web');
  await hasCopies(ns, 0);
});
