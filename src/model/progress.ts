/** What a workload's status says about its pods, in the same terms for every kind. */
export interface Progress {
  wanted: number;
  available: number;
  /** The hash by which the pods of the current template are labelled, where the status says it. */
  revision?: string;
  /** The current pod template has reached every pod that it is going to reach by itself. */
  finished: boolean;
  /** No pod of an earlier template is left. */
  replaced: boolean;
  /** The status is from before the last write, which may or may not have changed the pod template. */
  unobserved?: true;
  /** The kind's own controller has given up on the rollout. Undefined for a kind with no deadline. */
  stuck?: boolean;
  /** How long the rollout may go without progress, where the workload sets that. */
  deadlineMs?: number;
  /** What the API server said when it refused a new pod. Null where pods are lacking, and only an Event can say why. */
  refusal?: string | null;
  /** Why a new template leaves some or all of the pods as they are. */
  manual?: 'paused' | 'OnDelete' | 'partition' | 'in-place' | 'no-trigger';
  /** Why a workload that starts Jobs may not start one now. */
  busy?: 'suspended' | 'job-running';
}

/** What a rollout costs under the workload's own strategy. */
export interface Replacement {
  /** A new pod starts before an old one ends. */
  surges: boolean;
  /** At some moment no pod is Ready. */
  downtime: boolean;
  /** Its pods have volumes that outlast them. */
  keepsData?: boolean;
  /** Set where a pod that is not Ready is never replaced, and stops the rollout. */
  blocking?: {
    /** The hash of the last revision that reached every pod. */
    completed?: string;
    /** Pods with a lower ordinal are not meant to be replaced. */
    partition: number;
  };
}

/** A new template replaces no pod by itself. */
export function isStill({ manual, wanted }: Pick<Progress, 'manual' | 'wanted'>): boolean {
  return (manual !== undefined && manual !== 'partition') || wanted === 0;
}

export function isHealthy({ wanted, available }: Pick<Progress, 'wanted' | 'available'>): boolean {
  return available >= wanted;
}

/** For each `manual`, a clause that says what becomes of the pods. */
export const MANUAL_CLAUSES: Record<NonNullable<Progress['manual']>, string> = {
  paused: 'it is paused, so its pods are replaced once it is resumed',
  OnDelete: 'its strategy is OnDelete, so each pod is replaced once it is deleted',
  partition: 'it has a partition, so some of its pods are not replaced',
  'in-place': 'it updates pods in place, so a new stamp alone restarts no container',
  'no-trigger':
    'it has no ConfigChange trigger or its rollout was cancelled, so its pods are replaced at its next rollout',
};

/**
 * A workload that is scaled to zero may lend its pod template to another, whose rollout is then its own. That
 * has not begun until the borrower has seen the lender's present generation.
 */
export function lentProgress(borrower: Progress, seen: { generation: number }, generation = 0): Progress {
  if (seen.generation >= generation) return borrower;
  return { ...borrower, finished: false, replaced: false, stuck: false, unobserved: true };
}
