// The gates that go by the clock, and the list that runs them all. NOW is a Wednesday at midnight.
import { describe, expect, test } from 'vitest';
import { delay } from '../../../src/gates/delay.ts';
import { frozen } from '../../../src/gates/frozen.ts';
import { earliestStart, firstWait } from '../../../src/gates/index.ts';
import { minInterval } from '../../../src/gates/min-interval.ts';
import { rate } from '../../../src/gates/rate.ts';
import { secretSync } from '../../../src/gates/secret-sync.ts';
import { settledAt } from '../../../src/gates/settling.ts';
import { window } from '../../../src/gates/window.ts';
import { installationSettings } from '../../../src/model/settings.ts';
import { settings } from '../support/index.ts';
import { APP, ask, NOW, pace, peer, restartOf, rolled, world } from './peers.ts';

const HOUR = 3_600_000;
const FROZEN = settings({ 'frozen-until': new Date(NOW + HOUR).toISOString() });
const web = (...traits) => [peer('deployment/web', ...traits)];
const inMs = (wait) => wait?.until && wait.until - NOW;

test.for([
  ['a fresh edit', { first: NOW, last: NOW }, 1000],
  ['a steady stream of edits', { first: NOW - 4800, last: NOW }, 200],
])('%s settles', ([, edits, ms]) => expect(settledAt(edits) - NOW).toBe(ms));

test.for([
  ['counts from the first change', '1m', -20_000, 40_000],
  ['ends on time', '1m', -60_000, undefined],
  ['of 0 never waits, even for a clock that is ahead', '0', 500, undefined],
] as const)('a delay %s', ([, value, since, ms]) => {
  expect(inMs(ask(delay, web({ own: { delay: value } }), { since: NOW + since }))).toBe(ms);
});

describe('a window', () => {
  test.for([
    ['00:00-01:00', undefined],
    ['02:00-03:00', 2 * HOUR],
  ] as const)('of %s', ([value, ms]) => expect(inMs(ask(window, web({ own: { window: value } })))).toBe(ms));

  test.for([
    ['own', 'on the workload'],
    ['inherited', 'on namespace shop'],
  ])('that cannot be read holds the restart, and says where it is: %s', ([level, where]) => {
    const wait = ask(window, web({ [level]: { window: 'at night' } }));
    expect(wait).toMatchObject({ event: 'SettingUnreadable', why: expect.stringContaining(where) });
    expect(wait!.until).toBeUndefined();
  });
});

test("the installation's `after` is named as such where it has a mistake", () => {
  const workload = { ...peer('deployment/web'), settings: installationSettings({ after: 'deplyoment/api' }) };
  expect(firstWait(restartOf(workload), world())!.why).toContain('on the installation');
});

describe('a freeze', () => {
  const at = (hour) => (hour ? settings({ 'frozen-until': `2025-01-01T${hour}:00:00Z` }) : {});
  const freeze = (own, home) => ask(frozen, web(), {}, { namespaceAnnotations: own, homeAnnotations: home });

  test.for([
    ['01', '', 1, '-n shop'],
    ['', '01', 1, '-A'],
    ['01', '02', 2, '-A'],
    ['02', '01', 2, '-n shop'],
  ] as const)(
    'of the namespace until %j and the cluster until %j ends with the later',
    ([own, home, hours, flag]) => {
      const wait = freeze(at(own), at(home));
      expect([inMs(wait), wait!.advice]).toEqual([hours * HOUR, expect.stringContaining(`thaw ${flag}`)]);
    },
  );

  test('that has ended holds nothing', () => expect(freeze(at('00'), at('00'))).toBeUndefined());

  test('that cannot be read outlasts any other', () => {
    const wait = freeze(at('01'), at('noon'));
    expect([wait!.event, wait!.until]).toEqual(['SettingUnreadable', undefined]);
  });

  test('gives its reason where it has one', () => {
    expect(freeze({ ...at('01'), ...settings({ 'frozen-reason': 'sale' }) }, {})!.why).toMatch(/\(sale\)$/);
    expect(freeze(at('01'), {})!.why).not.toContain('(');
  });
});

describe('min-interval', () => {
  const ended = { endedAt: NOW };
  test.for([
    ['a workload that never rolled', '1m', undefined, undefined, undefined],
    ['a rollout that has ended', '1m', ended, undefined, 60_000],
    ['one that began long enough ago', '1m', { ...ended, startedAt: NOW - 60_000 }, undefined, undefined],
    ['a source that came back twice', '1m', { ...ended, nextStreak: 2 }, undefined, 240_000],
    ['one that always comes back', '1m', { ...ended, nextStreak: 20 }, undefined, HOUR],
    ['an interval of 0, however long the streak', '0', { ...ended, nextStreak: 2000 }, undefined, undefined],
    ['the second fix in a row', '1m', {}, 1, undefined],
    ['the third', '1m', {}, 2, 60_000],
  ] as const)('%s', ([, value, last, fixes, ms]) => {
    const traits = { own: { 'min-interval': value }, pace: last && pace(last), rolled: rolled({ fixes }) };
    expect(inMs(ask(minInterval, web(traits), { fix: fixes && { failingMs: Infinity } }))).toBe(ms);
  });

  test('says so only when it was raised', () => {
    const why = (nextStreak) => ask(minInterval, web({ pace: pace({ ...ended, nextStreak }) }))!.why;
    expect(why(1)).toContain('raised to 20s');
    expect(why(0)).not.toContain('raised');
  });
});

test('the rate holds a restart until its turn', () => {
  const limit = (turn) => ({ rate: { perMinute: 1, turnOf: () => turn } });
  expect(inMs(ask(rate, web(), {}, limit(NOW + 5)))).toBe(5);
  expect(ask(rate, web(), {}, limit(undefined))).toBeUndefined();
});

const CSI = 'secretproviderclass/vault';
test.for([
  ['a CSI volume beside a Secret waits for the Secret', [CSI, 'secret/synced'], [CSI], 0, 10_000],
  ['it waits for no longer than that', [CSI, 'secret/synced'], [CSI], 10_000, undefined],
  ['it goes once the Secret has changed too', [CSI, 'secret/synced'], [CSI, 'secret/synced'], 0, undefined],
  ['with no Secret it does not wait', [CSI, APP], [CSI], 0, undefined],
] as const)('%s', ([, follows, changed, ago, ms]) => {
  expect(inMs(ask(secretSync, web({ follows }), { changed: [...changed], since: NOW - ago }))).toBe(ms);
});

describe('the list of gates', () => {
  const [workload] = web({
    own: { delay: '90m', window: '01:00-01:10; 03:00-04:00' },
  });

  test.for([
    ['controller', 'settling'],
    ['audit', 'settling'],
    ['deployment', 'delay'],
  ] as const)('a restart by the %s meets %s first', ([by, reason]) => {
    expect(firstWait(restartOf(workload, { by, settlesAt: NOW + 1 }), world())!.reason).toBe(reason);
  });

  test('the earliest start is in the first window after the delay, whatever else waits', () => {
    const deployment = { title: 'shop', runningSince: NOW + 9 * HOUR, failures: [] };
    expect(earliestStart(restartOf(workload, { deployment }), world())).toBe(NOW + 3 * HOUR);
  });

  test.for([
    ['passes a delay and a window', {}, {}, undefined],
    ['waits out a freeze', {}, FROZEN, 'frozen'],
    ['unless no pod is Ready', { available: 0 }, FROZEN, undefined],
  ])('a fix %s', ([, progress, namespaceAnnotations, reason]) => {
    const failing = { ...workload, progress: { ...workload.progress, ...progress } };
    const restart = restartOf(failing, { fix: { failingMs: Infinity } });
    expect(firstWait(restart, world({ namespaceAnnotations }))?.reason).toBe(reason);
  });
});
