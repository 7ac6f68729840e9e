// Runs on the real node's network, and writes its times to the file that it is given. Each is from an edit of a
// ConfigMap until nginx answers with the new value.
import { writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { certificate, nginx, nginxConfig, servedBy } from '../test/node/support/nginx.ts';
import { api, installChart, namespace, podsOf, sandbox } from '../test/node/support/real-node.ts';
import { settings, type WorkloadOptions } from '../test/support/builders.ts';
import { eventually } from '../test/support/eventually.ts';
import type { TestNamespace } from '../test/support/test-namespace.ts';
import { interleaved, timed } from './figures.ts';
import type { ReloadTimes } from './reload.ts';

/** With no Evenkeel: a loop that reloads as soon as the kubelet has swapped the files. */
const WATCHING = `nginx; seen=$(readlink /etc/nginx/..data)
while sleep 0.25; do now=$(readlink /etc/nginx/..data); [ "$now" = "$seen" ] || nginx -s reload; seen=$now; done`;
/** The kubelet's period is 60 to 90 seconds. These are the middles of its thirds. */
const INTO_ITS_PERIOD_MS = [12_500, 37_500, 62_500];

async function start(ns: TestNamespace, name: string, options: WorkloadOptions): Promise<void> {
  await ns.apply(certificate('bench'), nginxConfig(name, 'first'), nginx(name, options));
  await ns.rolledOut('Deployment', name);
}

function edit(ns: TestNamespace, name: string, value: string, intervalMs = 100): Promise<number> {
  const isServed = async (): Promise<boolean> => {
    const ready = (await podsOf(ns, name)).filter(({ status }) => status?.containerStatuses?.[0]?.ready);
    return (await Promise.all(ready.map(servedBy))).some(({ body }) => body === value);
  };
  return timed(async () => {
    await ns.apply(nginxConfig(name, value));
    await eventually(isServed, { timeoutMs: 150_000, intervalMs });
  });
}

await installChart('reloadPods=true');
const served = await namespace('served', settings({ 'min-interval': '0', approval: 'never' }));
const plain = await namespace('plain', {}, false);
await start(served, 'reloaded', { annotations: settings({ reload: 'exec:nginx -s reload' }) });
await start(served, 'restarted', {});

const byKubelet = Promise.all(
  INTO_ITS_PERIOD_MS.map(async (pauseMs, index) => {
    const name = `watching-${index}`;
    await start(plain, name, { container: { command: ['sh', '-c', WATCHING] } });
    // The kubelet goes through a pod once more just after it has become Ready.
    await sleep(3000);
    const early = await edit(plain, name, 'second', 500);
    await sleep(pauseMs);
    return { early, spread: await edit(plain, name, 'third', 500) };
  }),
);
const delivered = (name: string) => async (round: number) => {
  await sleep(5000);
  return edit(served, name, `round-${round}`);
};
const own = await interleaved(
  { reload: delivered('reloaded'), restart: delivered('restarted') },
  { warmUp: 1, rounds: 5 },
);
const kubelet = await byKubelet;
const times: ReloadTimes = {
  ...own,
  early: kubelet.map(({ early }) => early),
  spread: kubelet.map(({ spread }) => spread),
};
writeFileSync(process.argv[2]!, JSON.stringify(times));
api.disconnect();
await sandbox.dispose();
