// The read of one source. It is always live, since Helm writes a workload just after its config. What is saved is
// the digesting of a version that was seen before, and for a large source the sending of its data too.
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

interface Digested {
  version: string;
  large: boolean;
  observed: Observed;
}

interface Reads {
  all: LimitFunction;
  byNamespace: Map<string, { limit: LimitFunction; calls: number }>;
  digested: LRUCache<string, Digested>;
}

/** The webhook and the controller have a reader each. */
const readsOf = new WeakMap<FactReader, Reads>();

function newReads(): Reads {
  // In rough bytes. The time limit is for an etcd that was restored, and gives out its versions again.
  const digested = new LRUCache<string, Digested>({ maxSize: 1_500_000, ttl: 600_000 });
  return { all: pLimit(READS_AT_ONCE), byNamespace: new Map(), digested };
}

export async function observeSource(
  reader: FactReader,
  namespace: string,
  use: Use,
  digesting: Digesting,
): Promise<Observed> {
  const reads = readsOf.get(reader) ?? newReads();
  readsOf.set(reader, reads);
  const own = reads.byNamespace.get(namespace) ?? { limit: pLimit(READS_AT_ONCE_A_NAMESPACE), calls: 0 };
  reads.byNamespace.set(namespace, own);
  own.calls += 1;
  try {
    return await own.limit(() => reads.all(() => read(reader, namespace, use, digesting, reads.digested)));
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
  const again = (metadata: Metadata | undefined): Observed | undefined =>
    known && metadata && versionOf(metadata) === known.version
      ? { ...known.observed, use, metadata: withoutValues(metadata) }
      : undefined;

  const unchanged = known?.large ? again(await reader.sourceMetadata(namespace, use.ref)) : undefined;
  if (unchanged) return unchanged;
  const source = await reader.source(namespace, use.ref);
  const same = again(source?.metadata);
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
