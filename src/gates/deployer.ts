// A deployment that is under way will write the workload itself. One that failed has left new config beside
// the old image.
import { listed } from '../model/messages.ts';
import { restartCommand } from '../workloads/index.ts';
import type { Gate } from './gate.ts';

export const deployer: Gate = {
  reasons: ['release-pending', 'release-failed'],
  alsoHolds: ['audit'],
  seesFixes: true,
  polls: true,
  check({ workload, deployment, fix, changes }, { now, helmWaitMs }) {
    // A deployment that waits for this workload may be waiting for the fix. But a hook's config comes before the migration.
    if (!deployment || (fix && !changes.some(({ hook }) => hook))) return undefined;
    const { title, runningSince = -Infinity, failures, recheckMs = Infinity } = deployment;
    // A client that was killed leaves its deployment running for good.
    const end = Math.max(runningSince + helmWaitMs, deployment.mayRunUntil ?? -Infinity);
    if (now < end) {
      return {
        reason: 'release-pending',
        until: Math.min(end, now + recheckMs),
        why: `a deployment of ${title} is under way`,
        advice: `The restart follows when that ends, or at ${new Date(end).toISOString()} at the latest`,
        event: 'RolloutWaiting',
      };
    }
    const [failure] = failures;
    if (!failure) return undefined;
    return {
      reason: 'release-failed',
      until: recheckMs === Infinity ? undefined : now + recheckMs,
      why: `the pods must not get the new ${listed(failures.map(({ source }) => source))}: ${failure.because}`,
      advice: `Deploy again, or to restart now, run: ${restartCommand(workload)}`,
      event: 'ReleaseFailed',
    };
  },
};
