// Which changes to mounted files restart nothing, through the whole decision.
import { describe, expect, test } from 'vitest';
import { evaluate } from '../../../src/engine/evaluate.ts';
import { installationSettings } from '../../../src/model/settings.ts';
import { readState } from '../../../src/model/state.ts';
import {
  configMap,
  deployment,
  MemoryFacts,
  request,
  settings,
  touch,
  warningsOf,
  write,
} from '../support/index.ts';

const WEBHOOK = '/tmp/k8s-webhook-server/serving-certs';
const volumes = [{ name: 'v', configMap: { name: 'app' } }];
const mount = (mountPath, more) => ({ name: 'v', mountPath, ...more });
const web = (path, { container, pod, reload, ...options } = {}) =>
  deployment('web', {
    annotations: reload === undefined ? undefined : settings({ reload }),
    ...options,
    container: { volumeMounts: [mount(path)], ...container },
    pod: { volumes, ...pod },
  });
const fromKey = (key) => ({ env: [{ name: 'X', valueFrom: { configMapKeyRef: { name: 'app', key } } }] });
const beside = (image) => ({
  initContainers: [{ name: 'other', image, restartPolicy: 'Always', volumeMounts: [mount('/c')] }],
});
const allowed = { installation: installationSettings({ reloadPods: true }) };

/** Changes the key `a` of a source that also has `b`. */
async function change(workload, { before, after = before, ...more } = {}) {
  const facts = new MemoryFacts();
  facts.put({ ...configMap('app', { a: '1', b: '1' }), ...before });
  const created = await write(facts, workload, more);
  facts.put({ ...configMap('app', { a: '2', b: '1' }), ...after });
  return { facts, created, decision: await touch(facts, 'deployment/web', more) };
}

const texts = ({ reasons }) => reasons.map(({ text }) => text).join('\n');

describe('a change', () => {
  test.for([
    ['in the catalogue', web(WEBHOOK), 'controller-runtime is known to read it again'],
    ['under reload: self', web('/c', { reload: 'self' }), 'evenkeel.dev/reload says self'],
    ['beside a sidecar', web('/c', { pod: beside('configmap-reload:1') }), 'a reloader sidecar'],
    ['beside a key in env', web(WEBHOOK, { container: fromKey('b') }), 'controller-runtime'],
    [
      "under reload: self and Reloader's annotation",
      web('/c', { annotations: { ...settings({ reload: 'self' }), 'reloader.stakater.com/auto': 'true' } }),
      'says self',
    ],
  ])('%s restarts nothing, and says why once', async ([, workload, why]) => {
    const { facts, decision } = await change(workload);
    expect(decision).toMatchObject({ rolls: false, changed: [] });
    expect(texts(decision)).toContain(why);
    expect(await touch(facts, 'deployment/web')).toMatchObject({ edits: [], reasons: [] });
  });

  const subPath = { volumeMounts: [mount(WEBHOOK), mount('/a', { subPath: 'a' })] };
  const initOnly = { initContainers: [{ name: 'copy', image: 'x', volumeMounts: [mount('/c')] }] };
  test.for([
    ['to an unknown program', web('/c')],
    ['under reload: none', web(WEBHOOK, { reload: 'none' })],
    ['beside a sidecar under reload: none', web('/c', { reload: 'none', pod: beside('configmap-reload:1') })],
    ['to a key that is in env too', web(WEBHOOK, { reload: 'self', container: fromKey('a') })],
    ['to a key that is a subPath too', web(WEBHOOK, { reload: 'self', container: subPath })],
    ['that an unknown container mounts too', web(WEBHOOK, { pod: beside('proxy:1') })],
    ['that an init container copies', web(WEBHOOK, { pod: initOnly })],
    [
      'that only an init container reads',
      web('', { reload: 'self', container: { volumeMounts: [] }, pod: initOnly }),
    ],
    ['to a file that another flag names', web(WEBHOOK, { container: { args: ['--ca', `${WEBHOOK}/a`] } })],
    ["under Reloader's annotation", web(WEBHOOK, { annotations: { 'reloader.stakater.com/auto': 'true' } })],
    ["under Wave's", web(WEBHOOK, { annotations: { 'wave.pusher.com/update-on-config-change': 'true' } })],
    ['under watch', web(WEBHOOK, { annotations: settings({ watch: 'configmap/app' }) })],
    ['to an immutable source', web(WEBHOOK), { before: { immutable: true } }],
    ['to one that was immutable', web(WEBHOOK), { before: { immutable: true }, after: {} }],
  ])('%s restarts the pods', async ([, workload, options]) => {
    expect((await change(workload, options)).decision).toMatchObject({
      rolls: true,
      changed: ['configmap/app'],
    });
  });

  test('that was read again restarts nothing when the setting goes', async () => {
    const { facts } = await change(web('/c', { reload: 'self' }));
    await write(facts, web('/c'));
    expect(await touch(facts, 'deployment/web')).toMatchObject({ rolls: false, changed: [] });
  });
});

describe('a source that a program writes', () => {
  const entry = (manager, data) => ({ manager, fieldsV1: data ? { 'f:data': data } : { 'f:metadata': {} } });
  const whole = { '.': {}, 'f:a': {}, 'f:b': {} };
  const writtenBy = (managedFields, annotations) => ({
    after: { metadata: { name: 'app', managedFields, annotations } },
  });

  test.for([
    ['that was shipped empty', writtenBy([entry('helm'), entry('gatekeeper', whole)]), false],
    [
      'that was shipped with data',
      writtenBy([entry('helm', { '.': {} }), entry('operator', { 'f:a': {} })]),
      true,
    ],
    ['that was applied with data', writtenBy([entry('helm'), entry('operator', { 'f:a': {} })]), true],
    ['that it made itself', writtenBy([entry('operator', whole)]), true],
    [
      'and a person too',
      writtenBy([entry('helm'), entry('operator', whole), entry('k9s', { 'f:a': {} })]),
      true,
    ],
    ['that is kubectl', writtenBy([entry('helm'), entry('kubectl-edit', whole)]), true],
    ['that is External Secrets', writtenBy([entry('helm'), entry('external-secrets', whole)]), true],
    [
      'that has the marks of a manager',
      writtenBy([entry('helm'), entry('manager', whole)], { 'cert-manager.io/x': '' }),
      true,
    ],
  ])('%s', async ([, options, rolls]) => {
    expect((await change(web('/c'), options)).decision.rolls).toBe(rolls);
  });

  test('still restarts a pod that takes it through env', async () => {
    const options = writtenBy([entry('helm'), entry('gatekeeper', whole)]);
    expect((await change(web('/c', { container: fromKey('a') }), options)).decision.rolls).toBe(true);
  });
});

describe('under a command', () => {
  const reload = 'exec:nginx -s reload';

  test('a delivery keeps the pod template, and records a reload', async () => {
    const { facts, created, decision } = await change(web('/c', { reload }), allowed);
    expect(decision.object.spec.template).toEqual(created.object.spec.template);
    expect(texts(decision)).toBe(
      'deployment/web keeps its pods: configmap/app changed, and a reload delivers that',
    );
    expect(readState(decision.object).state.rolled).toMatchObject({ sources: ['configmap/app'], reload: {} });
    expect(await touch(facts, 'deployment/web', allowed)).toMatchObject({ edits: [], changed: [] });
  });

  test('a key that is in env too restarts the pods', async () => {
    const { decision } = await change(web('/c', { reload, container: fromKey('a') }), allowed);
    expect(decision.rolls).toBe(true);
    expect(readState(decision.object).state.rolled.reload).toBeUndefined();
  });

  test('without reloadPods there is a warning, and the defaults hold', async () => {
    const { created, decision } = await change(web('/c', { reload }));
    expect(warningsOf(created)).toEqual([expect.stringContaining('Set the chart value reloadPods')]);
    expect(decision.rolls).toBe(true);
    expect((await change(web(WEBHOOK, { reload }))).decision.rolls).toBe(false);
  });
});

test("render's checksum covers only what needs a restart", async () => {
  const stamp = async (workload, data, immutable) => {
    const facts = new MemoryFacts();
    facts.put({ ...configMap('app', data), immutable });
    const { object } = await evaluate(request(workload, { caller: 'render' }), facts);
    return object.spec.template.metadata.annotations?.['evenkeel.dev/rendered-checksum'];
  };
  const partly = web(WEBHOOK, { container: fromKey('b') });
  const first = await stamp(partly, { a: '1', b: '1' });
  expect(await stamp(partly, { a: '2', b: '1' })).toBe(first);
  expect(await stamp(partly, { a: '1', b: '2' })).not.toBe(first);
  expect(await stamp(web(WEBHOOK), { a: '1' })).toBeUndefined();
  expect(await stamp(web(WEBHOOK), { a: '1' }, true)).toBeDefined();
});
