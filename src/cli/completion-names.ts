// The names that completion takes from the kubeconfig and the cluster.
import { readKubeconfigs } from '../kube/kubeconfig.ts';
import { pathOf, RESOURCES } from '../kube/resources.ts';
import type { KubeObject } from '../model/objects.ts';
import type { Resource } from '../model/resource.ts';
import { SOURCE_TYPES, sourceTypeNamed } from '../sources/index.ts';
import { kindNamed, WORKLOAD_KINDS } from '../workloads/index.ts';
import { connect, type ConnectOptions } from './connect.ts';
import { kindsFor } from './find-target.ts';

export interface Question {
  about: 'contexts' | 'namespaces' | 'objects';
  /** What there is of the word so far. */
  typed: string;
  options: ConnectOptions;
  /** The command's first argument, if that is complete. */
  kind?: string;
}

/** Somebody is waiting at a prompt. */
const PATIENCE_MS = 3000;

export async function namesFor({ about, typed, options: given, kind }: Question): Promise<string[]> {
  const options = { requestTimeout: PATIENCE_MS, ...given };
  if (about === 'contexts') return [...readKubeconfigs(options).contexts.keys()];
  if (about === 'namespaces') return list(RESOURCES.Namespace, undefined, options);
  if (kind !== undefined && !kind.includes('/')) return namesOf(kind, options);
  const [spelled = '', name] = typed.split('/');
  if (name !== undefined) return (await namesOf(spelled, options)).map((each) => `${spelled}/${each}`);
  const kinds = [
    ...WORKLOAD_KINDS.map(({ id }) => id.toLowerCase()),
    ...SOURCE_TYPES.map((type) => type.name),
  ];
  return kinds.map((each) => `${each}/`);
}

async function namesOf(spelled: string, options: ConnectOptions): Promise<string[]> {
  const resource = sourceTypeNamed(spelled) ?? kindNamed(spelled, await kindsFor(spelled, options));
  return resource ? list(resource, connect(options).namespace, options) : [];
}

async function list(
  resource: Resource,
  namespace: string | undefined,
  options: ConnectOptions,
): Promise<string[]> {
  const request = { metadataOnly: true, query: { limit: '500' } };
  const objects = await connect(options).client.list<KubeObject>(pathOf(resource, namespace), request);
  return objects.map(({ metadata }) => metadata.name ?? '');
}
