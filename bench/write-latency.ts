// The time of a Deployment write through the API server, beside a webhook that does nothing, and one that only reads.
import {
  configMap,
  secret,
  stampOf,
  type Cluster,
  type Installation,
  type Strings,
  type TestNamespace,
  type WorkloadOptions,
} from '../test/support/index.ts';
import { interleaved, median, millis, percentile, timed, type Row } from './figures.ts';
import { accountFiles, labelsOf, startWebhook, type OtherWebhook } from './other-webhooks.ts';
import { idleDeployment, onCluster, sized } from './stage.ts';

/** Beside the webhook that only reads and patches. The reads alone cost far more than an idle webhook does. */
const TARGET = 1.15;
const DATA = Object.fromEntries(Array.from({ length: 20 }, (_, key) => [`KEY_${key}`, 'x'.repeat(100)]));

interface Write {
  /** Half are ConfigMaps, and half Secrets. */
  sources: number;
  change: (round: number) => WorkloadOptions;
  warmUp: number;
  rounds: number;
}

const newImage = (round: number): WorkloadOptions => ({ image: `example.com/app:${round}` });
const newLabel = (round: number): WorkloadOptions => ({ labels: { round: String(round) } });

export function writeLatency(): Promise<Row[]> {
  const env: Strings = {};
  return onCluster(
    async (cluster, evenkeel) => {
      await startWebhook(cluster, evenkeel, 'idle');
      await startWebhook(cluster, evenkeel, 'reading');
      const usual = { sources: 2, change: newImage, warmUp: 700, rounds: 600 };
      const inline = await compare(cluster, usual);
      await evenkeel.stop();
      env.KUBECONFIG = await credentialsInFiles(cluster, evenkeel);
      await evenkeel.start();
      const inCluster = await compare(cluster, usual);
      const label = await compare(cluster, { sources: 2, change: newLabel, warmUp: 50, rounds: 300 });
      const twenty = await compare(cluster, { sources: 20, change: newImage, warmUp: 100, rounds: 200 });
      const many = await compare(cluster, { sources: 200, change: newImage, warmUp: 3, rounds: 20 });
      const judged = (measure: string, times: Times): Row => ({
        ...row(measure, times, 'reading'),
        target: `at most ${TARGET}x`,
        met: median(times.ours) <= TARGET * median(times.reading),
      });
      const growth = median(many.ours) / median(twenty.ours);
      return [
        judged('Deployment write, median', inline),
        row('The same, p99', inline, 'reading', 0.99),
        judged('The same, credentials as in a pod', inCluster),
        row('The same, beside a webhook that does nothing', inCluster, 'idle'),
        row('A write that leaves the pod template alone', label, 'idle'),
        judged('Deployment write with 20 sources', twenty),
        {
          measure: 'Deployment write with 200 sources',
          evenkeel: millis(median(many.ours)),
          beside: `${millis(median(twenty.ours))}, a tenth`,
          ratio: growth,
          target: 'linear: at most 15x',
          met: growth <= 15,
        },
      ];
    },
    { env },
  );
}

type Times = Record<'ours' | OtherWebhook, number[]>;

async function compare(cluster: Cluster, { sources, change, warmUp, rounds }: Write): Promise<Times> {
  const ours = await cluster.namespace();
  const idle = await cluster.namespace({ optIn: false, labels: labelsOf('idle') });
  const reading = await cluster.namespace({ optIn: false, labels: labelsOf('reading') });
  const names = Array.from({ length: sources / 2 }, (_, index) => `app-${index}`);
  const apply = (ns: TestNamespace, round: number): Promise<unknown> =>
    ns.apply(idleDeployment('web', { configMaps: names, secrets: names, ...change(round) }));
  for (const ns of [ours, idle, reading]) {
    await ns.apply(...names.flatMap((name) => [configMap(name, DATA), secret(name, DATA)]));
    await apply(ns, 0);
  }
  if (!stampOf(await ours.api.get('Deployment', 'web')))
    throw new Error('Evenkeel did not stamp the Deployment');
  const write = (ns: TestNamespace) => (round: number) => timed(() => apply(ns, round + 1));
  return interleaved(
    { ours: write(ours), idle: write(idle), reading: write(reading) },
    { warmUp: sized(warmUp), rounds: sized(rounds) },
  );
}

function row(measure: string, times: Times, other: OtherWebhook, share = 0.5): Row {
  const [a, b] = [percentile(times.ours, share), percentile(times[other], share)];
  return { measure, evenkeel: millis(a), beside: `${millis(b)}, ${other} webhook`, ratio: a / b };
}

/** A kubeconfig that names a CA file and a token file, which is how a pod's credentials are read. */
async function credentialsInFiles(cluster: Cluster, evenkeel: Installation): Promise<string> {
  const { server, caFile, tokenFile } = await accountFiles(cluster, evenkeel);
  const name = 'pod';
  const config = {
    apiVersion: 'v1',
    kind: 'Config',
    clusters: [{ name, cluster: { server, 'certificate-authority': caFile } }],
    users: [{ name, user: { tokenFile } }],
    contexts: [{ name, context: { cluster: name, user: name } }],
    'current-context': name,
  };
  return cluster.plane.sandbox.write('kubeconfig', JSON.stringify(config));
}
