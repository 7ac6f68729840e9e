// The rules on restarts that must wait. oracle.ts asks whether a wait has a reason, and these ask the reverse.
import { isDeepStrictEqual } from 'node:util';
import type { Doubts, Played } from './oracle.ts';
import { WORKLOAD_NAMES, WORKLOADS, type SourceName, type WorkloadName } from './release.ts';
import { outdatedIn, type Config } from './snapshot.ts';

/** The sources whose value now is not the one that its pods had before the step. */
export function dueTo({ before, after }: Played, name: WorkloadName): SourceName[] {
  return [
    ...new Set(before.served.workloads[name].pods.flatMap((pod) => outdatedIn(pod, after.served.config))),
  ];
}

/** Its pod template changed, and its twin's did not. */
export function rolledByEvenkeel({ before, after }: Played, name: WorkloadName): boolean {
  const [twin, here] = (['plain', 'served'] as const).map((side) =>
    isDeepStrictEqual(before[side].workloads[name].template, after[side].workloads[name].template),
  );
  return twin! && !here;
}

/** The rollouts of a step that began with every workload healthy, and in which nobody else wrote one. */
export function pacedRollouts(played: Played): WorkloadName[] {
  const { action, before, courses } = played;
  const healthy = Object.values(before.served.workloads).every(({ rollout }) => rollout === 'done');
  if (!healthy || (action.do !== 'edit' && action.do !== 'nothing')) return [];
  return WORKLOAD_NAMES.filter((name) => courses.served[name].began < Infinity).sort(
    (a, b) => courses.served[a].began - courses.served[b].began,
  );
}

/** No more rollouts are under way at once than `max-rollouts`. */
export function tooManyRollouts(played: Played, maxRollouts: number): string[] {
  const courses = played.courses.served;
  return pacedRollouts(played).flatMap((name, index, all) => {
    const underWay = all.slice(0, index).filter((other) => courses[other].finished > courses[name].began);
    return underWay.length < maxRollouts
      ? []
      : `${name} passed max-rollouts beside ${underWay.join(' and ')}`;
  });
}

/** StatefulSets that share a changed source restart one at a time, and before the other workloads. */
export function outOfOrder(played: Played): string[] {
  const courses = played.courses.served;
  const rollouts = pacedRollouts(played);
  const isStateful = (name: WorkloadName): boolean => WORKLOADS[name] === 'StatefulSet';
  return rollouts.flatMap((name) =>
    rollouts
      .filter((first) => first !== name && isStateful(first))
      .filter((first) => dueTo(played, first).some((source) => dueTo(played, name).includes(source)))
      .filter((first) => !isStateful(name) || courses[first].began < courses[name].began)
      .filter((first) => courses[name].began < courses[first].finished)
      .map((first) => `${name} broke the order, and did not wait for ${first}`),
  );
}

/** A healthy workload is not restarted for values that only a failed deployment wrote. */
export function deliveredFailure(played: Played, neverDeployed: Config, { tied }: Doubts): string[] {
  const { action, before, after, outage } = played;
  // A deployment that gets past its migration delivers its own config, before it can know that it will fail.
  if (outage || (played.tried ? action.do !== 'upgrade' || action.breaks !== 'schema' : played.restored))
    return [];
  return WORKLOAD_NAMES.filter((name) => {
    const { rollout, pods } = before.served.workloads[name];
    const due = dueTo(played, name);
    return (
      rolledByEvenkeel(played, name) &&
      rollout === 'done' &&
      !pods.some(({ uid }) => tied.has(uid)) &&
      due.length > 0 &&
      due.every((source) => neverDeployed[source] === after.served.config[source])
    );
  }).map((name) => `${name} was restarted for config that a failed deployment wrote`);
}

/** A write that leaves the pod template alone takes no waiting change past its gate. Nor does `dismiss`. */
export function deliveredByLabel(played: Played): string[] {
  const { action } = played;
  if (action.do !== 'label' && action.do !== 'dismiss') return [];
  const written = action.do === 'dismiss' ? [action.workload] : WORKLOAD_NAMES;
  return written
    .filter((name) => dueTo(played, name).length > 0 && rolledByEvenkeel(played, name))
    .map((name) => `the ${action.do} delivered the change that ${name} was waiting with`);
}
