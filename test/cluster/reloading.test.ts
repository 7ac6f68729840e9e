// Files that need no restart, on a real API server. test/node/reload.test.ts has the calls to real programs.
import { afterAll, describe, expect, test } from 'vitest';
import { eventOf, runningWith, stateOf } from '../support/delivery.ts';
import {
  configMap,
  deployment,
  eventually,
  HELM_VERSIONS,
  installEvenkeel,
  manifest,
  secret,
  settings,
  startCluster,
  toStream,
} from '../support/index.ts';

const cluster = await startCluster({ nodes: 1 });
afterAll(() => cluster.stop());
await installEvenkeel(cluster, { patient: true, values: { reloadPods: true }, flags: ['--min-interval=0'] });

const WEBHOOK = '/tmp/k8s-webhook-server/serving-certs';
const web = (mountPath, { reload, ...options } = {}) =>
  deployment('web', {
    annotations: reload && settings({ reload }),
    pod: { volumes: [{ name: 'v', secret: { secretName: 'app' } }] },
    container: { volumeMounts: [{ name: 'v', mountPath }] },
    ...options,
  });
const app = (a) => secret('app', { a });
const command = async (ns, ...args) =>
  (await ns.evenkeel([...args, '-n', ns.name], { mayFail: true })).stdout;
const standing = async (ns) => JSON.parse(await command(ns, 'status', '-o', 'json'))[0];

/** Makes a change, and gives the number of rollouts once Evenkeel has taken the change into the state. */
async function rolloutsAfter(ns, change) {
  const digest = async () => (await stateOf(ns)).sources['secret/app'].digest;
  const before = await digest();
  await change();
  await eventually(async () => expect(await digest()).not.toBe(before));
  await ns.allRolledOut();
  return ns.rollouts('Deployment', 'web');
}

async function writeAs(ns, fieldManager, a) {
  await ns.api.replace({ ...(await ns.api.get('Secret', 'app')), data: app(a).data }, { fieldManager });
}

describe.concurrent('by default', () => {
  test('a program in the catalogue is not restarted, and the commands say why', async () => {
    const ns = await runningWith(cluster, app('1'), web(WEBHOOK));
    const input = toStream([app('2'), web(WEBHOOK)]);
    const { stdout: plan } = await ns.evenkeel(['plan', '-', '-n', ns.name], { input });
    expect(plan).toContain('controller-runtime is known to read it again');
    expect(await rolloutsAfter(ns, () => ns.apply(app('2')))).toBe(0);
    expect(await command(ns, 'explain', 'deployment/web')).toContain(
      'controller-runtime is known to read it again',
    );
    expect(await standing(ns)).toMatchObject({ state: 'current' });

    await ns.apply(web(WEBHOOK, { reload: 'none' }));
    expect(await rolloutsAfter(ns, () => ns.apply(app('3')))).toBe(1);
  });

  test.for(
    HELM_VERSIONS.flatMap((helm) => [
      [helm, undefined],
      [helm, {}],
    ]),
  )(
    'a Secret that Helm %i ships with the data %j is left to the program that fills it',
    async ([helm, data]) => {
      const ns = await cluster.namespace();
      const release = [{ ...manifest('Secret', 'app'), data }, web('/certs')];
      await ns.release(release, { helm });
      expect(await rolloutsAfter(ns, () => writeAs(ns, 'operator', '1'))).toBe(0);
      await ns.release(release, { helm });
      expect(await rolloutsAfter(ns, () => writeAs(ns, 'operator', '2'))).toBe(0);
      expect(await rolloutsAfter(ns, () => writeAs(ns, 'kubectl-edit', '3'))).toBe(1);
    },
  );

  test.for([
    [3, app('0'), 'operator'],
    [4, app('0'), 'operator'],
    [4, manifest('Secret', 'app'), 'externalsecrets.external-secrets.io/app'],
  ])('under Helm %i, %j restarts the pods when %s writes it', async ([helm, shipped, manager]) => {
    const ns = await cluster.namespace();
    await ns.release([shipped, web('/certs')], { helm });
    await ns.allRolledOut();
    expect(await rolloutsAfter(ns, () => writeAs(ns, manager, '1'))).toBe(1);
  });
});

describe.concurrent('the setting', () => {
  test('holds the change while it cannot be read', async () => {
    const ns = await runningWith(cluster, app('1'));
    expect(await ns.apply(web('/c', { reload: 'http:80/../x' }))).toEqual([
      expect.stringContaining('cannot be read'),
    ]);
    await ns.allRolledOut();
    await ns.apply(app('2'));
    expect(await eventOf(ns, 'SettingUnreadable')).toContain('evenkeel.dev/reload');
    expect(await rolloutsAfter(ns, () => ns.apply(web('/c', { reload: 'self' })))).toBe(0);
    await eventually(async () => expect(await standing(ns)).toMatchObject({ state: 'current' }));
  });

  // A simulated node has no kubelet and no address, so every command fails.
  test('stops at the first pod that fails, needs no approval, and touches no pod of another owner', async () => {
    const spec = { replicas: 3, strategy: { type: 'Recreate' } };
    const ns = await runningWith(cluster, app('1'), web('/c', { reload: 'exec:true', spec }));
    const { metadata, spec: podSpec } = web('/c').spec.template;
    await ns.apply(configMap('owner', {}));
    const { uid } = (await ns.api.get('ConfigMap', 'owner')).metadata;
    const ownerReferences = [{ apiVersion: 'v1', kind: 'ConfigMap', name: 'owner', uid, controller: true }];
    await ns.api.create({
      apiVersion: 'v1',
      kind: 'Pod',
      metadata: { ...metadata, name: 'a', ownerReferences },
      spec: podSpec,
    });

    expect(await rolloutsAfter(ns, () => ns.apply(app('2')))).toBe(0);
    expect(await eventOf(ns, 'RolloutStuck')).toContain('the command could not be started');
    expect(await eventOf(ns, 'ConfigChanged')).toContain('a reload delivers that');
    expect(await standing(ns)).toMatchObject({ state: 'stuck', reason: 'reload-failed' });
    const marked = (await ns.api.list('Pod')).filter(
      (pod) => pod.metadata.annotations?.['evenkeel.dev/reloaded'],
    );
    expect(marked.map((pod) => pod.metadata.name)).toEqual([expect.stringMatching(/^web-/)]);
    expect(await ns.rollouts('Deployment', 'web')).toBe(0);

    await ns.kubectl(['rollout', 'restart', 'deployment/web']);
    await eventually(async () => expect(await standing(ns)).toMatchObject({ state: 'current' }));
  });
});
