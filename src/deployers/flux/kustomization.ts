// What a Kustomization's status says about its attempts.
import type { CatchingUp, ForeignWrite, Release, SourceHead } from '../../model/release.ts';
import type { Resource } from '../../model/resource.ts';
import { RECHECK_MS, timeOf } from '../polled.ts';
import { unprovenSince } from '../unproven.ts';
import { awaitsDependency, carriesLabelsOf, conditionOf, writtenBy } from './owner.ts';
import type { FluxObject, FluxStatus } from './owner.ts';

export const KUSTOMIZATIONS: Resource = {
  apiVersion: 'kustomize.toolkit.fluxcd.io/v1',
  plural: 'kustomizations',
};
export const KUSTOMIZE_CONTROLLER = 'kustomize-controller';
const SUCCEEDED = 'ReconciliationSucceeded';

/** The attempts that built the same manifests and ended in the same way. */
interface Snapshot {
  lastReconciled?: string;
  lastReconciledStatus?: string;
  metadata?: { revision?: string };
}

export interface Kustomization extends FluxObject {
  spec?: {
    suspend?: boolean;
    sourceRef?: { kind?: string; namespace?: string; name?: string };
    postBuild?: { substituteFrom?: unknown[] };
  };
  status?: FluxStatus & {
    lastAttemptedRevision?: string;
    lastAppliedRevision?: string;
    /** Newest first. Flux before 2.7 keeps none. */
    history?: Snapshot[];
  };
}

function titleOf({ metadata }: Kustomization): string {
  return `the Kustomization ${metadata.namespace}/${metadata.name}`;
}

function repositoryOf({ metadata, spec }: Kustomization): string {
  const { kind, namespace = metadata.namespace, name } = spec?.sourceRef ?? {};
  return `${kind}/${namespace}/${name}`;
}

/** Flux applies everything again at each interval. A changed variable shows nowhere until that has ended. */
function mayHaveNews({ metadata, spec, status = {} }: Kustomization): boolean {
  return (
    status.lastAttemptedRevision !== status.lastAppliedRevision ||
    (status.observedGeneration ?? metadata.generation) !== metadata.generation ||
    Boolean(spec?.postBuild?.substituteFrom?.length)
  );
}

/** Whether the last attempt that ended had this very revision, and failed. */
function isRetry({ status = {} }: Kustomization): boolean {
  const [last] = status.history ?? [];
  return (
    last !== undefined &&
    last.lastReconciledStatus !== SUCCEEDED &&
    last.metadata?.revision === status.lastAttemptedRevision
  );
}

function unprovenIn(kustomization: Kustomization): number {
  const ready = conditionOf(kustomization, 'Ready');
  const changedAt = timeOf(ready?.lastTransitionTime);
  const success = kustomization.status?.history?.find((run) => run.lastReconciledStatus === SUCCEEDED);
  return unprovenSince(kustomization, {
    succeededAt: ready?.status === 'True' ? changedAt : success && timeOf(success.lastReconciled),
    triedAt: ready?.status === 'Unknown' ? changedAt : undefined,
    mayHaveFailedBefore: mayHaveNews(kustomization),
  });
}

/** `appliesOnly` where its health checks, which may cover many releases, say nothing about the workload. */
export function catchingUpOf(
  kustomization: Kustomization,
  { at, revisions }: ForeignWrite,
  appliesOnly = false,
): CatchingUp {
  const { spec, status = {} } = kustomization;
  if (spec?.suspend) return {};
  const revision = revisions[repositoryOf(kustomization)];
  const isBlocked = awaitsDependency(kustomization);
  if (revision === undefined || revision === status.lastAppliedRevision)
    return { pending: revision === undefined && isBlocked };

  const ready = conditionOf(kustomization, 'Ready');
  const isRetrying = ready?.status === 'Unknown' && isRetry(kustomization);
  const reason = isRetrying ? status.history?.[0]?.lastReconciledStatus : ready?.reason;
  const hasFailed = isRetrying || ready?.status === 'False';
  const counts = hasFailed && !(appliesOnly && reason === 'HealthCheckFailed');
  const cause = isBlocked ? 'still waits for a dependency' : 'failed';
  return {
    pending: isBlocked || !hasFailed || status.lastAttemptedRevision !== revision,
    failure:
      counts && unprovenIn(kustomization) <= at
        ? `${titleOf(kustomization)} has the rest of that commit, and ${cause}`
        : undefined,
  };
}

export function releaseFromKustomization(kustomization: Kustomization): Release {
  const title = titleOf(kustomization);
  const ready = conditionOf(kustomization, 'Ready');
  const since = timeOf(ready?.lastTransitionTime);
  const isRunning = ready?.status === 'Unknown';
  const retries = isRunning && isRetry(kustomization);
  const hasFailed = ready?.status === 'False' && (mayHaveNews(kustomization) || isRetry(kustomization));
  const unproven = unprovenIn(kustomization);
  const applied = kustomization.status?.lastAppliedRevision;
  const writtenAt = ({ metadata }: SourceHead): number =>
    carriesLabelsOf(kustomization, KUSTOMIZATIONS, metadata) ? writtenBy(KUSTOMIZE_CONTROLLER, metadata) : 0;

  return {
    title,
    recheckMs: isRunning ? RECHECK_MS.running : RECHECK_MS.failed,
    revisions: applied === undefined ? {} : { [repositoryOf(kustomization)]: applied },
    running: isRunning
      ? {
          since,
          retries,
          makesWrite: (manager) => mayHaveNews(kustomization) && manager === KUSTOMIZE_CONTROLLER,
          // Flux writes a workload before the migration beside it has run, so its write is too early to deliver.
          changed: () => Promise.resolve(false),
        }
      : undefined,
    wrote: (source) => writtenAt(source) > 0,
    failureBehind(source) {
      const at = writtenAt(source);
      const isOver = hasFailed || retries || (isRunning && at < since);
      return Promise.resolve(
        at > 0 && at >= unproven && isOver ? `${title} wrote it and then failed` : undefined,
      );
    },
    catchingUp: (write) => Promise.resolve(catchingUpOf(kustomization, write)),
  };
}
