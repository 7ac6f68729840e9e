// What a deployer can tell about the release that owns an object.
import type { AwaitedJob } from './awaited-jobs.ts';
import type { KubeObject, Metadata, Strings } from './objects.ts';
import type { SourceRef } from './source.ts';

/** A workload or a source that a release may own. Its `metadata.namespace` is set, and its `kind` is in any case. */
export interface Deployed extends KubeObject {
  kind: string;
}

/** A source without its data. */
export interface SourceHead extends SourceRef {
  metadata: Metadata;
}

export interface Release {
  /** For a sentence: `the Helm release shop`. */
  title: string;
  /** Set while a deployment is under way. */
  running?: RunningDeployment;
  /** Where no watch reports the release's changes: how often a workload that waits for it looks again. */
  recheckMs?: number;
  /** Where a deployment cannot be seen: until when the one that wrote this source may still be running. */
  mayRunUntil?(source: SourceHead): number | undefined;
  /** Set where what this source holds was written by a deployment that failed. It is a clause that says so. */
  failureBehind(source: SourceHead): Promise<string | undefined>;
  /** Whether the source is this release's, and nobody else has edited its data since. */
  wrote?(source: SourceHead): boolean;
  /** By repository: the revision that it has come to. */
  revisions?: Strings;
  /** How far it has come with the commit for which another release wrote a source. */
  catchingUp?(write: ForeignWrite): Promise<CatchingUp>;
  /** Why no value may be held for it, if so. It is a clause. */
  holdsNothing?: string;
  /** What the release stores, for a deployer that keeps its manifests. */
  stored?: StoredManifests;
}

export interface ForeignWrite {
  at: number;
  /** Those of the release that made it. */
  revisions: Strings;
}

export interface CatchingUp {
  /** It is about to deploy. */
  pending?: boolean;
  /** A clause, where the workload may have kept an image that the commit was to replace. */
  failure?: string;
}

export interface RunningDeployment {
  /** When it began. */
  since: number;
  /** It tries a failed deployment again, and so is no new one. */
  retries?: boolean;
  /** It returns to an earlier revision of the release. */
  rollsBack?: boolean;
  /** Whether a write under this field manager is part of it. Drift correction and self-heal never are. */
  makesWrite(fieldManager: string | undefined): boolean;
  /** Whether it has itself changed the data of this source, so that its write of the workload may deliver that. */
  changed(source: SourceHead): Promise<boolean>;
}

/** Each is undefined where it cannot be read. */
export interface StoredManifests {
  /** How the running deployment differs from what was deployed before it. */
  upgrade(): Promise<Upgrade | undefined>;
  /** The object as the running deployment states it, or else the last one, if that succeeded. */
  declared(): Promise<DeclaredWorkload | undefined>;
  /** The object as the last deployment that succeeded stated it. */
  deployed?(): Promise<DeclaredWorkload | undefined>;
  /** All the workloads of the deployment that `declared` goes by, by title. */
  workloads(): Promise<Map<string, DeclaredWorkload> | undefined>;
}

export interface Upgrade {
  /** The chart's version, before and after, where the release says it. */
  versions?: { before: string; after: string };
  /** The release or its config shows a new chart version. */
  newVersion: boolean;
  /** The labels or annotations of something that is not a workload changed, which can account for a checksum. */
  relabelled: boolean;
  /** What changed beside metadata and workloads, if anything did: `the release's values`, `configmap/app`. */
  otherChange?: string;
  /** By `NAMESPACE/TITLE/ANNOTATION`: the workloads' checksums that are known to hash certain objects. */
  traced?: Map<
    string,
    { value: string; /** One of those objects whose content changed. */ changed?: string }
  >;
}

export interface DeclaredWorkload {
  /** Of its pod template. */
  labels: Strings;
  annotations: Strings;
  statesCompletions: boolean;
  awaits: AwaitedJob[];
}

/** What became of the deployment that made a Job. */
export type Fate = 'stands' | 'rolled-back' | 'gone';

/** How to find a release's ConfigMaps and Secrets in a namespace. */
export interface ReleaseConfig {
  labelSelector?: string;
  includes(source: Metadata): boolean;
}
