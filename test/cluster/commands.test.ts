import { once } from 'node:events';
import { createServer } from 'node:net';
import { afterAll, expect, test } from 'vitest';
import { parse } from 'yaml';
import packageJson from '../../package.json' with { type: 'json' };
import {
  configMap,
  deployment,
  eventually,
  installEvenkeel,
  job,
  program,
  secret,
  settings,
  startCluster,
  statefulSet,
} from '../support/index.ts';
import { stateOf } from '../support/delivery.ts';
import { tenantOf } from '../support/tenant.ts';

const cluster = await startCluster({ nodes: 1 });
afterAll(() => cluster.stop());
const evenkeel = await installEvenkeel(cluster, {
  patient: true,
  values: { defaults: { jobTtl: '2h', minInterval: '0' } },
});

const run = (ns, line, ...flags) =>
  cluster.evenkeel([...line.split(' '), '-n', ns.name, ...flags], { mayFail: true });
const explain = async (ns, target, ...flags) =>
  JSON.parse((await run(ns, `explain ${target} -o json`, ...flags)).stdout);

test.concurrent(
  'explain shows what is consumed, why it rolled, and where each setting came from',
  async () => {
    const ns = await cluster.namespace({ annotations: settings({ 'max-rollouts': '2' }) });
    const env = [{ name: 'P', valueFrom: { secretKeyRef: { name: 'db', key: 'password' } } }];
    const annotations = settings({ watch: 'configmap/flags' });
    await ns.apply(configMap('app', { a: '1' }), secret('db', { password: 'marked-value' }));
    await ns.apply(deployment('web', { configMaps: ['app'], container: { env }, annotations }));
    await ns.allRolledOut();
    await ns.apply(configMap('app', { a: '2' }));
    await eventually(async () =>
      (await ns.events('Deployment', 'web')).some(({ message }) => message.includes('configmap/app')),
    );

    const { stdout, stderr } = await run(ns, 'explain deploy/web');
    expect(stderr).toBe('');
    const lines = stdout.split('\n').map((line) => line.trim().replace(/ +/g, ' '));
    expect(lines).toEqual(
      expect.arrayContaining([
        'configmap/app all keys required current',
        'configmap/flags all keys optional missing',
        'secret/db keys password required current',
        expect.stringMatching(/Z started by Evenkeel: configmap\/app changed$/),
        expect.stringMatching(/Z Normal \w+ .*configmap\/app/),
        'watch configmap/flags object',
        'max-rollouts 2 namespace',
        'job-ttl 7200s installation',
      ]),
    );
    expect(stdout).not.toMatch(/marked-value|bWFya2Vk/);
    expect(lines).not.toContain('mode enforce default');
    expect((await run(ns, 'explain deploy/web --all-settings')).stdout).toMatch(/mode +enforce +default/);
  },
);

test.concurrent('explain shows what is held and what is stale, as far as its user may see', async () => {
  const ns = await cluster.namespace({
    annotations: settings({ 'on-change': 'notify', 'chart-noise': 'hold' }),
  });
  const web = (chart) => deployment('web', { configMaps: ['app'], secrets: ['db'], podLabels: { chart } });
  await ns.apply(
    configMap('app', { a: '1' }),
    secret('db', { a: 'b' }),
    web('v1'),
    web('v2'),
    configMap('app', { a: '2' }),
  );
  const stale = [expect.stringContaining('configmap/app changed, but on-change is notify')];
  const held = { chart: 'v2' };

  expect(await explain(ns, 'deploy/web')).toMatchObject({
    held,
    reasons: stale,
    consumes: [{ source: 'configmap/app', status: 'changed' }, { status: 'current' }],
  });
  const editor = await tenantOf(cluster, ns, ['get', 'list', 'patch']);
  expect(await explain(ns, 'deploy/web', '--kubeconfig', editor)).toMatchObject({ held, reasons: stale });
  const viewer = await tenantOf(cluster, ns, ['get'], ['deployments', 'configmaps', 'namespaces']);
  await eventually(async () => (await stateOf(ns)).pending !== undefined);
  expect(await explain(ns, 'deploy/web', '--kubeconfig', viewer)).toMatchObject({
    held,
    reasons: expect.arrayContaining([expect.stringContaining('cannot tell whether its config has changed')]),
    consumes: [{ status: 'changed' }, { status: 'followed' }],
  });
});

test.concurrent('explain says when Evenkeel does not act, and when there is no such workload', async () => {
  const ns = await cluster.namespace({ optIn: false });
  await ns.apply(deployment('web'));
  expect((await explain(ns, 'deploy/web')).leftAlone).toContain('is not opted in');
  expect(await run(ns, 'explain sts/web')).toEqual({
    code: 1,
    stdout: '',
    stderr: `evenkeel: there is no statefulset/web in namespace ${ns.name}\n`,
  });
});

test.concurrent('forget lets a run-once Job run again', async () => {
  const ns = await cluster.namespace();
  const annotations = { ...settings({ 'run-once': 'ever' }), 'argocd.argoproj.io/hook': 'Sync' };
  const sync = async () => {
    await ns.kubectl(['delete', 'job/init', '--ignore-not-found']);
    await ns.apply(job('init', { annotations }));
    await ns.jobFinished('init');
  };
  await sync();
  await eventually(
    async () =>
      (await evenkeel.namespace.api.list('ConfigMap', { labelSelector: 'evenkeel.dev/record' })).length > 0,
  );
  await sync();
  expect(ns.started('init')).toHaveLength(1);
  expect((await explain(ns, 'job/init')).reasons).toContainEqual(
    expect.stringContaining('completed with no pod'),
  );

  const tenant = ['--kubeconfig', await tenantOf(cluster, ns, ['get', 'delete'])];
  expect((await run(ns, 'forget job/init', ...tenant)).stderr).toMatch(
    /^evenkeel: .*you may not list.*--evenkeel-namespace\n$/,
  );
  const denied = await run(ns, 'forget job/init --evenkeel-namespace evenkeel-system', ...tenant);
  expect(denied).toEqual({
    code: 1,
    stdout: '',
    stderr: expect.stringMatching(/^evenkeel: .* is forbidden: .*\n$/),
  });

  expect(await run(ns, 'forget job/init')).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('Dropped'),
  });
  expect(await run(ns, 'forget job/init')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('no record'),
  });
  await sync();
  expect(ns.started('init')).toHaveLength(2);
});

/** web and db are the front and the back of a shop, and api has no label. Each reads configmap/app. */
async function shop(annotations = {}) {
  const ns = await cluster.namespace({ annotations });
  const reading = (tier) => ({ configMaps: ['app'], labels: tier && { tier } });
  await ns.apply(configMap('app', { a: '1' }));
  await ns.apply(
    deployment('web', reading('front')),
    deployment('api', reading()),
    statefulSet('db', reading('back')),
  );
  await ns.allRolledOut();
  return ns;
}

const json = async (ns, line, ...flags) => JSON.parse((await run(ns, `${line} -o json`, ...flags)).stdout);
const names = (rows) => [...new Set(rows.map(({ name }) => name))].map(String).sort().join(' ');

test.concurrent('workloads are chosen as kubectl chooses them', async () => {
  const ns = await shop();
  for (const words of [
    ['deploy'],
    ['deploy', 'web', 'api'],
    ['deploy/web', 'sts/db'],
    ['-l', 'tier notin (back)'],
  ]) {
    const kinds = words[0] === '-l' ? ['deploy,sts'] : [];
    const { items } = JSON.parse((await ns.kubectl(['get', ...kinds, ...words, '-o', 'json'])).stdout);
    const expected = names(items.map(({ metadata }) => metadata));
    const answers = await Promise.all(['status', 'history'].map((command) => json(ns, command, ...words)));
    expect(answers.map(names), words.join(' ')).toEqual([expected, expected]);
  }
  expect(await json(ns, 'explain deploy web')).toMatchObject({ name: 'web' });
  expect(await run(ns, 'wait -l tier=front')).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/^1 of 1 /),
  });
  expect(await run(ns, 'wait -l tier=fornt')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('matches'),
  });
});

test.concurrent('flags may come before the command, and YAML says what JSON says', async () => {
  const ns = await shop();
  const context = (await ns.kubectl(['config', 'current-context'])).stdout.trim();
  const before = ['-n', ns.name, '--context', context, '--request-timeout', '0'];
  const { stdout } = await cluster.evenkeel([...before, 'status', 'cm', 'app', '-o', 'yaml']);
  const rows = parse(stdout, { version: '1.1' });
  expect(rows).toEqual(await json(ns, 'status configmap/app'));
  expect(rows.map(({ hasValue }) => hasValue)).toEqual(['yes', 'yes', 'yes']);

  const offered = async (...words) => (await cluster.evenkeel(['complete', '--', ...words])).stdout;
  expect(await offered('-n', ns.name, 'explain', 'deploy/')).toBe('deploy/api\ndeploy/web\n:4\n');
  expect(await offered('approve', '-n', ns.name, 'sts', '')).toBe('db\n:4\n');
  expect((await offered('status', '-n', '')).split('\n')).toContain(ns.name);
});

test.concurrent('--as acts with the rights of that user', async () => {
  const ns = await cluster.namespace();
  expect(await run(ns, 'freeze --until 2099-01-04T08:00:00+01:00 --as ana')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('User "ana" cannot patch'),
  });
  await run(ns, 'freeze --until 2099-01-04T08:00:00+01:00 --as ana --as-group system:masters --as-group dev');
  const { metadata } = JSON.parse((await ns.kubectl(['get', 'namespace', ns.name, '-o', 'json'])).stdout);
  expect(metadata.annotations).toEqual(settings({ 'frozen-until': '2099-01-04T07:00:00Z' }));
});

test.concurrent('--request-timeout ends a call that gets no answer', async () => {
  const silent = createServer((socket) => socket.resume()).listen(0, '127.0.0.1');
  await once(silent, 'listening');
  const kubeconfig = cluster.plane.writeKubeconfig({ server: `https://127.0.0.1:${silent.address().port}` });
  const flags = ['--kubeconfig', kubeconfig, '--request-timeout', '200ms'];
  const { stderr } = await cluster.evenkeel(['status', ...flags], { mayFail: true });
  silent.close();
  expect(stderr).toContain('no answer in 0.2s');
});

test.concurrent('status --watch prints each change, and history then has it for the namespace', async () => {
  const ns = await shop(settings({ 'on-change': 'notify' }));
  const watch = cluster.plane.sandbox.start(
    process.execPath,
    [program, 'status', '-n', ns.name, 'deploy', '-w'],
    {
      KUBECONFIG: cluster.plane.kubeconfig,
    },
  );
  const statesOf = (name) =>
    [...watch.output.matchAll(new RegExp(`^deployment/${name} +(\\S+)`, 'gm'))].map(([, state]) => state);
  await eventually(() => expect(statesOf('web')).toEqual(['current']));
  await ns.kubectl(['delete', 'deploy/api']);
  await eventually(() => expect(statesOf('api')).toEqual(['current', 'deleted']));
  expect(statesOf('web')).toEqual(['current']);
  await ns.apply(configMap('app', { a: '2' }));
  await eventually(() => expect(statesOf('web').at(-1)).toBe('stale'));
  await ns.kubectl(['set', 'image', 'deploy/web', 'app=example.com/app:2']);
  await eventually(() => expect(statesOf('web').at(-1)).toBe('current'));
  await watch.end();

  const { stdout } = await run(ns, 'history');
  const [titles, newest, ...older] = stdout.trim().split('\n');
  expect(titles).toMatch(/^WORKLOAD +REVISION +AT/);
  expect(newest).toMatch(/^deployment\/web +2 .*configmap\/app.*image/);
  expect(older).toEqual([
    expect.stringContaining('it was created'),
    expect.stringContaining('it was created'),
  ]);
  const everywhere = JSON.parse(
    (await cluster.evenkeel(['history', '-A', '-l', 'tier=front', '-o', 'json'])).stdout,
  );
  expect(everywhere.filter(({ namespace }) => namespace === ns.name)).toMatchObject([
    { kind: 'Deployment', name: 'web', revision: 2, sources: ['configmap/app'] },
    { revision: 1 },
  ]);
});

test.concurrent("version gives the running program's own version, and its image", async () => {
  const { version } = packageJson;
  await eventually(async () =>
    expect((await cluster.evenkeel(['version'])).stdout).toBe(
      `Client: ${version}\nServer: ${version} (evenkeel-system/evenkeel, image evenkeel:${version})\n`,
    ),
  );
});
