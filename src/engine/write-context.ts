// First name the state: what a write is about, which settings hold for it, and whether it is ours to touch.
import { deployerOf, isHook } from '../deployers/index.ts';
import { withoutAbandonedClaims } from '../features/chart-noise/claim.ts';
import { followingOf, type Following } from '../features/checksum/uses.ts';
import { STATE } from '../model/names.ts';
import { controllerOf, type KubeObject, type Strings, type Workload } from '../model/objects.ts';
import type { Settings } from '../model/settings.ts';
import { sourceId, type SourceRef } from '../model/source.ts';
import { readState, type State } from '../model/state.ts';
import { hasLastingPods, kindOf, kindsOf, workloadTitle } from '../workloads/index.ts';
import type { WorkloadKind } from '../workloads/kind.ts';
import { normalise } from '../workloads/normal-form.ts';
import { asWritten } from './as-written.ts';
import type { Request } from './request.ts';
import { settingsFor, whyNotFollowed } from './workload-settings.ts';

/** A request whose workloads are in their normal form, with all that follows from it without a read. */
export interface WriteContext extends Request {
  kind: WorkloadKind;
  /** `deployment/web` */
  title: string;
  namespaceAnnotations: Strings;
  namespaceUid: string;
  settings: Settings;
  /** Annotations that were skipped. */
  problems: string[];
  /** Why no feature applies, if none does. */
  leftAlone?: string;
  /** Changed config is to replace the pods with no new revision, where the kind can do that. */
  restartsOnly?: boolean;
  /** The workload that borrows its pod template asks for that. `since` is when its last restart began. */
  restartsThrough?: { title: string; since: number };
  following: Following;
  /** Whether an annotation of Reloader's or Wave's selects this source. */
  isRequested: (source: SourceRef) => boolean;
  /** It comes from the old object, so that `kubectl replace` cannot lose it. */
  storedState: State;
  /** Why the stored state counts as none. */
  stateProblem?: string;
  /** The state that accounts for our edits in the incoming object. */
  incomingState: State;
  /** The controller sends back a state that was lost, and adds what it alone has seen. */
  sentState?: State;
  /** The incoming workload without our own edits. */
  written: Workload;
}

export function contextOf(request: Request, namespace: KubeObject): WriteContext {
  const kind = kindFor(request);
  const object = normalise(kind, request.object);
  const oldObject = request.oldObject && normalise(kind, request.oldObject);
  const title = workloadTitle(kind, object);
  const subject = { ...request, kind, object, title };
  const chosen = settingsFor(subject, namespace);
  const { settings, others } = chosen;
  const lasting = request.caller === 'render' ? 'rendered' : 'lasting';
  const pods = hasLastingPods(kind) ? lasting : 'brief';
  const following = followingOf(object.spec.template.spec, settings, others, pods);

  const { state: storedState, problem: stateProblem } = readState(oldObject);
  const incoming = readState(object).state;
  // A stored state never has its own object's version as its basis, since storing it made a new version.
  const reinvoked = incoming.basis !== undefined && incoming.basis === oldObject?.metadata.resourceVersion;
  const sendsState = request.caller === 'adoption' && !request.consent;
  const incomingState = reinvoked || !oldObject || sendsState ? incoming : storedState;
  const unclaimed = normalise(kind, withoutAbandonedClaims(request.object, kind.templatePath));
  return {
    ...request,
    // The second call of one write must come to the same answer as the first.
    now: (reinvoked ? incoming.write?.at : undefined) ?? request.now,
    written: asWritten({ ...request, kind, object: unclaimed, oldObject }, incomingState, reinvoked),
    kind,
    title,
    object,
    oldObject,
    namespaceUid: namespace.metadata.uid ?? '',
    namespaceAnnotations: namespace.metadata.annotations ?? {},
    settings,
    problems: [...chosen.problems, ...following.patterns.problems],
    leftAlone:
      whyLeftAlone(object, settings, oldObject?.metadata.annotations?.[STATE] !== undefined) ??
      whyNotFollowed(subject, chosen),
    restartsOnly: others.restartsOnly,
    following,
    isRequested: (source) =>
      others.askedOf === 'Wave' ||
      (others.referenced?.[source.kind] ?? 'none') !== 'none' ||
      following.patterns.matches(source) ||
      following.patterns.exact.some((named) => sourceId(named) === sourceId(source)),
    sentState: sendsState && incoming.key !== undefined ? incoming : undefined,
    storedState,
    stateProblem,
    incomingState,
  };
}

/** A new object need not state its namespace. */
export function inItsNamespace({ object, namespace }: WriteContext): Workload {
  return { ...object, metadata: { ...object.metadata, namespace } };
}

export function kindFor(request: Pick<Request, 'kind' | 'object'> & Partial<Request>): WorkloadKind {
  const { object, installation } = request;
  const kind = request.kind ?? kindOf(object, installation && kindsOf(installation));
  if (!kind) throw new Error(`${object.kind} is not a kind of workload that Evenkeel handles`);
  return kind;
}

function whyLeftAlone(
  workload: Workload,
  { ignore, hookStrategy }: Settings,
  hasState: boolean,
): string | undefined {
  if (ignore.value) return `ignore is true on the ${ignore.origin}`;
  const owner = controllerOf(workload);
  // Its operator would write the template back.
  if (owner && ignore.origin !== 'object') return `${owner.kind}/${owner.name} controls it`;
  const deployer = deployerOf(workload.metadata);
  if (deployer?.rejectsEdits && ignore.origin !== 'object' && !hasState)
    return `${deployer.name} manages it, and would fail on Evenkeel's edits`;
  if (hookStrategy.value === 'nohooks' && isHook(workload.metadata))
    return 'it is a hook, and hook-strategy is nohooks';
  return undefined;
}
