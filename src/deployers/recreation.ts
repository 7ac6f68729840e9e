// How a Job's manifest is going to be written again, where no release that is stored can tell.
import { LAST_APPLIED, managersAt, type Metadata } from '../model/objects.ts';
import { isTracked } from './argo-cd/marks.ts';
import { writerOf } from './writers.ts';

const APPLY_SET = 'applyset.kubernetes.io/part-of';

/** Server-side, by any client. */
export function isServerSideApplied(metadata: Metadata): boolean {
  return managersAt(metadata, 'spec', 'template').some(({ operation }) => operation === 'Apply');
}

/** kubectl's `--field-manager` takes any name, so every apply counts. */
export function isApplied(metadata: Metadata): boolean {
  const { annotations = {}, labels = {} } = metadata;
  return LAST_APPLIED in annotations || APPLY_SET in labels || isServerSideApplied(metadata);
}

/** kubectl gives a hook annotation no meaning, as in `helm template | kubectl apply`. */
export function isAppliedByHand(metadata: Metadata): boolean {
  const managers = managersAt(metadata, 'spec', 'template');
  return isApplied(metadata) && managers.some(({ manager = '' }) => writerOf(manager, metadata) === 'person');
}

/**
 * Under `Replace=true`, on the object or on its Application, Argo CD creates a Job without applying it. It cannot
 * update that Job, and with `Force=true` deletes it and creates it again at each sync.
 */
export function isOnlyCreated(metadata: Metadata): boolean {
  return isTracked(metadata) && !isApplied(metadata);
}
