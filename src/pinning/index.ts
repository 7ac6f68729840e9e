// Config revisions: each revision's pods read copies of their config. Nothing here runs without `--pin-config`.
import { Events, type EventsOptions } from '../controller/events.ts';
import type { KubeClient } from '../kube/client.ts';
import { clusterReader } from '../kube/cluster-reader.ts';
import type { Decision } from '../model/decision.ts';
import type { Pod } from '../model/objects.ts';
import { Copies } from './copies.ts';
import { Keeper, type KeeperOptions } from './keeper.ts';
import { pinPod } from './pin-pod.ts';
import { PinnedWorkloads } from './pinned-workloads.ts';

export interface PinningOptions
  extends
    Omit<KeeperOptions, 'cluster' | 'copies' | 'workloads' | 'events'>,
    Pick<EventsOptions, 'notifier'> {
  reviewClient: KubeClient;
}

export interface Pinning {
  pin: (pod: Pod, write: { namespace: string; dryRun: boolean }) => Promise<Decision<Pod> | undefined>;
  /** Does the leader's part until the signal aborts. */
  lead(signal: AbortSignal): Keeper;
}

export function startPinning(options: PinningOptions): Pinning {
  const { client, reviewClient, readsSecrets } = options;
  const workloads = new PinnedWorkloads(options);
  const copies = new Copies(reviewClient);
  const reviewing = {
    ...options,
    copies,
    cluster: clusterReader(reviewClient, readsSecrets),
    mayPin: workloads.mayPin.bind(workloads),
  };
  return {
    pin: (pod, write) => pinPod(pod, write, reviewing),
    lead(signal) {
      const events = new Events({ ...options, signal });
      const cluster = clusterReader(client, readsSecrets);
      return new Keeper({ ...options, cluster, copies, workloads, events, signal });
    },
  };
}
