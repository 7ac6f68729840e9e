// From a pod to the revision that made it. A pod's own word is only where to look: all that is used comes from
// the cluster, and each owner is checked by its UID.
import { contextOf, type WriteContext } from '../engine/write-context.ts';
import { originalOf } from '../features/going-back/copied-template.ts';
import { recordOf } from '../engine/revision-record.ts';
import type { DigestKey } from '../model/digest.ts';
import { controllerOf, type KubeObject, type OwnerReference, type Workload } from '../model/objects.ts';
import { copyPlace, pinnedIn, pinsSource, type CopyPlace } from '../model/pins.ts';
import type { ClusterReader } from '../model/resource.ts';
import type { Settings } from '../model/settings.ts';
import { templateHash } from '../model/template.ts';
import { kindNamed, kindOf, WORKLOAD_KINDS } from '../workloads/index.ts';
import type { RevisionStore, TemplateRevision, WorkloadKind } from '../workloads/kind.ts';

/** The kinds whose controllers keep a revision for each pod template. */
export const PINNED_KINDS = WORKLOAD_KINDS.filter(({ revisions }) => revisions);

export interface Surroundings {
  cluster: ClusterReader;
  namespace: (name: string) => Promise<KubeObject | undefined>;
  installation: Settings;
  key: () => DigestKey;
}

export interface WorkloadName {
  kind: WorkloadKind;
  namespace: string;
  name: string;
}

/** What a pod says about where it comes from. */
export interface Origin extends WorkloadName {
  revision: string;
  owner: OwnerReference;
}

export interface PinnedWorkload {
  /** Of the workload that has the pod template and the state. That is another one where the template is borrowed. */
  context: WriteContext;
  store: RevisionStore;
  /** Of the workload that owns the revisions. */
  uid?: string;
}

export interface PinnedRevision extends TemplateRevision {
  store: RevisionStore;
  isLive: boolean;
  places: CopyPlace[];
}

/** A revision is named after its workload and its hash. It owns the pod, or else the workload does. */
export function originOf(pod: KubeObject, namespace: string): Origin | undefined {
  const owner = controllerOf(pod);
  for (const kind of PINNED_KINDS) {
    const hash = kind.revisions?.hashOf(pod);
    if (!owner || hash === undefined) continue;
    const suffix = `-${hash}`;
    if (kindOf(owner) === kind)
      return { kind, namespace, name: owner.name, revision: owner.name + suffix, owner };
    if (owner.kind === kind.revisions?.kind && owner.name.endsWith(suffix))
      return { kind, namespace, name: owner.name.slice(0, -suffix.length), revision: owner.name, owner };
  }
  return undefined;
}

export async function revisionOf(
  origin: Origin,
  surroundings: Surroundings,
): Promise<{ workload: PinnedWorkload; revision: PinnedRevision } | undefined> {
  const { kind, namespace, owner } = origin;
  const [workload, object] = await Promise.all([
    readWorkload(origin, surroundings),
    kind.revisions && surroundings.cluster.get(kind.revisions, namespace, origin.revision),
  ]);
  if (!workload || !object || ![workload.uid, object.metadata.uid].includes(owner.uid)) return undefined;
  const revision = pinnedRevision(workload, object);
  return revision && { workload, revision };
}

/** Undefined where Evenkeel does not act on it. */
export async function readWorkload(
  { kind, namespace, name }: WorkloadName,
  surroundings: Surroundings,
): Promise<PinnedWorkload | undefined> {
  const { cluster, installation, key } = surroundings;
  const [object, home] = await Promise.all([
    cluster.get<Workload>(kind, namespace, name),
    surroundings.namespace(namespace),
  ]);
  if (!object || !home || !kind.revisions) return undefined;
  const { uid } = object.metadata;
  const loan = kind.templateFrom?.(object);
  if (loan) {
    const [lenderKind = '', lenderName = ''] = loan.lender.split('/');
    const other = kindNamed(lenderKind);
    const lender =
      other && !('templateFrom' in other)
        ? await readWorkload({ kind: other, namespace, name: lenderName }, surroundings)
        : undefined;
    return lender && { ...lender, store: loan.revisions, uid };
  }
  const request = { kind, namespace, object, oldObject: object, installation, key: key(), now: Date.now() };
  const context = contextOf({ ...request, caller: 'controller' }, home);
  const acts = !context.leftAlone && context.settings.mode.value === 'enforce';
  return acts ? { context, store: kind.revisions, uid } : undefined;
}

/** Undefined for a revision that is another workload's, or is being deleted. */
export function pinnedRevision(
  { context, store, uid }: PinnedWorkload,
  object: KubeObject,
): PinnedRevision | undefined {
  const { storedState: state, settings, key } = context;
  const stored = store.read(object);
  if (!stored || controllerOf(object)?.uid !== uid || object.metadata.deletionTimestamp) return undefined;
  const live = context.object.spec.template;
  const revision = { ...stored, template: originalOf(stored, [live], state) };
  const hash = templateHash(revision.template);
  const isLive = hash === templateHash(live);
  // A write that got past the webhook has started this rollout, and that gives the pods today's config.
  const record = isLive && hash !== state.template ? {} : recordOf(revision, state);
  const places = pinnedIn(record)
    .filter((id) => pinsSource(settings, id))
    .flatMap((id) => copyPlace(revision.metadata, record, id, key) ?? []);
  return { ...revision, store, isLive, places };
}
