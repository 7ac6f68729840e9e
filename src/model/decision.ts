import type { Due } from './change.ts';
import type { Edit } from './edits.ts';
import type { Pod, Workload } from './objects.ts';
import type { StatedReason } from './reasons.ts';

export interface Decision<T extends Workload | Pod = Workload> {
  /** The object with the edits made. */
  object: T;
  edits: Edit[];
  /** In audit mode: the workload as it would have been, in its normal form. */
  withheld?: T;
  /** Set where the write is refused. */
  rejection?: string;
  reasons: StatedReason[];
  /** An UPDATE that leaves the pod template different, so that pods are replaced. */
  rolls: boolean;
  /** Ids of the followed sources that have changed since the last rollout, delivered by this write or not. */
  changed: string[];
  /** The same in full, where a restart or a Job is owed for them. */
  due?: Due;
  /** When the data of a followed source was last written, as far as Kubernetes' record shows. */
  writtenAt?: number;
  /** When the pods have to be looked at again, for a container whose start may not be reported yet. */
  recheckAt?: number;
}
