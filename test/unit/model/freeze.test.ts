import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { readFreeze } from '../../../src/model/freeze.ts';
import { printTime } from '../../../src/model/time.ts';

const NOW = Date.parse('2027-01-01T00:00:00Z');
const read = (until, reason) =>
  readFreeze({ 'evenkeel.dev/frozen-until': until, 'evenkeel.dev/frozen-reason': reason }, NOW);

test.for([
  '2027-01-04T08:00:00Z',
  ' 2027-01-04t08:00:00.000z\r\n',
  '"2027-01-04T09:00:00+01:00"',
  '2027-01-04 03:00:00-0500',
  '2027-01-04 08:00 UTC',
])('%j is read', (text) => {
  expect(read(text)).toEqual({ until: Date.parse('2027-01-04T08:00:00Z') });
});

test.for([
  '2027-01-04',
  '2027-01-04T08:00:00',
  '2026-02-30T08:00:00Z',
  '2027-13-01T08:00:00Z',
  'Monday',
  '1',
])('%j cannot be read, and freezes', (text) => {
  expect(read(text)).toEqual({ until: 'unreadable' });
});

test.for([undefined, '', '2027-01-01T00:00:00Z', '2020-01-01T00:00:00Z'])('%j is no freeze', (text) => {
  expect(read(text, 'left over')).toBeUndefined();
});

test('the reason is one short line', () => {
  expect(read('2027-01-04T08:00:00Z', ' year\r\nend ').reason).toBe('year end');
  expect(read('2027-01-04T08:00:00Z', 'x'.repeat(5000)).reason).toHaveLength(300);
});

test('a printed time never ends a freeze early', async () => {
  await fc.assert(
    fc.property(fc.integer({ min: 1, max: 1e12 }), (ms) => {
      const lateBy = read(printTime(NOW + ms)).until - NOW - ms;
      expect(lateBy >= 0 && lateBy < 1000).toBe(true);
    }),
    { seed: 1 },
  );
});

test.each(['evenkeel.dev/frozen-untill', 'evenkeel.dev/freeze-until', 'evenkeel.io/frozen-until'])(
  'a freeze under the name %s holds',
  (name) => {
    expect(readFreeze({ [name]: '2027-01-04T08:00:00Z' }, 0)).toEqual({ until: Date.UTC(2027, 0, 4, 8) });
  },
);

test('a reason alone, or a freeze that is off, holds nothing', () => {
  expect([readFreeze({ 'evenkeel.dev/frozen-reason': 'sale' }, 0), read('off')]).toEqual([
    undefined,
    undefined,
  ]);
});
