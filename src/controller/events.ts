import { LRUCache } from 'lru-cache';
import { hasStatus, type KubeClient } from '../kube/client.ts';
import { pathOf, RESOURCES } from '../kube/resources.ts';
import { fingerprint } from '../model/digest.ts';
import { EVENT_TYPES, type LastingEvent, type WorkloadEvent } from '../model/event-reasons.ts';
import { WAIT_LABEL, waitMetadata } from '../model/published-wait.ts';
import type { Notifier } from '../notify/notifier.ts';
import type { Log } from '../telemetry/log.ts';
import { WorkQueue } from './queue.ts';

/** The workload that an Event is about, and the channel that hears of it. */
export interface EventSubject {
  apiVersion: string;
  kind: string;
  namespace: string;
  name: string;
  uid?: string;
  channel: string;
}

export interface EventSink {
  /** `occasion` tells this Event from an earlier one with the same words. False if it was said already. */
  emit(subject: EventSubject, event: WorkloadEvent, occasion: unknown): boolean;
  /** The same, but an Event that exists gets a new time and this count, so that it does not expire. */
  refresh(subject: EventSubject, event: LastingEvent, occasion: unknown, count: number): void;
  /** Takes the label off a wait's Event, which stays as a record. */
  endWait(subject: EventSubject, event: LastingEvent, occasion: unknown): void;
}

export interface EventsOptions {
  client: KubeClient;
  log: Log;
  notifier?: Pick<Notifier, 'notify'>;
  signal: AbortSignal;
}

interface Pending {
  subject: EventSubject;
  event: LastingEvent;
  at: number;
  /** Set for a refresh. */
  count?: number;
  /** The Event itself needs no write. */
  stored?: boolean;
  ended?: boolean;
}

const MAX_MESSAGE = 1024;
const MAX_REMEMBERED = 5000;

/** An Event's name follows from what it says, so that neither a retry nor the next leader repeats it. */
export class Events implements EventSink {
  readonly #options: EventsOptions;
  readonly #said = new LRUCache<string, true>({ max: MAX_REMEMBERED });
  readonly #pending = new LRUCache<string, Pending>({ max: MAX_REMEMBERED });
  readonly #queue: WorkQueue<string>;

  constructor(options: EventsOptions) {
    this.#options = options;
    const work = async (name: string): Promise<void> => {
      const pending = this.#pending.get(name);
      if (pending && !pending.stored) await this.#write(name, pending);
      if (pending?.ended) {
        const path = pathOf(RESOURCES.Event, pending.subject.namespace, name);
        await this.#request('PATCH', path, { metadata: { labels: { [WAIT_LABEL]: null } } });
      }
      if (this.#pending.get(name) === pending) this.#pending.delete(name);
    };
    this.#queue = new WorkQueue({ ...options, name: 'event', concurrency: 2, work });
  }

  emit(subject: EventSubject, event: WorkloadEvent, occasion: unknown): boolean {
    const name = nameOf(subject, event, occasion);
    if (this.#said.get(name)) return false;
    this.#send(name, { subject, event, at: Date.now() });
    return true;
  }

  refresh(subject: EventSubject, event: LastingEvent, occasion: unknown, count: number): void {
    this.#send(nameOf(subject, event, occasion), { subject, event, at: Date.now(), count });
  }

  endWait(subject: EventSubject, event: LastingEvent, occasion: unknown): void {
    const name = nameOf(subject, event, occasion);
    const pending = this.#pending.get(name) ?? { subject, event, at: Date.now(), stored: true };
    this.#pending.set(name, { ...pending, ended: true });
    this.#queue.add(name);
  }

  #send(eventName: string, pending: Pending): void {
    const { kind, namespace, name } = pending.subject;
    const { reason, text } = pending.event;
    const level = EVENT_TYPES[reason] === 'Warning' ? 'warn' : 'info';
    if (!this.#said.get(eventName)) this.#options.log[level]({ kind, namespace, name, reason }, text);
    this.#said.set(eventName, true);
    this.#pending.set(eventName, pending);
    this.#queue.add(eventName);
  }

  async #write(eventName: string, { subject, event, at, count }: Pending): Promise<void> {
    const { channel, ...involvedObject } = subject;
    const { namespace, kind, name } = subject;
    const { reason, text, wait } = event;
    const type = EVENT_TYPES[reason];
    const lastTimestamp = new Date(at).toISOString();
    const metadata = { name: eventName, ...(wait && waitMetadata(wait, at)) };
    const isRepeat = count !== undefined && count > 1;
    const update = (): Promise<number> =>
      this.#request('PATCH', pathOf(RESOURCES.Event, namespace, eventName), {
        metadata,
        lastTimestamp,
        message: text.slice(0, MAX_MESSAGE),
        count: isRepeat ? count : undefined,
      });

    if (isRepeat && (await update()) !== 404) return;
    const status = await this.#request('POST', pathOf(RESOURCES.Event, namespace), {
      metadata,
      involvedObject,
      type,
      reason,
      message: text.slice(0, MAX_MESSAGE),
      source: { component: 'evenkeel' },
      reportingComponent: 'evenkeel',
      firstTimestamp: lastTimestamp,
      lastTimestamp,
      count: count ?? 1,
    });
    if (status === 409 && count !== undefined) await update();
    // An Event that exists was notified by whoever made it, which may have been the last leader.
    if (status !== 409 && !isRepeat && (type === 'Warning' || reason === 'ConfigChanged'))
      this.#options.notifier?.notify(channel, { reason, namespace, kind, name, message: text });
  }

  /** Throws only where another try could help: not if the namespace is going, or has a quota. */
  async #request(method: 'POST' | 'PATCH', path: string, body: object): Promise<number> {
    try {
      await this.#options.client.request(method, path, { body });
      return 200;
    } catch (error) {
      const status = [403, 404, 409, 422].find((final) => hasStatus(error, final));
      if (status === undefined) throw error;
      return status;
    }
  }
}

function nameOf(
  { name, uid }: EventSubject,
  { reason, text, topic = text }: LastingEvent,
  occasion: unknown,
): string {
  const prefix = name.slice(0, 200).replace(/[.-]+$/, '');
  return `${prefix}.${fingerprint([uid, reason, topic, occasion]).slice(0, 16)}`;
}
