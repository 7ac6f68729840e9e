// `render` has no cluster and no past: what it writes follows from the stream alone.
import { isHook } from '../deployers/index.ts';
import { removeNoise } from '../features/chart-noise/remove.ts';
import { isEmpty } from '../features/checksum/key-sets.ts';
import type { Observed } from '../features/checksum/observe.ts';
import { reloadingOf } from '../features/checksum/reloading.ts';
import { bareEntries, unreadSources } from '../features/checksum/stamp.ts';
import { ttlFor, withTtl } from '../features/jobs/ttl.ts';
import { POD_ANNOTATIONS, withValue } from '../model/edits.ts';
import { RENDERED_STAMP } from '../model/names.ts';
import { badSettings } from '../model/reasons.ts';
import type { Facts } from './facts.ts';
import { comparisonFor, type Outcome } from './outcome.ts';
import type { WriteContext } from './write-context.ts';

export type Rendered = Pick<Outcome, 'object' | 'reasons'>;

export function renderJob(context: WriteContext, facts: Facts): Rendered {
  const { object: workload, settings } = context;
  const hook = isHook(workload.metadata);
  // The template of a Job that stays cannot change, so any edit to it could fail an upgrade.
  const { object, reasons } = hook ? renderTemplate(context, facts) : { object: workload, reasons: [] };
  const { ttl, reasons: more } = ttlFor({
    job: object,
    jobTtl: settings.jobTtl,
    awaitedBy: facts.awaitedBy ?? undefined,
    // Even under run-once: that needs the webhook, which then sets the TTL itself.
    rerunBy: hook ? undefined : 'the next upgrade or sync',
    finished: false,
  });
  return { object: ttl === undefined ? object : withTtl(object, ttl), reasons: [...reasons, ...more] };
}

export function renderTemplate(context: WriteContext, facts: Facts): Rendered {
  const { object, reasons } =
    context.settings.chartNoise.value === 'pass'
      ? { object: context.object, reasons: [] }
      : removeNoise(context.object, { ...context, neighbours: facts.neighbours ?? [] });
  // Only what the stream holds. A key that it lacks cannot hold anything back here.
  const sources = facts.sources
    .filter(({ presence }) => presence !== 'missing')
    .map((source) => ({ ...source, use: withoutRereadKeys(source), lacks: [] }));
  const comparison = comparisonFor(context, sources);
  const names = Object.keys(comparison.digestsAfterRestart);
  reasons.push(...badSettings(comparison.problems), ...unreadSources(comparison));
  if (names.length === 0) return { object, reasons };
  return {
    object: withValue(
      object,
      [...POD_ANNOTATIONS, RENDERED_STAMP],
      context.key.digest('stamp', ['rendered', bareEntries(comparison.digestsAfterRestart)]),
    ),
    reasons: [...reasons, { code: 'stamped', sources: names }],
  };
}

/** A manifest does not say who fills a source, and one that is shipped empty never moves the checksum anyway. */
function withoutRereadKeys({ use, immutable }: Observed): Observed['use'] {
  const reloading = reloadingOf(use.inPlace, { immutable });
  if (!reloading || reloading.needsCall) return use;
  return { ...use, selection: isEmpty(reloading.rest) ? undefined : reloading.rest };
}
