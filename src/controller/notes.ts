// What the reconciler keeps about one workload. No watch handler writes here.
import type { Assessment, Memory, Reading } from '../assess/snapshot.ts';
import type { AuditTrial } from './audit-trial.ts';
import type { Lasting } from './lasting-events.ts';

export interface Notes {
  memory: Memory;
  /** It holds while the workload's last rollout is `rolledAt`, and covers that many `edits` of its sources. */
  reading?: Reading & { rolledAt?: string; edits: number };
  /** The last one, for the metrics. */
  assessment?: Pick<Assessment, 'state' | 'waiting'>;
  /** Set while its reconciliation fails, so that it keeps to its back-off. */
  failure?: { ofDelivery?: string };
  /** The name of the config that was last sent, where the webhook did not deliver it. */
  undelivered?: string;
  /** The state that it would have, where that may not be stored, with the pod template that it describes. */
  shadow?: { template: string; text?: string; audit: boolean };
  /** A change that was seen while it settled, and is not in the state. It matters if it is reverted. */
  unrecorded?: { basis: string; since: number; sources: string[]; revertedAt?: number };
  audit?: AuditTrial;
  /** The UIDs of pods that have been deleted, until the watch says so too. */
  deleted?: string[];
  /** For the reload `of`: a step is under way, how many in a row achieved nothing, and the UIDs of pods that are not its own. */
  reload?: { of: string; busy?: boolean; idle: number; foreign: string[] };
  lasting: Lasting[];
}
