import { once } from 'node:events';
import { IncomingMessage, ServerResponse } from 'node:http';
import https from 'node:https';
import type { TLSSocket } from 'node:tls';
import type { Express } from 'express';
import { admissionApp, type AppOptions } from './app.ts';
import { limitConnections } from './connections.ts';
import { MAX_CONNECTIONS, SENDER_TIMEOUT_MS } from './limits.ts';

export interface WebhookServerOptions extends Omit<AppOptions, 'allows' | 'onAccepted'> {
  /** Callers must show a certificate from this CA, and have one of the names if any are given. */
  clients?: { ca: string; names: string[] };
  /** How long a caller may take to send its request. */
  senderTimeoutMs?: number;
  maxConnections?: number;
}

/** Longer than the 90 s for which the API server keeps an idle connection, or it would write to closed ones. */
const KEEP_ALIVE_MS = 120_000;
const IDLE_SWEEP_MS = 50;

export class WebhookServer {
  readonly server: https.Server;
  readonly #clientCa: string | undefined;
  #draining = false;

  constructor({
    clients,
    senderTimeoutMs = SENDER_TIMEOUT_MS,
    maxConnections = MAX_CONNECTIONS,
    ...options
  }: WebhookServerOptions) {
    this.#clientCa = clients?.ca;
    const app = admissionApp({
      ...options,
      onAccepted: ({ socket }) => vouchFor(socket),
      allows: clients?.names.length ? named(clients.names) : undefined,
    });
    this.server = https.createServer(
      {
        ...messageClassesOf(app),
        requestCert: clients !== undefined,
        rejectUnauthorized: true,
        handshakeTimeout: senderTimeoutMs,
        headersTimeout: senderTimeoutMs,
        requestTimeout: senderTimeoutMs,
        connectionsCheckingInterval: Math.ceil(senderTimeoutMs / 5),
        keepAliveTimeout: KEEP_ALIVE_MS,
      },
      (request, response) => {
        if (this.#draining) response.setHeader('connection', 'close');
        app(request, response);
      },
    );
    const vouchFor = limitConnections(this.server, maxConnections);
    this.server.on('tlsClientError', ({ code }: NodeJS.ErrnoException, { authorizationError }) =>
      options.log.debug({ error: authorizationError ?? code }, 'handshake failed'),
    );
  }

  /** For new connections. Open ones go on with the certificate that they began with. */
  useCertificate({ cert, key }: { cert: string; key: string }): void {
    this.server.setSecureContext({ cert, key, ca: this.#clientCa, minVersion: 'TLSv1.2' });
  }

  /** Goes on answering, but has each caller make its next call on a new connection, to another replica. */
  drain(): void {
    this.#draining = true;
  }

  /** Resolves when the reviews under way have been answered, or cuts them off after `graceMs`. */
  async close(graceMs = SENDER_TIMEOUT_MS): Promise<void> {
    // Node closes only the connections that are idle right now, and no longer times out a slow sender.
    const sweep = setInterval(() => this.server.closeIdleConnections(), IDLE_SWEEP_MS);
    const cutOff = setTimeout(() => this.server.closeAllConnections(), graceMs);
    await once(this.server.close(), 'close');
    clearInterval(sweep);
    clearTimeout(cutOff);
  }
}

/** express gives each request and response its own prototype. On one that has it already, V8 keeps its fast paths. */
function messageClassesOf(app: Express): Pick<https.ServerOptions, 'IncomingMessage' | 'ServerResponse'> {
  class Request extends IncomingMessage {}
  class Response<T extends IncomingMessage> extends ServerResponse<T> {}
  app.request = Object.setPrototypeOf(Request.prototype, app.request) as Express['request'];
  app.response = Object.setPrototypeOf(Response.prototype, app.response) as Express['response'];
  return { IncomingMessage: Request, ServerResponse: Response };
}

function named(names: string[]): (request: IncomingMessage) => boolean {
  return (request) => {
    const certificate = (request.socket as TLSSocket).getPeerX509Certificate();
    return names.some(
      (name) =>
        certificate?.subject.split('\n').includes(`CN=${name}`) === true ||
        certificate?.checkHost(name, { wildcards: false }) !== undefined,
    );
  };
}
