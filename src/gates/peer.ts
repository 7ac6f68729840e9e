// A workload, as far as the gates ask about it.
import type { V1LabelSelector } from '@kubernetes/client-node';
import type { PodSummary } from '../model/pod-summary.ts';
import type { Progress, Replacement } from '../model/progress.ts';
import type { PublishedWait } from '../model/published-wait.ts';
import type { LeftBehind } from '../model/rollout-messages.ts';
import type { Settings } from '../model/settings.ts';
import type { Rolled, State } from '../model/state.ts';
import type { Loan, WorkloadKind } from '../workloads/kind.ts';

/** What follows from the stored workload and its namespace alone. */
export interface WorkloadFacts {
  kind: WorkloadKind;
  namespace: string;
  name: string;
  title: string;
  uid?: string;
  generation: number;
  createdAt: number;
  settings: Settings;
  /** Why Evenkeel leaves it alone, if it does. */
  leftAlone?: string;
  /** The ids of the sources that it follows. */
  follows: string[];
  progress: Progress;
  /** Undefined for a kind whose pods are never replaced. */
  replacement?: Replacement;
  hasReadinessProbe: boolean;
  selector?: V1LabelSelector;
  stamp?: string;
  /** Set where it runs the pod template of another workload. */
  loan?: Pick<Loan, 'lender' | 'generation'> & { restartsOnly?: boolean };
  /** The workload that runs its pod template, where that one is to restart its pods with no new revision. */
  restartsThrough?: WorkloadFacts;
  /** The rest is from its state. */
  rolled?: Rolled;
  /** The sources that are new to its pods. Unlike `rolled`, this outlasts a write that got past the webhook. */
  newSources?: string[];
  pending?: { since: number; sources: string[] };
  /** The sources that its new pods read a copy of. */
  pinned?: string[];
  undone?: State['undone'];
  /** The Secrets whose new password was dismissed, and which its next restart brings all the same. */
  dismissedPasswords?: string[];
  /** The names of the labels and annotations that are held back. */
  held?: string[];
  leftBehind?: LeftBehind;
}

export interface Peer extends WorkloadFacts {
  rollout: Rollout;
  /** The rest is what the controller has seen happen. */
  pace?: Pace;
  /** Its undelivered change, and what that waits for. */
  waiting?: PublishedWait & { rank?: number };
  /** Its restart has passed the gates, and is about to start. */
  starting?: boolean;
  /** One of its sources has been written since they were last read, or they have yet to be read. */
  unread?: boolean;
}

/** How the pods of the current pod template are doing. */
export interface Rollout {
  /** While it is `draining`, the new pods serve, and old ones are still within their grace period. */
  phase: 'replacing' | 'reloading' | 'draining' | 'done';
  fault?: {
    reason: 'crashing' | 'quota' | 'refused' | 'progress-deadline' | 'reload-failed';
    detail?: string;
  };
  /** For a reload: what is to be done now, and how many of the pods that need it have had it. */
  reload?: { next?: ReloadStep; done?: number; of?: number };
  /** It is unfinished or recent, so what goes wrong now is put down to it. */
  onTrial: boolean;
  /** Since when all its pods have been Ready with no container restart. */
  healthySince?: number;
  /** Those that are not being deleted. Undefined where the pods are not known. */
  pods?: (PodSummary & { current: boolean })[];
  /** When time alone changes any of this. */
  changesAt?: number;
}

/** Call these pods, or record that all have been called. */
export type ReloadStep = { pods: PodSummary[] } | { endedAt: number };

export interface Pace {
  /** `rolled.at` of the last rollout seen. */
  at: string;
  /** Of the last rollout that the controller started. */
  startedAt: number;
  sources: string[];
  endedAt?: number;
  /** The rollout counts against max-rollouts. */
  slot: boolean;
  /** How many times in a row a source changed again during a rollout, or right after it. */
  streak: number;
  /** The streak of the change that is waiting. */
  nextStreak?: number;
}
