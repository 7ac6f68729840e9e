// A pod, reduced to what tells how a rollout is going. Kubernetes gives its times in whole seconds.
import { PINNED, STAMP } from './names.ts';
import { controllerOf, type KubeObject, type OwnerReference, type Pod } from './objects.ts';
import { markOf, type ReloadMark } from './pod-reload.ts';
import { pinsOf } from './pins.ts';
import { latestStarts } from './pods.ts';
import { containersOf } from './template.ts';

export interface PodSummary extends KubeObject {
  owner?: Pick<OwnerReference, 'name' | 'uid'>;
  stamp?: string;
  /** The sources that it reads a copy of. */
  pinned?: string[];
  createdAt: number;
  /** The latest start of one of its containers, or 0. */
  startedAt: number;
  ready: boolean;
  /** Since when it has been Ready with no container restart, or has not been Ready. */
  since: number;
  /** Of the container that was restarted most often. */
  restarts: number;
  /** A container is in CrashLoopBackOff. */
  crashing: boolean;
  /** Set while a container's first run has not passed its startup probe: when that probe gives up. */
  probedUntil?: number;
  /** Set once it is being deleted: the end of its grace period. */
  goneBy?: number;
  /** How far its last reload came. */
  reload?: ReloadMark;
}

const timeOf = (text: string | undefined): number | undefined => Date.parse(text ?? '') || undefined;

/** Undefined for a pod that has ended. */
export function summaryOf(pod: Pod): PodSummary | undefined {
  const { metadata, status = {} } = pod;
  if (status.phase === 'Succeeded' || status.phase === 'Failed') return undefined;
  const { name, namespace, uid, labels } = metadata;
  const containers = [...(status.initContainerStatuses ?? []), ...(status.containerStatuses ?? [])];
  const readiness = status.conditions?.find(({ type }) => type === 'Ready');
  const ready = readiness?.status === 'True';
  const createdAt = timeOf(metadata.creationTimestamp) ?? 0;
  const startedAt = Math.max(0, ...latestStarts(pod).map(({ at }) => at));
  const owner = controllerOf(pod);
  return {
    metadata: { name, namespace, uid, labels },
    owner: owner && { name: owner.name, uid: owner.uid },
    stamp: metadata.annotations?.[STAMP],
    pinned: metadata.annotations?.[PINNED] ? [...pinsOf(pod).keys()] : undefined,
    createdAt,
    startedAt,
    ready,
    since: Math.max(timeOf(readiness?.lastTransitionTime) ?? createdAt, ready ? startedAt : 0),
    restarts: Math.max(0, ...containers.map(({ restartCount = 0 }) => restartCount)),
    crashing: containers.some(({ state }) => state?.waiting?.reason === 'CrashLoopBackOff'),
    probedUntil: endOfStartupProbes(pod),
    goneBy: timeOf(metadata.deletionTimestamp),
    reload: markOf(metadata),
  };
}

function endOfStartupProbes({ spec, status = {} }: Pod): number | undefined {
  const statuses = [...(status.initContainerStatuses ?? []), ...(status.containerStatuses ?? [])];
  const ends = containersOf(spec).flatMap(({ name, startupProbe }) => {
    const { state, started, restartCount } = statuses.find((each) => each.name === name) ?? {};
    const startedAt = timeOf(state?.running?.startedAt);
    if (!startupProbe || !startedAt || started || restartCount) return [];
    const { initialDelaySeconds = 0, periodSeconds = 10, failureThreshold = 3 } = startupProbe;
    return startedAt + (initialDelaySeconds + periodSeconds * failureThreshold) * 1000;
  });
  return ends.length > 0 ? Math.max(...ends) : undefined;
}

/** An Event with the reason FailedCreate, which is all that tells why a StatefulSet or a DaemonSet lacks a pod. */
export interface Refusal {
  /** The workload's. */
  uid?: string;
  at: number;
  message: string;
}

export const REFUSALS = { fieldSelector: 'reason=FailedCreate' };

export interface RefusalEvent extends KubeObject {
  involvedObject: { uid?: string };
  lastTimestamp?: string;
  message?: string;
}

export function refusalIn({ involvedObject, lastTimestamp, message = '' }: RefusalEvent): Refusal {
  return { uid: involvedObject.uid, at: timeOf(lastTimestamp) ?? 0, message };
}
