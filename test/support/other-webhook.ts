import { json } from 'node:stream/consumers';
import type { V1Deployment } from '@kubernetes/client-node';
import { onTestFinished } from 'vitest';
import { deploymentWebhook } from './builders.ts';
import type { Cluster } from './cluster.ts';
import { serveLocally } from './local-tls.ts';

/**
 * Somebody else's webhook, until the test ends. It is called for the Deployments whose label `webhook` has its
 * name, and gives a JSON patch. The API server calls webhooks in the order of their names.
 */
export async function installOtherWebhook(
  cluster: Cluster,
  name: string,
  review: (object: V1Deployment) => object[] | Promise<object[]>,
  reinvocationPolicy = 'Never',
): Promise<void> {
  const local = await serveLocally((incoming, outgoing) => {
    const answered = json(incoming).then(async (body) => {
      const { request, ...envelope } = body as { request: { uid: string; object: V1Deployment } };
      const patch = btoa(JSON.stringify(await review(request.object)));
      const response = { uid: request.uid, allowed: true, patchType: 'JSONPatch', patch };
      outgoing
        .writeHead(200, { 'content-type': 'application/json' })
        .end(JSON.stringify({ ...envelope, response }));
    });
    // The end of the test can cut a request short.
    answered.catch(() => outgoing.destroy());
  });
  await cluster.api.create(
    deploymentWebhook(name, {
      name: 'other.example.com',
      clientConfig: { url: local.server, caBundle: btoa(local.ca) },
      reinvocationPolicy,
      objectSelector: { matchLabels: { webhook: name } },
    }),
  );
  onTestFinished(async () => {
    await cluster.api.delete('MutatingWebhookConfiguration', name);
    local.close();
  });
}
