import type { Workload } from '../model/objects.ts';
import type { Connection, Delivery, Order } from './delivery.ts';
import { restartAt } from './restart-at.ts';
import { restart } from './restart.ts';
import { runJob } from './run-job.ts';

export { deleteBlocker } from './unblock.ts';
export { undo } from './undo.ts';

/** The first that serves a workload is used. */
export const DELIVERIES: Delivery[] = [runJob, restartAt, restart];

export function deliver(order: Order, connection: Connection): Promise<Workload | undefined> {
  const delivery = DELIVERIES.find((each) => each.serves(order.workload));
  if (!delivery) throw new Error(`there is no way to give ${order.workload.title} new config`);
  return delivery.deliver(order, connection);
}
