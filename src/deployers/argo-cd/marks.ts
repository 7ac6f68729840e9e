// What Argo CD leaves on the objects that it applies.
import type { ManagedFields, Metadata } from '../../model/objects.ts';
import { lastDataWrite } from '../../model/source.ts';
import { HELM_HOOK } from '../helm/marks.ts';

export const ARGO_HOOK = 'argocd.argoproj.io/hook';
const TRACKING_ID = 'argocd.argoproj.io/tracking-id';
/** The usual choice of those who changed the tracking label, then its default, which most charts set too. */
const TRACKING_LABELS = ['argocd.argoproj.io/instance', 'app.kubernetes.io/instance'];

export function isArgoManager(manager = ''): boolean {
  return /^argocd-(?:application-)?controller$/.test(manager);
}

function lastWriteBy(entries: ManagedFields[], matches: (manager: string) => boolean): number {
  const own = entries.filter(({ manager = '' }) => matches(manager));
  return Math.max(-Infinity, ...own.map(({ time = '' }) => Date.parse(time) || 0));
}

export function wasAppliedByArgo({ managedFields = [] }: Metadata): boolean {
  return managedFields.some(({ manager }) => isArgoManager(manager));
}

/** An object keeps the marks of a tool that has handed it over, so the tool that wrote it last counts. */
export function isTracked(metadata: Metadata): boolean {
  if (!wasAppliedByArgo(metadata)) return metadata.annotations?.[TRACKING_ID] !== undefined;
  const { managedFields = [] } = metadata;
  const byOthers = lastWriteBy(managedFields, (manager) => /helm|^kustomize-controller$/i.test(manager));
  return lastWriteBy(managedFields, isArgoManager) >= byOthers;
}

export function trackingLabelOf({ labels }: Metadata): string | undefined {
  return TRACKING_LABELS.map((name) => labels?.[name]).find(Boolean);
}

/** The Application that the marks name: `NAME`, or `NAMESPACE_NAME` for one outside Argo CD's own namespace. */
export function applicationNamedOn(metadata: Metadata): string | undefined {
  const id = metadata.annotations?.[TRACKING_ID];
  if (id !== undefined) return id.split(':')[0];
  return wasAppliedByArgo(metadata) ? trackingLabelOf(metadata) : undefined;
}

/**
 * The Applications that the object may belong to, likeliest first. An operator can give the tracking label any
 * name, so without a tracking id the value of each label is a candidate.
 */
export function instancesOf(kind: string, metadata: Metadata): string[] {
  const id = metadata.annotations?.[TRACKING_ID];
  if (id === undefined) {
    const values = [trackingLabelOf(metadata) ?? [], Object.values(metadata.labels ?? {})].flat();
    return wasAppliedByArgo(metadata) ? [...new Set(values)] : [];
  }
  // Operators copy the id onto the objects that they make.
  const [, trackedKind = kind, name] = /^[^:]*:[^:/]*\/([^:/]+):[^/]*\/(.*)$/.exec(id) ?? [];
  // A hook with a generated name has no name yet when its id is made.
  const isCopy = trackedKind.toLowerCase() !== kind.toLowerCase() || (name && name !== metadata.name);
  return isCopy ? [] : id.split(':', 1);
}

/** What can be told without reading an Application. */
export function instanceOf(kind: string, metadata: Metadata): string | undefined {
  return instancesOf(kind, metadata).length > 0 ? applicationNamedOn(metadata) : undefined;
}

/** Argo CD runs Helm's hooks as its own. */
export function hookPhasesOf({ annotations }: Metadata): string | undefined {
  return annotations?.[ARGO_HOOK] ?? annotations?.[HELM_HOOK];
}

/** Whether the object is deleted again at the end of each sync. */
export function isPassingHook({ annotations = {} }: Metadata): boolean {
  const policies = [annotations[`${ARGO_HOOK}-delete-policy`], annotations[`${HELM_HOOK}-delete-policy`]];
  return /succeeded/i.test(policies.join());
}

/** When Argo CD wrote this source's data for this Application, unless somebody else has edited it since. */
export function writtenFor(instance: string, kind: string, metadata: Metadata): number | undefined {
  const { at, managers } = lastDataWrite(metadata);
  return instancesOf(kind, metadata).includes(instance) && managers.every((each) => isArgoManager(each))
    ? at
    : undefined;
}
