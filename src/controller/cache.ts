// The newest that is known of each workload. Watches say which workloads exist. An answer to a read or a write is
// taken in only where it is newer still, so that nothing overwrites newer news.
import { workloadFacts } from '../engine/peer.ts';
import { contextOf, type WriteContext } from '../engine/write-context.ts';
import { isPrePuller } from '../features/pre-pull/need.ts';
import type { WorkloadFacts } from '../gates/peer.ts';
import type { Namespaces } from '../kube/namespaces.ts';
import { awaitedJobs, type AwaitedJob } from '../model/awaited-jobs.ts';
import { fingerprint, type DigestKey } from '../model/digest.ts';
import { STATE } from '../model/names.ts';
import { controllerOf, type Workload } from '../model/objects.ts';
import type { Settings } from '../model/settings.ts';
import type { SourceRef } from '../model/source.ts';
import { templateHash } from '../model/template.ts';
import { takesChanges } from '../workloads/index.ts';
import type { WorkloadKind } from '../workloads/kind.ts';
import { Consumers } from './consumers.ts';
import type { Notes } from './notes.ts';
import { idOf, namespaceOf, type WorkloadId, type WorkloadRef } from './workload-id.ts';

export interface Tracked extends WorkloadRef {
  id: WorkloadId;
  uid?: string;
  version: number;
  /** Set while its namespace is opted in. */
  served?: Served;
}

export interface Served {
  id: WorkloadId;
  namespace: string;
  facts: WorkloadFacts;
  /** A hash of all but its status: when that differs, the workload was written. */
  written: string;
  template: string;
  /** The ids of the sources that matter to it: those that it follows, and those that its pods need to start. */
  uses: string[];
  /** Set for the few workloads that choose sources by pattern. */
  matches?: (ref: SourceRef) => boolean;
  /** How many writes to those sources have been reported. */
  edits: number;
  prePuller: boolean;
  /** The Jobs that its pods wait for. */
  awaits: AwaitedJob[];
  /** A Job that Evenkeel gave a TTL or skipped, which it must not have done if pods wait for it. */
  editedJob: boolean;
  stateText?: string;
  /** That text, where a replace has removed it while the webhook was away. */
  lostState?: string;
  /** The reconciler's own. They go when the workload goes. */
  readonly notes: Notes;
}

export interface Observation {
  served: Served;
  context: WriteContext;
}

export interface News extends Observation {
  /** As it was before. Undefined at first sight. */
  before?: WorkloadFacts;
  /** More than its status has changed. */
  written: boolean;
  /** `listed` is the leader's first list. */
  from: 'listed' | 'watch' | 'read' | 'write';
}

export interface CacheOptions {
  namespaces: Pick<Namespaces, 'cached'>;
  installation: Settings;
  key: () => DigestKey;
  onNews(news: News): void;
  /** It is deleted, or its namespace has opted out. */
  onLeave(served: Served): void;
}

export class WorkloadCache {
  readonly consumers = new Consumers<Served>();
  readonly #options: CacheOptions;
  readonly #byNamespace = new Map<string, Map<WorkloadId, Tracked>>();

  constructor(options: CacheOptions) {
    this.#options = options;
  }

  get(id: WorkloadId): Tracked | undefined {
    return this.#byNamespace.get(namespaceOf(id))?.get(id);
  }

  /** Those of one namespace, or all. */
  all(namespace?: string): Tracked[] {
    if (namespace !== undefined) return [...(this.#byNamespace.get(namespace)?.values() ?? [])];
    return [...this.#byNamespace.values()].flatMap((others) => [...others.values()]);
  }

  served(namespace?: string): Served[] {
    return this.all(namespace).flatMap(({ served }) => served ?? []);
  }

  /** The workloads that a change can concern, which the gates weigh against each other. */
  peers(namespace?: string): Served[] {
    return this.served(namespace).filter(({ facts }) => takesChanges(facts.kind));
  }

  /** A list is believed even where it goes back in time, as it does after etcd was restored. */
  watched(kind: WorkloadKind, workload: Workload, from: 'listed' | 'relisted' | 'watch'): void {
    const { namespace = '', name = '', uid } = workload.metadata;
    const id = idOf({ kind, namespace, name });
    let tracked = this.get(id);
    if (!tracked || tracked.uid !== uid) {
      this.delete(id);
      tracked = { kind, namespace, name, id, uid, version: 0 };
      const others = this.#byNamespace.get(namespace) ?? new Map<WorkloadId, Tracked>();
      this.#byNamespace.set(namespace, others.set(id, tracked));
    }
    if (from !== 'watch') tracked.version = 0;
    this.#take(tracked, workload, from === 'listed' ? from : 'watch');
  }

  /** Undefined for a workload that is not served. The context is that of the answer, even where it is not the newest. */
  answered(id: WorkloadId, workload: Workload | undefined, from: 'read' | 'write'): Observation | undefined {
    const tracked = this.get(id);
    return workload && tracked && tracked.uid === workload.metadata.uid
      ? this.#take(tracked, workload, from)
      : undefined;
  }

  delete(id: WorkloadId): void {
    const others = this.#byNamespace.get(namespaceOf(id));
    const tracked = others?.get(id);
    others?.delete(id);
    if (others?.size === 0) this.#byNamespace.delete(namespaceOf(id));
    if (tracked) this.unserve(tracked);
  }

  unserve(tracked: Tracked): void {
    const { served } = tracked;
    if (!served) return;
    tracked.served = undefined;
    this.consumers.delete(served);
    this.#options.onLeave(served);
  }

  #take(tracked: Tracked, object: Workload, from: News['from']): Observation | undefined {
    const { namespaces, installation, key } = this.#options;
    const { kind, id, served: known } = tracked;
    const version = Number(object.metadata.resourceVersion);
    const isNewest = !(version < tracked.version);
    if (isNewest) tracked.version = version;
    const namespace = namespaces.cached(tracked.namespace);
    if (!namespace || (object.metadata.deletionTimestamp && takesChanges(kind))) {
      this.unserve(tracked);
      return undefined;
    }
    const request = {
      namespace: tracked.namespace,
      kind,
      object,
      oldObject: object,
      installation,
      key: key(),
    };
    const context = contextOf({ ...request, caller: 'controller', now: Date.now() }, namespace);
    if (!isNewest) return known && { served: known, context };

    const before = known && { ...known };
    const fields = servedFrom(id, context, known);
    const served = (tracked.served = known ? Object.assign(known, fields) : fields);
    this.consumers.update(served, before);
    this.#options.onNews({
      served,
      context,
      from,
      before: before?.facts,
      written: served.written !== before?.written,
    });
    return { served, context };
  }
}

function servedFrom(id: WorkloadId, context: WriteContext, known: Served | undefined): Served {
  const { object, kind, namespace, settings, leftAlone, following, storedState } = context;
  const { generation, labels, annotations } = object.metadata;
  const written = fingerprint([generation, labels, annotations, controllerOf(object)]);
  const same = written === known?.written ? known : undefined;
  const consumes = !leftAlone && takesChanges(kind);
  const facts = workloadFacts(context);
  const uses = consumes ? following.uses().map((use) => use.id) : [];
  const stateText = annotations?.[STATE];
  // A rollout since the loss has made a state of its own. One that was only adopted afresh knows less than the lost one.
  const missesState = consumes && settings.mode.value === 'enforce' && !storedState.rolled;
  return {
    id,
    namespace,
    facts,
    written,
    template: same?.template ?? templateHash(object.spec.template),
    uses: uses.join() === facts.follows.join() ? facts.follows : uses,
    matches: consumes && following.patterns.kinds.length > 0 ? following.patterns.matches : undefined,
    edits: known?.edits ?? 0,
    prePuller: !leftAlone && isPrePuller(kind, object, settings),
    awaits: same?.awaits ?? awaitedJobs(object.spec.template.spec),
    editedJob: storedState.ttl !== undefined || storedState.skipped !== undefined,
    stateText,
    lostState: missesState
      ? (known?.lostState ?? (stateText === undefined ? known?.stateText : undefined))
      : undefined,
    notes: known?.notes ?? { memory: {}, lasting: [] },
  };
}
