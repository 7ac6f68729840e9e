import type { CronJob } from '../model/cron-job.ts';
import { conditionMet, controllerOf, type Workload } from '../model/objects.ts';
import type { WorkloadKind } from './kind.ts';

const createdAt = ({ metadata }: Workload): number => Date.parse(metadata.creationTimestamp ?? '');

export const cronJob: WorkloadKind = {
  apiVersion: 'batch/v1',
  plural: 'cronjobs',
  kind: 'CronJob',
  id: 'CronJob',
  shortNames: ['cj'],
  templatePath: ['spec', 'jobTemplate', 'spec', 'template'],
  progress({ spec, status }: CronJob) {
    const runsAlone = (spec.concurrencyPolicy ?? 'Allow') !== 'Allow';
    const busy = spec.suspend ? 'suspended' : runsAlone && status?.active?.length ? 'job-running' : undefined;
    // It has no pods to replace, so it never takes one of a namespace's rollout slots.
    return { wanted: 0, available: 0, finished: true, replaced: true, busy };
  },
  unfinishedRun({ metadata }, jobs, since) {
    const own = jobs.filter((job) => controllerOf(job)?.uid === metadata.uid);
    const last = own.sort((a, b) => createdAt(a) - createdAt(b)).at(-1);
    if (!last || conditionMet(last, 'Complete')) return false;
    const failure = conditionMet(last, 'Failed');
    // Kubernetes gives whole seconds.
    return !failure || Date.parse(failure.lastTransitionTime ?? '') + 1000 > since;
  },
  restartArguments: (title) =>
    `create job ${title.slice(title.indexOf('/') + 1)}-$(date +%s) --from=${title}`,
};
