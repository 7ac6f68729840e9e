// The setting `window`: the times of the week at which Evenkeel may start a restart. A window goes by the
// clock on the wall of its zone, so an hour that daylight saving time skips never opens, and an hour that it
// repeats opens twice.
import { allOf, someOf, type ValueType } from './setting-values.ts';
import { clockChangeBetween, offsetAt, parseTimeZone } from './time-zone.ts';

export interface Window {
  /** The days on which it opens. Sunday is 0. */
  days: number[];
  /** In minutes after midnight. */
  opens: number;
  /** In minutes after that same midnight, so more than a day's worth if it closes on the next day. */
  closes: number;
  zone: string;
}

const MINUTE_MS = 60_000;
const DAY_MINUTES = 24 * 60;
const WEEK_MS = 7 * DAY_MINUTES * MINUTE_MS;
/** 4 January 1970. */
const A_SUNDAY = 3 * DAY_MINUTES * MINUTE_MS;
const MAX_LENGTH = 1000;

const DAYS = ['Sunday', 'Monday', 'Tuesday', 'Wednesday', 'Thursday', 'Friday', 'Saturday'];
const EVERY_DAY = [0, 1, 2, 3, 4, 5, 6];
const DAY_GROUPS = new Map([
  ['daily', EVERY_DAY],
  ['weekday', [1, 2, 3, 4, 5]],
  ['weekend', [0, 6]],
]);

const TIME = String.raw`\d{1,2}(?:[:.]\d\d(?::00)?(?: ?[ap]m)?| ?[ap]m)`;
const DAYS_HOURS_ZONE = new RegExp(String.raw`^([a-z, &-]*?) ?(${TIME})-(${TIME})(?:,? \(?([^ ()]+)\)?)?$`);
const COMMA_BETWEEN = new RegExp(String.raw`(${TIME}(?: [^ ,]+)?), ?([a-z, &-]*${TIME}-)`, 'g');

/** No windows means that any time will do. */
export const windows: ValueType<Window[]> = {
  allowed: 'days, hours and a time zone, such as Sat 02:00-04:00 or Mon-Fri 22:00-06:00 Europe/Berlin',
  parse(text) {
    if (/^(?:none|always)?$/i.test(text.trim())) return [];
    const parsed = windowsIn(text);
    return parsed.length > 0 ? allOf(parsed) : undefined;
  },
  salvage: (text) => someOf(windowsIn(text)),
};

function windowsIn(text: string): (Window | undefined)[] {
  return text.length > MAX_LENGTH ? [] : itemsOf(text).flatMap(splitAtCommas).map(parseWindow);
}

/**
 * A comma also lists days, so it separates windows only between two ranges of hours. As in a sentence, such
 * windows share the days that come before them and the zone that comes after: `Sat 1am-2am, 4am-5am CET`.
 */
function splitAtCommas(item: string): string[] {
  const pieces = item.replace(COMMA_BETWEEN, '$1;$2').split(';');
  if (pieces.length === 1) return pieces;
  const parts = pieces.map((piece) => DAYS_HOURS_ZONE.exec(piece));
  // What is missing from one piece may stand in the one that has no shape.
  if (!parts.every((part) => part !== null)) return [item];
  return parts.map(([, , from, to], at) => {
    const days = parts.findLast((part, index) => index <= at && part[1])?.[1] ?? '';
    const zone =
      parts.find((part, index) => index >= at && part[4])?.[4] ?? parts.findLast((part) => part[4])?.[4];
    return `${days} ${from}-${to} ${zone ?? ''}`.trim();
  });
}

/** People separate windows with `;`, with a line each, and as YAML or JSON inside the string. */
function itemsOf(text: string): string[] {
  return text
    .toLowerCase()
    .replace(/[\p{Pd}\u2212]/gu, '-')
    .split(/[;\r\n]|["'],\s*["']/)
    .map((item) =>
      item
        .replace(/[\s"'[\]]+/g, ' ')
        .trim()
        .replace(/^- |,$/g, '')
        .replace(/ ?- | to /g, '-'),
    )
    .filter((item) => item !== '');
}

function parseWindow(text: string): Window | undefined {
  const [, dayText = '', from, to, zoneText = 'UTC'] = DAYS_HOURS_ZONE.exec(text) ?? [];
  if (from === undefined || to === undefined) return parseWholeDays(text);
  const [days, opens, closes, zone] = [
    parseDays(dayText),
    parseTime(from),
    parseTime(to),
    parseTimeZone(zoneText),
  ];
  if (!days || !zone || opens === undefined || closes === undefined || opens === DAY_MINUTES)
    return undefined;
  // 02:00-02:00 could mean all day or never.
  if (opens === closes && opens !== 0) return undefined;
  return { days, opens, closes: closes > opens ? closes : closes + DAY_MINUTES, zone };
}

/** `Sat,Sun`, or `Sat,Sun Europe/Berlin`. */
function parseWholeDays(text: string): Window | undefined {
  const space = text.lastIndexOf(' ');
  const zone = space > 0 ? parseTimeZone(text.slice(space + 1)) : undefined;
  const days = parseDays(zone ? text.slice(0, space) : text);
  return days && { days, opens: 0, closes: DAY_MINUTES, zone: zone ?? 'UTC' };
}

function parseDays(text: string): number[] | undefined {
  if (text === '') return EVERY_DAY;
  const days = new Set<number>();
  for (const item of text.split(/[, &]+/).filter((word) => word !== '' && word !== 'and')) {
    const named = DAY_GROUPS.get(item.replace(/s$/, '')) ?? dayRange(item);
    if (!named) return undefined;
    for (const day of named) days.add(day);
  }
  return days.size > 0 ? [...days].sort((a, b) => a - b) : undefined;
}

/** `sat`, `tues`, `sundays`, or a range, which may cross the weekend: `fri-mon`. */
function dayRange(text: string): number[] | undefined {
  const [first = -1, last = first, extra] = text
    .split('-')
    .map((word) =>
      word.length < 2 ? -1 : DAYS.findIndex((day) => `${day.toLowerCase()}s`.startsWith(word)),
    );
  if (first < 0 || last < 0 || extra !== undefined) return undefined;
  return Array.from({ length: ((last - first + 7) % 7) + 1 }, (_, index) => (first + index) % 7);
}

function parseTime(text: string): number | undefined {
  const [hours = 0, minutes = 0] = (text.match(/\d+/g) ?? []).map(Number);
  if (minutes > 59) return undefined;
  if (!text.endsWith('m')) return hours * 60 + minutes <= DAY_MINUTES ? hours * 60 + minutes : undefined;
  if (hours < 1 || hours > 12) return undefined;
  return ((hours % 12) + (text.endsWith('pm') ? 12 : 0)) * 60 + minutes;
}

export function isOpen(list: Window[], time: number): boolean {
  return list.length === 0 || list.some((window) => wallClockWait(window, time) === 0);
}

/** The first moment from `time` on at which one of the windows is open. */
export function nextOpening(list: Window[], time: number): number {
  return list.length === 0 ? time : Math.min(...list.map((window) => opening(window, time)));
}

function opening(window: Window, time: number): number {
  const expected = time + wallClockWait(window, time);
  const change = clockChangeBetween(window.zone, time, expected);
  return change === undefined ? expected : opening(window, change);
}

/** How long it is until the window opens, if the clocks are not changed meanwhile. */
function wallClockWait({ days, opens, closes, zone }: Window, time: number): number {
  const wall = time + offsetAt(zone, time) - A_SUNDAY;
  const waits = days.map((day) => {
    const sinceOpening = (((wall - (day * DAY_MINUTES + opens) * MINUTE_MS) % WEEK_MS) + WEEK_MS) % WEEK_MS;
    return sinceOpening < (closes - opens) * MINUTE_MS ? 0 : WEEK_MS - sinceOpening;
  });
  return Math.min(...waits);
}

/** In the form that the setting takes, such as `Mon-Fri 22:00-06:00 Europe/Berlin`. */
export function printWindows(list: Window[]): string {
  return list
    .map(({ days, opens, closes, zone }) => {
      const until = closes === DAY_MINUTES ? closes : closes % DAY_MINUTES;
      return `${printDays(days)} ${printHours(opens)}-${printHours(until)} ${zone}`.trim();
    })
    .join('; ');
}

function printDays(days: number[]): string {
  if (days.length === 7) return '';
  const runs: number[][] = [];
  for (const day of [1, 2, 3, 4, 5, 6, 7].filter((each) => days.includes(each % 7))) {
    if (runs.at(-1)?.at(-1) === day - 1) runs.at(-1)?.push(day);
    else runs.push([day]);
  }
  return runs
    .map((run) => run.map((day) => DAYS[day % 7]?.slice(0, 3)))
    .map((names) => (names.length > 2 ? `${names[0]}-${names.at(-1)}` : names.join(',')))
    .join(',');
}

function printHours(minutes: number): string {
  return [Math.floor(minutes / 60), minutes % 60].map((part) => String(part).padStart(2, '0')).join(':');
}
