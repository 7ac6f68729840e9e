// A wait is published as a labelled Event in the workload's own namespace. Anybody who may view that namespace
// can read it, one list finds them all, and it needs no write to the workload, which audit mode forbids.
import { PREFIX } from './names.ts';
import type { Metadata, Strings } from './objects.ts';

/** Event label. Its value is the wait's reason, and it is removed when the wait ends. */
export const WAIT_LABEL = `${PREFIX}wait`;
const SOURCES = `${PREFIX}wait-sources`;
const SEEN = `${PREFIX}wait-seen`;
const AWAITS = `${PREFIX}wait-for`;
const SINCE = `${PREFIX}wait-since`;

/** In place of a reason, on the one Event of a namespace which says up to when every write has been looked at. */
export const CHECKED = 'none';

/** The controller writes a wait's Event again at least this often. */
export const MAX_REFRESH_MS = 600_000;

export interface PublishedWait {
  reason: string;
  sources: string[];
  /** When the first of those sources changed. */
  since: number;
  /** The titles of the workloads that have to go first. */
  awaits?: string[];
}

/** An Event's own times are cut to the second, which cannot tell two quick waits apart. */
export function waitMetadata(
  { reason, sources, since, awaits = [] }: PublishedWait,
  now: number,
): { labels: Strings; annotations: Strings } {
  return {
    labels: { [WAIT_LABEL]: reason },
    annotations: {
      [SOURCES]: sources.join(','),
      [AWAITS]: awaits.join(','),
      [SINCE]: String(since),
      [SEEN]: String(now),
    },
  };
}

/** `seen` is when the controller last found it to hold. */
export function readWait({ labels = {}, annotations = {} }: Metadata): PublishedWait & { seen: number } {
  return {
    reason: labels[WAIT_LABEL] ?? '',
    sources: annotations[SOURCES]?.split(',').filter(Boolean) ?? [],
    awaits: annotations[AWAITS]?.split(',').filter(Boolean),
    since: Number(annotations[SINCE]) || 0,
    seen: Number(annotations[SEEN]) || 0,
  };
}
