import type { Controller } from '../controller/controller.ts';
import { WAIT_REASONS } from '../gates/index.ts';
import type { Watches } from '../kube/watches.ts';
import type { Metrics } from '../telemetry/metrics.ts';

/** Sets the gauges that mirror live state, and prints all the metrics. */
export function sample(
  metrics: Metrics,
  watches: Watches,
  controller: Controller | undefined,
): Promise<string> {
  const assessments = controller?.workloads.peers().flatMap(({ notes }) => notes.assessment ?? []) ?? [];
  const waits = assessments.flatMap(({ waiting }) => waiting?.reason ?? []);
  metrics.stuck.set(assessments.filter(({ state }) => state === 'stuck').length);
  metrics.leader.set(controller ? 1 : 0);
  metrics.stale.set(waits.length);
  for (const reason of WAIT_REASONS) {
    metrics.waiting.set({ reason }, waits.filter((wait) => wait === reason).length);
  }
  metrics.watchHealthy.reset();
  for (const [resource, healthy] of watches.health()) metrics.watchHealthy.set({ resource }, healthy ? 1 : 0);
  return metrics.registry.metrics();
}
