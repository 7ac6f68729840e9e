import { listed } from '../../model/messages.ts';
import { restartCommand } from '../../workloads/index.ts';
import type { Installation } from '../installation.ts';
import { ok, type Verdict } from './finding.ts';
import { statesIn } from './states.ts';

/** Each wait has its own Event, so this is no warning. It matters to somebody who is about to leave. */
export async function checkWaitingChanges(installation: Installation): Promise<Verdict[]> {
  const waiting = (await statesIn(installation)).flatMap(({ state: { pending }, ...workload }) =>
    pending
      ? ok(
          `if ${workload.namespace} opts out or Evenkeel is removed, ${workload.title} never gets its change to ` +
            `${listed(pending.sources)}. To deliver it first, run: ${restartCommand(workload)}`,
        )
      : [],
  );
  return waiting.length > 0 ? waiting : [ok('no config change is waiting')];
}
