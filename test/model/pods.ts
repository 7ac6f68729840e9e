// What Kubernetes' controllers have in common: making pods within a quota, counting them, and reporting.
import { createHash } from 'node:crypto';
import { withDefaults } from './defaults.ts';
import { timestamp, type Fields, type Stored } from './fields.ts';
import type { Store } from './store.ts';

export const NODES = ['node-1', 'node-2'];

export const conditionOf = (object: Stored | undefined, type: string): Fields | undefined =>
  (object?.status?.conditions as Fields[] | undefined)?.find((condition) => condition.type === type);

export const isActive = (pod: Stored): boolean => !pod.metadata.deletionTimestamp;
export const isReady = (pod: Stored): boolean =>
  isActive(pod) && conditionOf(pod, 'Ready')?.status === 'True';

/** A number, or a percentage of `whole`. */
export function scaled(value: number | string, whole: number, round: (exact: number) => number): number {
  return typeof value === 'number' ? value : round((Number.parseInt(value) * whole) / 100);
}

export function hashOf(template: Fields): string {
  const sorted = (_name: string, value: unknown): unknown =>
    value?.constructor === Object ? Object.entries(value).sort(([a], [b]) => a.localeCompare(b)) : value;
  return createHash('sha256').update(JSON.stringify(template, sorted)).digest('hex').slice(0, 10);
}

export function ownedBy({ apiVersion, kind, metadata: { name, namespace, uid } }: Stored): Fields {
  return { namespace, ownerReferences: [{ apiVersion, kind, name, uid, controller: true }] };
}

/** Gives the API server's refusal if the namespace's quota of pods is full. */
export function createPod(
  store: Store,
  owner: Stored,
  template: Fields,
  { suffix = `p${++store.podsNamed}`, nodeName = NODES[0] } = {},
): string | undefined {
  const name = `${owner.metadata.name}-${suffix}`;
  for (const { metadata, spec } of store.list('resourcequotas', owner.metadata.namespace)) {
    const used = store
      .list('pods', metadata.namespace)
      .filter(({ status }) => !['Succeeded', 'Failed'].includes(status.phase)).length;
    if (used >= Number(spec.hard.pods))
      return (
        `pods "${owner.metadata.name}-" is forbidden: exceeded quota: ${metadata.name}, ` +
        `requested: pods=1, used: pods=${used}, limited: pods=${spec.hard.pods}`
      );
  }
  const pod = withDefaults({
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { ...template.metadata, name, ...ownedBy(owner) },
    spec: { ...template.spec, nodeName },
    status: { phase: 'Pending' },
  });
  store.submitPod(pod);
  return undefined;
}

/** A condition keeps its time for as long as it keeps its status. */
export function condition(object: Stored, type: string, holds: boolean, more: Fields): Fields {
  const [old, status] = [conditionOf(object, type), holds ? 'True' : 'False'];
  const lastTransitionTime = old?.status === status ? (old.lastTransitionTime as string) : timestamp();
  return { type, status, lastTransitionTime, ...more };
}

export function report(store: Store, object: Stored, status: Fields): void {
  store.put({ ...object, status: { ...status, observedGeneration: object.metadata.generation } });
}
