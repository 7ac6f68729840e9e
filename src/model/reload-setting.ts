// The value of `evenkeel.dev/reload`: how a running program gets a mounted file that has changed.
import type { ValueType } from './setting-values.ts';

/** What Evenkeel sends to each pod. `path` may end in a query. */
export type ReloadCall = { way: 'http'; port: number; path: string } | { way: 'exec'; command: string[] };

/** `auto` stands for no setting. */
export type Reload = { way: 'auto' | 'self' | 'none' } | ReloadCall;

const MAX_LENGTH = 2000;
const HTTP = /^(\d{1,5})(\/[^?]*)?(\?.*)?$/;
/** The characters that a URL allows in a path and a query. */
const URL_TEXT = /^(?:[\w\-.~!$&'()*+,;=:@/?]|%[0-9a-f]{2})*$/i;
const WORD = /\s*((?:[^\s'"]|'[^']*'|"[^"]*")+)/gy;

export const reload: ValueType<Reload> = {
  allowed: 'self, none, http:PORT/PATH with no dot segments, or exec:COMMAND with its quotes closed',
  parse(text) {
    if (text.length > MAX_LENGTH) return undefined;
    const [, spelled = '', rest] = /^([a-z]*)\s*(?::(.*))?$/is.exec(text.trim()) ?? [undefined, 'other'];
    const way = spelled.toLowerCase() || 'auto';
    if (rest === undefined) return way === 'auto' || way === 'self' || way === 'none' ? { way } : undefined;
    if (way === 'http') return httpCall(rest.trim());
    const command = way === 'exec' ? wordsOf(rest.trim()) : undefined;
    return command?.[0] ? { way: 'exec', command } : undefined;
  },
};

export function isCall(value: Reload): value is ReloadCall {
  return value.way === 'http' || value.way === 'exec';
}

export function printReload(value: Reload): string {
  if (!isCall(value)) return value.way;
  if (value.way === 'http') return `http:${value.port}${value.path}`;
  const quoted = (word: string): string =>
    /^[^\s'"]+$/.test(word) ? word : `'${word.replaceAll("'", `'"'"'`)}'`;
  return `exec:${value.command.map(quoted).join(' ')}`;
}

function httpCall(text: string): ReloadCall | undefined {
  const [, digits, path = '/', query = ''] = HTTP.exec(text) ?? [];
  const port = Number(digits);
  const isSafe = URL_TEXT.test(path + query) && staysInProxy(path);
  return port >= 1 && port <= 65_535 && isSafe ? { way: 'http', port, path: path + query } : undefined;
}

/**
 * The path is appended to that of the pod's proxy, and sent with Evenkeel's token. Any hop may decode it and
 * resolve its dot segments, so neither a dot nor a separator may be encoded, however many times.
 */
function staysInProxy(path: string): boolean {
  return !/%(?:2e|2f|5c|25|[01].)/i.test(path) && !/\/\.\.?(?:[/;]|$)|\/\//.test(path);
}

/** Quotes group words, and nothing else is special. A JSON list, as in a pod's `command`, is taken too. */
function wordsOf(text: string): string[] | undefined {
  if (text.includes('\0')) return undefined;
  if (text.startsWith('[')) return listOf(text);
  const found = [...text.matchAll(WORD)];
  if (found.map(([all]) => all).join('') !== text) return undefined;
  return found.map(([, word = '']) => word.replace(/'([^']*)'|"([^"]*)"/g, '$1$2'));
}

function listOf(text: string): string[] | undefined {
  try {
    const words = JSON.parse(text) as unknown[];
    return words.every((word) => typeof word === 'string') ? words : undefined;
  } catch {
    return undefined;
  }
}
