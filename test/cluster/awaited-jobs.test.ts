// A TTL or a skip must never stop a pod from starting, a migration from running, or a later write.
import type { V1Container } from '@kubernetes/client-node';
import { afterAll, describe, expect, test } from 'vitest';
import { tolerate } from '../support/api.ts';
import { findRecord, helmHook } from '../support/hooks.ts';
import {
  consistently,
  deployment,
  eventually,
  HELM_VERSIONS,
  installEvenkeel,
  job,
  manifest,
  settings,
  startCluster,
  statefulSet,
  toStream,
  type Manifest,
  type TestNamespace,
} from '../support/index.ts';

const cluster = await startCluster({ nodes: 1 });
afterAll(() => cluster.stop());
const evenkeel = await installEvenkeel(cluster, { patient: true });

const DAY = 86_400;
const once = (value = 'true') => cluster.namespace({ annotations: settings({ 'run-once': value }) });
const ttlOf = async (ns: TestNamespace) => (await ns.api.get('Job', 'migrate')).spec?.ttlSecondsAfterFinished;
const runs = (ns: TestNamespace) => ns.started('migrate').length;
const gone = (ns: TestNamespace) => eventually(async () => !(await ns.api.find('Job', 'migrate')));
const recorded = (ns: TestNamespace, uid?: string) =>
  eventually(async () => {
    const record = await findRecord(evenkeel, ns, 'migrate');
    return record !== undefined && (!uid || record.content.jobUid === uid);
  });
const noted = async (ns: TestNamespace) => recorded(ns, (await ns.api.get('Job', 'migrate')).metadata!.uid);
const waitingWith = (
  container: Partial<V1Container>,
  build: typeof statefulSet | typeof deployment = deployment,
) => build('web', { pod: { initContainers: [{ name: 'wait', image: 'example.com/wait:1', ...container }] } });
const JOB_WR = { args: ['job-wr', 'migrate'] };

describe.concurrent('a Job that pods wait for', () => {
  const kubectl = (...args: string[]) => ({
    command: ['kubectl', 'wait', '--for=condition=complete', ...args],
  });
  const env = (name: string, value: string) => ({ env: [{ name, value }] });

  test.for<[string, Partial<V1Container>]>([
    ['k8s-wait-for', { args: ['job', 'migrate'] }],
    ['k8s-wait-for by label', { args: ['job-wr', '-lcomponent=schema'] }],
    ['kubectl wait', kubectl('job/migrate')],
    ['kubectl wait with the group', kubectl('jobs.batch/migrate', '--timeout=10m')],
    ['kubectl wait by label', kubectl('job', '--selector', 'component=schema')],
    [
      'a shell script',
      {
        command: [
          'sh',
          '-c',
          'until kubectl get job "migrate" -o yaml | grep -q succeeded; do sleep 2; done',
        ],
      },
    ],
    ['kubernetes-entrypoint', env('DEPENDENCY_JOBS', 'db-init,migrate')],
    ['kubernetes-entrypoint by label', env('DEPENDENCY_JOBS_JSON', '[{"labels":{"component":"schema"}}]')],
  ])('with %s gets no TTL, and is never skipped', async ([, container]) => {
    const ns = await once();
    const migrate = job('migrate', { labels: { component: 'schema' }, annotations: helmHook() });
    await ns.apply(waitingWith(container), migrate);
    await ns.jobFinished('migrate');
    await eventually(async () => expect(await ttlOf(ns)).toBeUndefined());
    // Nothing shows that the controller has seen the success, since it need not record it.
    await consistently(async () => expect(await ttlOf(ns)).toBeUndefined(), 1500);

    await ns.api.delete('Job', 'migrate');
    await ns.api.create(migrate);
    await ns.jobFinished('migrate');
    expect([runs(ns), (await ns.api.get('Job', 'migrate')).status?.succeeded]).toEqual([2, 1]);
  });

  test.for(HELM_VERSIONS)(
    'as a kept hook of Helm %i gets no TTL, and runs at each upgrade with a warning',
    async (helm) => {
      const ns = await once();
      const release = () =>
        ns.release([job('migrate', { annotations: helmHook() }), waitingWith(JOB_WR)], { helm });
      await release();
      await eventually(async () => expect(await ttlOf(ns)).toBeUndefined());
      expect((await release()).stderr).toMatch(/evenkeel: .*migrate/);
      expect([runs(ns), (await ns.api.get('Job', 'migrate')).status?.succeeded]).toEqual([2, 1]);
      await eventually(async () => expect(await ttlOf(ns)).toBeUndefined());
    },
  );

  test('loses the TTL that Evenkeel set when the workload comes later, and keeps one of its own', async () => {
    const [inherited, own] = await Promise.all([cluster.namespace(), cluster.namespace()]);
    await inherited.api.create(job('migrate'));
    await own.apply(job('migrate', { spec: { ttlSecondsAfterFinished: DAY } }));
    await Promise.all([inherited, own].map((ns) => ns.jobFinished('migrate')));
    expect(await ttlOf(inherited)).toBe(DAY);

    await Promise.all([own, inherited].map((ns) => ns.apply(waitingWith(JOB_WR, statefulSet))));
    await eventually(async () => expect(await ttlOf(inherited)).toBeUndefined());
    await inherited.apply(job('migrate', { labels: { applied: 'again' } }));
    await consistently(async () =>
      expect([await ttlOf(inherited), await ttlOf(own)]).toEqual([undefined, DAY]),
    );
  });

  test('never gets a short TTL, which the controller could be too late to take back', async () => {
    const ns = await cluster.namespace({ annotations: settings({ 'job-ttl': '1s' }) });
    await ns.apply(waitingWith(JOB_WR));
    expect((await ns.api.create(job('migrate'))).object.spec?.ttlSecondsAfterFinished).toBeUndefined();
  });

  test.for<[string, Partial<V1Container>]>([
    ['manage.py migrate', { command: ['python', 'manage.py', 'migrate'] }],
    ['a wait for another Job', kubectl('job/migrate-users')],
    ['a wait for a Service of that name', { args: ['service', 'migrate'] }],
  ])('is not one that a container merely mentions, as in %s', async ([, container]) => {
    const ns = await once();
    const migrate = job('migrate', { annotations: helmHook() });
    await ns.apply(waitingWith(container), migrate);
    await noted(ns);
    await ns.api.delete('Job', 'migrate');
    await ns.api.create(migrate);
    await ns.jobFinished('migrate');
    await consistently(async () => expect([runs(ns), await ttlOf(ns)]).toEqual([1, DAY]));
  });
});

describe.concurrent('a Job that an init container may wait for from inside a script', () => {
  const RBAC = 'rbac.authorization.k8s.io';
  const web = (init = true) =>
    deployment('web', {
      pod: {
        serviceAccountName: 'web',
        initContainers: init ? [{ name: 'wait', image: 'example.com/wait:1', command: ['/wait.sh'] }] : [],
      },
    });
  const account = manifest('ServiceAccount', 'web');
  const allowed = (rule, subject = { kind: 'ServiceAccount', name: 'web' }) => [
    {
      apiVersion: `${RBAC}/v1`,
      kind: 'Role',
      metadata: { name: 'wait' },
      rules: [{ apiGroups: ['batch'], resources: ['jobs'], verbs: ['get'], ...rule }],
    },
    {
      apiVersion: `${RBAC}/v1`,
      kind: 'RoleBinding',
      metadata: { name: 'wait' },
      roleRef: { apiGroup: RBAC, kind: 'Role', name: 'wait' },
      subjects: [subject],
    },
  ];
  const hook = (name = 'migrate', more = {}) => job(name, { annotations: { ...helmHook(), ...more } });

  test.for([
    { helm: 4, rbac: allowed({}) },
    { helm: 3, rbac: allowed({ verbs: ['list'] }, { kind: 'Group', name: 'system:serviceaccounts' }) },
  ] as const)('loses its TTL as a kept hook of Helm $helm, at each release', async ({ helm, rbac }) => {
    const ns = await cluster.namespace();
    for (let release = 0; release < 2; release++) {
      await ns.release([hook(), account, ...rbac, web()], { helm });
      await eventually(async () => expect(await ttlOf(ns)).toBeUndefined());
    }
  });

  test('is only one that the account may read, under a workload that has an init container', async () => {
    const ns = await cluster.namespace({ annotations: settings({ 'job-ttl': '5m' }) });
    const ttl = async (name) => (await ns.api.create(hook(name))).object.spec?.ttlSecondsAfterFinished;
    await ns.release([account, ...allowed({ resourceNames: ['migrate', 'early'] }), web(false)]);
    expect(await ttl('early')).toBe(300);
    await ns.apply(web());
    expect([await ttl('migrate'), await ttl('other')]).toEqual([undefined, 300]);
  });

  test('loses its TTL also where the role comes last', async () => {
    const ns = await cluster.namespace({ annotations: settings({ 'job-ttl': '16s' }) });
    await ns.apply(account, web());
    ns.behave(({ owner }) => (owner?.name === 'migrate' ? 'never-ready' : 'run'));
    await ns.api.create(job('migrate'));
    await consistently(async () => expect(await ttlOf(ns)).toBe(16), 2000);
    await ns.release(allowed({}));
    await eventually(async () => expect(await ttlOf(ns)).toBeUndefined());
  });

  test('is skipped by its own run-once, but not by an inherited one', async () => {
    const ns = await once();
    await ns.release([account, ...allowed({}), web()]);
    for (const [annotations, expected] of [
      [{}, 1],
      [{}, 2],
      [settings({ 'run-once': 'true' }), 2],
    ]) {
      if (await ns.api.find('Job', 'migrate')) await ns.api.delete('Job', 'migrate');
      await ns.api.create(hook('migrate', annotations));
      await ns.jobFinished('migrate');
      await recorded(ns);
      expect(runs(ns)).toBe(expected);
    }
  });
});

describe.concurrent('a Job that kubectl applies', () => {
  const apply = async (ns: TestNamespace, flags: string[], annotations = {}) => {
    const input = toStream([job('migrate', { annotations })]);
    const env = { KUBECTL_APPLYSET: 'true' };
    return (await ns.kubectl(['apply', ...flags, '--validate=false', '-f', '-'], { input, env })).stderr;
  };

  test.for([
    { flags: [] },
    { flags: ['--server-side'] },
    { flags: ['--server-side', '--field-manager=pipeline'] },
    { flags: ['--prune', '--applyset=shop'] },
    { flags: [], annotations: helmHook() },
  ])('gets no built-in TTL, and one warning that says how to ask: %j', async ({ flags, annotations }) => {
    const ns = await cluster.namespace();
    expect(await apply(ns, flags, annotations)).toMatch(/gets no TTL[^]*evenkeel\.dev\/job-ttl/);
    await ns.jobFinished('migrate');
    expect(await apply(ns, flags, annotations)).not.toContain('evenkeel');
    expect(await ttlOf(ns)).toBeUndefined();
  });

  test("gets its namespace's TTL, and one that kubectl only creates gets the built-in one", async () => {
    const [asked, plain] = await Promise.all([
      cluster.namespace({ annotations: settings({ 'job-ttl': '1h' }) }),
      cluster.namespace(),
    ]);
    expect(await apply(asked, [])).toBe('');
    await plain.kubectl(['create', 'job', 'migrate', '--image=example.com/app:1']);
    expect([await ttlOf(asked), await ttlOf(plain)]).toEqual([3600, DAY]);
  });
});

describe.concurrent.each(HELM_VERSIONS)('a run-once migration under Helm %i', (helm) => {
  const migration = (version: number) =>
    job('migrate', { annotations: helmHook(), image: `example.com/app:${version}` });

  test.for([
    ['true', 3],
    ['ever', 1],
  ] as const)(
    'with run-once %s has run %i times after an upgrade, a rollback and that upgrade again',
    async ([value, times]) => {
      const ns = await once(value);
      const success = value === 'ever' ? recorded : noted;
      for (const version of [1, 2]) {
        await ns.release([migration(version)], { helm });
        await success(ns);
      }
      await ns.helm(helm, ['rollback', 'rel']);
      await ns.release([migration(2)], { helm });
      expect(runs(ns)).toBe(times);
      await success(ns);
      await ns.release([migration(2)], { helm });
      expect(runs(ns)).toBe(times);
    },
  );

  test('runs again after a reinstall, with the release stored in another namespace', async () => {
    const [storage, ns] = await Promise.all([cluster.namespace({ optIn: false }), once()]);
    const inTarget = (each: Manifest) => ({ ...each, metadata: { ...each.metadata, namespace: ns.name } });
    const release = () => storage.release([migration(1), deployment('web')].map(inTarget), { helm });
    await release();
    await noted(ns);
    await release();
    expect(runs(ns)).toBe(1);
    await storage.helm(helm, ['uninstall', 'rel']);
    await release();
    expect(runs(ns)).toBe(2);
  });
});

describe.concurrent('a run-once Job that states completions: 1 can be written during an outage', () => {
  const apply = (ns: TestNamespace, manifest: Manifest, ...flags: string[]) =>
    ns.kubectl(['apply', ...flags, '--validate=false', '-f', '-'], {
      input: toStream([manifest]),
      mayFail: true,
    });

  test.for<[string, (ns: TestNamespace, manifest: Manifest) => ReturnType<typeof apply>]>([
    ['Helm 3', (ns, manifest) => ns.release([manifest], { helm: 3, mayFail: true })],
    ['Helm 4', (ns, manifest) => ns.release([manifest], { helm: 4, mayFail: true })],
    ['kubectl apply', apply],
  ])('by %s', async ([, write]) => {
    const ns = await once();
    const migrate = (chart: string, ttlSecondsAfterFinished: number) =>
      job('migrate', { labels: { chart }, spec: { completions: 1, ttlSecondsAfterFinished } });
    await write(ns, migrate('app-1', 1));
    await recorded(ns);
    await gone(ns);
    await write(ns, migrate('app-2', DAY));
    await ns.jobFinished('migrate');
    expect(await evenkeel.duringOutage(ns, () => write(ns, migrate('app-3', DAY)))).toMatchObject({
      code: 0,
    });
  });
});

test.concurrent(
  'a suspended run-once Job that gets a node selector when it is resumed stays done',
  async () => {
    const ns = await once();
    for (let round = 0; round < 3; round++) {
      const { object } = await ns.api.create(
        job('migrate', { spec: { suspend: true, ttlSecondsAfterFinished: 1 } }),
      );
      const template = { spec: { nodeSelector: { pool: `spot-${round}` } } };
      // A skipped Job may finish while it is still suspended, and be gone by now.
      await ns.api.patch('Job', 'migrate', { spec: { suspend: false, template } }).catch(tolerate(404));
      await gone(ns);
      await recorded(ns, object.metadata!.uid);
    }
    expect(runs(ns)).toBe(1);
  },
);

test.concurrent(
  'a run-once Job that cannot be skipped, and that a tool keeps applied, inherits no TTL',
  async () => {
    const ns = await once();
    const spec = {
      completionMode: 'Indexed',
      completions: 2,
      successPolicy: { rules: [{ succeededCount: 2 }] },
    };
    await ns.api.create(job('migrate', { labels: { 'kustomize.toolkit.fluxcd.io/name': 'app' }, spec }));
    expect(await ttlOf(ns)).toBeUndefined();
  },
);
