// The webhook's decision and the controller with all that they read from, and nothing that needs a socket, a
// certificate or the Lease.
import { admitter, type Admit } from '../admission/admit.ts';
import { keepDigestKey } from '../certs/digest-key.ts';
import { Controller } from '../controller/controller.ts';
import type { KubeClient } from '../kube/client.ts';
import { ClusterFacts } from '../kube/cluster-facts.ts';
import type { Term } from '../kube/lease.ts';
import { Namespaces } from '../kube/namespaces.ts';
import { Nodes } from '../kube/nodes.ts';
import type { PodCalls } from '../kube/pod-calls.ts';
import { RecordStore } from '../kube/records.ts';
import { Watches } from '../kube/watches.ts';
import type { DigestKey } from '../model/digest.ts';
import { installationSettings } from '../model/settings.ts';
import { startNotifier } from '../notify/watch.ts';
import { startPinning } from '../pinning/index.ts';
import type { Log } from '../telemetry/log.ts';
import type { Metrics } from '../telemetry/metrics.ts';
import { kindsOf } from '../workloads/index.ts';
import type { ServeOptions } from './flags.ts';
import { sample } from './sample-metrics.ts';

export interface AssemblyOptions {
  client: KubeClient;
  /** Connections for the webhook alone, so that a review never queues behind the controller's reads. */
  reviewClient?: KubeClient;
  podCalls?: PodCalls;
  /** The user name of Evenkeel's own account. Undefined until it has been looked up. */
  account?: () => string | undefined;
  flags: ServeOptions & { namespace: string };
  log: Log;
  metrics: Metrics;
  signal: AbortSignal;
}

export interface Assembly {
  admit: Admit;
  /** Resolves once the digest key is loaded and the namespaces and nodes are listed. */
  ready: Promise<unknown>;
  /** Resolves once the digest key is loaded. */
  keyed: Promise<unknown>;
  /** What it is still waiting for. */
  obstacles(): string[];
  /** Runs the controller until the term ends. It must be ready first. */
  lead(term: Term): Controller;
  sampleMetrics(): Promise<string>;
}

export function assemble(options: AssemblyOptions): Assembly {
  const { client, reviewClient = client, podCalls, flags, log, metrics, signal } = options;
  const { namespace: home, name, readSecrets: readsSecrets, rolloutsPerMinute, helmWait: helmWaitMs } = flags;
  const installation = installationSettings(flags);
  const kinds = kindsOf(installation);
  const watches = new Watches(client, log);
  const only = flags.namespaces?.length ? flags.namespaces : undefined;
  const except = ['kube-system', home, ...(flags.excludeNamespaces ?? [])];
  const namespaces = new Namespaces(reviewClient, watches, { only, except, home }, signal);
  const nodes = new Nodes(flags.readNodes ? watches : undefined, signal);
  const records = new RecordStore(client, home);
  const factsThrough = (connections: KubeClient): ClusterFacts =>
    new ClusterFacts({
      client: connections,
      records: new RecordStore(connections, home),
      readsSecrets,
      kinds,
      namespace: (namespace) => namespaces.find(namespace),
      nodes: () => Promise.resolve(nodes.all()),
    });
  const reader = factsThrough(client);
  const notifier = startNotifier(client, home, {
    log,
    signal,
    onResult: (result, count) => metrics.notifications.inc({ result }, count),
  });

  let key: DigestKey | undefined;
  let listed = false;
  let controller: Controller | undefined;
  const keyed = Promise.withResolvers<DigestKey>();
  const onChange = (next: DigestKey): void => {
    keyed.resolve((key = next));
    controller?.keyChanged();
  };
  const refreshKey = keepDigestKey({ client, namespace: home, name, log, signal, onChange });
  const shared = {
    reader,
    kinds,
    installation,
    log,
    metrics,
    homeAnnotations: () => namespaces.homeAnnotations(),
  };

  const loadedKey = (): DigestKey => {
    if (!key) throw new Error('the digest key is not loaded yet');
    return key;
  };
  const pinning = flags.pinConfig
    ? startPinning({
        ...shared,
        client,
        reviewClient,
        watches,
        only,
        notifier,
        readsSecrets,
        signal,
        namespace: reader.namespace,
        key: loadedKey,
      })
    : undefined;

  return {
    admit: admitter({
      ...shared,
      pin: pinning?.pin,
      reader: factsThrough(reviewClient),
      key: () => key,
      refreshKey,
      account: options.account,
      deadlineMs: flags.deadline,
    }),
    ready: Promise.all([
      Promise.all([namespaces.synced, nodes.synced]).then(() => (listed = true)),
      keyed.promise,
    ]),
    keyed: keyed.promise,
    obstacles: () => [
      ...(key ? [] : ['the digest key is not loaded']),
      ...(listed ? [] : ['namespaces and nodes are not listed yet']),
    ],
    lead(term) {
      loadedKey();
      pinning?.lead(term.signal);
      const inputs = { client, watches, cluster: reader.cluster, records, namespaces, nodes, home, only };
      controller = new Controller(
        { ...shared, ...inputs, podCalls, notifier, rolloutsPerMinute, helmWaitMs, key: loadedKey },
        term,
      );
      term.signal.addEventListener('abort', () => (controller = undefined));
      return controller;
    },
    sampleMetrics: () => sample(metrics, watches, controller),
  };
}
