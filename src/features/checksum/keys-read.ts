import type { PodSpec } from '../../model/objects.ts';
import { sourceId, type Selection } from '../../model/source.ts';
import { ALL_KEYS, union } from './key-sets.ts';
import { referencesOf } from './references.ts';

export interface KeysRead {
  read: Selection;
  /** Those too that a volume lists, and cannot be mounted without, although no container sees them. */
  needed: Selection;
}

/** By source id, over all the routes to it. */
export function keysRead(spec: PodSpec): Map<string, KeysRead> {
  const bySource = [...Map.groupBy(referencesOf(spec), sourceId)].map(([id, routes]): [string, KeysRead] => {
    const read = union(routes.map(({ keys }) => (keys === 'all' ? ALL_KEYS : { keys })));
    return [id, { read, needed: union([read, { keys: routes.flatMap((route) => route.requiredKeys) }]) }];
  });
  return new Map(bySource);
}
