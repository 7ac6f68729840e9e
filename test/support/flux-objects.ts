// Flux's kinds, and how a test waits for its controllers to handle one of their objects.
import { eventually } from './eventually.ts';
import type { Manifest } from './kinds.ts';
import type { ObjectHandle } from './object-handle.ts';
import type { Daemon } from './sandbox.ts';

export const FLUX_NAMESPACE = 'flux-system';
export const HELM_RELEASE = { apiVersion: 'helm.toolkit.fluxcd.io/v2', kind: 'HelmRelease' };
export const KUSTOMIZATION = { apiVersion: 'kustomize.toolkit.fluxcd.io/v1', kind: 'Kustomization' };
export const HELM_REPOSITORY = { apiVersion: 'source.toolkit.fluxcd.io/v1', kind: 'HelmRepository' };
export const GIT_REPOSITORY = { apiVersion: 'source.toolkit.fluxcd.io/v1', kind: 'GitRepository' };

interface FluxCondition {
  type: string;
  status: string;
  reason?: string;
  observedGeneration?: number;
}

export interface FluxObject extends Manifest {
  status?: {
    lastHandledReconcileAt?: string;
    lastAttemptedRevision?: string;
    artifact?: { revision: string };
    conditions?: FluxCondition[];
  };
}

export interface FluxWaits {
  /** Waits until `find` gives something for the object. */
  until: <T>(
    object: ObjectHandle<FluxObject>,
    find: (now: FluxObject) => T | undefined | false,
  ) => Promise<T>;
  /** As `flux reconcile`. Returns once the controller has handled the request. */
  request: (object: ObjectHandle<FluxObject>) => Promise<void>;
}

/** Undefined while the condition is about an earlier generation. */
export function conditionIn({ metadata, status }: FluxObject, type: string): FluxCondition | undefined {
  return status?.conditions?.find(
    (each) => each.type === type && each.observedGeneration === metadata?.generation,
  );
}

export function waitsFor(controllers: Daemon[]): FluxWaits {
  const until: FluxWaits['until'] = (object, find) =>
    eventually(
      async () => {
        for (const controller of controllers) controller.assertRunning();
        const now = await object.get();
        const found = find(now);
        if (found) return found;
        throw new Error(JSON.stringify(now.status?.conditions));
      },
      { what: `Flux to handle ${object.name}`, timeoutMs: 150_000, intervalMs: 200 },
    );
  return {
    until,
    async request(object) {
      const at = new Date().toISOString();
      await object.patch({ metadata: { annotations: { 'reconcile.fluxcd.io/requestedAt': at } } });
      await until(object, ({ status }) => status?.lastHandledReconcileAt === at);
    },
  };
}
