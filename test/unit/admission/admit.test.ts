import { Agent } from 'node:https';
import * as fc from 'fast-check';
import jsonPatch from 'fast-json-patch';
import { describe, expect, test } from 'vitest';
import { SETTINGS } from '../../../src/model/settings.ts';
import { configMap, daemonSet, deployment, job, settings, stampOf } from '../../support/builders.ts';
import { eventually } from '../../support/eventually.ts';
import { localWebhook, type LocalWebhookOptions } from '../../support/local-webhook.ts';
import { patchIn, post, review } from '../../support/reviews.ts';

const web = deployment('web', { configMaps: ['app'] });
const fromController = { options: { fieldManager: 'evenkeel' }, dryRun: true };
const sent = <T>(object: T) => JSON.parse(JSON.stringify(object)) as T;
const unchanged = (cause: string) => ({
  uid: 'uid-1',
  allowed: true,
  warnings: [`evenkeel: deployment/web is admitted unchanged, as it would be without Evenkeel: ${cause}`],
});

test('a decision is a patch, one log line and one count', async () => {
  const { target, log, metrics } = await localWebhook();
  const { response } = await post(target, review(web));
  expect(response).toMatchObject({ uid: 'uid-1', allowed: true, patchType: 'JSONPatch' });
  expect(stampOf(jsonPatch.applyPatch(sent(web), patchIn(response), true).newDocument)).toBeTruthy();
  const line = { msg: 'decided', kind: 'Deployment', namespace: 'shop', name: 'web', outcome: 'patched' };
  expect(log.lines).toMatchObject([{ ...line, reasons: [expect.stringContaining('configmap/app')] }]);
  expect(await metrics.registry.metrics()).toContain(
    'admissions_total{kind="Deployment",outcome="patched"} 1',
  );
});

test.for([
  ['another kind', review(configMap('app', {}))],
  ['a kind of the same name in another group', review({ ...web, apiVersion: 'example.com/v1' })],
  ['a subresource', review(web, { subResource: 'status' })],
  ['a deletion', review(web, { operation: 'DELETE', object: null })],
] as const)('%s is admitted without a word', async ([, body]) => {
  const { target, log } = await localWebhook();
  expect((await post(target, body)).response).toEqual({ uid: 'uid-1', allowed: true });
  expect(log.lines).toEqual([]);
});

test('a setting that cannot be read gets a warning that names it, and the rest goes ahead', async () => {
  const { target } = await localWebhook();
  const { response } = await post(
    target,
    review(job('work', { annotations: settings({ 'min-interval': 'soon' }) })),
  );
  expect(response?.warnings).toEqual([expect.stringContaining('evenkeel.dev/min-interval')]);
  expect(patchIn(response)).toContainEqual({
    op: 'add',
    path: '/spec/ttlSecondsAfterFinished',
    value: 86_400,
  });
});

test("the controller's write is acknowledged first, however many warnings follow", async () => {
  const { target } = await localWebhook();
  const annotations = Object.fromEntries(Array.from({ length: 100 }, (_, n) => [`evenkeel.dev/x${n}`, '']));
  const { response } = await post(target, review(deployment('web', { annotations }), fromController));
  expect(response?.warnings?.[0]).toBe('evenkeel: acknowledged');
  expect(response?.warnings?.join('').length).toBeLessThanOrEqual(4096);
});

describe('the object is admitted unchanged, with a warning and no acknowledgement', () => {
  const failing = (error: Error) => ({ facts: { source: () => Promise.reject(error) } });

  test.for<[string, LocalWebhookOptions, string, string]>([
    ['when a read fails', failing(new Error('forbidden')), 'error', 'forbidden'],
    [
      'on a fault of ours',
      failing(new TypeError('"a\nhunter2" is no function')),
      'error',
      'internal error (TypeError)',
    ],
    [
      'before the key is loaded',
      { admitter: { key: () => undefined } },
      'error',
      'the digest key is not loaded yet',
    ],
    [
      'at the deadline',
      { facts: { source: () => new Promise(() => {}) }, admitter: { deadlineMs: 20 } },
      'timeout',
      'the API server did not answer in 0.02s',
    ],
  ])('%s', async ([, options, outcome, cause]) => {
    const { target, log, metrics } = await localWebhook(options);
    expect((await post(target, review(web, fromController))).response).toEqual(unchanged(cause));
    expect(log.lines).toMatchObject([{ level: 'warn', outcome, error: cause }]);
    expect(JSON.stringify(log.lines)).not.toContain('hunter2');
    expect(await metrics.registry.metrics()).toContain(`{kind="Deployment",outcome="${outcome}"} 1`);
  });

  test.for([
    ['reviews', { reviews: 2, bytes: 1e9 }],
    ['bytes', { reviews: 100, bytes: 25_000 }],
  ] as const)('when too many %s are waiting, even past their deadline', async ([, capacity]) => {
    const read = Promise.withResolvers<undefined>();
    const { target } = await localWebhook({
      facts: { source: () => read.promise },
      admitter: { capacity, deadlineMs: 20 },
    });
    const ask = async () => (await post(target, review(web, { padding: 'x'.repeat(10_000) }))).response;
    const late = unchanged('the API server did not answer in 0.02s');
    expect([await ask(), await ask(), await ask()]).toEqual([
      late,
      late,
      unchanged('too many reviews are under way'),
    ]);
    read.resolve(undefined);
    await eventually(async () => expect((await ask())?.patch).toBeTruthy());
  });
});

describe('fuzzing', () => {
  const helm = { 'meta.helm.sh/release-name': 'rel' };
  const rich = {
    annotations: {
      ...helm,
      ...settings({ watch: 'secret/a', exclude: 'configmap/app/b', 'run-once': 'true' }),
    },
    labels: { 'app.kubernetes.io/managed-by': 'Helm' },
    podLabels: { chart: 'web-1' },
    podAnnotations: { 'checksum/config': '1' },
    secrets: ['db'],
    container: {
      env: [{ name: 'A', valueFrom: { configMapKeyRef: { name: 'app', key: 'a' } } }],
      volumeMounts: [{ name: 'v', mountPath: '/v', subPath: 'a' }],
    },
    pod: { volumes: [{ name: 'v', configMap: { name: 'app', items: [{ key: 'a', path: 'a' }] } }] },
  };
  const puller = {
    labels: { component: 'hook-image-puller' },
    annotations: { 'helm.sh/hook': 'pre-upgrade' },
  };
  const objects = [deployment('web', rich), job('work', rich), daemonSet('pull', { ...rich, ...puller })];

  const pathsIn = (value: unknown): string[][] =>
    typeof value === 'object' && value !== null
      ? Object.entries(value).flatMap(([name, child]) => [
          [name],
          ...pathsIn(child).map((path) => [name, ...path]),
        ])
      : [];

  test('a damaged review gets a 400 or is admitted, and any patch applies to what was sent', async () => {
    const { target, log } = await localWebhook();
    const kept = { ...target, agent: new Agent({ keepAlive: true }) };
    const seeds = [];
    for (const object of objects) {
      const { response } = await post(kept, review(object));
      const oldObject = jsonPatch.applyPatch(sent(object), patchIn(response)).newDocument;
      seeds.push(sent(review(object)), sent(review(object, { oldObject })));
    }
    const damage = fc.tuple(
      fc.nat(),
      fc.oneof(fc.jsonValue({ maxDepth: 2 }), fc.constantFrom(undefined, null, '__proto__', [null])),
    );
    const outcomes = new Set<string>();

    await fc.assert(
      fc.asyncProperty(
        fc.constantFrom(...seeds),
        fc.array(damage, { minLength: 1, maxLength: 3 }),
        async (seed, damages) => {
          let body = sent(seed);
          for (const [pick, value] of damages) {
            const paths = pathsIn(body);
            const path = paths[pick % paths.length]!;
            const parent = path.slice(0, -1).reduce<object>((node, name) => Reflect.get(node, name), body);
            Reflect.set(parent, path.at(-1)!, value);
            body = sent(body);
          }
          const { status, reason, response } = await post(kept, body);
          outcomes.add(reason ? 'refused' : response?.patch ? 'patched' : 'unchanged');
          if (reason) return status === 400;
          expect(response).toMatchObject({ uid: body.request.uid, allowed: true });
          // With validation on, this throws for a path that is not there.
          jsonPatch.applyPatch(body.request.object, patchIn(response), true);
          return status === 200;
        },
      ),
      { seed: 6, numRuns: 1000 },
    );
    expect(outcomes).toEqual(new Set(['refused', 'patched', 'unchanged']));
    expect(log.lines.filter(({ level }) => level === 'error')).toEqual([]);
  });

  test('any text in a setting or in the state is decided on, never an error', async () => {
    const { target, log } = await localWebhook();
    const kept = { ...target, agent: new Agent({ keepAlive: true }) };
    const field = fc.constantFrom(
      'key',
      'sources',
      'rolled',
      'release',
      'held',
      'pull',
      'ttl',
      'skipped',
      'basis',
    );
    const state = fc
      .dictionary(field, fc.jsonValue({ maxDepth: 2 }), { maxKeys: 2 })
      .map((fields) => JSON.stringify({ v: 1, ...fields }));
    const names = [...Object.values(SETTINGS).map(({ name }) => name), 'state', 'state', 'state'];
    const annotations = fc.dictionary(
      fc.constantFrom(...names),
      fc.oneof(fc.string({ unit: 'binary' }), fc.json(), state),
    );

    await fc.assert(
      fc.asyncProperty(fc.constantFrom(...objects), annotations, async (seed, values) => {
        const object = sent(seed);
        Object.assign(object.metadata!.annotations!, settings(values));
        await post(kept, review(object, { oldObject: object }));
        expect(log.lines.pop()).toMatchObject({ msg: 'decided' });
      }),
      { seed: 7, numRuns: 400 },
    );
  });
});
