import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { argoCd } from '../../../src/deployers/argo-cd.ts';
import { recipeConfig } from '../../support/argo-cd.ts';
import { at, dataWrite, fixedCluster } from '../support/fixed-cluster.ts';

const ARGO = 'argocd-controller';
const TRACKING_ID = 'argocd.argoproj.io/tracking-id';

function tracked(type: string, name: string, { annotations = {}, ...more } = {}) {
  const id = { [TRACKING_ID]: `shop:${type}:shop/${name}` };
  return {
    name,
    namespace: 'shop',
    annotations: { ...id, ...annotations },
    managedFields: [{ manager: ARGO }],
    ...more,
  };
}

const web = {
  apiVersion: 'apps/v1',
  kind: 'Deployment',
  metadata: tracked('apps/Deployment', 'web'),
  spec: {},
};
const WEB = { group: 'apps', kind: 'Deployment', namespace: 'shop', name: 'web' };
const config = (...managedFields) => ({
  kind: 'configmap',
  name: 'app',
  metadata: tracked('/ConfigMap', 'app', { managedFields }),
});

/** Its last successful sync ended at 10. */
function application(status = {}, metadata = {}) {
  return {
    metadata: { name: 'shop', namespace: 'argocd', uid: 'first', ...metadata },
    spec: { destination: { namespace: 'shop' } },
    status: { controllerNamespace: 'argocd', resources: [WEB], history: [{ deployedAt: at(10) }], ...status },
  };
}

const releaseWith = (status, workload = web) =>
  argoCd.release(workload, fixedCluster({ applications: [application(status)] }));

function hook(name: string, created: number, end?: [type: string, seconds: number], phase = 'Sync') {
  const annotations = { 'argocd.argoproj.io/hook': phase };
  return {
    apiVersion: 'batch/v1',
    kind: 'Job',
    metadata: tracked('batch/Job', name, { annotations, creationTimestamp: at(created) }),
    status: { conditions: end && [{ type: end[0], status: 'True', lastTransitionTime: at(end[1]) }] },
  };
}

describe("whether an object is Argo CD's", () => {
  const wrote = (manager, seconds) => ({ manager, time: at(seconds) });
  const label = { labels: { 'app.kubernetes.io/instance': 'shop' } };
  test.for([
    ['a tracking id', { annotations: web.metadata.annotations }, true],
    ['the label that any chart sets', { ...label, managedFields: [wrote('helm', 1)] }, false],
    ['taken over from Helm', { ...label, managedFields: [wrote('helm', 1), wrote(ARGO, 2)] }, true],
    ['handed back to Helm', { ...web.metadata, managedFields: [wrote(ARGO, 1), wrote('helm', 2)] }, false],
    ['edited by hand since', { ...label, managedFields: [wrote(ARGO, 1), wrote('kubectl-edit', 2)] }, true],
  ])('%s', ([, metadata, expected]) => expect(argoCd.manages(metadata)).toBe(expected));

  test.for([
    ['its ConfigMap', tracked('/ConfigMap', 'app'), true],
    [
      'a Secret with the id of the ExternalSecret that made it',
      tracked('external-secrets.io/ExternalSecret', 'app'),
      false,
    ],
    [
      "another Application's",
      { name: 'app', annotations: { [TRACKING_ID]: 'other:/ConfigMap:shop/app' } },
      false,
    ],
    [
      'a hook that each sync deletes',
      tracked('/Secret', 'app', { annotations: { 'helm.sh/hook-delete-policy': 'hook-succeeded' } }),
      false,
    ],
  ])("the release's config: %s", ([, source, expected]) => {
    expect(argoCd.config(web.metadata).includes(source)).toBe(expected);
  });
});

describe('a sync', () => {
  const running = { phase: 'Running', startedAt: at(20) };
  const failed = { phase: 'Failed', startedAt: at(20), finishedAt: at(30) };
  const failedOn = (status) => ({
    ...failed,
    syncResult: { resources: [{ ...WEB, hookPhase: 'Failed', status }] },
  });
  const healthy = { sync: { status: 'Synced' }, health: { status: 'Healthy' } };

  test("makes only Argo CD's writes, and delivers only what it has written itself", async () => {
    const sync = (await releaseWith({ operationState: running })).running;
    expect(sync.since).toBe(Date.parse(at(20)));
    expect([sync.makesWrite(ARGO), sync.makesWrite('kubectl-label')]).toEqual([true, false]);
    const sources = [
      config(dataWrite(ARGO, 20)),
      config(dataWrite(ARGO, 15)),
      config(dataWrite(ARGO, 10)),
      config(dataWrite(ARGO, 20), dataWrite('kubectl-edit', 21)),
    ];
    expect(await Promise.all(sources.map((source) => sync.changed(source)))).toEqual([
      true,
      false,
      false,
      false,
    ]);
  });

  test.for([
    { sync: { autoHealAttemptsCount: 1 } },
    { initiatedBy: { automated: true }, sync: { resources: [WEB] } },
  ])('self-heal makes no write of a deployment: %j', async (operation) => {
    expect((await releaseWith({ operationState: { ...running, operation } })).running.makesWrite(ARGO)).toBe(
      false,
    );
  });

  test('a retry delivers nothing with its writes', async () => {
    const sync = (await releaseWith({ operationState: { ...running, retryCount: 1 } })).running;
    expect([sync.retries, await sync.changed(config(dataWrite(ARGO, 21)))]).toEqual([true, false]);
  });

  test.for([
    ['RespectIgnoreDifferences=true', true],
    ['ApplyOutOfSyncOnly=true', true],
    ['RespectIgnoreDifferences=false', false],
  ])('whether nothing is held under %s', async ([option, holdsNothing]) => {
    const inSpec = { ...application(), spec: { syncPolicy: { syncOptions: [option] } } };
    const inSync = application({ operationState: { operation: { sync: { syncOptions: [option] } } } });
    for (const each of [inSpec, inSync]) {
      const release = await argoCd.release(web, fixedCluster({ applications: [each] }));
      expect(release.holdsNothing?.includes(option) ?? false).toBe(holdsNothing);
    }
  });

  describe('with no history', () => {
    const succeeded = { phase: 'Succeeded', startedAt: at(4), finishedAt: at(6) };
    const outOfSync = { sync: { status: 'OutOfSync' } };
    test.for([
      ['a later sync failed with everything applied', [{ operationState: failed }], 5, false],
      ['a sync failed part of the way', [{ operationState: failed, ...outOfSync }], 5, true],
      [
        'it was seen to succeed',
        [{ operationState: succeeded }, { operationState: failed, ...outOfSync }],
        5,
        false,
      ],
      ['its own sync failed', [{ operationState: failed }], 21, true],
      [
        'the next one failed too',
        [{ operationState: failed }, { operationState: { ...failed, startedAt: at(40) } }],
        21,
        true,
      ],
    ] as const)('whether config is held back when %s', async ([uid, statuses, seconds, held]) => {
      let release;
      for (const status of statuses) {
        const applications = [application({ ...status, history: [] }, { uid })];
        release = await argoCd.release(web, fixedCluster({ applications }));
      }
      expect((await release.failureBehind(config(dataWrite(ARGO, seconds)))) !== undefined).toBe(held);
    });
  });

  test('is found by a tracking label of any name', async () => {
    const labels = { 'app.kubernetes.io/instance': 'release', 'example.com/app': 'shop' };
    const relabelled = (object) => ({ ...object, metadata: { ...object.metadata, annotations: {}, labels } });
    const release = await releaseWith({ operationState: failed }, relabelled(web));
    expect(await release.failureBehind(relabelled(config(dataWrite(ARGO, 21))))).toContain(
      'Application shop',
    );
  });

  test('a dry run is no deployment', async () => {
    const operationState = { ...running, operation: { sync: { dryRun: true } } };
    expect((await releaseWith({ operationState })).running).toBeUndefined();
  });

  test.for([
    ['it failed', { operationState: failed }, true],
    ['it is still running', { operationState: running }, false],
    ['it is being retried', { operationState: { ...running, retryCount: 1 } }, true],
    ['the next sync has erased its result', {}, true],
    ['the next sync is running', { operationState: { ...running, startedAt: at(40) } }, true],
    ['the next sync succeeded', { operationState: { phase: 'Succeeded', startedAt: at(40) } }, false],
    [
      'the Application is Synced and Healthy',
      { operationState: failed, ...healthy, reconciledAt: at(30) },
      false,
    ],
    ['it was Synced and Healthy before', { operationState: failed, ...healthy, reconciledAt: at(15) }, true],
    ['it failed on the health of this very workload', { operationState: failedOn('Synced') }, false],
    ['the API server refused this very workload', { operationState: failedOn('SyncFailed') }, true],
  ])('whether what it wrote is held back when %s', async ([, status, held]) => {
    const because = await (await releaseWith(status)).failureBehind(config(dataWrite(ARGO, 21)));
    expect(because).toBe(
      held ? 'a sync of the Argo CD Application shop wrote it and then failed' : undefined,
    );
  });

  test.for([
    ['is not listed', []],
    ['is listed only for carrying the id', [{ ...WEB, requiresPruning: true }]],
    ['has a namesake in another namespace', [{ ...WEB, namespace: 'other' }]],
  ])('is not waited for by a workload that %s', async ([, resources]) => {
    expect((await releaseWith({ operationState: running, resources })).running).toBeUndefined();
  });

  test("a tenant's Application of the same name is not taken for the one in Argo CD's namespace", async () => {
    const applications = [application({ operationState: running }, { namespace: 'tenant' }), application()];
    expect((await argoCd.release(web, fixedCluster({ applications }))).running).toBeUndefined();
  });

  test('no tracking id puts anything but a name into a selector', async () => {
    const cluster = fixedCluster({});
    const list = (resource, namespace, query) => {
      expect(query?.fieldSelector ?? '').toMatch(/^(metadata\.name=[a-z0-9.-]+)?$/);
      return cluster.list(resource, namespace, query);
    };
    const texts = fc.string({ unit: fc.constantFrom('a', '_', ',', '=', '!', '/', ':', '\n', '.') });
    await fc.assert(
      fc.asyncProperty(texts, async (text) => {
        const metadata = {
          ...web.metadata,
          annotations: { [TRACKING_ID]: `${text}:apps/Deployment:shop/web` },
        };
        expect((await argoCd.release({ ...web, metadata }, { ...cluster, list }))?.running).toBeUndefined();
      }),
      { seed: 12 },
    );
  });
});

describe('an Application that cannot be read', () => {
  const releaseAmong = (...jobs) => argoCd.release(web, fixedCluster({ jobs }));
  const written = config(dataWrite(ARGO, 20));

  test('is syncing while one of its Jobs is unfinished', async () => {
    expect((await releaseAmong(hook('migrate', 22))).running.since).toBe(Date.parse(at(22)));
    expect((await releaseAmong({ metadata: { name: 'other', namespace: 'shop' } })).running).toBeUndefined();
  });

  test('may be between two waves for a while after it wrote the source, or after a Job ended', async () => {
    expect((await releaseAmong()).mayRunUntil(written)).toBe(Date.parse(at(30)));
    const release = await releaseAmong(hook('migrate', 22, ['Complete', 60]));
    expect(release.mayRunUntil(written)).toBe(Date.parse(at(70)));
    expect(release.mayRunUntil(config(dataWrite('kubectl-edit', 20)))).toBeUndefined();
  });

  test.for([
    ['a Job failed after the write', [hook('migrate', 22, ['Failed', 25])], true],
    [
      'a SyncFail hook ran too',
      [hook('migrate', 22, ['Failed', 25]), hook('alert', 26, ['Complete', 27], 'SyncFail')],
      true,
    ],
    ['a Job had failed before the write', [hook('migrate', 2, ['Failed', 5])], false],
    [
      'a later sync made another Job',
      [hook('a', 22, ['Failed', 25]), hook('b', 40, ['Complete', 41])],
      false,
    ],
  ])('whether it has failed when %s', async ([, jobs, failed]) => {
    expect((await (await releaseAmong(...jobs)).failureBehind(written)) !== undefined).toBe(failed);
  });
});

describe("a hook's record", () => {
  async function fateAfter(before, after) {
    const [origin] = await argoCd.origins(hook('migrate', 20), fixedCluster(before));
    return argoCd.fate(origin, 'shop', fixedCluster(after));
  }
  const first = { applications: [application({ resources: [] })] };
  const objectsFrom = (seconds) => ({
    deployments: [{ metadata: { ...web.metadata, creationTimestamp: at(seconds) } }],
  });

  test.for([
    ['the Application lasts', first, first, 'stands'],
    ['it is deleted', first, { applications: [] }, 'gone'],
    ['it is made again', first, { applications: [application({}, { uid: 'second' })] }, 'gone'],
    ['it cannot be read, and its objects last', objectsFrom(10), objectsFrom(10), 'stands'],
    ['it cannot be read, and its objects were made again', objectsFrom(10), objectsFrom(50), 'gone'],
    ['it cannot be read, and its objects came after the hook', {}, objectsFrom(25), 'stands'],
    ['it cannot be read, and its objects are gone', {}, {}, 'gone'],
  ])('when %s', async ([, before, after, fate]) => expect(await fateAfter(before, after)).toBe(fate));
});

describe("the check of Argo CD's settings", () => {
  const KEY = 'resource.customizations.ignoreDifferences';
  const recipe = recipeConfig()[`${KEY}.all`];
  const argocdCm = (data) => ({ metadata: { name: 'argocd-cm', namespace: 'argocd' }, data });
  async function problems(objects) {
    const findings = await argoCd.checkHolding([{ workload: web, fields: [] }], fixedCluster(objects));
    return findings.filter(({ fix }) => fix).map(({ message }) => message);
  }

  test.for([
    ['the recipe', { [`${KEY}.all`]: recipe }, true],
    ['the recipe with Windows line ends', { [`${KEY}.all`]: recipe.replaceAll('\n', '\r\n') }, true],
    ["the recipe under the workload's kind", { [`${KEY}.apps_Deployment`]: recipe }, true],
    ['the recipe under another kind', { [`${KEY}.apps_StatefulSet`]: recipe }, false],
    ['the manager alone', { [`${KEY}.all`]: 'managedFieldsManagers: [evenkeel]' }, false],
    ['broken YAML', { [`${KEY}.all`]: '[' }, false],
    ['no data', undefined, false],
  ])('%s', async ([, data, passes]) => {
    const expected = expect.stringContaining('Applications in shop will stay OutOfSync');
    expect(await problems({ configmaps: [argocdCm(data)] })).toEqual(passes ? [] : [expected]);
  });

  test('says so where it cannot see argocd-cm', async () => {
    expect(await problems({})).toEqual([expect.stringContaining('no argocd-cm can be read')]);
  });

  test('names an Application with IncludeMutationWebhook', async () => {
    const annotations = {
      'argocd.argoproj.io/compare-options': 'ServerSideDiff=true,IncludeMutationWebhook=true',
    };
    const objects = {
      configmaps: [argocdCm(recipeConfig())],
      applications: [application({}, { annotations })],
    };
    expect(await problems(objects)).toEqual([expect.stringContaining('argocd/shop may sync in a loop')]);
  });
});
