// A CronJob with `on-change: run`. Its pod template is never edited: the controller creates a Job, and the
// state then says that the change is delivered.
import { whyNotDelivered } from '../features/checksum/delivery.ts';
import { unreadSources } from '../features/checksum/stamp.ts';
import { runName, runsOf, wasRunning } from '../features/jobs/run-on-change.ts';
import { badSettings, type Reason } from '../model/reasons.ts';
import type { State } from '../model/state.ts';
import { restartCommand } from '../workloads/index.ts';
import { answerFor, dueOf, isDelivery } from './due.ts';
import type { Facts } from './facts.ts';
import { comparisonFor, digestsOf, type Outcome } from './outcome.ts';
import type { WriteContext } from './write-context.ts';

export function decideScheduled(context: WriteContext, facts: Facts): Outcome {
  const { written: object, oldObject: live, planned, now } = context;
  const state = facts.baseline?.state ?? {};
  const comparison = comparisonFor(context, facts.sources, state);
  const jobs = facts.jobs ?? [];
  const runs = live ? runsOf(live, state, jobs) : [];
  // The controller creates the Job first. Whichever write comes next finds it, so a crash loses nothing.
  const started = live && runs.find(({ name }) => name === runName(live, state));
  const writes = comparison.changes.map(({ id, at }) => {
    const { resourceVersion } = facts.sources.find(({ use }) => use.id === id)?.metadata ?? {};
    // A planned change is made now, whatever the time on the source. One that already waits was really made then.
    const isPlanned = planned && !state.pending?.sources?.includes(id);
    return { id, at: isPlanned ? undefined : at, resourceVersion };
  });
  const owed = writes
    .filter((write) => !runs.some((run) => wasRunning(run === started ? { ...run, from: 0 } : run, write)))
    .map(({ id }) => id);

  const due = dueOf(context, facts, owed);
  const keptBack = whyNotDelivered({
    changed: owed,
    missing: comparison.missing,
    onChange: 'run',
    restartWith: restartCommand(context),
    byController: planned === true || isDelivery(context, due),
  });
  const starts = owed.length > 0 && !keptBack && !started;
  const waiting = starts ? [] : owed;
  const sources = { ...comparison.digestsWithoutRestart };
  const delivered = writes.map(({ id }) => id).filter((id) => !waiting.includes(id));
  for (const id of delivered) Object.assign(sources, { [id]: comparison.digestsAfterRestart[id] });

  const rolled: State['rolled'] = {
    at: new Date(now).toISOString(),
    by: 'controller',
    sources: delivered,
    fields: [],
    ...answerFor(dueOf(context, facts, delivered), state),
  };
  const reasons: Reason[] = [
    ...badSettings(comparison.problems),
    ...(starts ? [{ code: 'config-changed' as const, sources: owed, runs: true }] : []),
    ...(keptBack && keptBack.code !== 'config-waiting' ? [keptBack] : []),
    ...unreadSources(comparison),
  ];
  const since = Math.min(state.pending?.since ?? now, ...writes.map(({ at = now }) => at));
  return {
    object,
    reasons,
    changed: owed,
    state: {
      ...digestsOf(context, sources),
      rolled: starts || started ? rolled : state.rolled,
      pending: waiting.length > 0 ? { since, sources: waiting } : undefined,
    },
  };
}
