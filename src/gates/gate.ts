// A gate is one reason why a restart may have to wait. Gates do no I/O and keep nothing, so that a command
// can run them as the controller does.
import type { Due } from '../model/change.ts';
import type { WorkloadEvent } from '../model/event-reasons.ts';
import type { Strings } from '../model/objects.ts';
import type { Peer } from './peer.ts';

export interface Gate {
  /** The names that its waits go by, in the metric and in `status`. */
  reasons: string[];
  /** Every gate holds the controller. It may also hold a running deployment's own write, and the report of an audit. */
  alsoHolds?: Restart['by'][];
  /** It is asked about a fix too, which passes all the others. */
  seesFixes?: boolean;
  /** Its waits end at a time that is known beforehand. */
  byClock?: boolean;
  /** It goes by facts that no watch reports, so they are read again at the `until` of its wait. */
  polls?: boolean;
  /** Undefined is "go". */
  check(restart: Restart, world: World): Wait | undefined;
  /** A mistake in its setting, which is reported before any restart is due. */
  warns?(workload: Peer, world: World): WorkloadEvent | undefined;
}

export interface Wait {
  reason: string;
  /** When to look again. Without it, something that the controller watches ends the wait. */
  until?: number;
  /** Completes "configmap/app changed, but ...". */
  why: string;
  advice?: string;
  /** The reason of the Event that tells the operator, if one does. */
  event?: WorkloadEvent['reason'];
  /** The titles of the workloads that have to restart first. */
  awaits?: string[];
  /** Where waits would form a cycle, the one with the highest rank gives way. */
  rank?: number;
  /** Its words change with every rollout in the namespace, and that is no news. */
  restless?: boolean;
}

export interface Restart extends Omit<Due, 'config'>, Surroundings {
  workload: Peer;
  /** The ids of its `changes`. */
  changed: string[];
  by: 'controller' | 'deployment' | 'audit';
  /** When the edits will have settled. */
  settlesAt?: number;
  /** Set where it may mend pods that failed on the last change: for how long they have not been Ready. */
  fix?: { failingMs: number };
}

/** What is read for the gates alone. */
export interface Surroundings {
  deployment?: DeploymentNews;
  /** The titles of those named in `after` whose own deployment is under way, or whose Job has not succeeded. */
  busy?: string[];
  /** The name of a PodDisruptionBudget that never lets one of its pods go. */
  budget?: string;
}

export interface World {
  now: number;
  /** The workloads of the namespace that a change can concern, this one among them. */
  peers: Peer[];
  namespaceAnnotations: Strings;
  /** Those of Evenkeel's own namespace. */
  homeAnnotations: Strings;
  helmWaitMs: number;
  /** Only the controller knows it. */
  rate?: ClusterRate;
}

export interface ClusterRate {
  perMinute: number;
  /** When the workload may start, if not now. */
  turnOf(workload: Pick<Peer, 'namespace' | 'title'>, now: number): number | undefined;
}

export interface DeploymentNews {
  title: string;
  runningSince?: number;
  /** A deployment that cannot be seen may be running until then. */
  mayRunUntil?: number;
  /** The changed sources that a failed deployment wrote. */
  failures: { source: string; because: string }[];
  recheckMs?: number;
}
