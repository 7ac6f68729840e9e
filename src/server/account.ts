import { backoffMs, pause } from '../kube/backoff.ts';
import type { KubeClient } from '../kube/client.ts';
import { messageOf } from '../model/errors.ts';
import type { Log } from '../telemetry/log.ts';

const MAX_BACKOFF_MS = 10_000;

/**
 * The user name under which the API server knows this replica, and which it puts into the review of each of
 * the replica's writes. It asks until it is told, and is undefined only once the signal has ended it.
 */
export async function ownAccount(
  client: KubeClient,
  log: Log,
  signal: AbortSignal,
): Promise<string | undefined> {
  for (let failures = 1; !signal.aborted; failures++) {
    try {
      const { body } = await client.request<{ status: { userInfo: { username: string } } }>(
        'POST',
        '/apis/authentication.k8s.io/v1/selfsubjectreviews',
        { body: { apiVersion: 'authentication.k8s.io/v1', kind: 'SelfSubjectReview' }, signal },
      );
      return body.status.userInfo.username;
    } catch (error) {
      if (!signal.aborted) log.warn({ error: messageOf(error) }, 'cannot look up its own account');
      await pause(backoffMs(failures, MAX_BACKOFF_MS), signal);
    }
  }
  return undefined;
}
