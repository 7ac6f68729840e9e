// The kinds that an installation adds with `workloadKinds`.
import type { KindDeclaration } from '../model/kind-declaration.ts';
import type { Bounds, Workload } from '../model/objects.ts';
import type { Replacement } from '../model/progress.ts';
import { patchArguments } from './commands.ts';
import { ONE_BY_ONE, RECREATE, rollingUpdate } from './counts.ts';
import { customProgress } from './custom-progress.ts';
import type { WorkloadKind } from './kind.ts';
import { controllerRevisions } from './revision-stores.ts';
import { statefulReplacement } from './stateful-set.ts';

/** What `kubectl rollout restart` sets on the kinds that it knows. */
const RESTARTED_AT = ['metadata', 'annotations', 'kubectl.kubernetes.io/restartedAt'];

/** A kind that states no strategy in a known place is taken to keep serving. */
function replacementOf(workload: Workload): Replacement {
  const { strategy, updateStrategy } = workload.spec;
  if (strategy?.type === 'Recreate') return RECREATE;
  if (!updateStrategy) return { surges: true, downtime: false };
  const bounds = { ...ONE_BY_ONE, ...(updateStrategy as Bounds), ...updateStrategy.rollingUpdate };
  return rollingUpdate(customProgress(workload).wanted, bounds, Math.ceil);
}

/** `isAmbiguous` where another kind has the same name. */
export function customKind(declared: KindDeclaration, isAmbiguous: boolean): WorkloadKind {
  const { group, version, kind, resource, templatePath } = declared;
  const stateful = kind.endsWith('StatefulSet');
  return {
    apiVersion: `${group}/${version}`,
    plural: resource,
    kind,
    id: isAmbiguous ? `${kind}.${group}` : kind,
    shortNames: [],
    templatePath: templatePath.split('.'),
    custom: true,
    stateful,
    revisions: controllerRevisions,
    progress: customProgress,
    // Only Kubernetes' own StatefulSet is known to stop at a pod that is not Ready.
    replacement: stateful
      ? (workload) => ({ ...statefulReplacement(workload), blocking: undefined })
      : replacementOf,
    restartArguments: (title) => patchArguments(title, [...templatePath.split('.'), ...RESTARTED_AT]),
  };
}
