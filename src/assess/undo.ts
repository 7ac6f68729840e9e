// Evenkeel takes back its own restart of a pinned workload where the new pods fail.
import type { Peer } from '../gates/peer.ts';
import { parseSourceId } from '../model/source.ts';
import { sourceTypeNamed } from '../sources/index.ts';
import type { Action, Waiting } from './snapshot.ts';

/** A crash at the end of the soak shows as CrashLoopBackOff only a little later. */
const REPORT_MS = 60_000;

export function undoFor(workload: Peer, waiting: Waiting | undefined, now: number): Action | undefined {
  const { rolled, pinned = [], settings } = workload;
  if (!rolled?.stamp || rolled.sources.length === 0 || rolled.fields.length > 0) return undefined;
  // The change that is settling may be the fix.
  if (rolled.final || rolled.unhealthy || waiting?.reason === 'settling') return undefined;
  // The old Secret may have been revoked.
  const canGoBack = [...rolled.sources, ...(rolled.unproved ?? [])].every(
    (id) => pinned.includes(id) && !sourceTypeNamed(parseSourceId(id).kind)?.sensitive,
  );
  return canGoBack && settings.mode.value === 'enforce' && hasFailed(workload, now)
    ? { do: 'undo', stamp: rolled.stamp }
    : undefined;
}

/** Pods that cannot be created say nothing about the config, and neither do those that fail long afterwards. */
function hasFailed({ rollout: { fault, pods = [] }, pace, settings }: Peer, now: number): boolean {
  const endedAt = pace?.endedAt ?? Infinity;
  const soakEnd = endedAt + settings.soak.value;
  if (now > soakEnd + REPORT_MS) return false;
  if (fault) return fault.reason === 'crashing' || fault.reason === 'progress-deadline';
  return pods.some(
    ({ current, restarts, startedAt }) =>
      current && restarts > 0 && startedAt > endedAt && startedAt <= soakEnd,
  );
}
