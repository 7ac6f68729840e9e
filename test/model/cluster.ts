// A cluster in memory, behind the harness of the cluster tests: the same client, the same simulated nodes.
import type { IncomingMessage } from 'node:http';
import { Api, Cluster, manifest, type Answer, type Call, type ControlPlane } from '../support/index.ts';
import { ApiServer } from './api-server.ts';
import { runControllers } from './controllers.ts';
import { delaysOf } from './delays.ts';
import { copy } from './fields.ts';
import { NODES } from './pods.ts';
import { Store } from './store.ts';

class MemoryApi extends Api {
  readonly #server: ApiServer;

  constructor(server: ApiServer, namespace?: string) {
    // It opens no connection, so it needs no agent.
    super({ server: '', ca: '', token: '' }, namespace, {} as never);
    this.#server = server;
  }

  override in(namespace: string | undefined): Api {
    return new MemoryApi(this.#server, namespace);
  }

  override async request<T>(method: string, path: string, call: Call = {}): Promise<Answer<T>> {
    const { body, warnings } = await this.#server.answer(onTheWire(method, path, call));
    return { object: copy(body) as T, warnings };
  }

  override async open(method: string, path: string, call: Call = {}): Promise<IncomingMessage> {
    return this.#server.watch(onTheWire(method, path, call)) as unknown as IncomingMessage;
  }
}

function onTheWire(method: string, path: string, { query, headers, body, signal }: Call) {
  return {
    method,
    path: `${path}?${new URLSearchParams(query)}`,
    headers,
    body: JSON.stringify(body),
    signal,
  };
}

export interface MemoryCluster {
  /** Its kubectl, Helm and control plane are absent. */
  cluster: Cluster;
  server: ApiServer;
  store: Store;
}

/** To be called within `inFakeTime`. With a seed its delays vary, and without one they are short and fixed. */
export async function startMemoryCluster(seed?: number): Promise<MemoryCluster> {
  const store = new Store();
  const delays = delaysOf(seed);
  const server = new ApiServer(store, delays);
  runControllers(store, delays, (pod) => server.reviewPod(pod));
  store.listeners.add(({ plural, after }) => {
    const metadata = { name: 'default', namespace: after?.metadata.name as string };
    if (plural === 'namespaces' && after) store.put({ ...manifest('ServiceAccount', 'default'), metadata });
  });
  const plane = { api: new MemoryApi(server), stop: () => Promise.resolve() };
  const cluster = new Cluster(plane as unknown as ControlPlane);
  for (const name of NODES) await cluster.nodes.add(name);
  return { cluster, server, store };
}
