import { RecordStore } from '../kube/records.ts';
import { connect, type ConnectOptions } from './connect.ts';
import { findHomes, ifDenied } from '../inspect/serving.ts';
import { oneTarget, parseTarget } from './target.ts';
import { printable } from './terminal.ts';

export interface ForgetOptions extends ConnectOptions {
  evenkeelNamespace?: string;
}

export async function forget(words: string[], options: ForgetOptions): Promise<void> {
  const {
    kind: { id: kind },
    name,
  } = parseTarget(oneTarget(words));
  if (kind !== 'Job' && kind !== 'DaemonSet') {
    throw new Error(
      `a ${kind} has no record to forget. Name a pre-puller (daemonset/NAME) or a run-once Job (job/NAME)`,
    );
  }
  const { client, namespace } = connect(options);
  let home = options.evenkeelNamespace;
  if (home === undefined) {
    const homes = await findHomes(client, namespace).catch(ifDenied);
    const cause = homes
      ? 'the cluster has no webhook configuration of Evenkeel'
      : 'you may not list webhook configurations';
    home = homes?.[0]?.namespace;
    if (home === undefined)
      throw new Error(`cannot find Evenkeel's own namespace: ${cause}. Name it with --evenkeel-namespace`);
  }
  const store = new RecordStore(client, home);
  const subject = { kind, namespace, name } as const;
  const title = `${kind.toLowerCase()}/${name} in namespace ${namespace}`;
  if (!(await store.remove(subject))) throw new Error(`there is no record of ${title}`);
  console.log(
    printable(`Dropped the record ${store.locationOf(subject)}: ${title} runs when it is next created.`),
  );
}
