import { setTimeout as sleep } from 'node:timers/promises';
import type { V1ContainerImage, V1Pod, V1Taint } from '@kubernetes/client-node';
import { tolerate, type Api } from './api.ts';
import { manifest, type Strings } from './builders.ts';
import { eventually } from './eventually.ts';
import { follow } from './follow.ts';
import { pathOf } from './kinds.ts';
import { configOrMissing, type Missing, type PodConfig } from './pod-config.ts';
import { startedStatus, waitingStatus, type Fate, type LateCrash, type Restarts } from './pod-status.ts';

export interface NodeOptions {
  labels?: Strings;
  taints?: V1Taint[];
}

export interface StartedPod {
  pod: V1Pod;
  namespace: string;
  name: string;
  /** The Deployment, StatefulSet, DaemonSet or Job. */
  owner: { kind: string; name: string } | undefined;
  node: string;
  /** As it was when the pod's containers last started. */
  config: PodConfig;
  /** When that config was read. The pod's status reports the same moment. */
  startedAt: number;
}

/** Called each time a pod's containers start. It may act on the cluster, and the pod is pending until it returns. A throw fails the pod. */
export type Behaviour = (started: StartedPod) => Fate | LateCrash | void | Promise<Fate | LateCrash | void>;

function ownerOf({ metadata }: V1Pod): StartedPod['owner'] {
  const owner = metadata?.ownerReferences?.find((reference) => reference.controller);
  const hash = metadata?.labels?.['pod-template-hash'];
  if (owner?.kind === 'ReplicaSet' && hash) {
    return { kind: 'Deployment', name: owner.name.slice(0, -hash.length - 1) };
  }
  return owner && { kind: owner.kind, name: owner.name };
}

/** The DaemonSet controller pins each of its pods to one node this way. */
function pinnedNode({ spec }: V1Pod): string | undefined {
  const required = spec?.affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution;
  return required?.nodeSelectorTerms[0]?.matchFields?.[0]?.values?.[0];
}

/** Kubernetes keeps whole seconds, so a read that crosses into the next second is made again. */
async function readAtOneMoment(api: Api, pod: V1Pod): Promise<{ config: PodConfig | Missing; at: number }> {
  for (let tries = 1; ; tries++) {
    const second = Math.floor(Date.now() / 1000);
    const config = await configOrMissing(api, pod);
    const at = Date.now();
    if (Math.floor(at / 1000) === second || tries === 3) return { config, at };
  }
}

/**
 * Stands in for the scheduler and the kubelets: no container runs and no image is pulled. A pod that no
 * DaemonSet owns goes to any node, whatever it selects or tolerates.
 */
export class SimulatedNodes {
  readonly #api: Api;
  readonly #stopped = new AbortController();
  readonly #names = new Set<string>();
  readonly #behaviours = new Map<string, Behaviour>();
  readonly #startDelays = new Map<string, number>();
  readonly #drains = new Map<string, number>();
  /** The next six go by the pod's UID. */
  readonly #started = new Map<string, StartedPod>();
  readonly #fates = new Map<string, Promise<Fate | void>>();
  readonly #unfinished = new Map<string, V1Pod>();
  readonly #steps = new Map<string, 'running' | 'again'>();
  readonly #restarts = new Map<string, Restarts>();
  /** Pods whose containers have ended, and are not yet reported to have started again. */
  readonly #restarting = new Set<string>();
  #placed = 0;

  constructor(api: Api) {
    this.#api = api;
    const { signal } = this.#stopped;
    void follow(api, 'Pod', { signal, onChange: (pod, deleted) => this.#observe(pod, deleted) });
    for (const kind of ['ConfigMap', 'Secret', 'DaemonSet'] as const) {
      void follow(api, kind, {
        signal,
        metadataOnly: true,
        onChange: ({ metadata }) => this.#wake(metadata?.namespace),
      });
    }
  }

  get names(): string[] {
    return [...this.#names];
  }

  /** Gives the node's UID. */
  async add(name: string, { labels, taints }: NodeOptions = {}): Promise<string> {
    const { object } = await this.#api.create({
      ...manifest('Node', name, {
        labels: { 'kubernetes.io/hostname': name, 'kubernetes.io/os': 'linux', ...labels },
      }),
      spec: { taints },
      status: { conditions: [{ type: 'Ready', status: 'True' }] },
    });
    this.#names.add(name);
    this.#wake();
    return object.metadata!.uid!;
  }

  /** Its pods go with it. */
  async remove(name: string): Promise<void> {
    this.#names.delete(name);
    await this.#api.delete('Node', name);
    const pods = await this.#api.list('Pod', { fieldSelector: `spec.nodeName=${name}` });
    await Promise.all(pods.map((pod) => this.#erase(pod)));
  }

  /** The same name, with a new UID. */
  async replace(name: string, options?: NodeOptions): Promise<string> {
    await this.remove(name);
    return this.add(name, options);
  }

  /** Sets `status.images`. A kubelet lists the largest first, and at most 50. */
  async setImages(name: string, images: (string | V1ContainerImage)[]): Promise<void> {
    const listed = images.map((image) =>
      typeof image === 'string' ? { names: [image], sizeBytes: 1e8 } : image,
    );
    await this.#api.patchStatus('Node', name, { images: listed });
  }

  /**
   * Ends a pod's containers, as a crash would. They start again in the same pod with the config of that
   * moment, or wait while a required source is missing. Returns once the pod's status shows either.
   */
  async restartContainers({ namespace, name }: StartedPod): Promise<void> {
    const api = this.#api.in(namespace);
    const pod = await api.get('Pod', name);
    const uid = pod.metadata!.uid!;
    const count = (this.#restarts.get(uid)?.count ?? 0) + 1;
    this.#restarts.set(uid, { count, lastStartedAt: this.#started.get(uid)!.startedAt });
    this.#fates.delete(uid);
    this.#restarting.add(uid);
    this.#observe(pod, false);
    await eventually(
      async () => {
        const { state } = (await api.find('Pod', name))?.status?.containerStatuses?.[0] ?? {};
        return !this.#restarting.has(uid) || state?.waiting?.reason === 'CreateContainerConfigError';
      },
      { what: `the restart of the containers of pod ${name}`, intervalMs: 25 },
    );
  }

  /** For the pods that start from now on. With none, they run. */
  behave(namespace: string, behaviour: Behaviour = () => 'run'): void {
    this.#behaviours.set(namespace, behaviour);
  }

  /** Containers read their config this long after their pod has a node, as they do after an image pull. */
  delayStarts(namespace: string, ms: number): void {
    this.#startDelays.set(namespace, ms);
  }

  /** A pod that is deleted takes this long to end. */
  drainFor(namespace: string, ms: number): void {
    this.#drains.set(namespace, ms);
  }

  /** Every pod that ever started in the namespace, oldest first. */
  started(namespace: string): StartedPod[] {
    return [...this.#started.values()].filter((started) => started.namespace === namespace);
  }

  stop(): void {
    this.#stopped.abort();
  }

  #observe(pod: V1Pod, deleted: boolean): void {
    const { uid, deletionTimestamp, deletionGracePeriodSeconds } = pod.metadata!;
    if (deleted) this.#restarting.delete(uid!);
    const starting = pod.status?.phase === 'Pending' || this.#restarting.has(uid!);
    const needsUs = deletionTimestamp ? deletionGracePeriodSeconds !== 0 : starting;
    if (deleted || !needsUs) {
      this.#unfinished.delete(uid!);
    } else {
      this.#unfinished.set(uid!, pod);
      void this.#drive(uid!);
    }
  }

  #wake(namespace?: string): void {
    for (const [uid, pod] of this.#unfinished) {
      if (!namespace || pod.metadata?.namespace === namespace) void this.#drive(uid);
    }
  }

  /** One step at a time for each pod, and one more if anything happened meanwhile. */
  async #drive(uid: string): Promise<void> {
    const pod = this.#unfinished.get(uid);
    if (!pod || this.#stopped.signal.aborted) return;
    if (this.#steps.has(uid)) return void this.#steps.set(uid, 'again');
    this.#steps.set(uid, 'running');
    try {
      // These mean that the pod is gone, bound or replaced, and the watch brings what follows.
      await this.#step(pod).catch(tolerate(404, 409, 422));
    } catch {
      setTimeout(() => void this.#drive(uid), 250).unref();
    }
    const again = this.#steps.get(uid) === 'again';
    this.#steps.delete(uid);
    if (again) await this.#drive(uid);
  }

  async #step(pod: V1Pod): Promise<void> {
    if (pod.metadata?.deletionTimestamp) {
      const drainMs = this.#drains.get(pod.metadata.namespace!);
      if (drainMs) await sleep(drainMs, undefined, { ref: false });
      return this.#erase(pod);
    }
    const node = pod.spec?.nodeName;
    if (!node) return this.#bind(pod);

    const { uid, namespace, name } = pod.metadata as { uid: string; namespace: string; name: string };
    const api = this.#api.in(namespace);
    const restarts = this.#restarts.get(uid);
    if (!this.#fates.has(uid)) {
      if (this.#startDelays.has(namespace)) await sleep(this.#startDelays.get(namespace));
      const { config, at } = await readAtOneMoment(this.#api, pod);
      if (typeof config === 'string')
        return api.patchStatus('Pod', name, waitingStatus(pod, config, restarts), uid);
      const started = { pod, namespace, name, owner: ownerOf(pod), node, config, startedAt: at };
      this.#started.set(uid, started);
      this.#fates.set(uid, this.#fateOf(started));
    }
    const fate = (await this.#fates.get(uid)) ?? 'run';
    if (fate === 'run' && (await this.#awaitsDaemonSet(pod))) return;
    await api.patchStatus(
      'Pod',
      name,
      startedStatus(pod, fate, this.#started.get(uid)!.startedAt, restarts),
      uid,
    );
    if (this.#restarts.get(uid) === restarts) this.#restarting.delete(uid);
  }

  async #fateOf(started: StartedPod): Promise<Fate | void> {
    try {
      const fate = await this.#behaviours.get(started.namespace)?.(started);
      if (typeof fate !== 'object') return fate;
      setTimeout(() => void this.#crash(started), fate.crashesAfterMs).unref();
      return 'run';
    } catch (error) {
      if (!this.#stopped.signal.aborted) console.error(`the behaviour of pod ${started.name} threw`, error);
      return 'fail';
    }
  }

  async #crash({ pod, namespace, name, startedAt }: StartedPod): Promise<void> {
    if (this.#stopped.signal.aborted) return;
    const { uid } = pod.metadata!;
    const status = startedStatus(pod, 'fail', startedAt, this.#restarts.get(uid!));
    await this.#api
      .in(namespace)
      .patchStatus('Pod', name, status, uid)
      .catch(tolerate(404, 409, 422));
  }

  async #bind(pod: V1Pod): Promise<void> {
    const { namespace, name, uid } = pod.metadata!;
    const node = pinnedNode(pod) ?? this.names[this.#placed++ % this.#names.size];
    if (!node || !this.#names.has(node)) return;
    await this.#api.request('POST', `${pathOf('Pod', namespace, name)}/binding`, {
      body: { metadata: { name, uid }, target: { kind: 'Node', name: node } },
    });
  }

  async #erase({ metadata }: V1Pod): Promise<void> {
    await this.#api
      .request('DELETE', pathOf('Pod', metadata?.namespace, metadata?.name), {
        body: { gracePeriodSeconds: 0, preconditions: { uid: metadata?.uid } },
      })
      .catch(tolerate(404, 409));
  }

  /** As the JupyterHub chart's image awaiter does. */
  async #awaitsDaemonSet(pod: V1Pod): Promise<boolean> {
    const name = pod.spec?.containers
      .flatMap(({ command = [], args = [] }) => [...command, ...args])
      .map((argument) => /^--?daemonset=(.+)$/.exec(argument)?.[1])
      .find(Boolean);
    if (!name) return false;
    const { metadata, status } = (await this.#api.in(pod.metadata?.namespace).find('DaemonSet', name)) ?? {};
    if (!status || status.observedGeneration !== metadata?.generation) return true;
    return status.numberReady < status.desiredNumberScheduled;
  }
}
