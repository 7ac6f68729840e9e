// What a person does and sees at the command line.
import { isDeepStrictEqual } from 'node:util';
import type { Cluster } from './cluster.ts';
import { eventually, Hopeless } from './eventually.ts';
import type { Manifest } from './kinds.ts';
import type { RunResult } from './sandbox.ts';
import { tenantOf } from './tenant.ts';
import type { TestNamespace } from './test-namespace.ts';

/** An `evenkeel` command in this namespace. */
export function run(ns: TestNamespace, line: string, ...flags: string[]): Promise<RunResult> {
  return ns.evenkeel([...line.split(' '), '-n', ns.name, ...flags]);
}

/** The same, for a caller that looks at the exit code. */
export function attempt(ns: TestNamespace, line: string, ...flags: string[]): Promise<RunResult> {
  return ns.evenkeel([...line.split(' '), '-n', ns.name, ...flags], { mayFail: true });
}

export async function json(ns: TestNamespace, line: string, ...flags: string[]) {
  return JSON.parse((await run(ns, `${line} -o json`, ...flags)).stdout);
}

/** The flags of somebody who may view this namespace but not its Secrets, and nothing outside it. */
export async function viewerOf(cluster: Cluster, ns: TestNamespace): Promise<string[]> {
  const resources = ['deployments', 'statefulsets', 'daemonsets', 'pods', 'configmaps', 'events'];
  return ['--kubeconfig', await tenantOf(cluster, ns, ['get', 'list'], resources)];
}

/** Waits until `status` gives `STATE REASON` for each name, and gives its rows. */
export function expectStatus(ns: TestNamespace, expected: Record<string, string>, ...flags: string[]) {
  const check = async () => {
    const rows = await json(ns, 'status', ...flags).catch((error: Error) => {
      throw new Hopeless(error.message);
    });
    const found = Object.fromEntries(
      rows.map((row: Record<string, string>) => [row.name, `${row.state} ${row.reason}`.trim()]),
    );
    if (!isDeepStrictEqual(found, expected))
      throw new Error(`status gives ${JSON.stringify(found)}, not ${JSON.stringify(expected)}`);
    return rows;
  };
  return eventually(check, { what: 'the status', intervalMs: 1000 });
}

/** Writes as `kubectl apply --server-side` does, so that Evenkeel takes it for a person's edit. */
export async function edit(ns: TestNamespace, ...manifests: Manifest[]): Promise<void> {
  for (const each of manifests) await ns.api.apply(each, { force: 'true', fieldManager: 'kubectl' });
}

/** Runs the command that a message suggests and that starts with these words, exactly as it is printed. */
export function takeAdvice(cluster: Cluster, message: string, start: string): Promise<RunResult> {
  const commands = [...message.matchAll(/run: (.*?)(?=\. |\n|$)/g)].map(([, command = '']) => command);
  const [program, ...args] = commands.find((command) => command.startsWith(start))?.split(' ') ?? [];
  if (!program) throw new Error(`"${message}" suggests no ${start}`);
  return program === 'kubectl' ? cluster.kubectl(args) : cluster.evenkeel(args);
}
