// How the sources as they are now differ from those that a revision's pods started with.
import { ignoredByReloader, markedForSearch } from '../../compat/other-reloaders.ts';
import { isHook } from '../../deployers/index.ts';
import type { Metadata } from '../../model/objects.ts';
import { COPY } from '../../model/pins.ts';
import { readSettings } from '../../model/settings.ts';
import { lastDataWrite, selector, type Selection } from '../../model/source.ts';
import type { RevisionState, SourceEntry } from '../../model/state.ts';
import { isEmpty } from './key-sets.ts';
import { viewId, type Observed, type View } from './observe.ts';
import { reloadingOf } from './reloading.ts';

export interface SourceChange {
  id: string;
  /** Where the state can tell. */
  keys?: string[];
  managers: string[];
  /** The second in which it was made, where Kubernetes' record can be relied on. */
  at?: number;
  /** It was created again, and a kubelet keeps an immutable object's old data while any of its pods uses it. */
  immutable?: boolean;
}

export interface SourceComparison {
  /** The pod refers to config that is followed, whether or not it exists. */
  follows: boolean;
  digestsAfterRestart: Record<string, SourceEntry>;
  digestsWithoutRestart: Record<string, SourceEntry>;
  changes: SourceChange[];
  /** Changes that the program takes up by itself, so that the pods count as having them. */
  reread: { id: string; because: string }[];
  /** The sources that it reads again whole, so that no pod can hold an outdated copy. */
  alwaysCurrent: string[];
  /** The sources that a reload would bring up to date, were the pods' copy of them outdated. */
  reloadable: string[];
  /** By id: the sources that hold what the pods started with, and when each was last written. */
  unchanged: Map<string, number | undefined>;
  /** Required sources and keys that are not there, so that new pods could not start. */
  missing: string[];
  /** Optional sources that the pods started with, and that have been deleted. */
  deleted: string[];
  unread: string[];
  /** Followed sources that the state has no usable digest of. */
  unknown: string[];
  problems: string[];
}

export interface Comparing {
  keyId: string;
  state: RevisionState;
  /** Under the strategy `separate`: whether the workload is a hook. */
  onlyHooks?: boolean;
}

/** Past this many keys in all its sources, a workload's state stops telling them apart. */
export const MAX_KEYS_A_WORKLOAD = 256;

export function compareSources(
  sources: Observed[],
  { keyId, state, onlyHooks }: Comparing,
): SourceComparison {
  const result: SourceComparison = {
    follows: false,
    digestsAfterRestart: {},
    digestsWithoutRestart: {},
    changes: [],
    reread: [],
    alwaysCurrent: [],
    reloadable: [],
    unchanged: new Map(),
    missing: [],
    deleted: [],
    unread: [],
    unknown: [],
    problems: [],
  };
  let room = MAX_KEYS_A_WORKLOAD;
  for (const observed of sources) {
    const { use, presence, metadata, views, expires } = observed;
    const { id, selection } = use;
    if (presence === 'unread') {
      if (selection) result.unread.push(id);
      continue;
    }
    const lacking =
      use.need !== 'required' ? [] : metadata ? observed.lacks.map((key) => `${id}/${key}`) : [id];
    for (const name of lacking) result.missing.push(name);
    const today = selection && views.get(viewId(keyId, selection));
    if (!selection || !today) continue;
    result.follows = true;
    if (metadata && isLeftOut(observed, metadata, onlyHooks, result.problems)) continue;

    const stored = state.sources?.[id];
    const storedKey = stored?.key ?? state.key;
    const asStored = stored && views.get(viewId(storedKey, stored));
    const before = asStored && { ...stored, key: storedKey === keyId ? undefined : storedKey };
    // The kubelet refreshes neither an immutable source nor a copy.
    const isFixed = stored?.immutable === true || stored?.pinned !== undefined;
    const reloading = isFixed ? undefined : reloadingOf(use.inPlace, observed);
    const rereading = reloading?.needsCall ? undefined : reloading;
    if (rereading && isEmpty(rereading.rest)) result.alwaysCurrent.push(id);
    else if (!before) result.unknown.push(id);

    if (lacking.length > 0 || (!metadata && use.need !== 'optional')) {
      // Running pods still hold what it had. New pods wait, and start with whatever comes.
      const unseen = { ...selection, digest: null };
      result.digestsWithoutRestart[id] = before ?? unseen;
      result.digestsAfterRestart[id] = lacking.length > 0 ? unseen : (before ?? unseen);
      continue;
    }
    room -= Object.keys(today.parts ?? {}).length;
    const parts = room >= 0 ? today.parts : undefined;
    const immutable = (use.inPlace && observed.immutable) || undefined;
    const now = { ...selection, digest: today.digest, parts, expires, immutable };
    const differenceIn = (keys: Selection): Difference | undefined =>
      before && differenceOf(before, asStored, keys);
    const anyDifference = differenceIn(selection);
    const difference = rereading ? differenceIn(rereading.rest) : anyDifference;
    if (rereading && anyDifference && !difference && metadata)
      result.reread.push({ id, because: rereading.because });
    if (reloading?.needsCall && (difference ? !differenceIn(reloading.rest) : isEmpty(reloading.rest)))
      result.reloadable.push(id);
    result.digestsAfterRestart[id] = now;
    result.digestsWithoutRestart[id] = (difference && before) || now;
    // A CSI volume's digest never changes. Each pod's own report says whether that pod is outdated.
    if (before && observed.rotated?.length) result.changes.push({ id, keys: observed.rotated, managers: [] });
    if (observed.rotated) continue;
    // A deletion restarts nothing. The old digest stays, to judge the source by when it is back.
    if (!metadata && difference) result.deleted.push(id);
    if (!metadata) continue;
    const { at, managers } = lastDataWrite(metadata);
    // A restore from a backup brings back the old times.
    const writtenAt = at && Math.max(at, Date.parse(metadata.creationTimestamp ?? '') || 0);
    if (difference)
      result.changes.push({
        id,
        keys: difference.keys,
        managers,
        immutable: observed.immutable,
        at: difference.removed ? undefined : writtenAt,
      });
    else if (before?.digest) result.unchanged.set(id, anyDifference ? undefined : writtenAt);
  }
  return result;
}

interface Difference {
  keys?: string[];
  removed: boolean;
}

/** Undefined where every key that was followed, and still is, has its old value. */
function differenceOf(before: SourceEntry, now: View, selection: Selection): Difference | undefined {
  if (before.digest === null || before.digest === now.digest || isEmpty(selection)) return undefined;
  // In doubt, it was a key that is still followed, and one may have been removed.
  if (!before.parts || !now.parts) return { removed: true };
  const [old, next] = [new Map(Object.entries(before.parts)), new Map(Object.entries(now.parts))];
  const differing = [...new Set([...old.keys(), ...next.keys()])].filter(
    (key) => old.get(key) !== next.get(key),
  );
  const keys = differing.filter(selector(selection)).sort();
  if (differing.length > 0 && keys.length === 0) return undefined;
  return { keys, removed: keys.some((key) => !next.has(key)) };
}

function isLeftOut(
  { use }: Observed,
  metadata: Metadata,
  onlyHooks: boolean | undefined,
  problems: string[],
): boolean {
  if (metadata.labels?.[COPY] !== undefined) return true;
  const layer = readSettings(metadata, 'object', use.id);
  problems.push(...layer.problems);
  return (
    (layer.settings.ignore?.value ?? ignoredByReloader(metadata)) ||
    (use.ifMarked && !markedForSearch(metadata)) ||
    (onlyHooks !== undefined && onlyHooks !== isHook(metadata))
  );
}
