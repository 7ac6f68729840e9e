// What a kubelet reports about a pod.
import type {
  V1Container,
  V1ContainerState,
  V1ContainerStatus,
  V1Pod,
  V1PodStatus,
} from '@kubernetes/client-node';
import type { Missing } from './pod-config.ts';

/** `run` is ready, or for a Job's pod success. `fail` is a crash loop, or for a Job's pod failure. */
export type Fate = 'run' | 'fail' | 'never-ready';

/** The pod turns Ready, and after this time it goes into a crash loop. */
export interface LateCrash {
  crashesAfterMs: number;
}

/** How often a pod's containers were restarted in place, and when the run before this one started. */
export interface Restarts {
  count: number;
  lastStartedAt: number;
}

function ended(exitCode: number, startedAt: number): V1ContainerState {
  return { terminated: { exitCode, startedAt: new Date(startedAt), finishedAt: new Date(startedAt) } };
}

function statusOf(
  { name, image = '' }: V1Container,
  state: V1ContainerState,
  ready: boolean,
  restarts?: Restarts,
): V1ContainerStatus {
  const lastState = restarts && ended(1, restarts.lastStartedAt);
  const started = state.running !== undefined;
  return {
    name,
    image,
    imageID: image,
    ready,
    started,
    restartCount: restarts?.count ?? 0,
    state,
    lastState,
  };
}

export function startedStatus(pod: V1Pod, fate: Fate, startedAt: number, earlier?: Restarts): V1PodStatus {
  const ends = pod.spec?.restartPolicy !== 'Always' && fate !== 'never-ready';
  const ready = fate === 'run' && !ends;
  const crashLoops = fate === 'fail' && !ends;
  const running = { running: { startedAt: new Date(startedAt) } };
  const live = crashLoops ? { waiting: { reason: 'CrashLoopBackOff' } } : running;
  const state = ends ? ended(fate === 'run' ? 0 : 1, startedAt) : live;
  const restarts = crashLoops ? { count: (earlier?.count ?? 0) + 1, lastStartedAt: startedAt } : earlier;
  const initStatus = (container: V1Container): V1ContainerStatus =>
    statusOf(container, container.restartPolicy === 'Always' && !ends ? running : ended(0, startedAt), true);
  return {
    phase: ends ? (fate === 'run' ? 'Succeeded' : 'Failed') : 'Running',
    startTime: pod.status?.startTime ?? new Date(startedAt),
    conditions: [{ type: 'Ready', status: ready ? 'True' : 'False', lastTransitionTime: new Date() }],
    // Init containers do not run again when the others restart.
    initContainerStatuses: earlier ? undefined : pod.spec?.initContainers?.map(initStatus),
    containerStatuses: pod.spec?.containers.map((container) => statusOf(container, state, ready, restarts)),
  };
}

/** It holds no time of its own, so that reporting it again changes nothing. */
export function waitingStatus(pod: V1Pod, missing: Missing, restarts?: Restarts): V1PodStatus {
  const reason = missing === 'volume' && !restarts ? 'ContainerCreating' : 'CreateContainerConfigError';
  return {
    startTime: pod.status?.startTime ?? pod.metadata?.creationTimestamp,
    conditions: [{ type: 'Ready', status: 'False' }],
    containerStatuses: pod.spec?.containers.map((container) =>
      statusOf(container, { waiting: { reason } }, false, restarts),
    ),
  };
}
