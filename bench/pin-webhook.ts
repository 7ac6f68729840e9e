// The reads that pinning a pod takes, and nothing else: its ReplicaSet and its Deployment, and then each copy.
// COPIES has the names of those.
import type { V1Pod } from '@kubernetes/client-node';
import { read, serve } from './plain-webhook.ts';

const copies = process.env.COPIES!.split(',');

serve<V1Pod>(async ({ namespace, object: { metadata } }) => {
  const revision = metadata!.ownerReferences![0]!.name;
  const owners = [`replicasets/${revision}`, `deployments/${revision.slice(0, revision.lastIndexOf('-'))}`];
  const parsed = async (path: string): Promise<unknown> => JSON.parse(await read(path));
  await Promise.all(owners.map((owner) => parsed(`/apis/apps/v1/namespaces/${namespace}/${owner}`)));
  await Promise.all(copies.map((name) => parsed(`/api/v1/namespaces/${namespace}/configmaps/${name}`)));
  const value = copies.map((name) => ({ configMapRef: { name } }));
  return [{ op: 'add', path: '/spec/containers/0/envFrom', value }];
});
