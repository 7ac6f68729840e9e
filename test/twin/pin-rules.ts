// The rules that `pin` adds: a revision keeps its config, and a restart whose pods crash is taken back.
import { isDeepStrictEqual } from 'node:util';
import { isSecret, sourcesOf } from './consent.ts';
import type { History } from './history.ts';
import { startedIn, type Doubts, type Played } from './oracle.ts';
import { dueTo } from './pacing-rules.ts';
import { WORKLOAD_NAMES, type WorkloadName } from './release.ts';

/** Its pods were healthy, and Evenkeel knew what they held. */
function wasSound({ before }: Played, name: WorkloadName, { tied, unseen }: Doubts): boolean {
  const { rollout, pods } = before.served.workloads[name];
  return rollout === 'done' && !pods.some(({ uid }) => tied.has(uid) || unseen.has(uid));
}

/** A pod that is replaced or added gets the pinned values that the others of its revision have. */
export function strayPods(played: Played, pin: History['pin'], doubts: Doubts): string[] {
  const { action, before, after, outage } = played;
  // A rollback gives its pods today's config, though it returns to the revision that the step began with.
  if (!pin || outage || (action.do === 'upgrade' && action.how === 'atomic')) return [];
  return WORKLOAD_NAMES.filter((name) => wasSound(played, name, doubts)).flatMap((name) => {
    const [was, is] = [before.served.workloads[name], after.served.workloads[name]];
    if (was.uid !== is.uid || !isDeepStrictEqual(was.template, is.template)) return [];
    const newcomers = is.pods.filter(({ uid }) => !was.pods.some((pod) => pod.uid === uid));
    return sourcesOf(was.pods)
      .filter((source) => pin === 'all' || !isSecret(source))
      .filter((source) =>
        newcomers.some(({ config }) => was.pods.every((pod) => pod.config[source] !== config[source])),
      )
      .map((source) => `a new pod of ${name} did not get its revision's ${source}`);
  });
}

/** A healthy workload whose pods crash on an edit to a ConfigMap is healthy again by itself. */
export function missedUndo(played: Played, pin: History['pin'], doubts: Doubts): string[] {
  const { action, before, after, outage } = played;
  if (!pin || outage || action.do !== 'edit' || isSecret(action.source)) return [];
  return WORKLOAD_NAMES.filter(
    (name) =>
      wasSound(played, name, doubts) &&
      !dueTo(played, name).some(isSecret) &&
      after.served.workloads[name].rollout === 'stuck' &&
      startedIn(before.served, after.served, name).some(({ fault }) => fault?.startsWith('crashing')),
  ).map((name) => `${name} did not go back from the edit that crashes its pods`);
}
