// A HelmRelease. Its status stands in for the Helm release where Evenkeel may not read the release's storage.
import { managersAt } from '../../model/objects.ts';
import type { CatchingUp, ForeignWrite, Release, SourceHead } from '../../model/release.ts';
import type { ClusterReader, Resource } from '../../model/resource.ts';
import { isHelmHook } from '../helm/marks.ts';
import { RECHECK_MS, timeOf } from '../polled.ts';
import { catchingUpOf, KUSTOMIZATIONS, type Kustomization } from './kustomization.ts';
import { awaitsDependency, carriesLabelsOf, conditionOf, owns, readOwner, writtenBy } from './owner.ts';
import type { FluxObject, FluxStatus } from './owner.ts';

export const HELM_RELEASES: Resource = { apiVersion: 'helm.toolkit.fluxcd.io/v2', plural: 'helmreleases' };
const CONTROLLER = 'helm-controller';
/** Two Kustomizations apply one commit side by side, so either may be this much ahead. */
const SAME_COMMIT_MS = 60_000;

export interface IgnoreRule {
  paths?: string[];
  /** Each is a regular expression. */
  target?: { group?: string; kind?: string; name?: string; namespace?: string };
}

export interface HelmRelease extends FluxObject {
  spec?: {
    suspend?: boolean;
    storageNamespace?: string;
    targetNamespace?: string;
    driftDetection?: { mode?: string; ignore?: IgnoreRule[] };
  };
  status?: FluxStatus & {
    storageNamespace?: string;
    /** Newest first. `lastDeployed` is when the revision began. */
    history?: { status?: string; action?: string; lastDeployed?: string }[];
  };
}

export function storageOf({ metadata, spec, status }: HelmRelease): string | undefined {
  return status?.storageNamespace ?? spec?.storageNamespace ?? metadata.namespace;
}

/** When the first of the failed revisions began that no success has followed. A rollback is no success. */
function failingSince({ status }: HelmRelease): number {
  const attempts = status?.history?.filter(({ action }) => action !== 'rollback') ?? [];
  const success = attempts.findIndex((attempt) => attempt.status !== 'failed');
  const failures = success < 0 ? attempts : attempts.slice(0, success);
  return timeOf(failures.at(-1)?.lastDeployed) || Infinity;
}

function titleOf({ metadata }: HelmRelease): string {
  return `the HelmRelease ${metadata.namespace}/${metadata.name}`;
}

/** A commit reaches a HelmRelease in two steps: a Kustomization writes its spec, and helm-controller upgrades. */
export async function helmReleaseCatchingUp(
  helmRelease: HelmRelease,
  write: ForeignWrite,
  cluster: ClusterReader,
): Promise<CatchingUp> {
  const { metadata, spec, status } = helmRelease;
  if (spec?.suspend) return {};
  const parent = await readOwner<Kustomization>(metadata, KUSTOMIZATIONS, cluster);
  const isApplied = parent && owns(parent, { ...HELM_RELEASES, kind: 'HelmRelease', metadata });
  const above = isApplied ? catchingUpOf(parent, write, true) : {};

  const ready = conditionOf(helmRelease, 'Ready')?.status;
  const isBehind = status?.observedGeneration !== metadata.generation;
  const specAt = Math.max(0, ...managersAt(metadata, 'spec').map(({ time }) => timeOf(time)));
  const isUndeployed = ready !== 'True' && specAt >= write.at - SAME_COMMIT_MS;
  const failure = `${titleOf(helmRelease)} changed with it, and that upgrade has not succeeded`;
  return {
    pending: above.pending === true || isBehind || ready === 'Unknown' || awaitsDependency(helmRelease),
    failure: above.failure ?? (isUndeployed ? failure : undefined),
  };
}

export function releaseFromStatus(helmRelease: HelmRelease): Release {
  const title = titleOf(helmRelease);
  // Drift correction leaves this condition as it is.
  const ready = conditionOf(helmRelease, 'Ready');
  const isRunning = ready?.status === 'Unknown';
  const since = timeOf(ready?.lastTransitionTime);
  const writtenAt = ({ metadata }: SourceHead): number =>
    isHelmHook(metadata) || carriesLabelsOf(helmRelease, HELM_RELEASES, metadata)
      ? writtenBy(CONTROLLER, metadata)
      : 0;
  return {
    title,
    recheckMs: isRunning ? RECHECK_MS.running : RECHECK_MS.failed,
    running: isRunning
      ? {
          since,
          makesWrite: (manager) => manager === CONTROLLER,
          changed: (source) => Promise.resolve(writtenAt(source) >= since),
        }
      : undefined,
    wrote: (source) => writtenAt(source) > 0,
    failureBehind(source) {
      const failed = ready?.status !== 'True' && writtenAt(source) >= failingSince(helmRelease);
      return Promise.resolve(failed ? `an upgrade of ${title} wrote it and then failed` : undefined);
    },
  };
}
