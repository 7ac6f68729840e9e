// Kubernetes' controllers for StatefulSets and DaemonSets. A slot is an ordinal, or a node. Neither surges.
import { merged, timestamp, type Fields, type Stored } from './fields.ts';
import { createPod, hashOf, isActive, isReady, NODES, ownedBy, report, scaled } from './pods.ts';
import type { Store } from './store.ts';

const HASH = 'controller-revision-hash';

/**
 * Under `OrderedReady` it does nothing while any pod is not Ready. So a pod that a bad revision broke stays,
 * even once the template is right.
 */
export function syncStatefulSet(store: Store, set: Stored): void {
  const { spec, status } = set;
  const update = revisionOf(store, set).metadata.name as string;
  const current = (status?.currentRevision ?? update) as string;
  const partition = (spec.updateStrategy.rollingUpdate?.partition ?? 0) as number;
  const ordinalOf = (pod: Stored): number => Number(pod.metadata.name.split('-').at(-1));
  const pods = store.ownedBy('pods', set).sort((a, b) => ordinalOf(b) - ordinalOf(a));
  const isOf = (revision: string) => (pod: Stored) => isActive(pod) && pod.metadata.labels[HASH] === revision;

  const step = (): void => {
    const ordered = spec.podManagementPolicy === 'OrderedReady';
    const slots = [...Array(spec.replicas).keys()].map((n) => pods.find((pod) => ordinalOf(pod) === n));
    for (const [ordinal, pod] of slots.entries()) {
      if (!pod) {
        const revision = ordinal < partition ? current : update;
        const { template } = store.get('controllerrevisions', set.metadata.namespace, revision)!.data.spec;
        makePod(store, set, template, revision, { suffix: String(ordinal) });
      }
      if (ordered && !(pod && isReady(pod))) return;
    }
    for (const pod of pods.filter((each) => ordinalOf(each) >= spec.replicas)) {
      store.terminate(pod);
      if (ordered) return;
    }
    if (spec.updateStrategy.type === 'OnDelete') return;
    for (const pod of slots.slice(partition).reverse()) {
      if (pod && !isOf(update)(pod)) return store.terminate(pod);
      if (!pod || !isReady(pod)) return;
    }
  };
  step();

  const now = store.ownedBy('pods', set);
  const [ready, updated] = [now.filter(isReady).length, now.filter(isOf(update)).length];
  const currentRevision = [ready, updated, now.length].every((n) => n === spec.replicas) ? update : current;
  report(store, set, {
    replicas: now.length,
    readyReplicas: ready,
    availableReplicas: ready,
    updatedReplicas: updated,
    currentReplicas: now.filter(isOf(currentRevision)).length,
    updateRevision: update,
    currentRevision,
  });
}

/** It replaces old pods that are not Ready at once, and the others as far as `maxUnavailable` allows. */
export function syncDaemonSet(store: Store, set: Stored): void {
  const { template, updateStrategy } = set.spec;
  const hash = revisionOf(store, set).metadata.labels[HASH] as string;
  const isUpdated = (pod: Stored): boolean => pod.metadata.labels[HASH] === hash;
  const pods = store.ownedBy('pods', set);
  for (const nodeName of NODES.filter((node) => !pods.some((pod) => pod.spec.nodeName === node)))
    makePod(store, set, template, hash, { nodeName });
  if (updateStrategy.type !== 'OnDelete') {
    const allowed = scaled(updateStrategy.rollingUpdate.maxUnavailable, NODES.length, Math.ceil);
    let spare = allowed - NODES.length + pods.filter(isReady).length;
    for (const pod of pods.filter((each) => !isUpdated(each)))
      if (!isReady(pod) || spare-- > 0) store.terminate(pod);
  }

  const now = store.ownedBy('pods', set);
  const ready = now.filter(isReady).length;
  report(store, set, {
    desiredNumberScheduled: NODES.length,
    currentNumberScheduled: now.length,
    numberReady: ready,
    numberAvailable: ready,
    numberUnavailable: NODES.length - ready,
    updatedNumberScheduled: now.filter(isUpdated).length,
  });
}

/** These kinds have no condition for a pod that was refused. Only an Event tells of it. */
function makePod(store: Store, set: Stored, template: Fields, revision: string, where: Fields): void {
  const labelled = merged(template, { metadata: { labels: { [HASH]: revision } } });
  const message = createPod(store, set, labelled, where);
  if (!message) return;
  const { name, namespace, uid } = set.metadata;
  store.put({
    apiVersion: 'v1',
    kind: 'Event',
    metadata: { name: `${name}.failed-create`, namespace },
    involvedObject: { apiVersion: set.apiVersion, kind: set.kind, name, namespace, uid },
    source: { component: `${set.kind!.toLowerCase()}-controller` },
    type: 'Warning',
    reason: 'FailedCreate',
    message,
    lastTimestamp: timestamp(),
  });
}

/** It adopts orphans first. A revision copies the workload's annotations once, when it is made. */
function revisionOf(store: Store, set: Stored): Stored {
  const { metadata, spec } = set;
  for (const orphan of ['pods', 'controllerrevisions'].flatMap((of) => store.list(of, metadata.namespace))) {
    if (!orphan.metadata.ownerReferences && orphan.metadata.labels?.app === metadata.name)
      store.put(merged(orphan, { metadata: ownedBy(set) }));
  }
  const hash = hashOf(spec.template);
  const name = `${metadata.name}-${hash}`;
  const all = store.ownedBy('controllerrevisions', set);
  const hashLabel = set.kind === 'DaemonSet' ? HASH : 'controller.kubernetes.io/hash';
  const labels = { ...spec.template.metadata.labels, [hashLabel]: hash };
  const own = all.find((revision) => revision.metadata.name === name) ?? {
    apiVersion: 'apps/v1',
    kind: 'ControllerRevision',
    metadata: { name, labels, annotations: metadata.annotations, ...ownedBy(set) },
    data: { spec: { template: { ...spec.template, $patch: 'replace' } } },
    revision: 1,
  };
  const later = all.filter((other) => other !== own).map((other) => (other.revision as number) + 1);
  return store.put({ ...own, revision: Math.max(own.revision, ...later) });
}
