// The watches of what a cluster may lack, gain or lose: kinds that come from a CRD, and the CSI driver's reports.
import type { KubeClient } from '../kube/client.ts';
import { whileServed } from '../kube/custom-resources.ts';
import type { Watches } from '../kube/watches.ts';
import type { KubeObject } from '../model/objects.ts';
import type { SourceRef } from '../model/source.ts';
import { ALL_SOURCE_TYPES } from '../sources/index.ts';
import type { PodStatusReport } from '../model/pod-versions.ts';
import type { Log } from '../telemetry/log.ts';
import type { WorkloadKind } from '../workloads/kind.ts';
import { RotationRecorder } from './rotation-recorder.ts';
import type { WorkloadCache } from './cache.ts';
import type { WorkloadRef } from './workload-id.ts';

export interface CustomInputOptions {
  client: KubeClient;
  watches: Watches;
  log: Log;
  /** The namespaces to watch, where it may not watch all. */
  only?: string[];
}

export interface CustomInputs {
  workloads: WorkloadCache;
  listed(namespace?: string): void;
  workloadDeleted(ref: WorkloadRef, last: undefined): void;
  sourceChanged(namespace: string, ref: SourceRef): void;
}

/** Resolves once the kind has been listed, is known to be absent, or is taking too long. */
export function watchCustomKind(
  options: CustomInputOptions & { kind: WorkloadKind; signal: AbortSignal },
  inputs: CustomInputs,
  watch: (scope: string | undefined, signal: AbortSignal) => { synced: Promise<void> },
): Promise<void> {
  const { kind, only = [undefined] } = options;
  const list = async (scope: string | undefined, signal: AbortSignal): Promise<void> => {
    await watch(scope, signal).synced;
    if (inputs.workloads.all(scope).some((tracked) => tracked.kind === kind)) inputs.listed(scope);
  };
  return whileServed({
    ...options,
    resource: kind,
    start: (signal) => Promise.all(only.map((scope) => list(scope, signal))),
    gone() {
      for (const tracked of inputs.workloads.all())
        if (tracked.kind === kind) inputs.workloadDeleted(tracked, undefined);
    },
  });
}

/** Returns the function to call when a namespace's workloads have changed. */
export function watchRotations(
  options: CustomInputOptions & { signal: AbortSignal },
  inputs: CustomInputs,
): (namespace: string) => void {
  const { watches, only = [undefined] } = options;
  const recorders = new Map<string, RotationRecorder>();
  for (const { name: kind, reportedBy: resource } of ALL_SOURCE_TYPES) {
    if (!resource) continue;
    const start = (signal: AbortSignal): Promise<unknown> => {
      const onRotation = (namespace: string, ref: SourceRef): void => inputs.sourceChanged(namespace, ref);
      const recorder = new RotationRecorder({
        ...options,
        kind,
        resource,
        signal,
        workloads: inputs.workloads,
        onRotation,
      });
      recorders.set(kind, recorder);
      const reflectors = only.map((namespace) =>
        watches.start<KubeObject & PodStatusReport>({
          resource,
          namespace,
          signal,
          onChange: (report) => recorder.changed(report),
          onDelete: (key) => recorder.deleted(key),
        }),
      );
      return Promise.all(reflectors.map(({ synced }) => synced));
    };
    void whileServed({ ...options, resource, start, gone: () => recorders.delete(kind) });
  }
  return (namespace) => recorders.forEach((recorder) => recorder.workloadChanged(namespace));
}
