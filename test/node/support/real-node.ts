// The running node, as the tests see it. They run on its network; main.ts says where the rest is.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { V1Container, V1Pod } from '@kubernetes/client-node';
import { Api } from '../../support/api.ts';
import { deployment, manifest, type Strings, type WorkloadOptions } from '../../support/builders.ts';
import type { ControlPlane } from '../../support/control-plane.ts';
import { eventually } from '../../support/eventually.ts';
import type { Manifest } from '../../support/kinds.ts';
import { Sandbox } from '../../support/sandbox.ts';
import { TestNamespace } from '../../support/test-namespace.ts';
import { projectRoot } from '../../support/tools.ts';
import { REGISTRY } from './images.ts';

const { NODE_FOLDER: folder, NODE_PID: pid } = process.env;
if (!folder || !pid) throw new Error('run these tests with "npm run test:node"');

const kubeconfig = join(folder, 'kubeconfig');
const { clusters, users } = JSON.parse(readFileSync(kubeconfig, 'utf8'));
const { server, 'certificate-authority': caFile } = clusters[0].cluster;

export const sandbox = new Sandbox();
export const api = new Api({ server, ca: readFileSync(caFile, 'utf8'), token: users[0].user.token });

export const imageOf = (name: string): string => `${REGISTRY}/${name}`;

/** Its methods that ask the simulated nodes are of no use here. */
export async function namespace(name: string, annotations?: Strings, optIn = true): Promise<TestNamespace> {
  const labels = optIn ? { 'evenkeel.dev/enabled': 'true' } : undefined;
  await api.apply(manifest('Namespace', name, { labels, annotations }));
  await eventually(() => api.in(name).get('ServiceAccount', 'default'));
  return new TestNamespace({ api, sandbox, kubeconfig } as ControlPlane, undefined as never, name);
}

/** Installs or upgrades the chart, with these values as `--set` takes them. */
export async function installChart(...values: string[]): Promise<void> {
  const home = await namespace('evenkeel-system', {}, false);
  const all = [`image.repository=${imageOf('evenkeel')}`, 'image.tag=1', ...values];
  const flags = [`--set=${all.join()}`, '--wait'];
  await home.releaseChart(join(projectRoot, 'charts/evenkeel'), { name: 'evenkeel', flags });
}

/** containerd's own command line, on the kubelet's images. */
export async function ctrImages(...args: string[]): Promise<string[]> {
  const address = `--address=/proc/${pid}/root/run/containerd/containerd.sock`;
  const { stdout } = await sandbox.run(join(folder!, 'bin/ctr'), [
    address,
    '--namespace=k8s.io',
    'images',
    ...args,
  ]);
  return stdout.split('\n').filter(Boolean);
}

/** It prints `value` once, as a program reads its config once, and crashes if that is `bad`. */
export function printer(name: string, value: string, options: WorkloadOptions = {}): Manifest {
  const script = `value=${value}; echo "$value"; [ "$value" != bad ] || exit 1; touch /tmp/ready; exec sleep infinity`;
  const container: Partial<V1Container> = {
    command: ['sh', '-c', script],
    readinessProbe: { exec: { command: ['test', '-e', '/tmp/ready'] }, periodSeconds: 2, timeoutSeconds: 30 },
    ...options.container,
  };
  const pod = { terminationGracePeriodSeconds: 1, ...options.pod };
  return deployment(name, { image: imageOf('app:1'), ...options, container, pod });
}

/** Those that are not being deleted. */
export async function podsOf(ns: TestNamespace, app?: string): Promise<V1Pod[]> {
  const pods = await ns.api.list('Pod', app ? { labelSelector: `app=${app}` } : undefined);
  return pods.filter(({ metadata }) => !metadata?.deletionTimestamp);
}

/** It changes when a pod is replaced, and when a container is started again. */
export async function containersOf(ns: TestNamespace, app?: string): Promise<(string | undefined)[]> {
  return (await podsOf(ns, app)).map(({ status }) => status?.containerStatuses?.[0]?.containerID);
}

export async function logOf(ns: TestNamespace, { metadata }: V1Pod): Promise<string> {
  const path = `/api/v1/namespaces/${ns.name}/pods/${metadata?.name}/log`;
  return (await api.request<string>('GET', path)).object.trim();
}

/** What each pod of the workload printed. */
export async function printed(ns: TestNamespace, app: string): Promise<string[]> {
  return Promise.all((await podsOf(ns, app)).map((pod) => logOf(ns, pod)));
}

/** Lets the namespace's pods read its Jobs and DaemonSets with kubectl. */
export async function allowWaiting(ns: TestNamespace): Promise<void> {
  await ns.kubectl(['create', 'role', 'wait', '--verb=get,list,watch', '--resource=jobs,daemonsets']);
  await ns.kubectl(['create', 'rolebinding', 'wait', '--role=wait', `--serviceaccount=${ns.name}:default`]);
}
