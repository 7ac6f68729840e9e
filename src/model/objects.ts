// Kubernetes objects as they are on the wire. The client's own types turn times into Dates.
import type { V1LabelSelector, V1PodSpec, V1Taint } from '@kubernetes/client-node';
import type { NodeImages } from './node-images.ts';

export type Strings = Record<string, string>;
export type PodSpec = V1PodSpec;

export interface OwnerReference {
  apiVersion: string;
  kind: string;
  name: string;
  uid: string;
  controller?: boolean;
}

export interface ManagedFields {
  manager?: string;
  operation?: string;
  time?: string;
  fieldsV1?: Record<string, Record<string, unknown> | undefined>;
}

export interface Metadata {
  name?: string;
  generateName?: string;
  namespace?: string;
  uid?: string;
  resourceVersion?: string;
  generation?: number;
  creationTimestamp?: string;
  deletionTimestamp?: string;
  labels?: Strings;
  annotations?: Strings;
  ownerReferences?: OwnerReference[];
  managedFields?: ManagedFields[];
}

export interface KubeObject {
  apiVersion?: string;
  kind?: string;
  metadata: Metadata;
}

export interface Condition {
  type: string;
  status: string;
  reason?: string;
  message?: string;
  lastTransitionTime?: string;
}

export interface PodTemplate {
  metadata?: Metadata;
  spec: PodSpec;
}

/** Each is a number of pods, or a percentage. */
export interface Bounds {
  maxSurge?: number | string;
  maxUnavailable?: number | string;
}

/** A workload in its normal form: whatever its kind, the pod template is at `spec.template`. */
export interface Workload extends KubeObject {
  kind: string;
  spec: {
    template: PodTemplate;
    selector?: V1LabelSelector;
    replicas?: number;
    paused?: boolean;
    strategy?: { type?: string; rollingUpdate?: Bounds };
    updateStrategy?: { type?: string; rollingUpdate?: Bounds & { partition?: number } };
    progressDeadlineSeconds?: number;
    podManagementPolicy?: string;
    volumeClaimTemplates?: unknown[];
    suspend?: boolean;
    completions?: number;
    ttlSecondsAfterFinished?: number;
    managedBy?: string;
    successPolicy?: unknown;
    maxFailedIndexes?: number;
  };
  status?: {
    observedGeneration?: number;
    conditions?: Condition[];
    replicas?: number;
    updatedReplicas?: number;
    availableReplicas?: number;
    currentRevision?: string;
    updateRevision?: string;
    desiredNumberScheduled?: number;
    currentNumberScheduled?: number;
    updatedNumberScheduled?: number;
    numberAvailable?: number;
    succeeded?: number;
  };
}

interface ContainerState {
  running?: { startedAt?: string };
  terminated?: { startedAt?: string };
  waiting?: { reason?: string };
}

export interface ContainerStatus {
  name: string;
  state?: ContainerState;
  lastState?: ContainerState;
  restartCount?: number;
  /** Its startup probe has succeeded. */
  started?: boolean;
}

export interface Pod extends KubeObject {
  kind: 'Pod';
  spec: PodSpec;
  status?: {
    phase?: string;
    conditions?: Condition[];
    containerStatuses?: ContainerStatus[];
    initContainerStatuses?: ContainerStatus[];
  };
}

/** A ConfigMap or a Secret. */
export interface ConfigObject extends KubeObject {
  data?: Strings;
  binaryData?: Strings;
  immutable?: boolean;
}

/** What decides whether a DaemonSet runs on a node. */
export interface NodeSummary {
  name: string;
  uid: string;
  createdAt: number;
  labels: Strings;
  taints: V1Taint[];
  images?: NodeImages;
}

export const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';

/** Those who own the field at this path. */
export function managersAt({ managedFields = [] }: Metadata, ...path: string[]): ManagedFields[] {
  const below = (fields: unknown, name: string): unknown =>
    (fields as Record<string, unknown> | undefined)?.[`f:${name}`];
  return managedFields.filter(({ fieldsV1 }) => path.reduce(below, fieldsV1) !== undefined);
}

export function controllerOf(object: KubeObject): OwnerReference | undefined {
  return object.metadata.ownerReferences?.find((owner) => owner.controller);
}

/** Those who own this field of the spec. */
export function managersOf({ metadata }: Workload, field: keyof Workload['spec']): ManagedFields[] {
  return managersAt(metadata, 'spec', field);
}

/** The condition of that type, if it is true. */
export function conditionMet(object: Workload | Pod, type: string): Condition | undefined {
  return object.status?.conditions?.find((found) => found.type === type && found.status === 'True');
}
