// What one tenant can do to Evenkeel, and through it to the others.
import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { V1Deployment } from '@kubernetes/client-node';
import {
  configMap,
  deployment,
  eventually,
  quiet,
  settings,
  stampOf,
  type Cluster,
  type Installation,
  type TestNamespace,
} from '../test/support/index.ts';
import type { AuditedRequest, AuditLog } from './audit-log.ts';
import { count, megabytes, progress, seconds, timed, type Row } from './figures.ts';
import { idleDeployment, onAuditedCluster, peakMemory, sized, times } from './stage.ts';

const MAX_BYTES = 200e6;
const EXCLUDED = 'excluded';
const values = {
  webhook: { matchConditions: [{ name: 'some', expression: `object.metadata.name != '${EXCLUDED}'` }] },
};

export function tenants(): Promise<Row[]> {
  return onAuditedCluster(
    async (cluster, evenkeel, audit) => {
      const rows = [await hugePatterns(cluster, evenkeel), await largeSources(cluster, evenkeel)];
      // The failure runs beside the next two, since its back-off takes minutes to show.
      const failing = await cluster.namespace();
      const started = Date.now();
      const requests = await audit.during(async () => {
        await failing.apply(configMap('app', { a: '1' }), idleDeployment(EXCLUDED, { configMaps: ['app'] }));
        rows.push(await tickingAnnotation(cluster, audit), await flappingNeighbour(cluster));
        await sleep(Math.max(0, started + sized(135_000) - Date.now()));
      });
      return [...rows, await lastingFailure(failing, requests, started)];
    },
    { values },
  );
}

const within = (ns: TestNamespace) => (request: AuditedRequest) => request.objectRef?.namespace === ns.name;

async function hugePatterns(cluster: Cluster, evenkeel: Installation): Promise<Row> {
  progress("Reloader's patterns");
  const ns = await cluster.namespace();
  const warnings = await times(20, (index) => {
    const patterns = Array.from({ length: 64 }, (_, each) => `${index}-${each}${'.{1000}'.repeat(72)}`);
    const annotations = { 'configmap.reloader.stakater.com/reload': patterns.join() };
    return ns.apply(idleDeployment(`web-${index}`, { annotations }));
  });
  const refused = warnings.every((said) => said.join(' ').includes('patterns that compile to over'));
  await sleep(2000);
  const peak = await peakMemory(evenkeel);
  return {
    measure: 'Peak memory, 20 workloads with huge patterns',
    evenkeel: `${megabytes(peak)}, ${refused ? 'refused' : 'not refused'}`,
    target: 'refused, with a warning',
    met: refused && peak <= MAX_BYTES,
  };
}

/** The peak covers the write, the controller's look at it, and a change to the last source. */
async function largeSources(cluster: Cluster, evenkeel: Installation): Promise<Row> {
  const names = Array.from({ length: sized(300) }, (_, index) => `large-${index}`);
  progress(`${names.length} ConfigMaps of 1 MB`);
  const ns = await cluster.namespace();
  await times(names.length, (index) =>
    ns.api.create(configMap(names[index]!, { file: randomBytes(500_000).toString('hex') })),
  );
  const follow = async (name: string, configMaps: string[]): Promise<number> => {
    await ns.apply(idleDeployment(name, { configMaps }));
    const read = (): Promise<V1Deployment> => ns.api.get('Deployment', name);
    await eventually(async () => (await read()).metadata?.annotations?.['evenkeel.dev/state'] !== undefined);
    const stamp = stampOf(await read());
    await ns.api.patch('ConfigMap', configMaps.at(-1)!, { data: { edited: name } });
    await eventually(async () => stampOf(await read()) !== stamp);
    return peakMemory(evenkeel);
  };
  const [one, all] = [await follow('one', names.slice(0, 1)), await follow('all', names)];
  return {
    measure: `Peak memory, a workload with ${names.length} sources of 1 MB`,
    evenkeel: megabytes(all),
    beside: `${megabytes(one)}, with one`,
    ratio: all / one,
    target: `at most ${megabytes(MAX_BYTES)}`,
    met: all <= MAX_BYTES,
  };
}

async function tickingAnnotation(cluster: Cluster, audit: AuditLog): Promise<Row> {
  const [consumers, ticks] = [sized(500), 10];
  progress(`an annotation that ticks, with ${consumers} consumers`);
  const ns = await cluster.namespace();
  await ns.apply(configMap('shared', { a: '1' }));
  await times(consumers, (index) => ns.apply(idleDeployment(`web-${index}`, { configMaps: ['shared'] })));
  await eventually(async () => !(await audit.during(() => sleep(2000))).some(within(ns)));
  const requests = await audit.during(async () => {
    for (let tick = 0; tick < ticks; tick++) {
      await ns.api.patch('ConfigMap', 'shared', { metadata: { annotations: { tick: String(tick) } } });
      await sleep(1000);
    }
  });
  const each = requests.filter(within(ns)).length / ticks;
  return {
    measure: `Requests for an annotation's tick, ${consumers} consumers`,
    evenkeel: String(each),
    target: 'at most 2',
    met: each <= 2,
  };
}

/** The edits come at the worst time: the neighbour has just used up the minute's restarts. */
async function flappingNeighbour(cluster: Cluster): Promise<Row> {
  const flapping = sized(200);
  progress(`${flapping} workloads that flap`);
  const annotations = settings({ 'max-rollouts': '0', 'min-interval': '0', soak: '0' });
  const [noisy, other] = [await cluster.namespace({ annotations }), await cluster.namespace()];
  await noisy.apply(configMap('flag', { value: '0' }));
  await times(flapping, (index) => noisy.apply(deployment(`web-${index}`, { configMaps: ['flag'] })));
  const names = ['a', 'b', 'c', 'd', 'e'];
  for (const name of names)
    await other.apply(configMap(name, { value: '0' }), deployment(name, { configMaps: [name] }));
  await Promise.all([noisy.allRolledOut(), other.allRolledOut()]);

  const stop = new AbortController();
  const flaps = (async () => {
    for (let value = 1; !stop.signal.aborted; value++) {
      await noisy.apply(configMap('flag', { value: String(value) }));
      await sleep(2000);
    }
  })();
  try {
    const restarted = async (): Promise<number> => (await noisy.api.list('ReplicaSet')).length - flapping;
    await eventually(async () => (await restarted()) >= Math.min(flapping, 60), { intervalMs: 500 });
    await quiet(async () => Math.min(flapping, await restarted()));
    const deliver = async (name: string): Promise<void> => {
      await other.apply(configMap(name, { value: '1' }));
      const rolled = async (): Promise<boolean> => (await other.rollouts('Deployment', name)) > 0;
      await eventually(rolled, { timeoutMs: 300_000, intervalMs: 250 });
    };
    const slowest = await timed(() => Promise.all(names.map(deliver)));
    return {
      measure: `Slowest of five edits, beside ${flapping} workloads that flap`,
      evenkeel: seconds(slowest),
      target: 'at most 60 s',
      met: slowest <= 60_000,
    };
  } finally {
    stop.abort();
    await flaps;
  }
}

async function lastingFailure(ns: TestNamespace, all: AuditedRequest[], started: number): Promise<Row> {
  const requests = all.filter(within(ns));
  const tries = requests
    .filter(({ verb, objectRef }) => verb === 'patch' && objectRef?.resource === 'deployments')
    .map(({ requestReceivedTimestamp }) => Date.parse(requestReceivedTimestamp));
  const pauses = [...tries.slice(1), Date.now()].map((at, index) => at - (tries[index] ?? at));
  const longest = Math.max(...pauses);
  const warned = (await ns.events('Deployment', EXCLUDED)).some(({ type }) => type === 'Warning');
  return {
    measure: `An excluded workload's first ${Math.round((Date.now() - started) / 1000)} s`,
    evenkeel: `${count(requests.length)} requests, pause ${seconds(longest)}`,
    target: 'a Warning, and a pause past 45 s',
    met: warned && longest > 45_000,
  };
}
