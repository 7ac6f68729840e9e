import type { Installation } from '../installation.ts';
import { ok, type Verdict } from './finding.ts';
import { statesIn } from './states.ts';

/** Holding is what Evenkeel is for, so this is no warning. It matters only to somebody who is about to leave. */
export async function checkHeldWorkloads(installation: Installation): Promise<Verdict[]> {
  const holding = (await statesIn(installation)).filter(({ state }) => state.held);
  const held = Map.groupBy(holding, ({ namespace }) => namespace);
  if (held.size === 0) return [ok('no chart version is being held back')];
  return [...held].map(([namespace, workloads]) =>
    ok(
      `if ${namespace} opts out or Evenkeel is removed, the next upgrade restarts ${workloads.map(({ title }) => title).join(', ')}, ` +
        'whose new chart version is being held back',
    ),
  );
}
