import { withValue } from '../model/edits.ts';
import { daemonCounts, ONE_BY_ONE, progressFrom, rollingUpdate } from './counts.ts';
import type { WorkloadKind } from './kind.ts';
import { controllerRevisions } from './revision-stores.ts';

/** The API server counts a DaemonSet's templates, and its controller labels each pod with the count. */
const TEMPLATE_GENERATION = 'deprecated.daemonset.template.generation';
const POD_GENERATION = 'pod-template-generation';

export const daemonSet: WorkloadKind = {
  apiVersion: 'apps/v1',
  plural: 'daemonsets',
  kind: 'DaemonSet',
  id: 'DaemonSet',
  shortNames: ['ds'],
  templatePath: ['spec', 'template'],
  onEveryNode: true,
  revisions: controllerRevisions,
  // A pod whose count is the DaemonSet's passes for up to date. If the count began again at 1, a later rollout
  // would reach that of the orphans, and replace none of them.
  withOrphans(workload, pods) {
    const highest = pods.reduce(
      (most, { metadata }) => Math.max(most, Number(metadata.labels?.[POD_GENERATION]) || 1),
      1,
    );
    return withValue(workload, ['metadata', 'annotations', TEMPLATE_GENERATION], String(highest));
  },
  replacement({ spec, status }) {
    const bounds = { ...ONE_BY_ONE, ...spec.updateStrategy?.rollingUpdate };
    return rollingUpdate(status?.desiredNumberScheduled ?? Infinity, bounds, Math.ceil);
  },
  progress(workload) {
    return progressFrom(workload, {
      ...daemonCounts(workload),
      manual: workload.spec.updateStrategy?.type === 'OnDelete' ? 'OnDelete' : undefined,
    });
  },
};
