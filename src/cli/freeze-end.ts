// When a freeze ends, from --for or --until.
import { parseTime } from '../model/freeze.ts';
import { duration } from '../model/setting-values.ts';
import { printTime } from '../model/time.ts';

export interface FreezeLength {
  for?: string;
  until?: string;
}

export function freezeEnd({ for: length, until }: FreezeLength, now: number): number {
  if (until !== undefined) {
    const end = parseTime(until.trim()) ?? localTime(until.trim(), now);
    if (end === undefined)
      throw new Error(`cannot read --until ${until}: use a time such as 18:00 or 2027-01-04T08:00:00Z`);
    if (end <= now) throw new Error(`--until ${until} has passed: it is now ${printTime(now)}`);
    return end;
  }
  if (length === undefined) throw new Error('say when the freeze ends, with --for or --until');
  const lengthMs = duration.parse(length);
  if (!lengthMs) throw new Error(`cannot read --for ${length}: use a duration such as 2h or 3d`);
  return now + lengthMs;
}

/** On this machine's clock: a day's start, a day and a time, or the next time that the clock shows this. */
function localTime(text: string, now: number): number | undefined {
  const [, hour, minute] = /^([01]?\d|2[0-3]):([0-5]\d)$/.exec(text) ?? [];
  if (hour === undefined) {
    const full = /^[\d-]+$/.test(text) ? `${text}T00:00` : text;
    return parseTime(`${full}Z`) === undefined ? undefined : Date.parse(full.toUpperCase().replace(' ', 'T'));
  }
  const today = new Date(now);
  const [year, month, day] = [today.getFullYear(), today.getMonth(), today.getDate()];
  return [day, day + 1]
    .map((each) => new Date(year, month, each, Number(hour), Number(minute)).getTime())
    .find((time) => time > now);
}
