// A tenant who may read another namespace's workloads copies them into its own, with a guess at the Secret, and
// compares every digest. Argo CD is played by kubectl, with Argo CD's field manager and marks.
import { afterAll, describe, expect, test } from 'vitest';
import { findRecord } from '../support/hooks.ts';
import {
  deployment,
  eventually,
  installEvenkeel,
  job,
  secret,
  settings,
  startCluster,
  statefulSet,
  THIS_BUILD,
  toStream,
  type Manifest,
  type TestNamespace,
} from '../support/index.ts';
import { buildReleased, hasHistory } from '../upgrade/released.ts';

/** The last commit whose digests of a release's metadata were the same in every namespace. */
const UNBOUND = '3fb1f25531beec95097ee4f9c6ad51f97d6c1a0c';

const cluster = await startCluster({ nodes: 1 });
afterAll(() => cluster.stop());
const evenkeel = await installEvenkeel(cluster, {
  build: hasHistory ? await buildReleased(cluster.plane.sandbox, UNBOUND) : THIS_BUILD,
  patient: true,
  flags: ['--min-interval=0'],
});

/** With no namespace of the tenant's own in it, as a tenant who copies the victim's objects would have it. */
function tracked(object: Manifest): Manifest {
  const id = `shop:${object.kind === 'Secret' ? '' : 'apps'}/${object.kind}:victim/${object.metadata!.name}`;
  const annotations = { ...object.metadata!.annotations, 'argocd.argoproj.io/tracking-id': id };
  return { ...object, metadata: { ...object.metadata, annotations } };
}

class Tenant {
  readonly said: string[] = [];
  readonly ns: TestNamespace;
  readonly #password: string;

  constructor(ns: TestNamespace, password: string) {
    this.ns = ns;
    this.#password = password;
  }

  static async with(password: string) {
    const ns = await cluster.namespace({ annotations: settings({ 'chart-noise': 'hold' }) });
    const tenant = new Tenant(ns, password);
    await tenant.sync(1);
    await ns.apply(job('init', { secrets: ['db'], annotations: settings({ 'run-once': 'true' }) }));
    await ns.jobFinished('init');
    return tenant;
  }

  async sync(version: number, image?: string) {
    const labels = { 'helm.sh/chart': `shop-${version}` };
    const annotations = {
      'kubectl.kubernetes.io/last-applied-configuration': JSON.stringify({ password: this.#password }),
    };
    const pod = { labels, image, secrets: ['db'], podAnnotations: { 'checksum/secret': `v${version}` } };
    const db = tracked(secret('db', { password: this.#password }, { labels, annotations }));
    if (!(await this.ns.api.find('Secret', 'db')))
      await this.ns.api.create(db, { fieldManager: 'argocd-controller' });
    else await this.ns.api.patch('Secret', 'db', db, { fieldManager: 'argocd-controller' });
    const input = toStream(
      [deployment('web', pod), statefulSet('store', { ...pod, spec: { replicas: 2 } })].map(tracked),
    );
    const apply = ['apply', '--validate=false', '--field-manager=argocd-controller', '-f', '-'];
    this.said.push((await this.ns.kubectl(apply, { input })).stderr);
    await this.ns.allRolledOut();
  }

  /** Every run of hex digits in what a reader of the namespace can see, and in its record. */
  async digests(
    kinds = ['Deployment', 'StatefulSet', 'ReplicaSet', 'ControllerRevision', 'Job', 'Pod', 'Event'],
  ) {
    const lists = await Promise.all(kinds.map((kind) => this.ns.api.list(kind as 'Pod')));
    const record = await findRecord(evenkeel, this.ns, 'init');
    return hexIn(JSON.stringify([lists, record, this.said]));
  }
}

// A time in milliseconds is no digest, and two tenants may share one by chance.
const hexIn = (text: string) => new Set(text.match(/\b(?!\d{9,}\b)[0-9a-f]{8,}\b/g));

/** The victim's digests that the right guess has too, and the wrong one has not. */
const confirming = ([victim, right, wrong]: Set<string>[]) => [
  ...victim.intersection(right).difference(wrong),
];

describe.skipIf(!hasHistory)('after an upgrade from a release that leaked', () => {
  let tenants: Tenant[];
  let victim: Tenant;
  let leaked: string[];
  let rollouts: object;

  test('that release does confirm the right guess', async () => {
    tenants = await Promise.all(['hunter2', 'hunter2', 'hunter3'].map((password) => Tenant.with(password)));
    [victim] = tenants;
    // The second sync leaves a ReplicaSet and a ControllerRevision behind, each with a copy of the state.
    await Promise.all(tenants.map((tenant) => tenant.sync(1, 'example.com/app:2')));
    leaked = confirming(await Promise.all(tenants.map((tenant) => tenant.digests())));
    expect(leaked).toHaveLength(1);
    rollouts = await victim.ns.allRollouts();
  });

  test('the leaked digest leaves the states, and no pod restarts', async () => {
    await evenkeel.stop();
    evenkeel.build = THIS_BUILD;
    await evenkeel.upgrade();
    await evenkeel.start();
    for (const tenant of tenants)
      await eventually(async () =>
        expect(await tenant.digests(['Deployment', 'StatefulSet'])).not.toContain(leaked[0]),
      );
    expect(await victim.ns.allRollouts()).toEqual(rollouts);
  });

  test('a bare bump is still held', async () => {
    await victim.sync(2, 'example.com/app:2');
    expect(victim.said.at(-1)).toContain('deployment/web not restarted');
    expect(await victim.ns.allRollouts()).toEqual(rollouts);
  });

  test('the copies on old revisions match no guess that is made now', async () => {
    expect(await victim.digests()).toContain(leaked[0]);
    const late = await Tenant.with('hunter2');
    expect(await late.digests()).not.toContain(leaked[0]);
  });
});

test('nothing that is stored or said tells the right guess from a wrong one', async () => {
  const [owner, lucky, unlucky] = await Promise.all(
    ['swordfish', 'swordfish', 'swordfisH'].map(async (password) => {
      const tenant = await Tenant.with(password);
      await tenant.sync(2);
      await tenant.ns.api.patch('Secret', 'db', { data: { more: btoa('1') } });
      await eventually(async () => Object.values(await tenant.ns.allRollouts()).some(Boolean));
      await eventually(async () => (await findRecord(evenkeel, tenant.ns, 'init')) !== undefined);
      for (const command of ['explain', 'history']) {
        const args = [command, 'deployment/web', '-n', tenant.ns.name, '-o', 'json'];
        tenant.said.push((await tenant.ns.evenkeel(args)).stdout);
      }
      return tenant.digests();
    }),
  );
  // The same config under another namespace's name has digests of its own.
  expect(owner.difference(lucky).size).toBeGreaterThan(10);
  expect(confirming([owner, lucky, unlucky])).toEqual([]);
});
