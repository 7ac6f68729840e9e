// Which service accounts may read Jobs, by the roles and bindings of a stream. A rendered TTL is the Job's own,
// and is never taken back, so a doubt counts as a yes.
import type { RbacV1Subject, V1PolicyRule, V1RoleRef } from '@kubernetes/client-node';
import type { KubeObject } from '../model/objects.ts';

interface RbacObject extends KubeObject {
  rules?: V1PolicyRule[] | null;
  aggregationRule?: unknown;
  roleRef?: V1RoleRef;
  subjects?: RbacV1Subject[] | null;
}

/** Namespaces are not compared: a subject must state one, where the workload beside it need not. */
export function grantsReadingJobs(objects: RbacObject[], account: string): boolean {
  return objects.some(({ roleRef, subjects }) => {
    if (!roleRef || !listOf(subjects).some((subject) => includes(subject, account))) return false;
    const roles = objects.filter(
      ({ kind, metadata }) => kind === roleRef.kind && metadata.name === roleRef.name,
    );
    // Kubernetes' own roles for its components, such as system:auth-delegator, are bound for other ends.
    if (roles.length === 0) return !`${roleRef.name}`.startsWith('system:');
    return roles.some(
      ({ rules, aggregationRule }) => Boolean(aggregationRule) || listOf(rules).some(readsJobs),
    );
  });
}

function includes({ kind, name }: RbacV1Subject, account: string): boolean {
  if (kind === 'Group') return /^system:(?:serviceaccounts|authenticated)/.test(name);
  return name === account || `${name}`.endsWith(`:${account}`);
}

function readsJobs({ apiGroups, resources, verbs }: V1PolicyRule): boolean {
  const has = (list: string[] | undefined, ...wanted: string[]): boolean =>
    listOf(list).some((item) => item === '*' || wanted.includes(item));
  return has(apiGroups, 'batch') && has(resources, 'jobs') && has(verbs, 'get', 'list', 'watch');
}

/** No API server has checked these objects. */
function listOf<T>(list: T[] | null | undefined): T[] {
  return Array.isArray(list) ? list.filter((item) => item !== null) : [];
}
