import { describe, expect, test } from 'vitest';
import { paceOf as paceAfter, rolloutMarks, withEnd, withWaitingChange } from '../../../src/assess/pace.ts';
import { statefulSet } from '../../../src/workloads/stateful-set.ts';
import { APP, NOW, pace, peer, rolled, ROLLING } from '../gates/peers.ts';

const DEADLINE = 600_000;
const web = (...traits) => peer('deployment/web', ...traits);
const paceOf = (workload, now) => paceAfter(workload, workload.pace, now);
const EARLIER = { at: 'earlier', startedAt: NOW - 5000, sources: ['secret/x'], streak: 1, nextStreak: 2 };

describe('the pace of a rollout', () => {
  test('a workload that never rolled has none', () => expect(paceOf(web(), NOW)).toBeUndefined());

  test("the controller's rollout starts the interval, and takes the streak of its change", () => {
    const now = paceOf(web(ROLLING, { pace: pace(EARLIER), rolled: rolled({ slot: true }, 10) }), NOW);
    expect(now).toMatchObject({
      startedAt: NOW - 10,
      sources: [APP],
      streak: 2,
      slot: true,
      endedAt: undefined,
    });
  });

  test("anybody else's leaves the interval and the slot as they were", () => {
    const traits = { pace: pace({ ...EARLIER, slot: true }), rolled: rolled({ by: 'write' }) };
    expect(paceOf(web(ROLLING, traits), NOW)).toMatchObject({ startedAt: NOW - 5000, streak: 1, slot: true });
  });

  test('a time that cannot be read is long ago', () => {
    expect(paceOf(web(ROLLING, { rolled: rolled({ at: 'soon' }) }), NOW)!.startedAt).toBe(0);
  });

  test('one that lies in the future, after the clock was set back, counts from now', () => {
    expect(paceOf(web({ rolled: rolled({}, -3_600_000) }), NOW)).toMatchObject({
      startedAt: NOW,
      endedAt: NOW,
    });
  });

  test('its end frees the slot for good', () => {
    const ended = paceOf(web({ rolled: rolled({ slot: true }), pace: pace({ slot: true }) }), NOW + 9)!;
    expect(ended).toMatchObject({ endedAt: NOW + 9, slot: false });
    expect(paceOf(web(ROLLING, { pace: { ...ended, slot: true } }), NOW + 99)).toMatchObject({
      endedAt: NOW + 9,
      slot: false,
    });
  });

  const oneDown = { available: 1, finished: false, replaced: true };
  test.for([
    ['has finished', 'deployment', {}, 5, {}, true],
    ['is marked as ended', 'daemonset', ROLLING.progress, 5, { ended: true }, true],
    ['has one pod down on a node', 'daemonset', oneDown, 5, {}, true],
    ['may be replacing its last pod', 'statefulset', oneDown, 5, {}, false],
    ['has had one pod down for long', 'statefulset', oneDown, DEADLINE + 1, {}, true],
    ['has old pods', 'daemonset', { ...oneDown, replaced: false }, 5, {}, false],
    ['has no pod that works', 'daemonset', { ...oneDown, available: 0 }, 5, {}, false],
    ['is stuck', 'deployment', { ...oneDown, stuck: true }, DEADLINE + 1, {}, false],
  ])('after a failover, a rollout that %s', ([, kind, progress, ago, marks, ended]) => {
    const found = peer(`${kind as string}/x`, { progress, rolled: rolled({ slot: true, ...marks }, ago) });
    expect(paceOf(found, NOW)).toMatchObject({ slot: !ended, endedAt: ended ? NOW - ago : undefined });
  });

  test('a rollout that is seen to start is not taken to have ended', () => {
    const seen = peer('daemonset/x', { progress: oneDown, pace: pace(EARLIER), rolled: rolled() });
    expect(paceOf(seen, NOW)!.endedAt).toBeUndefined();
  });
});

test.for([
  ['has finished', { rolled: rolled() }, { finished: true }, false],
  ['is known to run', { rolled: rolled() }, {}, true],
  ['lost a pod after its end', { rolled: rolled(), pace: pace({ endedAt: NOW }) }, {}, false],
  ['lost one after an end that the state has', { rolled: rolled({ ended: true }) }, {}, false],
  ['has lost a pod, and never rolled', {}, {}, false],
  ['has old pods that work', {}, { replaced: false }, true],
  ['has old pods, and none that works', {}, { replaced: false, available: 0 }, false],
])('whether a workload rolls that %s', ([, traits, progress, expected]) => {
  const { rollout } = web({ progress: { finished: false, available: 1 } }, traits, { progress });
  expect(rollout.phase).toBe(expected ? 'replacing' : 'done');
});

test.for([
  ['the same source during the rollout', {}, [APP], 4],
  ['the same source right after it', { endedAt: NOW - 59_000 }, [APP], 4],
  ['the same source a minute later', { endedAt: NOW - 60_000 }, [APP], 0],
  ['another source', {}, ['secret/x'], 0],
  ['nothing', { nextStreak: 4 }, undefined, undefined],
])('the streak after a change to %s', ([, last, changed, streak]) => {
  expect(withWaitingChange(pace({ streak: 3, ...last }), changed, NOW)).toEqual(
    pace({ streak: 3, ...last, nextStreak: streak }),
  );
});

test('with no earlier rollout there is no streak', () => {
  expect(withWaitingChange(undefined, [APP], NOW)).toBeUndefined();
  expect(withWaitingChange(undefined, undefined, NOW)).toBeUndefined();
});

const stuck = (marks) => [ROLLING, { rolled: rolled(marks) }];
test.for([
  ['the controller, on a healthy workload', 'controller', [], { slot: true }],
  [
    'the controller, after a rollout that ended',
    'controller',
    [{ rolled: rolled({ fixes: 1 }) }],
    { slot: true },
  ],
  ['a write', 'write', [{ rolled: rolled({ slot: true }) }], {}],
  [
    'the controller, on an unhealthy one',
    'controller',
    [{ progress: { available: 1 } }],
    { unhealthy: true },
  ],
  ['the controller, on a paused one', 'controller', [{ progress: { manual: 'paused' } }], {}],
  [
    'the controller, to fix its stuck rollout',
    'fix',
    stuck({ slot: true, fixes: 1 }),
    { slot: true, fixes: 2, unproved: [APP] },
  ],
  ['a write, over that rollout', 'write', stuck({ slot: true }), { slot: true, unproved: [APP] }],
  ["the controller, over a write's stuck rollout", 'controller', stuck({ by: 'write' }), { unproved: [APP] }],
  [
    'the controller, to fix pods that crashed after it had ended',
    'fix',
    [{ rolled: rolled({ slot: true }), progress: { available: 0 } }],
    { slot: true, fixes: 1, unproved: [APP] },
  ],
  [
    'a write, over one that began unhealthy',
    'write',
    stuck({ unhealthy: true }),
    { unhealthy: true, unproved: [APP] },
  ],
])('the marks of a rollout by %s', ([, by, traits, marks]) => {
  expect(rolloutMarks(web(...traits), by === 'fix' ? { by: 'controller', fix: true } : { by }, NOW)).toEqual(
    marks,
  );
});

test.for([
  ['daemonset', true, true, true],
  ['daemonset', false, true, undefined],
  ['daemonset', true, undefined, undefined],
  ['deployment', true, true, undefined],
])('the state notes the end for a %s, finished %s, with a slot %s: %s', ([name, finished, slot, ended]) => {
  const { kind, progress } = peer(`${name}/x`, { progress: { finished } });
  expect(withEnd(kind, progress, rolled({ slot }))!.ended).toBe(ended);
});

test.for([
  ['has reached the partition', 2, 1, true],
  ['has not reached it', 2, 0, false],
  ['has no partition, and has updated one pod', undefined, 1, false],
])('a StatefulSet of three that %s', ([, partition, updatedReplicas, finished]) => {
  const status = {
    replicas: 3,
    availableReplicas: 3,
    updatedReplicas,
    currentRevision: 'a',
    updateRevision: 'b',
  };
  const spec = { replicas: 3, updateStrategy: { rollingUpdate: { partition } } };
  expect(statefulSet.progress({ metadata: {}, spec, status })).toMatchObject({
    finished,
    manual: partition && 'partition',
  });
});
