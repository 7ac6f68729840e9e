// The webhook puts the earlier pod template back, and that revision's pods read its copies of the config.
import type { WorkloadFacts } from '../gates/peer.ts';
import { sendErrand } from '../kube/empty-patch.ts';
import type { Workload } from '../model/objects.ts';
import type { Connection } from './delivery.ts';

/** It undoes only the rollout that has this stamp. Where that cannot be done, the state says so from then on. */
export function undo(
  workload: WorkloadFacts,
  stamp: string,
  { client, signal }: Connection,
): Promise<Workload | undefined> {
  return sendErrand(client, workload, { caller: 'controller', config: '', undo: stamp }, { signal });
}
