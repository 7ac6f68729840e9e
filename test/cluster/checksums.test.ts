import { afterAll, describe, expect, test } from 'vitest';
import {
  configMap,
  daemonSet,
  deployment,
  eventually,
  installEvenkeel,
  job,
  manifest,
  secret,
  settings,
  stampOf,
  startCluster,
  statefulSet,
  toStream,
  type Manifest,
  type TestNamespace,
  type WorkloadOptions,
} from '../support/index.ts';
import { adopted, rollsTo } from '../support/delivery.ts';

const cluster = await startCluster();
afterAll(() => cluster.stop());
const evenkeel = await installEvenkeel(cluster, {
  patient: true,
  flags: ['--min-interval=0', '--rollouts-per-minute=0'],
});

const KINDS = [
  ['Deployment', deployment],
  ['StatefulSet', statefulSet],
  ['DaemonSet', daemonSet],
] as const;

const app = (value: string) => configMap('app', { a: value });
const web = (options?: WorkloadOptions) => deployment('web', { configMaps: ['app'], ...options });
const stamp = async (ns: TestNamespace) => stampOf(await ns.api.get('Deployment', 'web'));

async function runningWith(...manifests: Manifest[]) {
  const ns = await cluster.namespace();
  await ns.apply(...manifests);
  await ns.allRolledOut();
  return ns;
}

/** Writes config and then its workload. The controller cannot step in between, however slow the machine is. */
async function applyTogether(ns: TestNamespace, config: Manifest, workload: Manifest) {
  const onChange = (value: string | null) =>
    ns.api.patch(workload.kind as 'Deployment', 'web', {
      metadata: { annotations: { 'evenkeel.dev/on-change': value } },
    });
  await onChange('notify');
  await ns.apply(config, workload);
  await onChange(null);
}

async function configOfPods(ns: TestNamespace) {
  await ns.allRolledOut();
  return (await ns.running('web')).map(({ config }) => config);
}

describe.concurrent('kinds', () => {
  test.for(KINDS)(
    'a %s rolls once for new data, and once for new data with a new image',
    async ([kind, build]) => {
      const ns = await cluster.namespace({ annotations: settings({ approval: 'never' }) });
      await ns.apply(app('1'), build('web', { configMaps: ['app'] }));
      await ns.allRolledOut();
      expect(stampOf(await ns.api.get(kind, 'web'))).toBeTruthy();
      await ns.apply(app('2'), build('web', { configMaps: ['app'] }));
      await rollsTo(ns, 1, kind);
      await ns.allRolledOut();

      await applyTogether(ns, app('3'), build('web', { configMaps: ['app'], image: 'example.com/app:2' }));
      await rollsTo(ns, 2, kind);
      expect(await configOfPods(ns)).toEqual(
        Array(kind === 'DaemonSet' ? 2 : 1).fill({ 'configmap/app': { a: '3' } }),
      );
    },
  );

  test('a StatefulSet with a partition restarts only the pods from that ordinal up', async () => {
    const db = (partition: number) =>
      statefulSet('web', {
        configMaps: ['app'],
        spec: { replicas: 3, updateStrategy: { type: 'RollingUpdate', rollingUpdate: { partition } } },
      });
    const ns = await cluster.namespace({ annotations: settings({ 'max-rollouts': '1' }) });
    await ns.apply(
      app('1'),
      db(2),
      configMap('other', { a: '1' }),
      deployment('next', { configMaps: ['other'] }),
    );
    await ns.allRolledOut();
    const values = async () =>
      Object.fromEntries(
        (await ns.running('web')).map(({ name, config }) => [name, config['configmap/app']!.a]),
      );

    await ns.apply(app('2'));
    await rollsTo(ns, 1, 'StatefulSet');
    await eventually(async () =>
      expect(await values()).toEqual({ 'web-0': '1', 'web-1': '1', 'web-2': '2' }),
    );
    // The rollout has gone as far as it may, so it no longer takes the namespace's only slot.
    await ns.apply(configMap('other', { a: '2' }));
    await rollsTo(ns, 1, 'Deployment', 'next');

    await ns.apply(db(0));
    await eventually(async () =>
      expect(await values()).toEqual({ 'web-0': '2', 'web-1': '2', 'web-2': '2' }),
    );
    await rollsTo(ns, 1, 'StatefulSet');
    expect(ns.started('web')).toHaveLength(6);
  });

  test('a Job is stamped on CREATE, and can be applied again after its config changed', async () => {
    const work = job('work', { configMaps: ['app'] });
    const ns = await runningWith(app('1'), work);
    const first = stampOf(await ns.api.get('Job', 'work'));
    expect(first).toBeTruthy();
    await ns.apply(app('2'), work);
    expect(stampOf(await ns.api.get('Job', 'work'))).toBe(first);
    expect(await ns.jobFinished('work')).toBe('Complete');

    await ns.api.delete('Job', 'work');
    expect(stampOf((await ns.api.create(work)).object)).not.toBe(first);
  });

  test('a pod that refers to no config gets no stamp', async () => {
    expect(await stamp(await runningWith(deployment('web')))).toBeUndefined();
  });
});

describe.concurrent.each([
  ['ConfigMap', configMap],
  ['Secret', secret],
] as const)('routes to a %s', (kind, source) => {
  const field = kind === 'Secret' ? 'secret' : 'configMap';
  const name = 'app';
  const items = [{ key: 'a', path: 'file' }];
  const env = [{ name: 'A', valueFrom: { [`${field}KeyRef`]: { name, key: 'a' } } }];
  const envFrom = [{ [`${field}Ref`]: { name } }];
  const plain = (more = {}) => ({ [field]: { [kind === 'Secret' ? 'secretName' : 'name']: name, ...more } });
  const projected = (more = {}) => ({ projected: { sources: [{ [field]: { name, ...more } }] } });
  const mounted = (volume: object, subPath?: string) => ({
    pod: { volumes: [{ name: 'config', ...volume }] },
    container: { volumeMounts: [{ name: 'config', mountPath: '/config', subPath }] },
  });
  const image = 'example.com/other:1';

  test.for<[string, 'key a' | 'every key', WorkloadOptions]>([
    ['env', 'key a', { container: { env } }],
    ['envFrom', 'every key', { container: { envFrom } }],
    ['a volume', 'every key', mounted(plain())],
    ['a volume with items', 'key a', mounted(plain({ items }))],
    ['a subPath', 'key a', mounted(plain(), 'a')],
    ['a projected volume', 'every key', mounted(projected())],
    ['a projected volume with items', 'key a', mounted(projected({ items }))],
    ['an init container', 'key a', { pod: { initContainers: [{ name: 'init', image, env }] } }],
    [
      'a sidecar',
      'every key',
      { pod: { initContainers: [{ name: 'side', image, restartPolicy: 'Always', envFrom }] } },
    ],
  ])('%s follows %s', async ([, follows, route]) => {
    const ns = await runningWith(source(name, { a: '1', b: '1' }), deployment('web', route));
    await ns.apply(source(name, { a: '2', b: '1' }));
    await rollsTo(ns, 1);
    await ns.apply(source(name, { a: '2', b: '2' }));
    await rollsTo(ns, follows === 'every key' ? 2 : 1);
  });
});

describe.concurrent('what a checksum covers', () => {
  test('binaryData counts', async () => {
    const binary = (byte: number) => ({
      ...manifest('ConfigMap', 'app'),
      binaryData: { blob: Buffer.from([byte]).toString('base64') },
    });
    const ns = await runningWith(binary(0xfe), web());
    await ns.apply(binary(0xff));
    await rollsTo(ns, 1);
  });

  test('text that moves between a key and its value counts', async () => {
    const ns = await runningWith(configMap('app', { ab: 'c' }), web());
    await ns.apply(configMap('app', { a: 'bc' }));
    await rollsTo(ns, 1);
  });

  test('a key named __proto__ counts', async () => {
    const withProto = (value: string) => configMap('app', { ['__proto__']: value });
    const ns = await runningWith(withProto('1'), web());
    await ns.apply(withProto('2'));
    await rollsTo(ns, 1);
  });

  test('the same Secret in another namespace gives another stamp, so a guess cannot be tested', async () => {
    const manifests = [secret('app', { a: '1' }), deployment('web', { secrets: ['app'] })];
    expect(await stamp(await runningWith(...manifests))).not.toBe(
      await stamp(await runningWith(...manifests)),
    );
  });

  test('a source marked ignore is left out', async () => {
    const annotations = settings({ ignore: 'true' });
    const ns = await runningWith(configMap('app', { a: '1' }, { annotations }), web());
    await ns.apply(configMap('app', { a: '2' }, { annotations }));
    await rollsTo(ns, 0);
  });

  const reloaded = {
    volumes: [{ name: 'config', configMap: { name: 'app' } }],
    containers: [
      { name: 'app', image: 'example.com/app:1' },
      {
        name: 'reload',
        image: 'example.com/configmap-reload:1',
        volumeMounts: [{ name: 'config', mountPath: '/config' }],
      },
    ],
  };
  test.for([
    ['an image pull secret', 'secret/app', secret, { imagePullSecrets: [{ name: 'app' }] }],
    ['a volume that a sidecar reloads', 'configmap/app', configMap, reloaded],
  ] as const)('%s is left out until watch names it', async ([, watch, source, spec]) => {
    const pod = spec as WorkloadOptions['pod'];
    const ns = await runningWith(source('app', { a: '1' }), deployment('web', { pod }));
    await ns.apply(source('app', { a: '2' }));
    await rollsTo(ns, 0);
    await ns.apply(deployment('web', { pod, annotations: settings({ watch }) }));
    await rollsTo(ns, 0);
    await ns.apply(source('app', { a: '3' }));
    await rollsTo(ns, 1);
  });

  test('admission reads the data that was written just before', async () => {
    const ns = await runningWith(app('0'), web());
    for (let release = 1; release <= 8; release++) {
      await applyTogether(ns, app(`${release}`), web({ image: `example.com/app:1.${release}` }));
      expect(await ns.rollouts('Deployment', 'web')).toBe(release);
    }
    await rollsTo(ns, 8);
  });
});

describe.concurrent('rollouts', () => {
  test('labelling the namespace: 0, and the next change is delivered', async () => {
    const ns = await cluster.namespace({ optIn: false });
    await ns.apply(app('1'), web());
    await cluster.namespace({ name: ns.name });
    await adopted(ns);
    await rollsTo(ns, 0);
    expect(await stamp(ns)).toBeUndefined();
    await ns.apply(app('2'));
    await rollsTo(ns, 1);
    expect(await stamp(ns)).toBeTruthy();
  });

  test('changing a setting: 0', async () => {
    const ns = await runningWith(configMap('app', { a: '1', b: '1' }), secret('other', { a: '1' }), web());
    const changes = [
      { exclude: 'configmap/app/b' },
      { watch: 'secret/other' },
      { ignore: 'true' },
      { mode: 'audit' },
      {},
    ];
    for (const change of changes) {
      await ns.apply(web({ annotations: settings(change) }));
      expect(await ns.settledRollouts('Deployment', 'web'), JSON.stringify(change)).toBe(0);
    }
  });

  test('on-change goes from notify to roll while config is stale: 1', async () => {
    const ns = await runningWith(app('1'), web({ annotations: settings({ 'on-change': 'notify' }) }));
    await ns.apply(app('2'));
    await rollsTo(ns, 0);
    await ns.apply(web());
    await rollsTo(ns, 1);
  });

  test("a source's metadata changes, it is deleted, it comes back with the same data: 0", async () => {
    const ns = await runningWith(app('1'), web());
    await ns.apply(configMap('app', { a: '1' }, { labels: { version: '2' }, annotations: { note: 'x' } }));
    await rollsTo(ns, 0);
    await ns.api.delete('ConfigMap', 'app');
    await rollsTo(ns, 0);
    await ns.apply(app('1'));
    await rollsTo(ns, 0);
  });

  test('a missing required source appears: 0, and the waiting pod starts with it', async () => {
    const ns = await cluster.namespace();
    await ns.apply(web());
    expect(await stamp(ns)).toBeTruthy();
    await ns.apply(app('1'));
    expect(await configOfPods(ns)).toEqual([{ 'configmap/app': { a: '1' } }]);
    await rollsTo(ns, 0);
  });

  test('a missing optional source appears: 1', async () => {
    const envFrom = [{ configMapRef: { name: 'app', optional: true } }];
    const ns = await runningWith(deployment('web', { container: { envFrom } }));
    await ns.apply(app('1'));
    await rollsTo(ns, 1);
  });

  test('a change waits while another required source is missing, then is delivered: 1', async () => {
    const ns = await runningWith(app('1'), secret('login', { a: '1' }), web({ secrets: ['login'] }));
    await ns.api.delete('Secret', 'login');
    await ns.apply(app('2'));
    await rollsTo(ns, 0);
    await ns.apply(secret('login', { a: '1' }));
    await rollsTo(ns, 1);
  });

  test('config goes A, B, A: 2, and no stamp repeats', async () => {
    const ns = await runningWith(app('A'), web());
    const stamps = new Set([await stamp(ns)]);
    for (const [earlier, value] of ['B', 'A'].entries()) {
      await ns.apply(app(value));
      await rollsTo(ns, earlier + 1);
      stamps.add(await stamp(ns));
    }
    expect(stamps.size).toBe(3);
  });

  test.for(['replace', 'apply'])('kubectl %s of the same manifest: 0, and 1 after a change', async (verb) => {
    const ns = await runningWith(app('1'), web());
    // A replace conflicts with a status that is written at the same moment.
    const write = () =>
      eventually(() => ns.kubectl([verb, '--validate=false', '-f', '-'], { input: toStream([web()]) }));
    await write();
    await rollsTo(ns, 0);
    await ns.apply(app('2'));
    await write();
    await rollsTo(ns, 1);
  });

  test('kubectl rollout restart: 1, which also delivers stale config', async () => {
    const ns = await runningWith(app('1'), web({ annotations: settings({ 'on-change': 'notify' }) }));
    await ns.apply(app('2'));
    await ns.kubectl(['rollout', 'restart', 'deployment/web']);
    await rollsTo(ns, 1);
    await ns.apply(web());
    await rollsTo(ns, 1);
    expect(await configOfPods(ns)).toEqual([{ 'configmap/app': { a: '2' } }]);
  });

  test.for(KINDS)(
    'kubectl rollout undo of a %s: 1, to that very revision, with a warning',
    async ([kind, build]) => {
      const ns = await runningWith(app('1'), build('web', { configMaps: ['app'] }));
      const first = (await ns.api.get(kind, 'web')).spec!.template;
      await applyTogether(ns, app('2'), build('web', { configMaps: ['app'], image: 'example.com/app:2' }));
      await ns.allRolledOut();

      const { stderr } = await ns.kubectl(['rollout', 'undo', `${kind}/web`]);
      expect(stderr).toContain('not rolled back');
      await rollsTo(ns, 2, kind);
      expect((await ns.api.get(kind, 'web')).spec!.template).toEqual(first);
    },
  );
});

describe.concurrent('what is left alone', () => {
  test.for([
    ['is left alone', {}, 0],
    ['is followed if it says ignore: "false" itself', { ignore: 'false' }, 1],
  ] as const)('a workload with a controlling owner %s', async ([, own, expected]) => {
    const ns = await cluster.namespace({ annotations: settings({ ignore: 'false' }) });
    const { apiVersion, kind, metadata } = (await ns.api.create(manifest('ConfigMap', 'operator'))).object;
    const owned = web({ annotations: settings(own) });
    owned.metadata!.ownerReferences = [
      { apiVersion: apiVersion!, kind: kind!, name: 'operator', uid: metadata!.uid!, controller: true },
    ];
    await ns.apply(app('1'), owned);
    await ns.allRolledOut();
    await ns.apply(app('2'));
    await rollsTo(ns, expected);
  });

  test('audit changes nothing, and says what it would have done', async () => {
    const ns = await cluster.namespace({ annotations: settings({ mode: 'audit' }) });
    expect((await ns.apply(app('1'), web())).join('\n')).toMatch(
      /audit: would start following configmap\/app/,
    );
    await ns.apply(app('2'));
    await rollsTo(ns, 0);
    expect(JSON.stringify(await ns.api.get('Deployment', 'web'))).not.toContain('evenkeel.dev');
  });

  test.for([
    ['a namespace that has not opted in', { optIn: false }],
    ['kube-system, even with the label', { name: 'kube-system' }],
    ['its own namespace, even with the label', { name: 'evenkeel-system' }],
  ] as const)('%s never reaches the webhook', async ([, options]) => {
    const ns = await cluster.namespace(options);
    await ns.apply(app('1'), web());
    expect(await stamp(ns)).toBeUndefined();
    expect(await evenkeel.acknowledges(ns.name)).toBe(false);
  });
});

describe.concurrent('settings', () => {
  test.for([
    { ignore: 'yes' },
    { ignroe: 'true' },
    { mode: 'dry-run' },
    { 'on-change': 'notfy' },
    { exclude: 'configmap/app, oops' },
    { delay: '1M' },
    { approval: 'required' },
  ])('with %j a change restarts nothing', async (given) => {
    const ns = await cluster.namespace({ annotations: settings({ 'on-change': 'roll' }) });
    const warnings = await ns.apply(app('1'), web({ annotations: settings(given) }));
    expect(warnings.some((text) => /cannot be read|unknown setting/.test(text))).toBe(given.ignore !== 'yes');
    await ns.apply(deployment('witness', { configMaps: ['app'] }));
    // Pods that start after the change would need no restart.
    await ns.allRolledOut();
    await ns.apply(app('2'));
    expect(await ns.settledRollouts('Deployment', 'witness', 1)).toBe(1);
    await rollsTo(ns, 0);
  });

  test('an unknown name is named, on the workload and on its namespace, and the write is still stamped', async () => {
    const ns = await cluster.namespace({ annotations: settings({ wacth: 'secret/a' }) });
    const warnings = (await ns.apply(app('1'), web({ annotations: settings({ owner: 'me' }) }))).join('\n');
    expect(warnings).toContain('evenkeel.dev/wacth');
    expect(warnings).toContain('evenkeel.dev/owner');
    expect(await stamp(ns)).toBeTruthy();
  });
});
