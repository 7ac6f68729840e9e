// What is remembered of a workload's last rollout. What must outlast a failover is in the state annotation,
// and is read back from there.
import type { Pace, WorkloadFacts } from '../gates/peer.ts';
import { isHealthy, isStill, type Progress } from '../model/progress.ts';
import type { Rolled } from '../model/state.ts';
import type { WorkloadKind } from '../workloads/kind.ts';

type Rolling = Pick<WorkloadFacts, 'kind' | 'progress' | 'rolled'>;

const MINUTE = 60_000;
/** For kinds that have no progress deadline of their own. It is a Deployment's default. */
export const PROGRESS_DEADLINE_MS = 10 * MINUTE;

/** The workload's pace, now that it has been seen as it is. */
export function paceOf(workload: Rolling, known: Pace | undefined, now: number): Pace | undefined {
  const { rolled, progress } = workload;
  let pace = known;
  if (rolled && rolled.at !== known?.at) {
    const at = Date.parse(rolled.at) || 0;
    const byController = { startedAt: at, sources: rolled.sources, streak: known?.nextStreak ?? 0 };
    const byOthers = { startedAt: 0, sources: [], streak: 0, ...known, nextStreak: undefined };
    pace = {
      ...(rolled.by === 'controller' ? byController : byOthers),
      at: rolled.at,
      slot: rolled.slot === true || known?.slot === true,
      endedAt: !known && endedUnseen(workload, now) ? at : undefined,
    };
  }
  if (!pace) return undefined;
  const ended = progress.finished || pace.endedAt !== undefined;
  // Where the clock has been set back, what lies in the future has just happened.
  return {
    ...pace,
    startedAt: Math.min(pace.startedAt, now),
    endedAt: ended ? Math.min(pace.endedAt ?? now, now) : undefined,
    slot: pace.slot && !ended,
  };
}

/**
 * A pod that is down now makes a rollout look unfinished, however long ago it ended. If every pod has the new
 * template and some of them work, the change is not what is wrong. A StatefulSet looks the same while its last
 * pod is being replaced, so that gets time to finish.
 */
function endedUnseen({ kind, progress, rolled }: Rolling, now: number): boolean {
  if (progress.finished || rolled?.ended) return true;
  const isOld = now - Date.parse(rolled?.at ?? '') > PROGRESS_DEADLINE_MS;
  return (
    progress.replaced && progress.available > 0 && !progress.stuck && (kind.onEveryNode === true || isOld)
  );
}

/** Notes whether the change that now waits has come straight back. Without `changed`, nothing waits. */
export function withWaitingChange(
  pace: Pace | undefined,
  changed: string[] | undefined,
  now: number,
): Pace | undefined {
  if (!pace || !changed) return pace && { ...pace, nextStreak: undefined };
  const again =
    changed.some((source) => pace.sources.includes(source)) && now - (pace.endedAt ?? now) < MINUTE;
  return { ...pace, nextStreak: pace.nextStreak ?? (again ? pace.streak + 1 : 0) };
}

/** What the state says of a rollout that starts now. `before` is the workload as it was until now. */
export function rolloutMarks(
  before: Rolling,
  { by, fix = false }: { by: Rolled['by']; fix?: boolean },
  now: number,
): Pick<Rolled, 'slot' | 'fixes' | 'unhealthy' | 'unproved'> {
  const { progress, rolled: last } = before;
  const failed = last && (fix || !endedUnseen(before, now)) ? last : undefined;
  // A rollout that never ended keeps its slot through later changes, or a second bad value would spread.
  const slot = failed?.slot === true || (by === 'controller' && isHealthy(progress));
  const unproved = [...new Set([...(failed?.sources ?? []), ...(failed?.unproved ?? [])])];
  return {
    slot: (slot && !isStill(progress)) || undefined,
    fixes: fix ? (last?.fixes ?? 0) + 1 : undefined,
    unhealthy: (!isHealthy(progress) && (!failed || failed.unhealthy)) || undefined,
    unproved: unproved.length > 0 ? unproved : undefined,
  };
}

/** A DaemonSet's status does not remember that a rollout has ended, so the state does. */
export function withEnd(
  kind: WorkloadKind,
  progress: Progress,
  rolled: Rolled | undefined,
): Rolled | undefined {
  return kind.onEveryNode && rolled?.slot && progress.finished
    ? { ...rolled, slot: undefined, ended: true }
    : rolled;
}
