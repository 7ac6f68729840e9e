// The calls to a pod, against a server on loopback that plays the API server.
import { once } from 'node:events';
import { createServer } from 'node:https';
import { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import { expect, onTestFinished, test } from 'vitest';
import { WebSocketServer } from 'ws';
import { podCalls } from '../../../src/kube/pod-calls.ts';
import { httpsTransport } from '../../../src/kube/transport.ts';
import { listenLocally, LOCAL_PAIR } from '../../support/local-tls.ts';

const POD = { namespace: 'shop', name: 'web-0' };
const limits = (timeoutMs = 30_000) => ({ timeoutMs, signal: new AbortController().signal });

async function serving({ http, socket }) {
  const seen = [];
  const server = createServer(LOCAL_PAIR, (request, response) => {
    seen.push(`${request.method} ${request.url}`);
    http(response);
  });
  if (socket) {
    new WebSocketServer({ server }).on('connection', (client, request) => {
      seen.push(request.url);
      socket((channel, data) => client.send(Buffer.concat([Buffer.of(channel), Buffer.from(data)])), client);
    });
  }
  onTestFinished(() => server.close().closeAllConnections());
  const config = new KubeConfig();
  const cluster = {
    name: 'a',
    server: `https://127.0.0.1:${await listenLocally(server)}`,
    caData: btoa(LOCAL_PAIR.cert),
  };
  config.loadFromClusterAndUser(cluster, { name: 'a' });
  return { calls: podCalls(config, httpsTransport(config)), seen };
}

test.for([
  ['success with a body that never ends', (response) => response.writeHead(200).write('x'), undefined],
  ['a refusal', (response) => response.writeHead(500).end('hunter2'), { kind: 'status', code: 500 }],
  [
    'a redirect',
    (response) => response.writeHead(307, { location: '/api' }).end(),
    { kind: 'status', code: 307 },
  ],
  ['a dropped connection', (response) => response.destroy(), { kind: 'no-answer' }],
])('a POST that meets %s is sent once, and gives no text back', async ([, http, failure]) => {
  const { calls, seen } = await serving({ http });
  expect(await calls.post(POD, { port: 9090, path: '/-/reload' }, limits())).toEqual({ failure });
  expect(seen).toEqual(['POST /api/v1/namespaces/shop/pods/web-0:9090/proxy/-/reload']);
});

const ended = (status) => (send) => {
  send(1, 'out');
  send(2, 'hunter2');
  send(3, JSON.stringify(status));
};

test.for([
  ['succeeds', ended({ status: 'Success' }), undefined],
  [
    'fails',
    ended({ details: { causes: [{ reason: 'ExitCode', message: '3' }] } }),
    { kind: 'exit', code: 3 },
  ],
  ['is not there', ended({ status: 'Failure', message: 'hunter2' }), { kind: 'not-run' }],
  ['is cut off', (_, client) => client.close(), { kind: 'no-answer' }],
  ['prints without end', (send) => [1, 2, 3].map(() => send(2, 'x'.repeat(500_000))), { kind: 'output' }],
])('a command that %s', async ([, socket, failure]) => {
  const { calls, seen } = await serving({ socket });
  const result = await calls.exec(POD, 'app', ['a b', '&c=$d'], limits());
  expect(result.failure).toEqual(failure);
  expect(JSON.stringify(result)).not.toContain('hunter2');
  expect(new URLSearchParams(seen[0]).getAll('command')).toEqual(['a b', '&c=$d']);
});

test('a command that hangs is given up, and its connection is closed', async () => {
  const { promise: closed, resolve } = Promise.withResolvers();
  const { calls } = await serving({ socket: (_, client) => resolve(once(client, 'close')) });
  expect((await calls.exec(POD, 'app', ['sleep'], limits(3000))).failure).toEqual({ kind: 'no-answer' });
  await closed;
});

test('a command that the API server forbids is not run', async () => {
  const { calls } = await serving({ http: (response) => response.writeHead(403).end() });
  expect((await calls.exec(POD, 'app', ['true'], limits())).failure).toEqual({ kind: 'not-run' });
});
