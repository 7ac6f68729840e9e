// Only so many restarts begin in a minute, so that a CA which all share does not restart the whole cluster.
import type { Gate } from './gate.ts';

export const rate: Gate = {
  reasons: ['rate'],
  check({ workload }, { rate: limit, now }) {
    const until = workload.starting ? undefined : limit?.turnOf(workload, now);
    if (until === undefined) return undefined;
    return {
      reason: 'rate',
      until,
      why: `Evenkeel starts at most ${limit?.perMinute} restarts a minute in the cluster`,
      advice: 'The restart follows when its turn comes',
      event: 'RolloutWaiting',
    };
  },
};
