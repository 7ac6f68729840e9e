// The rules that hold after each step. They compare plain values, and share no code with the product.
import { isDeepStrictEqual } from 'node:util';
import type { V1PodTemplateSpec } from '@kubernetes/client-node';
import type { Action } from './history.ts';
import type { Both, Done } from './operator.ts';
import type { Courses } from './pod-log.ts';
import { CHECKSUM_OF, NOISE, WORKLOAD_NAMES, type SourceName, type WorkloadName } from './release.ts';
import { outdatedIn, type Pod, type Snapshot } from './snapshot.ts';

export interface Played extends Done {
  action: Action;
  outage: boolean;
  before: Both<Snapshot>;
  after: Both<Snapshot>;
  courses: Both<Courses>;
}

/** Every command that succeeded without Evenkeel succeeded with it. */
export function failedCommands({ commands: { plain, served } }: Done): string[] {
  return served
    .filter(({ what, ok }) => !ok && plain.some((twin) => twin.what === what && twin.ok))
    .map(({ what, output }) => `${what} failed only with Evenkeel:\n${output}`);
}

export const startedIn = (before: Snapshot, after: Snapshot, owner: string): Pod[] =>
  after.started.slice(before.started.length).filter((pod) => pod.owner === owner);

/** Whether it lost a healthy pod, beyond those that a scale-down took. */
export function wasRestarted(name: WorkloadName, before: Snapshot, after: Snapshot): boolean {
  const [was, is] = [before.workloads[name], after.workloads[name]];
  const lost = was.pods.filter(({ uid, works }) => works && !is.pods.some((pod) => pod.uid === uid));
  return lost.length > Math.max(0, was.wanted - is.wanted);
}

/** A template's image, labels and annotations, but for the stamp and the names given. */
export function asWritten({ metadata, spec }: V1PodTemplateSpec, without: string[] = []): object {
  const all = { ...metadata?.labels, ...metadata?.annotations, image: spec?.containers[0]?.image };
  const left = new Set([...without, 'evenkeel.dev/checksum']);
  return Object.fromEntries(Object.entries(all).filter(([name]) => !left.has(name)));
}

function differ({ plain, served }: Both<Snapshot>, name: WorkloadName, without?: string[]): boolean {
  const [twin, here] = [plain, served].map(({ workloads }) => asWritten(workloads[name].template, without));
  return !isDeepStrictEqual(twin, here);
}

function startedWithWrite({ config, startedAt }: Pod, { writtenAt }: Snapshot, orBefore = false): boolean {
  const writes = Object.keys(config).map((source) => writtenAt[source as SourceName]!);
  return writes.some((at) => at === startedAt || (orBefore && at > startedAt));
}

/**
 * Kubernetes records times to the second. Where config changed unseen or went back, a pod that started in the
 * second of that write may hold either value, and counts as outdated. So does one that started in an outage,
 * before a further write in it. `seen` is how many pods had started when Evenkeel was last there. Gives the UIDs.
 */
export function tiedPods({ before, after, restored, outage }: Played, seen: number): string[] {
  const wasOutdated = Object.values(before.served.workloads).some(({ pods }) =>
    pods.some((pod) => outdatedIn(pod, before.served.config).length > 0),
  );
  if (!outage && !restored && !wasOutdated) return [];
  const { started } = after.served;
  return started
    .slice(seen)
    .filter((pod) => startedWithWrite(pod, after.served, outage))
    .map(({ uid }) => uid);
}

/** UIDs of pods. */
export interface Doubts {
  tied: Set<string>;
  /** They started in an outage. */
  unseen: Set<string>;
  /** They served on through a restart for config, because the rollout was stuck. */
  restamped: Set<string>;
}

/** A workload that was not restarted in the twin, and has no pod on outdated config, was not restarted here. */
export function needlessRestarts(played: Played, { tied, unseen, restamped }: Doubts): string[] {
  const { before, after, action, tried, restored, outage } = played;
  return WORKLOAD_NAMES.filter((name) => {
    if (!wasRestarted(name, before.served, after.served)) return false;
    if (wasRestarted(name, before.plain, after.plain)) return false;

    const podsOf = (side: keyof Both<Snapshot>): Pod[] => [
      ...before[side].workloads[name].pods,
      ...startedIn(before[side], after[side], name),
    ];
    // Where the twin went back from a broken revision and kept its healthy pods, that revision is no excuse.
    const twinWasBroken = podsOf('plain').some(({ works }) => !works);
    const abandoned = restored !== undefined && twinWasBroken;
    // The state went with the workload, so there too only the times can tell.
    const overOrphans = action.do === 'upgrade' && action.how === 'orphan' && name === 'db';
    const hadOutdatedPod = podsOf('served')
      .filter(({ works }) => works || !abandoned)
      .some(
        (pod) =>
          outdatedIn(pod, after.served.config).length > 0 ||
          tied.has(pod.uid) ||
          (overOrphans && startedWithWrite(pod, after.served)),
      );
    const serving = (side: keyof Both<Snapshot>): string[] =>
      before[side].workloads[name].pods.filter(({ works }) => works).map(({ noise }) => noise);
    const wasHeld = serving('served').some((noise) => !serving('plain').includes(noise));
    // A bump that was held may be let through. That covers going back to the pods that still serve only where a write gets past the
    // webhook, after which nothing is held.
    const forgotten = outage || before.served.workloads[name].pods.some(({ uid }) => unseen.has(uid));
    const bumpLetThrough =
      wasHeld && (tried ?? restored) !== undefined && (forgotten || !twinWasBroken) && !differ(after, name);
    // Only the webhook can put back the stamp of the pods that still serve.
    const keptStamp =
      outage && before.served.workloads[name].pods.some((pod) => pod.works && restamped.has(pod.uid));
    return !hadOutdatedPod && !bumpLetThrough && !keptStamp;
  }).map((name) => `${name} was restarted, though its twin was not and none of its pods was outdated`);
}

/** A restart that the writer meant happens: all that may be held is what a bare bump changes. */
export function missedRestarts({ action, before, after, commands }: Played): string[] {
  const changed = (action.do === 'upgrade' && commands.plain[0]!.ok && action.change) || [];
  const covering = changed.flatMap((value) => CHECKSUM_OF[value] ?? []);
  return WORKLOAD_NAMES.filter((name) => {
    const [was, is] = [before, after].map(({ plain }) => plain.workloads[name]);
    const moved = (key: string): boolean =>
      was!.template.metadata?.annotations?.[key] !== is!.template.metadata?.annotations?.[key];
    // An upgrade that repairs a stuck rollout may go back to the pods that still serve.
    const meant = was!.rollout === 'done' && covering.some(moved);
    return differ(after, name, meant ? [] : NOISE);
  }).map((name) => `${name} did not get the pod template that its twin got`);
}

/** Every hook that had work to do ran. `migrated` is the schema that the database has. */
export function skippedHooks({ before, after }: Played, migrated: string | undefined): string[] {
  const ran = (side: keyof Both<Snapshot>, hook: string): Pod[] => startedIn(before[side], after[side], hook);
  const faults: string[] = [];
  if (ran('served', 'announce').length < ran('plain', 'announce').length) faults.push('announce did not run');
  const [migration] = ran('plain', 'migrate');
  if (migration && migration.config.schema !== migrated && ran('served', 'migrate').length === 0)
    faults.push(
      `migrate did not run for ${migration.config.schema}; the database has ${migrated ?? 'no schema'}`,
    );
  for (const { node, image } of ran('plain', 'puller')) {
    if (!after.served.started.some((pod) => pod.node === node && pod.image === image))
      faults.push(`${image} was not pulled on ${node}`);
  }
  return faults;
}
