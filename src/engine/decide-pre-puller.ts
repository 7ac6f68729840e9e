// The three parties to a pre-pull: the DaemonSet, its pods, and the Job that waits for it.
import { isRedundant, pullHash, pullNeed } from '../features/pre-pull/need.ts';
import { isMarkedRedundant, place, unplace, type Placement } from '../features/pre-pull/placement.ts';
import { planPull } from '../features/pre-pull/plan.ts';
import type { Workload } from '../model/objects.ts';
import type { Reason } from '../model/reasons.ts';
import { printState, withState } from '../model/state.ts';
import type { Facts, StoredPrePuller } from './facts.ts';
import type { WriteContext } from './write-context.ts';

export function placePrePuller(
  context: WriteContext,
  { pull }: Facts,
): { object: Workload; placement: Placement; reasons: Reason[] } {
  const daemonSet = context.written;
  if (!pull) return { object: daemonSet, placement: undefined, reasons: [] };
  const { oldObject: live, settings, namespace } = context;
  const stored = context.storedState.pull;
  const isRunning =
    live && !isMarkedRedundant(live) && pullHash(unplace(live, stored)) === pullHash(daemonSet);
  const { placement, reasons } = planPull({
    daemonSet,
    namespace,
    need: pullNeed(daemonSet, settings, pull),
    park: settings.park.value,
    running: isRunning ? { placement: stored } : undefined,
    byController: context.caller !== 'write',
  });
  return { object: place(daemonSet, placement, settings.park.value), placement, reasons };
}

/**
 * Set where a stored pre-puller was found redundant, and its record stands. One that was let run is never cut
 * short. A node that has joined since changes nothing, like one that joins after the release: the pods for the
 * other nodes are still refused, so a Job that waited for them might never end.
 * In audit mode nothing is marked, so the record alone decides what is said.
 */
export function redundancyOf(
  { context, pull }: StoredPrePuller,
  auditing: boolean,
): { record: string; name: string } | undefined {
  const { object, settings } = context;
  const marked = isMarkedRedundant(object) && settings.mode.value === 'enforce';
  const need = pullNeed(context.written, settings, marked ? { ...pull, nodes: [] } : pull);
  const hadWorkToDo = pull.record.value?.pulledBy === object.metadata.uid;
  if (!isRedundant(need) || !(marked || (auditing && !hadWorkToDo))) return undefined;
  return { record: need.record, name: object.metadata.name ?? '' };
}

/** A pre-puller that Evenkeel has kept off its nodes gets them back. */
export function withoutPlacement({ object, written, storedState }: WriteContext, live: Workload): Workload {
  if (!storedState.pull) return object;
  return withState(written, printState({ ...storedState, pull: undefined }, live, storedState));
}
