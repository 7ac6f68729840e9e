import type { KubeObject, PodTemplate } from '../model/objects.ts';
import { readState, type RevisionState, type State } from '../model/state.ts';
import { templateHash } from '../model/template.ts';
import { stateOfRevision } from '../features/going-back/revisions.ts';

/**
 * The config of one revision. The workload's state knows best. Kubernetes has copied it to each revision, which
 * serves for those that the state has forgotten.
 */
export function recordOf(revision: KubeObject & { template: PodTemplate }, state: State): RevisionState {
  if (templateHash(revision.template) === state.template) return state;
  return stateOfRevision(revision.template, state) ?? readState(revision).state;
}
