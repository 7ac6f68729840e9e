import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { V1Container } from '@kubernetes/client-node';
import { deployment, type Strings } from './builders.ts';
import type { Cluster } from './cluster.ts';
import type { HelmVersion } from './command-line.ts';
import { eventually } from './eventually.ts';
import { Replica } from './replica.ts';
import type { Daemon, RunResult } from './sandbox.ts';
import { startServiceProxy, type Endpoint, type ServiceProxy } from './service-proxy.ts';
import type { TestNamespace } from './test-namespace.ts';
import { program, projectRoot, toolPath } from './tools.ts';

const RELEASE = 'evenkeel';
const OUTAGE = 'example.com/webhook-outage';
const PATIENT = ['--set', 'webhook.deadline=20s,webhook.timeoutSeconds=25'];
const QUICK_FLAGS = ['--shutdown-delay=200ms', '--lease-duration=6s'];
/** Earlier releases have no canary. A test that is about it sets the annotation. */
const SHORT_SOAK = '--soak=1s';

/** What is installed: the path of a built program, and the folder of its chart. */
export interface Build {
  program: string;
  chart: string;
}

export const THIS_BUILD: Build = { program, chart: join(projectRoot, 'charts/evenkeel') };

export interface InstallOptions {
  /** This checkout's unless given. */
  build?: Build;
  /** The chart's values. */
  values?: object;
  helm?: HelmVersion;
  /** Local processes; 1 unless given, whatever the chart says. */
  replicas?: number;
  /** Appended to the chart's arguments. */
  flags?: string[];
  /** Laid over the chart's environment. */
  env?: Strings;
  /** The one replica listens on the Service's address itself, with no proxy to measure. */
  direct?: boolean;
  /** Where the replicas find the API server, for a proxy that injects faults. */
  apiServer?: { server: string; ca?: string };
  /** Gives each review far longer than the chart does, so that a busy machine cannot make one fail open. */
  patient?: boolean;
  /** False installs the chart and leaves the replicas to `start()`. */
  start?: boolean;
}

function environmentOf({ env = [] }: V1Container, fields: Strings): Strings {
  const entries = env.map(({ name, value = '', valueFrom }) => {
    const resolved = valueFrom ? fields[valueFrom.fieldRef?.fieldPath ?? ''] : value;
    if (resolved === undefined) throw new Error(`a local process cannot be given the variable ${name}`);
    return [name, resolved] as const;
  });
  return Object.fromEntries(entries);
}

/**
 * The chart, installed by Helm, with local processes in place of its pods. They get the Deployment's
 * arguments and environment and its service account's token, so every test also tests the chart's RBAC.
 */
export class Installation {
  /** evenkeel-system. */
  readonly namespace: TestNamespace;
  readonly replicas: Replica[] = [];
  service!: Endpoint;
  /** Used by the next `upgrade()`, and by each replica that starts from now on. */
  build: Build;
  readonly #cluster: Cluster;
  readonly #options: InstallOptions;
  #proxy: ServiceProxy | undefined;
  #reachable = true;
  #only: Replica | undefined;
  #skipsOutages: Promise<unknown> | undefined;

  constructor(cluster: Cluster, namespace: TestNamespace, options: InstallOptions) {
    this.#cluster = cluster;
    this.namespace = namespace;
    this.#options = options;
    this.build = options.build ?? THIS_BUILD;
  }

  /** `helm upgrade --install`. A running replica keeps its arguments until it is started again. */
  async upgrade(values: object = this.#options.values ?? {}, flags: string[] = []): Promise<RunResult> {
    const valuesFile = this.#cluster.plane.sandbox.write('values.json', JSON.stringify(values));
    const result = await this.namespace.releaseChart(this.build.chart, {
      name: RELEASE,
      helm: this.#options.helm,
      flags: ['--values', valuesFile, ...(this.#options.patient ? PATIENT : []), ...flags],
    });
    const [configuration] = await this.#cluster.api.list('MutatingWebhookConfiguration', {
      labelSelector: `app.kubernetes.io/instance=${RELEASE}`,
    });
    const { name, port } = configuration!.webhooks![0]!.clientConfig.service!;
    const host = (await this.namespace.api.get('Service', name)).spec!.clusterIP!;
    if (host !== this.service?.host) {
      this.service = { host, port: port! };
      this.#proxy?.close();
      const ready = (): Endpoint[] =>
        this.replicas
          .filter((r) => r.ready && this.#reachable && r === (this.#only ?? r))
          .map((r) => r.endpoint);
      if (!this.#options.direct) this.#proxy = await startServiceProxy(this.service, ready);
    }
    return result;
  }

  /** `helm uninstall`, which would also end the pods. */
  async uninstall(): Promise<void> {
    await this.namespace.helm(this.#options.helm ?? 4, ['uninstall', RELEASE]);
    await this.stop();
    this.#proxy?.close();
  }

  /** Not yet started. */
  async addReplica(): Promise<Replica> {
    const { addresses } = this.#cluster.plane;
    const endpoint = this.#options.direct
      ? this.service
      : { host: '127.0.0.1', port: await addresses.freePort() };
    const replica = new Replica(
      `evenkeel-${this.replicas.length}`,
      endpoint,
      await addresses.freePort(),
      (name, flags) => this.#launch(name, flags),
    );
    this.replicas.push(replica);
    return replica;
  }

  /** Starts together all replicas that are down, and waits until the API server gets answers. */
  async start(flags?: string[]): Promise<void> {
    await Promise.all(this.replicas.filter((r) => !r.running).map((r) => r.start(flags)));
    await this.serving();
  }

  async stop(): Promise<void> {
    await Promise.all(this.replicas.map((replica) => replica.stop()));
  }

  /** Whether a dry-run write in the namespace reaches Evenkeel. */
  async acknowledges(namespace: string): Promise<boolean> {
    const { warnings } = await this.#cluster.api
      .in(namespace)
      .create(deployment('evenkeel-probe'), { dryRun: 'All', fieldManager: 'evenkeel' });
    return warnings.includes('evenkeel: acknowledged');
  }

  /** Writes in the namespace without a pause while `act` runs, and gives how many of the writes failed open. */
  async unansweredDuring(namespace: string, act: () => Promise<unknown>): Promise<number> {
    const ended = new AbortController();
    const counting = (async () => {
      let unanswered = 0;
      for (; !ended.signal.aborted; await sleep(20)) if (!(await this.acknowledges(namespace))) unanswered++;
      return unanswered;
    })();
    await act().finally(() => ended.abort());
    return counting;
  }

  /** Waits for `acknowledges`: in this namespace, else the first of `--namespaces`, else one made for it. */
  async serving(namespace?: string): Promise<void> {
    const { args = [] } = (await this.#pod()).container;
    const listed = [...args, ...(this.#options.flags ?? [])].findLast((arg) =>
      arg.startsWith('--namespaces='),
    );
    const name =
      namespace ?? listed?.split(/[=,]/)[1] ?? (await this.#cluster.namespace({ name: 'probe' })).name;
    await eventually(async () => {
      if (!(await this.acknowledges(name)))
        throw new Error(`no answer in ${name}:\n${this.logs.slice(-4000)}`);
    });
  }

  /** Waits for a running replica to hold the Lease. */
  leader(): Promise<Replica> {
    return eventually(
      async () => {
        const holder = (await this.namespace.api.get('Lease', RELEASE)).spec?.holderIdentity;
        return this.replicas.find((replica) => replica.running && holder?.includes(replica.name)) ?? false;
      },
      { what: 'a holder of the Lease' },
    );
  }

  /** What the API server verifies a replica by, and the path that it calls. */
  async tls(): Promise<{ servername: string; ca: string; path: string }> {
    const { webhooks } = await this.#cluster.api.get('MutatingWebhookConfiguration', RELEASE);
    return {
      servername: `${RELEASE}.${this.namespace.name}.svc`,
      ca: atob(webhooks![0]!.clientConfig.caBundle!),
      path: webhooks![0]!.clientConfig.service!.path ?? '/',
    };
  }

  get logs(): string {
    return this.replicas.map((replica) => replica.logs).join('');
  }

  /** Summed over the running replicas. */
  async metric(name: string, labels?: Strings): Promise<number> {
    const values = await Promise.all(
      this.replicas.filter((r) => r.running).map((r) => r.metric(name, labels)),
    );
    return values.reduce((sum, value) => sum + value, 0);
  }

  /** Makes the API server's next call open a new TLS connection. */
  dropConnections(): void {
    this.#proxy?.dropConnections();
  }

  /** Has the Service call only this replica, or all of them again. */
  routeTo(replica?: Replica): void {
    this.#only = replica;
    this.dropConnections();
  }

  /** While false, the Service resets every connection, and the replicas run on. */
  setReachable(reachable: boolean): void {
    this.#reachable = reachable;
    if (!reachable) this.dropConnections();
  }

  /**
   * An outage of the webhook for one namespace, so that other tests can run beside it. The API server stops
   * calling for the length of `act`, which leaves the same objects behind as calls that fail open.
   */
  async duringOutage<T>(ns: TestNamespace, act: () => Promise<T>): Promise<T> {
    const { api } = this.#cluster;
    await (this.#skipsOutages ??= api.patch('MutatingWebhookConfiguration', RELEASE, [
      {
        op: 'add',
        path: '/webhooks/0/namespaceSelector/matchExpressions/-',
        value: { key: OUTAGE, operator: 'DoesNotExist' },
      },
    ]));
    const mark = async (value: string | null): Promise<void> => {
      await api.patch('Namespace', ns.name, { metadata: { labels: { [OUTAGE]: value } } });
      await eventually(async () => (await this.acknowledges(ns.name)) === (value === null));
    };
    await mark('true');
    try {
      return await act();
    } finally {
      await mark(null);
    }
  }

  async #pod(): Promise<{ container: V1Container; serviceAccount: string }> {
    const { spec } = (await this.namespace.api.get('Deployment', RELEASE)).spec!.template;
    return { container: spec!.containers[0]!, serviceAccount: spec!.serviceAccountName! };
  }

  async #launch(podName: string, lastFlags: string[]): Promise<Daemon> {
    const { plane } = this.#cluster;
    const { flags = [], env, apiServer } = this.#options;
    const { container, serviceAccount } = await this.#pod();
    const token = await plane.serviceAccountToken(this.namespace.name, serviceAccount);
    const quick = [...QUICK_FLAGS, ...(this.build === THIS_BUILD ? [SHORT_SOAK] : [])];
    const args = [this.build.program, ...(container.args ?? []), ...quick, ...flags, ...lastFlags];
    return plane.sandbox.start(toolPath('node'), args, {
      ...environmentOf(container, { 'metadata.name': podName, 'metadata.namespace': this.namespace.name }),
      KUBECONFIG: plane.writeKubeconfig({ token, ...apiServer }),
      ...env,
    });
  }
}

export async function installEvenkeel(cluster: Cluster, options: InstallOptions = {}): Promise<Installation> {
  const namespace = await cluster.namespace({ name: 'evenkeel-system', optIn: false });
  const installation = new Installation(cluster, namespace, options);
  await installation.upgrade();
  for (let count = 0; count < (options.replicas ?? 1); count++) await installation.addReplica();
  if (options.start ?? true) await installation.start();
  return installation;
}
