import type { WorkloadFacts } from '../gates/peer.ts';
import type { KubeClient } from '../kube/client.ts';
import type { Workload } from '../model/objects.ts';

/** One way of getting changed config to a workload. */
export interface Delivery {
  serves(workload: WorkloadFacts): boolean;
  /** Gives the workload as it is stored afterwards, or undefined if nothing was written. It may be called again after a failure. */
  deliver(order: Order, connection: Connection): Promise<Workload | undefined>;
}

/** A change that has passed the gates. */
export interface Order {
  workload: WorkloadFacts;
  /** The name of the config that passed. No other may be delivered. */
  config: string;
  fix: boolean;
}

export interface Connection {
  client: KubeClient;
  signal: AbortSignal;
}
