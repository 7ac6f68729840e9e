// A tool that applies a Job again and again must not run it again, nor fail on a Job that was skipped.
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { startArgoCd } from '../support/argo-cd.ts';
import { hasFlux, startFlux } from '../support/flux.ts';
import { findRecord, helmHook } from '../support/hooks.ts';
import {
  deployment,
  eventually,
  HELM_VERSIONS,
  installEvenkeel,
  job,
  settings,
  startCluster,
  type TestNamespace,
} from '../support/index.ts';

const cluster = await startCluster({ nodes: 1 });
afterAll(() => cluster.stop());
const [evenkeel, argo] = await Promise.all([
  installEvenkeel(cluster, { patient: true }),
  startArgoCd(cluster),
]);

const init = (value: string, { annotations = {}, ttl, ...more }: Record<string, never> = {}) =>
  job('init', {
    ...more,
    annotations: { ...settings({ 'run-once': value }), ...annotations },
    spec: { ttlSecondsAfterFinished: ttl },
  });
const runs = (ns: TestNamespace) => ns.started('init').length;
const stored = (ns: TestNamespace) => ns.api.get('Job', 'init');
const gone = (ns: TestNamespace) => eventually(async () => !(await ns.api.find('Job', 'init')));
const recorded = (ns: TestNamespace) =>
  eventually(async () => (await findRecord(evenkeel, ns, 'init')) ?? false);

/** Waits until the Job that is there now has ended and is on record. Gives its UID. */
async function noted(ns: TestNamespace) {
  await ns.jobFinished('init');
  const { uid } = (await stored(ns)).metadata!;
  await eventually(async () => (await findRecord(evenkeel, ns, 'init'))?.content.jobUid === uid);
  return uid;
}

describe.concurrent('a skipped Job with a short TTL', () => {
  test.for([
    { helm: 4, ttl: 0, flags: ['--wait'] },
    { helm: 4, ttl: 1, flags: ['--wait', '--wait-for-jobs'] },
    { helm: 3, ttl: 0, flags: ['--wait', '--wait-for-jobs'] },
    { helm: 4, ttl: 0, flags: ['--wait'], annotations: helmHook(0, 'hook-failed') },
  ] as const)('outlasts the wait of an upgrade, and then goes: %j', async ({ helm, flags, ...options }) => {
    const ns = await cluster.namespace();
    ns.delayStarts(1500);
    const manifests = (version) => [init('true', options), deployment('web', { image: `app:${version}` })];
    await ns.release(manifests(1), { helm });
    await recorded(ns);
    await gone(ns);
    ns.delayStarts(3000);
    await ns.release(manifests(2), { helm, flags: [...flags, '--timeout=60s'] });
    await gone(ns);
    expect(runs(ns)).toBe(1);
  });

  test.for(HELM_VERSIONS)(
    'has its own TTL again after an upgrade by Helm %i that updates it',
    async (helm) => {
      const ns = await cluster.namespace();
      const release = (ttl, chart) => ns.release([init('true', { ttl, labels: { chart } })], { helm });
      await release(1, 'app-1');
      await recorded(ns);
      await gone(ns);
      for (const [ttl, chart] of [
        [600, 'app-2'],
        [600, 'app-3'],
        [700, 'app-4'],
      ]) {
        await release(ttl, chart);
        await eventually(async () => expect((await stored(ns)).spec?.ttlSecondsAfterFinished).toBe(ttl));
      }
      expect(runs(ns)).toBe(1);
    },
  );
});

describe.concurrent('under Argo CD a run-once Job', () => {
  const syncOptions = (text) => ({ 'argocd.argoproj.io/sync-options': text });

  test.for([false, true])(
    'with Force=true,Replace=true runs once for each image, however often it is synced (server-side: %s)',
    async (serverSide) => {
      const ns = await cluster.namespace();
      const app = await argo.application(ns, { serverSide });
      const uids = new Set();
      for (const [image, expected] of [
        ['app:1', 1],
        ['app:1', 1],
        ['app:1', 1],
        ['app:2', 2],
      ]) {
        const annotations = syncOptions('Force=true,Replace=true');
        expect(await app.deploy([init('true', { annotations, image })])).toBe('Succeeded');
        await ns.jobFinished('init');
        await recorded(ns);
        // Until Argo CD's cache has seen the Job, its next sync tries to create it, and fails.
        await eventually(async () => expect(await app.syncStatus()).toBe('Synced'), { intervalMs: 500 });
        uids.add((await stored(ns)).metadata?.uid);
        expect(runs(ns)).toBe(expected);
      }
      expect(uids.size).toBe(4);
    },
  );

  test('that is only ever created stays done after its TTL, until its Application goes', async () => {
    const ns = await cluster.namespace();
    const app = await argo.application(ns);
    await app.commit([init('ever', { annotations: syncOptions('Replace=true'), ttl: 1 })]);
    const sync = async () => {
      // Until Argo CD's cache has seen the Job go, it tries to replace it, and fails.
      await eventually(async () => expect(await app.syncStatus()).toContain('Job/init'), { intervalMs: 500 });
      expect(await app.sync(), JSON.stringify((await app.object.get()).status?.operationState)).toBe(
        'Succeeded',
      );
      await recorded(ns);
      await gone(ns);
      return runs(ns);
    };
    expect([await sync(), await sync()]).toEqual([1, 1]);
    await app.delete();
    await app.create();
    expect(await sync()).toBe(2);
  });
});

describe.skipIf(!hasFlux).concurrent('under a Kustomization a run-once Job', () => {
  let flux;
  beforeAll(async () => {
    flux = await startFlux(cluster);
  });

  async function applied(manifest, spec, annotations = {}) {
    const ns = await cluster.namespace({ annotations });
    const git = await flux.repository(ns);
    await git.commit({ app: [manifest] });
    const app = await git.kustomization('app', spec);
    expect(await app.outcome()).toBe('ready');
    const deploy = async (...manifests) => {
      await git.commit({ app: manifests });
      expect(await app.outcome()).toBe('ready');
    };
    return { ns, app, deploy };
  }

  test('inherits no TTL, and so does not run again while the webhook is away', async () => {
    const { ns, app } = await applied(init('true'), {}, settings({ 'job-ttl': '0' }));
    const uid = await noted(ns);
    await evenkeel.duringOutage(ns, () => app.reconcile());
    const { metadata, spec } = await stored(ns);
    expect([metadata?.uid, spec?.ttlSecondsAfterFinished, runs(ns)]).toEqual([uid, undefined, 1]);
  });

  test('with force: true stays done for a new image or label, and runs when a person deletes it', async () => {
    const { ns, app, deploy } = await applied(init('ever'), { force: true });
    const uids = new Set([await noted(ns)]);
    for (const options of [{ image: 'app:2' }, { image: 'app:2', podLabels: { version: '3' } }]) {
      await deploy(init('ever', options));
      uids.add(await noted(ns));
    }
    expect([uids.size, runs(ns)]).toEqual([3, 1]);

    await ns.api.delete('Job', 'init');
    await app.reconcile();
    await noted(ns);
    expect(runs(ns)).toBe(2);
  });

  test('with a TTL of 0 outlasts the health checks', async () => {
    const { ns, deploy } = await applied(init('true', { ttl: 0 }), {});
    await recorded(ns);
    await gone(ns);
    await cluster.kubectl([
      'patch',
      'kustomization',
      `${ns.name}-app`,
      '-n',
      'flux-system',
      '--type=merge',
      '-p',
      '{"spec":{"wait":true,"timeout":"30s"}}',
    ]);
    ns.delayStarts(3000);
    await deploy(init('true', { ttl: 0 }), deployment('web'));
    await gone(ns);
    expect(runs(ns)).toBe(1);
  });
});
