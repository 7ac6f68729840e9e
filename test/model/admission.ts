// The API server's mutating admission: Evenkeel's webhook, and perhaps another that comes after it.
import { isDeepStrictEqual } from 'node:util';
import jsonPatch from 'fast-json-patch';
import { ApiError } from '../support/index.ts';
import { copy, type Fields, type Stored } from './fields.ts';

export interface Review {
  allowed?: boolean;
  status?: { code: number; message: string };
  patch?: string;
  warnings?: string[];
}

export interface Webhooks {
  /** Gives the response of an AdmissionReview, or nothing where the webhook cannot be reached. */
  webhook?: (request: Fields) => Promise<Review | undefined>;
  /** Edits a workload in place. Both webhooks have `reinvocationPolicy: IfNeeded`. */
  laterWebhook?: (object: Stored) => void;
  onReview?: (request: Fields, response: Review) => void;
}

export interface Write {
  before: Stored | undefined;
  object: Stored;
  user: string;
  fieldManager: string | undefined;
  dryRun: boolean;
}

export function patched(object: Stored, review: Review | undefined): Stored {
  if (!review?.patch) return object;
  const operations = JSON.parse(Buffer.from(review.patch, 'base64').toString()) as jsonPatch.Operation[];
  return jsonPatch.applyPatch(copy(object), operations, true).newDocument;
}

export const userInfoOf = (username: string): Fields => ({ username, groups: ['system:authenticated'] });

export async function admit(
  webhooks: Webhooks,
  write: Write,
): Promise<{ object: Stored; warnings: string[] }> {
  const { before, user, fieldManager, dryRun } = write;
  let { object } = write;
  const warnings = new Set<string>();

  const callEvenkeel = async (): Promise<boolean> => {
    if (!webhooks.webhook) return false;
    const request = {
      uid: 'review',
      kind: { group: object.apiVersion!.replace(/\/?v1$/, ''), kind: object.kind },
      operation: before ? 'UPDATE' : 'CREATE',
      namespace: object.metadata.namespace,
      name: object.metadata.name,
      userInfo: userInfoOf(user),
      dryRun,
      // A PATCH reaches a webhook with the options of the update or the creation that it comes to.
      options: {
        kind: before ? 'UpdateOptions' : 'CreateOptions',
        fieldManager,
        ...(dryRun && { dryRun: ['All'] }),
      },
      object,
      oldObject: before,
    };
    const response = await webhooks.webhook(copy(request));
    if (!response) return false;
    if (response.allowed === false)
      throw new ApiError(response.status?.code ?? 400, `${response.status?.message}`);
    webhooks.onReview?.(request, response);
    for (const warning of response.warnings ?? []) warnings.add(warning);
    object = patched(object, response);
    return response.patch !== undefined;
  };
  const callLater = (): boolean => {
    if (!webhooks.laterWebhook) return false;
    const sent = object;
    webhooks.laterWebhook((object = copy(object)));
    return !isDeepStrictEqual(copy(sent), object);
  };

  await callEvenkeel();
  if (callLater() && (await callEvenkeel())) callLater();
  return { object, warnings: [...warnings] };
}
