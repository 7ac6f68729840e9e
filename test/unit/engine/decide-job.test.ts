import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { evaluate } from '../../../src/engine/evaluate.ts';
import { runHash, templateHash } from '../../../src/features/jobs/run-once.ts';
import { printRecord, recordName, type RunRecord } from '../../../src/model/record.ts';
import { digestKey } from '../../../src/model/digest.ts';
import { StreamFacts } from '../../../src/render/stream-facts.ts';
import { stampOf } from '../../../src/model/template.ts';
import { helmHook, revision } from '../support/hooks.ts';
import {
  configMap,
  deployment,
  KEY,
  onTheWire,
  job,
  MemoryFacts,
  NAMESPACE,
  NAMESPACE_UID,
  NOW,
  request,
  secret,
  settings,
  warningsOf,
  write,
  type AnyObject,
  type WorkloadOptions,
} from '../support/index.ts';

const init = (options?: WorkloadOptions) =>
  job('init', { configMaps: ['app'], ...options, spec: { completions: 1, ...options?.spec } });
const create = (facts: MemoryFacts, manifest: AnyObject) => evaluate(request(manifest), facts);
const isSkipped = async (facts: MemoryFacts, manifest: AnyObject = init()) =>
  (await create(facts, manifest)).object.spec.completions === 0;

async function recordSuccess(facts: MemoryFacts, manifest: AnyObject, more?: Partial<RunRecord>) {
  const { object } = await create(facts, manifest);
  facts.records.set(
    recordName({ kind: 'Job', namespace: NAMESPACE, name: 'init' }),
    printRecord({
      namespaceUid: NAMESPACE_UID,
      hash: runHash(object),
      stamp: stampOf(object),
      releases: [],
      ...more,
    }),
  );
  return facts;
}

function succeeded(runOnce: string, manifest: AnyObject = init(), more?: Partial<RunRecord>) {
  const facts = new MemoryFacts(configMap('app', { a: '1' }), secret('login', { a: '1' }));
  facts.namespaceAnnotations = settings({ 'run-once': runOnce });
  return recordSuccess(facts, manifest, more);
}

describe('a Job that has succeeded', () => {
  test.for<[string, (facts: MemoryFacts) => unknown, WorkloadOptions, boolean]>([
    ['nothing new', () => {}, {}, true],
    ['new labels', () => {}, { labels: { chart: '2' }, podLabels: { chart: '2' } }, true],
    ['a new image', () => {}, { image: 'app:2' }, false],
    ['new config', (facts) => facts.put(configMap('app', { a: '2' })), {}, false],
    ['its config missing', (facts) => facts.delete('configmap/app'), {}, false],
  ])('with %s', async ([, change, options, skippedUnderTrue]) => {
    for (const [value, skipped] of Object.entries({ false: false, true: skippedUnderTrue, ever: true })) {
      const facts = await succeeded(value);
      change(facts);
      expect([value, await isSkipped(facts, init(options))]).toEqual([value, skipped]);
    }
  });

  test('runs under true, and gets no default TTL, where its Secret cannot be read', async () => {
    const manifest = init({ secrets: ['login'], labels: { 'app.kubernetes.io/instance': 'app' } });
    const facts = await succeeded('true');
    facts.readsSecrets = false;
    await recordSuccess(facts, manifest);
    const { spec } = (await create(facts, manifest)).object;
    expect([spec.completions, spec.ttlSecondsAfterFinished]).toEqual([1, undefined]);
  });

  test.for<[string, Partial<RunRecord>, boolean]>([
    ['whose TTL has run out', { expiresAt: NOW - 1 }, true],
    ['whose TTL has run out by another clock', { expiresAt: NOW + 5000 }, true],
    ['deleted before its TTL', { expiresAt: NOW + 5001 }, false],
    ['deleted with no TTL', { expiresAt: null }, false],
    ['of an earlier namespace of this name', { namespaceUid: 'earlier' }, false],
    ['of an installed release', { releases: [revision('rel', 1, 'deployed')] }, true],
    ['of a release that is gone', { releases: [revision('other', 1, 'deployed')] }, false],
  ])('%s', async ([, more, skipped]) => {
    const facts = await succeeded('ever', init(), more);
    facts.helmRevisions = [revision('rel', 1, 'deployed')];
    expect(await isSkipped(facts)).toBe(skipped);
  });

  test.for([
    { 'helm.sh/hook': 'test' },
    { 'helm.sh/hook': 'pre-delete' },
    { 'helm.sh/hook': 'pre-upgrade,post-rollback' },
    { 'argocd.argoproj.io/hook': 'PostDelete' },
    { 'argocd.argoproj.io/hook': 'SyncFail' },
  ] as Record<string, string>[])(
    'as the hook %j is skipped by its own setting alone',
    async (annotations) => {
      const facts = await succeeded('ever');
      const own = { ...annotations, ...settings({ 'run-once': 'ever' }) };
      expect(await isSkipped(facts, init({ annotations }))).toBe(false);
      expect(await isSkipped(facts, init({ annotations: own }))).toBe(true);
    },
  );

  test('is skipped as a hook, although a server-side applier owns its completions', async () => {
    const manifest = init({ annotations: helmHook() });
    manifest.metadata!.managedFields = [
      { operation: 'Apply', fieldsV1: { 'f:spec': { 'f:completions': {} } } },
    ];
    expect(await isSkipped(await succeeded('true'), manifest)).toBe(true);
  });
});

test.for([
  ['1', true],
  ['2', false],
] as const)(
  'under a new digest key, with the config at %s, a Job that succeeded at 1 is skipped: %s',
  async ([a, skipped]) => {
    const facts = (await succeeded('true')).put(configMap('app', { a }));
    const { object } = await evaluate(request(init(), { key: digestKey(Buffer.alloc(32, 2), [KEY]) }), facts);
    expect(object.spec.completions === 0).toBe(skipped);
  },
);

test.for([
  ['ever', 'app:2', true, true],
  ['ever', undefined, true, false],
  ['ever', 'app:2', false, false],
  ['true', 'app:2', true, false],
] as const)(
  'under %s, a Job that comes back early with the image %s, in a known release (%s), is skipped: %s',
  async ([value, image, known, skipped]) => {
    const releases = known ? [revision('rel', 1, 'deployed')] : [];
    const template = templateHash(onTheWire(init()));
    const facts = await succeeded(value, init(), {
      expiresAt: null,
      ever: value === 'ever',
      releases,
      template,
    });
    facts.helmRevisions = releases;
    expect(await isSkipped(facts, init({ image }))).toBe(skipped);
  },
);

test('render gives no TTL to a hook that pods of the same stream wait for', async () => {
  const hook = init({ annotations: helmHook() });
  const rendered = async (args) => {
    const web = onTheWire(deployment('web', { container: { args } }));
    const facts = new StreamFacts([{ ...web, metadata: { ...web.metadata, namespace: NAMESPACE } }]);
    return (await evaluate(request(hook, { caller: 'render' }), facts)).object.spec.ttlSecondsAfterFinished;
  };
  expect([await rendered(['job-wr', 'init']), await rendered(['job-wr', 'other'])]).toEqual([
    undefined,
    86_400,
  ]);
});

test('a copy of a skipped Job gets its completions back where there is no record', async () => {
  const facts = await succeeded('true');
  const { object } = await create(facts, init({ spec: { completions: 3 } }));
  facts.records.clear();
  expect([object.spec.completions, (await create(facts, object)).object.spec.completions]).toEqual([0, 3]);
});

test('the warning about a TTL does not offer run-once to a Job that cannot be skipped', async () => {
  const spec = { ttlSecondsAfterFinished: 60, maxFailedIndexes: 1 };
  const manifest = init({ spec, labels: { 'app.kubernetes.io/instance': 'app' } });
  const facts = await succeeded('true');
  expect(warningsOf(await create(facts, manifest)).at(-1)).toMatch(
    /Remove the TTL, since run-once cannot skip/,
  );
});

test('no update changes what is immutable, an explicit TTL stands, and a second call changes nothing', async () => {
  const annotations = fc.record(
    {
      'evenkeel.dev/run-once': fc.constantFrom('false', 'true', 'ever'),
      'evenkeel.dev/job-ttl': fc.constantFrom('0', '1h', 'never'),
      'evenkeel.dev/mode': fc.constantFrom('enforce', 'audit'),
      'evenkeel.dev/ignore': fc.constantFrom('false', 'true'),
      'helm.sh/hook': fc.constantFrom('pre-install', 'test'),
      'argocd.argoproj.io/tracking-id': fc.constant('app'),
    },
    { requiredKeys: [] },
  );
  const step = fc.record({
    annotations,
    ttl: fc.constantFrom(undefined, 0, 60, 3600),
    data: fc.constantFrom('1', '2'),
  });
  await fc.assert(
    fc.asyncProperty(fc.array(step, { minLength: 2, maxLength: 5 }), async (steps) => {
      const facts = await succeeded('true');
      const immutable = new Set<string>();
      let oldObject;
      for (const { ttl, data, ...meta } of steps) {
        facts.put(configMap('app', { a: data }));
        const applied = init({ ...meta, spec: { ttlSecondsAfterFinished: ttl } });
        const fieldsV1 = { 'f:spec': { 'f:ttlSecondsAfterFinished': {} } };
        if (ttl !== undefined) applied.metadata.managedFields = [{ operation: 'Apply', fieldsV1 }];
        const { object } = await write(facts, applied);
        immutable.add(JSON.stringify([object.spec.completions, object.spec.template]));
        expect(object.spec.ttlSecondsAfterFinished).toBe(ttl ?? object.spec.ttlSecondsAfterFinished);
        expect((await evaluate(request(object, { oldObject }), facts)).edits).toEqual([]);
        oldObject = object;
      }
      expect(immutable.size).toBe(1);
    }),
    { seed: 4, numRuns: 500 },
  );
});
