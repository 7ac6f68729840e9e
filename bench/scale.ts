// Memory, delivery time and API requests with 10,000 large config objects and 1,000 workloads.
import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  configMap,
  deployment,
  eventually,
  secret,
  stampOf,
  type Cluster,
  type Installation,
  type TestNamespace,
} from '../test/support/index.ts';
import type { AuditLog } from './audit-log.ts';
import { count, median, megabytes, progress, seconds, timed, type Row } from './figures.ts';
import { adoptionOf, checkAllAdopted, onAuditedCluster, peakMemory, sized, times } from './stage.ts';

const WORKLOADS_EACH = 20;
/** Of each kind, so ten sources a workload. */
const SOURCES_EACH = 5;
const SOURCE_BYTES = 20_000;
const MAX_BYTES = 150e6;
const MAX_DELIVERY_MS = 1500;
const IDLE_MS = 20_000;

export function scale(): Promise<Row[]> {
  return onAuditedCluster(measure, { start: false });
}

async function measure(cluster: Cluster, evenkeel: Installation, audit: AuditLog): Promise<Row[]> {
  const namespaces = await populate(cluster, sized(50));
  const workloads = namespaces.length * WORKLOADS_EACH;
  progress('starting Evenkeel, and waiting until it has adopted them');
  await evenkeel.start();
  await adoptionOf(evenkeel, workloads);
  await checkAllAdopted(cluster);
  const deliveries: number[] = [];
  for (const ns of namespaces.slice(0, 10)) {
    await ns.api.patch('ConfigMap', 'config-0-0', { data: { edited: 'yes' } });
    const stamped = async (): Promise<boolean> =>
      stampOf(await ns.api.get('Deployment', 'web-0')) !== undefined;
    deliveries.push(await timed(() => eventually(stamped, { intervalMs: 10 })));
  }
  const slowest = Math.max(...deliveries);
  const peak = await peakMemory(evenkeel);

  progress('counting API requests');
  await sleep(3000);
  const idle = await audit.during(() => sleep(IDLE_MS));
  const admissions = 50;
  const requestsFor = async (patch: object): Promise<number> => {
    const write = (): Promise<unknown> =>
      namespaces[0]!.api.patch('Deployment', 'web-9', patch, { dryRun: 'All' });
    return (await audit.during(() => times(admissions, write, 1))).length / admissions;
  };
  const newTemplate = { spec: { template: { metadata: { labels: { new: 'yes' } } } } };
  const perSource = (await requestsFor(newTemplate)) / (2 * SOURCES_EACH);
  const routine = await requestsFor({ spec: { replicas: 2 } });
  return [
    {
      measure: `Peak memory, ${count(workloads * 2 * SOURCES_EACH)} sources, ${count(workloads)} workloads`,
      evenkeel: megabytes(peak),
      target: `at most ${megabytes(MAX_BYTES)}`,
      met: peak <= MAX_BYTES,
    },
    {
      measure: 'Config edit to new stamp, at that size',
      evenkeel: `${seconds(median(deliveries))} (worst ${seconds(slowest)})`,
      target: `at most ${seconds(MAX_DELIVERY_MS)}`,
      met: slowest <= MAX_DELIVERY_MS,
    },
    {
      measure: 'Requests for a new template, for each source',
      evenkeel: String(perSource),
      target: '1',
      met: perSource === 1,
    },
    { measure: 'Requests for a scale-up', evenkeel: String(routine), target: '0', met: routine === 0 },
    {
      measure: `Requests in ${IDLE_MS / 1000} idle seconds, but watches, Lease`,
      evenkeel: String(idle.length),
      target: '0',
      met: idle.length === 0,
    },
  ];
}

/** While Evenkeel is down, so that it has to read and adopt everything when it starts. */
async function populate(cluster: Cluster, namespaces: number): Promise<TestNamespace[]> {
  progress(`creating ${namespaces * WORKLOADS_EACH} workloads and their config`);
  const text = (): string => randomBytes(SOURCE_BYTES / 2).toString('hex');
  return times(namespaces, async () => {
    const ns = await cluster.namespace();
    for (let workload = 0; workload < WORKLOADS_EACH; workload++) {
      const names = Array.from({ length: SOURCES_EACH }, (_, index) => `config-${workload}-${index}`);
      for (const name of names) {
        await ns.api.create(configMap(name, { file: text() }));
        await ns.api.create(secret(name, { file: text() }));
      }
      await ns.api.create(deployment(`web-${workload}`, { configMaps: names, secrets: names }));
    }
    return ns;
  });
}
