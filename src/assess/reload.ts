// How far a reload has come, and which pods are called next. One pod goes first, and the rest follow once it has
// stayed Ready. A failure stops all but the pod that failed, and never leads to a restart: the old config still
// serves, and a new pod might not start.
import type { Rollout, WorkloadFacts } from '../gates/peer.ts';
import { KUBELET_DELAY_MS, nextCallAt, type ReloadMark } from '../model/pod-reload.ts';
import type { PodSummary } from '../model/pod-summary.ts';
import { NO_CALL, NO_PROGRESS, whyFailed } from '../model/reload-messages.ts';
import { isCall } from '../model/reload-setting.ts';
import { PROGRESS_DEADLINE_MS } from './pace.ts';
import type { Sighting } from './snapshot.ts';

const PODS_AT_ONCE = 20;
const LEVELS = { asked: 0, early: 1, done: 2 };

/** `mark` is set where the pod's annotation is about this reload. */
type Owed = PodSummary & { mark?: ReloadMark };

interface Course extends Pick<Rollout, 'reload' | 'changesAt'> {
  /** Why it has stopped. */
  failure?: string;
  /** When the last pod had its call, once all have. */
  endedAt?: number;
}

/** `rollout` is what the pod template and the pods' health say by themselves. */
export function withReload(rollout: Rollout, sighting: Sighting, now: number): Rollout {
  const { reload } = sighting.facts.rolled ?? {};
  if (!reload) return rollout;
  const course: Course = reload.ended === undefined ? courseOf(sighting, now) : { endedAt: reload.ended };
  const { failure, endedAt } = course;
  if (endedAt !== undefined) {
    const { healthySince } = rollout;
    return {
      ...rollout,
      reload: course.reload,
      healthySince: healthySince && Math.max(healthySince, endedAt),
    };
  }
  return {
    ...rollout,
    phase: 'reloading',
    fault: failure ? { reason: 'reload-failed', detail: failure } : rollout.fault,
    onTrial: true,
    healthySince: undefined,
    reload: course.reload,
    changesAt: firstAfter(now, [rollout.changesAt, course.changesAt]),
  };
}

function courseOf({ facts, pods }: Sighting, now: number): Course {
  const { rolled, settings, progress } = facts;
  const startedAt = Date.parse(rolled?.at ?? '');
  // Not `callIn`, since a command's user may not be able to see whether calls are allowed.
  const call = settings.reload.value;
  if (call.way === 'self') return ended(startedAt);
  if (!pods) return {};
  const owed = pods
    .filter(({ goneBy, createdAt }) => goneBy === undefined && createdAt <= startedAt)
    .map((pod): Owed => ({ ...pod, mark: pod.reload?.of === rolled?.at ? pod.reload : undefined }));
  const lastStep = Math.max(startedAt, ...owed.map(({ mark }) => mark?.at ?? 0));
  const open = owed.filter((pod) => levelOf(pod) < LEVELS.done);
  const lost = owed.find((pod) => lostAt(pod) <= now);
  const isProved = (pod: Owed): boolean => provedAt(pod) <= now;
  const isWatched = ({ mark }: Owed): boolean => mark?.watchMs !== undefined;
  const hasStayedReady =
    owed.every((pod) => pod.ready || !isWatched(pod)) && (owed.some(isProved) || !owed.some(isWatched));
  // With fewer pods than its status counts, some cannot be told to be its own.
  if (open.length === 0 && hasStayedReady && pods.length >= progress.available) return ended(lastStep);
  if (!isCall(call)) return { failure: NO_CALL };

  const dueAt = ({ mark }: Owed): number => nextCallAt(mark, call);
  const failed = open.filter(({ mark }) => mark?.failed);
  const mayGo = lost ? [lost] : failed.length > 0 ? failed : inTurn(owed, facts, isProved);
  const deadline = lastStep + KUBELET_DELAY_MS + PROGRESS_DEADLINE_MS;
  const culprit = lost ?? failed[0];
  const next = mayGo.filter((pod) => dueAt(pod) <= now).slice(0, PODS_AT_ONCE);
  return {
    failure: culprit ? whyFailed(culprit, culprit.mark?.failed) : now >= deadline ? NO_PROGRESS : undefined,
    reload: {
      next: next.length > 0 ? { pods: next } : undefined,
      done: owed.length - open.length,
      of: owed.length,
    },
    changesAt: firstAfter(now, [deadline, ...mayGo.map(dueAt), ...owed.map(provedAt), ...owed.map(lostAt)]),
  };
}

function ended(endedAt: number): Course {
  return { endedAt, reload: { next: { endedAt } } };
}

/** An early call may have loaded the old files, so each of the two rounds has a pod that goes first. */
function inTurn(owed: Owed[], { rolled }: WorkloadFacts, isProved: (pod: Owed) => boolean): Owed[] {
  const level = Math.min(...owed.map(levelOf), LEVELS.early);
  const behind = owed.filter((pod) => levelOf(pod) === level);
  const ahead = owed.filter((pod) => levelOf(pod) > level && pod.mark?.watchMs !== undefined);
  const ready = behind.filter((pod) => pod.ready);
  if (ahead.some(isProved)) return ready.length > 0 ? ready : behind;
  if (ahead.length > 0) return [];
  // The pod that an unfinished reload has reached goes first again, so that a second bad edit claims no second pod.
  const since = rolled?.reload?.since ?? rolled?.at ?? '';
  const rank = ({ reload, ready: isReady }: Owed): number => {
    const wasReached = reload !== undefined && reload.of >= since;
    if (isReady) return wasReached ? 1 : 2;
    return wasReached && reload.watchMs !== undefined ? 0 : 3;
  };
  const askedAt = ({ mark }: Owed): number => mark?.askedAt ?? Number.MAX_SAFE_INTEGER;
  return behind.toSorted((a, b) => rank(a) - rank(b) || askedAt(a) - askedAt(b)).slice(0, 1);
}

function levelOf({ mark }: Owed): number {
  return LEVELS[mark?.step ?? 'asked'];
}

/** When it will have stayed Ready for long enough since its call. */
function provedAt({ mark, ready, since }: Owed): number {
  return ready && mark?.watchMs !== undefined && mark.step !== 'asked'
    ? Math.max(mark.at, since) + mark.watchMs
    : Infinity;
}

/** From when it counts against the reload that the pod is not Ready. One that was down before gets time to recover. */
function lostAt({ mark, ready, since }: Owed): number {
  if (ready || mark?.watchMs === undefined || mark.step === 'asked') return Infinity;
  return since + 1000 > mark.askedAt ? 0 : mark.at + mark.watchMs;
}

function firstAfter(now: number, times: (number | undefined)[]): number | undefined {
  const first = Math.min(...times.map((time = 0) => (time > now ? time : Infinity)));
  return first < Infinity ? first : undefined;
}
