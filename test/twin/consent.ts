// What people have allowed in the namespace with Evenkeel, and when the manual says that they must be asked.
import type { Action, History } from './history.ts';
import { SOURCES, WORKLOADS, type SourceName, type WorkloadName } from './release.ts';
import { outdatedIn, type Config, type Pod, type Snapshot } from './snapshot.ts';

export const isSecret = (source: SourceName): boolean => SOURCES[source].kind === 'Secret';
export const sourcesOf = (pods: Pod[]): SourceName[] => [
  ...new Set(pods.flatMap(({ config }) => Object.keys(config) as SourceName[])),
];

export class Consent {
  readonly #history: History;
  /** The config that was waiting when a workload was approved. */
  readonly #approved = new Map<WorkloadName, Config>();
  /** By a pod's UID: the config that it was said not to need. */
  readonly #dismissed = new Map<string, Config>();

  constructor(history: History) {
    this.#history = history;
  }

  /** To be called with each action, before it is played. */
  note(action: Action, { config, workloads }: Snapshot): void {
    for (const [name, approved] of this.#approved)
      if (sourcesOf(workloads[name].pods).some((source) => approved[source] !== config[source]))
        this.#approved.delete(name);
    // An approval goes with the workload that is deleted.
    if (action.do === 'upgrade' && action.how === 'orphan') this.#approved.delete('db');
    if (action.do === 'approve') this.#approved.set(action.workload, config);
    if (action.do === 'dismiss')
      for (const { uid } of workloads[action.workload].pods) this.#dismissed.set(uid, config);
  }

  /** An approval covers the change that was waiting, and no later one. */
  covers(name: WorkloadName, { config, workloads }: Snapshot): boolean {
    const approved = this.#approved.get(name);
    const isWaiting = (source: SourceName): boolean => approved?.[source] === config[source];
    return this.#history.unguarded === true || sourcesOf(workloads[name].pods).every(isWaiting);
  }

  /** The sources that have changed since the pod started, but for those that were dismissed. */
  owed(pod: Pod, now: Config): SourceName[] {
    return outdatedIn(pod, now).filter((source) => this.#dismissed.get(pod.uid)?.[source] !== now[source]);
  }

  takenToHold(pod: Pod): Config {
    return this.#dismissed.get(pod.uid) ?? pod.config;
  }

  wasDismissed({ uid }: Pod): boolean {
    return this.#dismissed.has(uid);
  }

  /** A restart would leave it with no Ready pod, and it has one. */
  risksDowntime(name: WorkloadName, { workloads }: Snapshot): boolean {
    const { wanted, pods } = workloads[name];
    const stopsAll =
      WORKLOADS[name] === 'StatefulSet' ? wanted === 1 : name === 'worker' && this.#history.shape?.recreate;
    return stopsAll === true && pods.some(({ works }) => works);
  }

  /** The old password lives on in its data. */
  risksData(name: WorkloadName, changed: SourceName[]): boolean {
    return name === 'db' && this.#history.shape?.claims === true && changed.some(isSecret);
  }
}
