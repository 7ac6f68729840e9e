import http, { type IncomingMessage } from 'node:http';
import https from 'node:https';
import { unescape } from 'node:querystring';
import { agentThrough, parseProxy, proxyFromEnvironment } from '../kube/access/proxy.ts';

export type PostResult =
  | { sent: true }
  /** `cause` is safe to log. `retryAfterMs` is unset where trying again would not help. */
  | { sent: false; cause: string; retryAfterMs?: number };

const MAX_RETRY_AFTER_MS = 3_600_000;
/** A Teams connector answers 200, and reports a failure in the body. */
const FAILURE_IN_BODY = /Microsoft Teams endpoint returned HTTP error (\d{3})/;

/** One attempt. It never throws, since the errors of a request may quote the URL. */
export async function post(
  target: URL,
  body: string,
  timeoutMs: number,
  env = process.env,
): Promise<PostResult> {
  try {
    const response = await send(target, body, timeoutMs, env);
    const status = Number(FAILURE_IN_BODY.exec(await startOf(response))?.[1] ?? response.statusCode);
    if (status < 300) return { sent: true };
    const mayPass = status === 408 || status === 429 || status >= 500;
    const retryAfterMs = mayPass ? retryAfter(response.headers['retry-after'] ?? '') : undefined;
    return { sent: false, cause: `the receiver answered ${status}`, retryAfterMs };
  } catch (error) {
    const { code = 'the request failed' } = error as NodeJS.ErrnoException;
    const who = proxyFor(target, env)
      ? 'the receiver did not answer through HTTPS_PROXY'
      : 'the receiver did not answer';
    return { sent: false, cause: `${who} (${code})`, retryAfterMs: 0 };
  }
}

function proxyFor(url: URL, env: NodeJS.ProcessEnv): string | undefined {
  return url.protocol === 'https:' ? proxyFromEnvironment(url, env) : undefined;
}

/** It follows no redirect, which would be a URL that the operator did not give. */
function send(
  target: URL,
  body: string,
  timeoutMs: number,
  env: NodeJS.ProcessEnv,
): Promise<IncomingMessage> {
  const url = new URL(target);
  const auth = url.username || url.password ? unescape(`${url.username}:${url.password}`) : undefined;
  url.username = url.password = '';
  const proxy = proxyFor(url, env);
  const signal = AbortSignal.timeout(timeoutMs);
  const options = {
    method: 'POST',
    headers: { 'content-type': 'application/json; charset=utf-8', 'user-agent': 'evenkeel' },
    auth,
    signal,
    timeout: timeoutMs,
    agent: proxy ? agentThrough(parseProxy(proxy), {}) : false,
  };
  return new Promise((resolve, reject) => {
    // A request that is still waiting for its tunnel does not report the signal.
    signal.addEventListener('abort', () =>
      reject(Object.assign(new Error('timed out'), { code: 'TimeoutError' })),
    );
    (url.protocol === 'https:' ? https : http).request(url, options, resolve).on('error', reject).end(body);
  });
}

/** The first piece alone, since a receiver may send any amount. The status stands if none comes. */
async function startOf(response: IncomingMessage): Promise<string> {
  try {
    for await (const chunk of response) return String(chunk);
  } catch {
    // Sending again would repeat a message that was accepted.
  }
  return '';
}

/** The header gives seconds or a date. */
function retryAfter(header: string): number {
  const ms = Number.isNaN(Number(header)) ? Date.parse(header) - Date.now() : Number(header) * 1000;
  return Math.min(Math.max(ms || 0, 0), MAX_RETRY_AFTER_MS);
}
