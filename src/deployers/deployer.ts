import type { Metadata, Workload } from '../model/objects.ts';
import type { JobOrigin } from '../model/record.ts';
import type { Deployed, Fate, Release, ReleaseConfig } from '../model/release.ts';
import type { ClusterReader, Resource } from '../model/resource.ts';

/** A tool that applies releases. Anybody can forge its marks, so a release elsewhere must list the object too. */
export interface Deployer {
  /** For a sentence, and for the records. */
  name: string;
  /** Whether the object has this tool's marks. The first deployer in the list that says so owns it. */
  manages(metadata: Metadata): boolean;
  /** Signs that are too weak to own an object by, but enough to expect that a deleted Job comes back. */
  mayManage?(metadata: Metadata): boolean;
  /** Whether a hook that has no tool's marks may be this tool's. */
  mayHaveMade?(hook: Metadata): boolean;
  /** The annotation that makes an object a hook, and lists when it runs. */
  hookAnnotation?: string;
  /** It applies objects with hook annotations like any others. */
  ignoresHooks?: boolean;
  /** A held value is no drift to it, so `chart-noise: auto` holds. */
  toleratesHeldValues?: boolean;
  /** It can be told to ignore the fields that Evenkeel's field manager lists, so held values are listed there. */
  claimsHeldFields?: boolean;
  /** Any edit of Evenkeel's makes it fail or show drift, so its objects are left alone. */
  rejectsEdits?: boolean;
  /** The release that owns the object, if one can be read. */
  release?(object: Deployed, cluster: ClusterReader): Promise<Release | undefined>;
  /** Where the release stores no manifests: how to find its ConfigMaps and Secrets beside this workload. */
  config?(workload: Metadata): ReleaseConfig | undefined;
  /** For a ConfigMap or Secret in which the tool keeps a release. `ended` is for an uninstall or a rollback. */
  newsIn?(storage: Metadata): 'changed' | 'ended' | undefined;
  /** The deployments that may have made this Job, asked for while the Job runs. Undefined where that is unknown. */
  origins?(job: Workload, cluster: ClusterReader): Promise<JobOrigin[] | undefined>;
  /** `namespace` is the Job's. In doubt the answer is `gone`, which lets the Job run. */
  fate?(origin: JobOrigin, namespace: string, cluster: ClusterReader): Promise<Fate>;
  /** The custom objects that it reads, the chart value that grants that, and a clause for what Evenkeel does without. */
  reads?: { resource: Resource; chartValue: string; otherwise: string };
  /** For `doctor`: whether the tool is set up to leave these workloads' held values alone. */
  checkHolding?(holders: Holder[], cluster: ClusterReader): Promise<SetupFinding[]>;
}

/** A workload whose settings hold chart noise. */
export interface Holder {
  workload: Workload;
  /** The path of each field that is held or may be. */
  fields: string[][];
}

/** One with no `fix` is good news. */
export interface SetupFinding {
  message: string;
  fix?: string;
}
