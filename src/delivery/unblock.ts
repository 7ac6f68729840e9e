// A StatefulSet does not replace a pod that is not Ready, even once its template is right.
import { hasStatus } from '../kube/client.ts';
import { pathOf, RESOURCES } from '../kube/resources.ts';
import type { PodSummary } from '../model/pod-summary.ts';
import type { Connection } from './delivery.ts';

/** False where the pod is gone. Its successor has the same name, so the UID is a condition. */
export async function deleteBlocker(
  { metadata }: PodSummary,
  { client, signal }: Connection,
): Promise<boolean> {
  const { namespace, name, uid } = metadata;
  try {
    await client.request('DELETE', pathOf(RESOURCES.Pod, namespace, name), {
      body: { preconditions: { uid } },
      signal,
    });
    return true;
  } catch (error) {
    if (hasStatus(error, 404, 409)) return false;
    throw error;
  }
}
