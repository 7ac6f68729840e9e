import { hasFinished } from '../model/job-status.ts';
import type { WorkloadKind } from './kind.ts';

export const job: WorkloadKind = {
  apiVersion: 'batch/v1',
  plural: 'jobs',
  kind: 'Job',
  id: 'Job',
  shortNames: [],
  templatePath: ['spec', 'template'],
  immutable: 'pod template',
  progress: (workload) => ({ wanted: 0, available: 0, finished: hasFinished(workload), replaced: true }),
};
