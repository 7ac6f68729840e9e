// Assesses workloads from the cache, with no request. A whole namespace is gone through whenever anything in it
// has changed, and from time to time besides, so that no lost wake-up lasts.
import { assess } from '../assess/assess.ts';
import { peerOf } from '../assess/rollout.ts';
import { sighter } from '../assess/sightings.ts';
import type { Assessment, Sighting } from '../assess/snapshot.ts';
import type { Peer } from '../gates/peer.ts';
import type { Namespaces } from '../kube/namespaces.ts';
import { RESOURCES } from '../kube/resources.ts';
import type { Watches } from '../kube/watches.ts';
import type { Pod, Strings } from '../model/objects.ts';
import {
  refusalIn,
  REFUSALS,
  summaryOf,
  type PodSummary,
  type Refusal,
  type RefusalEvent,
} from '../model/pod-summary.ts';
import type { Log } from '../telemetry/log.ts';
import type { Announcer } from './announcer.ts';
import type { Served, WorkloadCache } from './cache.ts';
import { NamespaceWatch } from './namespace-watch.ts';
import { WorkQueue } from './queue.ts';
import { RateLimit } from './rate-limit.ts';
import type { WorkloadId } from './workload-id.ts';

export interface AssessorOptions {
  cache: WorkloadCache;
  announcer: Pick<Announcer, 'assessed'>;
  /** The reconciler's. */
  queue: Pick<WorkQueue<WorkloadId>, 'add' | 'isRunning'>;
  namespaces: Pick<Namespaces, 'cached'>;
  watches: Watches;
  homeAnnotations: () => Strings;
  helmWaitMs: number;
  rolloutsPerMinute: number;
  log: Log;
  signal: AbortSignal;
}

/** A namespace at one moment. */
export interface View {
  sight(served: Served): Sighting;
  peers(): Peer[];
  /** Call it once the workload's memory has changed. */
  update(served: Served): void;
}

const RESYNC_MS = 15_000;
/** A namespace rests between two passes for about ten times as long as one takes. Each wait looks at every peer. */
const REST_MS = { least: 5, each: 0.2, eachPair: 0.0005 };

export class Assessor {
  readonly #options: AssessorOptions;
  readonly #rate: RateLimit;
  readonly #passes: WorkQueue<string>;
  readonly #restMs = new Map<string, number>();
  readonly #pods: NamespaceWatch<Pod, PodSummary>;
  readonly #refusals: NamespaceWatch<RefusalEvent, Refusal>;

  constructor(options: AssessorOptions) {
    this.#options = options;
    this.#rate = new RateLimit(options.rolloutsPerMinute);
    const work = async (namespace: string): Promise<void> => this.#pass(namespace);
    this.#passes = new WorkQueue({ ...options, name: 'assessment', concurrency: 1, work });
    const watching = { ...options, onChange: (namespace: string) => this.wake(namespace) };
    this.#pods = new NamespaceWatch({ ...watching, resource: RESOURCES.Pod, reduce: summaryOf });
    this.#refusals = new NamespaceWatch({
      ...watching,
      ...REFUSALS,
      resource: RESOURCES.Event,
      reduce: refusalIn,
    });
  }

  /** Something in the namespace has changed. */
  wake(namespace: string): void {
    this.#passes.add(namespace, this.#restMs.get(namespace) ?? REST_MS.least);
  }

  left({ facts, notes, namespace }: Served): void {
    this.#rate.wait(facts, false);
    if (notes.memory.starting) this.#rate.cancelled();
    this.wake(namespace);
  }

  view(namespace: string): View {
    const all = this.#options.cache.peers(namespace);
    const workloads = all.map(({ facts }) => facts);
    const sightOf = sighter({
      workloads,
      pods: this.#pods.of(namespace),
      refusals: this.#refusals.of(namespace),
    });
    const sight = ({ facts, notes, edits }: Served): Sighting => {
      const { pods, ...sighting } = sightOf(facts);
      // One that cannot be read at all must not hold up the others for a change that nobody has made.
      const unread = notes.reading?.edits !== edits && (edits > 0 || !notes.failure);
      const hidden = [...(notes.deleted ?? []), ...(notes.reload?.foreign ?? [])];
      return {
        ...sighting,
        unread,
        pods: pods?.filter(({ metadata }) => !hidden.includes(metadata.uid ?? '')),
      };
    };
    const peerFor = (served: Served): Peer => peerOf(sight(served), served.notes.memory, Date.now());
    let peers: Peer[] | undefined;
    return {
      sight,
      peers: () => (peers ??= all.map(peerFor)),
      update(served) {
        if (peers && all.includes(served)) peers[all.indexOf(served)] = peerFor(served);
      },
    };
  }

  /**
   * Assesses one workload, and remembers the answer. A restart that passes the gates takes its place at once, with
   * nothing awaited in between, or two could take the same one. `acting` is for the reconciler, which goes on to act.
   */
  assess(served: Served, { view = this.view(served.namespace), acting = false } = {}): Assessment {
    const { namespaces, homeAnnotations, helmWaitMs } = this.#options;
    const { notes, facts, namespace } = served;
    const now = Date.now();
    const assessment = assess(
      {
        ...view.sight(served),
        peers: () => view.peers(),
        reading: notes.reading?.rolledAt === facts.rolled?.at ? notes.reading : undefined,
        failure: notes.failure?.ofDelivery,
        reloading: notes.reload?.busy && notes.reload.of === facts.rolled?.at,
        namespaceAnnotations: namespaces.cached(namespace)?.metadata.annotations ?? {},
        homeAnnotations: homeAnnotations(),
        helmWaitMs,
        rate: this.#rate,
      },
      notes.memory,
      now,
    );
    const { state, waiting, action, memory } = assessment;
    const starting = action?.do === 'deliver' && (acting || !notes.failure);
    this.#rate.wait(facts, waiting?.reason === 'rate');
    if (starting && !notes.memory.starting) this.#rate.started(facts, now);
    if (!starting && notes.memory.starting) this.#rate.cancelled();
    notes.memory = { ...memory, starting };
    notes.assessment = { state, waiting };
    view.update(served);
    return assessment;
  }

  /** Tells operators how the workload stands, and has the reconciler come for whatever is to be done. */
  follow(served: Served, assessment: Assessment): void {
    const { announcer, queue } = this.#options;
    const { action, readAt } = assessment;
    announcer.assessed(served, assessment);
    if (served.notes.failure) return;
    if (action) queue.add(served.id);
    else if (readAt !== undefined) queue.add(served.id, Math.max(1, readAt - Date.now()));
  }

  #pass(namespace: string): void {
    const { cache, queue } = this.#options;
    const view = this.view(namespace);
    const sinceOf = ({ notes }: Served): number => notes.memory.waiting?.since ?? 0;
    // Whoever has waited longest gets the first place that comes free.
    const all = cache.peers(namespace).sort((a, b) => sinceOf(a) - sinceOf(b));
    const assessments = all
      .filter(({ id, notes }) => !queue.isRunning(id) && (notes.reading ?? notes.failure))
      .map((served) => {
        const before = served.notes.memory.waiting;
        const assessment = this.assess(served, { view });
        this.follow(served, assessment);
        // Those that came earlier in this pass may have been waiting for it.
        return { ...assessment, moved: assessment.memory.waiting?.reason !== before?.reason };
      });
    const isBusy = all.some(({ id, notes }) => queue.isRunning(id) && notes.memory.waiting);
    const watching = [
      this.#pods.need(namespace, isBusy || assessments.some(({ needsPods }) => needsPods)),
      this.#refusals.need(
        namespace,
        all.some(({ facts }) => facts.progress.refusal === null && facts.rolled),
      ),
    ];
    const waits = assessments.filter(({ waiting }) => waiting).length;
    const restMs = REST_MS.least + all.length * (REST_MS.each + waits * REST_MS.eachPair);
    if (all.length === 0 && !watching.includes(true)) return void this.#restMs.delete(namespace);
    this.#restMs.set(namespace, restMs);
    const now = Date.now();
    const nextIn = assessments.reduce(
      (least, { againAt = Infinity, moved }) => Math.min(least, moved ? 0 : againAt - now),
      RESYNC_MS,
    );
    this.#passes.add(namespace, Math.max(restMs, nextIn));
  }
}
