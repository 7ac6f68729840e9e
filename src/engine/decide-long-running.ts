// Deployments, StatefulSets and their like: a pre-puller's placement first, then the pod template and the state.
import { releaseDigests } from '../features/chart-noise/config-digests.ts';
import { firstStamp, startsFollowing, unreadSources } from '../features/checksum/stamp.ts';
import type { SourceComparison } from '../features/checksum/compare.ts';
import type { Workload } from '../model/objects.ts';
import { badSettings } from '../model/reasons.ts';
import { templateHash, withStamp } from '../model/template.ts';
import { adoptOrphans } from './decide-orphans.ts';
import { placePrePuller } from './decide-pre-puller.ts';
import { withReloads } from './decide-reload.ts';
import { decideUpdate } from './decide-update.ts';
import type { Facts } from './facts.ts';
import { comparisonFor, digestsOf, type Outcome } from './outcome.ts';
import type { WriteContext } from './write-context.ts';

export function decideLongRunning(context: WriteContext, facts: Facts): Outcome {
  const { oldObject: live } = context;
  const placed = placePrePuller(context, facts);
  const comparison = comparisonFor(context, facts.sources, facts.baseline?.state);
  const update = live && { live, sent: placed.object, comparison, before: facts.baseline?.state };
  const outcome = update
    ? withReloads(decideUpdate(context, facts, update), update)
    : create(context, facts, placed.object, comparison);
  return {
    ...outcome,
    state: { ...outcome.state, template: templateHash(outcome.object.spec.template), pull: placed.placement },
    reasons: [
      ...badSettings(comparison.problems),
      ...placed.reasons,
      ...outcome.reasons,
      ...unreadSources(comparison),
    ],
  };
}

function create(context: WriteContext, facts: Facts, sent: Workload, comparison: SourceComparison): Outcome {
  const release = facts.members && releaseDigests(facts.members, context);
  const adopted = adoptOrphans(context, facts, sent);
  if (adopted)
    return { ...adopted, state: { ...adopted.state, ...digestsOf(context, adopted.state.sources, release) } };
  return {
    object: withStamp(sent, firstStamp(comparison, context.key)),
    state: digestsOf(context, comparison.digestsAfterRestart, release),
    reasons: startsFollowing(comparison),
    changed: [],
  };
}
