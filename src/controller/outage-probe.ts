// A workload that the webhook's matchConditions exclude fails exactly as all do in an outage. So each backs off for
// minutes, and one dry run at a time, of a workload that the webhook has answered for before, finds an outage's end.
import { pause } from '../kube/backoff.ts';
import type { KubeClient } from '../kube/client.ts';
import { sendErrand } from '../kube/empty-patch.ts';
import { TRIAL } from '../model/errands.ts';
import type { Served, WorkloadCache } from './cache.ts';
import { outagePauseMs } from './retry.ts';
import type { WorkloadId } from './workload-id.ts';

export interface OutageProbeOptions {
  client: Pick<KubeClient, 'request'>;
  cache: Pick<WorkloadCache, 'get' | 'peers'>;
  onEnd: () => void;
  signal: AbortSignal;
}

export class OutageProbe {
  readonly #options: OutageProbeOptions;
  #probing = false;
  /** The workload that last got an answer. */
  #witness: WorkloadId | undefined;
  #turn = 0;

  constructor(options: OutageProbeOptions) {
    this.#options = options;
  }

  /** Something keeps failing, and the cause may be an outage. */
  async suspect(): Promise<void> {
    if (this.#probing) return;
    this.#probing = true;
    const { onEnd, signal } = this.#options;
    const since = Date.now();
    let answer = await this.#ask();
    const outage = answer === 'silent';
    while (answer === 'silent' && !signal.aborted) {
      await pause(outagePauseMs(Date.now() - since), signal);
      answer = await this.#ask();
    }
    if (outage) onEnd();
    // Many failures at once share one answer.
    else await pause(outagePauseMs(0), signal);
    this.#probing = false;
  }

  async #ask(): Promise<'answered' | 'silent' | 'nobody to ask'> {
    const witness = this.#nextWitness();
    if (!witness) return 'nobody to ask';
    const { client, signal } = this.#options;
    const answer = sendErrand(client, witness.facts, TRIAL, { dryRun: true, signal });
    const answered = await answer.then(Boolean, () => false);
    this.#witness = answered ? witness.id : undefined;
    return answered ? 'answered' : 'silent';
  }

  /** After a silence another is asked, since this one may itself have been excluded. */
  #nextWitness(): Served | undefined {
    const { cache } = this.#options;
    const last = this.#witness && cache.get(this.#witness)?.served;
    if (last) return last;
    const known = cache.peers().filter(({ stateText }) => stateText);
    const sound = known.filter(({ notes }) => !notes.failure);
    const witnesses = sound.length > 0 ? sound : known;
    // A long stride, since neighbours are in one namespace and likely to be excluded together.
    return witnesses[(this.#turn++ * 7919) % witnesses.length];
  }
}
