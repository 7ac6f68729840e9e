// A control plane for each part, so that none inherits another's load, and ways to fill it quickly.
import pLimit from 'p-limit';
import {
  deployment,
  eventually,
  installEvenkeel,
  manifest,
  Sandbox,
  startCluster,
  type Api,
  type Cluster,
  type Installation,
  type InstallOptions,
  type Manifest,
  type WorkloadOptions,
} from '../test/support/index.ts';
import { AuditLog } from './audit-log.ts';
import { memoryOf, type Row } from './figures.ts';

/** BENCH_SHARE=0.1 tries the large parts out at a tenth of their size. Each row names the size that it had. */
const SHARE = Number(process.env.BENCH_SHARE ?? 1);

export const sized = (count: number): number => Math.max(1, Math.round(count * SHARE));

export async function onCluster(
  measure: (cluster: Cluster, evenkeel: Installation) => Promise<Row[]>,
  options: InstallOptions = {},
  apiServerFlags?: string[],
): Promise<Row[]> {
  const cluster = await startCluster({ apiServerFlags });
  try {
    // The chart's own Lease: the tests' short one would be lost whenever the load takes both cores.
    // And edits that a program repeats would wait for approval.
    const flags = ['--lease-duration=15s', '--approval=never'];
    return await measure(cluster, await installEvenkeel(cluster, { direct: true, flags, ...options }));
  } finally {
    await cluster.stop();
  }
}

export async function onAuditedCluster(
  measure: (cluster: Cluster, evenkeel: Installation, audit: AuditLog) => Promise<Row[]>,
  options?: InstallOptions,
): Promise<Row[]> {
  const sandbox = new Sandbox();
  try {
    const audit = new AuditLog(sandbox);
    return await onCluster(
      (cluster, evenkeel) => measure(cluster, evenkeel, audit),
      options,
      audit.apiServerFlags,
    );
  } finally {
    await sandbox.dispose();
  }
}

/** Does the work for each index, as many at a time as keep the API server busy. */
export async function times<T>(count: number, work: (index: number) => Promise<T>, atOnce = 8): Promise<T[]> {
  return pLimit(atOnce).map(Array.from({ length: count }), (_, index) => work(index));
}

/** An opted-in namespace, without the wait for its service account. */
export async function bareNamespace({ api }: Cluster, name: string): Promise<Api> {
  await api.create(manifest('Namespace', name, { labels: { 'evenkeel.dev/enabled': 'true' } }));
  return api.in(name);
}

/** Paused and without pods, so that the work of Kubernetes' controllers does not drown what is measured. */
export function idleDeployment(name: string, options: WorkloadOptions): Manifest {
  return deployment(name, { ...options, spec: { replicas: 0, paused: true } });
}

/** Goes by the reviews in Evenkeel's log, since a list would add to the load. `checkAllAdopted` confirms it. */
export async function adoptionOf(evenkeel: Installation, count: number): Promise<void> {
  const { process: run } = evenkeel.replicas[0]!;
  const adopted = new Set<string>();
  let read = 0;
  const isDone = (): boolean => {
    run.assertRunning();
    const end = run.output.lastIndexOf('\n') + 1;
    for (const text of run.output.slice(read, end).split('\n')) {
      if (!text.includes('"outcome":"patched"')) continue;
      const { namespace, name, dryRun } = JSON.parse(text) as Record<string, string | undefined>;
      if (!dryRun) adopted.add(`${namespace}/${name}`);
    }
    read = end;
    return adopted.size >= count;
  };
  await eventually(isDone, { timeoutMs: 900_000, intervalMs: 250 });
}

/** Throws unless each Deployment but Evenkeel's own has a state. */
export async function checkAllAdopted({ api }: Cluster): Promise<void> {
  const adopted = async (): Promise<boolean> =>
    (await api.list('Deployment', { fieldSelector: 'metadata.namespace!=evenkeel-system' })).every(
      ({ metadata }) => metadata?.annotations?.['evenkeel.dev/state'],
    );
  await eventually(adopted, { timeoutMs: 15_000 });
}

export async function peakMemory(evenkeel: Installation): Promise<number> {
  return memoryOf((await evenkeel.leader()).pid, 'VmHWM');
}
