import type { KubeObject, PodTemplate, Workload } from '../model/objects.ts';
import type { Progress, Replacement } from '../model/progress.ts';
import type { Resource } from '../model/resource.ts';

/** One kind of object that runs pods. Its functions get workloads in their normal form. */
export interface WorkloadKind extends Resource {
  /** As in a manifest. */
  kind: string;
  /** The kind, with its group where the kind alone could mean another: `StatefulSet.apps.kruise.io`. */
  id: string;
  shortNames: string[];
  templatePath: string[];
  /** The part that the API server lets no update change. */
  immutable?: 'pod template' | 'volumeClaimTemplates';
  /** It is no part of Kubernetes, so a cluster may lack it, gain it or lose it. */
  custom?: boolean;
  /** It runs one pod on each node, so it can be a pre-puller. */
  onEveryNode?: boolean;
  /** Its pods hold data, so it restarts before the others and one at a time. */
  stateful?: boolean;
  progress(workload: Workload): Progress;
  /** For a kind whose pods run until they are replaced. With `restartsOnly`, that is done through `restartPath`. */
  replacement?(workload: Workload, restartsOnly?: boolean): Replacement;
  /** For a kind that takes a change by starting a Job: whether its last one, among these, runs on or has failed since then. */
  unfinishedRun?(workload: Workload, jobs: Workload[], since: number): boolean;
  /** The arguments of the kubectl command that gives it today's config by hand, if `rollout restart` cannot. */
  restartArguments?(title: string): string;
  /** What else a new workload needs, to take over these orphaned pods together with their template. */
  withOrphans?(workload: Workload, pods: KubeObject[]): Workload;
  /** Where its controller keeps the earlier pod templates, if it does. */
  revisions?: RevisionStore;
  /** Where it borrows its pod template from another workload. */
  templateFrom?(workload: Workload): Loan | undefined;
  /** A time written here makes its controller replace the older pods, with no new revision. */
  restartPath?: string[];
}

export interface Loan {
  /** The title of the workload that has the pod template. */
  lender: string;
  /** The lender's generation that the borrower has acted on. */
  generation: number;
  /** The borrower's revisions, with templates as the lender has them. */
  revisions: RevisionStore;
}

export interface RevisionStore extends Resource {
  kind: string;
  /** Set where another object, which borrows the workload's pod template, owns the revisions. */
  ownerUid?: string;
  read(object: KubeObject): TemplateRevision | undefined;
  /** The `hash` of the revision that made this pod. */
  hashOf(pod: KubeObject): string | undefined;
}

/** One pod template that a workload has had. Its annotations are a copy of the workload's at that time. */
export interface TemplateRevision extends KubeObject {
  /** Higher is newer. */
  number: number;
  hash: string;
  template: PodTemplate;
}
