// One pod's step in a reload: annotate it, which makes the kubelet refresh its files at once, wait for the new
// files, and call the program. The pod's annotation records how that went.
import { setTimeout as sleep } from 'node:timers/promises';
import type { WorkloadFacts } from '../gates/peer.ts';
import { hasStatus } from '../kube/client.ts';
import type { Limits, PodCalls } from '../kube/pod-calls.ts';
import { pathOf, RESOURCES } from '../kube/resources.ts';
import { FIELD_MANAGER, RELOADED } from '../model/names.ts';
import { controllerOf, type KubeObject, type Pod } from '../model/objects.ts';
import {
  callName,
  KUBELET_DELAY_MS,
  markOf,
  nextCallAt,
  printMark,
  type ReloadFailure,
  type ReloadMark,
  type ReloadTargets,
} from '../model/pod-reload.ts';
import { summaryOf } from '../model/pod-summary.ts';
import { isLive } from '../model/pods.ts';
import type { ReloadCall } from '../model/reload-setting.ts';
import { containersOf } from '../model/template.ts';
import type { Connection } from './delivery.ts';

export interface ReloadOrder {
  /** The workload, and any that runs its pod template for it. */
  owners: WorkloadFacts[];
  /** The `rolled.at` of this reload, and of the first that it carries on. */
  of: string;
  since: string;
  call: ReloadCall;
  targetsIn(pod: Pod): ReloadTargets;
  /** False once there is a newer change, which may have reached the files and has passed no gate. */
  holds(): boolean;
}

export type PodConnection = Connection & { podCalls: PodCalls };

/** `foreign` is a pod that the workload does not own. `waiting` is any other that was not called. */
export type StepResult = 'succeeded' | 'failed' | 'waiting' | 'foreign';

const CALL_MS = 60_000;
const CHECK_MS = 10_000;
/** A kubelet refreshes an annotated pod's files well within this. */
const SOON_MS = 3000;
const POLL_MS = 200;
const WATCH_MS = { least: 3000, most: 120_000 };

export async function reloadPod(
  { metadata: { namespace, name, uid } }: KubeObject,
  order: ReloadOrder,
  connection: PodConnection,
): Promise<StepResult> {
  const { client, signal } = connection;
  const { of, since, call } = order;
  const pod = await client.get<Pod>(pathOf(RESOURCES.Pod, namespace, name), { signal });
  if (!pod || pod.metadata.uid !== uid || !isLive(pod)) return 'waiting';
  if (!(await isOwned(pod, order.owners, connection))) return 'foreign';
  const last = markOf(pod.metadata);
  const known = last?.of === of ? last : undefined;
  // The watch that asked for this step may be behind.
  if (nextCallAt(known, call) > Date.now()) return 'waiting';

  const watched = last && last.of >= since ? last.watchMs : undefined;
  const mark = known ?? { of, step: 'asked', askedAt: Date.now(), at: Date.now(), watchMs: watched };
  if (!known && !(await annotate(pod, mark, connection))) return 'waiting';
  const end = (step: ReloadMark['step'], more?: Partial<ReloadMark>): Promise<boolean> =>
    annotate(pod, { ...mark, step, at: Date.now(), failed: undefined, ...more }, connection);
  const fail = async (failure: ReloadFailure): Promise<StepResult> => {
    await end(mark.step, { failed: { ...failure, call: callName(call) } });
    return 'failed';
  };
  // The proxy would lead to the node itself.
  if (call.way === 'http' && pod.spec.hostNetwork) return fail({ kind: 'host-network' });

  // A container that is not running reads its files when it starts, and is called later if it may have been too soon.
  const all = order.targetsIn(pod);
  const targets: ReloadTargets = new Map([...all].filter(([container]) => isRunning(pod, container)));
  const isLate = Date.now() >= mark.askedAt + KUBELET_DELAY_MS;
  const files = await awaitFiles(pod, targets, mark, connection);
  if (!order.holds()) return 'waiting';
  if (files === 'old') return isLate ? fail({ kind: 'old-files' }) : 'waiting';
  const step = isLate || (files === 'new' && targets.size === all.size) ? 'done' : 'early';
  if (targets.size === 0) {
    await end(step);
    return 'waiting';
  }
  const failure = await callPod(pod, call, [...targets.keys()], connection);
  if (failure) return fail(failure);
  await end(step, { watchMs: summaryOf(pod)?.ready ? watchOf(pod) : mark.watchMs });
  return 'succeeded';
}

/** Labels and names can be anybody's, so it goes by UIDs, through the revision where there is one between them. */
async function isOwned(pod: Pod, owners: WorkloadFacts[], { client, signal }: Connection): Promise<boolean> {
  const owner = controllerOf(pod);
  if (!owner) return false;
  for (const { uid, kind, namespace } of owners) {
    if (owner.uid === uid) return true;
    if (!kind.revisions) continue;
    const path = pathOf(kind.revisions, namespace, owner.name);
    const revision = await client.get<KubeObject>(path, { signal, metadataOnly: true });
    if (revision?.metadata.uid === owner.uid && controllerOf(revision)?.uid === uid) return true;
  }
  return false;
}

/** False where the pod is gone. Its successor may have the same name, so the UID is a condition. */
async function annotate(
  { metadata: { namespace, name, uid } }: Pod,
  mark: ReloadMark,
  { client, signal }: Connection,
): Promise<boolean> {
  const body = { metadata: { uid, annotations: { [RELOADED]: printMark(mark) } } };
  const query = { fieldManager: FIELD_MANAGER };
  try {
    await client.request('PATCH', pathOf(RESOURCES.Pod, namespace, name), { body, query, signal });
    return true;
  } catch (error) {
    if (hasStatus(error, 404, 409)) return false;
    throw error;
  }
}

function isRunning({ status = {} }: Pod, container: string): boolean {
  return [...(status.initContainerStatuses ?? []), ...(status.containerStatuses ?? [])].some(
    ({ name, state }) => name === container && state?.running,
  );
}

type Files = 'new' | 'old' | 'unknown';

/** Nothing in the API says when the kubelet is done, so the files themselves are checked. */
async function awaitFiles(
  pod: Pod,
  targets: ReloadTargets,
  { askedAt }: ReloadMark,
  { podCalls, signal }: PodConnection,
): Promise<Files> {
  const limits = { timeoutMs: CHECK_MS, signal };
  for (let pauseMs = POLL_MS; ; pauseMs *= 1.5) {
    await sleep(pauseMs, undefined, { signal });
    const found = await Promise.all([...targets].map((target) => filesIn(pod, target, podCalls, limits)));
    if (found.every((files) => files === 'new')) return 'new';
    if (found.includes('old') ? pauseMs > SOON_MS : pauseMs > SOON_MS || Date.now() >= askedAt + SOON_MS)
      return found.includes('old') ? 'old' : 'unknown';
  }
}

async function filesIn(
  { metadata }: Pod,
  [container, files]: [string, Map<string, string | undefined> | undefined],
  podCalls: PodCalls,
  limits: Limits,
): Promise<Files> {
  if (!files) return 'unknown';
  const { failure, stdout } = await podCalls.exec(
    metadata,
    container,
    ['sha256sum', ...files.keys()],
    limits,
  );
  // It ends with 1 where a file is not there, or may not be read.
  if (failure && failure.code !== 1) return 'unknown';
  const lines = [...stdout.matchAll(/^([0-9a-f]{64}) [ *](.*)$/gm)];
  const hashes = new Map(lines.map(([, hash, path]) => [path, hash]));
  const differing = [...files].filter(([path, hash]) => hashes.get(path) !== hash);
  if (differing.length === 0) return 'new';
  return differing.some(([path]) => hashes.has(path)) ? 'old' : 'unknown';
}

async function callPod(
  { metadata }: Pod,
  call: ReloadCall,
  containers: string[],
  { podCalls, signal }: PodConnection,
): Promise<ReloadFailure | undefined> {
  const limits = { timeoutMs: CALL_MS, signal };
  if (call.way === 'http') return (await podCalls.post(metadata, call, limits)).failure;
  for (const container of containers) {
    const { failure } = await podCalls.exec(metadata, container, call.command, limits);
    if (failure) return failure;
  }
  return undefined;
}

/** As long as the pod's probes take to find a fault, and the kubelet to report it. */
function watchOf({ spec }: Pod): number {
  const times = containersOf(spec)
    .flatMap(({ readinessProbe, livenessProbe }) => readinessProbe ?? livenessProbe ?? [])
    .map(({ periodSeconds = 10, failureThreshold = 3 }) => periodSeconds * failureThreshold * 1000);
  return Math.min(WATCH_MS.least + Math.max(0, ...times), WATCH_MS.most);
}
