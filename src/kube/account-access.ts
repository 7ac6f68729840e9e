// What a workload's service account may do, as the cluster's own authorizers see it.
import { hasStatus, type KubeClient } from './client.ts';
import { pathOf } from './resources.ts';

/** The namespaced form, which a Role can grant. */
const REVIEWS = { apiVersion: 'authorization.k8s.io/v1', plural: 'localsubjectaccessreviews' };

/** True also where the question may not be asked. */
export async function mayReadJob(
  client: KubeClient,
  namespace: string,
  account: string,
  name: string | undefined,
): Promise<boolean> {
  const allows = async (verb: string): Promise<boolean> => {
    const spec = {
      user: `system:serviceaccount:${namespace}:${account}`,
      groups: ['system:serviceaccounts', `system:serviceaccounts:${namespace}`, 'system:authenticated'],
      resourceAttributes: { namespace, verb, group: 'batch', resource: 'jobs', name },
    };
    const body = { apiVersion: REVIEWS.apiVersion, kind: 'LocalSubjectAccessReview', spec };
    const path = pathOf(REVIEWS, namespace);
    return (await client.request<{ status: { allowed: boolean } }>('POST', path, { body })).body.status
      .allowed;
  };
  try {
    return (await Promise.all(['get', 'list', 'watch'].map(allows))).includes(true);
  } catch (error) {
    if (hasStatus(error, 403)) return true;
    throw error;
  }
}
