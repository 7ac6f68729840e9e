import type { CoreV1Event } from '@kubernetes/client-node';
import type { Api } from './api.ts';
import { CommandLine } from './command-line.ts';
import type { ControlPlane } from './control-plane.ts';
import { eventually, quiet } from './eventually.ts';
import type { Manifest, RollingKind } from './kinds.ts';
import { countRollouts, isRolledOut } from './rollouts.ts';
import type { Behaviour, SimulatedNodes, StartedPod } from './simulated-nodes.ts';

/** One namespace: its API, its command line, and what happened in it. */
export class TestNamespace extends CommandLine {
  readonly name: string;
  readonly api: Api;
  readonly #nodes: SimulatedNodes;

  constructor(plane: ControlPlane, nodes: SimulatedNodes, name: string) {
    super(plane, name);
    this.name = name;
    this.api = plane.api.in(name);
    this.#nodes = nodes;
  }

  /** Server-side apply, in order, taking over fields that a patch changed. Gives all the warnings. */
  async apply(...manifests: Manifest[]): Promise<string[]> {
    const warnings: string[] = [];
    for (const each of manifests) warnings.push(...(await this.api.apply(each, { force: 'true' })).warnings);
    return warnings;
  }

  /** Rollouts since creation: 0 for a new workload. */
  rollouts(kind: RollingKind, name: string): Promise<number> {
    return countRollouts(this.api, kind, name);
  }

  /** The rollouts of every Deployment, StatefulSet and DaemonSet, by name. */
  async allRollouts(): Promise<Record<string, number>> {
    const counts: Record<string, number> = {};
    for (const { kind, name } of await this.workloads()) counts[name] = await this.rollouts(kind, name);
    return counts;
  }

  async workloads(): Promise<{ kind: RollingKind; name: string }[]> {
    const kinds = ['Deployment', 'StatefulSet', 'DaemonSet'] as const;
    const lists = await Promise.all(kinds.map((kind) => this.api.list(kind)));
    return lists.flat().map(({ kind, metadata }) => ({ kind: kind as RollingKind, name: metadata!.name! }));
  }

  async rolledOut(kind: RollingKind, name: string): Promise<void> {
    await eventually(() => isRolledOut(this.api, kind, name), { what: `the rollout of ${kind}/${name}` });
  }

  async allRolledOut(): Promise<void> {
    for (const { kind, name } of await this.workloads()) await this.rolledOut(kind, name);
  }

  jobFinished(name: string): Promise<'Complete' | 'Failed'> {
    return eventually(
      async () => {
        const { conditions = [] } = (await this.api.get('Job', name)).status ?? {};
        const holds = (type: string): boolean =>
          conditions.some((c) => c.type === type && c.status === 'True');
        return (['Complete', 'Failed'] as const).find(holds) ?? false;
      },
      { what: `the end of Job/${name}` },
    );
  }

  /**
   * `rollouts`, once there have been `atLeast` so many and then none for longer than the controller takes to
   * start one. It only reads the cluster. Pass the count that you expect, so that a slow machine is waited for.
   */
  async settledRollouts(kind: RollingKind, name: string, atLeast = 0): Promise<number> {
    const reached = async (): Promise<boolean> => (await this.rollouts(kind, name)) >= atLeast;
    await eventually(reached, { what: `rollout ${atLeast} of ${kind}/${name}` });
    return quiet(() => this.rollouts(kind, name));
  }

  /** `allRollouts`, once the controller has had its time and none has changed. */
  allSettledRollouts(): Promise<Record<string, number>> {
    return quiet(() => this.allRollouts());
  }

  /** Every pod that ever started here, oldest first, or those of the workload with this name. */
  started(owner?: string): StartedPod[] {
    return this.#nodes.started(this.name).filter((pod) => !owner || pod.owner?.name === owner);
  }

  /** Those of `started` that still exist. */
  async running(owner?: string): Promise<StartedPod[]> {
    const pods = (await this.api.list('Pod')).filter(({ metadata }) => !metadata?.deletionTimestamp);
    const uids = new Set(pods.map(({ metadata }) => metadata?.uid));
    return this.started(owner).filter(({ pod }) => uids.has(pod.metadata?.uid));
  }

  /** The pod's containers crash, and start again in place with the config of this moment. */
  restartContainers(pod: StartedPod): Promise<void> {
    return this.#nodes.restartContainers(pod);
  }

  delayStarts(ms: number): void {
    this.#nodes.delayStarts(this.name, ms);
  }

  drainFor(ms: number): void {
    this.#nodes.drainFor(this.name, ms);
  }

  behave(behaviour?: Behaviour): void {
    this.#nodes.behave(this.name, behaviour);
  }

  events(kind: string, name: string): Promise<CoreV1Event[]> {
    return this.api.list('Event', {
      fieldSelector: `involvedObject.kind=${kind},involvedObject.name=${name}`,
    });
  }
}
