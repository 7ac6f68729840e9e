import express, { type ErrorRequestHandler, type Express, type Request, type Response } from 'express';
import { failureOf, type Log } from '../telemetry/log.ts';
import type { Admit } from './admit.ts';
import { extentOf } from './extent.ts';
import { intake, type Arrival } from './intake.ts';
import { MAX_BODY_BYTES, MAX_DEPTH, MAX_VALUES } from './limits.ts';
import { parseReview, parseReviewStart, printReview, type ReviewRequest } from './review.ts';

export interface AppOptions {
  admit: Admit;
  log: Log;
  /** Whether the API server calls this path. Nobody else knows it. */
  answers: (path: string) => Promise<boolean>;
  /** Hears of each request that has shown itself to be the API server's. */
  onAccepted?: (request: Request) => void;
  /** Whether this caller may ask at all. */
  allows?: (request: Request) => boolean;
  maxArrivingBytes?: number;
}

interface Refusal {
  status: number;
  reason: string;
}

/** Parsed, a body of many short values takes far more memory than its length says. */
const BYTES_A_VALUE = 16;
/** Strangers must not be able to fill the log. */
const STRANGER_LOG_GAP_MS = 60_000;

/** The webhook's one route. Every refusal is JSON with a `reason`, which never quotes the request or its path. */
export function admissionApp({
  admit,
  log,
  answers,
  onAccepted,
  allows,
  maxArrivingBytes,
}: AppOptions): Express {
  const app = express().disable('x-powered-by').disable('etag');
  const receive = intake(maxArrivingBytes);
  const refuse = (response: Response, { status, reason }: Refusal): void => {
    log.warn({ status, reason, from: response.req.socket.remoteAddress }, 'request refused');
    answer(response, status, JSON.stringify({ reason }));
  };

  const strangers = { count: 0, loggedAt: -Infinity };
  const turnAway = (response: Response): void => {
    strangers.count += 1;
    if (performance.now() - strangers.loggedAt >= STRANGER_LOG_GAP_MS) {
      const from = response.req.socket.remoteAddress;
      log.warn({ count: strangers.count, from }, 'refused callers that do not know the path');
      Object.assign(strangers, { count: 0, loggedAt: performance.now() });
    }
    // On a connection that stayed open, Node would have to read the body to find the next request.
    response.setHeader('connection', 'close');
    answer(response, 404, JSON.stringify({ reason: 'only the API server may call this webhook' }));
  };

  app.use(async (request, response) => {
    if (request.method !== 'POST' || !(await answers(request.path))) return turnAway(response);
    if (allows && !allows(request)) {
      return refuse(response, {
        status: 403,
        reason: 'the client certificate has none of the allowed names',
      });
    }
    onAccepted?.(request);
    const review = reviewIn(await receive(request));
    if ('reason' in review) return refuse(response, review);
    // The answers to a burst leave together, which takes less time than one after each decision.
    setImmediate(answer, response, 200, printReview(await admit(review.request, review.bytes)));
  });
  app.use(((error, _request, response, _next) => {
    log.error(failureOf(error), 'unexpected failure');
    answer(response, 500, JSON.stringify({ reason: 'internal error' }));
  }) satisfies ErrorRequestHandler);
  return app;
}

function reviewIn(arrival: Arrival): { request: ReviewRequest; bytes: number } | Refusal {
  if (arrival.fate === 'abandoned') return { status: 408, reason: 'the body did not arrive whole' };
  if (arrival.fate === 'too-large') {
    return { status: 413, reason: `the body is larger than ${MAX_BODY_BYTES / 1024 / 1024} MB` };
  }
  if (arrival.fate === 'shed') {
    const request = parseReviewStart(arrival.start.toString());
    // No capacity fits this size, so the review is admitted as any other is under overload.
    return request ? { request, bytes: Infinity } : { status: 429, reason: 'too many large bodies at once' };
  }
  const { depth, values } = extentOf(arrival.body);
  if (depth > MAX_DEPTH) return { status: 400, reason: `the body nests deeper than ${MAX_DEPTH} levels` };
  if (values > MAX_VALUES) return { status: 413, reason: `the body has more than ${MAX_VALUES} values` };
  const review = parseReview(arrival.body.toString());
  if ('problem' in review) return { status: 400, reason: review.problem };
  return { request: review.request, bytes: Math.max(arrival.body.length, values * BYTES_A_VALUE) };
}

function answer(response: Response, status: number, json: string): void {
  response
    .writeHead(status, { 'content-type': 'application/json', 'content-length': Buffer.byteLength(json) })
    .end(json);
}
