import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { eventOf, rollsTo, runningWith } from '../support/delivery.ts';
import { startFluxStandIn } from '../support/flux-stand-in.ts';
import {
  FLUX_NAMESPACE,
  hasFlux,
  KUSTOMIZATION,
  startFlux,
  type Flux,
  type FluxReleaseOptions,
} from '../support/flux.ts';
import { findRecord, helmHook } from '../support/hooks.ts';
import {
  configMap,
  consistently,
  deployment,
  eventually,
  installEvenkeel,
  job,
  projectFile,
  settings,
  startCluster,
  type Cluster,
  type Installation,
} from '../support/index.ts';
import { ObjectHandle } from '../support/object-handle.ts';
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

const HOOKS: Order = [helmHook(0), helmHook(1), {}];
const DRIFT: FluxReleaseOptions = { driftDetection: { mode: 'enabled' } };
const RECIPE: FluxReleaseOptions = parse(
  /```yaml\n(spec:[^`]*)/.exec(projectFile('docs/deploy-tools.md'))[1],
).spec;

function helmReleases(start: (cluster: Cluster) => Promise<Flux>) {
  let cluster: Cluster;
  let flux: Flux;
  let evenkeel: Installation;
  beforeAll(async () => {
    cluster = await startCluster();
    flux = await start(cluster);
    evenkeel = await installEvenkeel(cluster, { patient: true, flags: ['--min-interval=0'] });
  });
  afterAll(() => cluster.stop());

  async function deployed(manifests, options?: FluxReleaseOptions) {
    const ns = await cluster.namespace();
    const release = await flux.release(ns, options);
    expect(await release.deploy(manifests)).toBe('ready');
    expect(await ns.api.list('Secret', { labelSelector: 'owner=helm' })).toEqual([]);
    return { ns, release };
  }

  test.concurrent('a bump is held, also through drift detection, and new config rolls once', async () => {
    const { ns, release } = await deployed(chartAt('1'), DRIFT);
    expect(await release.deploy(chartAt('2'))).toBe('ready');
    await release.reconcile();
    await rollsTo(ns, 0);
    expect(await release.deploy(chartAt('2', { value: 'new' }))).toBe('ready');
    await rollsTo(ns, 1);
  });

  test.concurrent(
    "a workload that only copies a HelmRelease's marks does not wait for its upgrade",
    async () => {
      const { ns, release } = await deployed(migratingTo('1', HOOKS));
      const { labels, annotations } = (await ns.api.get('Deployment', 'web')).metadata;
      const marks = Object.entries(annotations).filter(([name]) => name.startsWith('meta.helm.sh/'));
      const copy = deployment('web', { labels, annotations: Object.fromEntries(marks), configMaps: ['app'] });
      const tenant = await runningWith(cluster, configMap('app', { a: '1' }), copy);
      const migration = stallMigration(ns);
      const upgrade = release.deploy(migratingTo('2', HOOKS), { timeout: '5m' });
      await migration.started();
      await tenant.apply(configMap('app', { a: '2' }));
      await rollsTo(tenant, 1);
      migration.end('run');
      expect(await upgrade).toBe('ready');
    },
  );

  test.concurrent('drift detection does not push a bad value past max-rollouts', async () => {
    const ns = await cluster.namespace(ONE_AT_A_TIME);
    const release = await flux.release(ns, DRIFT);
    expect(await release.deploy(await sharingASecret(ns))).toBe('ready');
    await spoilSecret(ns);
    await release.reconcile();
    await driftAndCorrect(ns, () => release.reconcile());
    expect(await totalRollouts(ns)).toBe(1);
  });

  test.concurrent("a hook's config waits for a slow migration", async () => {
    const { ns, release } = await deployed(migratingTo('1', HOOKS));
    const migration = stallMigration(ns);
    const upgrade = release.deploy(migratingTo('2', HOOKS));
    await migration.started();
    await rollsTo(ns, 0);
    migration.end('run');
    expect(await upgrade).toBe('ready');
    await rollsTo(ns, 1);
    expect(startsOfWeb(ns)).toEqual(['1 on 1', '2 on 2']);
  });

  test.concurrent("a hook's config keeps waiting after a failed migration is rolled back", async () => {
    const { ns, release } = await deployed(migratingTo('1', HOOKS), { remediate: true, ...DRIFT });
    ns.behave(({ owner }) => (owner?.kind === 'Job' ? 'fail' : 'run'));
    expect(await release.deploy(migratingTo('2', HOOKS))).toBe('failed');
    await consistently(() => expect(startsOfWeb(ns)).toEqual(['1 on 1']), 5000);

    ns.behave();
    expect(await release.deploy(migratingTo('3', HOOKS))).toBe('ready');
    await rollsTo(ns, 1);
    expect(startsOfWeb(ns)).toEqual(['1 on 1', '3 on 3']);
  });

  test.concurrent(
    'a run-once migration runs again once the HelmRelease was deleted and created again',
    async () => {
      const annotations = { ...helmHook(), ...settings({ 'run-once': 'true' }) };
      const manifests = [job('migrate', { annotations }), deployment('web')];
      const { ns, release } = await deployed(manifests);
      await eventually(async () => (await findRecord(evenkeel, ns, 'migrate')) !== undefined);
      expect(await release.deploy(manifests)).toBe('ready');
      expect(ns.started('migrate')).toHaveLength(1);

      await release.delete();
      expect(await release.deploy(manifests)).toBe('ready');
      expect(ns.started('migrate')).toHaveLength(2);
    },
  );

  test.concurrent('the healthy pods survive the remediation of a broken upgrade', async () => {
    const { ns, release } = await deployed(servingAt('1'), { remediate: true });
    const [before, after] = await podsAround(ns, async () => {
      expect(await release.deploy(servingAt('broken'), { timeout: '8s' })).toBe('failed');
    });
    expect(before).toHaveLength(3);
    expect(after).toEqual(before);
  });

  return () => ({ cluster, evenkeel, deployed });
}

describe("with Flux's CRDs, and real Helm in place of its controllers", () => {
  const setUp = helmReleases(startFluxStandIn);

  test.concurrent('doctor names a HelmRelease whose drift detection lacks the ignore rule', async () => {
    const { deployed } = setUp();
    const [exposed, safe] = await Promise.all(
      [DRIFT, RECIPE].map((options) => deployed(chartAt('1'), options)),
    );
    expect((await deployerFindings(exposed.ns)).at(-1)).toMatch(
      new RegExp(
        `^warn: the HelmRelease flux-system/${exposed.ns.name} .*/helm.sh~1chart, .*/checksum~1config$`,
      ),
    );
    expect(await deployerFindings(safe.ns)).toEqual([
      expect.stringMatching(/^ok/),
      expect.stringMatching(/^ok/),
    ]);
  });

  test.concurrent('config that a failed Kustomization wrote waits until that is Ready', async () => {
    const { cluster } = setUp();
    const ns = await cluster.namespace();
    const kustomization = new ObjectHandle(cluster.api.in(FLUX_NAMESPACE), KUSTOMIZATION, ns.name);
    await kustomization.create({
      spec: { interval: '1h', prune: true, sourceRef: { kind: 'GitRepository', name: 'x' } },
    });
    const report = (status, lastAttemptedRevision, lastAppliedRevision) =>
      kustomization.patchStatus({
        observedGeneration: 1,
        lastAttemptedRevision,
        lastAppliedRevision,
        inventory: { entries: [{ id: `${ns.name}_web_apps_Deployment`, v: 'v1' }] },
        conditions: [
          { type: 'Ready', status, reason: 'Reported', message: '', lastTransitionTime: new Date() },
        ],
      });
    const labels = {
      'kustomize.toolkit.fluxcd.io/name': ns.name,
      'kustomize.toolkit.fluxcd.io/namespace': FLUX_NAMESPACE,
    };
    const apply = (manifest) => ns.api.apply(manifest, { fieldManager: 'kustomize-controller' });
    await apply(configMap('app', { a: '1' }, { labels }));
    await apply(deployment('web', { labels, configMaps: ['app'] }));
    await ns.allRolledOut();

    await report('Unknown', 'second', 'first');
    await apply(configMap('app', { a: '2' }, { labels }));
    expect(await eventOf(ns, 'RolloutWaiting')).toContain(`the Kustomization flux-system/${ns.name}`);
    await report('False', 'second', 'first');
    await eventOf(ns, 'ReleaseFailed');
    expect(await ns.rollouts('Deployment', 'web')).toBe(0);
    await report('True', 'third', 'third');
    await rollsTo(ns, 1);
  });
});

describe.skipIf(!hasFlux)('with helm-controller and source-controller from the PATH', () => {
  const setUp = helmReleases(startFlux);

  test("in an outage, drift detection restarts a held workload unless it has the manual's ignore rule", async () => {
    const { evenkeel, deployed } = setUp();
    const held = await Promise.all(
      [DRIFT, RECIPE].map(async (options) => {
        const each = await deployed(chartAt('1'), options);
        expect(await each.release.deploy(chartAt('2'))).toBe('ready');
        return each;
      }),
    );
    evenkeel.setReachable(false);
    await Promise.all(held.map(({ release }) => release.reconcile()));
    await Promise.all([rollsTo(held[0].ns, 1), rollsTo(held[1].ns, 0)]);
  });
});
