// Kustomizations under the real kustomize-controller. test/unit/deployers has the same rules without it.
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { fragileNamespace } from '../support/bad-values.ts';
import { configOfPods, eventOf, rollsTo } from '../support/delivery.ts';
import { FLUX_NAMESPACE, hasFlux, HELM_RELEASE, startFlux, type RealFlux } from '../support/flux.ts';
import {
  configMap,
  deployment,
  eventually,
  installEvenkeel,
  job,
  secret,
  startCluster,
  toStream,
  type Cluster,
  type TestNamespace,
} from '../support/index.ts';
import {
  migratingTo,
  ONE_AT_A_TIME,
  stallMigration,
  startsOfWeb,
  totalRollouts,
} from '../support/releases.ts';

/** A Job cannot be changed, so Flux has to create each migration anew. */
const WAITING = { wait: true, force: true };
const at = (version: string) => migratingTo(version, [{}, {}, {}]);
const failMigrations = (ns: TestNamespace) =>
  ns.behave(({ owner }) => (owner?.kind === 'Job' ? 'fail' : 'run'));

describe.skipIf(!hasFlux).concurrent("with Flux's controllers from the PATH", () => {
  let cluster: Cluster;
  let flux: RealFlux;
  beforeAll(async () => {
    cluster = await startCluster();
    flux = await startFlux(cluster);
    await installEvenkeel(cluster, { patient: true, flags: ['--min-interval=0', '--soak=0'] });
  });
  afterAll(() => cluster.stop());

  async function applied(ns: TestNamespace, manifests, spec: object = WAITING) {
    const git = await flux.repository(ns);
    await git.commit({ app: manifests });
    const app = await git.kustomization('app', spec);
    expect(await app.outcome()).toBe('ready');
    await ns.allRolledOut();
    return { git, app };
  }

  test('config whose migration fails reaches no pod, however often Flux retries', async () => {
    const ns = await cluster.namespace(ONE_AT_A_TIME);
    // The label makes Flux write each Deployment at the first try too.
    const release = (schema, migration = schema) => [
      ...migratingTo(schema, [{}, {}, {}], migration).slice(0, 2),
      ...['web', 'b', 'c', 'd'].map((name) =>
        deployment(name, { configMaps: ['app'], labels: name === 'd' ? { schema } : {} }),
      ),
    ];
    const { git, app } = await applied(ns, release('1'));
    failMigrations(ns);
    await git.commit({ app: release('2') });
    expect(await app.outcome()).toBe('failed');
    expect(await eventOf(ns, 'ReleaseFailed')).toContain(app.object.name);
    expect([await app.reconcile(), await app.reconcile()]).toEqual(['failed', 'failed']);
    expect(await totalRollouts(ns)).toBe(0);

    ns.behave();
    await git.commit({ app: release('2', 'mended') });
    expect(await app.outcome()).toBe('ready');
    await eventually(async () => expect(await ns.allRollouts()).toEqual({ web: 1, b: 1, c: 1, d: 1 }));
  });

  test('the same where a variable changed, and the revision did not', async () => {
    const ns = await cluster.namespace();
    const variables = (schema) => cluster.api.in(FLUX_NAMESPACE).apply(configMap(ns.name, { schema }));
    await variables('one');
    const manifests = [...at('${schema}').slice(0, 2), at('1')[2]];
    const postBuild = { substituteFrom: [{ kind: 'ConfigMap', name: ns.name }] };
    const { app } = await applied(ns, manifests, { ...WAITING, postBuild });
    failMigrations(ns);
    await variables('two');
    expect(await app.reconcile()).toBe('failed');
    await eventOf(ns, 'ReleaseFailed');
    await rollsTo(ns, 0);
  });

  test.for([
    ['succeeds', 'run', ['1 on 1', '2 on 2']],
    ['fails', 'fail', ['1 on 1']],
  ] as const)(
    'a migration in the Kustomization that the Deployment depends on %s',
    async ([, fate, starts]) => {
      const ns = await cluster.namespace();
      const git = await flux.repository(ns);
      const commit = (version) => git.commit({ config: at(version).slice(0, 2), app: at(version).slice(2) });
      await commit('1');
      const config = await git.kustomization('config', WAITING);
      const app = await git.kustomization('app', { dependsOn: [{ name: config.object.name }] });
      expect(await app.outcome()).toBe('ready');
      await ns.allRolledOut();

      const migration = stallMigration(ns);
      await commit('2');
      await migration.started();
      await eventOf(ns, 'RolloutWaiting');
      await rollsTo(ns, 0);
      migration.end(fate);
      await (fate === 'run' ? app.outcome() : eventOf(ns, 'ReleaseFailed'));
      await rollsTo(ns, starts.length - 1);
      expect(startsOfWeb(ns)).toEqual(starts);
    },
  );

  test("a commit with a Secret and a HelmRelease's image causes one rollout", async () => {
    const ns = await cluster.namespace();
    const git = await flux.repository(ns);
    const chart = { spec: { chart: 'chart', sourceRef: { kind: 'GitRepository', name: ns.name } } };
    const migrate = job('migrate', { annotations: { 'helm.sh/hook': 'pre-upgrade' } });
    const web = deployment('web', { image: 'example.com/app:{{ .Values.tag }}', secrets: ['db'] });
    const release = (tag) => [
      secret('db', { password: tag }),
      {
        ...HELM_RELEASE,
        metadata: { name: ns.name, namespace: FLUX_NAMESPACE },
        spec: { interval: '1h', targetNamespace: ns.name, chart, values: { tag } },
      },
    ];
    git.write('chart/Chart.yaml', 'apiVersion: v2\nname: app\nversion: 1.0.0\n');
    git.write('chart/templates/all.yaml', toStream([migrate, web]));
    await git.commit({ app: release('1') });
    await git.kustomization('app');
    await eventually(() => ns.started('web').length > 0, { timeoutMs: 150_000 });
    await ns.allRolledOut();

    await git.commit({ app: release('2') });
    await eventually(() => ns.started('web').at(-1).pod.spec.containers[0].image.endsWith(':2'), {
      timeoutMs: 150_000,
    });
    await rollsTo(ns, 1);
    expect(await configOfPods(ns, 'web')).toEqual([{ 'secret/db': { password: '2' } }]);
  });

  test('a commit that corrects only the value ends a rollout that a new image and a bad value left stuck', async () => {
    const ns = await fragileNamespace(cluster);
    const release = (tag, a) => [
      configMap('app', { a }),
      deployment('web', { image: `example.com/app:${tag}`, configMaps: ['app'] }),
    ];
    const { git, app } = await applied(ns, release('1', 'good'));
    await app.object.patch({ spec: { timeout: '30s' } });
    await git.commit({ app: release('2', 'bad') });
    expect(await app.outcome()).toBe('failed');
    await git.commit({ app: release('2', 'better') });
    expect(await app.outcome()).toBe('ready');
    expect(await configOfPods(ns, 'web')).toEqual([{ 'configmap/app': { a: 'better' } }]);
  });
});
