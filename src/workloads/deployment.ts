import { progressFrom, QUARTERS, RECREATE, replicaCounts, rollingUpdate } from './counts.ts';
import type { WorkloadKind } from './kind.ts';
import { replicaSets } from './revision-stores.ts';

export const deployment: WorkloadKind = {
  apiVersion: 'apps/v1',
  plural: 'deployments',
  kind: 'Deployment',
  id: 'Deployment',
  shortNames: ['deploy'],
  templatePath: ['spec', 'template'],
  revisions: replicaSets('pod-template-hash', 'deployment.kubernetes.io/revision'),
  replacement: ({ spec: { replicas = 1, strategy } }) =>
    strategy?.type === 'Recreate'
      ? RECREATE
      : rollingUpdate(replicas, { ...QUARTERS, ...strategy?.rollingUpdate }),
  progress(workload) {
    const counts = replicaCounts(workload);
    const reason = workload.status?.conditions?.find(({ type }) => type === 'Progressing')?.reason;
    const progress = progressFrom(workload, {
      ...counts,
      manual: workload.spec.paused ? 'paused' : undefined,
      ended: reason === 'NewReplicaSetAvailable',
      stuck: reason === 'ProgressDeadlineExceeded',
    });
    // Old pods count as available while the surge is under way.
    const surging = !progress.replaced && !progress.manual && counts.wanted > 0;
    return { ...progress, finished: progress.finished && !surging };
  },
};
