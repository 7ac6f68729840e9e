// Notes on each SecretProviderClassPodStatus which versions its pod first had. The webhook and the next leader
// can then see a rotation for themselves, and the note goes when the pod goes.
import { hasStatus, type KubeClient } from '../kube/client.ts';
import type { ObjectKey } from '../kube/versions.ts';
import { pathOf } from '../kube/resources.ts';
import { FIELD_MANAGER, FIRST_VERSIONS } from '../model/names.ts';
import type { Resource } from '../model/resource.ts';
import type { SourceRef } from '../model/source.ts';
import {
  firstVersions,
  rotatedObjects,
  versionsNow,
  type PodStatusReport,
  type PodVersions,
} from '../model/pod-versions.ts';
import type { Log } from '../telemetry/log.ts';
import { WorkQueue } from './queue.ts';
import type { WorkloadCache } from './cache.ts';

export interface RotationRecorderOptions {
  client: KubeClient;
  log: Log;
  signal: AbortSignal;
  /** The kind of source, and the resource that reports on it. */
  kind: string;
  resource: Resource;
  workloads: WorkloadCache;
  onRotation(namespace: string, ref: SourceRef): void;
}

interface Known {
  ref: SourceRef;
  first: PodVersions;
  noted: boolean;
  /** Until a workload follows the class, `first` keeps up with the pod, so that starting to follow restarts nothing. */
  followed: boolean;
  rotated: string;
}

export class RotationRecorder {
  readonly #options: RotationRecorderOptions;
  readonly #byNamespace = new Map<string, Map<string, Known>>();
  readonly #queue: WorkQueue<string>;

  constructor(options: RotationRecorderOptions) {
    this.#options = options;
    const work = (id: string): Promise<void> => this.#note(id);
    this.#queue = new WorkQueue({ ...options, name: 'note of first versions', concurrency: 4, work });
  }

  changed(report: PodStatusReport): void {
    const { namespace = '', name = '' } = report.metadata;
    const [now, stored] = [versionsNow(report), firstVersions(report)];
    if (!now) return;
    const reports = this.#byNamespace.get(namespace) ?? new Map<string, Known>();
    const before = reports.get(name);
    const same = before?.first.pod === now.pod && before.followed ? before : undefined;
    const known: Known = {
      ref: { kind: this.#options.kind, name: report.status?.secretProviderClassName ?? '' },
      first: stored ?? same?.first ?? now,
      noted: stored !== undefined,
      followed: same !== undefined || stored !== undefined,
      rotated: rotatedObjects(report).length > 0 ? JSON.stringify(now) : '',
    };
    this.#byNamespace.set(namespace, reports.set(name, known));
    this.#noteIfFollowed(namespace, name, known);
    if (known.rotated !== (before?.rotated ?? '')) this.#options.onRotation(namespace, known.ref);
  }

  deleted({ namespace, name }: ObjectKey): void {
    const reports = this.#byNamespace.get(namespace);
    const known = reports?.get(name);
    reports?.delete(name);
    if (reports?.size === 0) this.#byNamespace.delete(namespace);
    if (known?.rotated) this.#options.onRotation(namespace, known.ref);
  }

  /** A workload of this namespace may have begun to follow a class. */
  workloadChanged(namespace: string): void {
    for (const [name, known] of this.#byNamespace.get(namespace) ?? [])
      if (!known.followed) this.#noteIfFollowed(namespace, name, known);
  }

  #noteIfFollowed(namespace: string, name: string, known: Known): void {
    const consumers = known.noted ? [] : this.#options.workloads.consumers.of(namespace, known.ref);
    if (!consumers.some(({ facts }) => facts.settings.mode.value === 'enforce')) return;
    known.followed = true;
    this.#queue.add(`${namespace}/${name}`);
  }

  async #note(id: string): Promise<void> {
    const { client, resource, signal } = this.#options;
    const [namespace = '', name = ''] = id.split('/');
    const known = this.#byNamespace.get(namespace)?.get(name);
    if (!known || known.noted) return;
    const body = { metadata: { annotations: { [FIRST_VERSIONS]: JSON.stringify(known.first) } } };
    const options = { body, query: { fieldManager: FIELD_MANAGER }, signal };
    await client.request('PATCH', pathOf(resource, namespace, name), options).catch((error: unknown) => {
      if (!hasStatus(error, 404)) throw error;
    });
  }
}
