import { afterAll, describe, expect, test } from 'vitest';
import { configOfPods, eventOf, rollsTo, runningWith, stateOf } from '../support/delivery.ts';
import {
  configMap,
  consistently,
  deployment,
  eventually,
  HELM_VERSIONS,
  installEvenkeel,
  job,
  secret,
  settings,
  startCluster,
  statefulSet,
  type TestNamespace,
  type WorkloadOptions,
} from '../support/index.ts';

const cluster = await startCluster();
afterAll(() => cluster.stop());
// The canary would stop a bad value before any of these limits does.
const evenkeel = await installEvenkeel(cluster, { patient: true, replicas: 2, flags: ['--soak=0'] });

const app = (a: string) => configMap('app', { a });
const consumer = (name: string, options?: WorkloadOptions) =>
  deployment(name, { configMaps: ['app'], ...options });
const consumers = (count: number) => Array.from({ length: count }, (_, index) => consumer(`web-${index}`));
const failOnBadValue = (ns: TestNamespace) =>
  ns.behave(({ config }) => (config['configmap/app']?.a?.startsWith('bad') ? 'fail' : 'run'));

async function total(ns: TestNamespace) {
  const sets = await ns.api.list('ReplicaSet');
  return sets.length - (await ns.api.list('Deployment')).length;
}

/** The Deployments that were told to wait for a slot. */
async function queued(ns: TestNamespace) {
  const events = await ns.api.list('Event', { fieldSelector: 'reason=RolloutQueued' });
  return [...new Set(events.map(({ involvedObject }) => involvedObject.name!))];
}

const hook = (weight: number) => ({
  annotations: { 'helm.sh/hook': 'pre-install,pre-upgrade', 'helm.sh/hook-weight': `${weight}` },
});
const migrating = (a: string) => [
  configMap('app', { a }, hook(0)),
  job('migrate', { ...hook(1), configMaps: ['app'], spec: { backoffLimit: 0 } }),
  consumer('web', { image: `example.com/app:${a}` }),
];

/** Starts an upgrade that stays in its migration until the function that it gives is called. */
async function upgradeStalled(ns: TestNamespace, helm: 3 | 4) {
  await ns.release(migrating('1'), { helm });
  await ns.allRolledOut();
  const { promise, resolve } = Promise.withResolvers<void>();
  ns.behave(({ owner }) => (owner?.kind === 'Job' ? promise : 'run'));
  const upgrade = ns.release(migrating('2'), { helm });
  return () => (resolve(), upgrade);
}

describe.concurrent('with one leader', () => {
  test.for(HELM_VERSIONS)(
    'Helm %i: config waits for a pending release, which then rolls once',
    async (helm) => {
      const ns = await cluster.namespace();
      const finish = await upgradeStalled(ns, helm);
      expect(await eventOf(ns, 'RolloutWaiting')).toMatch(
        /^Normal: deployment\/web not restarted yet: configmap\/app changed, .*Helm release rel is under way.* at the latest/,
      );
      expect(await ns.rollouts('Deployment', 'web')).toBe(0);
      await finish();
      await rollsTo(ns, 1);
    },
  );

  test('Helm 3 does not write an unchanged workload, so the controller delivers after the release', async () => {
    const ns = await cluster.namespace();
    await ns.release([app('1'), consumer('web')], { helm: 3 });
    await ns.allRolledOut();
    await ns.release([app('2'), consumer('web')], { helm: 3 });
    await rollsTo(ns, 1);
    expect((await stateOf(ns)).rolled?.by).toBe('controller');
  });

  test.for(HELM_VERSIONS)(
    'Helm %i: a migration fails after its config hook: 0, with a Warning',
    async (helm) => {
      const ns = await cluster.namespace();
      await ns.release(migrating('1'), { helm });
      await ns.allRolledOut();
      failOnBadValue(ns);
      await expect(ns.release(migrating('bad'), { helm })).rejects.toThrow(/pre-upgrade/);
      expect(await eventOf(ns, 'ReleaseFailed')).toMatch(
        /^Warning: deployment\/web not restarted yet: configmap\/app changed, .*revision 2 of the Helm release rel .*failed.*kubectl rollout restart deployment\/web -n \S+$/,
      );
      await consistently(async () => expect(await ns.rollouts('Deployment', 'web')).toBe(0));
      await ns.release(migrating('3'), { helm });
      await rollsTo(ns, 1);
      expect(await configOfPods(ns, 'web')).toEqual([{ 'configmap/app': { a: '3' } }]);
    },
  );

  test('a failed release does not hold back a Secret that is not its own', async () => {
    const ns = await runningWith(cluster, secret('tls', { a: '1' }));
    const web = deployment('web', { secrets: ['tls'] });
    await ns.release([web]);
    await ns.allRolledOut();
    failOnBadValue(ns);
    await expect(ns.release([...migrating('bad').slice(0, 2), web])).rejects.toThrow(/pre-upgrade/);
    await ns.apply(secret('tls', { a: '2' }));
    await rollsTo(ns, 1);
  });

  test('min-interval holds a change back, but not a restart that a person asks for', async () => {
    const web = consumer('web', { annotations: settings({ 'min-interval': '1h' }) });
    const ns = await runningWith(cluster, app('1'), web);
    await ns.apply(app('2'));
    await rollsTo(ns, 1);
    await ns.allRolledOut();
    await ns.apply(app('3'));
    expect(await eventOf(ns, 'RolloutWaiting')).toMatch(
      /^Normal: deployment\/web not restarted yet: configmap\/app changed, .*min-interval is 1h/,
    );
    expect(await ns.rollouts('Deployment', 'web')).toBe(1);
    await ns.apply(web);
    expect(await ns.rollouts('Deployment', 'web')).toBe(1);
    await ns.kubectl(['rollout', 'restart', 'deployment/web']);
    expect(await ns.rollouts('Deployment', 'web')).toBe(2);
  });

  test('a pod rewrites its own ConfigMap on each start: ever rarer, with a Warning', async () => {
    const ns = await runningWith(cluster, app('0'));
    let starts = 0;
    ns.behave(async () => {
      await ns.apply(app(`${++starts}`));
    });
    await ns.apply(
      consumer('web', { annotations: settings({ 'min-interval': '250ms', approval: 'never' }) }),
    );
    expect(await eventOf(ns, 'ConfigChurn')).toMatch(
      /^Warning: .* set evenkeel\.dev\/exclude: configmap\/app$/,
    );
    ns.behave();

    // The last value is delivered too.
    await eventually(async () =>
      expect(await configOfPods(ns)).toEqual([{ 'configmap/app': { a: `${starts}` } }]),
    );
    const sets = await ns.api.list('ReplicaSet');
    const times = sets
      .map(({ metadata }) => JSON.parse(metadata!.annotations!['evenkeel.dev/state']!).rolled?.at)
      .filter(Boolean)
      .map(Date.parse)
      .sort((a, b) => a - b);
    expect(times.length).toBeGreaterThanOrEqual(6);
    for (let rollout = 1; rollout < 6; rollout++)
      expect(times[rollout]! - times[rollout - 1]!).toBeGreaterThanOrEqual(250 * 2 ** rollout);
  });

  test('workloads that are unhealthy, paused, scaled to zero or OnDelete need no slot, and take none', async () => {
    const ns = await cluster.namespace({ annotations: settings({ 'max-rollouts': '1' }) });
    const others = [
      consumer('sick'),
      consumer('paused', { spec: { paused: true } }),
      consumer('empty', { spec: { replicas: 0 } }),
      statefulSet('manual', { configMaps: ['app'], spec: { updateStrategy: { type: 'OnDelete' } } }),
    ];
    ns.behave(({ owner, config }) =>
      owner?.name === 'sick' || config['configmap/app']?.a === 'bad' ? 'fail' : 'run',
    );
    await ns.apply(app('1'), ...others, ...consumers(2));
    await Promise.all([ns.rolledOut('Deployment', 'web-0'), ns.rolledOut('Deployment', 'web-1')]);
    await ns.apply(app('bad'));
    for (const { kind, metadata } of others) {
      const rolled = await eventually(
        async () => (await stateOf(ns, kind as 'Deployment', metadata!.name)).rolled ?? false,
      );
      expect(rolled.slot, metadata!.name).toBeUndefined();
    }
    await eventually(async () => expect(await queued(ns)).toEqual([expect.stringMatching(/^web-/)]));
    await eventually(async () => {
      expect((await ns.rollouts('Deployment', 'web-0')) + (await ns.rollouts('Deployment', 'web-1'))).toBe(1);
    });
    // So that it does not count among those that wait in the next test.
    await ns.api.delete('Deployment', (await queued(ns))[0]!);
  });
});

test('a bad value goes to 12 Deployments: 5, even as the Lease changes hands; then each ends on the fix', async () => {
  const calm = await runningWith(cluster, app('1'), consumer('web'));
  const ns = await runningWith(cluster, app('good'), ...consumers(12));
  failOnBadValue(ns);
  await ns.apply(app('bad'));
  await eventually(async () => expect([(await queued(ns)).length, await total(ns)]).toEqual([7, 5]));
  expect(await eventOf(ns, 'RolloutQueued', 'Deployment', (await queued(ns))[0])).toMatch(
    /^Warning: .*configmap\/app changed, but max-rollouts is 5, and the rollout of (deployment\/web-\d+,? ){5}has not finished/,
  );

  await (await evenkeel.leader()).stop();
  await eventually(async () =>
    expect(await evenkeel.metric('evenkeel_waiting_workloads', { reason: 'max-rollouts' })).toBe(7),
  );
  expect(await total(ns)).toBe(5);
  await rollsTo(calm, 0);

  await ns.apply(app('fixed'));
  await eventually(async () => expect(await total(ns)).toBe(5 + 12));
  expect(await configOfPods(ns)).toEqual([{ 'configmap/app': { a: 'fixed' } }]);
});

describe('with --rollouts-per-minute and --helm-wait', () => {
  test('two rollouts start in a minute, one of them past a release that stays pending', async () => {
    await evenkeel.stop();
    await evenkeel.replicas[0]!.start(['--soak=0', '--rollouts-per-minute=2', '--helm-wait=3s']);
    await evenkeel.serving();
    const stalled = await cluster.namespace();
    const ns = await runningWith(cluster, app('1'), ...consumers(3));
    const finish = await upgradeStalled(stalled, 4);
    await rollsTo(stalled, 1);

    await ns.apply(app('2'));
    await eventually(async () => {
      const events = await ns.api.list('Event', { fieldSelector: 'reason=RolloutWaiting' });
      expect(events.map(({ message }) => message)).toEqual(
        Array(2).fill(expect.stringMatching(/configmap\/app changed, .*at most 2 \w+ a minute/)),
      );
      expect(await total(ns)).toBe(1);
    });
    await finish();
  });
});
