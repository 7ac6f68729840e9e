import { once } from 'node:events';
import { Agent } from 'node:https';
import net from 'node:net';
import tls from 'node:tls';
import { describe, expect, test } from 'vitest';
import { MAX_BODY_BYTES, MAX_DEPTH, MAX_VALUES } from '../../../src/admission/limits.ts';
import { deployment, job } from '../../support/builders.ts';
import { eventually } from '../../support/eventually.ts';
import { LOCAL_PAIR, selfSigned } from '../../support/local-tls.ts';
import { localWebhook } from '../../support/local-webhook.ts';
import { beginPost, post, replyTo, review } from '../../support/reviews.ts';

const good = review(job('work'));
const withRequest = (more: object) => ({ ...good, request: { ...good.request, ...more } });
/** A good review with one more field, given as text. */
const carrying = (json: string) => `${JSON.stringify(good).slice(0, -1)},"more":${json}}`;
const ofSize = (bytes: number) => carrying(`"${'x'.repeat(bytes - carrying('""').length)}"`);

describe('refusals', () => {
  test.for<[string, unknown, string]>([
    ['no body', '', 'the JSON body'],
    ['text', 'hello', 'the JSON body'],
    ['bytes', Buffer.from([0xff, 0xfe, 0]), 'the JSON body'],
    ['a list', [], 'the JSON body'],
    ['another version', { ...good, apiVersion: 'admission.k8s.io/v1beta1' }, 'apiVersion'],
    ['no request', { ...good, request: null }, 'request'],
    ['no uid', withRequest({ uid: '' }), 'request.uid'],
    ['a path for a namespace', withRequest({ namespace: 'shop/secrets/db' }), 'request.namespace'],
    ['no object', withRequest({ object: null }), 'request.object'],
    ['an UPDATE of nothing', withRequest({ operation: 'UPDATE' }), 'request.oldObject'],
  ])('%s gets a 400 that names the field', async ([, body, field]) => {
    const { target } = await localWebhook();
    expect(await post(target, body)).toMatchObject({
      status: 400,
      headers: { 'content-type': 'application/json' },
      reason: expect.stringContaining(`: ${field} is missing or invalid`),
    });
  });

  test('the one route takes the timeout that the API server adds, and any other gets a 404', async () => {
    const { target, log } = await localWebhook();
    expect((await post({ ...target, path: '/mutate?timeout=5s' }, good)).status).toBe(200);
    for (const other of [{ path: '/' }, { path: '/%' }, { method: 'PUT' }]) {
      expect(await post({ ...target, ...other }, good)).toMatchObject({
        status: 404,
        reason: expect.any(String),
      });
    }
    expect(
      log.lines.filter(({ level }) => level === 'warn'),
      'logged once, without the path',
    ).toEqual([
      { level: 'warn', msg: 'refused callers that do not know the path', count: 1, from: '127.0.0.1' },
    ]);
  });

  test('a stranger is refused and cut off before it has sent its body', async () => {
    const { target } = await localWebhook();
    const agent = new Agent({ keepAlive: true });
    const outgoing = beginPost({ ...target, agent, path: '/guess', headers: { 'content-length': 1000 } });
    outgoing.flushHeaders();
    expect(await replyTo(outgoing)).toMatchObject({ status: 404, headers: { connection: 'close' } });
  });

  test('idle strangers can neither take the connection of the API server nor keep it from a new one', async () => {
    const { target, webhook } = await localWebhook({ server: { maxConnections: 3 } });
    const kept = { ...target, agent: new Agent({ keepAlive: true }) };
    await post(kept, good);
    const strangers: net.Socket[] = [];
    for (let count = 0; count < 5; count++) {
      strangers.push(
        net
          .connect(target)
          .on('error', () => {})
          .resume(),
      );
      await once(webhook.server, 'connection');
    }
    await eventually(() =>
      expect(strangers.map(({ closed }) => closed)).toEqual([true, true, true, false, false]),
    );
    const again = beginPost(kept).end(JSON.stringify(good));
    expect([(await replyTo(again)).status, again.reusedSocket]).toEqual([200, true]);
    expect((await post(target, good)).status).toBe(200);
    for (const stranger of strangers) stranger.destroy();
  });
});

describe('size', () => {
  test('a body of exactly the limit is answered', async () => {
    const { target } = await localWebhook();
    expect((await post(target, ofSize(MAX_BODY_BYTES))).response?.patch).toBeTruthy();
  });

  test.for(['announced', 'chunked'])(
    'one byte more, %s, is refused before the body has ended',
    async (how) => {
      const { target } = await localWebhook();
      const announced = how === 'announced';
      const outgoing = beginPost({
        ...target,
        headers: announced ? { 'content-length': MAX_BODY_BYTES + 1 } : {},
      });
      outgoing.write(Buffer.alloc(announced ? 1 : MAX_BODY_BYTES + 1));
      expect(await replyTo(outgoing)).toMatchObject({ status: 413, reason: 'the body is larger than 16 MB' });
    },
  );

  test('nesting is bounded, and brackets in a string are no nesting', async () => {
    const { target } = await localWebhook();
    const nested = (depth: number) => carrying('['.repeat(depth - 1) + ']'.repeat(depth - 1));
    expect((await post(target, nested(MAX_DEPTH))).status).toBe(200);
    expect((await post(target, carrying(JSON.stringify(`\\"${'['.repeat(100)}`)))).status).toBe(200);
    for (const depth of [MAX_DEPTH + 1, 1_000_000]) {
      expect(await post(target, nested(depth))).toMatchObject({
        status: 400,
        reason: 'the body nests deeper than 64 levels',
      });
    }
  });

  test('a body of very many small values is not parsed', async () => {
    const { target } = await localWebhook();
    const reply = await post(target, carrying(`[${'{},'.repeat(MAX_VALUES / 2)}{}]`));
    expect(reply).toMatchObject({ status: 413, reason: 'the body has more than 1000000 values' });
  });

  test('large bodies that arrive together are held within one budget, and the rest admitted with a warning', async () => {
    const size = 400_000;
    const { target, webhook } = await localWebhook({ server: { maxArrivingBytes: 3 * size } });
    let received = 0;
    webhook.server.on('request', (request) =>
      request.once('resume', () => request.on('data', (chunk: Buffer) => (received += chunk.length))),
    );
    const senders = Array.from({ length: 12 }, () => beginPost(target));
    for (const sender of senders) sender.write(ofSize(size).slice(0, -1));
    await eventually(() => received === senders.length * (size - 1));

    expect((await post(target, good)).response?.patch).toBeTruthy();
    const replies = await Promise.all(senders.map((sender) => replyTo(sender.end('}'))));
    const shed = replies.filter(({ response }) => !response?.patch).map(({ response }) => response);
    expect(shed.length).toBeGreaterThanOrEqual(senders.length - 3);
    const warnings = [
      'evenkeel: job/work is admitted unchanged, as it would be without Evenkeel: too many reviews are under way',
    ];
    for (const response of shed) expect(response).toEqual({ uid: 'uid-1', allowed: true, warnings });
    expect((await post(target, ofSize(2 * size))).response?.patch).toBeTruthy();
    expect((await post(target, 'x'.repeat(4 * size))).status).toBe(429);
  });

  test('a sender that gives up frees its share of the budget', async () => {
    const { target, webhook, log } = await localWebhook({ server: { maxArrivingBytes: 500_000 } });
    const sender = beginPost(target);
    let received = 0;
    webhook.server.once('request', (request) =>
      request.once('resume', () => request.on('data', (chunk: Buffer) => (received += chunk.length))),
    );
    sender.write(Buffer.alloc(400_000));
    await eventually(() => received === 400_000);
    sender.destroy();
    await eventually(() => log.lines.some(({ status }) => status === 408));
    expect((await post(target, ofSize(400_000))).response?.patch).toBeTruthy();
  });
});

describe('a slow sender is cut off', () => {
  test.for([
    ['before the handshake', undefined],
    ['after the handshake', ''],
    ['in the headers', 'POST /mutate HTTP/1.1\r\nhost: x\r\nx: '],
    ['in the body', 'POST /mutate HTTP/1.1\r\nhost: x\r\ncontent-length: 1000000\r\n\r\n'],
    ['in a body that was refused', 'POST /mutate HTTP/1.1\r\nhost: x\r\ncontent-length: 99000000\r\n\r\n'],
  ])('%s', async ([, start]) => {
    const { target, webhook } = await localWebhook({ server: { senderTimeoutMs: 200 } });
    const socket = start === undefined ? net.connect(target) : tls.connect(target);
    if (start) socket.write(start);
    const drip = setInterval(() => start && socket.write('x'), 20);
    await new Promise((resolve) =>
      socket
        .on('error', () => {})
        .on('close', resolve)
        .resume(),
    );
    clearInterval(drip);
    expect(webhook.server.listening).toBe(true);
  });
});

describe('client certificates', () => {
  const [byName, byAltName] = [selfSigned('kube-apiserver'), selfSigned('x', 'kube-apiserver')];
  const [misnamed, stranger] = [selfSigned('kube-apiserver-2', '*.example.com'), selfSigned('stranger')];
  const ca = [byName, byAltName, misnamed].map(({ cert }) => cert).join('');

  test('only a certificate from the CA gets a connection, also after ours was renewed', async () => {
    const { target, webhook } = await localWebhook({ server: { clients: { ca, names: [] } } });
    webhook.useCertificate(LOCAL_PAIR);
    expect((await post({ ...target, ...misnamed }, good)).status).toBe(200);
    await expect(post(target, good)).rejects.toThrow(/certificate required|ECONNRESET|hang up/);
    await expect(post({ ...target, ...stranger }, good)).rejects.toThrow(/ECONNRESET|hang up/);
  });

  test('with names, it must have one of them exactly', async () => {
    const names = ['kube-apiserver', 'api.example.com'];
    const { target } = await localWebhook({ server: { clients: { ca, names } } });
    const replies = await Promise.all(
      [byName, byAltName, misnamed].map((pair) => post({ ...target, ...pair }, good)),
    );
    expect(replies.map(({ status }) => status)).toEqual([200, 200, 403]);
  });
});

describe('shutdown', () => {
  test('a draining server answers, and asks for the connection to be closed', async () => {
    const { target, webhook } = await localWebhook();
    const kept = { ...target, agent: new Agent({ keepAlive: true }) };
    expect((await post(kept, good)).headers).toMatchObject({
      connection: 'keep-alive',
      'keep-alive': 'timeout=120',
    });
    webhook.drain();
    expect(await post(kept, good)).toMatchObject({ status: 200, headers: { connection: 'close' } });
  });

  test('closing waits for a review under way, and not for its connection', async () => {
    const read = Promise.withResolvers<undefined>();
    const { target, webhook } = await localWebhook({ facts: { source: () => read.promise } });
    const agent = new Agent({ keepAlive: true });
    const reply = post({ ...target, agent }, review(deployment('web', { configMaps: ['app'] })));
    await once(webhook.server, 'request');
    const closed = webhook.close(600_000);
    read.resolve(undefined);
    expect((await reply).response?.patch).toBeTruthy();
    await closed;
  });

  test('a sender that never finishes cannot keep it open', async () => {
    const { target, webhook } = await localWebhook();
    const sender = beginPost(target);
    sender.write('{');
    await once(webhook.server, 'request');
    await Promise.all([expect(replyTo(sender)).rejects.toThrow(/hang up|ECONNRESET/), webhook.close(50)]);
  });
});
