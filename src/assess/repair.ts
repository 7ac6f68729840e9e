// Evenkeel answers for its restarts. A change that may mend failed pods must not wait, and neither must a
// StatefulSet's pod that Kubernetes would never replace.
import type { Restart } from '../gates/gate.ts';
import type { Peer } from '../gates/peer.ts';
import type { Due } from '../model/change.ts';
import type { PodSummary } from '../model/pod-summary.ts';
import { PROGRESS_DEADLINE_MS } from './pace.ts';
import type { Action, Reading } from './snapshot.ts';

/** Every new pod is not Ready for a moment. That is no failure, and must not let a second edit past the gates. */
const START_MS = 10_000;

/** Whether the change may be the fix for pods that started on the change before it, or when it will count as that. */
export function fixFor(
  workload: Peer,
  { changes, since, reloads }: Due,
  now: number,
): Pick<Restart, 'fix'> & { againAt?: number } {
  const { rollout, rolled, progress, newSources = [] } = workload;
  const { pods = [], onTrial, fault } = rollout;
  const delivered = [...(rolled?.sources ?? []), ...(rolled?.unproved ?? []), ...newSources];
  const isDown = progress.available === 0 && onTrial && !rolled?.unhealthy;
  const mendsRollout = onTrial && changes.some(({ id }) => delivered.includes(id));
  // A pod that was replaced or scaled up while the change before waited has started on it too.
  const startedMeanwhile = ({ startedAt, pinned }: PodSummary): boolean =>
    startedAt + 1000 > since &&
    changes.some(
      ({ id, at = now, seenAt = at }) => !pinned?.includes(id) && seenAt > since && startedAt <= seenAt,
    );

  const failures = pods
    .filter((pod) => !pod.ready && (((mendsRollout || isDown) && pod.current) || startedMeanwhile(pod)))
    .map((pod) => (pod.crashing ? Infinity : now - pod.since));
  if ((mendsRollout || isDown) && (fault?.reason === 'crashing' || fault?.reason === 'progress-deadline'))
    failures.push(Infinity);
  // Those pods still serve, so a restart has to pass the gates.
  if (mendsRollout && reloads && fault?.reason === 'reload-failed') failures.push(Infinity);
  if (failures.length === 0) return {};
  const failingMs = Math.max(...failures);
  const isFix = failingMs >= START_MS || (mendsRollout && progress.available === 0);
  return isFix ? { fix: { failingMs } } : { againAt: now + START_MS - failingMs };
}

/** The pods that stop a rollout for good: they are not Ready, and their revision has been left. */
export function blockersOf({ replacement, progress, rollout }: Peer): PodSummary[] {
  const { blocking } = replacement ?? {};
  if (!blocking || progress.revision === undefined) return [];
  const ordinalOf = ({ metadata: { name = '' } }: PodSummary): number =>
    Number(name.slice(name.lastIndexOf('-') + 1));
  return (rollout.pods ?? []).filter(
    (pod) => !pod.ready && !pod.current && ordinalOf(pod) >= blocking.partition,
  );
}

/** Evenkeel deletes only a pod whose failure is its own doing. Any other is for a person to look at. */
export function unblocking(
  workload: Peer,
  { restarts = {} }: Reading,
  now: number,
): { action?: Action; againAt?: number } {
  const { kind, rolled, replacement, settings } = workload;
  const blockers = settings.mode.value === 'enforce' ? blockersOf(workload) : [];
  const revisionOf = (pod: PodSummary): string => kind.revisions?.hashOf(pod) ?? '';
  if (blockers.some((pod) => !Object.hasOwn(restarts, revisionOf(pod)))) return { action: { do: 'read' } };

  // A write that got past the webhook has left no time.
  const leftAt = Date.parse(rolled?.at ?? '') || now;
  // A deployment's write is not marked as a fix, but it corrects a source whose last change never proved healthy.
  const corrects = rolled?.fields.length === 0 && rolled.sources.some((id) => rolled.unproved?.includes(id));
  const wasLeftForFailing = corrects || rolled?.fixes !== undefined || rolled?.undo !== undefined;
  const isOurs = (pod: PodSummary): boolean => {
    const madeAt = restarts[revisionOf(pod)] ?? undefined;
    if (revisionOf(pod) !== replacement?.blocking?.completed)
      return madeAt !== undefined || wasLeftForFailing || pod.pinned !== undefined;
    // That revision once ran everywhere, so it is to blame only if it failed or was left soon afterwards, or for a fix.
    const lastedMs = Math.min(leftAt, pod.since) - (madeAt ?? -Infinity);
    const isToBlame = wasLeftForFailing || lastedMs < PROGRESS_DEADLINE_MS;
    return isToBlame && pod.createdAt < leftAt;
  };
  const dueAt = (pod: PodSummary): number =>
    pod.crashing ? 0 : Math.max(pod.since + START_MS, pod.probedUntil ?? 0);
  const ours = blockers.filter(isOurs);
  const pods = ours.filter((pod) => dueAt(pod) <= now);
  if (pods.length > 0) return { action: { do: 'unblock', pods } };
  return { againAt: ours.length > 0 ? Math.min(...ours.map(dueAt)) : undefined };
}
