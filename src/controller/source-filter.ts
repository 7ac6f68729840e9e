// A source's event says only that it was written. One read tells which of its consumers have to be looked at, so that
// an annotation that ticks costs the same whether the source has one consumer or a thousand.
import { LRUCache } from 'lru-cache';
import { ignoredByReloader, markedForSearch } from '../compat/other-reloaders.ts';
import { isHook } from '../deployers/index.ts';
import { keyWithId, sortedEntries, type DigestKey } from '../model/digest.ts';
import type { FactReader } from '../model/facts.ts';
import { PREFIX, STATE } from '../model/names.ts';
import type { ConfigObject } from '../model/objects.ts';
import { lastDataWrite, sourceDigest, sourceId, type Selection, type SourceRef } from '../model/source.ts';
import { readState } from '../model/state.ts';
import type { Log } from '../telemetry/log.ts';
import type { Served, WorkloadCache } from './cache.ts';
import type { Checks } from './checks.ts';
import { WorkQueue } from './queue.ts';
import { namespaceOf, type WorkloadId } from './workload-id.ts';

export interface SourceFilterOptions {
  reader: Pick<FactReader, 'source'>;
  key: () => DigestKey;
  cache: Pick<WorkloadCache, 'consumers'>;
  /** The reconciler's. */
  queue: Pick<WorkQueue<WorkloadId>, 'add' | 'isRunning'>;
  checks: Pick<Checks, 'owe'>;
  log: Log;
  signal: AbortSignal;
}

/** Kubernetes' time of a write is cut to the second, and its clock is not ours. */
const JUST_WRITTEN_MS = 5000;

interface Write {
  namespace: string;
  ref: SourceRef;
  /** Undefined where it stands for several writes. */
  version?: string;
}

export class SourceFilter {
  readonly #options: SourceFilterOptions;
  readonly #unread = new Map<string, Write>();
  readonly #reading = new Set<string>();
  /** A keyed digest of all that mattered in each source when it was last read. */
  readonly #essences = new LRUCache<string, string>({ max: 5000 });
  readonly #queue: WorkQueue<string>;

  constructor(options: SourceFilterOptions) {
    this.#options = options;
    this.#queue = new WorkQueue({
      ...options,
      name: 'source check',
      concurrency: 4,
      tenantOf: namespaceOf,
      work: (id) => this.#check(id),
    });
  }

  /** `version` is given for a write that directly follows the last one reported. Any other wakes every consumer. */
  written(namespace: string, ref: SourceRef, version?: string): void {
    const id = `${namespace}/${sourceId(ref)}`;
    const consumers = this.#options.cache.consumers.of(namespace, ref);
    const earlier = this.#unread.get(id);
    if (version === undefined || consumers.length === 0) {
      this.#essences.delete(id);
      // A read that is under way would remember what came before this.
      if (earlier || this.#reading.has(id)) this.#read(id, { namespace, ref });
      for (const consumer of consumers) this.#wake(consumer);
    } else this.#read(id, { namespace, ref }, earlier ? undefined : version);
  }

  /** Whether every write that was reported in the namespace has reached its consumers. */
  isIdle(namespace: string): boolean {
    return ![...this.#unread.keys(), ...this.#reading].some((id) => namespaceOf(id) === namespace);
  }

  /** At once: waiting pods start with a source as it appears, and a change may be reverted while it settles. */
  #wake(consumer: Served): void {
    consumer.edits += 1;
    this.#options.queue.add(consumer.id);
  }

  #read(id: string, write: Write, version?: string): void {
    this.#unread.set(id, { ...write, version });
    this.#queue.add(id);
  }

  async #check(id: string): Promise<void> {
    const { reader, cache, queue, checks } = this.#options;
    const write = this.#unread.get(id);
    if (!write) return;
    this.#unread.delete(id);
    const { namespace, ref, version } = write;
    this.#reading.add(id);
    // Where it cannot be read, each consumer finds that out for itself, and tries again.
    const source = await reader.source(namespace, ref).catch(() => undefined);
    this.#reading.delete(id);
    const isRecent = Date.now() - ((source && lastDataWrite(source.metadata).at) ?? 0) < JUST_WRITTEN_MS;
    const key = this.#options.key();
    const essence = source && essenceOf(key, namespace, ref, source);
    // A version that nobody read may have held other data, which a consumer may have seen.
    const sawEveryVersion = version !== undefined && version === source?.metadata.resourceVersion;
    const isSame = sawEveryVersion && essence === this.#essences.get(id);
    this.#essences.set(id, essence);

    const startedWithIt = source && comparer(key, namespace, ref, source);
    for (const consumer of cache.consumers.of(namespace, ref)) {
      if (!isSame && (!isAtRest(consumer) || queue.isRunning(consumer.id) || !startedWithIt?.(consumer)))
        this.#wake(consumer);
      else if (isRecent) checks.owe(namespace);
    }
  }
}

function essenceOf(key: DigestKey, namespace: string, ref: SourceRef, source: ConfigObject): string {
  const { metadata } = source;
  return key.digest('source', [
    sourceDigest(key, namespace, ref, source, { except: [] }),
    sortedEntries(metadata.annotations).filter(([name]) => name.startsWith(PREFIX)),
    [ignoredByReloader(metadata), markedForSearch(metadata), isHook(metadata)],
    lastDataWrite(metadata).managers,
  ]);
}

/** For any other workload, a source that is back at the state's digest is news too. */
function isAtRest({ facts, lostState, edits, notes }: Served): boolean {
  const isRead = (notes.reading?.edits ?? 0) === edits && !notes.reading?.due;
  return isRead && !facts.pending && !notes.unrecorded && lostState === undefined;
}

/** Tells whether a consumer's state has the digest of what the source holds now. */
function comparer(
  key: DigestKey,
  namespace: string,
  ref: SourceRef,
  source: ConfigObject,
): (consumer: Served) => boolean {
  const digests = new Map<string, string>();
  return ({ stateText, notes: { shadow }, facts }) => {
    const text = shadow || facts.settings.mode.value === 'audit' ? shadow?.text : stateText;
    const { state } = readState(text ? { metadata: { annotations: { [STATE]: text } } } : undefined);
    const entry = state.sources?.[sourceId(ref)];
    const under = entry && keyWithId(key, entry.key ?? state.key);
    if (!under) return false;
    const selection: Selection = 'keys' in entry ? { keys: entry.keys } : { except: entry.except };
    const view = JSON.stringify([under.id, selection]);
    if (!digests.has(view)) digests.set(view, sourceDigest(under, namespace, ref, source, selection));
    return digests.get(view) === entry.digest;
  };
}
