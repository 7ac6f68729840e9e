// A freeze is two annotations on a namespace. On Evenkeel's own namespace they freeze the whole cluster.
import { PREFIX } from './names.ts';
import type { Strings } from './objects.ts';
import { meantBy } from './setting-names.ts';
import { yesOrNo } from './setting-values.ts';

export const FROZEN_UNTIL = `${PREFIX}frozen-until`;
export const FROZEN_REASON = `${PREFIX}frozen-reason`;

export const MAX_FREEZE_REASON = 300;
export const FROZEN_UNTIL_ALLOWED = 'a time with its zone, such as 2027-01-04T08:00:00Z';

export interface Freeze {
  /** A time that cannot be read holds restarts until it is corrected. */
  until: number | 'unreadable';
  reason?: string;
}

const RFC_3339 = /^(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d(?::\d\d(?:\.\d{1,9})?)?) ?(Z|UTC|[+-]\d\d:?\d\d)$/;

/** The annotations that say when a freeze ends. One with a mistyped name counts, since a freeze was meant. */
export function freezeAnnotations(annotations: Strings = {}): string[] {
  const names = ['frozen-until', 'freeze-until', 'frozen', 'freeze'];
  return Object.keys(annotations).filter((name) => meantBy(name, names) !== undefined);
}

/** The freeze that these annotations put in force at that moment, if any. */
export function readFreeze(annotations: Strings | undefined, now: number): Freeze | undefined {
  const text = (
    annotations?.[FROZEN_UNTIL] ?? annotations?.[freezeAnnotations(annotations)[0] ?? '']
  )?.trim();
  if (!text || yesOrNo.parse(text) === false) return undefined;
  const until = parseTime(text) ?? 'unreadable';
  if (until !== 'unreadable' && until <= now) return undefined;
  const reason = annotations?.[FROZEN_REASON]?.replace(/[\s\p{Cc}]+/gu, ' ').trim();
  return { until, ...(reason && { reason: reason.slice(0, MAX_FREEZE_REASON) }) };
}

export function parseTime(text: string): number | undefined {
  const [, date, time, zone] = RFC_3339.exec(text.replace(/^["']|["']$/g, '').toUpperCase()) ?? [];
  const parsed = Date.parse(`${date}T${time}${zone === 'UTC' ? 'Z' : zone}`);
  // The platform would read 30 February as a day in March.
  return Number.isNaN(parsed) || !new Date(date ?? '').toISOString().startsWith(date ?? '')
    ? undefined
    : parsed;
}
