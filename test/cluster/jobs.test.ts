import { afterAll, describe, expect, test } from 'vitest';
import { helmHook, sentences } from '../support/hooks.ts';
import {
  eventually,
  HELM_VERSIONS,
  installEvenkeel,
  job,
  manifest,
  settings,
  startCluster,
  toStream,
  type Meta,
  type Strings,
  type TestNamespace,
} from '../support/index.ts';

const cluster = await startCluster({ nodes: 1 });
afterAll(() => cluster.stop());
await installEvenkeel(cluster, { patient: true, values: { defaults: { jobTtl: '2h' } } });

const ttlOf = async (ns: TestNamespace, name = 'task') =>
  (await ns.api.get('Job', name)).spec?.ttlSecondsAfterFinished;
const jobTtl = (value?: string): Strings => (value ? settings({ 'job-ttl': value }) : {});

describe.concurrent('precedence', () => {
  test.for([
    { from: 'its own field', own: 700, onJob: '10m', onNamespace: '1h', ttl: 700 },
    { from: 'its own field of 0', own: 0, onJob: '10m', onNamespace: '1h', ttl: 0 },
    { from: 'its job-ttl', onJob: '10m', onNamespace: '1h', ttl: 600 },
    { from: 'its job-ttl over never', onJob: ' 90 ', onNamespace: 'never', ttl: 90 },
    { from: 'its job-ttl of never', onJob: 'Never', onNamespace: '1h', ttl: undefined },
    { from: 'the namespace', onNamespace: '1h', ttl: 3600 },
    { from: 'a job-ttl in words', onJob: '30 days', onNamespace: '1h', ttl: 2_592_000 },
    { from: 'nowhere, past a job-ttl that cannot be read', onJob: '1M', onNamespace: '1h', ttl: undefined },
    { from: 'nowhere, in a namespace where it is off', onNamespace: 'off', ttl: undefined },
    { from: 'the installation', ttl: 7200 },
    { from: 'the floor for hooks', hook: true, onNamespace: '10s', ttl: 300 },
    { from: "a hook's own job-ttl, below the floor", hook: true, onJob: '10s', ttl: 10 },
  ])('a Job takes its TTL from $from', async ({ own, onJob, onNamespace, hook, ttl }) => {
    const ns = await cluster.namespace({ annotations: jobTtl(onNamespace) });
    const annotations = { ...jobTtl(onJob), ...(hook && helmHook()) };
    const { object } = await ns.api.create(
      job('task', { annotations, spec: { ttlSecondsAfterFinished: own } }),
    );
    expect(object.spec?.ttlSecondsAfterFinished).toBe(ttl);
  });

  test('Kubernetes deletes the Job after the TTL that was set', async () => {
    const ns = await cluster.namespace({ annotations: jobTtl('1s') });
    await ns.api.create(job('task'));
    await eventually(async () => (await ns.api.find('Job', 'task')) === undefined);
    expect(ns.started('task')).toHaveLength(1);
  });

  test.for([[[]], [['--server-side']]])(
    'applying again with %j keeps it, until the Job has its own',
    async ([flags]) => {
      const ns = await cluster.namespace();
      const apply = (ttlSecondsAfterFinished?: number) =>
        ns.kubectl(['apply', ...flags!, '--validate=false', '-f', '-'], {
          input: toStream([job('task', { spec: { ttlSecondsAfterFinished } })]),
        });
      await apply();
      await ns.jobFinished('task');
      await apply();
      expect(await ttlOf(ns)).toBe(7200);
      await apply(900);
      expect(await ttlOf(ns)).toBe(900);
    },
  );
});

describe.concurrent('a Job that would be created again', () => {
  const marks: [string, string, Meta][] = [
    ['Argo CD', 'annotation', { annotations: { 'argocd.argoproj.io/tracking-id': 'app:batch/Job:ns/task' } }],
    ['Argo CD', 'older label', { labels: { 'app.kubernetes.io/instance': 'app' } }],
    ['Flux', 'Kustomization', { labels: { 'kustomize.toolkit.fluxcd.io/name': 'app' } }],
    ['Flux', 'HelmRelease', { labels: { 'helm.toolkit.fluxcd.io/name': 'app' } }],
    ['kapp', 'label', { labels: { 'kapp.k14s.io/app': '1700000000000000000' } }],
    ['Pulumi', 'label', { labels: { 'app.kubernetes.io/managed-by': 'pulumi' } }],
    ['Fleet', 'label', { labels: { 'objectset.rio.cattle.io/hash': 'abc' } }],
  ];
  test.for(marks)('by %s (%s) gets a TTL only if it asks, run-once or not', async ([tool, , meta]) => {
    const ns = await cluster.namespace({ annotations: jobTtl('1h') });
    const create = async (name: string, annotations: Strings, ttlSecondsAfterFinished?: number) => {
      const { warnings } = await ns.api.create(
        job(name, {
          ...meta,
          annotations: { ...meta.annotations, ...annotations },
          spec: { ttlSecondsAfterFinished },
        }),
      );
      return [await ttlOf(ns, name), sentences(warnings)];
    };
    const warning = expect.stringMatching(new RegExp(`: ${tool}.* would create the Job again.*run-once`));
    expect(await create('plain', {})).toEqual([undefined, '']);
    expect(await create('own', {}, 600)).toEqual([600, warning]);
    expect(await create('annotated', jobTtl('10m'))).toEqual([600, warning]);
    // A server-side apply shows that the manifest leaves `completions` out, so the Job can be skipped.
    const once = job('once', {
      ...meta,
      annotations: { ...meta.annotations, ...settings({ 'run-once': 'true' }) },
    });
    expect([await ns.apply(once), await ttlOf(ns, 'once')]).toEqual([[], undefined]);
  });

  test.for(HELM_VERSIONS)('by Helm %i gets none, while a hook of the release does', async (helm) => {
    const ns = await cluster.namespace();
    for (const chart of ['app-1', 'app-2']) {
      await ns.release([job('task', { labels: { chart } }), job('hook', { annotations: helmHook() })], {
        helm,
      });
      expect([await ttlOf(ns), await ttlOf(ns, 'hook')]).toEqual([undefined, 7200]);
    }
  });
});

describe.concurrent('no TTL is given', () => {
  test("to a CronJob's Job", async () => {
    const ns = await cluster.namespace();
    const spec = { schedule: '0 0 1 1 *', suspend: true, jobTemplate: { spec: job('task').spec } };
    await ns.api.create({ ...manifest('CronJob', 'yearly'), spec });
    await ns.kubectl(['create', 'job', 'task', '--from=cronjob/yearly']);
    expect(await ttlOf(ns)).toBeUndefined();
  });

  test('to a Job that had finished when its namespace opted in, unlike one that still runs', async () => {
    const ns = await cluster.namespace({ optIn: false });
    ns.behave(({ owner }) => (owner?.name === 'task' ? 'run' : 'never-ready'));
    await ns.apply(job('task'), job('slow'));
    await ns.jobFinished('task');
    await cluster.namespace({ name: ns.name });
    await eventually(async () => (await ttlOf(ns, 'slow')) === 7200);
    await ns.api.patch('Job', 'task', { metadata: { labels: { seen: 'yes' } } });
    expect(await ttlOf(ns)).toBeUndefined();
  });

  test('in audit mode, which says what it would be', async () => {
    const ns = await cluster.namespace({ annotations: settings({ mode: 'audit' }) });
    expect(sentences(await ns.apply(job('task')))).toContain('audit: would give job/task a TTL of 7200s');
    expect(await ttlOf(ns)).toBeUndefined();
  });
});
