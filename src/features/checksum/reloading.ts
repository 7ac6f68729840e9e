// Which keys of a source reach a running program with no restart, and how. They are followed like any others,
// so that a source which turns immutable, or a setting which goes, is judged by what the pods really hold.
import type { Metadata } from '../../model/objects.ts';
import { PREFIX } from '../../model/names.ts';
import { isCall, type Reload } from '../../model/reload-setting.ts';
import type { Selection } from '../../model/source.ts';
import { fillerOf } from './filled.ts';
import { both, isEmpty, NO_KEYS, union, without } from './key-sets.ts';
import type { Reference } from './references.ts';

export interface Reloading {
  /** What says so. */
  by: 'setting' | 'sidecar' | 'catalogue' | 'filled';
  /** Evenkeel has to tell the program. Otherwise it reads the files again by itself. */
  needsCall: boolean;
  /** A clause for a message. */
  because: string;
  keys: Selection;
  /** The followed keys that still need a restart. */
  rest: Selection;
}

export interface InPlace {
  /** What the pod template and the settings tell. */
  known?: Reloading;
  /** The keys that need no restart if it turns out that a program fills the source. */
  ifFilled?: Pick<Reloading, 'keys' | 'rest'>;
}

/** `routes` are all the pod's routes to one source, and `followed` the keys that count. */
export function inPlaceOf(routes: Reference[], followed: Selection, reload: Reload): InPlace | undefined {
  if (reload.way === 'none' || !routes.some(({ mounted }) => mounted)) return undefined;
  const keysOf = ({ keys }: Reference): Selection => (keys === 'all' ? { except: [] } : { keys });
  // A key needs a restart if any route to it does.
  const split = (live: (route: Reference) => Selection): InPlace['ifFilled'] => {
    const once = union(routes.map((route) => without(keysOf(route), live(route))));
    const keys = both(followed, without(union(routes.map(keysOf)), once));
    return isEmpty(keys) ? undefined : { keys, rest: without(followed, keys) };
  };
  const refreshed = split((route) => (route.mounted ? keysOf(route) : NO_KEYS));
  if (!refreshed) return undefined;
  if (reload.way !== 'auto') {
    const because = `${PREFIX}reload says ${reload.way}`;
    return { known: { ...refreshed, by: 'setting', needsCall: isCall(reload), because } };
  }

  const reread = split((route) =>
    route.mounted?.bySidecar ? keysOf(route) : (route.mounted?.reread?.keys ?? NO_KEYS),
  );
  const program = routes.find(({ mounted }) => mounted?.reread)?.mounted?.reread?.program;
  const cause = routes.some(({ mounted }) => mounted?.bySidecar)
    ? ({ by: 'sidecar', because: 'a reloader sidecar applies the change' } as const)
    : ({ by: 'catalogue', because: `${program} is known to read it again by itself` } as const);
  return { known: reread && { ...reread, ...cause, needsCall: false }, ifFilled: refreshed };
}

/** The kubelet never refreshes an immutable source. */
export function reloadingOf(
  { known, ifFilled }: InPlace = {},
  { metadata, immutable }: { metadata?: Metadata; immutable?: boolean } = {},
): Reloading | undefined {
  if (immutable) return undefined;
  const filler = ifFilled && metadata && !(known && isEmpty(known.rest)) && fillerOf(metadata);
  if (!filler) return known;
  return {
    ...ifFilled,
    by: 'filled',
    needsCall: false,
    because: `it was shipped empty, and ${filler} fills it`,
  };
}
