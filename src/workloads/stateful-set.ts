import type { Workload } from '../model/objects.ts';
import type { Replacement } from '../model/progress.ts';
import { ONE_BY_ONE, progressFrom, replicaCounts, rollingUpdate } from './counts.ts';
import type { WorkloadKind } from './kind.ts';
import { controllerRevisions, lastPart } from './revision-stores.ts';

export function statefulReplacement({ spec, status }: Workload): Replacement {
  const { replicas = 1, podManagementPolicy, volumeClaimTemplates = [] } = spec;
  const { partition = 0, ...bounds } = spec.updateStrategy?.rollingUpdate ?? {};
  // Under Parallel it deletes the next pod even while the others are down.
  const serving = (podManagementPolicy === 'Parallel' && status?.availableReplicas) || replicas;
  return {
    surges: false,
    downtime: partition === 0 && rollingUpdate(serving, { ...ONE_BY_ONE, ...bounds }).downtime,
    keepsData: volumeClaimTemplates.length > 0,
    blocking: { completed: lastPart(status?.currentRevision), partition },
  };
}

export const statefulSet: WorkloadKind = {
  apiVersion: 'apps/v1',
  plural: 'statefulsets',
  kind: 'StatefulSet',
  id: 'StatefulSet',
  shortNames: ['sts'],
  templatePath: ['spec', 'template'],
  stateful: true,
  immutable: 'volumeClaimTemplates',
  revisions: controllerRevisions,
  replacement: statefulReplacement,
  progress(workload) {
    const { spec, status = {} } = workload;
    const kept = spec.updateStrategy?.rollingUpdate?.partition ?? 0;
    const progress = progressFrom(workload, {
      ...replicaCounts(workload),
      kept,
      manual: spec.updateStrategy?.type === 'OnDelete' ? 'OnDelete' : kept > 0 ? 'partition' : undefined,
      ended: status.currentRevision === status.updateRevision,
    });
    return { ...progress, revision: progress.unobserved ? undefined : lastPart(status.updateRevision) };
  },
};
