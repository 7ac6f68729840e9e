// Config that an undo has left is not delivered again until it changes, or somebody approves it. Every restart
// brings all of today's config, so a change to another source waits with it.
import { listed } from '../model/messages.ts';
import type { Gate, Restart } from './gate.ts';

export const UNDONE = 'undone';

export const undone: Gate = {
  reasons: [UNDONE],
  seesFixes: true,
  check(restart) {
    const { title, namespace, undone: record } = restart.workload;
    if (!restart.undone || !record || restart.approved || mendsEarlier(restart, record.sources))
      return undefined;
    const sources = listed(record.sources);
    const how =
      record.by === 'controller' ? 'its new pods failed, so Evenkeel went back' : 'an undo went back';
    const advice = [
      ...unprotected(restart, record.sources),
      `Correct ${sources}, and the new config is delivered`,
      `To see what was wrong, run: evenkeel history ${title} -n ${namespace} --diff`,
      `To deliver it as it is, run: evenkeel approve ${title} -n ${namespace}`,
    ];
    return {
      reason: UNDONE,
      why: `${how} to the earlier ${sources}`,
      advice: advice.join('. '),
      event: 'ConfigUndone',
    };
  },
};

/** The revision that it went back to may be failing too, and a later change to another source may be its fix. */
function mendsEarlier({ fix, changes, workload: { rolled } }: Restart, sources: string[]): boolean {
  const undoneAt = Date.parse(rolled?.at ?? '');
  return fix !== undefined && changes.some(({ id, at = 0 }) => !sources.includes(id) && at > undoneAt);
}

/** A pod that was made while the webhook was away, or before `pin` was set, reads the source itself. */
function unprotected({ workload, changes }: Restart, sources: string[]): string[] {
  const { rollout, namespace } = workload;
  const names = (rollout.pods ?? [])
    .filter(({ current, pinned = [], startedAt }) =>
      changes.some(
        ({ id, at = 0 }) => current && sources.includes(id) && !pinned.includes(id) && startedAt > at,
      ),
    )
    .map(({ metadata }) => metadata.name ?? '');
  if (names.length === 0) return [];
  return [
    `Some of its pods have no copy, and started on the config that was left. To replace one, run: kubectl delete pod ${names[0]} -n ${namespace}`,
  ];
}
