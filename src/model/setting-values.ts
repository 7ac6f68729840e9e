// How the text of a setting is read. Letter case and spaces around a value do not matter.
// The chart's _check-defaults.tpl accepts the same texts, and a test holds the two together.
import parseDuration from 'parse-duration';
import { ALL_SOURCE_TYPES, sourceTypeNamed } from '../sources/index.ts';
import type { SourceRef } from './source.ts';

export interface ValueType<T> {
  /** Completes the sentence "use ...". */
  allowed: string;
  /** Undefined where the text cannot be read. */
  parse(text: string): T | undefined;
  /** For a list that `parse` refuses: what its good items say, if it has any. */
  salvage?(text: string): T | undefined;
}

export interface SourceKeyRef extends SourceRef {
  key?: string;
}

/** Kubernetes keeps seconds and counts in 32 bits. */
const MAX_INT32 = 2 ** 31 - 1;
const UNIT = '(?:ms|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?|w|weeks?)';
const DURATION = new RegExp(String.raw`^(?:\d{1,10}(?:\.\d{1,9})? ?${UNIT} ?){1,6}$`);
/** A capital M is a month to many programs, unless it follows hours. */
const MONTHS_OR_MINUTES = /^[^hH]*\d ?M(?![a-zA-Z])/;
const YES = ['true', 'yes', 'on'];
const NO = ['false', 'no', 'off'];
const SOURCE = /^([a-z]+)\/([a-z0-9](?:[a-z0-9.-]{0,251}[a-z0-9])?)(?:\/([\w.-]{1,253}))?$/i;

const spaced = (text: string): string => text.replace(/\s+/g, ' ').trim();
const clean = (text: string): string => spaced(text).toLowerCase();

export function oneOf<const T extends string>(...choices: T[]): ValueType<T> {
  return {
    allowed: `${choices.slice(0, -1).join(', ')} or ${choices.at(-1)}`,
    parse: (text) => choices.find((choice) => choice === clean(text)),
  };
}

export const yesOrNo: ValueType<boolean> = {
  allowed: 'true or false',
  parse: (text) => (YES.includes(clean(text)) ? true : NO.includes(clean(text)) ? false : undefined),
};

/** The same type, where a yes or a no has a plain meaning too. */
export function withAnswers<T>(type: ValueType<T>, { yes, no }: { yes?: T; no: T }): ValueType<T> {
  return {
    ...type,
    parse(text) {
      const answer = yesOrNo.parse(text);
      return answer === undefined ? type.parse(text) : answer ? yes : no;
    },
  };
}

export const count: ValueType<number> = {
  allowed: 'a whole number',
  parse: (text) => (/^\d+$/.test(clean(text)) && Number(text) <= MAX_INT32 ? Number(text) : undefined),
};

/** In milliseconds. A bare number is seconds. */
export const duration: ValueType<number> = {
  allowed: 'seconds, or a duration such as 90s or 1h30m',
  parse(text) {
    const seconds = count.parse(text);
    if (seconds !== undefined) return seconds * 1000;
    const parts = clean(text).replace(/([a-z])(?:,? and |, ?)(\d)/g, '$1 $2');
    // The library skips what it does not understand, so it only gets text of the right shape.
    const ms = DURATION.test(parts) && !MONTHS_OR_MINUTES.test(spaced(text)) ? parseDuration(parts) : null;
    return ms !== null && ms <= MAX_INT32 * 1000 ? ms : undefined;
  },
};

/** In seconds. */
export const ttl: ValueType<number | 'never'> = {
  allowed: 'seconds, a duration such as 1h30m, or never',
  parse(text) {
    if (['never', 'none', ...NO].includes(clean(text))) return 'never';
    const ms = duration.parse(text);
    return ms === undefined ? undefined : Math.ceil(ms / 1000);
  },
};

/** People write lists with commas, with spaces, a line each, and as YAML or JSON inside the string. */
export function listItems(text: string): string[] {
  return text.split(/[\s,;"'[\]]+/).filter((item) => item !== '' && item !== '-');
}

function listOf<T>(allowed: string, parseItem: (item: string) => T | undefined): ValueType<T[]> {
  const itemsOf = (text: string): (T | undefined)[] =>
    listItems(text)
      .filter((item) => clean(item) !== 'none')
      .map(parseItem);
  return {
    allowed,
    parse: (text) => allOf(itemsOf(text)),
    salvage: (text) => someOf(itemsOf(text)),
  };
}

export function allOf<T>(items: (T | undefined)[]): T[] | undefined {
  return items.every((item) => item !== undefined) ? items : undefined;
}

export function someOf<T>(items: (T | undefined)[]): T[] | undefined {
  const good = items.filter((item) => item !== undefined);
  return good.length > 0 ? good : undefined;
}

function parseSource(item: string): SourceKeyRef | undefined {
  const [, spelled = '', name, key] = SOURCE.exec(item) ?? [];
  const kind = sourceTypeNamed(spelled)?.name;
  // Names are always lower case. Keys are not, and two may differ in case alone.
  return kind && name ? { kind, name: name.toLowerCase(), key } : undefined;
}

const SOURCES = 'a list of configmap/NAME, secret/NAME and secretproviderclass/NAME';

export const sources = listOf(SOURCES, (item) => {
  const ref = parseSource(item);
  return ref?.key ? undefined : ref;
});

const sourcesAndKeys = listOf(`${SOURCES}, each with an optional /KEY`, parseSource);

/** A bad item, such as `confgmap/app` or `app`, leaves out every source that it may be meant to name. */
export const exclusions: ValueType<SourceKeyRef[]> = {
  ...sourcesAndKeys,
  salvage(text) {
    const names = listItems(clean(text))
      .filter((item) => !parseSource(item))
      .flatMap((item) => item.match(/[a-z0-9.-]+/g) ?? []);
    const guesses = ALL_SOURCE_TYPES.flatMap(({ name: kind }) => names.map((name) => ({ kind, name })));
    return sourcesAndKeys.salvage?.(text)?.concat(guesses);
  },
};

/** `kind` is as it was typed, in lower case. */
export const workloadNames = listOf('a list of KIND/NAME, such as statefulset/db', (item) => {
  const [, kind, name] = /^([a-z][a-z0-9.-]*)\/([a-z0-9][a-z0-9.-]{0,252})$/.exec(clean(item)) ?? [];
  return kind && name ? { kind, name } : undefined;
});

/** A Secret's keys may differ in letter case alone, so the case is kept. */
export const secretKey: ValueType<string> = {
  allowed: 'a key of the notifications Secret, or none',
  parse: (text) => (clean(text) === 'none' ? 'none' : /^[\w.-]{1,253}$/.exec(text.trim())?.[0]),
};
