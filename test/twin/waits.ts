// The rules that hold once everything is at rest: whatever is still outdated or unhealthy has a true reason.
import { isSecret, sourcesOf, type Consent } from './consent.ts';
import type { History } from './history.ts';
import { BAD, WORKLOAD_NAMES, WORKLOADS, type SourceName, type WorkloadName } from './release.ts';
import type { Config, Snapshot } from './snapshot.ts';

export interface Circumstances {
  history: History;
  consent: Consent;
  failedConfig: Config;
  /** The UIDs of pods that may hold either of two values, for all that the cluster can tell. */
  tied: Set<string>;
  /** The reasons of the Events on a workload since its pods were last all current. */
  said(name: WorkloadName): string[];
}

/** Each reason needs an Event that tells of it, and what the Event says must be true. */
export class Waits {
  readonly #now: Snapshot;
  readonly #given: Circumstances;

  constructor(now: Snapshot, given: Circumstances) {
    this.#now = now;
    this.#given = given;
  }

  /** No pod holds outdated config, unless a gate says why. */
  unexplained(): string[] {
    return WORKLOAD_NAMES.filter(
      (name) => this.#owed(name).length > 0 && !this.#isHeldUp(name) && !this.#isBehindStatefulSet(name),
    )
      .filter((name) => !this.#awaitsApproval(name) && !this.#awaitsServer(name))
      .map(
        (name) =>
          `${name} has a pod on an outdated ${this.#owed(name).join(' and ')}, and no gate explains it ` +
          `(Events: ${this.#given.said(name).join(', ') || 'none'})`,
      );
  }

  /** Once its config and its image are good, a workload becomes healthy with no help. Only passwords may wait. */
  unhealed(): string[] {
    const { workloads } = this.#now;
    const { consent } = this.#given;
    return WORKLOAD_NAMES.filter((name) => {
      const { rollout, pods } = workloads[name];
      if (rollout !== 'stuck' || this.#wouldFail(name)) return false;
      if (pods.some((pod) => !pod.works && consent.wasDismissed(pod))) return false;
      return (
        !(consent.risksData(name, this.#due(name)) && this.#awaitsApproval(name)) && !this.#awaitsServer(name)
      );
    }).map((name) => `${name} stays unhealthy, though its config and its image are good`);
  }

  #owed(name: WorkloadName): SourceName[] {
    const { config, workloads } = this.#now;
    return [...new Set(workloads[name].pods.flatMap((pod) => this.#given.consent.owed(pod, config)))];
  }

  /** A restart is one for all its sources, so it also waits at the gates of a source that is only in doubt. */
  #due(name: WorkloadName): SourceName[] {
    const doubtful = this.#now.workloads[name].pods.filter(({ uid }) => this.#given.tied.has(uid));
    return [...this.#owed(name), ...sourcesOf(doubtful)];
  }

  #said(name: WorkloadName, ...reasons: string[]): boolean {
    return this.#given.said(name).some((reason) => reasons.includes(reason));
  }

  #stuckBeside(name: WorkloadName): WorkloadName[] {
    return WORKLOAD_NAMES.filter((other) => other !== name && this.#now.workloads[other].rollout === 'stuck');
  }

  /** It went back from pinned config, and its new pods would still fail. */
  #isUndone(name: WorkloadName): boolean {
    return this.#given.history.pin !== undefined && this.#said(name, 'ConfigUndone') && this.#wouldFail(name);
  }

  #wouldFail(name: WorkloadName): boolean {
    const { pods, template } = this.#now.workloads[name];
    const tag = template.spec!.containers[0]!.image!.split(':')[1];
    return [tag, ...sourcesOf(pods).map((source) => this.#now.config[source])].some((value) =>
      value!.startsWith(BAD),
    );
  }

  #reads(name: WorkloadName, sources: SourceName[]): boolean {
    return sourcesOf(this.#now.workloads[name].pods).some((source) => sources.includes(source));
  }

  #statefulSetsBeside(name: WorkloadName, sources: SourceName[]): WorkloadName[] {
    return WORKLOAD_NAMES.filter(
      (other) => other !== name && WORKLOADS[other] === 'StatefulSet' && this.#reads(other, sources),
    );
  }

  /** By its own stuck rollout, a failed deployment, an undo, `max-rollouts` or a canary that fails. */
  #isHeldUp(name: WorkloadName): boolean {
    const { config, workloads } = this.#now;
    const { failedConfig, consent } = this.#given;
    const { rollout, pods } = workloads[name];
    const stuck = this.#stuckBeside(name);
    // Its newest pod has today's config and cannot start, so Kubernetes keeps the older ones.
    if (rollout === 'stuck' && pods.some((pod) => !pod.works && consent.owed(pod, config).length === 0))
      return true;
    if (
      this.#said(name, 'ReleaseFailed') &&
      this.#due(name).some((source) => failedConfig[source] === config[source])
    )
      return true;
    if (this.#isQueued(name) || this.#isUndone(name)) return true;
    // The canary is failing, or has yet to get a place.
    const canaries = WORKLOAD_NAMES.filter(
      (other) => stuck.includes(other) || this.#isQueued(other) || this.#isUndone(other),
    );
    return (
      this.#said(name, 'RolloutWaiting', 'RolloutQueued') &&
      !consent.covers(name, this.#now) &&
      canaries.some((canary) => this.#reads(canary, this.#due(name)))
    );
  }

  #isQueued(name: WorkloadName): boolean {
    const undone = WORKLOAD_NAMES.filter((other) => other !== name && this.#isUndone(other));
    const holders = new Set([...this.#stuckBeside(name), ...undone]);
    return this.#said(name, 'RolloutQueued') && holders.size >= this.#given.history.maxRollouts;
  }

  /** That StatefulSet may be failing on an earlier change, or be behind another. */
  #isBehindStatefulSet(name: WorkloadName, followers: WorkloadName[] = []): boolean {
    const holdsUp = (other: WorkloadName): boolean =>
      this.#isHeldUp(other) ||
      (this.#now.workloads[other].rollout === 'stuck' && this.#wouldFail(other)) ||
      this.#isBehindStatefulSet(other, [...followers, name]);
    return (
      !followers.includes(name) &&
      this.#said(name, 'RolloutWaiting', 'RolloutQueued') &&
      this.#statefulSetsBeside(name, this.#due(name)).some(holdsUp)
    );
  }

  #awaitsApproval(name: WorkloadName): boolean {
    const { consent } = this.#given;
    const due = this.#due(name);
    return (
      due.length > 0 &&
      this.#said(name, 'ApprovalNeeded') &&
      !consent.covers(name, this.#now) &&
      (consent.risksDowntime(name, this.#now) || consent.risksData(name, due))
    );
  }

  /** A client must not get a password that its server lacks. That server may wait for one of its own. */
  #awaitsServer(name: WorkloadName, clients: WorkloadName[] = []): boolean {
    const secrets = this.#due(name).filter(isSecret);
    return (
      this.#said(name, 'RolloutWaiting', 'ApprovalNeeded') &&
      this.#statefulSetsBeside(name, secrets).some(
        (server) =>
          !clients.includes(server) &&
          this.#due(server).some((source) => secrets.includes(source)) &&
          (this.#awaitsApproval(server) ||
            this.#isHeldUp(server) ||
            this.#awaitsServer(server, [...clients, name])),
      )
    );
  }
}
