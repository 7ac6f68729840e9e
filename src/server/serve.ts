// Gives the webhook and the controller their ports, certificate and Lease, and takes them apart on SIGTERM.
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import type { Server } from 'node:http';
import { hostname } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { WebhookServer } from '../admission/server.ts';
import type { WebhookConfiguration } from '../certs/ca-bundle.ts';
import { keepMountedCertificate } from '../certs/mounted.ts';
import { NamedPaths } from '../certs/named-paths.ts';
import { keepSelfMadeCertificate } from '../certs/self-made.ts';
import { KubeClient } from '../kube/client.ts';
import { loadKubeConfig } from '../kube/kubeconfig.ts';
import { elect, type Term } from '../kube/lease.ts';
import { Reflector } from '../kube/reflector.ts';
import { RESOURCES } from '../kube/resources.ts';
import { podCalls } from '../kube/pod-calls.ts';
import { httpsTransport, type Transport } from '../kube/transport.ts';
import { messageOf } from '../model/errors.ts';
import { installationSettings } from '../model/settings.ts';
import { healthServer } from '../telemetry/health.ts';
import { createLog, failureOf, type Log } from '../telemetry/log.ts';
import { Metrics } from '../telemetry/metrics.ts';
import { ownAccount } from './account.ts';
import { assemble } from './assemble.ts';
import { checkFlags, readClientCa } from './flag-checks.ts';
import type { ServeOptions } from './flags.ts';

/**
 * V8 would let the heap grow to four times what is live, widen the room for new objects in each burst, and wake
 * other threads to collect that small room. NODE_OPTIONS takes none of these flags.
 */
const HEAP_FLAGS = ['--heap-growing-percent=30', '--semi-space-growth-factor=1', '--no-parallel-scavenge'];

export async function serve(flags: ServeOptions): Promise<void> {
  checkFlags(flags);
  for (const flag of HEAP_FLAGS) setFlagsFromString(flag);
  const { namespace: home, name, tlsCertFile: certFile, tlsKeyFile: keyFile, clientCaFile } = flags;
  // A setting that cannot be read is reported before any other fault.
  installationSettings(flags);
  const clients = clientCaFile
    ? { ca: readClientCa(clientCaFile), names: flags.clientNames ?? [] }
    : undefined;

  const log = createLog(flags.logLevel);
  const metrics = new Metrics().withProcessMetrics();
  const config = loadKubeConfig(flags);
  const [running, leading] = [new AbortController(), new AbortController()];
  const { signal } = running;
  const connect = (): KubeClient => {
    const transport = httpsTransport(config);
    // A request to a silent API server must not keep the process alive.
    const send: Transport = (call) => transport({ ...call, signal: call.signal ?? signal });
    return new KubeClient(send, (method, code) => metrics.apiRequests.inc({ method, code }));
  };
  const client = connect();
  const stopped = Promise.race([once(process, 'SIGTERM'), once(process, 'SIGINT')]);
  process.on('unhandledRejection', (error) => log.error(failureOf(error), 'unexpected failure'));

  let account: string | undefined;
  const identified = ownAccount(client, log, signal).then((found) => (account = found));
  const evenkeel = assemble({
    client,
    reviewClient: connect(),
    podCalls: podCalls(config, httpsTransport(config)),
    account: () => account,
    flags,
    log,
    metrics,
    signal,
  });
  let certificateEnds = 0;
  let term: Term | undefined;
  const paths = new NamedPaths();
  let knowsPaths = false;
  void new Reflector<WebhookConfiguration>({
    client,
    log,
    signal,
    resource: RESOURCES.MutatingWebhookConfiguration,
    fieldSelector: `metadata.name=${name}`,
    onChange: (configuration) => paths.update(configuration),
    onDelete: () => paths.update(undefined),
  }).synced.then(() => (knowsPaths = true));
  const answers = (path: string): Promise<boolean> => paths.includes(path);
  const webhook = new WebhookServer({ admit: evenkeel.admit, answers, log, clients });
  const health = healthServer({
    obstacles: () => [
      ...(certificateEnds < Date.now() ? ['there is no valid certificate'] : []),
      ...evenkeel.obstacles(),
      ...(account ? [] : ['its own account is not known yet']),
      ...(knowsPaths ? [] : ['its webhook configuration is not read yet']),
      ...(leading.signal.aborted ? ['shutting down'] : []),
    ],
    metrics: () => evenkeel.sampleMetrics(),
  });

  try {
    const own = { client, namespace: home, name, log, signal };
    const onChange = (certificate: { cert: string; key: string; notAfter: Date }): void => {
      webhook.useCertificate(certificate);
      certificateEnds = certificate.notAfter.getTime();
      metrics.certificateExpiry.set(certificateEnds / 1000);
    };
    await listen(webhook.server, { flag: '--port', port: flags.port, host: flags.address }, log);
    await listen(health, { flag: '--metrics-port', port: flags.metricsPort, host: flags.address }, log);
    if (certFile && keyFile) keepMountedCertificate({ certFile, keyFile, log, signal, onChange });
    else
      keepSelfMadeCertificate({
        ...own,
        keyed: evenkeel.keyed,
        leads: () => term?.signal.aborted === false,
        certLifetimeMs: flags.certLifetime,
        caLifetimeMs: flags.caLifetime,
        onChange,
      });
    log.info({ port: flags.port, metricsPort: flags.metricsPort }, 'serving');

    const ready = Promise.all([evenkeel.ready, identified]);
    if (!(await Promise.race([ready, stopped.then(() => undefined)]))) return;
    const election = elect({
      ...own,
      // Connections of its own, so that a renewal never queues behind the reads of a burst of reviews.
      client: connect(),
      identity: `${process.env.POD_NAME ?? hostname()}_${randomUUID()}`,
      durationMs: flags.leaseDuration,
      signal: leading.signal,
      onElected: (won) => void evenkeel.lead((term = won)),
    });

    await stopped;
    log.info('draining');
    leading.abort();
    webhook.drain();
    // The API server goes on calling until the Service's endpoints have caught up.
    await Promise.all([election, sleep(flags.shutdownDelay)]);
  } finally {
    await webhook.close(flags.deadline + 1000);
    running.abort();
    health.close().closeAllConnections();
  }
}

async function listen(
  server: Server,
  at: { flag: string; port: number; host?: string },
  log: Log,
): Promise<void> {
  try {
    await once(server.listen(at.port, at.host), 'listening');
  } catch (error) {
    throw new Error(`cannot serve on ${at.flag} ${at.port}: ${messageOf(error)}`);
  }
  // Such as having no file descriptor left for a new connection, which passes.
  server.on('error', (error) => log.error(failureOf(error), 'unexpected failure'));
}
