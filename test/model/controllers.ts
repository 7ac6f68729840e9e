// Runs Kubernetes' controllers on whatever changed. Those for Jobs and PodDisruptionBudgets are here too.
import { pluralOf } from '../support/index.ts';
import type { Delays } from './delays.ts';
import { syncDeployment, syncReplicaSet } from './deployments.ts';
import { timestamp, type Stored } from './fields.ts';
import { syncDaemonSet, syncStatefulSet } from './pod-per-slot.ts';
import { createPod, isReady, report, scaled } from './pods.ts';
import type { Store } from './store.ts';

const WORKLOADS = ['deployments', 'statefulsets', 'daemonsets', 'jobs'];

/** The name of the workload that an object belongs to. In the model, pods carry it in the label `app`. */
function familyOf({ metadata, spec }: Stored): string {
  const app = spec.selector?.matchLabels?.app ?? metadata.labels?.app;
  return (app ?? metadata.ownerReferences?.[0].name ?? metadata.name) as string;
}

/** `review` gives nothing for a pod that does not go through admission. */
export function runControllers(
  store: Store,
  delays: Delays,
  review: (pod: Stored) => Promise<Stored> | undefined,
): void {
  const due = new Set<string>();
  /** By family: how many of its pods are under review. Its controllers wait for those. */
  const creating = new Map<string, number>();
  const deadlines = new Map<string, NodeJS.Timeout>();

  function sync(namespace: string, family: string): void {
    const id = `${namespace}/${family}`;
    const each = (plural: string): Stored[] =>
      store.list(plural, namespace).filter((object) => familyOf(object) === family);
    due.delete(id);
    if (creating.get(id)) return;
    clearTimeout(deadlines.get(id));
    for (const deployment of each('deployments')) {
      const deadline = syncDeployment(store, deployment);
      if (deadline) deadlines.set(id, setTimeout(enqueue, deadline - Date.now(), deployment));
    }
    for (const set of each('replicasets')) syncReplicaSet(store, set);
    for (const set of each('statefulsets')) syncStatefulSet(store, set);
    for (const set of each('daemonsets')) syncDaemonSet(store, set);
    for (const job of each('jobs')) syncJob(store, job);
    for (const budget of each('poddisruptionbudgets')) syncBudget(store, budget, each);
  }

  function enqueue(object: Stored): void {
    const [namespace, family] = [object.metadata.namespace as string, familyOf(object)];
    if (due.has(`${namespace}/${family}`)) return;
    due.add(`${namespace}/${family}`);
    setTimeout(sync, delays('reaction'), namespace, family);
  }

  store.submitPod = (pod) => {
    const reviewed = review(pod);
    if (!reviewed) return void store.put(pod);
    const { namespace, ownerReferences } = pod.metadata;
    const id = `${namespace}/${familyOf(pod)}`;
    creating.set(id, (creating.get(id) ?? 0) + 1);
    void reviewed.then((admitted) => {
      creating.set(id, creating.get(id)! - 1);
      const [{ kind, name, uid }] = ownerReferences;
      if (store.get(pluralOf(kind), namespace, name)?.metadata.uid === uid) store.put(admitted);
      else enqueue(pod);
    });
  };

  store.listeners.add(({ plural, before, after }) => {
    const object = (after ?? before)!;
    const { namespace } = object.metadata;
    if (/(sets|deployments|^jobs|pods|budgets)$/.test(plural)) enqueue(object);
    // A pod that was refused may fit now.
    const freed = plural === 'pods' && !after && store.list('resourcequotas', namespace).length > 0;
    if (freed || plural === 'resourcequotas')
      for (const workload of WORKLOADS.flatMap((of) => store.list(of, namespace))) enqueue(workload);
  });
}

function syncJob(store: Store, job: Stored): void {
  if (job.status?.conditions) return;
  const [pod] = store.ownedBy('pods', job);
  const phase = (job.spec.completions === 0 ? 'Succeeded' : pod?.status.phase) as string | undefined;
  if (!phase) return void createPod(store, job, job.spec.template);
  if (phase !== 'Succeeded' && phase !== 'Failed') return;
  const at = timestamp();
  const type = phase === 'Failed' ? 'Failed' : 'Complete';
  report(store, job, {
    ...(phase === 'Failed' ? { failed: 1 } : { succeeded: pod ? 1 : 0, completionTime: at }),
    conditions: [{ type, status: 'True', lastTransitionTime: at }],
  });
}

/** A budget must select its pods by the label `app`. */
function syncBudget(store: Store, budget: Stored, each: (plural: string) => Stored[]): void {
  const { minAvailable = 0, maxUnavailable } = budget.spec;
  const pods = each('pods');
  const expectedPods = (WORKLOADS.flatMap(each)[0]?.spec.replicas ?? pods.length) as number;
  const desiredHealthy =
    maxUnavailable === undefined
      ? scaled(minAvailable, expectedPods, Math.ceil)
      : Math.max(0, expectedPods - scaled(maxUnavailable, expectedPods, Math.ceil));
  const currentHealthy = pods.filter(isReady).length;
  const disruptionsAllowed = Math.max(0, currentHealthy - desiredHealthy);
  report(store, budget, { expectedPods, desiredHealthy, currentHealthy, disruptionsAllowed });
}
