import { KubeClient } from '../kube/client.ts';
import { loadKubeConfig, type ClusterOptions } from '../kube/kubeconfig.ts';
import { httpsTransport } from '../kube/transport.ts';

export interface ConnectOptions extends ClusterOptions {
  namespace?: string;
  /** In milliseconds. 0 is no limit. */
  requestTimeout?: number;
}

export interface Connection {
  client: KubeClient;
  namespace: string;
}

/** A timer that is set for longer goes off at once. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** A credential plugin may ask the user to log in, and must do so once for a command. */
const connections = new WeakMap<ConnectOptions, Connection>();

/** The cluster and the namespace that kubectl would choose. */
export function connect(options: ConnectOptions): Connection {
  const connection = connections.get(options) ?? open(options);
  connections.set(options, connection);
  return connection;
}

function open(options: ConnectOptions): Connection {
  const config = loadKubeConfig(options);
  const context = config.getContextObject(config.getCurrentContext());
  const send = httpsTransport(config, 'evenkeel-cli');
  const limitOf = (usual: number): number =>
    Math.min((options.requestTimeout ?? usual) || Infinity, LONGEST_TIMER_MS);
  return {
    client: new KubeClient((call) => send({ ...call, timeoutMs: limitOf(call.timeoutMs) })),
    namespace: options.namespace || context?.namespace || 'default',
  };
}
