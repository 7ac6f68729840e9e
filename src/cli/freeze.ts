import { findInstallations } from '../inspect/installation.ts';
import { ifDenied } from '../inspect/serving.ts';
import type { KubeClient } from '../kube/client.ts';
import { pathOf, RESOURCES } from '../kube/resources.ts';
import {
  freezeAnnotations,
  FROZEN_REASON,
  FROZEN_UNTIL,
  MAX_FREEZE_REASON,
  readFreeze,
} from '../model/freeze.ts';
import { ENABLED } from '../model/names.ts';
import type { KubeObject } from '../model/objects.ts';
import { printTime } from '../model/time.ts';
import { connect, type ConnectOptions } from './connect.ts';
import { freezeEnd, type FreezeLength } from './freeze-end.ts';
import { printable, warn } from './terminal.ts';

export interface ThawOptions extends ConnectOptions {
  allNamespaces?: boolean;
}

export interface FreezeOptions extends ThawOptions, FreezeLength {
  reason?: string;
}

export async function freeze(options: FreezeOptions): Promise<void> {
  const until = printTime(freezeEnd(options, Date.now()));
  const reason = options.reason?.trim() || null;
  if (reason && reason.length > MAX_FREEZE_REASON) {
    throw new Error(`--reason is too long: use at most ${MAX_FREEZE_REASON} characters`);
  }
  const { client, namespace } = connect(options);
  const homes = await homesOf(client, options);
  for (const name of options.allNamespaces ? homes : [namespace]) {
    const { metadata } = await annotate(client, name, { [FROZEN_UNTIL]: until, [FROZEN_REASON]: reason });
    const everywhere = homes.includes(name);
    const [where, flag] = everywhere ? ['any namespace', '-A'] : [`namespace ${name}`, `-n ${name}`];
    console.log(
      printable(
        `Evenkeel starts no restarts in ${where} until ${until}. To end this early, run: evenkeel thaw ${flag}`,
      ),
    );
    if (!everywhere && metadata.labels?.[ENABLED] !== 'true') {
      warn(`namespace ${name} has not opted in, so Evenkeel restarts nothing there in any case`);
    }
  }
}

export async function thaw(options: ThawOptions): Promise<void> {
  const { client, namespace } = connect(options);
  const homes = await homesOf(client, options);
  for (const name of options.allNamespaces ? homes : [namespace]) {
    const { metadata } = await annotate(client, name, { [FROZEN_UNTIL]: null, [FROZEN_REASON]: null });
    for (const mistyped of freezeAnnotations(metadata.annotations))
      await annotate(client, name, { [mistyped]: null });
    const what = homes.includes(name) ? 'the whole cluster' : `namespace ${name}`;
    console.log(printable(`There is now no freeze on ${what}.`));
  }
  // The two kinds of freeze are often set by different people, so ending one leaves the other.
  const namespaces = await client.list<KubeObject>(pathOf(RESOURCES.Namespace)).catch(ifDenied);
  for (const { metadata } of namespaces ?? []) {
    const { name = '', annotations } = metadata;
    if (!readFreeze(annotations, Date.now())) continue;
    if (homes.includes(name)) warn('the whole cluster is still frozen. To end that, run: evenkeel thaw -A');
    else if (options.allNamespaces)
      warn(`namespace ${name} has a freeze of its own. To end that, run: evenkeel thaw -n ${name}`);
  }
}

/** The namespaces in which Evenkeel runs. Only -A cannot do without them. */
async function homesOf(client: KubeClient, { allNamespaces }: ThawOptions): Promise<string[]> {
  const found = await findInstallations(client).catch(ifDenied);
  if (allNamespaces && !found?.length) {
    const cause = found ? 'Evenkeel is not installed' : 'you may not list webhook configurations';
    throw new Error(`cannot find Evenkeel's own namespace: ${cause}. Name it with -n in place of -A`);
  }
  return [...new Set(found?.map(({ namespace }) => namespace))];
}

async function annotate(
  client: KubeClient,
  name: string,
  annotations: Record<string, string | null>,
): Promise<KubeObject> {
  const path = pathOf(RESOURCES.Namespace, undefined, name);
  return (await client.request<KubeObject>('PATCH', path, { body: { metadata: { annotations } } })).body;
}
