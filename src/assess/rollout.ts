// How far a workload's rollout has come, and how its new pods are doing. Every clock here is one that the pods
// and the state keep themselves, so a failover resets none, and a command comes to the same answer.
import type { Pace, Peer, Rollout, WorkloadFacts } from '../gates/peer.ts';
import type { PodSummary } from '../model/pod-summary.ts';
import { isHealthy, isStill } from '../model/progress.ts';
import { paceOf, PROGRESS_DEADLINE_MS } from './pace.ts';
import { withReload } from './reload.ts';
import type { Memory, Sighting } from './snapshot.ts';

/** A kubelet waits at most five minutes before it starts a container again, and a crash can take as long. */
const CRASH_LOOP_MS = 600_000;
/** It starts a container again at once after its first end. A second restart has been through CrashLoopBackOff. */
const RESTARTS_OF_A_LOOP = 2;

/** The workload as the gates see it. */
export function peerOf(sighting: Sighting, memory: Memory, now: number): Peer {
  const { facts, unread } = sighting;
  const { waiting, starting, behindSince } = memory;
  const pace = paceOf(facts, memory.pace, now);
  const pods =
    behindSince === undefined ? sighting.pods : sighting.pods?.map((pod) => notAfter(pod, behindSince, now));
  const rollout = withReload(rolloutOf({ ...sighting, pods }, pace, now), { facts, pods }, now);
  return { ...facts, rollout, pace, waiting, starting, unread };
}

/** Set while a pod reports a time that has not come yet, as after the clock was set back. */
export function behindSince({ pods = [] }: Sighting, memory: Memory, now: number): number | undefined {
  return pods.some(({ since }) => since > now) ? Math.min(memory.behindSince ?? now, now) : undefined;
}

function notAfter(pod: PodSummary, seenAt: number, now: number): PodSummary {
  return pod.since > now ? { ...pod, since: seenAt } : pod;
}

function rolloutOf(sighting: Sighting, pace: Pace | undefined, now: number): Rollout {
  const { facts } = sighting;
  const { progress, rolled, settings, replacement } = facts;
  if (!replacement || isStill(progress)) return { phase: 'done', onTrial: false, pods: [] };
  const startedAt = Date.parse(rolled?.at ?? '') || facts.createdAt;
  const all = sighting.pods?.map((pod) => ({ ...pod, current: isCurrent(pod, facts) }));
  const pods = all?.filter(({ goneBy }) => goneBy === undefined);
  const fresh = pods?.filter(({ current }) => current) ?? [];

  // A pod that fails after the rollout has ended does not take it up again.
  const isOpen = rolled !== undefined && !rolled.ended && !rolled.reload && pace?.endedAt === undefined;
  const replacing = !progress.finished && (isOpen || (!progress.replaced && progress.available > 0));
  // Pods that failed soon after the rollout began, and have failed ever since, are still part of it.
  const crashes = Math.max(0, ...fresh.map(({ restarts }) => restarts));
  const trialEnd = startedAt + PROGRESS_DEADLINE_MS + settings.soak.value + crashes * CRASH_LOOP_MS;
  const onTrial = replacing || now < trialEnd || fresh.some(({ ready, since }) => !ready && since < trialEnd);

  const drainEnds = (rolled && all ? all : []).flatMap(({ current, goneBy }) => {
    const end = current ? 0 : (goneBy ?? (progress.manual ? 0 : trialEnd));
    return end > now ? [end] : [];
  });
  const fault = faultOf(sighting, { fresh, replacing, onTrial, startedAt }, now);
  const times = [...drainEnds, trialEnd, fault.changesAt ?? 0].filter((time) => time > now);
  return {
    phase: replacing ? 'replacing' : drainEnds.length > 0 ? 'draining' : 'done',
    fault: fault.found,
    onTrial,
    healthySince: replacing ? undefined : healthySince(facts, pace, pods && fresh, onTrial),
    pods,
    changesAt: times.length > 0 ? Math.min(...times) : undefined,
  };
}

/** Whether the pod is of the current template. Only some kinds say which revision that is. */
function isCurrent(pod: PodSummary, { kind, progress, rolled, stamp }: WorkloadFacts): boolean {
  if (progress.revision !== undefined) return kind.revisions?.hashOf(pod) === progress.revision;
  if (pod.stamp !== stamp) return false;
  if (!rolled || rolled.reload || rolled.stamp !== undefined) return true;
  if (progress.replaced && pod.goneBy === undefined) return true;
  return pod.createdAt + 1000 > Date.parse(rolled.at);
}

function healthySince(
  { progress, rolled }: WorkloadFacts,
  pace: Pace | undefined,
  fresh: PodSummary[] | undefined,
  onTrial: boolean,
): number | undefined {
  if (!fresh || fresh.some(({ crashing }) => crashing)) return undefined;
  // Long afterwards, pods come and go for reasons of their own.
  if (!onTrial) return progress.available > 0 ? 0 : undefined;
  // The pods' watch may be behind the workload's.
  const expected = progress.manual ? 1 : progress.wanted;
  if (!isHealthy(progress) || fresh.length < expected || !fresh.every(({ ready }) => ready)) return undefined;
  // A scale-up does not start the soak again. A pod's time is cut to the second, and a soak must not end early.
  const counted = fresh.filter(
    ({ createdAt, restarts }) => restarts > 0 || createdAt <= (pace?.endedAt ?? Infinity),
  );
  const times = (counted.length > 0 ? counted : fresh).map(({ since }) => since + 999);
  return Math.max(rolled?.by === 'controller' ? (pace?.startedAt ?? 0) : 0, ...times);
}

interface Course {
  fresh: PodSummary[];
  replacing: boolean;
  onTrial: boolean;
  startedAt: number;
}

/** A fault lasts until the pods have been healthy for `soak`. */
function faultOf(
  { facts: { progress, settings }, refusal }: Sighting,
  { fresh, replacing, onTrial, startedAt }: Course,
  now: number,
): { found?: Rollout['fault']; changesAt?: number } {
  const deadlineMs = progress.deadlineMs ?? PROGRESS_DEADLINE_MS;
  const soakEnd = ({ since }: PodSummary): number => since + settings.soak.value;
  const loopEnd = (pod: PodSummary): number => {
    if (pod.crashing) return Infinity;
    if (pod.restarts < RESTARTS_OF_A_LOOP) return 0;
    return pod.ready ? soakEnd(pod) : pod.startedAt + CRASH_LOOP_MS;
  };
  const crashesUntil = onTrial ? Math.max(0, ...fresh.map(loopEnd)) : 0;
  if (now < crashesUntil) return { found: { reason: 'crashing' }, changesAt: crashesUntil };

  const lastMade = Math.max(startedAt - 999, ...fresh.map(({ createdAt }) => createdAt));
  const detail =
    progress.refusal === null && refusal && refusal.at >= lastMade ? refusal.message : progress.refusal;
  if (typeof detail === 'string' && !progress.finished && !progress.unobserved)
    return { found: { reason: /quota/i.test(detail) ? 'quota' : 'refused', detail } };

  const overdue = { reason: 'progress-deadline' } as const;
  if (progress.stuck && !progress.finished) return { found: overdue };
  const cameLate = fresh.filter(
    (pod) => pod.ready && pod.restarts === 0 && pod.since - pod.createdAt >= deadlineMs,
  );
  const lateUntil = onTrial ? Math.max(0, ...cameLate.map(soakEnd)) : 0;
  if (now < lateUntil) return { found: overdue, changesAt: lateUntil };
  if (!replacing || progress.stuck !== undefined) return {};
  // A rollout makes progress by making pods.
  const deadline = Math.max(startedAt, lastMade) + deadlineMs;
  return now >= deadline ? { found: overdue } : { changesAt: deadline };
}
