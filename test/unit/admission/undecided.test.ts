import jsonPatch from 'fast-json-patch';
import { expect, test } from 'vitest';
import { deployment, job, settings, stampOf } from '../../support/builders.ts';
import { localWebhook } from '../../support/local-webhook.ts';
import { patchIn, post, review } from '../../support/reviews.ts';

const [STAMP, STATE, CHART] = ['evenkeel.dev/checksum', 'evenkeel.dev/state', 'helm.sh/chart'];
const state = JSON.stringify({ v: 1, held: { labels: { [CHART]: 'app-2' }, annotations: {} } });
const web = (chart: string, more = {}) => deployment('web', { podLabels: { [CHART]: chart }, ...more });
const live = web('app-1', { annotations: { [STATE]: state }, podAnnotations: { [STAMP]: 'live' } });

/** What is stored when every read fails. */
async function stored(object, old: object = live) {
  const { target } = await localWebhook({ facts: { namespace: () => Promise.reject(new Error('slow')) } });
  const oldObject = { ...old, metadata: { ...old.metadata, resourceVersion: '7' } };
  const { response } = await post(target, review(object, { oldObject, options: { fieldManager: 'helm' } }));
  expect(response?.warnings).toEqual([expect.stringContaining('slow')]);
  return jsonPatch.applyPatch(JSON.parse(JSON.stringify(object)), patchIn(response), true).newDocument;
}

test.for([
  ['the same manifest', web('app-1'), 'app-1'],
  ['the bump that is held', web('app-2'), 'app-1'],
  ['a manifest with an outdated state', web('app-2', { annotations: { [STATE]: '{"v":1}' } }), 'app-1'],
  ['a bump that has not been judged', web('app-3'), 'app-3'],
  ['the held bump with a new image', web('app-2', { image: 'app:2' }), 'app-2'],
  ['the held bump with a restart', web('app-2', { podAnnotations: { restartedAt: 'now' } }), 'app-2'],
  [
    'the held bump with a new setting',
    web('app-2', { annotations: settings({ 'chart-noise': 'pass' }) }),
    'app-2',
  ],
])('%s keeps the stamp and the state, and all that its writer changed', async ([, object, chart]) => {
  const result = await stored(object);
  expect([stampOf(result), result.metadata.annotations[STATE]]).toEqual(['live', state]);
  expect(result.spec.template).toMatchObject({
    metadata: { labels: { [CHART]: chart }, annotations: object.spec.template.metadata.annotations ?? {} },
    spec: object.spec.template.spec,
  });
});

test('a second call leaves the decision of the first as it is', async () => {
  const annotations = { [STATE]: '{"v":1,"basis":"7"}' };
  const decided = web('app-2', { annotations, podAnnotations: { [STAMP]: 'new' } });
  expect(await stored(decided)).toEqual(decided);
});

test('a skipped Job keeps what the API server would refuse to change', async () => {
  const annotations = { [STATE]: '{"v":1,"skipped":{"record":"a"}}' };
  const skipped = job('seed', { annotations, podAnnotations: { [STAMP]: 'live' }, spec: { completions: 0 } });
  expect(await stored(job('seed', { spec: { completions: 1 } }), skipped)).toEqual(skipped);
});
