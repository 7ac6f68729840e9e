import type { Observed } from '../features/checksum/observe.ts';
import type { RunningRevision } from '../features/going-back/match.ts';
import type { Baseline } from '../features/going-back/revisions.ts';
import type { RunFacts } from '../features/jobs/run-once.ts';
import type { PullFacts } from '../features/pre-pull/need.ts';
import type { LabelReader } from '../model/label-readers.ts';
import type { Pod, PodTemplate, Workload } from '../model/objects.ts';
import type { DeclaredWorkload, Upgrade } from '../model/release.ts';
import type { ReleaseMember } from '../model/source.ts';
import type { RevisionState } from '../model/state.ts';
import type { WriteContext } from './write-context.ts';

/** What was read for one write. A fact that the write has no use for is left out. */
export interface Facts {
  sources: Observed[];
  /** The write can change nothing that Evenkeel looks after, so nothing was read. */
  routine?: boolean;
  baseline?: Baseline;
  /** Set where the write is part of a running deployment. */
  deployment?: {
    /** The ids of the sources that it has itself changed. */
    changed: string[];
    rollsBack?: boolean;
    /** Why no value may be held for it, if so. */
    holdsNothing?: string;
    /** Why a gate leaves the delivery to the controller, if one does. */
    waitsBecause?: string;
  };
  /** The other pod templates that still have pods. */
  revisions?: RunningRevision[];
  /** Set where the write takes a pinned workload back to an earlier revision. */
  undo?: UndoTarget;
  /** Those of the live template. */
  pods?: Pod[];
  upgrade?: Upgrade;
  /** The workload in the release's manifests: as it is wanted now, and as it was last deployed. */
  declared?: DeclaredWorkload;
  deployed?: DeclaredWorkload;
  /** The release's live config, where it stores no manifests. */
  members?: ReleaseMember[];
  neighbours?: LabelReader[];
  /** A CronJob's own. */
  jobs?: Workload[];
  pull?: PullFacts;
  run?: RunFacts;
  /** The pre-puller that this Job waits for. */
  prePuller?: StoredPrePuller;
  /** A workload that waits for this Job. Null where none was found, and undefined where none was looked for. */
  awaitedBy?: string | null;
  job?: {
    /** A workload with an init container, whose service account may read this Job. */
    readableBy?: string;
    /** There are workloads with an init container, whose service accounts were asked about. */
    hasInitAccounts: boolean;
    /** A running deployment may be waiting for this Job. */
    waitedFor: boolean;
  };
}

export interface UndoTarget {
  template: PodTemplate;
  state: RevisionState;
  /** The sources that it has a copy of. */
  kept: string[];
}

export interface StoredPrePuller {
  context: WriteContext;
  pull: PullFacts;
}
