// AdmissionReview v1, as far as Evenkeel reads and writes it.
import * as z from 'zod/mini';
import type { Edit } from '../model/edits.ts';

const object = z.nullish(z.custom<object>((value) => typeof value === 'object' && !Array.isArray(value)));

const reviewSchema = z.object({
  apiVersion: z.literal('admission.k8s.io/v1'),
  kind: z.literal('AdmissionReview'),
  request: z.object({
    uid: z.string().check(z.minLength(1), z.maxLength(256)),
    kind: z.object({ group: z.optional(z.string()), kind: z.string() }),
    operation: z.enum(['CREATE', 'UPDATE', 'DELETE', 'CONNECT']),
    subResource: z.optional(z.string()),
    namespace: z.optional(z.string().check(z.regex(/^[a-z0-9-]{0,63}$/))),
    name: z.optional(z.string().check(z.maxLength(253))),
    dryRun: z.nullish(z.boolean()),
    options: z.nullish(z.object({ fieldManager: z.optional(z.string()) })),
    userInfo: z.nullish(z.object({ username: z.optional(z.string()) })),
    object,
    oldObject: object,
  }),
});

export type ReviewRequest = z.infer<typeof reviewSchema>['request'];

export interface ReviewResponse {
  uid: string;
  allowed: boolean;
  status?: { code: number; message: string };
  patchType?: 'JSONPatch';
  patch?: string;
  warnings?: string[];
}

/** The message names the field, and never quotes the body. */
export function parseReview(body: string): { request: ReviewRequest } | { problem: string } {
  const parsed = reviewSchema.safeParse(jsonOf(body));
  const bad = (field: string): { problem: string } => ({
    problem: `not an admission.k8s.io/v1 AdmissionReview: ${field} is missing or invalid`,
  });
  if (!parsed.success) return bad(parsed.error.issues[0]?.path.join('.') || 'the JSON body');
  const { request } = parsed.data;
  if (request.operation === 'CREATE' || request.operation === 'UPDATE') {
    if (!request.object) return bad('request.object');
    if (request.operation === 'UPDATE' && !request.oldObject) return bad('request.oldObject');
  }
  return { request };
}

/** Enough to answer a review whose objects were not kept. The API server writes all of it before `userInfo`. */
export function parseReviewStart(start: string): ReviewRequest | undefined {
  return reviewSchema.safeParse(jsonOf(`${start.split(',"userInfo":', 1)[0]}}}`)).data?.request;
}

/** The parser's own message would quote the body. */
function jsonOf(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

export function printReview(response: ReviewResponse): string {
  return JSON.stringify({ apiVersion: 'admission.k8s.io/v1', kind: 'AdmissionReview', response });
}

export function patchOf(edits: Edit[]): Pick<ReviewResponse, 'patch' | 'patchType'> {
  if (edits.length === 0) return {};
  const operations = edits.map((edit) => {
    const path = edit.path.map((name) => `/${name.replaceAll('~', '~0').replaceAll('/', '~1')}`).join('');
    // `add` on a member that exists replaces it.
    return edit.op === 'set' ? { op: 'add', path, value: edit.value } : { op: 'remove', path };
  });
  return { patchType: 'JSONPatch', patch: Buffer.from(JSON.stringify(operations)).toString('base64') };
}
