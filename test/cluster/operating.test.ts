// When restarts may happen, and what an operator can see of it.
import { setTimeout as sleep } from 'node:timers/promises';
import { gzipSync } from 'node:zlib';
import { afterAll, describe, expect, onTestFinished, test } from 'vitest';
import { issueAuthority, issueServing } from '../../src/certs/issue.ts';
import { adopted, eventOf, runningWith, stateOf } from '../support/delivery.ts';
import {
  configMap,
  consistently,
  daemonSet,
  deployment,
  eventually,
  installEvenkeel,
  secret,
  settings,
  startCluster,
  statefulSet,
} from '../support/index.ts';
import { expectStatus, json, run, viewerOf } from '../support/operator.ts';
import { startReceiver } from '../support/receiver.ts';
import { tenantOf } from '../support/tenant.ts';

const cluster = await startCluster();
afterAll(() => cluster.stop());
const evenkeel = await installEvenkeel(cluster, { patient: true, flags: ['--min-interval=0'] });

const app = (a, more) => configMap('app', { a, ...more });
const uses = (own = {}, more = {}) => ({ configMaps: ['app'], annotations: settings(own), ...more });
const MAY_GO_DOWN = { approval: 'never' };
const rolled = (ns, name, count = 1, kind = 'Deployment') =>
  eventually(async () => expect(await ns.rollouts(kind, name)).toBe(count));
const annotate = (ns, kind, name, values) =>
  ns.api.patch(kind, name, { metadata: { annotations: settings(values) } });
/** Kubernetes' times are whole seconds. */
const nextSecond = () => sleep(1100);

/** Audit mode stores nothing, so a harmless mistake's Event is the sign that the controller has had a look. */
async function examined(ns, name) {
  await annotate(ns, 'Deployment', name, { after: `deployment/${name}` });
  await eventOf(ns, 'AfterCycle', 'Deployment', name);
}

/** An hour that is six hours away. */
function closedWindow() {
  const hour = (new Date().getUTCHours() + 6) % 24;
  return `${hour}:00-${hour + 1}:00`;
}

/** One version of a chart: `web` has the usual labels and checksum, and `worker` has none. */
function chart(version, value, image = 'example.com/app:1') {
  const labels = { 'helm.sh/chart': `shop-${version}` };
  const env = [{ name: 'P', valueFrom: { secretKeyRef: { name: 'outside', key: 'password' } } }];
  return [
    configMap('app', { a: value }, { labels }),
    deployment(
      'web',
      uses(
        {},
        { labels, image, podLabels: labels, podAnnotations: { 'checksum/config': `${version}-${value}` } },
      ),
    ),
    deployment('worker', uses({}, { labels, container: { env } })),
  ];
}

describe.concurrent('in one namespace', () => {
  test('a freeze holds a restart with its reason, and a viewer sees what the administrator sees', async () => {
    const ns = await runningWith(cluster, app('1'), deployment('web', uses()));
    const viewer = await viewerOf(cluster, ns);
    expect((await run(ns, 'freeze --for 2h', '--reason=spring sale')).stdout).toContain(
      `evenkeel thaw -n ${ns.name}`,
    );
    await ns.apply(app('2'));
    expect(await eventOf(ns, 'RolloutWaiting')).toMatch(
      /^Normal: deployment\/web not restarted yet: .*frozen until .*\(spring sale\)/,
    );
    const [row] = await expectStatus(ns, { web: 'waiting frozen' }, ...viewer);
    expect(row).toMatchObject({ namespace: ns.name, kind: 'Deployment', sources: ['configmap/app'] });

    expect((await run(ns, 'status')).stdout).toBe(
      `WORKLOAD         STATE     READY   SOURCES         REASON
deployment/web   waiting   1/1     configmap/app   frozen

${row.message}

1 waiting.
`,
    );

    // As if the Event had expired.
    await ns.kubectl(['delete', 'events', '--all']);
    expect(await json(ns, 'explain deploy/web')).toMatchObject({
      state: 'waiting',
      reason: 'frozen',
      reasons: [row.message],
    });
    const refreshed = await eventually(
      async () =>
        (await ns.events('Deployment', 'web')).find(({ reason }) => reason === 'RolloutWaiting') ?? false,
    );
    expect(refreshed.count).toBeGreaterThan(1);
    expect(await ns.rollouts('Deployment', 'web')).toBe(0);

    await run(ns, 'thaw');
    await rolled(ns, 'web');
    await expectStatus(ns, { web: 'current' }, ...viewer);
  });

  test("a closed window holds Helm's own change, and warns of a certificate that will not last", async () => {
    const validity = { now: Date.now(), lifetimeMs: 3_600_000 };
    const ca = await issueAuthority(validity);
    const [first, second] = await Promise.all([1, 2].map(() => issueServing(ca, ['web'], validity)));
    const ns = await cluster.namespace({ annotations: settings({ window: closedWindow() }) });
    const release = ({ cert }) =>
      ns.release([secret('tls', { 'tls.crt': cert }), deployment('web', { secrets: ['tls'] })]);
    await release(first);
    await ns.allRolledOut();
    await release(second);
    expect(await eventOf(ns, 'CertificateExpiring')).toMatch(
      /^Warning: deployment\/web may fail at .*secret\/tls.*cannot start before then/,
    );
    expect(await ns.rollouts('Deployment', 'web')).toBe(0);

    await annotate(ns, 'Deployment', 'web', { window: 'Sta 02:00-04:00' });
    expect(await eventOf(ns, 'SettingUnreadable')).toMatch(
      /^Warning: .*evenkeel.dev\/window on the workload cannot be read/,
    );
    expect(await ns.rollouts('Deployment', 'web')).toBe(0);
    await annotate(ns, 'Deployment', 'web', { window: 'Mon-Sun 00:00-24:00 Europe/Berlin' });
    await rolled(ns, 'web');
  });

  test.for(['an edit', 'a Helm upgrade'])(
    'after %s, StatefulSets restart one at a time and first',
    async (how) => {
      const ns = await cluster.namespace();
      const all = (a) => [
        app(a),
        statefulSet('primary', uses(MAY_GO_DOWN)),
        statefulSet('replica', uses(MAY_GO_DOWN)),
        deployment('web', uses({ ...(how !== 'an edit' && { after: 'sts/primary, sts/replica' }) })),
      ];
      const put = (a) => (how === 'an edit' ? ns.apply(...all(a)) : ns.release(all(a)));
      await put('1');
      await ns.allRolledOut();
      const log = [];
      ns.behave(async ({ owner }) => {
        log.push(`${owner.kind} starts`);
        await sleep(1000);
        log.push(`${owner.kind} is ready`);
      });
      await put('2');
      await eventually(() => log.length === 6);
      expect(log).toEqual(
        ['StatefulSet', 'StatefulSet', 'Deployment'].flatMap((kind) => [
          `${kind} starts`,
          `${kind} is ready`,
        ]),
      );
    },
  );

  test('a bad value stops at the first of a chain, and is named; its fix goes through', async () => {
    const ns = await runningWith(
      cluster,
      app('1', { b: 'same' }),
      deployment('api', uses()),
      deployment('web', uses({ after: 'deploy/api, deploy/absent' })),
    );
    await ns.api.patch('Deployment', 'api', { spec: { progressDeadlineSeconds: 2 } });
    ns.behave(({ config }) => (config['configmap/app'].a === 'bad' ? 'never-ready' : 'run'));
    await ns.api.patch('ConfigMap', 'app', { data: { a: 'bad' } });
    expect(await eventOf(ns, 'RolloutStuck', 'Deployment', 'api')).toMatch(
      /^Warning: deployment\/api is not finishing .*configmap\/app \(key a\)/,
    );
    await expectStatus(ns, { api: 'stuck progress-deadline', web: 'waiting after' });
    expect(await evenkeel.metric('evenkeel_stuck_workloads')).toBe(1);
    expect(await json(ns, 'status --state stuck')).toMatchObject([{ name: 'api' }]);
    await ns.api.patch('ConfigMap', 'app', { data: { a: 'fixed' } });
    await rolled(ns, 'web');
    expect(ns.started('web').map(({ config }) => config['configmap/app'].a)).not.toContain('bad');
  });

  test('a cycle in after is reported and broken', async () => {
    const ns = await runningWith(
      cluster,
      app('1'),
      deployment('api', uses({ after: 'deployment/web' })),
      deployment('web', uses({ after: 'deployment/api' })),
    );
    await ns.apply(app('2'));
    expect(await eventOf(ns, 'AfterCycle')).toMatch(/^Warning: deployment\/web .*names deployment\/api/);
    await Promise.all([rolled(ns, 'api'), rolled(ns, 'web')]);
  });

  test('pods that keep old config are stale, and current again once they are replaced', async () => {
    const ns = await runningWith(
      cluster,
      app('1'),
      statefulSet('manual', uses({}, { spec: { updateStrategy: { type: 'OnDelete' } } })),
      statefulSet(
        'canary',
        uses({}, { spec: { replicas: 2, updateStrategy: { rollingUpdate: { partition: 1 } } } }),
      ),
      deployment('paused', uses()),
      deployment('told', uses({ 'on-change': 'notify' })),
      deployment('trial', uses({ mode: 'audit' })),
      deployment('alone', uses({ ignore: 'true' })),
    );
    const viewer = await viewerOf(cluster, ns);
    await ns.api.patch('Deployment', 'paused', { spec: { paused: true } });
    await examined(ns, 'trial');
    await ns.apply(app('2'));
    const stale = {
      manual: 'stale OnDelete',
      canary: 'stale partition',
      paused: 'stale paused',
      told: 'stale notify',
      trial: 'stale audit',
    };
    const alone = 'ignored ignore is true on the object';
    await expectStatus(ns, { ...stale, alone }, ...viewer);
    await expectStatus(ns, { ...stale, alone });
    for (const reason of ['OnDelete', 'partition', 'paused', 'notify', 'audit'])
      await eventually(async () =>
        expect(await evenkeel.metric('evenkeel_waiting_workloads', { reason }), reason).toBe(1),
      );
    expect(await eventOf(ns, 'ConfigStale', 'StatefulSet', 'manual')).toContain('OnDelete');
    expect((await ns.events('StatefulSet', 'manual')).map(({ reason }) => reason)).not.toContain(
      'ConfigChanged',
    );
    expect(await json(ns, 'explain sts/manual')).toMatchObject({
      state: 'stale',
      consumes: [{ status: 'changed' }],
    });

    await sleep(2000);
    await ns.kubectl(['delete', 'pods', '--wait=false', '-l', 'app in (manual,told,trial)']);
    await expectStatus(
      ns,
      { ...stale, alone, manual: 'current', told: 'current', trial: 'current' },
      ...viewer,
    );
    for (const reason of ['OnDelete', 'notify', 'audit'])
      await eventually(async () =>
        expect(await evenkeel.metric('evenkeel_waiting_workloads', { reason }), reason).toBe(0),
      );
  });

  test('with no digests, config that was written after a start is possibly stale, also once adopted', async () => {
    const ns = await cluster.namespace({ optIn: false });
    await ns.apply(
      app('1'),
      configMap('other', { a: '1' }),
      deployment('web', uses()),
      deployment('fine', { configMaps: ['other'] }),
    );
    await ns.allRolledOut();
    await nextSecond();
    await ns.apply(app('2'));
    await ns.kubectl(['label', 'configmap/other', 'team=shop']);
    const expected = { web: 'possibly-stale written-after-start', fine: 'current' };
    await expectStatus(ns, expected);
    await cluster.namespace({ name: ns.name });
    await adopted(ns);
    await expectStatus(ns, expected);
    await ns.restartContainers((await ns.running('web'))[0]);
    await expectStatus(ns, { web: 'current', fine: 'current' });
  });

  test.for(['Deployment', 'StatefulSet'])(
    'history names the keys and who changed them, for a %s whose Events are gone',
    async (kind) => {
      const build = kind === 'Deployment' ? deployment : statefulSet;
      const ns = await runningWith(
        cluster,
        secret('db', { user: 'u', password: 'p' }),
        build('web', { secrets: ['db'], annotations: settings(MAY_GO_DOWN) }),
      );
      await nextSecond();
      await ns.api.patch(
        'Secret',
        'db',
        { stringData: { password: 'marked-value' } },
        { fieldManager: 'rotator' },
      );
      await rolled(ns, 'web', 1, kind);
      await ns.allRolledOut();
      await ns.kubectl(['set', 'image', `${kind}/web`, 'app=example.com/app:2']);
      await rolled(ns, 'web', 2, kind);
      await ns.kubectl(['delete', 'events', '--all']);
      expect(await json(ns, `history ${kind}/web`)).toMatchObject([
        {
          revision: 3,
          by: 'kubectl-set',
          startedBy: 'write',
          sources: [],
          fields: ['spec.containers[app].image'],
        },
        {
          revision: 2,
          by: 'rotator',
          startedBy: 'controller',
          sources: ['secret/db'],
          keys: ['password'],
          fields: [],
        },
        { revision: 1, startedBy: 'creation' },
      ]);
      const { stdout } = await run(ns, `history ${kind}/web`);
      expect(stdout).toMatch(/Evenkeel +rotator +secret\/db \(key password\)/);
      expect(stdout).not.toMatch(/marked-value|bWFya2Vk/);
      expect((await ns.kubectl(['rollout', 'history', `${kind}/web`])).stdout).toMatch(
        /2 +evenkeel: secret\/db \(key password\) changed\n3 +<none>/,
      );
    },
  );

  test("report replays Helm's history, and names a revision that it cannot read", async () => {
    const ns = await cluster.namespace({ optIn: false });
    const versions = [
      chart('1.0.0', '1'),
      chart('1.0.1', '1'),
      chart('1.0.2', '1'),
      chart('1.0.2', '2'),
      chart('1.0.3', '2', 'example.com/app:2'),
    ];
    for (const [index, manifests] of versions.entries())
      await ns.release(manifests, {
        helm: index % 2 ? 3 : 4,
        flags: index % 2 ? [] : ['--server-side=false'],
      });
    const labels = { owner: 'helm', name: 'broken', version: '1', status: 'deployed' };
    await ns.apply(
      secret('sh.helm.release.v1.broken.v1', { release: gzipSync('{').toString('base64') }, { labels }),
    );

    const { stdout, stderr } = await run(
      ns,
      'report -o json',
      '--kubeconfig',
      await tenantOf(cluster, ns, ['list', 'get']),
    );
    expect(JSON.parse(stdout)).toContainEqual({
      namespace: ns.name,
      release: 'rel',
      upgrades: 4,
      restarts: 4,
      avoided: 2,
      added: 1,
    });
    expect(stderr).toMatch(
      /^evenkeel: warning: secret\/sh.helm.release.v1.broken.v1 .* was skipped: it holds no Helm release\n$/,
    );
    expect((await run(ns, 'report -o html')).stdout).toMatch(/^<!doctype html>[^]*avoided 2 of them/);
    await expect(run(ns, 'report', ...(await viewerOf(cluster, ns)))).rejects.toThrow(
      'you may not list Secrets',
    );
  });

  test('report shows its progress through a long history, apart from its result', async () => {
    const ns = await cluster.namespace({ optIn: false });
    await ns.release(chart('1.0.0', '1'));
    const [{ metadata, data, type }] = await ns.api.list('Secret', { labelSelector: 'owner=helm' });
    for (let version = 2; version <= 50; version++) {
      const labels = { ...metadata.labels, version: String(version) };
      await ns.api.create({ ...secret(`sh.helm.release.v1.rel.v${version}`, {}, { labels }), data, type });
    }
    const { stdout, stderr } = await run(ns, 'report -o json');
    expect(JSON.parse(stdout)).toMatchObject([{ upgrades: 49, restarts: 0 }]);
    expect(stderr.trim().split('\n')).toEqual(
      Array.from({ length: 10 }, (_, tenth) => `evenkeel: read ${5 * (tenth + 1)} of 50 revisions`),
    );
  });

  test('a bump that audit mode would have held leaves an Event and a count', async () => {
    const ns = await cluster.namespace({ annotations: settings({ mode: 'audit' }) });
    await ns.apply(secret('outside', { password: 'p' }));
    await ns.release(chart('1.0.0', '1'));
    await examined(ns, 'web');
    await ns.release(chart('1.0.1', '1'));
    expect(await eventOf(ns, 'Audit')).toMatch(
      /^Normal: audit: would not restart deployment\/web: only the chart version changed/,
    );
    expect(await evenkeel.metric('evenkeel_audit_total', { action: 'hold' })).toBe(1);
    expect(await ns.rollouts('Deployment', 'web')).toBe(1);
  });

  test('doctor lists the held workloads that the next upgrade would restart without Evenkeel', async () => {
    const ns = await runningWith(cluster, secret('outside', { password: 'p' }));
    for (const version of ['1.0.0', '1.0.1']) await ns.release(chart(version, '1'));
    await expectStatus(ns, { web: 'held chart-noise', worker: 'current' });
    const { stdout } = await cluster.evenkeel(['doctor', '-n', ns.name], { mayFail: true });
    expect(stdout).toMatch(/held-workloads .*the next upgrade restarts deployment\/web, whose/);
  });

  test('a mistyped setting on a namespace gets its warning when it is written', async () => {
    const ns = await cluster.namespace();
    const { stderr } = await cluster.kubectl([
      'annotate',
      'namespace',
      ns.name,
      'evenkeel.dev/on-change=notfy',
      'evenkeel.dev/frozen-until=Monday',
    ]);
    expect(stderr).toMatch(
      /Warning: evenkeel: evenkeel.dev\/on-change on namespace .* cannot be read.*notify/,
    );
    expect(stderr).toMatch(/frozen-until on namespace .* restarts are held/);
  });

  test("restarts and warnings go to the namespace's channel, which is added with no restart", async () => {
    const receiver = await startReceiver();
    onTestFinished(receiver.stop);
    await evenkeel.namespace.apply(secret('evenkeel-notifications', { shop: `${receiver.url}/t0ken` }));
    const ns = await cluster.namespace({ annotations: settings({ channel: 'shop' }) });
    await ns.apply(
      app('1'),
      deployment('web', uses()),
      deployment('told', uses({ window: 'soon' })),
      deployment('quiet', uses({ channel: 'none' })),
    );
    await ns.allRolledOut();
    await ns.apply(app('2'));
    await rolled(ns, 'quiet');
    await eventually(() => receiver.received.length >= 2);
    await consistently(() => receiver.received.length === 2, 1000);
    const bodies = receiver.received
      .map(({ body }) => JSON.parse(body))
      .sort((a, b) => a.name.localeCompare(b.name));
    const about = {
      namespace: ns.name,
      kind: 'Deployment',
      message: expect.stringContaining('configmap/app changed'),
    };
    expect(bodies).toEqual([
      { ...about, name: 'told', reason: 'SettingUnreadable' },
      { ...about, name: 'web', reason: 'ConfigChanged' },
    ]);
    expect(evenkeel.logs).not.toContain('t0ken');
  });
});

test("the cluster's freeze and a delay outlast a failover, and a rollout that has ended takes no slot after it", async () => {
  const other = (a) => configMap('other', { a });
  const ns = await cluster.namespace({ annotations: settings({ 'max-rollouts': '1', approval: 'never' }) });
  const onOneNode = { configMaps: ['other'], pod: { nodeSelector: { 'kubernetes.io/hostname': 'node-1' } } };
  await ns.apply(
    app('1'),
    other('1'),
    daemonSet('agent', onOneNode),
    deployment('web', uses()),
    deployment('later', uses({ delay: '1h' })),
  );
  await ns.allRolledOut();
  await ns.apply(other('2'));
  await eventually(async () => (await stateOf(ns, 'DaemonSet', 'agent')).rolled?.ended === true);
  ns.behave(({ owner }) => (owner.name === 'agent' ? 'fail' : 'run'));
  await ns.kubectl(['delete', 'pods', '-l', 'app=agent']);

  await cluster.evenkeel(['freeze', '-A', '--for', '1h', '--reason', 'year end']);
  const editedAt = Date.now();
  await ns.apply(app('2'));
  const waiting = { agent: 'stuck crashing', web: 'waiting frozen', later: 'waiting delay' };
  await eventOf(ns, 'RolloutWaiting', 'Deployment', 'later');
  await eventOf(ns, 'RolloutWaiting');
  const before = await expectStatus(ns, waiting, ...(await viewerOf(cluster, ns)));
  expect(before.find(({ name }) => name === 'web').message).toMatch(
    /the cluster is frozen until .*\(year end\)/,
  );

  await evenkeel.replicas[0].kill();
  await evenkeel.start();
  await eventually(async () =>
    expect(await evenkeel.metric('evenkeel_waiting_workloads', { reason: 'delay' })).toBe(1),
  );
  const all = JSON.parse((await cluster.evenkeel(['status', '-A', '-o', 'json'])).stdout);
  const endOfDelay = (rows) =>
    Date.parse(/ends at (\S+)/.exec(rows.find(({ name }) => name === 'later').message)[1]);
  // The first leader counts from when it saw the edit, and the next from the second in which it was made.
  expect(endOfDelay(all)).toBeGreaterThanOrEqual(editedAt + 3_600_000);
  expect(endOfDelay(all)).toBeLessThanOrEqual(endOfDelay(before) + 1000);
  expect(await ns.rollouts('Deployment', 'web')).toBe(0);

  await cluster.evenkeel(['thaw', '-A']);
  await rolled(ns, 'web');
  await annotate(ns, 'Deployment', 'later', { delay: '1s' });
  await rolled(ns, 'later');
});

test('the order of StatefulSets and after outlast a failover', async () => {
  const ns = await runningWith(
    cluster,
    app('1'),
    statefulSet('primary', uses(MAY_GO_DOWN)),
    statefulSet('replica', uses(MAY_GO_DOWN)),
    deployment('web', uses()),
    deployment('last', uses({ after: 'deployment/web' })),
  );
  const started: string[] = [];
  const ready = [];
  ns.behave(({ owner }) => new Promise((resolve) => ready.push(resolve) && started.push(owner.name)));
  await ns.apply(app('2'));
  for (let count = 1; count <= 4; count++) {
    await eventually(() => started.length >= count);
    // While the first StatefulSet rolls, and while the workload that `after` names does.
    if (count % 2 === 1) {
      await evenkeel.replicas[0].kill();
      await evenkeel.start();
      await eventually(async () => (await evenkeel.metric('evenkeel_stale_workloads')) >= 4 - count);
      await sleep(2000);
    }
    expect(started).toHaveLength(count);
    ready.at(-1)('run');
  }
  expect([...started.slice(0, 2).sort(), ...started.slice(2)]).toEqual(['primary', 'replica', 'web', 'last']);
});
