// `npm run demo`: the same releases in a namespace with Evenkeel and in one without, side by side.
import { once } from 'node:events';
import { Command } from 'commander';
import { eventually, installEvenkeel, settings, startCluster, toolPath } from '../../test/support/index.ts';
import type { Cluster, Installation, TestNamespace } from '../../test/support/index.ts';
import { showCanary } from './canary.ts';
import { installArgoCd, withArgoCd, withHelm } from './deployers.ts';
import { showFreeze } from './freeze.ts';
import { stepsWith, type Step } from './steps.ts';
import { formatTable, type Row } from './table.ts';
import { delivered, tallier } from './tally.ts';
import { showUndo } from './undo.ts';

const NODES = 3;

/** The steps follow each other faster than a person's releases, and could overtake the controller. */
async function awaitRecords(cluster: Cluster, evenkeel: Installation): Promise<void> {
  const nodes = await cluster.api.list('Node');
  await eventually(
    async () => {
      const records = await evenkeel.namespace.api.list('ConfigMap', {
        labelSelector: 'evenkeel.dev/record',
      });
      const text = JSON.stringify(records);
      return records.length === 2 && nodes.every(({ metadata }) => text.includes(metadata!.uid!));
    },
    { what: 'the records of the pull and of the migration' },
  );
}

interface Stage {
  cluster: Cluster;
  evenkeel: Installation;
  plain: TestNamespace;
  served: TestNamespace;
  steps: Step[];
}

async function setUp(cluster: Cluster, argoCd: boolean): Promise<Stage> {
  if (argoCd) console.log('Starting Argo CD, with the settings of examples/argo-cd/argocd-cm.yaml');
  const deploy = argoCd ? await withArgoCd(cluster) : withHelm(cluster);
  console.log('Installing charts/evenkeel, with a local process in place of its pods');
  const evenkeel = await installEvenkeel(cluster, { values: { pinConfig: true } });
  const plain = await cluster.namespace({ name: 'without-evenkeel', optIn: false });
  const annotations = settings(argoCd ? { 'chart-noise': 'hold' } : {});
  const served = await cluster.namespace({ name: 'with-evenkeel', annotations });
  return { cluster, evenkeel, plain, served, steps: stepsWith(deploy) };
}

async function compare({ cluster, evenkeel, plain, served, steps }: Stage): Promise<Row[]> {
  const [tallyPlain, tallyServed] = [tallier(plain), tallier(served)];

  console.log(`Taking examples/shop through the same steps in ${plain.name} and in ${served.name}`);
  const rows: Row[] = [];
  for (const step of steps) {
    console.log(`  ${step.title}`);
    await Promise.all([step.run(plain), step.run(served)]);
    await awaitRecords(cluster, evenkeel);
    await delivered(served);
    for (const namespace of [plain, served]) {
      await Promise.all(['web', 'worker'].map((name) => namespace.rolledOut('Deployment', name)));
    }
    rows.push({ title: step.title, without: await tallyPlain(), with: await tallyServed() });
  }
  return rows;
}

async function keepUp(cluster: Cluster): Promise<void> {
  const signals = Promise.race([once(process, 'SIGINT'), once(process, 'SIGTERM')]);
  console.log(`
The cluster stays up until you press Ctrl-C. In another terminal:

  export KUBECONFIG=${cluster.plane.kubeconfig}
  alias kubectl=${toolPath('kubectl')}
  kubectl -n with-evenkeel get events --field-selector involvedObject.kind=Deployment
  kubectl -n with-evenkeel edit configmap/web
`);
  await signals;
}

const { keep, argoCd = false } = new Command('npm run demo --')
  .option('--keep', 'leave the cluster up afterwards, and print how to reach it')
  .option('--argo-cd', 'release with the real Argo CD instead of Helm')
  .parse()
  .opts<{ keep?: boolean; argoCd?: boolean }>();

if (argoCd) installArgoCd();
console.log(`Starting etcd, kube-apiserver and kube-controller-manager, with ${NODES} simulated nodes`);
const cluster = await startCluster({ nodes: NODES });
try {
  const stage = await setUp(cluster, argoCd);
  console.log(`\n${formatTable(await compare(stage))}`);
  if (argoCd) console.log('Both Applications were Synced after each release.');
  console.log('A restart is a rollout of a Deployment, and a pull is a pod of the pre-puller.');
  console.log('A stale pod runs with config that has changed since it started.');
  await showFreeze(stage.served);
  await showCanary(stage.served);
  await showUndo(stage.served);
  if (keep) await keepUp(cluster);
} catch (error) {
  console.error(`The demo failed: ${(error as Error).message}`);
  process.exitCode = 1;
} finally {
  await cluster.stop();
}
