// The first adoption of many workloads in a few namespaces, beside as many PATCHes through a webhook that only reads.
import { setTimeout as sleep } from 'node:timers/promises';
import {
  configMap,
  deployment,
  eventually,
  secret,
  stampOf,
  type Api,
  type Cluster,
  type Installation,
} from '../test/support/index.ts';
import { count, progress, seconds, timed, type Row } from './figures.ts';
import { OTHER_WEBHOOK, startWebhook } from './other-webhooks.ts';
import {
  adoptionOf,
  bareNamespace,
  checkAllAdopted,
  idleDeployment,
  onCluster,
  sized,
  times,
} from './stage.ts';

const TARGET = 1.4;
const MAX_DELIVERY_MS = 5000;
/** The controller's own number. */
const AT_ONCE = 6;
const NAMESPACES = 20;

export function adoption(): Promise<Row[]> {
  const workloads = sized(5000);
  return onCluster(async (cluster, evenkeel) => {
    const names = Array.from({ length: NAMESPACES }, (_, index) => `tenant-${index}`);
    const apis = await Promise.all(names.map((name) => bareNamespace(cluster, name)));
    const apiOf = (index: number): Api => apis[index % NAMESPACES]!;
    const label = (key: string, value: string | null): Promise<unknown> =>
      Promise.all(
        names.map((name) => cluster.api.patch('Namespace', name, { metadata: { labels: { [key]: value } } })),
      );
    const optIn = (value: string | null): Promise<unknown> => label('evenkeel.dev/enabled', value);
    const api = apiOf(0);
    // This one has a state from the start, and is the last in its namespace.
    await api.create(configMap('edited', { value: '1' }));
    await api.create(idleDeployment('zulu', { configMaps: ['edited'] }));
    const stamp = stampOf(await api.get('Deployment', 'zulu'));
    await evenkeel.stop();
    await optIn(null);

    progress(`creating ${count(workloads)} workloads and their config`);
    for (const each of apis) await each.create(configMap('shared', { region: 'north' }));
    await times(workloads, async (index) => {
      const name = `web-${index}`;
      await apiOf(index).create(configMap(name, { a: '1', b: '2', c: '3' }));
      await apiOf(index).create(secret(name, { password: name }));
      await apiOf(index).create(
        deployment(name, { configMaps: [name, 'shared'], secrets: [name], spec: { replicas: 0 } }),
      );
    });
    await caughtUp(cluster);
    const annotation = { metadata: { annotations: { 'example.com/note': 'x'.repeat(100) } } };
    const patchAll = async (patch: object): Promise<number> => {
      const ms = await timed(() =>
        times(workloads, (index) => apiOf(index).patch('Deployment', `web-${index}`, patch), AT_ONCE),
      );
      await caughtUp(cluster);
      return ms;
    };
    const bareMs = await patchAll(annotation);
    await label(OTHER_WEBHOOK, 'reading');
    await startWebhook(cluster, evenkeel, 'reading');
    const leastMs = await patchAll({});
    await label(OTHER_WEBHOOK, null);

    progress('starting Evenkeel, and waiting until it has adopted them');
    await optIn('true');
    const started = performance.now();
    await evenkeel.start();
    await adoptionOf(evenkeel, workloads / 10);
    await api.patch('ConfigMap', 'edited', { data: { value: '2' } });
    const delivered = async (): Promise<boolean> => stampOf(await api.get('Deployment', 'zulu')) !== stamp;
    const deliveryMs = await timed(() => eventually(delivered, { timeoutMs: 900_000 }));
    await adoptionOf(evenkeel, workloads);
    const adoptionMs = performance.now() - started;
    const reads = await readsOf(evenkeel);
    await checkAllAdopted(cluster);
    return [
      {
        measure: `First adoption of ${count(workloads)} workloads`,
        evenkeel: `${seconds(adoptionMs)}, ${count(reads)} reads`,
        beside: `${seconds(leastMs)}, reading webhook`,
        ratio: adoptionMs / leastMs,
        target: `at most ${TARGET}x`,
        met: adoptionMs <= TARGET * leastMs,
      },
      {
        measure: 'The least for that: three reads, one patch each',
        evenkeel: `${seconds(leastMs)}, not Evenkeel`,
        beside: `${seconds(bareMs)}, bare PATCHes`,
        ratio: leastMs / bareMs,
      },
      {
        measure: 'Config edit to new stamp, meanwhile',
        evenkeel: seconds(deliveryMs),
        target: `goes first: at most ${seconds(MAX_DELIVERY_MS)}`,
        met: deliveryMs <= MAX_DELIVERY_MS,
      },
    ];
  });
}

const readsOf = (evenkeel: Installation): Promise<number> =>
  evenkeel.metric('evenkeel_api_requests_total', { method: 'GET' });

/** So that neither side pays for the Deployment controller's backlog from before it began. */
async function caughtUp({ api }: Cluster): Promise<void> {
  const version = async (): Promise<unknown> =>
    (
      await api.request<{ metadata: { resourceVersion: string } }>('GET', '/apis/apps/v1/deployments', {
        query: { limit: '1' },
      })
    ).object.metadata.resourceVersion;
  // Leases are renewed all the time, so the cluster is never quite still.
  await eventually(
    async () => {
      const before = Number(await version());
      await sleep(1000);
      return Number(await version()) - before < 5;
    },
    { timeoutMs: 900_000 },
  );
}
