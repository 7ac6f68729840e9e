// Each rule for Jobs by itself. The engine's tests take whole writes through them.
import { describe, expect, test } from 'vitest';
import {
  cameAfterEarlyDeletion,
  runHash,
  runOnceOf,
  wentBeforeItsTtl,
} from '../../../../src/features/jobs/run-once.ts';
import { isWaitedFor } from '../../../../src/features/jobs/outlast-wait.ts';
import { skipOf } from '../../../../src/features/jobs/skip-rule.ts';
import { carryForward, whyNotSkippable } from '../../../../src/features/jobs/skip.ts';
import { isShortTtl, lastLookAt, ttlFor } from '../../../../src/features/jobs/ttl.ts';
import { installationSettings } from '../../../../src/model/settings.ts';
import { helmHook } from '../../support/hooks.ts';
import { job, NOW, onTheWire, stampOf } from '../../support/index.ts';

function migrate({ metadata = {}, spec = {}, stamp, status } = {}) {
  const made = onTheWire(job('migrate', { spec, podAnnotations: { 'evenkeel.dev/checksum': stamp } }));
  return { ...made, metadata: { ...made.metadata, ...metadata }, status };
}

const HOOK = { annotations: helmHook() };
const OWNED = { ownerReferences: [{ controller: true }] };
const ARGO = { annotations: { 'argocd.argoproj.io/tracking-id': 'shop' } };
const HELM = { annotations: { 'meta.helm.sh/release-name': 'shop' } };

describe('the TTL of 60 s', () => {
  test.for([
    ['a plain Job', {}, {}, 60, 60],
    ['a hook', HOOK, {}, 300, 60],
    ['a Job with an owner', OWNED, {}, undefined, 60],
    ['one that pods wait for', {}, { awaitedBy: 'deployment/web' }, undefined, 60],
    ['one that a tool keeps applied', {}, { rerunBy: 'Helm' }, undefined, 60],
    ['one that an init container may read', {}, { readableBy: 'deployment/web' }, undefined, 60],
    ['a skippable one that a tool keeps', {}, { rerunBy: 'Flux', skippable: true }, undefined, 60],
    ['one that has finished', {}, { finished: true }, undefined, undefined],
  ])('for %s, when inherited and when its own', ([, metadata, facts, inherited, own]) => {
    const ttl = (origin) =>
      ttlFor({ job: migrate({ metadata }), jobTtl: { value: 60, origin }, ...facts }).ttl;
    expect([ttl('namespace'), ttl('object')]).toEqual([inherited, own]);
  });

  test('never sets none', () => {
    expect(ttlFor({ job: migrate(), jobTtl: { value: 'never', origin: 'object' } }).ttl).toBeUndefined();
  });

  test.for([{}, { ttlSecondsAfterFinished: 5 }])('warns only of a Job that would run again: %j', (spec) => {
    const reasons = (rerunBy) =>
      ttlFor({ job: migrate({ spec }), jobTtl: { value: 60, origin: 'object' }, rerunBy }).reasons;
    expect(reasons('Helm').filter(({ warn }) => warn)).toHaveLength(1);
    expect(reasons(undefined).map(({ warn }) => warn)).toEqual([undefined]);
  });

  test('is too short for the controller to take back', () => {
    expect([60, 600, 'never'].map((value) => isShortTtl({ value }))).toEqual([true, false, false]);
  });
});

test.for([
  [{}, 'true'],
  [{ name: undefined }, 'false'],
  [{ generateName: 'migrate-' }, 'false'],
  [OWNED, 'false'],
])('a Job with %j inherits run-once: %s', ([metadata, expected]) => {
  expect(runOnceOf(migrate({ metadata }), installationSettings({ runOnce: 'true' }))).toBe(expected);
});

test('only a Job that went before its TTL makes the next one run', () => {
  expect([undefined, null, NOW, NOW + 60_000].map((end) => wentBeforeItsTtl(end, NOW))).toEqual([
    false,
    true,
    false,
    true,
  ]);
  const next = migrate({ metadata: { uid: 'next', creationTimestamp: new Date(NOW).toISOString() } });
  const came = (jobUid, expiresAt) => cameAfterEarlyDeletion(next, { jobUid, expiresAt });
  expect([came('last', null), came('next', null), came('last', NOW)]).toEqual([true, false, false]);
});

describe('a run-once Job that has succeeded', () => {
  function outcome({
    flags = {},
    metadata = HOOK,
    origin = 'namespace',
    record = {},
    fates = [],
    problem,
    stamp = 'same',
    ...more
  } = {}) {
    const stamped = migrate({ metadata, stamp: stamp ?? undefined });
    const all = installationSettings({ runOnce: 'true', ...flags });
    const value = { hash: runHash(stamped), stamp: 'same', ...record };
    return skipOf({
      job: stamped,
      namespace: 'shop',
      settings: { ...all, runOnce: { ...all.runOnce, origin } },
      now: NOW,
      run: { record: { location: 'here', value, problem }, fates },
      unknown: [],
      ...more,
    }).reasons[0];
  }
  const [AUDIT, UNSTAMPED] = [{ mode: 'audit' }, { stamp: undefined }];

  test.for([
    ['its deployment was rolled back', { fates: ['rolled-back'] }, 'rolled back'],
    ['its config has changed', { record: { stamp: 'other' } }, 'config has changed'],
    [
      'its config has changed under audit',
      { flags: AUDIT, record: { stamp: 'other' } },
      'config has changed',
    ],
    ['its config is not on record', { record: UNSTAMPED }, 'is not known'],
    ['its record cannot be read', { problem: 'is garbled' }, 'is garbled'],
    ['it cannot be skipped', { obstacle: 'pods wait' }, 'because pods wait'],
    [
      'it has work to do anyway',
      { obstacle: 'pods wait', record: { hash: 'other' } },
      'pod spec has changed',
    ],
    ['it waits for a pull', { waitsForPull: true }, 'waits for a pull'],
  ])('runs where %s', ([, facts, because]) => {
    expect(outcome(facts)).toMatchObject({ code: 'job-runs', because: expect.stringContaining(because) });
  });

  test.for([
    ['nothing has changed', {}, false],
    ['nothing has changed under audit', { flags: AUDIT }, false],
    ['it waits for a pull, and says run-once itself', { waitsForPull: true, origin: 'object' }, false],
    ['it waits for a pull, and is no hook', { waitsForPull: true, metadata: {} }, false],
    ['audit could not record its config', { flags: AUDIT, record: UNSTAMPED }, true],
    ['that does not matter under ever', { flags: { ...AUDIT, runOnce: 'ever' }, record: UNSTAMPED }, false],
    ['it has no config', { flags: AUDIT, record: UNSTAMPED, stamp: null }, false],
  ])('is skipped where %s', ([, facts, assumed]) => {
    const force = expect.stringContaining('job/migrate');
    expect(outcome(facts)).toMatchObject({ code: 'job-skipped', assumed, force });
  });

  test('a Job that is skipped with its pull says how to force the pull', () => {
    expect(outcome({ skippedPull: { name: 'puller', record: 'there' } }).force).toContain('daemonset/puller');
  });
});

const applied = (field) => ({
  managedFields: [{ operation: 'Apply', fieldsV1: { 'f:spec': { [`f:${field}`]: {} } } }],
});

test.for([
  ['pods wait for', { metadata: HOOK }, { awaitedBy: 'deployment/web' }, 'wait for it'],
  ['has a success policy', { spec: { successPolicy: {} } }, {}, 'successPolicy'],
  ['has an applier for its completions', { metadata: applied('completions') }, {}, 'server-side applier'],
  ['states completions', {}, { statesCompletions: true }, 'states completions'],
  ['a tool keeps, with an unknown manifest', { metadata: HELM }, {}, 'not known whether Helm'],
  ['a tool keeps, with no completions', { metadata: HELM }, { statesCompletions: false }, 'nothing'],
  [
    'a tool applies on the server without them',
    { metadata: { ...HELM, ...applied('template') } },
    {},
    'nothing',
  ],
  [
    'another controller manages',
    { spec: { managedBy: 'example.com/queue' } },
    {},
    'example.com/queue manages',
  ],
  ['Argo CD only creates', { metadata: ARGO, spec: { completions: 1 } }, {}, 'nothing'],
  [
    'Argo CD only creates, with more completions',
    { metadata: ARGO, spec: { completions: 2 } },
    {},
    'Argo CD',
  ],
  ['nobody keeps', {}, {}, 'nothing'],
])('what stops the skip of a Job that %s', ([, shape, facts, obstacle]) => {
  expect(whyNotSkippable(migrate(shape), facts) ?? 'nothing').toContain(obstacle);
});

const madeAgo = (ms) => ({ ...HELM, creationTimestamp: new Date(NOW - ms).toISOString() });
test.for([
  ['Helm is deploying', HELM, { release: { running: {} } }, true],
  ['Helm has finished', HELM, { release: {} }, false],
  ['Argo CD is syncing', ARGO, { release: { running: {} } }, false],
  ['its release cannot be read', madeAgo(299_000), { readsSecrets: false }, true],
  [
    "its release cannot be read, and Helm's timeout is over",
    madeAgo(300_000),
    { readsSecrets: false },
    false,
  ],
  ['it is in no release', {}, { readsSecrets: false }, false],
])('a skipped Job is kept from its TTL where %s', ([, metadata, facts, kept]) => {
  expect(isWaitedFor({ job: migrate({ metadata }), readsSecrets: true, now: NOW, ...facts })).toBe(kept);
});

test('the last look at a TTL comes ten minutes before its end, or halfway, and only once', () => {
  const conditions = [{ type: 'Complete', status: 'True', lastTransitionTime: new Date(NOW).toISOString() }];
  const at = (ttl, now) => lastLookAt(migrate({ status: { conditions } }), ttl, now);
  expect([at(3600, NOW), at(60, NOW), at(60, NOW + 30_000)]).toEqual([
    NOW + 3_000_000,
    NOW + 30_000,
    undefined,
  ]);
});

const DONE = { conditions: [{ type: 'Complete', status: 'True' }] };
test.for([
  ['was skipped', 0, undefined, { skipped: {} }, 0],
  ['was skipped and lost its state', 0, DONE, {}, 0],
  ['is scaled to nothing by its owner', 0, undefined, {}, 3],
  ['ran', 1, DONE, {}, 3],
])('the completions in an update of a Job that %s', ([, completions, status, state, expected]) => {
  const live = migrate({ spec: { completions }, status });
  expect(carryForward(migrate({ spec: { completions: 3 } }), live, state).spec.completions).toBe(expected);
});

test('an update gets the stamp that the Job was created with, and is otherwise left alone', () => {
  expect(stampOf(carryForward(migrate(), migrate({ stamp: 'first' }), {}))).toBe('first');
  expect(stampOf(carryForward(migrate({ stamp: 'own' }), migrate(), {}))).toBe('own');
});
