// What an assessment goes by, and what it gives.
import type { Surroundings, World } from '../gates/gate.ts';
import type { Pace, Peer, ReloadStep, WorkloadFacts } from '../gates/peer.ts';
import type { Due } from '../model/change.ts';
import type { LastingEvent, WorkloadEvent } from '../model/event-reasons.ts';
import type { Pod } from '../model/objects.ts';
import type { PodSummary, Refusal } from '../model/pod-summary.ts';
import type { PublishedWait } from '../model/published-wait.ts';
import type { WorkloadState } from '../model/states.ts';

/** A workload with the pods that run its template, where those are known. */
export interface Sighting {
  facts: WorkloadFacts;
  pods?: PodSummary[];
  refusal?: Refusal;
  unread?: boolean;
}

export interface Snapshot extends Sighting, Omit<World, 'now' | 'peers'> {
  /** Called only where the others matter. */
  peers(): Peer[];
  /** Undefined where its sources have not been compared with its state. */
  reading?: Reading;
  /** Why the last delivery did not happen. It completes "configmap/app changed, but ...". */
  failure?: string;
  /** A step of its reload is under way. */
  reloading?: boolean;
  /** A command has the controller's own word on what the change waits for, and does not ask the gates. */
  reported?: Waiting;
  /** A command's evidence, for what no digest can tell. */
  writes?: Writes;
  /** Set where Evenkeel does not act in the namespace. */
  inactive?: boolean;
}

/** What was found when the workload's sources were last read. */
export interface Reading {
  due?: Due;
  /** The required sources and keys that are not there. */
  missing?: string[];
  /** Read only once the edits have settled. */
  surroundings?: Surroundings;
  /** The state has to be brought up to date. */
  unrecorded?: boolean;
  /** When the pods have to be compared again. */
  recheckAt?: number;
  /** In audit mode: the pods hold old config, because this restart was withheld. */
  withheld?: { sources: string[]; since: number; text: string };
  /** By the hash of each revision that was asked about: when Evenkeel's restart made it, or null if none did. */
  restarts?: Record<string, number | null>;
}

export interface Writes {
  pods: Pod[];
  /** By the id of each followed source that could be seen: when its data was last written. */
  writtenAt: Map<string, number>;
  /** The digests say what the pods hold only if they started after this. */
  knownSince: number;
  /** The sources that were written after Evenkeel last looked, as far as anybody can tell. */
  unconfirmed: string[];
}

export interface Waiting extends PublishedWait {
  message: string;
  rank?: number;
  until?: number;
  event?: WorkloadEvent['reason'];
  restless?: boolean;
}

/** All that the controller remembers of a workload between two assessments. A new leader starts with none. */
export interface Memory {
  pace?: Pace;
  waiting?: Waiting;
  /** When the config that waits was first and last seen to change, and the name that it has had since. */
  edits?: { first: number; last: number; config: string };
  /** The controller's clock has been behind the pods' since then. */
  behindSince?: number;
  /** The reconciler sets this from the moment that a restart passes the gates until it is stored. */
  starting?: boolean;
}

export type Action =
  /** The reading is not enough to go on. */
  | { do: 'read' }
  | { do: 'record' }
  | { do: 'deliver'; config: string; fix: boolean }
  | { do: 'undo'; stamp: string }
  | { do: 'reload'; step: ReloadStep }
  | { do: 'unblock'; pods: PodSummary[] };

export interface Standing {
  state: WorkloadState;
  reason: string;
  /** The sources that account for the state. */
  sources: string[];
  message: string;
}

export interface Assessment extends Standing {
  /** Why pods hold old config, if they do. A workload that is `stuck` may have this too. */
  waiting?: Waiting;
  /** What operators are to be told, for as long as it holds. */
  events: LastingEvent[];
  /** Mistakes in its settings, which are told once. */
  warnings: WorkloadEvent[];
  action?: Action;
  memory: Memory;
  /** Its pods say more than its status does, so they are worth watching. */
  needsPods?: boolean;
  /** When time alone can change the assessment, and when it takes a new reading. */
  againAt?: number;
  readAt?: number;
}
