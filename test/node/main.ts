// Behind `npm run test:node`: builds the images, starts a real node in namespaces of its own, and runs the tests
// of this folder on that node's network. Arguments go to vitest, but `--script FILE` runs that file in its place.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { eventually, Hopeless } from '../support/eventually.ts';
import { Sandbox } from '../support/sandbox.ts';
import { projectRoot } from '../support/tools.ts';
import { Images } from './support/images.ts';
import { installPrograms, whatIsLacking } from './support/machine.ts';
import { NodeNamespaces } from './support/namespaces.ts';

/** Tells "cannot run here" from a failure. */
const CANNOT_RUN = 77;

const lacking = whatIsLacking();
if (lacking) {
  console.error(`The tests on a real node cannot run here. They need ${lacking}.`);
  process.exit(CANNOT_RUN);
}

// The cluster's user must be able to reach its folder, which a private TMPDIR would prevent.
process.env.TMPDIR = '/tmp';

const locate = installPrograms();
const sandbox = new Sandbox();
const node = new NodeNamespaces();
const images = new Images(sandbox, locate);
const say = (step: string): void => console.log(`[${Math.round(process.uptime())}s] ${step}`);

async function kubectl(...args: string[]): Promise<string> {
  const [nsenter, ...command] = [...node.onNetwork, 'kubectl', `--kubeconfig=${node.folder}/kubeconfig`];
  return (await sandbox.run(nsenter!, [...command, ...args])).stdout;
}

async function nodeIsReady(): Promise<void> {
  if (!node.running) throw new Hopeless('the cluster has ended');
  await kubectl('wait', '--for=condition=Ready', '--timeout=10s', 'node/node-1');
}

try {
  say('Starting the node, and building the images');
  await node.start(locate);
  await images.buildAll();
  await eventually(nodeIsReady, { what: 'the node', timeoutMs: 180_000, intervalMs: 1000 });
  say('Pushing the images');
  await images.pushAll(node.onNetwork);
  say('Running the tests');
  const vitest = ['node_modules/vitest/vitest.mjs', 'run', '--config=test/node/vitest.config.ts'];
  const given = process.argv.slice(2);
  const run = given[0] === '--script' ? given.slice(1) : [...vitest, ...given];
  const [nsenter, ...args] = [...node.onNetwork, process.execPath, ...run];
  const env = { ...process.env, NODE_FOLDER: node.folder, NODE_PID: String(node.pid) };
  const [code] = await once(spawn(nsenter!, args, { cwd: projectRoot, env, stdio: 'inherit' }), 'exit');
  if (code !== 0) {
    process.exitCode = 1;
    console.error(await kubectl('get', 'events', '--all-namespaces', '--field-selector=type=Warning'));
  }
} catch (error) {
  console.error(node.endsOfLogs());
  throw error;
} finally {
  await Promise.all([node.stop(), sandbox.dispose()]);
}
