// Kubernetes' controllers for Deployments and ReplicaSets. They know nothing of `minReadySeconds`.
import { merged, timestamp, type Fields, type Stored } from './fields.ts';
import * as pods from './pods.ts';
import type { Store } from './store.ts';

const REVISION = 'deployment.kubernetes.io/revision';

const sum = (numbers: number[]): number => numbers.reduce((a, b) => a + b, 0);
const sizeOf = (set?: Stored): number => (set?.spec.replicas ?? 0) as number;
const numberOf = (set?: Stored): number => Number(set?.metadata.annotations[REVISION] ?? 0);

function limitsOf({ spec }: Stored): { surge: number; unavailable: number } {
  const { maxSurge = 0, maxUnavailable = 0 } = spec.strategy.rollingUpdate ?? {};
  const surge = pods.scaled(maxSurge, spec.replicas, Math.ceil);
  const unavailable = pods.scaled(maxUnavailable, spec.replicas, Math.floor);
  return { surge, unavailable: spec.strategy.type === 'Recreate' ? 0 : unavailable || Number(!surge) };
}

/** Gives the time at which its progress deadline passes, while a rollout is under way. */
export function syncDeployment(store: Store, deployment: Stored): number | undefined {
  const { metadata, spec } = deployment;
  const wanted = spec.replicas as number;
  const hash = pods.hashOf(spec.template);
  const name = `${metadata.name}-${hash}`;
  const sets = store.ownedBy('replicasets', deployment);
  const old = sets.filter((set) => set.metadata.name !== name);
  const existing = sets.find((set) => set.metadata.name === name);
  const resize = (set: Stored, replicas: number): Stored => store.put(merged(set, { spec: { replicas } }));
  if (spec.paused) return reportOn(store, deployment, existing, false);
  if (spec.strategy.type === 'Recreate' && old.some((set) => store.ownedBy('pods', set).length > 0)) {
    for (const set of old) resize(set, 0);
    return reportOn(store, deployment, existing, false);
  }

  const { surge, unavailable } = limitsOf(deployment);
  const readyIn = (set: Stored): number =>
    Math.min(sizeOf(set), store.ownedBy('pods', set).filter(pods.isReady).length);
  const inOld = sum(old.map(sizeOf));
  const replicas = Math.min(wanted, Math.max(sizeOf(existing), wanted + surge - inOld));
  const labels = { ...spec.template.metadata.labels, 'pod-template-hash': hash };
  const revision = String(Math.max(numberOf(existing), ...old.map((set) => numberOf(set) + 1), 1));
  const annotations = { ...metadata.annotations, [REVISION]: revision };
  const latest = store.put(
    merged(existing ?? { apiVersion: 'apps/v1', kind: 'ReplicaSet' }, {
      metadata: { name, labels, annotations, ...pods.ownedBy(deployment) },
      spec: {
        replicas,
        selector: merged(spec.selector, { matchLabels: { 'pod-template-hash': hash } }),
        template: merged(spec.template, { metadata: { labels } }),
      },
    }),
  );
  let spare = inOld + readyIn(latest) - wanted + unavailable;
  let spareReady = sum([latest, ...old].map(readyIn)) - wanted + unavailable;
  for (const set of old.toSorted((a, b) => readyIn(a) - readyIn(b))) {
    const unhealthy = Math.max(0, Math.min(spare, sizeOf(set) - readyIn(set)));
    const healthy = Math.max(0, Math.min(spareReady, spare - unhealthy, readyIn(set)));
    [spare, spareReady] = [spare - unhealthy - healthy, spareReady - healthy];
    if (unhealthy + healthy > 0) resize(set, sizeOf(set) - unhealthy - healthy);
  }
  const annotated = store.put(merged(deployment, { metadata: { annotations } }));
  return reportOn(store, annotated, latest, metadata.annotations?.[REVISION] !== revision);
}

function reportOn(
  store: Store,
  deployment: Stored,
  latest: Stored | undefined,
  isNewRevision: boolean,
): number | undefined {
  const { spec, status: was = {} } = deployment;
  const sets = store.ownedBy('replicasets', deployment);
  const podsOf = (set: Stored): Stored[] => store.ownedBy('pods', set).filter(pods.isActive);
  const all = sets.flatMap(podsOf);
  const [ready, updated] = [all.filter(pods.isReady).length, latest ? podsOf(latest).length : 0];

  const old = pods.conditionOf(deployment, 'Progressing');
  const progressed =
    isNewRevision ||
    updated > was.updatedReplicas ||
    ready > was.readyReplicas ||
    all.length - updated < was.replicas - was.updatedReplicas;
  const complete =
    [ready, updated, all.length].every((count) => count === spec.replicas) ||
    (!isNewRevision && updated === all.length && old?.reason === 'NewReplicaSetAvailable');
  const since = progressed || old?.reason !== 'ReplicaSetUpdated' ? timestamp() : old.lastUpdateTime;
  const deadline = Date.parse(since) + spec.progressDeadlineSeconds * 1000;
  const overdue = Date.now() >= deadline || (!progressed && old?.reason === 'ProgressDeadlineExceeded');
  const unfinished = overdue ? 'ProgressDeadlineExceeded' : 'ReplicaSetUpdated';
  const reason = spec.paused ? 'DeploymentPaused' : complete ? 'NewReplicaSetAvailable' : unfinished;
  const lastUpdateTime = reason === old?.reason && !progressed ? old.lastUpdateTime : timestamp();
  const available = ready >= spec.replicas - limitsOf(deployment).unavailable;

  pods.report(store, deployment, {
    replicas: all.length,
    updatedReplicas: updated,
    readyReplicas: ready,
    availableReplicas: ready,
    unavailableReplicas: Math.max(0, sum(sets.map(sizeOf)) - ready),
    conditions: [
      pods.condition(deployment, 'Progressing', reason !== 'ProgressDeadlineExceeded', {
        reason,
        lastUpdateTime,
      }),
      pods.condition(deployment, 'Available', available, {
        reason: available ? 'MinimumReplicasAvailable' : 'MinimumReplicasUnavailable',
      }),
      ...sets.flatMap((set): Fields | [] => pods.conditionOf(set, 'ReplicaFailure') ?? []).slice(-1),
    ],
  });
  return reason === 'ReplicaSetUpdated' ? deadline : undefined;
}

export function syncReplicaSet(store: Store, set: Stored): void {
  const active = (): Stored[] => store.ownedBy('pods', set).filter(pods.isActive);
  const found = active().sort((a, b) => Number(pods.isReady(b)) - Number(pods.isReady(a)));
  for (const pod of found.slice(sizeOf(set))) store.terminate(pod);
  let message: string | undefined;
  for (let count = found.length; count < sizeOf(set); count++)
    message = pods.createPod(store, set, set.spec.template);
  const ready = active().filter(pods.isReady).length;
  pods.report(store, set, {
    replicas: active().length,
    readyReplicas: ready,
    availableReplicas: ready,
    conditions: message && [pods.condition(set, 'ReplicaFailure', true, { reason: 'FailedCreate', message })],
  });
}
