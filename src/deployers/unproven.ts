// Argo CD and Flux do not say which attempt wrote an object, so the time of the write has to tell. Their history
// may be empty, or have lost its last success. What earlier reads showed then stands in for it.
import { LRUCache } from 'lru-cache';
import type { KubeObject } from '../model/objects.ts';

export interface Attempts {
  /** When the last success ended, where the status says that. */
  succeededAt?: number;
  /** When an attempt began that has not succeeded. It may have written in the very second of the success. */
  triedAt?: number;
  /** With no success to go by: whether an attempt before this one may have failed. */
  mayHaveFailedBefore: boolean;
}

const seen = new LRUCache<string, { succeededAt?: number; since: number }>({ max: 10_000 });

/** No attempt has succeeded with what this Application or Kustomization wrote from then on. */
export function unprovenSince({ metadata }: KubeObject, attempts: Attempts): number {
  const id = `${metadata.namespace}/${metadata.name}/${metadata.uid}`;
  const before = seen.get(id);
  const { succeededAt = before?.succeededAt, triedAt = Infinity, mayHaveFailedBefore } = attempts;
  const inDoubt = mayHaveFailedBefore ? 0 : Infinity;
  const afresh = succeededAt === undefined ? inDoubt : succeededAt + 1;
  const isKnown = before && before.succeededAt === succeededAt && before.since < Infinity;
  const since = Math.min(isKnown ? before.since : afresh, triedAt);
  seen.set(id, { succeededAt, since });
  return since;
}
