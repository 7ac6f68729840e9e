// The controller, for one term as leader. Watches bring the cache up to date and put keys on the queues, and that is
// all that they do. The assessor says how each workload stands, and the reconciler acts on it.
import { withEnd } from '../assess/pace.ts';
import { SETTLE_MS } from '../gates/settling.ts';
import type { KubeClient } from '../kube/client.ts';
import type { Term } from '../kube/lease.ts';
import type { Namespaces } from '../kube/namespaces.ts';
import type { Nodes } from '../kube/nodes.ts';
import type { PodCalls } from '../kube/pod-calls.ts';
import type { RecordStore } from '../kube/records.ts';
import type { Watches } from '../kube/watches.ts';
import type { DigestKey } from '../model/digest.ts';
import type { FactReader } from '../model/facts.ts';
import type { Strings, Workload } from '../model/objects.ts';
import type { ClusterReader } from '../model/resource.ts';
import type { Settings } from '../model/settings.ts';
import type { SourceRef } from '../model/source.ts';
import type { Notifier } from '../notify/notifier.ts';
import type { Log } from '../telemetry/log.ts';
import type { Metrics } from '../telemetry/metrics.ts';
import { takesChanges } from '../workloads/index.ts';
import type { WorkloadKind } from '../workloads/kind.ts';
import { Announcer, subjectOf } from './announcer.ts';
import { Assessor } from './assessor.ts';
import { WorkloadCache, type News, type Served } from './cache.ts';
import { Checks } from './checks.ts';
import { Events } from './events.ts';
import { failureEvent, FAILURES_BEFORE_WARNING, mayLast } from './failures.ts';
import { watchInputs, type Inputs } from './inputs.ts';
import { OutageProbe } from './outage-probe.ts';
import { PullRecorder } from './pull-recorder.ts';
import { WorkQueue } from './queue.ts';
import { Reconciler } from './reconciler.ts';
import { Reloads } from './reloads.ts';
import { RunRecorder } from './run-recorder.ts';
import { Scans } from './scans.ts';
import { SourceFilter } from './source-filter.ts';
import { idOf, namespaceOf, type WorkloadId, type WorkloadRef } from './workload-id.ts';

export interface ControllerOptions {
  client: KubeClient;
  podCalls?: PodCalls;
  watches: Watches;
  reader: FactReader;
  cluster: ClusterReader;
  records: RecordStore;
  namespaces: Namespaces;
  nodes: Nodes;
  /** Evenkeel's own namespace. */
  home: string;
  /** The namespaces to watch, where it may not watch all. */
  only?: string[];
  kinds: WorkloadKind[];
  installation: Settings;
  homeAnnotations: () => Strings;
  key: () => DigestKey;
  rolloutsPerMinute: number;
  helmWaitMs: number;
  notifier?: Notifier;
  log: Log;
  metrics: Metrics;
}

const RECONCILIATIONS_AT_ONCE = 8;
const PODS_SETTLE_MS = 3000;
/** Kubernetes' times are cut to whole seconds, and the last leader may have had writes under way. */
const HANDOVER_SLACK_MS = 2000;

export class Controller implements Inputs {
  readonly workloads: WorkloadCache;
  readonly #namespaces: Namespaces;
  readonly #queue: WorkQueue<WorkloadId>;
  readonly #assessor: Assessor;
  readonly #announcer: Announcer;
  readonly #sources: SourceFilter;
  readonly #runs: RunRecorder;
  readonly #pulls: PullRecorder;
  readonly #scans: Scans;

  /** Runs until the term ends. */
  constructor(given: ControllerOptions, { signal, unattendedSince }: Term) {
    const cache = new WorkloadCache({
      ...given,
      onNews: (news) => this.#seen(news),
      onLeave: (served) => this.#left(served),
    });
    const options = { ...given, cache, signal, since: unattendedSince - HANDOVER_SLACK_MS };
    const events = new Events(options);
    const checks = new Checks({
      ...options,
      events,
      uidOf: (namespace) => given.namespaces.cached(namespace)?.metadata.uid,
      isUpToDate: (namespace) =>
        ![...given.watches.health().values()].includes(false) && this.#hasRead(namespace),
    });
    const announcer = new Announcer({ ...options, events, checks });
    const probe = new OutageProbe({ ...options, onEnd: () => queue.retryNow() });
    const queue: WorkQueue<WorkloadId> = new WorkQueue<WorkloadId>({
      ...options,
      name: 'reconciliation',
      concurrency: RECONCILIATIONS_AT_ONCE,
      tenantOf: namespaceOf,
      lasts: mayLast,
      async work(id) {
        const tracked = cache.get(id);
        // Nothing waits for a list here, or a namespace that cannot be listed would hold up the others.
        if (tracked && lists.cover(tracked.namespace)) await reconciler.reconcile(tracked);
      },
      onFailure(id, error, failures) {
        if (failures < FAILURES_BEFORE_WARNING) return;
        void probe.suspect();
        const served = cache.get(id)?.served;
        const event = served && failureEvent(served, error, failures);
        if (event) events.emit(subjectOf(served.facts), event, failures);
      },
    });
    const assessor = new Assessor({ ...options, announcer, queue });
    const reconciler = new Reconciler({
      ...options,
      reader: withCachedAwaiters(given.reader, cache),
      assessor,
      announcer,
      reloads: new Reloads({ ...options, events, wake: (namespace) => assessor.wake(namespace) }),
      queue,
    });
    this.workloads = cache;
    this.#namespaces = given.namespaces;
    this.#queue = queue;
    this.#assessor = assessor;
    this.#announcer = announcer;
    this.#pulls = new PullRecorder(options);
    this.#runs = new RunRecorder({ ...options, announcer });
    this.#scans = new Scans(signal);
    this.#sources = new SourceFilter({ ...options, queue, checks });
    // The first lists restore the slots, and mark the point from which no edit is missed.
    const lists = watchInputs(given, this, signal);
    this.#runs.sweep();
  }

  #seen(news: News): void {
    const { served, context, written, from, before } = news;
    const { id, namespace, facts } = served;
    if (written) this.#announcer.written(news, () => this.#assessor.view(namespace).sight(served).facts);
    this.#runs.observe(context, from === 'listed');
    if (served.prePuller) this.#pulls.observe(context);
    else if (before) this.#pulls.release(facts.uid ?? '');
    if (from === 'listed') return;
    this.#assessor.wake(namespace);
    if (written && served.awaits.length > 0)
      this.#scan('awaited Jobs', namespace, ({ editedJob }) => editedJob);
    if (from === 'read') return;
    // A write that the webhook missed is adopted here, and so is an edit that raced with it.
    if (written && this.#needsLook(served)) this.#queue.add(id, SETTLE_MS);
    else if (withEnd(facts.kind, facts.progress, facts.rolled) !== facts.rolled) this.#queue.add(id);
    // Somebody may have replaced the pods by hand, which ends a wait.
    else if (facts.progress.finished && served.notes.assessment?.waiting?.event)
      this.#queue.add(id, PODS_SETTLE_MS);
  }

  #left(served: Served): void {
    if (served.prePuller) this.#pulls.release(served.facts.uid ?? '');
    this.#runs.forget(served.facts.uid);
    this.#assessor.left(served);
  }

  #hasRead(namespace: string): boolean {
    const isRead = ({ edits, notes }: Served): boolean =>
      notes.reading?.edits === edits && (!notes.reading.due || notes.reading.surroundings !== undefined);
    return this.#sources.isIdle(namespace) && this.workloads.peers(namespace).every(isRead);
  }

  workloadChanged(kind: WorkloadKind, workload: Workload, from: 'listed' | 'relisted' | 'watch'): void {
    const { namespace = '', name = '', uid } = workload.metadata;
    const known = this.workloads.get(idOf({ kind, namespace, name }));
    if (known && known.uid !== uid) this.workloadDeleted(known, undefined);
    this.workloads.watched(kind, workload, from);
  }

  workloadDeleted(ref: WorkloadRef, last: Workload | undefined): void {
    const id = idOf(ref);
    // A TTL of 0 can delete a Job before it was seen to finish.
    if (last && !takesChanges(ref.kind)) this.workloads.watched(ref.kind, last, 'watch');
    const tracked = this.workloads.get(id);
    if (tracked && this.#runs.knows(tracked.uid)) this.#runs.deleted(tracked, last, Date.now());
    this.workloads.delete(id);
    this.#queue.forget(id);
  }

  /** A namespace, or with none the cluster, has been listed for the first time. */
  listed(namespace?: string): void {
    const all = this.workloads.served(namespace);
    const awaiting = new Set(all.filter(({ awaits }) => awaits.length > 0).map((served) => served.namespace));
    for (const served of all) if (this.#needsLook(served, awaiting)) this.#queue.addInBackground(served.id);
  }

  /** Every state is taken again under a new key. */
  keyChanged(): void {
    this.listed();
  }

  /** A finished Job has nothing left to decide, unless a TTL has to be taken back. `awaiting` are the namespaces where pods wait for Jobs. */
  #needsLook({ facts, namespace, editedJob }: Served, awaiting?: Set<string>): boolean {
    if (takesChanges(facts.kind)) return true;
    const mayBeAwaited = (): boolean =>
      awaiting?.has(namespace) ?? this.workloads.served(namespace).some(({ awaits }) => awaits.length > 0);
    return (
      !facts.leftAlone &&
      (!facts.progress.finished || (editedJob && (this.#runs.knows(facts.uid) || mayBeAwaited())))
    );
  }

  sourceChanged(namespace: string, ref: SourceRef, version?: string): void {
    this.#sources.written(namespace, ref, version);
  }

  releaseChanged(namespace: string, ended: boolean): void {
    if (ended) this.#runs.sweep(namespace);
    // A release may be stored in any namespace. One that is being read just now may be missing this news.
    this.#scan('releases', undefined, ({ id, notes: { memory } }) => {
      return (
        memory.waiting !== undefined &&
        (memory.waiting.reason.startsWith('release-') || this.#queue.isRunning(id))
      );
    });
  }

  namespaceChanged(namespace: string): void {
    const optedIn = this.#namespaces.cached(namespace) !== undefined;
    for (const tracked of this.workloads.all(namespace)) {
      if (optedIn) this.#queue.addInBackground(tracked.id);
      else this.workloads.unserve(tracked);
    }
  }

  pullsMayBeNeeded(): void {
    this.#scan('pulls', undefined, ({ prePuller }) => prePuller, SETTLE_MS / 4);
  }

  /** Queues those of a namespace's workloads, or the cluster's, that `choose` picks. */
  #scan(name: string, namespace: string | undefined, choose: (served: Served) => boolean, delayMs = 0): void {
    this.#scans.run(`${name}/${namespace ?? ''}`, () => {
      const all = this.workloads.served(namespace);
      for (const { id } of all.filter(choose)) this.#queue.add(id, delayMs);
      return all.length;
    });
  }
}

/** The controller has seen every workload, so it need not list them to know who waits for a Job. */
function withCachedAwaiters(reader: FactReader, cache: WorkloadCache): FactReader {
  const awaiters: FactReader['awaiters'] = async (namespace) =>
    cache.served(namespace).map(({ facts, awaits }) => ({ title: facts.title, awaits }));
  return new Proxy(reader, {
    get(target, name: keyof FactReader) {
      const member = name === 'awaiters' ? awaiters : target[name];
      return typeof member === 'function' ? member.bind(target) : member;
    },
  });
}
