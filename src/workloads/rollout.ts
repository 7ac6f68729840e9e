// Argo Rollouts. A new pod template goes through the Rollout's own canary or blue-green strategy.
import { withValue } from '../model/edits.ts';
import type { Bounds, PodTemplate, Workload } from '../model/objects.ts';
import { isHealthy, isStill, type Progress } from '../model/progress.ts';
import { patchArguments } from './commands.ts';
import { creationOf, QUARTERS, replicaCounts, rollingUpdate } from './counts.ts';
import type { RevisionStore, WorkloadKind } from './kind.ts';
import { withoutDefaults } from './pod-defaults.ts';
import { replicaSets } from './revision-stores.ts';

type Rollout = Workload & {
  spec: {
    restartAt?: string;
    strategy?: { canary?: Bounds; blueGreen?: Bounds };
    workloadRef?: { kind?: string; name?: string };
  };
  status?: { phase?: string; abort?: boolean; restartedAt?: string; workloadObservedGeneration?: string };
};

const stored = replicaSets('rollouts-pod-template-hash', 'rollout.argoproj.io/revision');

/** A ReplicaSet's template has the API server's defaults, and the labels of its present role. */
function revisionsAs(form: (template: PodTemplate) => PodTemplate): RevisionStore {
  return {
    ...stored,
    read(object) {
      const revision = stored.read(object);
      const added = object.metadata.annotations?.['rollout.argoproj.io/ephemeral-metadata'];
      return revision && { ...revision, template: form(without(revision.template, added)) };
    },
  };
}

function without(template: PodTemplate, ephemeral = '{}'): PodTemplate {
  try {
    return Object.entries(JSON.parse(ephemeral) as Record<string, object>)
      .flatMap(([map, values]) => Object.keys(values).map((name) => ['metadata', map, name]))
      .reduce((rest, path) => withValue(rest, path, undefined), template);
  } catch {
    // Then it equals no template that is written, which is the safe answer.
    return template;
  }
}

function progress(workload: Rollout): Progress {
  const { metadata, spec, status = {} } = workload;
  const { wanted, available, total, updated } = replicaCounts(workload);
  const manual = spec.paused ? 'paused' : undefined;
  // Argo Rollouts gives it as text.
  const observed = Number(status.observedGeneration ?? 0) >= (metadata.generation ?? 0);
  const restarting = Date.parse(spec.restartAt ?? '') > (Date.parse(status.restartedAt ?? '') || 0);
  const replaced = observed && !restarting && total <= updated;
  // A blue-green Rollout is Healthy while its old pods wait to be scaled down.
  const reached = status.phase
    ? status.phase === 'Healthy' && !restarting
    : replaced && updated >= wanted && isHealthy({ wanted, available });
  return {
    wanted,
    available,
    manual,
    replaced,
    ...creationOf({ ...workload, spec: { progressDeadlineSeconds: 600, ...spec } }, replicaCounts(workload)),
    unobserved: observed ? undefined : true,
    finished: observed && (isStill({ manual, wanted }) || reached),
    stuck: observed && (status.phase === 'Degraded' || status.abort === true),
  };
}

export const rollout: WorkloadKind = {
  apiVersion: 'argoproj.io/v1alpha1',
  plural: 'rollouts',
  kind: 'Rollout',
  id: 'Rollout',
  shortNames: ['ro'],
  templatePath: ['spec', 'template'],
  custom: true,
  revisions: revisionsAs(withoutDefaults),
  progress,
  // A restart evicts a pod before there is another in its place.
  replacement: ({ spec: { replicas = 1, strategy } }: Rollout, restartsOnly) =>
    rollingUpdate(replicas, {
      ...QUARTERS,
      ...strategy?.canary,
      ...(restartsOnly && { ...strategy?.blueGreen, maxSurge: 0 }),
    }),
  restartArguments: (title) => patchArguments(title, ['spec', 'restartAt']),
  templateFrom({ metadata, spec: { workloadRef }, status }: Rollout) {
    if (!workloadRef) return undefined;
    return {
      lender: `${workloadRef.kind?.toLowerCase()}/${workloadRef.name}`,
      generation: Number(status?.workloadObservedGeneration ?? Infinity),
      revisions: { ...revisionsAs((template) => template), ownerUid: metadata.uid },
    };
  },
  restartPath: ['spec', 'restartAt'],
};
