// Which workloads pin anything, on every replica, so that the review of any other pod needs no read.
import { EventEmitter } from 'node:events';
import type { CustomInputOptions } from '../controller/custom-inputs.ts';
import { whileServed } from '../kube/custom-resources.ts';
import { fingerprint } from '../model/digest.ts';
import { STATE } from '../model/names.ts';
import type { KubeObject } from '../model/objects.ts';
import { pinnedIn } from '../model/pins.ts';
import { readState } from '../model/state.ts';
import type { WorkloadKind } from '../workloads/kind.ts';
import { PINNED_KINDS, type WorkloadName } from './revision-of.ts';

/** Emits `change` when a pinned workload has another pod template or other config. */
export class PinnedWorkloads extends EventEmitter<{ change: [WorkloadName] }> {
  /** By `NAMESPACE/NAME`: a hash of what it pins, or nothing. */
  readonly #known = new Map(PINNED_KINDS.map((kind) => [kind, new Map<string, string>()]));

  constructor(options: CustomInputOptions & { signal: AbortSignal }) {
    super();
    const { watches, only = [undefined] } = options;
    for (const [kind, known] of this.#known) {
      const start = (signal: AbortSignal): Promise<unknown> =>
        Promise.all(
          only.map(
            (scope) =>
              watches.start({
                resource: kind,
                namespace: scope,
                metadataOnly: true,
                signal,
                onChange: (workload) => this.#seen(kind, known, workload),
                onDelete: ({ namespace, name }) => known.delete(`${namespace}/${name}`),
              }).synced,
          ),
        );
      if (kind.custom) void whileServed({ ...options, resource: kind, start, gone: () => known.clear() });
      else void start(options.signal);
    }
  }

  /** One that the watch has not reported yet may. */
  mayPin({ kind, namespace, name }: WorkloadName): boolean {
    return this.#known.get(kind)?.get(`${namespace}/${name}`) !== '';
  }

  *pinned(): Generator<WorkloadName> {
    for (const [kind, known] of this.#known)
      for (const [id, pins] of known) {
        const [namespace = '', name = ''] = id.split('/');
        if (pins) yield { kind, namespace, name };
      }
  }

  #seen(kind: WorkloadKind, known: Map<string, string>, workload: KubeObject): void {
    const { namespace = '', name = '', annotations, uid } = workload.metadata;
    const id = `${namespace}/${name}`;
    // One that borrows its pod template has its state on the lender.
    if (annotations?.[STATE] === undefined && 'templateFrom' in kind) return void known.delete(id);
    const { state } = readState(workload);
    const pinsAny = [state, ...(state.earlier ?? [])].some((revision) => pinnedIn(revision).length > 0);
    const pins = pinsAny ? fingerprint([uid, state.template, state.sources]) : '';
    if (known.get(id) === pins) return;
    known.set(id, pins);
    if (pins) this.emit('change', { kind, namespace, name });
  }
}
