// A change starts a CronJob's Job only when the CronJob itself could start one.
import type { Gate } from './gate.ts';

const WHY = {
  suspended: 'the CronJob is suspended',
  'job-running': 'one of its Jobs is running, and its concurrencyPolicy allows no second one',
};

export const cronJob: Gate = {
  reasons: Object.keys(WHY),
  check: ({ workload: { progress } }) => progress.busy && { reason: progress.busy, why: WHY[progress.busy] },
};
