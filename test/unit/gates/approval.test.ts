// Which restarts wait for a person.
import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { objectionTo } from '../../../src/gates/approval.ts';
import { endOfPatience } from '../../../src/gates/patience.ts';
import { kindNamed } from '../../../src/workloads/index.ts';
import { APP, NOW, peer, restartOf, rolled } from './peers.ts';

const DAY = 86_400_000;
const DOWNTIME = { replacement: { surges: false, downtime: true } };
const DATABASE = { replacement: { surges: false, downtime: false, keepsData: true } };
const REPEATED = { rolled: rolled({ repeats: 1 }, 60_000) };
const PASSWORD = { id: 'secret/login', secret: true, password: true };
const objection = (traits, change, more) =>
  objectionTo(restartOf(peer('deployment/web', ...traits), { changes: [{ id: APP, ...change }], ...more }))
    ?.why;

const rolling = (rollingUpdate, replicas) => ({ replicas, strategy: { rollingUpdate } });
test.for([
  ['deployment', {}, false],
  ['deployment', { strategy: { type: 'Recreate' }, replicas: 5 }, true],
  ['deployment', rolling({ maxSurge: 0, maxUnavailable: 1 }, 1), true],
  ['deployment', rolling({ maxSurge: 0, maxUnavailable: 1 }, 2), false],
  ['deployment', rolling({ maxSurge: '0%', maxUnavailable: '100%' }, 3), true],
  ['statefulset', {}, true],
  ['statefulset', { replicas: 2 }, false],
])('a %s with %j has downtime: %s', ([kind, spec, downtime]) => {
  expect(kindNamed(kind).replacement({ metadata: {}, spec }).downtime).toBe(downtime);
});

describe('downtime', () => {
  test.for([
    ['a hand edit', [], { writer: 'person' }, true],
    ["a program's edit", [], { writer: 'program' }, true],
    ["a deployment's change to a ConfigMap", [], { writer: 'deployer', at: NOW }, false],
    ["a deployment's change to a Secret", [], { ...PASSWORD, writer: 'deployer', at: NOW }, true],
    ["a source that Reloader's annotation selects", [], { requested: true }, false],
    ['a workload with a window', [{ own: { window: '02:00-03:00' } }], {}, false],
    ['a workload with no Ready pod', [{ progress: { available: 0 } }], {}, false],
    ['a workload that is paused', [{ progress: { manual: 'paused' } }], {}, false],
  ])('%s', ([, traits, change, waits]) => {
    expect(objection([DOWNTIME, ...traits], change)).toBe(
      waits ? 'its restart would leave no pod Ready' : undefined,
    );
  });
});

describe('a StatefulSet with volumes', () => {
  test.for([
    ['a password', [], PASSWORD, {}, true],
    ['a password, in a window', [{ own: { window: '02:00-03:00' } }], PASSWORD, {}, true],
    ['a password that may be a fix', [], PASSWORD, { fix: { failingMs: DAY } }, true],
    ["a password that Reloader's annotation selects", [], { ...PASSWORD, requested: true }, {}, false],
    ['a certificate', [], { ...PASSWORD, password: false }, {}, false],
    ['a ConfigMap', [], {}, {}, false],
  ])('%s', ([, traits, change, more, waits]) => {
    expect(objection([DATABASE, ...traits], change, more)?.includes('password') ?? false).toBe(waits);
  });
});

describe('a source that keeps changing', () => {
  test.for([
    ['for the third time', REPEATED, { writer: 'program' }, true],
    ["although Reloader's annotation selects it", REPEATED, { writer: 'program', requested: true }, true],
    ['for the second time', { rolled: rolled({}, 60_000) }, { writer: 'program' }, false],
    ['after six minutes', { rolled: rolled({ repeats: 1 }, 360_000) }, { writer: 'program' }, false],
    ['by hand', REPEATED, { writer: 'person' }, false],
    ['through deployments', REPEATED, { writer: 'deployer' }, false],
  ])('%s', ([, traits, change, waits]) => {
    expect(objection([traits], change)?.includes('changed configmap/app again') ?? false).toBe(waits);
  });
});

test('approve and approval: never consent to anything, and approval: always to nothing', async () => {
  const cases = fc.tuple(
    fc.subarray([DOWNTIME, DATABASE, REPEATED]),
    fc.constantFrom(PASSWORD, { writer: 'program' }, {}),
  );
  await fc.assert(
    fc.property(cases, ([traits, change]) => {
      const always = [...traits, { own: { approval: 'always' } }];
      expect(objection([...traits, { own: { approval: 'never' } }], change)).toBeUndefined();
      expect(objection(always, change, { approved: true })).toBeUndefined();
      expect(objection(always, change)).toBeDefined();
    }),
    { seed: 1 },
  );
});

test('a wait ends before the certificate does, and a day before it where there is a day', async () => {
  await fc.assert(
    fc.property(fc.integer({ min: 2, max: 400 * DAY }), (left) => {
      const end = endOfPatience({
        since: NOW,
        changes: [{ id: APP }, { id: 'secret/tls', expires: NOW + left }],
      });
      expect(end).toBe(left > DAY ? NOW + left - DAY : NOW + left / 2);
    }),
    { seed: 1 },
  );
});
