import { describe, expect, test } from 'vitest';
import { fluxHelmRelease } from '../../../src/deployers/flux-helm-release.ts';
import { fluxKustomization } from '../../../src/deployers/flux-kustomization.ts';
import { at, dataWrite, fixedCluster } from '../support/fixed-cluster.ts';

const OWNER = { name: 'shop', namespace: 'flux-system', uid: 'first', generation: 1 };
const inventory = { entries: [{ id: 'shop_web_apps_Deployment' }] };
const ready = (status: string, seconds = 20) => ({
  conditions: [{ type: 'Ready', status, lastTransitionTime: at(seconds) }],
});

function objectsOf(group: string) {
  const labels = { [`${group}/name`]: 'shop', [`${group}/namespace`]: 'flux-system' };
  return {
    web: {
      apiVersion: 'apps/v1',
      kind: 'Deployment',
      metadata: { name: 'web', namespace: 'shop', labels },
      spec: {},
    },
    config: (...managedFields) => ({ kind: 'configmap', name: 'app', metadata: { labels, managedFields } }),
  };
}

describe('a Kustomization', () => {
  const FLUX = 'kustomize-controller';
  const { web, config } = objectsOf('kustomize.toolkit.fluxcd.io');
  const history = [{ lastReconciled: at(10), lastReconciledStatus: 'ReconciliationSucceeded' }];
  const applied = {
    inventory,
    history,
    observedGeneration: 1,
    lastAppliedRevision: 'a',
    lastAttemptedRevision: 'a',
  };
  const attempting = { lastAttemptedRevision: 'b' };
  const holding = (status, metadata = OWNER, spec = {}) =>
    fixedCluster({ kustomizations: [{ metadata, spec, status: { ...applied, ...status } }] });
  const releaseWith = (status) => fluxKustomization.release(web, holding(status));

  test('that applies a new revision leaves the delivery until it has succeeded', async () => {
    const { running } = await releaseWith({ ...ready('Unknown'), ...attempting });
    expect([running.makesWrite(FLUX), running.makesWrite('kubectl')]).toEqual([true, false]);
    expect(await running.changed(config(dataWrite(FLUX, 20)))).toBe(false);
    expect(await running.changed(config(dataWrite(FLUX, 15)))).toBe(false);
  });

  test('that applies the same revision again is correcting drift', async () => {
    expect((await releaseWith(ready('Unknown'))).running.makesWrite(FLUX)).toBe(false);
  });

  test('whose inventory does not list the workload is not its release', async () => {
    expect(await releaseWith({ ...ready('Unknown'), inventory: {} })).toBeUndefined();
  });

  test.for([
    ['it failed', { ...ready('False'), ...attempting }, dataWrite(FLUX, 15), true],
    ['it tries again', { ...ready('Unknown'), ...attempting }, dataWrite(FLUX, 15), true],
    ['an earlier revision wrote it', { ...ready('False'), ...attempting }, dataWrite(FLUX, 9), false],
    ['someone else wrote it', { ...ready('False'), ...attempting }, dataWrite('external-secrets', 15), false],
    ['it only waits for a dependency', ready('False'), dataWrite(FLUX, 15), false],
    ['it is Ready', ready('True'), dataWrite(FLUX, 15), false],
  ])('whether config is held back when %s', async ([, status, write, held]) => {
    expect((await (await releaseWith(status)).failureBehind(config(write))) !== undefined).toBe(held);
  });

  /** Reads the Kustomization in each of these states, and says whether a write of this second is then held back. */
  async function isHeldAfter(uid, statuses, seconds, spec?) {
    let release;
    for (const status of statuses)
      release = await fluxKustomization.release(web, holding(status, { ...OWNER, uid }, spec));
    return (await release.failureBehind(config(dataWrite(FLUX, seconds)))) !== undefined;
  }

  test('holds back what a changed variable wrote, although the revision is the same', async () => {
    const spec = { postBuild: { substituteFrom: [{ kind: 'ConfigMap', name: 'vars' }] } };
    expect(await isHeldAfter('variables', [ready('False')], 15, spec)).toBe(true);
  });

  const failing = { ...ready('False', 30), ...attempting };
  const noHistory = (status) => ({ ...status, history: undefined });
  test.for([
    ['with no history, after a success was seen', [ready('True', 10), failing].map(noHistory), 9, false],
    ['with no history, where it came after that', [ready('True', 10), failing].map(noHistory), 11, true],
    ['with no history, in doubt', [noHistory(failing)], 9, true],
    ['where a success wrote it in its last second', [failing], 10, false],
    [
      'where the failure began in that second too',
      [{ ...ready('Unknown', 10), ...attempting }, failing],
      10,
      true,
    ],
  ] as const)('whether config is held back %s', async ([uid, statuses, seconds, held]) => {
    expect(await isHeldAfter(uid, statuses, seconds)).toBe(held);
  });

  test("takes a Job's record with it", async () => {
    const [origin] = await fluxKustomization.origins({ ...web, kind: 'Job' }, holding({}));
    expect(await fluxKustomization.fate(origin, 'shop', holding({}))).toBe('stands');
    expect(await fluxKustomization.fate(origin, 'shop', holding({}, { ...OWNER, uid: 'second' }))).toBe(
      'gone',
    );
  });
});

describe('a HelmRelease whose storage cannot be read', () => {
  const FLUX = 'helm-controller';
  const { web, config } = objectsOf('helm.toolkit.fluxcd.io');
  const releaseWith = (status) =>
    fluxHelmRelease.release(
      web,
      fixedCluster({ helmreleases: [{ metadata: OWNER, status: { inventory, ...status } }] }),
    );
  const revision = (status, seconds, action = 'upgrade') => ({ status, action, lastDeployed: at(seconds) });

  test('is running while its readiness is unknown, and only for what its inventory lists', async () => {
    const { running } = await releaseWith(ready('Unknown'));
    expect(await running.changed(config(dataWrite(FLUX, 21)))).toBe(true);
    expect((await releaseWith(ready('True'))).running).toBeUndefined();
    expect(await releaseWith({ ...ready('Unknown'), inventory: {} })).toBeUndefined();
  });

  test.for([
    ['it failed', [revision('failed', 20), revision('deployed', 5)], true],
    [
      'it was rolled back',
      [revision('deployed', 30, 'rollback'), revision('failed', 20), revision('superseded', 5)],
      true,
    ],
    ['a later upgrade succeeded', [revision('deployed', 30), revision('failed', 20)], false],
    ['only a later upgrade failed', [revision('failed', 30), revision('deployed', 20)], false],
  ])('whether config is held back when %s', async ([, history, held]) => {
    const release = await releaseWith({ ...ready('False'), history });
    expect((await release.failureBehind(config(dataWrite(FLUX, 21)))) !== undefined).toBe(held);
  });
});

describe("the check of a HelmRelease's drift detection", () => {
  const { web } = objectsOf('helm.toolkit.fluxcd.io');
  const POD = '/spec/template/metadata';
  const [LABEL, CHECKSUM] = [`${POD}/labels/helm.sh~1chart`, `${POD}/annotations/checksum~1config`];
  const fields = [
    ['spec', 'template', 'metadata', 'labels', 'helm.sh/chart'],
    ['spec', 'template', 'metadata', 'annotations', 'checksum/config'],
  ];
  const ignoring = (paths, target?) => ({ mode: 'enabled', ignore: [{ paths, target }] });

  test.for([
    ['off', undefined, []],
    ['only warning', { mode: 'warn' }, []],
    ['with no rule', { mode: 'enabled' }, [LABEL, CHECKSUM]],
    ['with each path', ignoring([LABEL, CHECKSUM]), []],
    ['with a parent of one', ignoring([`${POD}/annotations`]), [LABEL]],
    ['with a path that only starts alike', ignoring([`${POD}/labels/helm`, CHECKSUM]), [LABEL]],
    ['with a rule for its kind', ignoring([POD], { kind: '(Deployment|StatefulSet)' }), []],
    ['with a rule for another kind', ignoring([POD], { kind: 'Service' }), [LABEL, CHECKSUM]],
    ['with a broken pattern', ignoring([POD], { name: '(' }), [LABEL, CHECKSUM]],
  ])('%s', async ([, driftDetection, missing]) => {
    const cluster = fixedCluster({ helmreleases: [{ metadata: OWNER, spec: { driftDetection } }] });
    const [{ fix }] = await fluxHelmRelease.checkHolding([{ workload: web, fields }], cluster);
    expect(fix?.split(': ')[1].split(', ') ?? []).toEqual(missing);
  });
});
