// Where histories play: a cluster, an installation whose faults can be made, and the deployers.
import { startArgoCd } from '../support/argo-cd.ts';
import { installEvenkeel, startCluster, type Cluster, type TestNamespace } from '../support/index.ts';
import { ArgoCdDeployer } from './argo-cd.ts';
import type { Deployer } from './deployer.ts';
import { Helm } from './helm.ts';
import type { DeployerName } from './history.ts';
import { WORKLOADS, type WorkloadName } from './release.ts';

export interface Site {
  cluster: Cluster;
  /** For how long nothing must happen before a step is judged. */
  quietMs: number;
  deployer(name: DeployerName, ns: TestNamespace): Deployer | Promise<Deployer>;
  /** As `evenkeel approve` and `evenkeel dismiss`. There may be nothing that waits. */
  answer: (how: 'approve' | 'dismiss', ns: TestNamespace, workload: WorkloadName) => Promise<unknown>;
  setReachable(reachable: boolean): void;
  stop(): Promise<void>;
  /** Starts the replicas that are down, and returns once one leads. */
  start(): Promise<void>;
  /** Another replica goes on answering reviews. */
  killLeader(): Promise<void>;
  /** Returns once that replica may lead. */
  takeOver(): Promise<unknown>;
}

/** These two gates end by the clock alone, so they would only make each step take longer. */
export const FLAGS = ['--min-interval=0', '--rollouts-per-minute=0'];

/** A real control plane, real deployers, and two replicas from the chart. */
export async function startSite(): Promise<Site> {
  const cluster = await startCluster();
  const argo = await startArgoCd(cluster);
  const evenkeel = await installEvenkeel(cluster, {
    patient: true,
    replicas: 2,
    // A review that a slow machine lets time out would be an outage that the history does not have.
    values: { pinConfig: true, webhook: { timeoutSeconds: 30, deadline: '25s' } },
    flags: FLAGS,
  });
  return {
    cluster,
    // Longer than the controller's settling, and than the second within which Kubernetes' times are a tie.
    quietMs: 2200,
    deployer: (name, ns) =>
      ({
        helm3: () => new Helm(3, ns, cluster.plane.sandbox),
        helm4: () => new Helm(4, ns, cluster.plane.sandbox),
        'argo-cd': () => ArgoCdDeployer.create(cluster, argo, ns, false),
        'argo-cd-server-side': () => ArgoCdDeployer.create(cluster, argo, ns, true),
      })[name](),
    answer: (how, ns, name) =>
      ns.evenkeel([how, `${WORKLOADS[name].toLowerCase()}/${name}`], { mayFail: true }),
    setReachable: (reachable) => evenkeel.setReachable(reachable),
    stop: () => evenkeel.stop(),
    async start() {
      await evenkeel.start();
      await evenkeel.leader();
    },
    async killLeader() {
      await (await evenkeel.leader()).kill();
      evenkeel.dropConnections();
      await evenkeel.serving();
    },
    takeOver: () => evenkeel.leader(),
  };
}
