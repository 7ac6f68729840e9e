import { createServer } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import { connect } from 'node:net';
import { text } from 'node:stream/consumers';
import { getCACertificates, setDefaultCACertificates } from 'node:tls';
import { afterAll, expect, test } from 'vitest';
import { post } from '../../../src/notify/post.ts';
import { listenLocally, selfSigned } from '../../support/local-tls.ts';

const CHAT = new URL('https://chat.example/hooks/secret-path');
const pair = selfSigned('chat', CHAT.hostname);
const trusted = getCACertificates();
setDefaultCACertificates([pair.cert]);

const received: string[] = [];
const chat = createTlsServer(pair, (request, response) => {
  void text(request).then((body) => (received.push(`${request.url} ${body}`), response.end()));
});
const port = await listenLocally(chat);
const servers = [chat];
afterAll(() => {
  for (const server of servers) server.close().closeAllConnections();
  setDefaultCACertificates(trusted);
});

/** Whatever host it is asked for, it leads only to the chat above. */
async function proxy(answer = '200 OK') {
  const asked: string[] = [];
  const server = createServer().on('connect', ({ url }, client) => {
    asked.push(url);
    client.on('error', () => {});
    if (answer === 'nothing') return;
    client.write(`HTTP/1.1 ${answer}\r\n\r\n`);
    client.pipe(connect(port, '127.0.0.1').on('error', () => {})).pipe(client);
  });
  servers.push(server as never);
  return { asked, HTTPS_PROXY: `http://user:password@127.0.0.1:${await listenLocally(server)}` };
}

test('a notification goes through HTTPS_PROXY', async () => {
  const { asked, ...env } = await proxy();
  expect(await post(CHAT, '{}', 5000, env)).toEqual({ sent: true });
  expect([asked, received.at(-1)]).toEqual([['chat.example:443'], '/hooks/secret-path {}']);
});

test('a receiver on loopback is reached directly', async () => {
  const { asked, ...env } = await proxy();
  expect(await post(new URL(`https://127.0.0.1:${port}/`), '{}', 5000, env)).toEqual({ sent: true });
  expect(asked).toEqual([]);
});

test.for(['403 Forbidden', 'nothing'])(
  'a proxy that answers %s is named, and no credential is',
  async (answer) => {
    const { HTTPS_PROXY } = await proxy(answer);
    const result = await post(CHAT, '{}', 300, { HTTPS_PROXY });
    expect(result).toMatchObject({
      sent: false,
      cause: expect.stringContaining('HTTPS_PROXY'),
      retryAfterMs: 0,
    });
    expect(JSON.stringify(result)).not.toMatch(/password|secret-path/);
  },
);
