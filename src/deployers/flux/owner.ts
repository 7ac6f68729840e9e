// A HelmRelease or a Kustomization, and how it is found from the labels on what it applied.
import type { Condition, KubeObject, Metadata } from '../../model/objects.ts';
import type { Deployed } from '../../model/release.ts';
import { groupOf, type ClusterReader, type Resource } from '../../model/resource.ts';
import { lastDataWrite } from '../../model/source.ts';

export interface FluxStatus {
  observedGeneration?: number;
  conditions?: Condition[];
  inventory?: { entries?: { id?: string }[] };
}

export interface FluxObject extends KubeObject {
  status?: FluxStatus;
}

/** Flux names its labels after the owner's API group. */
export function ownerNamedOn({ labels }: Metadata, resource: Resource): Pick<Metadata, 'name' | 'namespace'> {
  const group = groupOf(resource.apiVersion);
  return { name: labels?.[`${group}/name`], namespace: labels?.[`${group}/namespace`] };
}

export async function readOwner<T extends FluxObject>(
  metadata: Metadata,
  resource: Resource,
  cluster: ClusterReader,
): Promise<T | undefined> {
  const { name, namespace } = ownerNamedOn(metadata, resource);
  return name && namespace ? cluster.get<T>(resource, namespace, name) : undefined;
}

/** An owner in another namespace counts only if its inventory lists the object. */
export function owns(
  { metadata: home, status }: FluxObject,
  { apiVersion, kind, metadata }: Deployed,
): boolean {
  const id = [metadata.namespace, metadata.name, groupOf(apiVersion), kind].join('_').toLowerCase();
  return (
    home.namespace === metadata.namespace ||
    (status?.inventory?.entries ?? []).some((entry) => entry.id?.toLowerCase() === id)
  );
}

export function conditionOf({ status }: FluxObject, type: string): Condition | undefined {
  return status?.conditions?.find((condition) => condition.type === type);
}

export function awaitsDependency(owner: FluxObject): boolean {
  return conditionOf(owner, 'Ready')?.reason === 'DependencyNotReady';
}

export function carriesLabelsOf(owner: FluxObject, resource: Resource, metadata: Metadata): boolean {
  const { name, namespace } = ownerNamedOn(metadata, resource);
  return name === owner.metadata.name && namespace === owner.metadata.namespace;
}

/** When this controller wrote the source's data. It is 0 if somebody else has edited it since. */
export function writtenBy(controller: string, source: Metadata): number {
  const { at = 0, managers } = lastDataWrite(source);
  return managers.every((manager) => manager === controller) ? at : 0;
}
