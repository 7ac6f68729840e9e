import type { DigestKey } from '../model/digest.ts';
import type { Pod, Strings, Workload } from '../model/objects.ts';
import type { Settings } from '../model/settings.ts';
import type { WorkloadKind } from '../workloads/kind.ts';

/** One write to decide on. Its objects are as the API server has them, whatever their kind. */
export interface Request<T extends Workload | Pod = Workload> {
  /**
   * `write` is anybody's write. `controller` is our own PATCH that delivers changed config, and `adoption` the
   * one that only brings the state up to date.
   */
  caller: 'write' | 'controller' | 'adoption' | 'render';
  /** These five are the rest of what an empty PATCH asks for: see model/errands.ts. */
  config?: string;
  fix?: boolean;
  undo?: string;
  trial?: boolean;
  consent?: 'approve' | 'dismiss';
  /** The writer, as the API server names them. */
  user?: string;
  /** The write is not happening. It counts as part of a running deployment, and waits for no gate. */
  planned?: boolean;
  /** Every kind that the installation serves, if not just the built-in ones. */
  kinds?: WorkloadKind[];
  /** Those of Evenkeel's own namespace. */
  homeAnnotations?: Strings;
  namespace: string;
  object: T;
  /** The stored object, on an UPDATE. */
  oldObject?: T;
  /** Needed for a kind that is not built in. */
  kind?: WorkloadKind;
  /** The writer's, where it gave one. */
  fieldManager?: string;
  installation: Settings;
  key: DigestKey;
  /** Milliseconds since the epoch. */
  now: number;
  /** For `render` alone. */
  dropChartChecksums?: boolean;
  /** The same: every image in the stream. */
  images?: string[];
}
