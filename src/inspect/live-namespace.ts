// One namespace of a cluster, as `plan` and `explain` see it. Nothing here writes: its PATCHes are dry runs.
import { replay, type Replay } from '../engine/replay.ts';
import { kindFor } from '../engine/write-context.ts';
import { ApiError, type KubeClient } from '../kube/client.ts';
import { ClusterFacts } from '../kube/cluster-facts.ts';
import { sendErrand, Unanswered } from '../kube/empty-patch.ts';
import { RecordStore } from '../kube/records.ts';
import { pathOf, RESOURCES } from '../kube/resources.ts';
import type { Decision } from '../model/decision.ts';
import { throwawayKey } from '../model/digest.ts';
import { valueAt, withValue } from '../model/edits.ts';
import { ENABLED, PREFIX } from '../model/names.ts';
import type { KubeObject, Workload } from '../model/objects.ts';
import { installationSettings, type SettingFlags } from '../model/settings.ts';
import { readState } from '../model/state.ts';
import { kindsOf } from '../workloads/index.ts';
import type { WorkloadKind } from '../workloads/kind.ts';
import { findServing, ifDenied, type Serving } from './serving.ts';

export interface LiveNamespace extends Replay {
  client: KubeClient;
  object: KubeObject;
  serving: Serving;
}

/** `flags` win over the installation's. */
export async function openNamespace(
  client: KubeClient,
  name: string,
  flags: SettingFlags = {},
): Promise<LiveNamespace> {
  const stored = await client
    .get<KubeObject>(pathOf(RESOURCES.Namespace, undefined, name))
    .catch((error: unknown) => {
      ifDenied(error);
      // A Role need not let its holder read the namespace itself. What Evenkeel left on the workloads shows the rest.
      return { metadata: { name, labels: { [ENABLED]: 'true' } } };
    });
  return liveNamespace(client, stored ?? { metadata: { name } }, flags);
}

export async function liveNamespace(
  client: KubeClient,
  object: KubeObject,
  flags: SettingFlags = {},
): Promise<LiveNamespace> {
  const serving = await findServing(client, object);
  const store = serving.home && new RecordStore(client, serving.home.namespace);
  const installation = installationSettings({ ...serving.flags, ...flags });
  const facts = new ClusterFacts({
    kinds: kindsOf(installation),
    client,
    records: { read: async (subject) => (await store?.read(subject).catch(ifDenied)) ?? { location: '' } },
    readsSecrets: serving.readsSecrets,
    namespace: async () => object,
    nodes: async () => undefined,
  });
  return { client, object, serving, facts, installation, key: serving.key ?? throwawayKey() };
}

function workloadPath(kind: WorkloadKind, { metadata }: Workload): string {
  return pathOf(kind, metadata.namespace, metadata.name);
}

/**
 * What the controller would decide now. Where the stored state is under a key that we do not have,
 * the object comes back with its state taken afresh under ours.
 */
export function visit(namespace: Replay, live: Workload): Promise<Decision> {
  const workload = withoutVersion(live);
  return replay(namespace, workload, workload, 'controller');
}

/** A state that was made from this very version would look like the API server calling a second time. */
export function withoutVersion(workload: Workload): Workload {
  return withValue(workload, ['metadata', 'resourceVersion'], undefined);
}

export interface Undelivered {
  /** Changed sources that the controller is going to deliver. */
  sources: string[];
  /** Those that it is not, as under `on-change: notify`. */
  keptBack: string[];
  /** What pods from before this time started with is not known. It is the present where a digest was of no use. */
  adopted?: number;
}

/** Asks the webhook, which has the key. Undefined where the user may not ask, or it does not answer. */
export async function askWebhook(
  client: KubeClient,
  live: Workload,
  kind = kindFor({ object: live }),
): Promise<Undelivered | undefined> {
  const { namespace = '', name = '' } = live.metadata;
  const answer = await sendErrand(
    client,
    { kind, namespace, name },
    { caller: 'controller' },
    { dryRun: true },
  ).catch((error: unknown) =>
    error instanceof Unanswered || error instanceof ApiError ? undefined : Promise.reject(error),
  );
  if (!answer) return undefined;
  const { rolled, pending, adopted } = readState(answer).state;
  const delivered = rolled?.at === readState(live).state.rolled?.at ? [] : (rolled?.sources ?? []);
  return { sources: delivered, keptBack: pending?.sources ?? [], adopted };
}

/** The workload as it would reach Evenkeel: with the API server's defaults, and what other webhooks add. */
export async function asAdmitted(
  client: KubeClient,
  next: Workload,
  kind = kindFor({ object: next }),
): Promise<Workload> {
  const annotations = { ...next.metadata.annotations, [`${PREFIX}ignore`]: 'true' };
  const { body } = await client.request<Workload>('PATCH', workloadPath(kind, next), {
    query: { dryRun: 'All' },
    contentType: 'application/json-patch+json',
    body: [
      { op: 'add', path: '/metadata/annotations', value: annotations },
      { op: 'add', path: `/${kind.templatePath.join('/')}`, value: valueAt(next, kind.templatePath) },
    ],
  });
  return withValue(next, kind.templatePath, valueAt(body, kind.templatePath));
}
