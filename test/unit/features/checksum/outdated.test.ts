// Times are in seconds here. The source last changed, or came back, at 100.
import { describe, expect, test } from 'vitest';
import { needsPods, outdatedSources } from '../../../../src/features/checksum/outdated.ts';
import { anyStartedIn } from '../../../../src/features/checksum/pod-starts.ts';

const ID = 'configmap/app';
const s = (seconds) => seconds * 1000;

const started = (name, at) => ({ name, state: { running: { startedAt: new Date(s(at)).toISOString() } } });
const pod = (at, uid = 'pod') => ({
  metadata: { uid },
  spec: { containers: [{ name: 'app' }] },
  status: { containerStatuses: [started('app', at)] },
});

function found(comparison, more = {}) {
  const digests = {
    digestsWithoutRestart: { [ID]: { digest: 'old' } },
    digestsAfterRestart: { [ID]: { digest: 'new' } },
  };
  const all = {
    changes: [],
    unchanged: new Map(),
    unknown: [],
    deleted: [],
    alwaysCurrent: [],
    ...digests,
    ...comparison,
  };
  return { comparison: all, state: {}, now: s(200), ...more };
}

const CHANGED = { changes: [{ id: ID, at: s(100) }] };
const BACK = { unchanged: new Map([[ID, s(100)]]) };
const pending = { since: s(50), sources: [ID] };
const recheck = { [ID]: { from: s(50), to: s(100) } };

test.for([
  ['were not listed', CHANGED, {}, true],
  ['all started later', CHANGED, { pods: [pod(101)] }, false],
  ['include one from the same second', CHANGED, { pods: [pod(101), pod(100)] }, true],
  ['are none', CHANGED, { pods: [] }, true],
  ['are still to come', CHANGED, { pods: [], podsToCome: true }, false],
  ['started at any time, if the change has no time', { changes: [{ id: ID }] }, { pods: [pod(101)] }, true],
])('a change, where the pods %s', ([, comparison, more, outdated]) => {
  const { changes, kept } = outdatedSources(found(comparison, more));
  expect([changes.length, kept.sources![ID].digest]).toEqual(outdated ? [1, 'old'] : [0, 'new']);
  expect(kept.pending?.sources).toEqual(outdated ? [ID] : undefined);
});

describe('a change that was reverted', () => {
  test.for([
    ['no pod started meanwhile', { pods: [pod(49), pod(101)] }, 0, undefined, undefined],
    [
      'one started when the source was merely written again',
      { state: { recheck: { [ID]: { from: s(50), to: s(60) } } }, pods: [pod(70)] },
      0,
      undefined,
      undefined,
    ],
    ['one did', { pods: [pod(70)] }, 1, recheck, undefined],
    ['a kubelet may be yet to report one', { pods: [], now: s(101) }, 0, recheck, s(102)],
    ['the pods were not listed', {}, 0, recheck, undefined],
    [
      'they were not listed, and one was found earlier',
      { state: { pending, recheck } },
      1,
      recheck,
      undefined,
    ],
    ['they were not listed, and none was found earlier', { state: { recheck } }, 0, recheck, undefined],
  ])('where %s', ([, more, count, period, at]) => {
    const { changes, kept, recheckAt } = outdatedSources(found(BACK, { state: { pending }, ...more }));
    expect([changes.length, kept.recheck, recheckAt]).toEqual([count, period, at]);
    expect(kept.pending?.sources).toEqual(count > 0 ? [ID] : undefined);
  });

  const periodOf = (comparison, more) =>
    outdatedSources(found(comparison, { state: { pending }, ...more })).kept.recheck![ID];

  test('by removing a key lasted until now', () => {
    expect(periodOf({ unchanged: new Map([[ID, s(10)]]) }).to).toBe(s(200));
  });

  test('by going back concerns only the pods that were there, while they are few', () => {
    expect(periodOf(BACK, { survivors: [pod(1, '12345678-9')] }).pods).toEqual(['12345678']);
    expect(periodOf(BACK, { survivors: Array(21).fill(pod(1)) }).pods).toBeUndefined();
  });
});

test.for([
  ['is missing for now', {}, [ID]],
  ['is no longer followed', { digestsWithoutRestart: {} }, undefined],
  ['can no longer be compared', { unknown: [ID] }, undefined],
  ['is still changed', CHANGED, [ID]],
])('what is pending of a source that %s', ([, comparison, sources]) => {
  const { kept } = outdatedSources(found(comparison, { state: { pending } }));
  expect(kept.pending?.sources).toEqual(sources);
  expect(kept.adopted).toBe(comparison.unknown ? s(200) : undefined);
});

test.for([
  ['an old change', CHANGED, {}, true],
  ['a fresh one', CHANGED, { now: s(101) }, false],
  ['a fresh one after a missed write', CHANGED, { now: s(101), podsToCome: true }, true],
  ['one with no time', { changes: [{ id: ID }] }, { podsToCome: true }, false],
  ['a reverted one', BACK, { state: { pending } }, true],
  ['none', BACK, {}, false],
])('whether pods are listed for %s', ([, comparison, more, lists]) => {
  expect(needsPods(found(comparison, more))).toBe(lists);
});

test('the time without an optional source ends when it is back', () => {
  const gone = found({ deleted: [ID] }, { now: s(50) });
  expect(needsPods(gone)).toBe(true);
  const { kept: state } = outdatedSources(gone);
  const restarts = (at) => outdatedSources(found(BACK, { state, pods: [pod(at)] })).changes.length;
  expect([10, 70, 150].map(restarts)).toEqual([0, 1, 0]);
});

test("a CSI volume's change is over once no pod reports it", () => {
  const id = 'secretproviderclass/vault';
  const state = { pending: { since: 0, sources: [id] } };
  expect(
    outdatedSources(found({ digestsWithoutRestart: { [id]: {} } }, { state })).kept.pending,
  ).toBeUndefined();
});

test('only the containers that read the source count, and only the named pods', () => {
  const spec = {
    containers: [
      { name: 'app', volumeMounts: [{ name: 'v' }] },
      { name: 'proxy', volumeMounts: [] },
    ],
    volumes: [{ name: 'v', configMap: { name: 'app' } }],
  };
  const pods = [
    { ...pod(1), spec, status: { containerStatuses: [started('app', 10), started('proxy', 70)] } },
  ];
  expect(anyStartedIn(pods, ID, recheck[ID])).toBe(false);
  expect(anyStartedIn(pods, 'configmap/watched', recheck[ID])).toBe(true);
  expect(anyStartedIn(pods, 'configmap/watched', { ...recheck[ID], pods: ['other'] })).toBe(false);
});
