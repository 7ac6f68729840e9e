import { pause } from '../kube/backoff.ts';
import { RESOURCES } from '../kube/resources.ts';
import type { Strings } from '../model/objects.ts';
import { injectClientConfig, webhookConfigurationPath, type WebhookConfiguration } from './ca-bundle.ts';
import { converge } from './converge.ts';
import { readSecret, storeSecret } from './own-secret.ts';
import {
  caBundleOf,
  nextRenewal,
  parseCertificates,
  printCertificates,
  renew,
  type Certificates,
} from './renewal.ts';
import { pathChooser, type PathOptions } from './webhook-path.ts';
import { servingCertificate, type ServingCertificate } from './x509.ts';

/** `name` is the installation's: that of its Service and its webhook configuration. */
export interface SelfMadeOptions extends PathOptions {
  certLifetimeMs: number;
  caLifetimeMs: number;
  signal: AbortSignal;
  onChange: (certificate: ServingCertificate) => void;
}

/** How long a new CA is in the caBundle before it is used, so that every API server has seen it. */
const TRUST_LEAD_MS = 60_000;
/** The same for a replica that has nothing to serve meanwhile. */
const FIRST_TRUST_LEAD_MS = 200;

/** Keeps a CA and a serving certificate in the Secret `NAME-tls`, and the CA and the path in the webhooks. */
export function keepSelfMadeCertificate(options: SelfMadeOptions): void {
  const { client, namespace, name, certLifetimeMs, caLifetimeMs, log, signal } = options;
  const secret = { client, namespace, name: `${name}-tls` };
  const host = `${name}.${namespace}`;
  const dnsNames = [`${host}.svc`, `${host}.svc.cluster.local`, host, name];
  const policy = { dnsNames, certLifetimeMs, caLifetimeMs };
  const leadMs = Math.min(TRUST_LEAD_MS, certLifetimeMs / 10, caLifetimeMs / 10);
  const choosePath = pathChooser(options);
  let known: Certificates | undefined;
  let served: Certificates | undefined;
  let trusted: { authority: string; since: number } | undefined;

  /** A Secret that is gone or garbled is put back from memory, so that the CA need not change. */
  async function store(): Promise<Certificates> {
    const stored = await readSecret(secret);
    const found = parseCertificates(recode(stored?.data ?? {}, 'base64', 'utf8'));
    const certificates = await renew(found ?? known, policy, Date.now(), served?.authority.cert);
    if (await storeSecret(secret, stored, recode(printCertificates(certificates), 'utf8', 'base64'))) {
      if (found || !(stored || known)) log.info({ secret: secret.name }, 'certificates stored');
      else log.warn({ secret: secret.name }, 'the certificate Secret was deleted or garbled: repaired');
    }
    return (known = certificates);
  }

  /** Returns when to try again, if the CA is too new to be relied on. */
  function serve(certificates: Certificates): number {
    const authority = certificates.authority.cert;
    if (trusted?.authority !== authority) trusted = { authority, since: Date.now() };
    if (served?.serving.cert === certificates.serving.cert) return Infinity;
    const usableAt = trusted.since + leadMs;
    if (served && served.authority.cert !== authority && Date.now() < usableAt) return usableAt;
    options.onChange(servingCertificate(certificates.serving));
    served = certificates;
    return Infinity;
  }

  async function step(): Promise<number> {
    // Read before the Secret and patched at this version, so that an older bundle never replaces a newer.
    const configuration = await client.get<WebhookConfiguration>(webhookConfigurationPath(name));
    const certificates = await store();
    // Helm creates the configuration last, and the watch brings us back when it does.
    const { path, againAt } = configuration ? await choosePath(configuration) : { againAt: Infinity };
    const bundle = caBundleOf(certificates);
    if (configuration && (await injectClientConfig(client, configuration, { bundle, path }))) {
      log.info({ configuration: name }, 'caBundle and path injected');
      if (!served) await pause(FIRST_TRUST_LEAD_MS, signal);
    }
    return Math.min(serve(certificates), nextRenewal(certificates, policy), againAt);
  }

  const watched = [
    { resource: RESOURCES.Secret, namespace, name: secret.name },
    { resource: RESOURCES.Secret, namespace, name: `${name}-key` },
    { resource: RESOURCES.MutatingWebhookConfiguration, name },
  ];
  void converge({ client, log, signal, subject: 'the certificate', watched, step });
}

function recode(files: Strings, from: BufferEncoding, to: BufferEncoding): Strings {
  return Object.fromEntries(
    Object.entries(files).map(([file, text]) => [file, Buffer.from(text, from).toString(to)]),
  );
}
