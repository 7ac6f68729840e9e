// Which pods run each workload's pod template. It goes by their owners, since selectors may overlap.
import type { WorkloadFacts } from '../gates/peer.ts';
import type { PodSummary, Refusal } from '../model/pod-summary.ts';
import { lentProgress } from '../model/progress.ts';
import { selects } from '../model/selectors.ts';
import type { Sighting } from './snapshot.ts';

/** All are of one namespace. */
export interface Scene {
  workloads: WorkloadFacts[];
  pods?: PodSummary[];
  refusals?: Refusal[];
}

/** The controller asks about the same list of pods once for each workload. */
const finders = new WeakMap<PodSummary[], ReturnType<typeof podFinder>>();

/** A workload that is scaled to zero may lend its pod template to another, whose pods and rollout are then its own. */
export function sighter({ workloads, pods, refusals = [] }: Scene): (facts: WorkloadFacts) => Sighting {
  const borrowers = new Map(
    workloads.flatMap((facts) => (facts.loan ? [[facts.loan.lender, facts] as const] : [])),
  );
  if (pods && !finders.has(pods)) finders.set(pods, podFinder(pods));
  const podsOf = pods && finders.get(pods);
  return (own) => {
    const borrower = own.progress.wanted === 0 ? borrowers.get(own.title) : undefined;
    const runner = borrower ?? own;
    const facts = borrower?.loan
      ? {
          ...own,
          replacement: borrower.replacement,
          restartsThrough: borrower.loan.restartsOnly ? borrower : undefined,
          progress: lentProgress(borrower.progress, borrower.loan, own.generation),
        }
      : own;
    const [refusal] = refusals.filter(({ uid }) => uid === runner.uid).sort((a, b) => b.at - a.at);
    return { facts, pods: podsOf?.(runner), refusal };
  };
}

/** A ReplicaSet is named after its workload and its hash. */
function podFinder(pods: PodSummary[]): (workload: WorkloadFacts) => PodSummary[] {
  const byOwner = Map.groupBy(pods, ({ owner }) => owner?.uid);
  const byStem = Map.groupBy(pods, ({ owner }) => owner?.name.replace(/-[^-]+$/, ''));
  return ({ uid, name, kind: { revisions }, selector }) => {
    const isOfRevision = (pod: PodSummary): boolean => {
      const hash = revisions?.hashOf(pod);
      return hash === undefined || pod.owner?.name === `${name}-${hash}`;
    };
    return (
      byOwner.get(uid) ??
      byStem.get(name)?.filter((pod) => isOfRevision(pod) && selects(selector, pod.metadata.labels)) ??
      []
    );
  };
}
