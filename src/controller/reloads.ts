// Carries out the steps of reloads. A program may take a minute to answer, so no worker of the reconciler waits here.
import { setTimeout as sleep } from 'node:timers/promises';
import { reloadPod, type PodConnection, type ReloadOrder } from '../delivery/reload.ts';
import { reloadTargets } from '../engine/reload-targets.ts';
import type { ReloadStep } from '../gates/peer.ts';
import { messageOf } from '../model/errors.ts';
import type { FactReader } from '../model/facts.ts';
import { sentence } from '../model/messages.ts';
import { callIn } from '../model/pod-reload.ts';
import type { PodSummary } from '../model/pod-summary.ts';
import { deliveredBy } from '../model/rollout-messages.ts';
import { printState, type Rolled } from '../model/state.ts';
import type { Metrics } from '../telemetry/metrics.ts';
import { subjectOf } from './announcer.ts';
import { record, type BookkeepingOptions } from './bookkeeping.ts';
import type { EventSink } from './events.ts';
import { FAILURES_BEFORE_WARNING } from './failures.ts';
import type { Notes } from './notes.ts';
import type { Look } from './reading.ts';

export interface ReloadsOptions extends BookkeepingOptions, Partial<Pick<PodConnection, 'podCalls'>> {
  reader: FactReader;
  events: EventSink;
  metrics: Pick<Metrics, 'reloadCalls'>;
  /** A step has ended. */
  wake(namespace: string): void;
}

type Run = NonNullable<Notes['reload']>;

/** After a step, the watches get a moment to bring its news. It doubles while steps achieve nothing. */
const REST_MS = { least: 100, most: 30_000 };

export class Reloads {
  readonly #options: ReloadsOptions;

  constructor(options: ReloadsOptions) {
    this.#options = options;
  }

  start(look: Look, step: ReloadStep): void {
    const { notes, namespace, facts } = look.served;
    const { rolled } = look.context.storedState;
    if (!rolled?.reload || rolled.at !== facts.rolled?.at) return;
    const run: Run = notes.reload?.of === rolled.at ? notes.reload : { of: rolled.at, idle: 0, foreign: [] };
    notes.reload = Object.assign(run, { busy: true });
    const work =
      'pods' in step ? this.#call(look, rolled, step.pods, run) : this.#end(look, rolled, step.endedAt);
    void work
      .catch((error: unknown) => this.#failed(look, run, error))
      .then(async (achieved) => {
        run.idle = achieved ? 0 : run.idle + 1;
        const restMs = Math.min(REST_MS.least * 2 ** run.idle, REST_MS.most);
        await sleep(restMs, undefined, { ref: false });
        run.busy = false;
        this.#options.wake(namespace);
      });
  }

  async #call({ served, context }: Look, rolled: Rolled, pods: PodSummary[], run: Run): Promise<boolean> {
    const { reader, cache, metrics, podCalls } = this.#options;
    const { facts, namespace, edits } = served;
    const call = callIn(context.settings);
    const targetsIn = await reloadTargets(context, reader);
    if (!call || !targetsIn || !podCalls) return false;
    const borrowers = cache.peers(namespace).filter((peer) => peer.facts.loan?.lender === facts.title);
    const order: ReloadOrder = {
      owners: [facts, ...borrowers.map((peer) => peer.facts)],
      of: rolled.at,
      since: rolled.reload?.since ?? rolled.at,
      call,
      targetsIn,
      holds: () => served.edits === edits && served.facts.rolled?.at === rolled.at,
    };
    const steps = pods.map(async (pod) => {
      const result = await reloadPod(pod, order, { ...this.#options, podCalls });
      if (result === 'foreign') run.foreign.push(pod.metadata.uid ?? '');
      else if (result !== 'waiting') metrics.reloadCalls.inc({ result });
      return result;
    });
    await Promise.allSettled(steps);
    return (await Promise.all(steps)).some((result) => result !== 'waiting');
  }

  /** Once the state says so, nobody has to look at the pods for it again. */
  async #end(look: Look, rolled: Rolled, ended: number): Promise<boolean> {
    const { served, context } = look;
    const text = `${context.title} has reloaded: its pods have the change to ${deliveredBy(rolled)}`;
    if (served.facts.progress.wanted > 0 && callIn(context.settings))
      this.#options.events.emit(subjectOf(served.facts), { reason: 'ConfigReloaded', text }, rolled.at);
    const reload = { ...rolled.reload, ended, since: undefined, expires: undefined };
    const betterState = printState({ ...context.storedState, rolled: { ...rolled, reload } }, undefined);
    await record({ ...look, betterState }, this.#options);
    return served.facts.rolled?.reload?.ended !== undefined;
  }

  #failed({ served: { facts } }: Look, { of, idle }: Run, error: unknown): false {
    const text = sentence({
      what: `${facts.title} is not finishing its reload`,
      why: `Evenkeel keeps trying, but ${messageOf(error)}`,
      advice: 'To find the cause, run: evenkeel doctor',
    });
    if (idle >= FAILURES_BEFORE_WARNING && !this.#options.signal.aborted)
      this.#options.events.emit(subjectOf(facts), { reason: 'DeliveryFailed', text }, of);
    return false;
  }
}
