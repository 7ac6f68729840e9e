import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { isOpen, nextOpening, printWindows, windows } from '../../../src/model/window.ts';

test.for([
  ['Sat 02:00-04:00', 'Sat 02:00-04:00 UTC'],
  ['01:00-05:00', '01:00-05:00 UTC'],
  ['Mon-Fri 22:00-06:00 Europe/Berlin', 'Mon-Fri 22:00-06:00 Europe/Berlin'],
  ['\ufeff MONDAY – friday\u00a022:00 — 6:00  europe/berlin\r\n', 'Mon-Fri 22:00-06:00 Europe/Berlin'],
  ['weekdays 10pm to 6:30 AM (America/New_York)', 'Mon-Fri 22:00-06:30 America/New_York'],
  ['Tues, Thurs and Sundays 12am-12pm', 'Tue,Thu,Sun 00:00-12:00 UTC'],
  ['Fri-Mon 23.00-24:00 UTC+2', 'Mon,Fri-Sun 23:00-24:00 +02:00'],
  ['daily 02:00:00-04:00:00 -05:00', '02:00-04:00 -05:00'],
  ['Sat,Sun', 'Sat,Sun 00:00-24:00 UTC'],
  ['weekend Asia/Tokyo', 'Sat,Sun 00:00-24:00 Asia/Tokyo'],
  ['Sun 00:00-00:00 America/Port-au-Prince', 'Sun 00:00-24:00 America/Port-au-Prince'],
  ['Sat 02:00-04:00; Sun 03:00-04:00;', 'Sat 02:00-04:00 UTC; Sun 03:00-04:00 UTC'],
  ['- Sat 02:00-04:00\r\n- Sun 03:00-04:00\r\n', 'Sat 02:00-04:00 UTC; Sun 03:00-04:00 UTC'],
  ['["Sat 02:00-04:00", "Sun 03:00-04:00"]', 'Sat 02:00-04:00 UTC; Sun 03:00-04:00 UTC'],
  ['Sat 02:00-04:00, Sun 03:00-04:00', 'Sat 02:00-04:00 UTC; Sun 03:00-04:00 UTC'],
  [
    'Mon,Tue 1am-2am,4am-5am, Sat,Sun 6am-7am CET',
    'Mon,Tue 01:00-02:00 Europe/Brussels; Mon,Tue 04:00-05:00 Europe/Brussels; Sat,Sun 06:00-07:00 Europe/Brussels',
  ],
  ['Sat 1am-2am Asia/Tokyo, Sun 1am-2am UTC', 'Sat 01:00-02:00 Asia/Tokyo; Sun 01:00-02:00 UTC'],
  ['Sat 02:00-04:00, Asia/Tokyo', 'Sat 02:00-04:00 Asia/Tokyo'],
  ['', ''],
  [' None ', ''],
])('%j is read', ([text, printed]) => {
  expect(printWindows(windows.parse(text))).toBe(printed);
});

test.for([
  'Sat 02:00',
  'Sat 2-4',
  'Sat 02:00-25:00',
  'Sat 02:60-04:00',
  'Sat 02:00-02:00',
  'Sat 13pm-2am',
  'Sta 02:00-04:00',
  'S 02:00-04:00',
  'Mon-Wed-Fri 02:00-04:00',
  'Sat 02:00-04:00 Europe/Berlim',
  'Sat 02:00-04:00 BST',
  'Sat 02:00-04:00; soon',
  '0 2 * * 6',
  ';',
  'Sat 02:00-04:00;'.repeat(100),
])('%j is refused', (text) => {
  expect(windows.parse(text)).toBeUndefined();
});

test.for([
  ['Sat 02:00-04:00, Sta 02:00-04:00 Asia/Tokyo', 'Sat 02:00-04:00 Asia/Tokyo'],
  ['Sat 02:00-04:00, Sun 02:00-04:00 Europe/Berlim', ''],
  ['Sta 02:00-04:00, 05:00-06:00', ''],
  ['Sat, Sun 02:00-25:00', ''],
  ['02:00-04:00, Sat', ''],
])('of %j only %j counts, so that a mistake opens no other hours', ([text, printed]) => {
  expect(printWindows(windows.salvage(text) ?? [])).toBe(printed);
});

// In 2026 Berlin's clocks go from 02:00 to 03:00 on 29 March, and from 03:00 to 02:00 on 25 October.
test.for([
  ['opens on the minute', 'Sat 02:00-04:00', '2026-01-03T01:59:59Z', '2026-01-03T02:00:00Z'],
  ['is closed at its end', 'Sat 02:00-04:00', '2026-01-03T04:00:00Z', '2026-01-10T02:00:00Z'],
  ["Friday's runs into Saturday", 'Mon-Fri 22:00-06:00', '2026-01-03T05:59:00Z', '2026-01-03T05:59:00Z'],
  ['Monday morning is not in it', 'Mon-Fri 22:00-06:00', '2026-01-05T01:00:00Z', '2026-01-05T22:00:00Z'],
  ["Saturday's runs into the next week", 'Sat 23:00-01:00', '2026-01-04T00:30:00Z', '2026-01-04T00:30:00Z'],
  ["the day is the zone's", 'Sat 02:00-04:00 Asia/Tokyo', '2026-01-01T00:00:00Z', '2026-01-02T17:00:00Z'],
  ['the nearer of two', 'Sat 02:00-04:00; Fri 09:00-10:00', '2026-01-01T00:00:00Z', '2026-01-02T09:00:00Z'],
  [
    'summer time starts before it',
    'Mon 22:00-23:00 Europe/Berlin',
    '2026-03-27T00:00:00Z',
    '2026-03-30T20:00:00Z',
  ],
  [
    'summer time ends before it',
    'Mon 22:00-23:00 Europe/Berlin',
    '2026-10-23T00:00:00Z',
    '2026-10-26T21:00:00Z',
  ],
  ['its start is skipped', 'Sun 02:30-04:00 Europe/Berlin', '2026-03-28T12:00:00Z', '2026-03-29T01:00:00Z'],
  ['all of it is skipped', 'Sun 02:00-03:00 Europe/Berlin', '2026-03-28T12:00:00Z', '2026-04-05T00:00:00Z'],
  ['its hour is repeated', 'Sun 02:00-02:30 Europe/Berlin', '2026-10-25T00:45:00Z', '2026-10-25T01:00:00Z'],
  [
    'a short night ends on time',
    'Sat 22:00-06:00 Europe/Berlin',
    '2026-03-29T04:00:00Z',
    '2026-04-04T20:00:00Z',
  ],
  [
    'a long night is still open',
    'Sat 22:00-06:00 Europe/Berlin',
    '2026-10-25T04:59:00Z',
    '2026-10-25T04:59:00Z',
  ],
  ['no window', '', '2026-01-01T00:00:00Z', '2026-01-01T00:00:00Z'],
])('next opening: %s', ([, text, now, opening]) => {
  const list = windows.parse(text);
  expect(new Date(nextOpening(list, Date.parse(now)))).toEqual(new Date(opening));
  expect(isOpen(list, Date.parse(now))).toBe(now === opening);
});

const QUARTER = 15 * 60_000;
const anyWindow = fc
  .record({
    days: fc.subarray([0, 1, 2, 3, 4, 5, 6], { minLength: 1 }),
    opens: fc.integer({ min: 0, max: 95 }),
    length: fc.integer({ min: 1, max: 95 }),
    zone: fc.constantFrom('UTC', 'Europe/Berlin', 'America/Santiago', 'Australia/Lord_Howe', 'Asia/Tehran'),
  })
  .map(({ days, opens, length, zone }) => ({ days, opens: opens * 15, closes: (opens + length) * 15, zone }));

test('a printed window is read back as it was', async () => {
  await fc.assert(
    fc.property(fc.array(anyWindow, { maxLength: 3 }), (list) => {
      expect(windows.parse(printWindows(list))).toEqual(list);
    }),
    { seed: 1, numRuns: 300 },
  );
});

test('the next opening is the first quarter of an hour that the wall clock puts in the window', async () => {
  const nearClockChange = fc
    .tuple(fc.constantFrom('2026-03-29', '2026-04-05', '2026-09-06', '2026-10-04', '2026-10-25'), fc.nat(400))
    .map(([day, quarters]) => Date.parse(day) + (quarters - 300) * QUARTER);
  await fc.assert(
    fc.property(anyWindow, nearClockChange, (window, now) => {
      const clock = new Intl.DateTimeFormat('sv-SE', {
        timeZone: window.zone,
        dateStyle: 'short',
        timeStyle: 'short',
      });
      const inside = (time) => {
        const wall = new Date(`${clock.format(time)}Z`);
        const [day, minute] = [wall.getUTCDay(), wall.getUTCHours() * 60 + wall.getUTCMinutes()];
        if (window.days.includes(day) && minute >= window.opens && minute < window.closes) return true;
        return window.days.includes((day + 6) % 7) && minute + 1440 < window.closes;
      };
      let first = now;
      while (!inside(first)) first += QUARTER;
      expect(nextOpening([window], now)).toBe(first);
    }),
    { seed: 2, numRuns: 300 },
  );
});
