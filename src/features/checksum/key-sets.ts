// Set operations on a source's keys, where a set may be "all but these".
import { selector, type Selection } from '../../model/source.ts';

export const ALL_KEYS: Selection = { except: [] };
export const NO_KEYS: Selection = { keys: [] };

export function isEmpty(set: Selection): boolean {
  return 'keys' in set && set.keys.length === 0;
}

export function both(a: Selection, b: Selection): Selection {
  if ('keys' in a) return { keys: [...new Set(a.keys.filter(selector(b)))].sort() };
  return 'keys' in b ? both(b, a) : { except: [...new Set([...a.except, ...b.except])].sort() };
}

export function without(a: Selection, b: Selection): Selection {
  return both(a, others(b));
}

export function union(sets: Selection[]): Selection {
  const excepting = sets.filter((set) => 'except' in set);
  const listed = { keys: sets.flatMap((set) => ('keys' in set ? set.keys : [])) };
  return others([...excepting, listed].reduce(without, ALL_KEYS));
}

function others(set: Selection): Selection {
  return 'keys' in set ? { except: set.keys } : { keys: set.except };
}
