import { copyFileSync, mkdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { WAVE_PAUSE_MS } from '../../src/deployers/argo-cd/unread.ts';
import { recipeConfig, startArgoCd, wave, type ApplicationOptions } from '../support/argo-cd.ts';
import { serveCharts } from '../support/chart-repository.ts';
import { findRecord } from '../support/hooks.ts';
import { configOfPods, eventOf, rollsTo } from '../support/delivery.ts';
import {
  configMap,
  consistently,
  deployment,
  eventually,
  installEvenkeel,
  job,
  program,
  projectFile,
  projectRoot,
  settings,
  startCluster,
  toolPath,
  toStream,
  type TestNamespace,
} from '../support/index.ts';
import {
  chartAt,
  deployerFindings,
  driftAndCorrect,
  migratingTo,
  ONE_AT_A_TIME,
  podsAround,
  servingAt,
  sharingASecret,
  spoilSecret,
  stallMigration,
  startsOfWeb,
  totalRollouts,
  type Order,
} from '../support/releases.ts';

const cluster = await startCluster();
afterAll(() => cluster.stop());
const argo = await startArgoCd(cluster, { waveDelay: 2 });
const evenkeel = await installEvenkeel(cluster, { patient: true, flags: ['--min-interval=0'] });

const APPLIES = [
  { apply: 'client-side', serverSide: false },
  { apply: 'server-side', serverSide: true },
];
const WAVES: Order = [wave(0), wave(1, 'Sync'), wave(2)];

async function deployed(manifests, options?: ApplicationOptions, annotations = {}) {
  const ns = await cluster.namespace({ annotations });
  const app = await argo.application(ns, options);
  async function release(content) {
    await app.commit(content);
    if (!options?.automated) expect(await app.sync()).toBe('Succeeded');
    await app.synced();
    await ns.allRolledOut();
  }
  await release(manifests);
  return { ns, app, release };
}

const holding = (manifests, options?: ApplicationOptions) =>
  deployed(manifests, options, settings({ 'chart-noise': 'hold' }));

async function web(ns: TestNamespace) {
  const { metadata, spec } = await ns.api.get('Deployment', 'web');
  return {
    chart: spec.template.metadata.labels['helm.sh/chart'],
    annotations: spec.template.metadata.annotations ?? {},
    claimed: metadata.managedFields.some((m) => m.manager === 'evenkeel' && m.operation === 'Apply'),
  };
}

/** How often a run-once hook has run so far, at two moments. */
async function migrationsAcrossApplications() {
  const annotations = { ...wave(0, 'PreSync'), ...settings({ 'run-once': 'ever' }) };
  const { ns, app } = await deployed([job('migrate', { annotations }), deployment('web')]);
  await eventually(async () => (await findRecord(evenkeel, ns, 'migrate')) !== undefined);
  expect(await app.sync()).toBe('Succeeded');
  const afterSecondSync = ns.started('migrate').length;

  await app.delete();
  await app.create();
  expect(await app.sync()).toBe('Succeeded');
  return { afterSecondSync, afterNewApplication: ns.started('migrate').length };
}

describe.concurrent.each(APPLIES)('chart noise under $apply apply', ({ serverSide }) => {
  test('a bump is held and stays Synced, and a checksum that is changed on purpose restarts the pods', async () => {
    const restart = (reason) => ({ podAnnotations: { 'checksum/restart': reason } });
    const { ns, release } = await holding(chartAt('1', restart('a')), { serverSide, automated: true });
    await release(chartAt('2', restart('a')));
    await rollsTo(ns, 0);
    expect(await web(ns)).toMatchObject({ chart: 'app-1', claimed: true });

    await release(chartAt('2', restart('b')));
    await rollsTo(ns, 1);
    expect(await web(ns)).toMatchObject({ chart: 'app-2', claimed: false });
  });

  test("it stays Synced where git's only annotation is held, beside that of kubectl rollout restart", async () => {
    const { ns, app, release } = await holding(chartAt('1'), { serverSide });
    await ns.kubectl(['rollout', 'restart', 'deployment/web']);
    await release(chartAt('2'));
    await release(chartAt('2'));
    await rollsTo(ns, 1);
    expect(await app.syncStatus()).toBe('Synced');

    await release(chartAt('2', { value: 'new' }));
    await rollsTo(ns, 2);
    expect(await web(ns)).toMatchObject({ chart: 'app-2', claimed: false });
  });

  test('after a held bump is reverted in git, a restart does not bring the abandoned values back', async () => {
    const { ns, app, release } = await holding(chartAt('1'), { serverSide });
    await release(chartAt('2'));
    await release(chartAt('1'));
    await ns.kubectl(['rollout', 'restart', 'deployment/web']);
    await rollsTo(ns, 1);
    expect(await web(ns)).toMatchObject({ chart: 'app-1', claimed: false });
    await app.synced();
  });

  test('a held annotation that git then drops is gone after the next rollout', async () => {
    const { ns, release } = await holding(chartAt('1'), { serverSide });
    await release(chartAt('2'));
    await release(chartAt('3', { value: 'new', podAnnotations: { 'checksum/config': undefined } }));
    await rollsTo(ns, 1);
    expect((await web(ns)).annotations).not.toHaveProperty(['checksum/config']);
  });
});

describe.concurrent('syncs', () => {
  test('a bump that adds a checksum is not held, since there is nothing to claim', async () => {
    const { ns, release } = await holding(chartAt('1'));
    await release(chartAt('2', { podAnnotations: { 'checksum/added': 'x' } }));
    await rollsTo(ns, 1);
  });

  test.for(APPLIES)(
    '$apply: config in an early wave reaches the pods once, after the migration',
    async (how) => {
      const { ns, app } = await deployed(migratingTo('1', WAVES), how);
      const migration = stallMigration(ns);
      const sync = app.deploy(migratingTo('2', WAVES));
      await migration.started();
      await rollsTo(ns, 0);
      migration.end('run');
      expect(await sync).toBe('Succeeded');
      await rollsTo(ns, 1);
      expect(startsOfWeb(ns)).toEqual(['1 on 1', '2 on 2']);
    },
  );

  test.for(APPLIES)(
    '$apply: new config does not reach the old image if the Deployment is refused',
    async (how) => {
      const { ns, app } = await deployed(servingAt('1'), how);
      const [config, next] = servingAt('2') as [object, ReturnType<typeof deployment>];
      next.spec.template.spec.containers[0].ports = [{ containerPort: 70_000 }];
      expect(await app.deploy([config, next])).toBe('Failed');
      expect((await ns.api.get('ConfigMap', 'app')).data).toEqual({ version: '2' });
      await eventOf(ns, 'ReleaseFailed');
      await rollsTo(ns, 0);
    },
  );

  test.for(['RespectIgnoreDifferences=true', 'ApplyOutOfSyncOnly=true'])(
    'under %s nothing is held, so a change that only the checksum covers restarts the pods',
    async (option) => {
      const at = (version, value) => {
        const [config, workload] = chartAt(version, { value }) as [object, ReturnType<typeof deployment>];
        delete workload.spec.template.spec.containers[0].envFrom;
        return [config, workload];
      };
      const { ns, app, release } = await holding(at('1', 'old'), { syncOptions: [option] });
      await release(at('2', 'old'));
      await rollsTo(ns, 1);
      await release(at('2', 'new'));
      await rollsTo(ns, 2);
      expect(await app.syncStatus()).toBe('Synced');
    },
  );

  test('config and a migration from one Application reach the image of another once, after both have synced', async () => {
    const { ns, app: config } = await deployed(migratingTo('1', WAVES).slice(0, 2));
    const app = await argo.application(ns, { name: `${ns.name}-web` });
    expect(await app.deploy(migratingTo('1', WAVES).slice(2))).toBe('Succeeded');
    await ns.allRolledOut();
    await app.commit(migratingTo('2', WAVES).slice(2));
    await app.refresh();
    expect(await config.deploy(migratingTo('2', WAVES).slice(0, 2))).toBe('Succeeded');
    await eventOf(ns, 'RolloutWaiting');
    await rollsTo(ns, 0);
    expect(await app.sync()).toBe('Succeeded');
    await rollsTo(ns, 1);
    expect(startsOfWeb(ns)).toEqual(['1 on 1', '2 on 2']);
  });

  test('a commit that corrects only the value ends a rollout that a new image and a bad value left stuck', async () => {
    const at = (tag, value) => [
      configMap('app', { value }),
      deployment('web', { image: `example.com/app:${tag}`, configMaps: ['app'] }),
      job('check', { annotations: wave(0, 'PostSync') }),
    ];
    const { ns, app } = await deployed(at('1', 'good'));
    ns.behave(({ config }) => (config['configmap/app']?.value === 'bad' ? 'fail' : 'run'));
    const stuck = app.deploy(at('2', 'bad'));
    await eventually(() => ns.started('web').length === 2);
    await app.terminate();
    expect(await stuck).toBe('Failed');
    expect(await app.deploy(at('2', 'better'))).toBe('Succeeded');
    expect(await configOfPods(ns, 'web')).toEqual([{ 'configmap/app': { value: 'better' } }]);
  });

  test("the manual's command adds the setting to argocd-cm, but never replaces an operator's own", async () => {
    const [, command] = /^kubectl (.*argocd-cm\.yaml)$/m.exec(projectFile('docs/deploy-tools.md'));
    const recipe = projectFile('examples/argo-cd/argocd-cm.yaml');
    const own = { 'resource.customizations.ignoreDifferences.all': 'jsonPointers: [/spec/replicas]' };
    for (const data of [{ url: 'kept' }, own]) {
      const ns = await cluster.namespace({ optIn: false });
      await ns.api.create(configMap('argocd-cm', data));
      const args = command.replace('-n argocd ', '').replace(/\S+$/, '-').split(' ');
      const { code } = await ns.kubectl(args, { input: recipe, mayFail: true });
      const expected = data === own ? [1, own] : [0, { ...data, ...recipeConfig() }];
      expect([code, (await ns.api.get('ConfigMap', 'argocd-cm')).data]).toEqual(expected);
      // doctor would take it for a second Argo CD's.
      await ns.api.delete('ConfigMap', 'argocd-cm');
    }
  });

  test('what a failed sync wrote waits, until someone else edits it', async () => {
    // This Application is outside Argo CD's namespace, which changes its tracking id.
    const { ns, app } = await deployed(migratingTo('1', WAVES), { namespace: 'default' });
    ns.behave(({ owner }) => (owner?.kind === 'Job' ? 'fail' : 'run'));
    expect(await app.deploy(migratingTo('2', WAVES))).toBe('Failed');
    await consistently(() => expect(startsOfWeb(ns)).toEqual(['1 on 1']), 5000);

    await ns.api.patch('ConfigMap', 'app', { data: { schema: 'mended' } });
    await rollsTo(ns, 1);
    expect(startsOfWeb(ns)).toEqual(['1 on 1', '1 on mended']);
  });

  test.for(APPLIES)('$apply: the healthy pods survive a broken commit and its revert', async (how) => {
    const { ns, app } = await deployed(servingAt('1'), how);
    const [before, after] = await podsAround(ns, async () => {
      await app.deploy(servingAt('broken'));
      await eventually(() => ns.started('web').length > 3);
      await app.deploy(servingAt('1'));
    });
    expect(before).toHaveLength(3);
    expect(after).toEqual(before);
  });

  test('a commit that corrects a bad value reaches a workload that its sync waits for', async () => {
    const at = (value) => [
      configMap('app', { value }),
      deployment('web', { configMaps: ['app'] }),
      job('check', { annotations: wave(0, 'PostSync') }),
    ];
    const { ns, app } = await deployed(at('good'));
    ns.behave(({ config }) => (config['configmap/app']?.value === 'bad' ? 'fail' : 'run'));
    await ns.api.patch('ConfigMap', 'app', { data: { value: 'bad' } });
    await rollsTo(ns, 1);
    expect(await app.deploy(at('better'))).toBe('Succeeded');
    expect(await configOfPods(ns, 'web')).toEqual([{ 'configmap/app': { value: 'better' } }]);
  });

  test.for(APPLIES)(
    '$apply: the cause of a restart is in the rollout history, and is no drift',
    async (how) => {
      const ns = await cluster.namespace();
      await ns.apply(configMap('outside', { a: '1' }));
      const app = await argo.application(ns, how);
      expect(await app.deploy([deployment('web', { configMaps: ['outside'] })])).toBe('Succeeded');
      await ns.allRolledOut();
      await ns.apply(configMap('outside', { a: '2' }));
      await rollsTo(ns, 1);
      await app.refresh();
      expect(await app.syncStatus()).toBe('Synced');
      expect(await app.sync()).toBe('Succeeded');
      await rollsTo(ns, 1);
      const { stdout } = await ns.kubectl(['rollout', 'history', 'deployment/web']);
      expect(stdout).toMatch(/^2 +evenkeel: configmap\/outside.* changed$/m);
    },
  );

  test('self-heal does not push a bad value past max-rollouts', async () => {
    const ns = await cluster.namespace(ONE_AT_A_TIME);
    const app = await argo.application(ns, { automated: true });
    await app.commit(await sharingASecret(ns));
    await app.synced();
    await ns.allRolledOut();
    await spoilSecret(ns);
    await driftAndCorrect(ns, () => app.refresh());
    expect(await totalRollouts(ns)).toBe(1);
  });

  test("a workload that only copies an Application's tracking id does not wait for its sync", async () => {
    const { ns, app } = await deployed(migratingTo('1', WAVES));
    const tenant = await cluster.namespace();
    const annotations = {
      'argocd.argoproj.io/tracking-id': `${ns.name}:apps/Deployment:${tenant.name}/web`,
      'argocd.argoproj.io/sync-options': 'Prune=false',
    };
    await tenant.apply(configMap('app', { a: '1' }), deployment('web', { annotations, configMaps: ['app'] }));
    const migration = stallMigration(ns);
    const sync = app.deploy(migratingTo('2', WAVES));
    await migration.started();
    await tenant.apply(configMap('app', { a: '2' }));
    await rollsTo(tenant, 1);
    migration.end('run');
    await sync;
  });

  test('a run-once hook runs again once its Application was deleted and created again', async () => {
    expect(await migrationsAcrossApplications()).toEqual({ afterSecondSync: 1, afterNewApplication: 2 });
  });
});

describe.concurrent('the plugin of examples/argo-cd', () => {
  const { sandbox } = cluster.plane;

  function folderOf(files: Record<string, string>) {
    const folder = sandbox.newPath('files');
    for (const [name, content] of Object.entries(files)) {
      mkdirSync(dirname(join(folder, name)), { recursive: true });
      writeFileSync(join(folder, name), content);
    }
    return folder;
  }

  const chart = (version: string) => ({
    chart: folderOf({
      'Chart.yaml': `apiVersion: v2\nname: app\nversion: ${version}\n`,
      'values.yaml': 'file: default\ninline: default\nsingle: default\n',
      'production values.yaml': 'file: from-file\ninline: from-file\n',
      'templates/all.yaml': toStream([
        configMap('app', {
          values: '{{ .Values.file }} {{ .Values.inline }} {{ .Values.single }}',
          release: '{{ .Release.Name }}',
          kubernetes: '{{ .Capabilities.KubeVersion.Version }}',
          hasCrd: '{{ .Capabilities.APIVersions.Has `argoproj.io/v1alpha1/Application` }}',
        }),
        chartAt('{{ .Chart.Version }}')[1],
      ]),
    }),
  });

  async function rendered(parameters: object[]) {
    const ns = await cluster.namespace({ optIn: false });
    const source = { plugin: { name: 'evenkeel', parameters } };
    return { ns, app: await argo.application(ns, { namespace: 'default', source }) };
  }

  beforeAll(async () => {
    const sidecar = folderOf({ key: 'a'.repeat(64) });
    copyFileSync(join(projectRoot, 'examples/argo-cd/plugin.yaml'), join(sidecar, 'plugin.yaml'));
    symlinkSync(program, join(sidecar, 'evenkeel'));
    const PATH = [sidecar, dirname(toolPath('helm')), dirname(toolPath('node')), process.env.PATH].join(':');
    await argo.startPlugin(sidecar, { PATH, EVENKEEL_KEY_FILE: join(sidecar, 'key') });
  });

  test("passes on the Application's values and the cluster's capabilities, and a bump restarts nothing", async () => {
    const { ns, app } = await rendered([
      { name: 'value-files', array: ['production values.yaml'] },
      { name: 'values', string: 'inline: $(from inline)\nsingle: from-inline\n' },
      { name: 'set', array: ['single=from set'] },
    ]);
    expect(await app.deploy(chart('1.0.0'))).toBe('Succeeded');
    expect((await ns.api.get('ConfigMap', 'app')).data).toEqual({
      values: 'from-file $(from inline) from set',
      release: ns.name,
      kubernetes: expect.stringMatching(/^v1\.34\./),
      hasCrd: 'true',
    });
    expect(await app.deploy(chart('1.0.1'))).toBe('Succeeded');
    expect(await ns.rollouts('Deployment', 'web')).toBe(0);
  });

  test("fetches a chart's dependencies", async () => {
    const repository = folderOf({ README: '' });
    await cluster.helm(4, ['package', chart('1.0.0').chart, `--destination=${repository}`]);
    await cluster.helm(4, ['repo', 'index', repository]);
    const dependencies = [{ name: 'app', version: '1.0.0', repository: await serveCharts(repository) }];
    const umbrella = folderOf({
      'Chart.yaml': JSON.stringify({ apiVersion: 'v2', name: 'umbrella', version: '1.0.0', dependencies }),
    });
    await cluster.helm(4, ['dependency', 'update', umbrella]);
    rmSync(join(umbrella, 'charts'), { recursive: true });
    const { ns, app } = await rendered([{ name: 'release-name', string: 'shop' }]);
    expect(await app.deploy({ chart: umbrella })).toBe('Succeeded');
    expect((await ns.api.get('ConfigMap', 'app')).data.release).toBe('shop');
  });

  test('a chart that fails to render prunes nothing', async () => {
    const { ns, app } = await rendered([]);
    expect(await app.deploy(chart('1.0.0'))).toBe('Succeeded');
    expect(await app.deploy(chart('no version'))).toBe('Error');
    expect(await ns.workloads()).toHaveLength(1);
  });

  test('a values file outside the repository is refused', async () => {
    const { app } = await rendered([{ name: 'value-files', array: [sandbox.write('values.yaml', '{}')] }]);
    await app.commit(chart('1.0.0'));
    expect(await app.syncStatus()).toMatch(/The values file \/\S+ must be in the repository/);
  });
});

test('while Evenkeel is unreachable, held workloads stay Synced and do not restart', async ({
  onTestFinished,
}) => {
  const held = await Promise.all(
    APPLIES.map(async ({ serverSide }) => {
      const each = await holding(chartAt('1'), { serverSide, automated: true });
      await each.release(chartAt('2'));
      return each;
    }),
  );
  evenkeel.setReachable(false);
  onTestFinished(() => evenkeel.setReachable(true));
  await Promise.all(
    held.map(async ({ ns, app }) => {
      expect(await app.syncStatus()).toBe('Synced');
      await rollsTo(ns, 0);
    }),
  );
});

test("a former Helm release that Argo CD tracks by label is treated as Argo CD's", async ({
  onTestFinished,
}) => {
  await evenkeel.serving();
  await argo.configure({ 'application.resourceTrackingMethod': 'label' });
  onTestFinished(() => argo.configure(recipeConfig()));
  const ns = await cluster.namespace();
  const instance = { 'app.kubernetes.io/instance': ns.name };
  const labelled = (version) =>
    chartAt(version).map((each) => ({
      ...each,
      metadata: { ...each.metadata, labels: { ...each.metadata.labels, ...instance } },
    }));
  await ns.release(labelled('1'), { helm: 3, name: ns.name });
  const app = await argo.application(ns);
  expect(await app.deploy(labelled('2'))).toBe('Succeeded');
  const { annotations } = (await ns.api.get('Deployment', 'web')).metadata;
  expect(annotations).toHaveProperty(['meta.helm.sh/release-name']);
  expect(annotations).not.toHaveProperty(['argocd.argoproj.io/tracking-id']);
  await app.synced();
  expect(await web(ns)).toMatchObject({ chart: 'app-2' });
});

test('a sync is waited for under a tracking label of any name', async ({ onTestFinished }) => {
  await argo.configure({
    'application.resourceTrackingMethod': 'label',
    'application.instanceLabelKey': 'example.com/owner',
  });
  onTestFinished(() => argo.configure(recipeConfig()));
  const { ns, app } = await deployed(migratingTo('1', WAVES));
  expect((await ns.api.get('Deployment', 'web')).metadata.labels).toEqual({ 'example.com/owner': ns.name });
  ns.behave(({ owner }) => (owner?.kind === 'Job' ? 'fail' : 'run'));
  expect(await app.deploy(migratingTo('2', WAVES))).toBe('Failed');
  await eventOf(ns, 'ReleaseFailed');
  expect(startsOfWeb(ns)).toEqual(['1 on 1']);
});

describe('where Evenkeel cannot read the Application, as when Argo CD runs in another cluster', () => {
  beforeAll(() => evenkeel.upgrade({ readArgoCd: false }));

  test.concurrent('config in an early wave reaches the pods once, after the migration', async () => {
    const { ns, app } = await deployed(migratingTo('1', WAVES));
    const migration = stallMigration(ns);
    const sync = app.deploy(migratingTo('2', WAVES));
    await migration.started();
    await consistently(() => expect(startsOfWeb(ns)).toEqual(['1 on 1']), WAVE_PAUSE_MS);
    migration.end('run');
    expect(await sync).toBe('Succeeded');
    await rollsTo(ns, 1);
    expect(startsOfWeb(ns)).toEqual(['1 on 1', '2 on 2']);
  });

  test.concurrent('it does not reach them if the migration fails', async () => {
    const { ns, app } = await deployed(migratingTo('1', WAVES));
    ns.behave(({ owner }) => (owner?.kind === 'Job' ? 'fail' : 'run'));
    expect(await app.deploy(migratingTo('2', WAVES))).toBe('Failed');
    expect(await eventOf(ns, 'ReleaseFailed')).toContain('job/migrate failed');
    await rollsTo(ns, 0);
  });

  test.concurrent('a bump is held, and config alone is delivered', async () => {
    const { ns, release } = await holding(chartAt('1'));
    await release(chartAt('2'));
    await rollsTo(ns, 0);
    await release([configMap('app', { value: 'new' }), chartAt('2')[1]]);
    await rollsTo(ns, 1);
  });

  test.concurrent('a run-once hook runs again with a new Application', async () => {
    expect(await migrationsAcrossApplications()).toEqual({ afterSecondSync: 1, afterNewApplication: 2 });
  });

  test.concurrent('doctor says what is lost, and finds the setting in argocd-cm', async () => {
    const { ns } = await holding(chartAt('1'));
    expect(await deployerFindings(ns)).toEqual([
      expect.stringMatching(
        /^warn: Evenkeel may not read the applications of Argo CD, so it judges a sync by its Jobs/,
      ),
      'ok: Argo CD in argocd ignores the values that Evenkeel holds',
    ]);
  });
});
