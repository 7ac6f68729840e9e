// What pinning costs: the time of a pod's review, the requests that it makes, and the memory that copies take.
import { join } from 'node:path';
import type { V1Pod } from '@kubernetes/client-node';
import {
  configMap,
  deployment,
  eventually,
  toolPath,
  type Cluster,
  type Installation,
  type Strings,
  type TestNamespace,
} from '../test/support/index.ts';
import { copiesIn, PIN } from '../test/support/pins.ts';
import { post, review } from '../test/support/reviews.ts';
import type { AuditLog } from './audit-log.ts';
import { count, interleaved, median, megabytes, millis, type Row } from './figures.ts';
import { load, type Target } from './load.ts';
import { loopbackTls } from './loopback-tls.ts';
import { accountFiles } from './other-webhooks.ts';
import { webhookOf } from './reviews.ts';
import { onAuditedCluster, onCluster, peakMemory, sized, times } from './stage.ts';

const TARGET = 1.25;
const MEMORY_TARGET = 1.1;
const SOURCES = ['app', 'more'];
const DATA = Object.fromEntries(Array.from({ length: 20 }, (_, key) => [`KEY_${key}`, 'x'.repeat(100)]));
const OPTIONS = { values: { pinConfig: true } };

export async function pin(): Promise<Row[]> {
  return [
    ...(await onCluster(latency, OPTIONS)),
    ...(await onAuditedCluster(requests, OPTIONS)),
    ...(await onCluster(memory, OPTIONS)),
  ];
}

/** A Deployment with no pods, and a pod as its ReplicaSet would send it. */
async function workload(cluster: Cluster, annotations: Strings): Promise<{ ns: TestNamespace; pod: V1Pod }> {
  const ns = await cluster.namespace({ annotations });
  const web = deployment('web', { configMaps: SOURCES, spec: { replicas: 0 } });
  await ns.apply(...SOURCES.map((name) => configMap(name, DATA)), web);
  const { metadata, spec } = await eventually(async () => (await ns.api.list('ReplicaSet'))[0] ?? false);
  const owner = { apiVersion: 'apps/v1', kind: 'ReplicaSet', name: metadata!.name!, uid: metadata!.uid! };
  const ownerReferences = [{ ...owner, controller: true }];
  const { metadata: marks, spec: podSpec } = spec!.template!;
  const own = { ...marks, generateName: `${owner.name}-`, ownerReferences };
  if (annotations === PIN) await eventually(async () => (await copiesIn(ns)).length === SOURCES.length);
  return { ns, pod: { apiVersion: 'v1', kind: 'Pod', metadata: own, spec: podSpec } };
}

async function latency(cluster: Cluster, evenkeel: Installation): Promise<Row[]> {
  const { ns, pod } = await workload(cluster, PIN);
  const body = JSON.stringify(review(pod, { namespace: ns.name }));
  const { ca, certFile, keyFile } = await loopbackTls(cluster);
  const { server, caFile, tokenFile } = await accountFiles(cluster, evenkeel);
  const port = await cluster.plane.addresses.freePort();
  const args = [
    join(import.meta.dirname, 'pin-webhook.ts'),
    `${port}`,
    certFile,
    keyFile,
    server,
    caFile,
    tokenFile,
  ];
  const COPIES = (await copiesIn(ns)).map(({ metadata }) => metadata!.name).join();
  cluster.plane.sandbox.start(toolPath('node'), args, { COPIES });
  const theirs: Target = { host: '127.0.0.1', port, servername: 'localhost', ca, path: '/' };
  await eventually(() => post(theirs, body));

  const msOf = (target: Target) => async (): Promise<number> =>
    1000 / (await load(target, body, { connections: 1, ms: 500 })).perSecond;
  const { ours, reading } = await interleaved(
    { ours: msOf(await webhookOf(evenkeel)), reading: msOf(theirs) },
    { warmUp: sized(20), rounds: sized(30) },
  );
  const ratio = median(ours) / median(reading);
  return [
    {
      measure: 'The review of a pod with two pinned sources',
      evenkeel: millis(median(ours)),
      beside: `${millis(median(reading))}, the same reads`,
      ratio,
      target: `at most ${TARGET}x`,
      met: ratio <= TARGET,
    },
  ];
}

async function requests(cluster: Cluster, evenkeel: Installation, audit: AuditLog): Promise<Row[]> {
  const pods = sized(500);
  const target = await webhookOf(evenkeel);
  const burst = ({ ns, pod }: { ns: TestNamespace; pod: V1Pod }): Promise<boolean[]> =>
    times(
      pods,
      async () => (await post(target, review(pod, { namespace: ns.name }))).response?.patch !== undefined,
      50,
    );

  const [plain, pinned] = [await workload(cluster, {}), await workload(cluster, PIN)];
  await plain.ns.settledRollouts('Deployment', 'web');
  const reads = (await audit.during(() => burst(plain))).length;

  // So that it is the reviews which have to make them.
  for (const { metadata } of await copiesIn(pinned.ns))
    await pinned.ns.api.delete('ConfigMap', metadata!.name!);
  let patched: boolean[] = [];
  const made = (await audit.during(async () => (patched = await burst(pinned)))).filter(
    ({ verb, objectRef }) => verb === 'create' && objectRef?.resource === 'configmaps',
  ).length;
  const all = patched.filter(Boolean).length;
  return [
    {
      measure: `Requests for ${pods} pods that pin nothing`,
      evenkeel: count(reads),
      target: 'none',
      met: reads === 0,
    },
    {
      measure: `Copies made for a burst of ${pods} pods`,
      evenkeel: `${made}, and ${all} pods pinned`,
      target: `${SOURCES.length}, and all`,
      met: made === SOURCES.length && all === pods,
    },
  ];
}

/** The copies are clones of a real one, since as many real revisions would measure Kubernetes' controllers. */
async function memory(cluster: Cluster, evenkeel: Installation): Promise<Row[]> {
  cluster.nodes.stop();
  const { ns } = await workload(cluster, PIN);
  const [{ metadata, ...copy } = {}] = await copiesIn(ns);
  const { name, labels, annotations, ownerReferences } = metadata!;
  let made = 0;
  const peakWith = async (copies: number): Promise<number> => {
    await evenkeel.stop();
    await times(copies - made, () =>
      ns.api.create({
        ...copy,
        metadata: { name: `${made++}-${name}`, labels, annotations, ownerReferences },
      }),
    );
    await evenkeel.start();
    await evenkeel.leader();
    // It has gone through them all once it has given the last one its owner.
    const last = `zz-${copies}-${name}`;
    await ns.api.create({ ...copy, metadata: { name: last, labels, annotations } });
    await eventually(
      async () => (await ns.api.get('ConfigMap', last)).metadata?.ownerReferences !== undefined,
    );
    return peakMemory(evenkeel);
  };
  const [few, many] = [sized(4000), sized(20_000)];
  const [before, after] = [await peakWith(few), await peakWith(many)];
  return [
    {
      measure: `Peak memory with ${count(many)} copies`,
      evenkeel: megabytes(after),
      beside: `${megabytes(before)}, a fifth`,
      ratio: after / before,
      target: `at most ${MEMORY_TARGET}x`,
      met: after <= MEMORY_TARGET * before,
    },
  ];
}
