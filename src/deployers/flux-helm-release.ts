// A HelmRelease makes a real Helm release. The objects' marks name the target namespace, but Flux stores the
// release in the HelmRelease's own.
import type { Deployed } from '../model/release.ts';
import type { Deployer } from './deployer.ts';
import { checkDriftDetection } from './flux/drift.ts';
import {
  HELM_RELEASES,
  helmReleaseCatchingUp,
  releaseFromStatus,
  storageOf,
  type HelmRelease,
} from './flux/helm-release.ts';
import { ownerNamedOn, owns, readOwner } from './flux/owner.ts';
import { helm } from './helm.ts';
import { helmReleaseOf, isHelmHook, storageNamespaceOf } from './helm/marks.ts';
import { helmOrigins, originOf } from './helm/origins.ts';
import { helmRelease, type ReleasePlace } from './helm/release.ts';
import { listRevisions } from './helm/revisions.ts';
import { fateIn, originIn } from './polled.ts';

const name = "Flux's helm-controller";

/** Where the release may be stored, likeliest first. A hook does not name its release, and so has none. */
function placesOf({ metadata }: Deployed, owner: HelmRelease | undefined): ReleasePlace[] {
  const release = helmReleaseOf(metadata);
  const elsewhere = owner ? storageOf(owner) : ownerNamedOn(metadata, HELM_RELEASES).namespace;
  const storages = new Set([elsewhere, storageNamespaceOf(metadata)]);
  return [...storages].flatMap((storage) => (release && storage ? [{ name: release, storage }] : []));
}

/** The inventory leaves hooks out. */
function ownsOrHooks(owner: HelmRelease, workload: Deployed): boolean {
  const { metadata } = workload;
  return (
    owns(owner, workload) || (isHelmHook(metadata) && owner.spec?.targetNamespace === metadata.namespace)
  );
}

export const fluxHelmRelease: Deployer = {
  ...helm,
  name,
  manages: (metadata) => ownerNamedOn(metadata, HELM_RELEASES).name !== undefined,
  mayHaveMade: undefined,
  hookAnnotation: undefined,
  reads: {
    resource: HELM_RELEASES,
    chartValue: 'readFlux',
    otherwise:
      "it does not wait for a release that is stored outside the HelmRelease's and the workload's namespace",
  },
  async release(workload, cluster) {
    const owner = await readOwner<HelmRelease>(workload.metadata, HELM_RELEASES, cluster);
    let release = isHelmHook(workload.metadata) ? await helm.release?.(workload, cluster) : undefined;
    for (const place of placesOf(workload, owner)) release ??= await helmRelease(place, workload, cluster);
    if (!owner) return release;
    release ??= ownsOrHooks(owner, workload) ? releaseFromStatus(owner) : undefined;
    return release && { ...release, catchingUp: (write) => helmReleaseCatchingUp(owner, write, cluster) };
  },
  async origins(job, cluster) {
    const owner = await readOwner<HelmRelease>(job.metadata, HELM_RELEASES, cluster);
    for (const place of placesOf(job, owner)) {
      if (!(await helmRelease(place, job, cluster))) continue;
      const revisions = await listRevisions(cluster, place.storage, { release: place.name });
      return revisions.slice(0, 1).map((latest) => originOf(latest, job.metadata.namespace ?? ''));
    }
    const origins = await helmOrigins(job, cluster);
    return owner && ownsOrHooks(owner, job) ? [...origins, originIn(owner, name)] : origins;
  },
  fate: (origin, _namespace, cluster) => fateIn(HELM_RELEASES, origin, cluster),
  checkHolding: checkDriftDetection,
};
