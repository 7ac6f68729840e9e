// The real webhook in this process, over facts that a test makes up.
import { onTestFinished } from 'vitest';
import { admitter, type AdmitterOptions } from '../../src/admission/admit.ts';
import { WebhookServer, type WebhookServerOptions } from '../../src/admission/server.ts';
import { digestKey } from '../../src/model/digest.ts';
import type { FactReader } from '../../src/model/facts.ts';
import { installationSettings } from '../../src/model/settings.ts';
import { Metrics } from '../../src/telemetry/metrics.ts';
import { keptLog } from './kept-log.ts';
import { listenLocally, LOCAL_PAIR } from './local-tls.ts';

export interface LocalWebhookOptions {
  facts?: Partial<FactReader>;
  admitter?: Partial<AdmitterOptions>;
  server?: Partial<WebhookServerOptions>;
}

const key = digestKey(Buffer.alloc(32, 1));

/** Every namespace is opted in, and every source exists. */
const FACTS: FactReader = {
  readsSecrets: true,
  namespace: (name) => Promise.resolve({ metadata: { name, uid: 'namespace-1' } }),
  source: (_namespace, { name }) => Promise.resolve({ metadata: { name }, data: { a: '1' } }),
  sourceNames: () => Promise.resolve([]),
  releaseMembers: () => Promise.resolve([]),
  labelReaders: () => Promise.resolve([]),
  sourceMetadata: (_namespace, { name }) => Promise.resolve({ name }),
  release: () => Promise.resolve(undefined),
  fate: () => Promise.resolve('stands'),
  daemonSet: () => Promise.resolve(undefined),
  nodes: () => Promise.resolve([]),
  record: () => Promise.resolve({ location: 'evenkeel-system/record' }),
};

export async function localWebhook(options: LocalWebhookOptions = {}) {
  const [log, metrics] = [keptLog(), new Metrics()];
  const admit = admitter({
    reader: { ...FACTS, ...options.facts },
    installation: installationSettings(),
    key: () => key,
    deadlineMs: 60_000,
    log,
    metrics,
    ...options.admitter,
  });
  const answers = (path: string) => Promise.resolve(path === '/mutate');
  const webhook = new WebhookServer({ admit, answers, log, senderTimeoutMs: 60_000, ...options.server });
  webhook.useCertificate(LOCAL_PAIR);
  const target = { host: '127.0.0.1', port: await listenLocally(webhook.server), ca: LOCAL_PAIR.cert };
  onTestFinished(() => webhook.close(0));
  return { webhook, target, log, metrics };
}
