// A managed cluster's API server shows no client certificate, so it proves who it is by calling a path that
// nobody else knows. This chooses the path that the webhook configuration is to name.
import { createHmac } from 'node:crypto';
import type { V1MutatingWebhook, V1Pod, V1Service } from '@kubernetes/client-node';
import { pathOf, RESOURCES } from '../kube/resources.ts';
import { messageOf } from '../model/errors.ts';
import type { Log } from '../telemetry/log.ts';
import type { WebhookConfiguration } from './ca-bundle.ts';
import { keyInSecret } from './digest-key.ts';
import { readSecret, type SecretLocation } from './own-secret.ts';

/** The only path that 0.1.0 answers, and the chart's where nobody provides a secret one. */
const PUBLIC_PATH = '/mutate';
/** The chart's annotation on a configuration whose path it leaves to Evenkeel. A rollback takes it away. */
const PATH_SOURCE = 'evenkeel.dev/path';
const RECHECK_MS = 1000;

export function pathIn({ clientConfig: { url, service } }: V1MutatingWebhook): string {
  return url === undefined ? (service?.path ?? '/') : new URL(url).pathname;
}

export function isPublic(path: string): boolean {
  return path === '/' || path === PUBLIC_PATH;
}

function leavesPathToUs({ metadata }: WebhookConfiguration): boolean {
  return metadata.annotations?.[PATH_SOURCE] === 'generated';
}

interface PathChoice {
  /** Undefined leaves the configuration's path as it is. */
  path?: string;
  /** When to choose again, if no change to the configuration or the key comes first. */
  againAt: number;
}

/** `name` is the installation's. */
export interface PathOptions extends SecretLocation {
  /** Resolves once the digest key, which the path is derived from, has been stored. */
  keyed: Promise<unknown>;
  leads: () => boolean;
  log: Log;
}

/**
 * A replica of 0.1.0 would refuse the secret path, and each review that reached it would fail open. So the
 * first move to that path waits until Evenkeel's own rollout has ended, and the Lease is in new hands.
 */
export function pathChooser(options: PathOptions): (found: WebhookConfiguration) => Promise<PathChoice> {
  const { client, namespace, name, log } = options;
  let wasSecret = false;

  async function choose(configuration: WebhookConfiguration): Promise<PathChoice> {
    const named = (configuration.webhooks ?? []).map(pathIn);
    wasSecret = leavesPathToUs(configuration) && (wasSecret || !named.every(isPublic));
    if (!leavesPathToUs(configuration)) return { againAt: Infinity };
    if (!wasSecret && ((named.includes(PUBLIC_PATH) && !options.leads()) || (await isRollingOut(options))))
      return { path: PUBLIC_PATH, againAt: Date.now() + RECHECK_MS };

    await options.keyed;
    // Read live and after the configuration, so that a path from an older key never replaces a newer one.
    const data = (await readSecret({ client, namespace, name: `${name}-key` }))?.data;
    const key = keyInSecret(data) && data?.key;
    const mac = key && createHmac('sha256', Buffer.from(key, 'base64')).update('webhook path').digest('hex');
    return { path: mac ? `/${mac.slice(0, 32)}` : undefined, againAt: Infinity };
  }

  // The certificate is kept in the same step, and must not wait for this.
  return (configuration) =>
    choose(configuration).catch((error: unknown) => {
      log.warn({ error: messageOf(error) }, 'cannot choose the secret path');
      return { againAt: Date.now() + 10 * RECHECK_MS };
    });
}

/** Whether the pods behind the Service come from more than one template, while any of them can be called. */
async function isRollingOut({ client, namespace, name }: SecretLocation): Promise<boolean> {
  const service = await client.get<V1Service>(pathOf(RESOURCES.Service, namespace, name));
  const labels = Object.entries(service?.spec?.selector ?? {}).map(([label, value]) => `${label}=${value}`);
  if (labels.length === 0) return false;
  const query = {
    labelSelector: labels.join(),
    fieldSelector: 'status.phase!=Failed,status.phase!=Succeeded',
  };
  const listed = await client.list<V1Pod>(pathOf(RESOURCES.Pod, namespace), { query });
  // A pod's deletionTimestamp is the end of its grace period. On a lost node it can stay long after that.
  const pods = listed.filter(
    ({ metadata }) => !(Date.parse(String(metadata?.deletionTimestamp)) < Date.now()),
  );
  const templates = new Set(pods.map(({ metadata }) => metadata?.labels?.['pod-template-hash']));
  return templates.size > 1 && pods.some(({ status }) => status?.phase === 'Running');
}
