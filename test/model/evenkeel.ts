// The real webhook and the real controller, as one replica that talks to the API server in memory.
import { once } from 'node:events';
import type { IncomingMessage } from 'node:http';
import { Readable } from 'node:stream';
import type { ReviewRequest } from '../../src/admission/review.ts';
import { KubeClient } from '../../src/kube/client.ts';
import type { Transport } from '../../src/kube/transport.ts';
import { assemble, type Assembly, type AssemblyOptions } from '../../src/server/assemble.ts';
import { serveFlags } from '../../src/server/flags.ts';
import { Metrics } from '../../src/telemetry/metrics.ts';
import { ApiError } from '../support/index.ts';
import type { ApiServer } from './api-server.ts';

export const HOME = 'evenkeel-system';
export const ACCOUNT = `system:serviceaccount:${HOME}:evenkeel`;

const MAX_CALLS_IN_10_SECONDS = 2500;

export class MemoryEvenkeel {
  /** False is a webhook that fails open, beside a controller that runs on. */
  reachable = true;
  /** What it logged as an error, and each review that it gave up on. */
  readonly errors: string[] = [];
  /** What answers its calls to pods, from its next start on. */
  podCalls: AssemblyOptions['podCalls'];

  readonly #server: ApiServer;
  readonly #flags: AssemblyOptions['flags'];
  #process: AbortController | undefined;
  #replica: Assembly | undefined;
  #term: AbortController | undefined;
  #unattendedSince = 0;
  #calls = { since: 0, count: 0 };

  constructor(server: ApiServer, flags: string[]) {
    this.#server = server;
    this.#flags = serveFlags()
      .parse([`--namespace=${HOME}`, ...flags], { from: 'user' })
      .opts();
    server.reviewsPods = this.#flags.pinConfig;
  }

  get running(): boolean {
    return this.#process !== undefined;
  }

  /** Starts whatever is not running. */
  async start(): Promise<void> {
    if (!this.#process) this.#replica = await this.#boot((this.#process = new AbortController()).signal);
    if (this.#term) return;
    this.#term = new AbortController();
    this.#replica!.lead({ signal: this.#term.signal, unattendedSince: this.#unattendedSince });
  }

  /** The webhook answers on, as while another replica waits for the Lease. */
  stopLeading(): void {
    if (this.#term) this.#unattendedSince = Date.now();
    this.#term?.abort();
    this.#term = undefined;
  }

  /** All that it had in memory is lost. */
  stop(): void {
    this.stopLeading();
    this.#process?.abort();
    this.#process = this.#server.webhook = undefined;
  }

  async #boot(signal: AbortSignal): Promise<Assembly> {
    const note = (fields: object, text: string): void => {
      const line = `${new Date().toISOString().slice(11)} ${text} ${JSON.stringify(fields)}`;
      if (process.env.MODEL_LOG) console.log(line);
      if (!signal.aborted && text === 'admitted unchanged') this.errors.push(line);
    };
    const error = (fields: object, text: string) => this.errors.push(`${text} ${JSON.stringify(fields)}`);
    const log = { debug: note, info: note, warn: note, error };
    const send = transportTo(this.#server, ACCOUNT);
    // A process that has ended sends nothing, and hears nothing.
    const unlessEnded = <T>(value: T): T | Promise<never> => (signal.aborted ? new Promise(() => {}) : value);
    const client = new KubeClient((call) =>
      signal.aborted || (!call.streaming && this.#isSpinning(call.path))
        ? new Promise(() => {})
        : send(call).then(unlessEnded),
    );
    const replica = assemble({
      client,
      podCalls: this.podCalls,
      account: () => ACCOUNT,
      flags: this.#flags,
      log,
      metrics: new Metrics(),
      signal,
    });
    await replica.ready;
    const ended = once(signal, 'abort').then(() => undefined);
    this.#server.webhook = async (request) =>
      this.reachable ? Promise.race([replica.admit(request as ReviewRequest, 0), ended]) : undefined;
    return replica;
  }

  /** A loop that calls the API server without a pause is a fault, and would make fake time crawl. */
  #isSpinning(path: string): boolean {
    if (Date.now() - this.#calls.since > 10_000) this.#calls = { since: Date.now(), count: 0 };
    if (++this.#calls.count <= MAX_CALLS_IN_10_SECONDS) return false;
    this.errors.push(`it calls the API server without a pause, lastly for ${path}`);
    return true;
  }
}

/** For a KubeClient, such as that of a command. */
export function transportTo(server: ApiServer, user: string): Transport {
  const response = (stream: Readable, statusCode: number, warnings: string[] = []): IncomingMessage => {
    const warning = warnings.map((text) => `299 - ${JSON.stringify(text)}`).join(', ');
    return Object.assign(stream, { statusCode, headers: { warning } }) as unknown as IncomingMessage;
  };
  const json = (body: unknown): Readable => Readable.from([JSON.stringify(body)]);
  return async (call) => {
    try {
      if (call.streaming) return response(server.watch({ ...call, user }), 200);
      const { body, warnings } = await server.answer({ ...call, user });
      return response(json(body), 200, warnings);
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      return response(json({ message: error.message }), error.status);
    }
  };
}
