import type { Metadata, Workload } from '../model/objects.ts';
import type { JobOrigin } from '../model/record.ts';
import type { Deployed, Fate, Release } from '../model/release.ts';
import type { ClusterReader } from '../model/resource.ts';
import { argoCd } from './argo-cd.ts';
import type { Deployer } from './deployer.ts';
import { fleet } from './fleet.ts';
import { fluxHelmRelease } from './flux-helm-release.ts';
import { fluxKustomization } from './flux-kustomization.ts';
import { helm } from './helm.ts';
import { kapp } from './kapp.ts';
import { pulumi } from './pulumi.ts';
import { terraform } from './terraform.ts';

export { isApplied, isAppliedByHand, isOnlyCreated, isServerSideApplied } from './recreation.ts';
export { writerOf } from './writers.ts';

/** An object may have the marks of several. Tools that take over from Helm come before it, and those that only drive it after. */
export const DEPLOYERS: Deployer[] = [
  argoCd,
  fluxKustomization,
  fluxHelmRelease,
  helm,
  fleet,
  kapp,
  pulumi,
  terraform,
];

export function deployerOf(metadata: Metadata): Deployer | undefined {
  return DEPLOYERS.find((deployer) => deployer.manages(metadata));
}

/** The name of the tool that would create the object again if it were deleted. */
export function keptAppliedBy(metadata: Metadata): string | undefined {
  return (deployerOf(metadata) ?? DEPLOYERS.find((deployer) => deployer.mayManage?.(metadata)))?.name;
}

/** When the hook runs, in its tools' own words. Undefined for an object that is no hook. */
export function hookEventsOf(metadata: Metadata): string | undefined {
  const events = DEPLOYERS.flatMap(({ hookAnnotation }) =>
    hookAnnotation ? (metadata.annotations?.[hookAnnotation] ?? []) : [],
  );
  const ignored = (deployer: Deployer): boolean =>
    deployer.ignoresHooks === true && deployer.manages(metadata);
  return events.length === 0 || DEPLOYERS.some(ignored) ? undefined : events.join(',');
}

export function isHook(metadata: Metadata): boolean {
  return hookEventsOf(metadata) !== undefined;
}

/** Test, delete and rollback hooks are meant to run each time. */
export function isOnDemandHook(metadata: Metadata): boolean {
  return /test|delete|rollback|syncfail/i.test(hookEventsOf(metadata) ?? '');
}

/** Helm puts none of its marks on a hook. */
export function makerOf(metadata: Metadata): Deployer | undefined {
  return deployerOf(metadata) ?? DEPLOYERS.find((deployer) => deployer.mayHaveMade?.(metadata));
}

export async function releaseOf(object: Deployed, cluster: ClusterReader): Promise<Release | undefined> {
  return makerOf(object.metadata)?.release?.(object, cluster);
}

export async function originsOf(job: Workload, cluster: ClusterReader): Promise<JobOrigin[] | undefined> {
  return makerOf(job.metadata)?.origins?.(job, cluster);
}

export async function fateOf(origin: JobOrigin, namespace: string, cluster: ClusterReader): Promise<Fate> {
  const deployer = DEPLOYERS.find(({ name }) => name === (origin.deployer ?? helm.name));
  return (await deployer?.fate?.(origin, namespace, cluster)) ?? 'gone';
}

/** Set where this ConfigMap or Secret is no config, but holds a release. */
export function releaseNewsIn(storage: Metadata): 'changed' | 'ended' | undefined {
  return DEPLOYERS.map((deployer) => deployer.newsIn?.(storage)).find(Boolean);
}
