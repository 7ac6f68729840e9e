import { generateKeyPairSync, randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { claimAddressBlock, type AddressBlock } from './address-block.ts';
import { Api, type Credentials } from './api.ts';
import { eventually } from './eventually.ts';
import { pathOf } from './kinds.ts';
import { Sandbox, type Daemon } from './sandbox.ts';
import { toolPath } from './tools.ts';

const CONTROLLERS = [
  'deployment',
  'replicaset',
  'statefulset',
  'daemonset',
  'job',
  'cronjob',
  'ttl-after-finished',
  'garbagecollector',
  'namespace',
  'serviceaccount',
  'root-ca-cert-publisher',
];

/** Trades memory for processor time. */
const LESS_GC = { GOGC: '400' };

export interface ControlPlaneOptions {
  /** Appended to the API server's flags, such as `--admission-control-config-file=...`. */
  apiServerFlags?: string[];
  moreControllers?: string[];
}

/** A real etcd, kube-apiserver and kube-controller-manager on loopback. */
export class ControlPlane {
  readonly sandbox = new Sandbox();
  readonly addresses: AddressBlock;
  /** The next three are the administrator's. */
  credentials!: Credentials;
  api!: Api;
  kubeconfig!: string;
  #apiServerFlags: string[] = [];
  readonly #controllers = [...CONTROLLERS];
  #apiServer!: Daemon;
  #etcd!: Daemon;
  #etcdUrls!: { client: string; peer: string };
  #controllerManager: Daemon | undefined;

  private constructor(addresses: AddressBlock) {
    this.addresses = addresses;
  }

  static async start(options: ControlPlaneOptions = {}): Promise<ControlPlane> {
    const plane = new ControlPlane(await claimAddressBlock());
    try {
      await plane.#boot(options);
      return plane;
    } catch (error) {
      await plane.stop();
      throw error;
    }
  }

  async stop(): Promise<void> {
    await this.sandbox.dispose();
    this.addresses.release();
  }

  /** Kills it, as a crash would. etcd keeps the data. */
  async stopApiServer(): Promise<void> {
    await this.#apiServer.end();
    this.api.disconnect();
  }

  /** On the same port, with the same certificate. */
  async startApiServer(extraFlags: string[] = []): Promise<void> {
    this.#spawnApiServer(extraFlags);
    await this.#startControllersOnceReady();
  }

  async restartApiServer(extraFlags?: string[]): Promise<void> {
    await this.stopApiServer();
    await this.startApiServer(extraFlags);
  }

  /** Gives the path of a snapshot of etcd. */
  async backUpEtcd(): Promise<string> {
    const snapshot = this.sandbox.newPath('snapshot.db');
    await this.#etcdctl(`--endpoints=${this.#etcdUrls.client}`, 'snapshot', 'save', snapshot);
    return snapshot;
  }

  /** Takes the cluster back to the snapshot, resource versions included. */
  async restoreEtcd(snapshot: string): Promise<void> {
    await this.stopApiServer();
    await this.#etcd.end();
    const dataDir = this.sandbox.newPath('etcd');
    await this.#etcdctl('snapshot', 'restore', snapshot, ...this.#etcdMember(dataDir));
    this.#spawnEtcd(dataDir);
    await this.startApiServer();
  }

  /** Freezes it: connections stay open, and nothing answers. */
  pauseApiServer(): void {
    this.#apiServer.signal('SIGSTOP');
  }

  resumeApiServer(): void {
    this.#apiServer.signal('SIGCONT');
  }

  get apiServerLog(): string {
    return this.#apiServer.output;
  }

  /** Writes the administrator's kubeconfig with another token, or the address of a proxy. */
  writeKubeconfig(overrides: Partial<Credentials> = {}): string {
    const { server, ca, token } = { ...this.credentials, ...overrides };
    const name = 'local';
    const config = {
      apiVersion: 'v1',
      kind: 'Config',
      clusters: [{ name, cluster: { server, 'certificate-authority-data': btoa(ca) } }],
      users: [{ name, user: { token } }],
      contexts: [{ name, context: { cluster: name, user: name } }],
      'current-context': name,
    };
    return this.sandbox.write('kubeconfig', JSON.stringify(config));
  }

  async serviceAccountToken(namespace: string, name: string): Promise<string> {
    const { object } = await this.api.request<{ status: { token: string } }>(
      'POST',
      `${pathOf('ServiceAccount', namespace, name)}/token`,
      { body: { spec: { expirationSeconds: 7 * 86_400 } } },
    );
    return object.status.token;
  }

  async #boot({ apiServerFlags = [], moreControllers = [] }: ControlPlaneOptions): Promise<void> {
    this.#controllers.push(...moreControllers);
    const { sandbox, addresses } = this;
    const etcdUrl = `http://127.0.0.1:${await addresses.freePort()}`;
    this.#etcdUrls = { client: etcdUrl, peer: `http://127.0.0.1:${await addresses.freePort()}` };
    this.#spawnEtcd(sandbox.newPath('etcd'));

    const port = await addresses.freePort();
    const token = randomUUID();
    const certDir = sandbox.newPath('certs');
    const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
    const keyFile = sandbox.write(
      'tokens.key',
      privateKey.export({ type: 'sec1', format: 'pem' }).toString(),
    );
    this.#apiServerFlags = [
      `--etcd-servers=${etcdUrl}`,
      '--bind-address=127.0.0.1',
      '--advertise-address=127.0.0.1',
      `--secure-port=${port}`,
      '--endpoint-reconciler-type=none',
      `--cert-dir=${certDir}`,
      `--token-auth-file=${sandbox.write('tokens.csv', `${token},admin,admin,system:masters\n`)}`,
      '--authorization-mode=RBAC',
      '--service-account-issuer=https://kubernetes.default.svc',
      `--service-account-key-file=${keyFile}`,
      `--service-account-signing-key-file=${keyFile}`,
      `--service-cluster-ip-range=${addresses.serviceRange}`,
      '--allow-privileged',
      // No controller runs here that would lift the taints and finalizers that these two add.
      '--disable-admission-plugins=TaintNodesByCondition,StorageObjectInUseProtection',
      // etcd 3.4 stalls streaming lists. Refused, clients fall back to a list and a watch.
      '--feature-gates=WatchList=false',
      ...apiServerFlags,
    ];
    this.#spawnApiServer([]);

    const ca = await eventually(() => {
      this.#etcd.assertRunning();
      this.#apiServer.assertRunning();
      // The key is written after the certificate.
      readFileSync(join(certDir, 'apiserver.key'));
      return readFileSync(join(certDir, 'apiserver.crt'), 'utf8');
    });
    this.credentials = { server: `https://127.0.0.1:${port}`, ca, token };
    this.api = new Api(this.credentials);
    this.kubeconfig = this.writeKubeconfig();
    await this.#startControllersOnceReady();
  }

  #etcdMember(dataDir: string): string[] {
    const { peer } = this.#etcdUrls;
    return [
      `--data-dir=${dataDir}`,
      `--initial-advertise-peer-urls=${peer}`,
      `--initial-cluster=default=${peer}`,
    ];
  }

  #spawnEtcd(dataDir: string): void {
    const { client, peer } = this.#etcdUrls;
    this.#etcd = this.sandbox.start(
      toolPath('etcd'),
      [
        ...this.#etcdMember(dataDir),
        '--unsafe-no-fsync',
        `--listen-client-urls=${client}`,
        `--advertise-client-urls=${client}`,
        `--listen-peer-urls=${peer}`,
        // A lone member still waits out one election.
        '--heartbeat-interval=20',
        '--election-timeout=100',
      ],
      LESS_GC,
    );
  }

  async #etcdctl(...args: string[]): Promise<void> {
    await this.sandbox.run(join(dirname(toolPath('etcd')), 'etcdctl'), args);
  }

  #spawnApiServer(extraFlags: string[]): void {
    this.#apiServer = this.sandbox.start(
      toolPath('kube-apiserver'),
      [...this.#apiServerFlags, ...extraFlags],
      LESS_GC,
    );
  }

  /** One that outlived the API server is replaced, since its watches back off for up to half a minute. */
  async #startControllersOnceReady(): Promise<void> {
    await this.#controllerManager?.end();
    await eventually(
      () => {
        this.#apiServer.assertRunning();
        return this.api.request('GET', '/readyz');
      },
      { what: 'the API server', timeoutMs: 180_000 },
    );
    this.#controllerManager = this.sandbox.start(
      toolPath('kube-controller-manager'),
      [
        `--kubeconfig=${this.kubeconfig}`,
        '--secure-port=0',
        '--leader-elect=false',
        `--controllers=${this.#controllers.join(',')}`,
        '--kube-api-qps=500',
        '--kube-api-burst=1000',
      ],
      LESS_GC,
    );
  }
}
