// The least that recording a Deployment's config can cost: one read of each source, and one annotation.
import { hash } from 'node:crypto';
import type { V1Deployment } from '@kubernetes/client-node';
import { read, serve } from './plain-webhook.ts';

serve<V1Deployment>(async ({ namespace, object }) => {
  const { template } = object.spec!;
  const digests = await Promise.all(
    (template.spec?.containers[0]?.envFrom ?? []).map(async ({ configMapRef, secretRef }) => {
      const source = configMapRef ? `configmaps/${configMapRef.name}` : `secrets/${secretRef?.name}`;
      return hash('sha256', await read(`/api/v1/namespaces/${namespace}/${source}`));
    }),
  );
  const recorded = [hash('sha256', JSON.stringify(template)), ...digests].join();
  const value = { ...object.metadata?.annotations, 'bench.evenkeel.dev/digests': recorded };
  return [{ op: 'add', path: '/metadata/annotations', value }];
});
