// What 0.1.0 stored opens whole, and the upgrade from it restarts nothing.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, describe, expect, test } from 'vitest';
import { startArgoCd } from '../support/argo-cd.ts';
import { configOfPods, stateOf } from '../support/delivery.ts';
import {
  configMap,
  deployment,
  eventually,
  installEvenkeel,
  manifest,
  settings,
  startCluster,
  THIS_BUILD,
  type Build,
  type HelmVersion,
  type Installation,
  type TestNamespace,
} from '../support/index.ts';
import { edit } from '../support/operator.ts';
import { DIGEST_KEY, PINNED_NAMESPACE, recordPinned, recordsOf, restorePinned } from '../upgrade/pinned.ts';
import { buildReleased, FIRST_RELEASE, hasHistory, SECOND_RELEASE } from '../upgrade/released.ts';
import { rereaders } from '../upgrade/rereaders.ts';
import { seedJob, Shop } from '../upgrade/shop.ts';

// Argo CD waits for the status of the chart's PodDisruptionBudget.
const cluster = await startCluster({ moreControllers: ['disruption'] });
afterAll(() => cluster.stop());
const values = { defaults: { minInterval: '0' }, webhook: { timeoutSeconds: 30, deadline: '25s' } };
const built = (commit) => (hasHistory ? buildReleased(cluster.plane.sandbox, commit) : THIS_BUILD);
const [first, second] = await Promise.all(
  [FIRST_RELEASE, SECOND_RELEASE].map(async (commit) => built(commit)),
);
const SECRET_PATH = /^\/[0-9a-f]{32}$/;

let evenkeel: Installation;

/** Takes the place of the installation before it. */
async function install(build: Build, helm: HelmVersion) {
  await evenkeel?.uninstall();
  evenkeel = await installEvenkeel(cluster, { build, helm, values, start: false });
  await evenkeel.namespace.apply({ ...manifest('Secret', 'evenkeel-key'), data: { key: DIGEST_KEY } });
  await evenkeel.namespace.rolledOut('Deployment', 'evenkeel');
}

const path = async () => (await evenkeel.tls()).path;
const generation = async () =>
  (await cluster.api.get('MutatingWebhookConfiguration', 'evenkeel')).metadata.generation;

/** Evenkeel's next pod stays pending, and so its old pods stay, until the function that this gives is called. */
function holdOwnRollout() {
  const { promise, resolve } = Promise.withResolvers<void>();
  evenkeel.namespace.behave(() => promise);
  return resolve;
}

/** Installs, delivers one edit, bumps the chart, and leaves a change waiting. */
async function liveUnderReleased(name, helm) {
  const shop = await Shop.open(cluster, name, helm);
  await evenkeel.serving(name);
  await shop.install();
  await eventually(async () => expect(await recordsOf(evenkeel, shop.ns)).toHaveLength(3));
  await shop.edit('flags', { flags: 'v1' });
  await eventually(async () => expect(await shop.ns.allRollouts()).toMatchObject({ worker: 1, agent: 1 }));
  await shop.release(1);
  await shop.edit('waiting', { value: 'v1' });
  expect(await shop.webPodsLabel()).toBe('shop-1.0.0');
  expect(shop.runs).toEqual({ migrate: 1, puller: 2, seed: 1 });
  return shop;
}

async function restartsSince(ns: TestNamespace, before, expected = {}) {
  const since = (now) =>
    Object.fromEntries(
      Object.keys(now)
        .filter((name) => now[name] !== before[name])
        .map((name) => [name, now[name] - before[name]]),
    );
  await eventually(async () => expect(since(await ns.allRollouts())).toMatchObject(expected));
  return since(await ns.allSettledRollouts());
}

/** The digests of each release's metadata, which in 0.1.0 confirmed a guess from any other namespace. */
async function metadataDigests({ ns }: Shop) {
  const states = await Promise.all((await ns.workloads()).map(({ kind, name }) => stateOf(ns, kind, name)));
  return states.flatMap(({ release }) => [release?.metadata, release?.charts]).filter(Boolean);
}

/** `before` are the rollouts from when this build first saw the namespace. */
async function expectOpensWhole(shop: Shop, before) {
  const { ns, runs } = shop;
  await shop.release(1);
  await shop.release(2);
  await shop.edit('notes', { excluded: 'v1' });
  await ns.api.patch('Deployment', 'adopted', { metadata: { labels: { touched: 'yes' } } });
  expect(await restartsSince(ns, before)).toEqual({});
  expect(await shop.webPodsLabel()).toBe('shop-1.0.0');
  expect(shop.runs).toEqual(runs);

  await cluster.namespace({ name: ns.name, annotations: settings({ approval: 'never' }) });
  await ns.api.patch('Secret', 'tls', { data: { certificate: btoa('v1') } });
  await shop.edit('notes', { read: 'v1' });
  await ns.api.patch('Deployment', 'notified', {
    metadata: { annotations: { 'evenkeel.dev/on-change': 'roll' } },
  });
  const once = { web: 1, cache: 1, adopted: 1, notified: 1 };
  expect(await restartsSince(ns, before, once)).toEqual(once);
  expect(await shop.webPodsLabel()).toBe('shop-1.2.0');

  // As after its TTL, which is how a Job that is no hook comes to be skipped.
  await ns.api.patch('Job', 'seed', { spec: { ttlSecondsAfterFinished: 0 } });
  await eventually(async () => !(await ns.api.find('Job', 'seed')));
  await ns.apply(seedJob());
  expect(await ns.jobFinished('seed')).toBe('Complete');
  expect(shop.runs).toEqual(runs);
}

/** A call on a connection that has just been dropped fails open, so the write is repeated until it is answered. */
async function writeThrough(replica, ns: TestNamespace) {
  const admissions = () => replica.metric('evenkeel_admissions_total');
  evenkeel.routeTo(replica);
  const before = await admissions();
  await eventually(async () => {
    await ns.api.patch('Deployment', 'web', { metadata: { labels: { touched: `${Date.now()}` } } });
    expect(await admissions()).toBeGreaterThan(before);
  });
}

/** A leader's restart is carried out only by a replica of its own version, so that call is routed to the leader. */
async function expectEditsDelivered(ns: TestNamespace, leader) {
  const other = evenkeel.replicas.find((replica) => replica !== leader);
  const before = await ns.allRollouts();
  // Either replica reads what either wrote.
  for (const [edits, writers] of [[other], [leader], [leader, other], [other, leader]].entries()) {
    const value = `after rollout ${before.web + edits}`;
    for (const writer of writers) await writeThrough(writer, ns);
    evenkeel.routeTo(leader);
    await edit(ns, configMap('app', { value }));
    await eventually(async () =>
      expect((await ns.running('web')).map(({ config }) => config['configmap/app'].value)).toEqual([value]),
    ).finally(() => evenkeel.routeTo());
  }
  expect(await restartsSince(ns, before)).toEqual({ web: 4 });
}

describe.skipIf(!hasHistory).each([
  { name: 'first', build: first, helm: 3, shopsUnder: [3, 4], flag: '--reuse-values' },
  // Its chart has a default for a value that is gone, which --reuse-values would bring along.
  { name: 'second', build: second, helm: 4, shopsUnder: [4], flag: '--reset-then-reuse-values' },
] as const)('from the $name build of 0.1.0, installed by Helm $helm', (release) => {
  const { name, build, helm, shopsUnder, flag } = release;
  let endRollout: () => void;
  let shops: Shop[];
  let rollouts: Record<string, number>[];
  let busy: TestNamespace;
  let rereading: TestNamespace;
  let leaked: string[];
  let starts: number[];
  let ownSecrets;
  const podStarts = () => [rereading, ...shops.map(({ ns }) => ns)].map((ns) => ns.started().length);
  const readOwnSecrets = async () =>
    (await evenkeel.namespace.api.list('Secret', { labelSelector: 'owner!=helm' })).map(
      ({ metadata, data }) => ({ name: metadata!.name, data }),
    );

  test('0.1.0 stamps, holds noise and keeps records', async () => {
    await install(build, helm);
    await evenkeel.start();
    if (process.env.RECORD_PINNED && build === first) {
      await recordPinned(cluster, evenkeel, (await liveUnderReleased(PINNED_NAMESPACE, 3)).ns);
      await cluster.api.delete('Namespace', PINNED_NAMESPACE);
      await eventually(async () => !(await cluster.api.find('Namespace', PINNED_NAMESPACE)));
    }
    busy = await cluster.namespace();
    await busy.apply(configMap('app', { value: 'first' }), deployment('web', { configMaps: ['app'] }));
    rereading = await cluster.namespace();
    await rereading.apply(...rereaders());
    await rereading.allRolledOut();
    await rereading.apply(configMap('routes', { value: 'v1' }));
    expect(await restartsSince(rereading, { catalogued: 0, 'with-sidecar': 0 }, { catalogued: 1 })).toEqual({
      catalogued: 1,
    });
    shops = await Promise.all(shopsUnder.map((each) => liveUnderReleased(`${name}-helm-${each}`, each)));
    rollouts = await Promise.all(shops.map(({ ns }) => ns.allRollouts()));
    starts = podStarts();
    leaked = (await Promise.all(shops.map(metadataDigests))).flat();
    // The second build kept them only where no release is stored. guesses.test.ts upgrades from those.
    expect(leaked.length > 0).toBe(build === first);
    ownSecrets = await readOwnSecrets();
    expect(ownSecrets).toHaveLength(2);
  });

  test(`after helm upgrade ${flag}, an old leader delivers beside a new replica`, async () => {
    evenkeel.build = THIS_BUILD;
    endRollout = holdOwnRollout();
    const unanswered = await evenkeel.unansweredDuring(busy.name, async () => {
      await evenkeel.upgrade({}, [flag]);
      await (await evenkeel.addReplica()).start();
    });
    expect(unanswered).toBe(0);
    expect(await evenkeel.leader()).toBe(evenkeel.replicas[0]);
    await expectEditsDelivered(busy, evenkeel.replicas[0]);
  });

  test('a new leader delivers beside an old replica', async () => {
    const [old, fresh] = evenkeel.replicas;
    await evenkeel.namespace.api.patch('Lease', 'evenkeel', { spec: { holderIdentity: 'nobody' } });
    old.process.signal('SIGSTOP');
    await eventually(async () => (await fresh.metric('evenkeel_leader')) === 1).finally(() =>
      old.process.signal('SIGCONT'),
    );
    await eventually(() => old.ready);
    await expectEditsDelivered(busy, fresh);
    expect(await path()).toBe('/mutate');
  });

  test('once the old pods are gone, the path becomes secret with no failed call', async () => {
    await evenkeel.replicas[0].stop();
    await evenkeel.serving(busy.name);
    const unanswered = await evenkeel.unansweredDuring(busy.name, async () => {
      endRollout();
      await eventually(async () => expect(await path()).toMatch(SECRET_PATH));
    });
    expect(unanswered).toBe(0);
  });

  test('the digests that leaked leave the states by themselves, and no pod has started', async () => {
    for (const { ns } of shops)
      await eventually(async () => {
        for (const kind of ['Deployment', 'StatefulSet', 'DaemonSet'] as const) {
          const stored = JSON.stringify(await ns.api.list(kind));
          expect(leaked.filter((digest) => stored.includes(digest))).toEqual([]);
        }
      });
    await eventually(async () =>
      expect((await stateOf(rereading, 'Deployment', 'with-sidecar')).sources).toHaveProperty([
        'configmap/routes',
      ]),
    );
    await rereading.allSettledRollouts();
    expect(podStarts()).toEqual(starts);
  });

  test('a program that rereads a file is not restarted for it, and still is for its environment', async () => {
    const before = await rereading.allRollouts();
    const routes = async () =>
      (await stateOf(rereading, 'Deployment', 'catalogued')).sources!['configmap/routes'].digest;
    const digest = await routes();
    await rereading.apply(configMap('routes', { value: 'v2' }));
    // The controller has looked once the state has the new digest.
    await eventually(async () => (await routes()) !== digest);
    expect(await restartsSince(rereading, before)).toEqual({});
    await rereading.apply(configMap('env', { value: 'v1' }));
    const once = { catalogued: 1, 'with-sidecar': 1 };
    expect(await restartsSince(rereading, before, once)).toEqual(once);
    expect(await configOfPods(rereading)).toMatchObject([{ 'configmap/env': { value: 'v1' } }]);
  });

  test('everything opens whole, and nothing has restarted', async () => {
    await Promise.all(shops.map((shop, index) => expectOpensWhole(shop, rollouts[index])));
    expect(await readOwnSecrets()).toMatchObject(ownSecrets);
    expect(evenkeel.logs).not.toContain('"level":"error"');
  });

  test('later upgrades keep the path, and helm rollback to 0.1.0 gives it back, with no failed call', async () => {
    const [old, fresh] = evenkeel.replicas;
    const [secretPath, before] = [await path(), await busy.allRollouts()];
    const unanswered = await evenkeel.unansweredDuring(busy.name, async () => {
      await evenkeel.upgrade();
      await eventually(async () => expect(await path()).toBe(secretPath));
      await evenkeel.namespace.helm(helm, ['rollback', 'evenkeel', '1']);
      evenkeel.build = build;
      await old.start();
    });
    expect([unanswered, await path()]).toEqual([0, '/mutate']);
    await fresh.stop();
    await evenkeel.serving(busy.name);
    await busy.apply(configMap('app', { value: 'after the rollback' }));
    expect(await restartsSince(busy, before, { web: 1 })).toEqual({ web: 1 });
    for (const ns of [rereading, ...shops.map((shop) => shop.ns)])
      await cluster.namespace({ name: ns.name, optIn: false });
  });
});

test('the pinned examples of what 0.1.0 stored open whole, and restart nothing', async () => {
  await install(THIS_BUILD, 4);
  const shop = await Shop.open(cluster, PINNED_NAMESPACE, 3);
  await shop.install();
  await shop.edit('flags', { flags: 'v1' });
  await shop.release(1);
  await restorePinned(cluster, evenkeel, shop.ns);
  await shop.edit('waiting', { value: 'v1' });
  const before = await shop.ns.allRollouts();

  await evenkeel.replicas[0].start();
  await evenkeel.serving(PINNED_NAMESPACE);
  await evenkeel.leader();
  await expectOpensWhole(shop, before);
});

describe.skipIf(!hasHistory)('with no Helm release to look the live path up', () => {
  /** `upgrade` must end only once Evenkeel's own rollout has. Gives how many writes failed open. */
  async function unansweredInUpgrade(upgrade: () => Promise<unknown>) {
    await evenkeel.start();
    const [old] = evenkeel.replicas;
    const endRollout = holdOwnRollout();
    evenkeel.build = THIS_BUILD;
    const upgraded = upgrade();
    const before = await evenkeel.unansweredDuring('probe', async () => {
      await eventually(async () => (await evenkeel.namespace.api.list('Pod')).length > 2);
      await (await evenkeel.addReplica()).start();
    });
    await old.stop();
    await evenkeel.serving();
    const after = await evenkeel.unansweredDuring('probe', async () => {
      endRollout();
      await upgraded;
      await eventually(async () => expect(await path()).toMatch(SECRET_PATH));
    });
    return before + after;
  }

  test('the plain manifests upgrade as the manual says with no failed call, and apply again with no change', async () => {
    await install(second, 3);
    const apply = ({ chart }, ...flags) =>
      cluster.kubectl(['apply', '--validate=false', '-f', '-', ...flags], {
        input: readFileSync(join(chart, '../../deploy/evenkeel.yaml'), 'utf8'),
      });
    await apply(second);
    await evenkeel.namespace.rolledOut('Deployment', 'evenkeel');
    const unanswered = await unansweredInUpgrade(async () => {
      await apply(THIS_BUILD, '-l', 'app.kubernetes.io/component!=webhook-configuration');
      await evenkeel.namespace.rolledOut('Deployment', 'evenkeel');
      await apply(THIS_BUILD);
    });
    expect(unanswered).toBe(0);
    const before = await generation();
    await apply(THIS_BUILD);
    expect(await generation()).toBe(before);
    await cluster.kubectl([
      'delete',
      'validatingadmissionpolicies,validatingadmissionpolicybindings',
      '--all',
    ]);
  });

  test('Argo CD upgrades the chart with no failed call, stays Synced, and syncs again with no change', async () => {
    await install(second, 3);
    const source = { helm: { releaseName: 'evenkeel', valuesObject: values } };
    const app = await (await startArgoCd(cluster)).application(evenkeel.namespace, { source });
    expect(await app.deploy(second)).toBe('Succeeded');
    expect(await unansweredInUpgrade(() => app.deploy(THIS_BUILD))).toBe(0);
    await app.synced();
    const before = await generation();
    expect([await app.sync(), await generation()]).toEqual(['Succeeded', before]);
  });
});
