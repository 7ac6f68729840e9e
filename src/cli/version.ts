import { findInstallations, podOf, type Installation } from '../inspect/installation.ts';
import type { Lease } from '../kube/lease.ts';
import { pathOf, RESOURCES } from '../kube/resources.ts';
import { messageOf } from '../model/errors.ts';
import { VERSION, versionOfHolder } from '../model/version.ts';
import { connect, type ConnectOptions } from './connect.ts';
import { printData, type OutputOptions } from './output.ts';
import { printable } from './terminal.ts';

export interface VersionOptions extends ConnectOptions, OutputOptions {
  client?: boolean;
}

interface Server {
  namespace: string;
  name: string;
  /** What the replica that leads says of itself. An image's tag may be anything. */
  version?: string;
  image?: string;
}

/** As with kubectl, the client's version is printed even where the cluster cannot be asked. */
export async function version(options: VersionOptions): Promise<void> {
  let servers: Server[] | undefined;
  try {
    if (!options.client) servers = await serversOf(options);
  } catch (error) {
    throw new Error(`cannot tell the server's version: ${messageOf(error)}`);
  } finally {
    if (options.output === 'text') console.log(versionText(servers));
    else printData({ client: VERSION, servers }, options.output);
  }
}

async function serversOf(options: ConnectOptions): Promise<Server[]> {
  return Promise.all((await findInstallations(connect(options).client, options.namespace)).map(serverOf));
}

async function serverOf(installation: Installation): Promise<Server> {
  const { client, namespace, name } = installation;
  const [lease, pod] = await Promise.all([
    client.get<Lease>(pathOf(RESOURCES.Lease, namespace, name)),
    podOf(installation),
  ]);
  const running = versionOfHolder(lease?.spec?.holderIdentity, lease?.metadata.annotations);
  return { namespace, name, version: running, image: pod?.containers[0]?.image };
}

function versionText(servers: Server[] | undefined): string {
  const lines = servers?.map(
    ({ namespace, name, version: running = 'unknown', image = 'unknown' }) =>
      `Server: ${running} (${namespace}/${name}, image ${image})`,
  );
  return [`Client: ${VERSION}`, ...(lines?.length === 0 ? ['Server: not installed'] : (lines ?? []))]
    .map(printable)
    .join('\n');
}
