import { openNamespace } from '../inspect/live-namespace.ts';
import type { KubeClient } from '../kube/client.ts';
import { pathOf } from '../kube/resources.ts';
import type { Workload } from '../model/objects.ts';
import { kindNamed, kindsOf, WORKLOAD_KINDS, workloadTitle } from '../workloads/index.ts';
import type { WorkloadKind } from '../workloads/kind.ts';
import { normalise } from '../workloads/normal-form.ts';
import { connect, type ConnectOptions } from './connect.ts';
import { parseTarget } from './target.ts';

export interface Target {
  client: KubeClient;
  namespace: string;
  kind: WorkloadKind;
  title: string;
  /** As the API server has it, and in its normal form. */
  stored: Workload;
  workload: Workload;
}

/** The workload that `KIND/NAME` names. */
export async function findTarget(text: string, options: ConnectOptions): Promise<Target> {
  const { kind, name } = parseTarget(text, await kindsFor(text, options));
  const { client, namespace } = connect(options);
  const title = workloadTitle(kind, { metadata: { name } });
  const stored = await client.get<Workload>(pathOf(kind, namespace, name));
  if (!stored) throw new Error(`there is no ${title} in namespace ${namespace}`);
  return { client, namespace, kind, title, stored, workload: normalise(kind, stored) };
}

/** The kinds among which to look for `KIND` or `KIND/NAME`. */
export async function kindsFor(text: string, options: ConnectOptions): Promise<WorkloadKind[]> {
  const isBuiltIn = kindNamed(text.split('/')[0] ?? '') !== undefined;
  // If the cluster cannot be asked for its other kinds, the spelling is the more useful error.
  return isBuiltIn ? WORKLOAD_KINDS : installedKinds(options).catch(() => WORKLOAD_KINDS);
}

export async function installedKinds(options: ConnectOptions): Promise<WorkloadKind[]> {
  const { client, namespace } = connect(options);
  return kindsOf((await openNamespace(client, namespace)).installation);
}
