// One namespace at one moment, from the API server and the simulated nodes. It reads nothing of Evenkeel's.
import { isDeepStrictEqual } from 'node:util';
import type { V1Pod, V1PodTemplateSpec } from '@kubernetes/client-node';
import type { ObjectOf, RollingKind, StartedPod, TestNamespace } from '../support/index.ts';
import {
  badValue,
  POD_FAULTS,
  type PodFault,
  NOISE,
  SOURCES,
  WORKLOAD_NAMES,
  WORKLOADS,
  type SourceName,
  type WorkloadName,
} from './release.ts';

/** The value of each source's one key. */
export type Config = Partial<Record<SourceName, string>>;

export interface Pod {
  uid: string;
  name: string;
  owner: string;
  node: string;
  image: string;
  /** The chart's version and checksums, which Evenkeel may hold. */
  noise: string;
  /** False if it has a bad value, and so does not stay Ready. */
  works: boolean;
  fault?: PodFault;
  /** What it started with. */
  config: Config;
  /** In whole seconds, as Kubernetes keeps its times. */
  startedAt: number;
}

export interface Workload {
  uid: string;
  template: V1PodTemplateSpec;
  wanted: number;
  pods: Pod[];
  /** `stuck` has a broken pod that Kubernetes will not replace. */
  rollout: 'done' | 'stuck' | 'moving';
}

export interface Snapshot {
  config: Config;
  /** The second in which each source was last written. */
  writtenAt: Partial<Record<SourceName, number>>;
  workloads: Record<WorkloadName, Workload>;
  /** Every pod that ever started, oldest first. */
  started: Pod[];
}

const secondOf = (time: Date | number): number => Math.floor(new Date(time).getTime() / 1000);

export function podOf({ pod, name, owner, node, config: all, startedAt }: StartedPod): Pod {
  const config: Config = {};
  for (const [id, data] of Object.entries(all)) {
    // A pinned pod reads a copy, whose name goes on after a hyphen.
    const source = id.split(/[/-]/)[1] as SourceName;
    config[source] = data[SOURCES[source].key];
  }
  const image = pod.spec!.containers[0]!.image!;
  // A pre-puller only sleeps, so even a broken image works there.
  const values = [...Object.values(config), owner?.name === 'puller' ? '' : image.split(':')[1]!];
  const fault = POD_FAULTS.find((each) => values.some((value) => value.startsWith(badValue(each, ''))));
  const marks = { ...pod.metadata!.labels, ...pod.metadata!.annotations };
  const noise = NOISE.map((key) => marks[key]).join();
  return {
    uid: pod.metadata!.uid!,
    name,
    owner: owner?.name ?? '',
    node,
    image,
    noise,
    works: !fault,
    fault,
    config,
    startedAt: secondOf(startedAt),
  };
}

/** The sources that have changed since the pod started. */
export function outdatedIn(pod: Pod, now: Config): SourceName[] {
  return (Object.keys(pod.config) as SourceName[]).filter((source) => pod.config[source] !== now[source]);
}

export async function readConfig({ api }: TestNamespace): Promise<Pick<Snapshot, 'config' | 'writtenAt'>> {
  const query = { labelSelector: 'owner!=helm' };
  const writtenAt: Snapshot['writtenAt'] = {};
  const config: Config = {};
  for (const { kind, metadata, data } of [
    ...(await api.list('ConfigMap', query)),
    ...(await api.list('Secret', query)),
  ]) {
    const name = metadata!.name as SourceName;
    const value = data?.[SOURCES[name]?.key];
    if (!value) continue;
    config[name] = kind === 'Secret' ? atob(value) : value;
    writtenAt[name] = Math.max(...metadata!.managedFields!.map(({ time }) => secondOf(time ?? 0)));
  }
  return { config, writtenAt };
}

export function readySince({ status }: V1Pod): number | undefined {
  const ready = status?.conditions?.find(({ type, status: is }) => type === 'Ready' && is === 'True');
  return ready && new Date(ready.lastTransitionTime!).getTime();
}

function isOf({ metadata, spec }: V1Pod, template: V1PodTemplateSpec): boolean {
  const { 'evenkeel.dev/pinned': _copies, ...annotations } = metadata?.annotations ?? {};
  return (
    isDeepStrictEqual(annotations, template.metadata?.annotations ?? {}) &&
    Object.entries(template.metadata!.labels!).every(([key, value]) => metadata?.labels?.[key] === value) &&
    spec?.containers[0]?.image === template.spec?.containers[0]?.image
  );
}

function workloadOf(object: ObjectOf[RollingKind], all: V1Pod[], started: Pod[]): Workload {
  const { metadata, spec, status } = object;
  const { template } = spec!;
  const live = all.filter((pod) => pod.metadata?.labels?.app === metadata!.name);
  const uids = new Set(live.map((pod) => pod.metadata!.uid));
  const pods = started.filter(({ uid }) => uids.has(uid));
  const wanted =
    (spec as { replicas?: number }).replicas ??
    (status as { desiredNumberScheduled?: number } | undefined)?.desiredNumberScheduled ??
    0;
  const current = pods.filter(({ uid }) =>
    isOf(
      live.find((pod) => pod.metadata!.uid === uid)!,
      template,
    ),
  );
  // Under OrderedReady, one pod that is not Ready stops the whole StatefulSet.
  const blocked =
    Reflect.get(spec!, 'podManagementPolicy') === 'OrderedReady' && pods.some(({ works }) => !works);
  const still =
    status?.observedGeneration === metadata!.generation &&
    (blocked || pods.length >= wanted) &&
    live.every((pod) => pod.status?.phase === 'Running' && !pod.metadata!.deletionTimestamp) &&
    live.every(
      (pod) => (readySince(pod) !== undefined) === pods.find(({ uid }) => uid === pod.metadata!.uid)?.works,
    );
  const done = current.length === wanted && live.length === wanted;
  const stuck = blocked || current.some(({ works }) => !works);
  const rollout = !still ? 'moving' : stuck ? 'stuck' : done ? 'done' : 'moving';
  return { uid: metadata!.uid!, template, wanted, pods, rollout };
}

export async function takeSnapshot(ns: TestNamespace): Promise<Snapshot> {
  const sources = await readConfig(ns);
  const kinds = [...new Set(Object.values(WORKLOADS))];
  const objects = (await Promise.all(kinds.map((kind) => ns.api.list(kind)))).flat();
  const live = await ns.api.list('Pod');
  const started = ns.started().map(podOf);
  const workloads = WORKLOAD_NAMES.map((name) => {
    const object = objects.find(({ metadata }) => metadata!.name === name);
    if (!object) throw new Error(`${ns.name} has no ${WORKLOADS[name]} ${name}`);
    return [name, workloadOf(object, live, started)];
  });
  return { ...sources, workloads: Object.fromEntries(workloads) as Snapshot['workloads'], started };
}

/** For a report: each workload's pods, and what they hold. */
export function printSnapshot({ config, writtenAt, workloads }: Snapshot): string {
  const time = (second: number): string => new Date(second * 1000).toISOString().slice(11, 19);
  const print = (values: Config): string => Object.entries(values).join(' ').replaceAll(',', '=');
  const lines = Object.entries(workloads).flatMap(([name, { rollout, template, pods }]) => [
    `  ${name}, ${rollout}: ${JSON.stringify({ ...template.metadata?.labels, ...template.metadata?.annotations }).replaceAll(/(?<=\w{8})\w{24,}/g, '')}`,
    ...pods.map((pod) => `    ${pod.name} ${pod.image} ${print(pod.config)} since ${time(pod.startedAt)}`),
  ]);
  const writes = Object.entries(writtenAt).map(([source, at]) => `${source} ${time(at)}`);
  return [`  config: ${print(config)}, written: ${writes.join(' ')}`, ...lines].join('\n');
}
