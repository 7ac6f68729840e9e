import type { V1MutatingWebhook } from '@kubernetes/client-node';
import type { KubeClient } from '../kube/client.ts';
import { pathOf, RESOURCES } from '../kube/resources.ts';
import type { KubeObject } from '../model/objects.ts';

export interface WebhookConfiguration extends KubeObject {
  webhooks?: V1MutatingWebhook[];
}

export function webhookConfigurationPath(name?: string): string {
  return pathOf(RESOURCES.MutatingWebhookConfiguration, undefined, name);
}

const MANAGER = 'evenkeel';

/**
 * Sets the caBundle of each webhook, and its path if one is given, in one write. Says whether it had to. The
 * chart leaves both out, so an upgrade neither conflicts with them nor removes them.
 */
export async function injectClientConfig(
  client: KubeClient,
  configuration: WebhookConfiguration,
  { bundle, path }: { bundle: string; path?: string },
): Promise<boolean> {
  const { webhooks = [] } = configuration;
  const caBundle = Buffer.from(bundle).toString('base64');
  const isSet = webhooks.every(
    ({ clientConfig }) =>
      clientConfig.caBundle === caBundle && (path === undefined || clientConfig.service?.path === path),
  );
  const clientConfig = { caBundle, service: path === undefined ? undefined : { path } };
  const { metadata } = isSet
    ? configuration
    : await patch(client, configuration, { webhooks: webhooks.map(({ name }) => ({ name, clientConfig })) });
  // While we own the path, a server-side apply that names one is refused: Helm 4 could not roll back to 0.1.0.
  const others = metadata.managedFields?.filter(({ manager }) => manager !== MANAGER) ?? [];
  if (others.length > 0 && others.length !== metadata.managedFields?.length)
    await patch(client, { metadata }, { metadata: { managedFields: others } });
  return !isSet;
}

/** Fails with a 409 if anybody has written since it was read. */
async function patch(
  client: KubeClient,
  { metadata: { name, resourceVersion } }: KubeObject,
  changes: { metadata?: object; webhooks?: object[] },
): Promise<KubeObject> {
  const { body } = await client.request<KubeObject>('PATCH', webhookConfigurationPath(name), {
    contentType: 'application/strategic-merge-patch+json',
    query: { fieldManager: MANAGER },
    body: { ...changes, metadata: { ...changes.metadata, resourceVersion } },
  });
  return body;
}
