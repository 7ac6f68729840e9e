import type { V1Job, V1JobSpec } from '@kubernetes/client-node';
import { afterAll, describe, expect, test } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { eventMessage, findRecord, helmHook, sentences, withoutController } from '../support/hooks.ts';
import {
  configMap,
  corpusFile,
  eventually,
  hasCorpus,
  HELM_VERSIONS,
  installEvenkeel,
  job,
  settings,
  stampOf,
  startCluster,
  toStream,
  type Manifest,
  type Strings,
  type TestNamespace,
  type WorkloadOptions,
} from '../support/index.ts';

const cluster = await startCluster({ nodes: 1 });
afterAll(() => cluster.stop());
const evenkeel = await installEvenkeel(cluster, { patient: true });

type Options = WorkloadOptions<V1JobSpec>;
const once = (value = 'true', more?: Strings) =>
  cluster.namespace({ annotations: settings({ 'run-once': value, ...more }) });
const init = (options?: Options) => job('init', options);
const hook = (options?: Options) =>
  init({ ...options, annotations: { ...helmHook(), ...options?.annotations } });
const runs = (ns: TestNamespace) => ns.started('init').length;
const record = (ns: TestNamespace, name = 'init') => findRecord(evenkeel, ns, name);
const recorded = (ns: TestNamespace) => eventually(async () => (await record(ns)) ?? false);
const forgotten = (ns: TestNamespace) => eventually(async () => (await record(ns)) === undefined);
const gone = (ns: TestNamespace, name = 'init') => eventually(async () => !(await ns.api.find('Job', name)));

/** Waits until the record speaks of the Job that is there now. */
async function noted(ns: TestNamespace, name = 'init') {
  const { uid } = (await ns.api.get('Job', name)).metadata!;
  await eventually(async () => (await record(ns, name))?.content.jobUid === uid);
}

/** Replaces a hook as Helm would, and waits for its end. Gives the warnings. */
async function run(ns: TestNamespace, manifest: V1Job) {
  if (await ns.api.find('Job', 'init')) await ns.api.delete('Job', 'init');
  const { warnings } = await ns.api.create(manifest);
  await ns.jobFinished('init');
  return sentences(warnings);
}

/** A namespace in which this Job has succeeded, and Kubernetes has deleted it after a short TTL. */
async function succeededAndExpired(options: Options = {}) {
  const ns = await once();
  await ns.apply(configMap('app', { a: '1' }));
  await ns.api.create(init({ ...options, spec: { ...options.spec, ttlSecondsAfterFinished: 1 } }));
  await recorded(ns);
  await gone(ns);
  return ns;
}

describe.concurrent("Pulsar's init Jobs, applied as Argo CD applies them", () => {
  const objectsOf = (step: '1-base' | 'init-jobs') =>
    parseAllDocuments(corpusFile('pulsar', step).replaceAll(/^ +namespace: .*$/gm, ''), {
      version: '1.1',
      uniqueKeys: false,
    }).flatMap((document) => (document.toJS() as Manifest | null) ?? []);

  test.skipIf(!hasCorpus).for([
    ['ever', [1, 1, 1, 1, 1, 1]],
    ['true', [1, 1, 2, 2, 3, 3]],
  ] as const)('under %s have started %j pods each', async ([value, expected]) => {
    const ns = await once(value);
    const needed = objectsOf('1-base').filter(
      ({ kind, metadata }) =>
        ['ConfigMap', 'ServiceAccount'].includes(kind!) && metadata?.name === 'rel-pulsar-bookie',
    );
    await ns.apply(...needed);
    const jobs = objectsOf('init-jobs') as V1Job[];
    const names = jobs.map(({ metadata }) => metadata!.name!);
    for (const { metadata, spec } of jobs) {
      metadata!.annotations = {
        'argocd.argoproj.io/tracking-id': `pulsar:batch/Job:${ns.name}/${metadata!.name}`,
      };
      spec!.ttlSecondsAfterFinished = 1;
    }

    for (const [step, pods] of expected.entries()) {
      if (step === 4) await ns.api.patch('ConfigMap', 'rel-pulsar-bookie', { data: { tuned: 'yes' } });
      const input = toStream(jobs).replaceAll('pulsar-all:4.0.12', `pulsar-all:4.0.${step < 2 ? 12 : 13}`);
      const { stdout } = await ns.kubectl(['apply', '--validate=false', '-f', '-', '-o', 'json'], { input });
      for (const { metadata } of JSON.parse(stdout).items) {
        await gone(ns, metadata.name);
        await eventually(async () => (await record(ns, metadata.name))?.content.jobUid === metadata.uid);
      }
      expect(names.map((name) => ns.started(name).length)).toEqual([pods, pods]);
    }
  });
});

describe.concurrent('a skip', () => {
  test('leaves a warning and an Event that name the record and the way to force a run, which works', async () => {
    const ns = await once();
    await run(ns, hook());
    const { location } = await recorded(ns);
    for (const text of [await run(ns, hook()), await eventMessage(ns, 'Job', 'init', 'JobSkipped')]) {
      expect(text).toContain(location);
      expect(text).toContain(`evenkeel forget job/init -n ${ns.name}`);
    }
    expect([await ns.jobFinished('init'), runs(ns)]).toEqual(['Complete', 1]);
    expect(await evenkeel.metric('evenkeel_jobs_skipped_total')).toBeGreaterThan(0);

    await cluster.evenkeel(['forget', 'job/init', '-n', ns.name]);
    await run(ns, hook());
    expect(runs(ns)).toBe(2);
  });

  test('in audit mode is only said', async () => {
    const ns = await once('true', { mode: 'audit' });
    await ns.apply(configMap('app', { a: '1' }));
    await run(ns, hook({ configMaps: ['app'] }));
    await recorded(ns);
    expect(await run(ns, hook({ configMaps: ['app'] }))).toContain('audit: would skip job/init');
    expect(runs(ns)).toBe(2);
  });

  const indexed = { completionMode: 'Indexed', completions: 2, parallelism: 2 };
  test.for<[string, Options['spec']]>([
    ['a work queue', { parallelism: 2 }],
    ['an Indexed Job', indexed],
    ['an Indexed Job with backoffLimitPerIndex', { ...indexed, backoffLimitPerIndex: 1 }],
  ])('works for %s', async ([, spec]) => {
    const ns = await once();
    await run(ns, hook({ spec }));
    await recorded(ns);
    const before = runs(ns);
    await run(ns, hook({ spec }));
    expect([await ns.jobFinished('init'), runs(ns)]).toEqual(['Complete', before]);
  });

  test('of a suspended Job ends when it is resumed', async () => {
    const ns = await succeededAndExpired();
    await ns.api.create(init({ spec: { suspend: true } }));
    await ns.api.patch('Job', 'init', { spec: { suspend: false } });
    expect([await ns.jobFinished('init'), runs(ns)]).toEqual(['Complete', 1]);
  });

  test.for<[string, Options['spec']]>([
    ['successPolicy', { ...indexed, successPolicy: { rules: [{ succeededCount: 2 }] } }],
    ['maxFailedIndexes', { ...indexed, backoffLimitPerIndex: 1, maxFailedIndexes: 1 }],
  ])('is never made of a Job with %s, which the API server would refuse', async ([field, spec]) => {
    const ns = await once();
    await expect(ns.api.create(hook({ spec: { ...spec, completions: 0 } }))).rejects.toThrow(field);
    await run(ns, hook({ spec }));
    await recorded(ns);
    expect(await run(ns, hook({ spec }))).toMatch(new RegExp(`cannot be skipped.*${field}`));
    expect(runs(ns)).toBe(4);
  });

  test.for([
    ['example.com/dispatcher', 1],
    ['kubernetes.io/job-controller', 0],
  ] as const)('leaves a Job that %s manages with %i completions', async ([managedBy, completions]) => {
    const ns = await once('ever');
    await run(ns, hook());
    await recorded(ns);
    await ns.api.delete('Job', 'init');
    const { object } = await ns.api.create(hook({ spec: { managedBy } }));
    expect(object.spec?.completions).toBe(completions);
  });

  test('is never made of a Job whose completions a server-side applier owns', async () => {
    const ns = await succeededAndExpired();
    expect(sentences(await ns.apply(init({ spec: { completions: 1 } })))).toContain(
      'applier owns its completions',
    );
    await ns.jobFinished('init');
    expect(runs(ns)).toBe(2);
  });
});

describe.concurrent('a skipped Job can be updated', () => {
  // `spec` comes into the manifest after the skip: a Job that states `completions` from the start is not skipped.
  const tools = {
    'client-side apply': { flags: [], spec: { completions: 1 } },
    'server-side apply': { flags: ['--server-side'], spec: {} },
  };
  test.for(Object.entries(tools))('by %s, also under ignore and audit', async ([, { flags, spec }]) => {
    const ns = await succeededAndExpired({ configMaps: ['app'] });
    const apply = async (annotations: Strings, more: Options['spec'] = spec) => {
      const input = toStream([init({ configMaps: ['app'], annotations, spec: more })]);
      await ns.kubectl(['apply', ...flags, '--validate=false', '-f', '-'], { input });
      const stored = await ns.api.get('Job', 'init');
      expect(stored.metadata?.annotations).toMatchObject(annotations);
      return [stored.spec?.completions, stampOf(stored)];
    };
    const first = await apply({}, {});
    expect(first).toEqual([0, expect.any(String)]);
    await ns.jobFinished('init');
    await ns.apply(configMap('app', { a: '2' }));
    expect(await apply({ note: 'new' })).toEqual(first);
    expect(await apply(settings({ ignore: 'true' }))).toEqual(first);
    expect(await apply(settings({ mode: 'audit' }))).toEqual(first);
    expect(runs(ns)).toBe(1);
  });

  test.for(HELM_VERSIONS)('by Helm %i', async (helm) => {
    const ns = await once();
    const release = (chart: string, ttlSecondsAfterFinished: number) =>
      ns.release([init({ labels: { chart }, spec: { ttlSecondsAfterFinished } })], { helm });
    await release('app-1', 1);
    await recorded(ns);
    await gone(ns);
    await release('app-2', 3600);
    await release('app-3', 3600);
    expect([await ns.jobFinished('init'), runs(ns)]).toEqual(['Complete', 1]);
  });
});

describe.concurrent('the record', () => {
  test('is not made by a failure', async () => {
    const ns = await once('ever');
    ns.behave(() => 'fail');
    await run(ns, hook({ spec: { backoffLimit: 0 } }));
    expect(await ns.jobFinished('init')).toBe('Failed');
    ns.behave();
    await run(ns, hook({ spec: { backoffLimit: 0 } }));
    await noted(ns);
    expect(runs(ns)).toBe(2);
  });

  test('is made although a TTL of 0 deletes the Job at once', async () => {
    const ns = await once();
    for (let round = 0; round < 3; round++) {
      const { object } = await ns.api.create(init({ spec: { ttlSecondsAfterFinished: 0 } }));
      await gone(ns);
      await eventually(async () => (await record(ns))?.content.jobUid === object.metadata?.uid);
    }
    expect(runs(ns)).toBe(1);
  });

  test.for([
    ['garbled', 'success', 'cannot be read'],
    ['of a newer version', '{"v":2}', 'has the unknown version 2'],
  ])('counts for nothing when it is %s', async ([, text, problem]) => {
    const ns = await once('ever');
    await run(ns, hook());
    const { name, location } = await recorded(ns);
    await evenkeel.namespace.api.patch('ConfigMap', name, { data: { record: text } });
    expect(await run(ns, hook())).toContain(`${location} ${problem}`);
    expect(runs(ns)).toBe(2);
    await noted(ns);
  });

  test.for(['1h', 'never'])('goes when a person deletes a Job with a job-ttl of %s', async (ttl) => {
    const ns = await once('ever', { 'job-ttl': ttl });
    await run(ns, init());
    await recorded(ns);
    await run(ns, init());
    expect(runs(ns)).toBe(2);
    await noted(ns);
    await ns.api.delete('Job', 'init');
    await forgotten(ns);
  });

  test.for(HELM_VERSIONS)('lasts through upgrades by Helm %i, and goes with the release', async (helm) => {
    const ns = await once('ever');
    await ns.release([hook()], { helm });
    await noted(ns);
    await ns.release([hook({ image: 'example.com/app:2' })], { helm, flags: ['--history-max=1'] });
    await ns.release([hook({ image: 'example.com/app:3' })], { helm, flags: ['--history-max=1'] });
    expect(runs(ns)).toBe(1);
    await ns.helm(helm, ['uninstall', 'rel']);
    await forgotten(ns);
  });

  test('goes with its namespace', async () => {
    const ns = await once('ever');
    await run(ns, hook());
    await recorded(ns);
    await cluster.api.delete('Namespace', ns.name);
    await forgotten(ns);
    expect(await cluster.api.find('Namespace', ns.name)).toBeUndefined();
  });
});

test('while the controller is down, lapsed records skip nothing; it then catches up, and undoes no forget', async () => {
  const ever = () => once('ever');
  const [skipped, deleted, reinstalled, replaced, late, uninstalled, forgot] = await Promise.all([
    ever(),
    ever(),
    ever(),
    ever(),
    ever(),
    ever(),
    ever(),
  ]);
  const failing = init({ spec: { backoffLimit: 0 } });
  await run(forgot, hook());
  await Promise.all([
    run(skipped, hook()),
    run(deleted, failing),
    ...[reinstalled, replaced].map((ns) => ns.release([hook()])),
  ]);
  await Promise.all([skipped, deleted, reinstalled, replaced, forgot].map((ns) => noted(ns)));
  await cluster.evenkeel(['forget', 'job/init', '-n', forgot.name]);
  // A success in the last moments of a term counts as the next leader's to record.
  const succeeded = new Date((await forgot.api.get('Job', 'init')).status!.completionTime!).getTime();
  await eventually(async () => {
    const { spec } = await evenkeel.namespace.api.get('Lease', 'evenkeel');
    return new Date(spec!.renewTime!).getTime() > succeeded + 3000;
  });

  await withoutController(evenkeel, async () => {
    const reinstall = async (ns: TestNamespace, ...flags: string[]) => {
      await ns.helm(4, ['uninstall', 'rel', ...flags]);
      await ns.release([hook()]);
    };
    deleted.behave(() => 'fail');
    await Promise.all([
      run(skipped, hook()),
      run(deleted, failing),
      run(late, init()),
      reinstall(reinstalled),
      reinstall(replaced, '--keep-history'),
      uninstalled.release([hook()]).then(() => uninstalled.helm(4, ['uninstall', 'rel'])),
    ]);
    expect([skipped, deleted, reinstalled, replaced].map(runs)).toEqual([1, 2, 2, 2]);
    expect(await record(late)).toBeUndefined();
  });

  await Promise.all([late, reinstalled, replaced].map((ns) => noted(ns)));
  // Otherwise the run that failed would be skipped once its TTL had deleted it.
  await forgotten(deleted);
  await eventMessage(skipped, 'Job', 'init', 'JobSkipped');
  await Promise.all([uninstalled.release([hook()]), run(forgot, hook())]);
  expect([uninstalled, forgot].map(runs)).toEqual([2, 2]);
});
