// The read of a source is always live, since Helm writes a workload just after its config. Where its version was
// seen before, the digesting is saved, for a large source the sending of its data, and for many sources the requests.
import { LRUCache } from 'lru-cache';
import pLimit, { type LimitFunction } from 'p-limit';
import { observe, withoutValues, type Digesting, type Observed } from '../features/checksum/observe.ts';
import type { Use } from '../features/checksum/uses.ts';
import type { FactReader } from '../model/facts.ts';
import type { ConfigObject, Metadata } from '../model/objects.ts';

/** Each may be a megabyte until it is digested. One namespace gets only part of them, whatever it asks for. */
const READS_AT_ONCE = 24;
const READS_AT_ONCE_A_NAMESPACE = 8;
/** Below this, asking for the metadata first costs more than it saves. */
const LARGE_BYTES = 32_000;
/** A list costs about as much as three reads, and more with each object that it passes over. */
const MIN_SOURCES_TO_LIST = 6;
const LISTED_FOR_EACH_SOURCE = 3;
const MAX_LISTED = 100;

interface Digested {
  version: string;
  large: boolean;
  observed: Observed;
}

interface Reads {
  all: LimitFunction;
  byNamespace: Map<string, { limit: LimitFunction; calls: number }>;
  digested: LRUCache<string, Digested>;
  /** By namespace and kind: a list has lately confirmed too few to be worth its cost. */
  listedInVain: LRUCache<string, true>;
}

/** The webhook and the controller have a reader each. */
const readsOf = new WeakMap<FactReader, Reads>();

function readsFor(reader: FactReader): Reads {
  const reads = readsOf.get(reader) ?? newReads();
  readsOf.set(reader, reads);
  return reads;
}

function newReads(): Reads {
  // In rough bytes. The time limit is for an etcd that was restored, and gives out its versions again.
  const digested = new LRUCache<string, Digested>({ maxSize: 1_500_000, ttl: 600_000 });
  const listedInVain = new LRUCache<string, true>({ max: 256, ttl: 600_000 });
  return { all: pLimit(READS_AT_ONCE), byNamespace: new Map(), digested, listedInVain };
}

export function observeSource(
  reader: FactReader,
  namespace: string,
  use: Use,
  digesting: Digesting,
): Promise<Observed> {
  const reads = readsFor(reader);
  return inTurn(reads, namespace, () => read(reader, namespace, use, digesting, reads.digested));
}

/** Where many sources of a kind have been digested, one list shows which are unchanged. The rest have to be read. */
export async function confirmedByList(
  reader: FactReader,
  namespace: string,
  uses: Use[],
  digesting: Digesting,
): Promise<Map<Use, Observed>> {
  const confirmed = new Map<Use, Observed>();
  if (uses.length < MIN_SOURCES_TO_LIST || !reader.firstSources) return confirmed;
  const reads = readsFor(reader);
  const digested = uses.flatMap((use) => {
    const known = reads.digested.get(questionOf(namespace, use, digesting));
    return known ? [{ use, known }] : [];
  });
  const lists = [...Map.groupBy(digested, ({ use }) => use.ref.kind)].map(async ([kind, sources]) => {
    if (sources.length < MIN_SOURCES_TO_LIST || reads.listedInVain.has(`${namespace}/${kind}`)) return;
    const limit = Math.min(MAX_LISTED, LISTED_FOR_EACH_SOURCE * sources.length);
    // A user of the commands may be allowed to get what they may not list. Any other fault shows in the reads.
    const listed = await inTurn(reads, namespace, async () =>
      reader.firstSources?.(namespace, kind, limit),
    ).catch(() => []);
    const byName = new Map(listed?.map((metadata) => [metadata.name, metadata]));
    for (const { use, known } of sources) {
      const observed = ifUnchanged(known, use, byName.get(use.ref.name));
      if (observed) confirmed.set(use, observed);
    }
    if (sources.filter(({ use }) => confirmed.has(use)).length < MIN_SOURCES_TO_LIST / 2)
      reads.listedInVain.set(`${namespace}/${kind}`, true);
  });
  await Promise.all(lists);
  return confirmed;
}

async function inTurn<T>(reads: Reads, namespace: string, request: () => Promise<T>): Promise<T> {
  const own = reads.byNamespace.get(namespace) ?? { limit: pLimit(READS_AT_ONCE_A_NAMESPACE), calls: 0 };
  reads.byNamespace.set(namespace, own);
  own.calls += 1;
  try {
    return await own.limit(() => reads.all(request));
  } finally {
    if (--own.calls === 0) reads.byNamespace.delete(namespace);
  }
}

async function read(
  reader: FactReader,
  namespace: string,
  use: Use,
  digesting: Digesting,
  digested: Reads['digested'],
): Promise<Observed> {
  const question = questionOf(namespace, use, digesting);
  const known = digested.get(question);
  const unchanged = known?.large
    ? ifUnchanged(known, use, await reader.sourceMetadata(namespace, use.ref))
    : undefined;
  if (unchanged) return unchanged;
  const source = await reader.source(namespace, use.ref);
  const same = ifUnchanged(known, use, source?.metadata);
  if (same) return same;

  const observed = observe(use, source, digesting);
  const version = source && versionOf(source.metadata);
  if (!source || !version) return observed;
  const parts = [...observed.views.values()].flatMap((view) => Object.keys(view.parts ?? {}));
  digested.set(
    question,
    { version, large: bytesOf(source) > LARGE_BYTES, observed: { ...observed, metadata: undefined } },
    { size: 1000 + 2 * question.length + parts.reduce((sum, name) => sum + 100 + name.length, 0) },
  );
  return observed;
}

function ifUnchanged(
  known: Digested | undefined,
  use: Use,
  metadata: Metadata | undefined,
): Observed | undefined {
  return known && metadata && versionOf(metadata) === known.version
    ? { ...known.observed, use, metadata: withoutValues(metadata) }
    : undefined;
}

/** All that the digests depend on, apart from the source itself. */
function questionOf(namespace: string, use: Use, { key, states, namespace: digested }: Digesting): string {
  const own = JSON.stringify([key.id, use.selection]);
  const rest = use.inPlace?.known?.rest;
  const others = states.flatMap((state) => {
    const entry = state.sources?.[use.id];
    if (!entry) return [];
    const selection = 'keys' in entry ? { keys: entry.keys } : { except: entry.except };
    return JSON.stringify([entry.key ?? state.key, selection]);
  });
  return JSON.stringify([namespace, digested, use.id, use.requiredKeys, rest, ...new Set([own, ...others])]);
}

/** Undefined for a source from a file. */
function versionOf({ uid, resourceVersion }: Metadata): string | undefined {
  return uid && resourceVersion ? `${uid}/${resourceVersion}` : undefined;
}

function bytesOf({ data, binaryData }: ConfigObject): number {
  const values = [...Object.values(data ?? {}), ...Object.values(binaryData ?? {})];
  return values.reduce((sum, value) => sum + value.length, 0);
}
