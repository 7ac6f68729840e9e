import { randomUUID } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import { releaseOf } from '../../../src/deployers/index.ts';
import { deploymentsAhead } from '../../../src/deployers/waits.ts';
import { configMap } from '../../support/builders.ts';
import { at, dataWrite, fixedCluster } from '../support/fixed-cluster.ts';
import { storedRevision } from '../support/helm.ts';

const FLUX = 'kustomize-controller';
/** The ConfigMap was written at 20, for the commit `b`. */
const WRITTEN = 20;

/** Each case is in the words that the gate would use: for whom it waits, or else what has failed. */
async function verdict(workloadMarks, sourceMarks, objects) {
  const cluster = fixedCluster(objects);
  const web = {
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: { name: 'web', namespace: 'shop', ...workloadMarks },
  };
  const news = await deploymentsAhead(web, ['configmap/app'], {
    release: (object) => releaseOf(object, cluster),
    sourceMetadata: () => Promise.resolve({ name: 'app', namespace: 'shop', ...sourceMarks }),
  });
  const waits = news?.runningSince === undefined ? [] : [`waits for ${news.title}`];
  return [...waits, ...(news?.failures.map(({ because }) => because) ?? [])].join(', then: ') || 'goes';
}

const labelsOf = (group, name) => ({
  labels: { [`${group}.toolkit.fluxcd.io/name`]: name, [`${group}.toolkit.fluxcd.io/namespace`]: 'flux' },
});
const ready = (status, seconds, reason?) => [
  { type: 'Ready', status, reason, lastTransitionTime: at(seconds) },
];
const run = (revision, seconds, lastReconciledStatus = 'ReconciliationSucceeded') => ({
  lastReconciled: at(seconds),
  lastReconciledStatus,
  metadata: { revision },
});
const failedOn = (reason) => ({
  conditions: ready('False', 30, reason),
  lastAttemptedRevision: 'b',
  history: [run('b', 30, reason), run('a', 10)],
});
const STATES = {
  'has not begun': { conditions: ready('True', 10) },
  'awaits a dependency': { conditions: ready('False', 19, 'DependencyNotReady') },
  runs: { conditions: ready('Unknown', 19), lastAttemptedRevision: 'b' },
  'is unhealthy': failedOn('HealthCheckFailed'),
  'was refused': failedOn('ReconciliationFailed'),
  retries: { ...failedOn('HealthCheckFailed'), conditions: ready('Unknown', 40) },
  'is done': {
    conditions: ready('True', 30),
    lastAttemptedRevision: 'b',
    lastAppliedRevision: 'b',
    history: [run('b', 30)],
  },
};

function kustomization(name, state, id, spec = {}) {
  return {
    metadata: { name, namespace: 'flux', uid: randomUUID() },
    spec: { sourceRef: { kind: 'GitRepository', name: 'git' }, ...spec },
    status: {
      inventory: { entries: [{ id }] },
      history: [run('a', 10)],
      lastAttemptedRevision: 'a',
      lastAppliedRevision: 'a',
      ...STATES[state],
    },
  };
}
const config = (state) => kustomization('config', state, 'shop_app__ConfigMap');
const byConfig = { ...labelsOf('kustomize', 'config'), managedFields: [dataWrite(FLUX, WRITTEN)] };

describe('config from one Kustomization, and its consumer from another', () => {
  const between = (first, second, spec?, source = byConfig) =>
    verdict(labelsOf('kustomize', 'app'), source, {
      kustomizations: [config(first), kustomization('app', second, 'shop_web_apps_Deployment', spec)],
    });
  const CONFIG_FAILED = 'the Kustomization flux/config wrote it and then failed';
  const APP = 'the Kustomization flux/app';

  test.for([
    ['runs', 'awaits a dependency', 'waits for the Kustomization flux/config'],
    ['is unhealthy', 'awaits a dependency', CONFIG_FAILED],
    ['retries', 'awaits a dependency', CONFIG_FAILED],
    ['is done', 'has not begun', `waits for ${APP}`],
    [
      'is done',
      'awaits a dependency',
      `waits for ${APP}, then: ${APP} has the rest of that commit, and still waits for a dependency`,
    ],
    ['is done', 'runs', `waits for ${APP}`],
    ['is done', 'was refused', `${APP} has the rest of that commit, and failed`],
    ['is done', 'retries', `${APP} has the rest of that commit, and failed`],
    ['is done', 'is done', 'goes'],
  ])('the first %s and the second %s', async ([first, second, expected]) => {
    expect(await between(first, second)).toBe(expected);
  });

  test.for([
    ['is suspended', { suspend: true }],
    ['follows another repository', { sourceRef: { kind: 'GitRepository', name: 'other' } }],
  ])('nothing waits for a second one that %s', async ([, spec]) => {
    expect(await between('is done', 'has not begun', spec)).toBe('goes');
  });

  test.for([
    [
      'an edit by hand',
      { ...byConfig, managedFields: [dataWrite(FLUX, 15), dataWrite('kubectl-edit', WRITTEN)] },
    ],
    ['a source that only copies the labels', { ...byConfig, name: 'copy' }],
  ])('%s waits for neither', async ([, source]) => {
    expect(await between('is unhealthy', 'awaits a dependency', {}, source as never)).toBe('goes');
  });

  test('a consumer with no deployer waits for the first', async () => {
    expect(await verdict({}, byConfig, { kustomizations: [config('is unhealthy')] })).toBe(CONFIG_FAILED);
    expect(await verdict({}, byConfig, { kustomizations: [config('is done')] })).toBe('goes');
  });
});

test('endless retries of its own Kustomization hold back nothing that it did not write', async () => {
  const kustomizations = [kustomization('app', 'retries', 'shop_web_apps_Deployment')];
  const rotated = { managedFields: [dataWrite('external-secrets', 41)] };
  expect(await verdict(labelsOf('kustomize', 'app'), rotated, { kustomizations })).toBe('goes');
});

describe('config from a Kustomization, and its consumer from a HelmRelease', () => {
  const RELEASE = 'the HelmRelease flux/app';
  test.for([
    ['is as it was', 'is done', 5, {}, 'goes'],
    ['has a spec that was not seen yet', 'is done', 20, { observedGeneration: 1 }, `waits for ${RELEASE}`],
    ['is about to get one', 'has not begun', 5, {}, `waits for ${RELEASE}`],
    [
      'failed on that spec',
      'is done',
      20,
      { conditions: ready('False', 30) },
      `${RELEASE} changed with it, and that upgrade has not succeeded`,
    ],
    ['had failed long before', 'is done', -600, { conditions: ready('False', -500) }, 'goes'],
    [
      'was refused',
      'was refused',
      5,
      {},
      'the Kustomization flux/releases has the rest of that commit, and failed',
    ],
    ['is beside another that is unhealthy', 'is unhealthy', 5, {}, 'goes'],
  ] as const)('which %s', async ([, parent, specAt, status, expected]) => {
    const managedFields = [{ manager: FLUX, time: at(specAt), fieldsV1: { 'f:spec': {} } }];
    const helmRelease = {
      metadata: {
        name: 'app',
        namespace: 'flux',
        generation: 2,
        managedFields,
        ...labelsOf('kustomize', 'releases'),
      },
      status: {
        observedGeneration: 2,
        conditions: ready('True', 10),
        inventory: { entries: [{ id: 'shop_web_apps_Deployment' }] },
        ...status,
      },
    };
    const releases = kustomization('releases', parent, 'flux_app_helm.toolkit.fluxcd.io_HelmRelease');
    const objects = { helmreleases: [helmRelease], kustomizations: [config('is done'), releases] };
    expect(await verdict(labelsOf('helm', 'app'), byConfig, objects)).toBe(expected);
  });
});

describe('config from one Argo CD Application, and its consumer from another', () => {
  const tracked = (id) => ({ annotations: { 'argocd.argoproj.io/tracking-id': id } });
  const source = {
    ...tracked('config:/ConfigMap:shop/app'),
    managedFields: [dataWrite('argocd-controller', WRITTEN)],
  };
  const application = (name, entry, { phase = 'Succeeded', revision = 'b', from = 19, to = 25 }) => ({
    metadata: { name, namespace: 'argocd', uid: randomUUID() },
    spec: { source: { repoURL: 'https://example.com/git' } },
    status: {
      resources: [{ namespace: 'shop', ...entry }],
      sync: { revision },
      reconciledAt: at(to),
      history: [{ deployedAt: at(10) }],
      operationState: { phase, startedAt: at(from), finishedAt: at(to) },
    },
  });
  const APP = 'the Argo CD Application app';

  test.for([
    ['the first syncs', { phase: 'Running' }, {}, 'Synced', 'waits for the Argo CD Application config'],
    [
      'the first failed',
      { phase: 'Failed' },
      {},
      'Synced',
      'a sync of the Argo CD Application config wrote it and then failed',
    ],
    [
      'the second has not seen the commit',
      {},
      { revision: 'a', from: 9, to: 10 },
      'Synced',
      `waits for ${APP}`,
    ],
    ['the second has yet to sync the workload', {}, { from: 9, to: 10 }, 'OutOfSync', `waits for ${APP}`],
    [
      'the second failed',
      {},
      { phase: 'Failed' },
      'OutOfSync',
      `${APP} has failed to sync since that was written`,
    ],
    ['both are done', {}, {}, 'Synced', 'goes'],
  ] as const)('%s', async ([, first, second, status, expected]) => {
    const applications = [
      application('config', { kind: 'ConfigMap', name: 'app' }, first),
      application('app', { group: 'apps', kind: 'Deployment', name: 'web', status }, second),
    ];
    expect(await verdict(tracked('app:apps/Deployment:shop/web'), source, { applications })).toBe(expected);
  });
});

test.for([
  ['pending-upgrade', 'waits for the Helm release rel'],
  ['failed', 'revision 2 of the Helm release rel wrote it and then failed'],
  ['deployed', 'goes'],
])("config from another's Helm release, whose revision is %s", async ([status, expected]) => {
  const secrets = [
    storedRevision(1, 'superseded', [configMap('app', { a: '1' })]),
    storedRevision(2, status, [configMap('app', { a: '2' })]),
  ].map((each) => ({ ...each, metadata: { ...each.metadata, namespace: 'shop' } }));
  const source = {
    annotations: { 'meta.helm.sh/release-name': 'rel' },
    managedFields: [dataWrite('helm', WRITTEN)],
  };
  expect(await verdict({}, source, { secrets })).toBe(expected);
});
