// Creates the Job that a change starts for a CronJob.
import { jobFor } from '../features/jobs/run-on-change.ts';
import { hasStatus, type KubeClient } from '../kube/client.ts';
import { sendErrand, type PatchTarget } from '../kube/empty-patch.ts';
import { pathOf, RESOURCES } from '../kube/resources.ts';
import { FIELD_MANAGER } from '../model/names.ts';
import type { KubeObject } from '../model/objects.ts';
import { readState } from '../model/state.ts';
import type { CronJob } from '../model/cron-job.ts';
import { startsJobs } from '../workloads/index.ts';
import type { Delivery } from './delivery.ts';

const STATUS_ATTEMPTS = 3;

export const runJob: Delivery = {
  serves: ({ kind }) => startsJobs(kind),
  async deliver({ workload, config }, { client, signal }) {
    // The Job comes first. Whichever write follows finds it, so a crash in between loses nothing.
    await startRun(client, workload, signal);
    return sendErrand(client, workload, { caller: 'controller', config }, { signal });
  },
};

async function startRun(client: KubeClient, ref: PatchTarget, signal: AbortSignal): Promise<void> {
  const path = pathOf(ref.kind, ref.namespace, ref.name);
  const cronJob = await client.get<CronJob>(path, { signal });
  if (!cronJob) return;
  const options = {
    body: jobFor(cronJob, readState(cronJob).state),
    query: { fieldManager: FIELD_MANAGER },
    signal,
  };
  try {
    const { body } = await client.request<KubeObject>('POST', pathOf(RESOURCES.Job, ref.namespace), options);
    await listAsActive(client, path, body, signal);
  } catch (error) {
    // An earlier attempt created it, and could not record that.
    if (!hasStatus(error, 409)) throw error;
  }
}

/** Kubernetes applies `concurrencyPolicy` only to the Jobs in this list, and takes them out as they end. */
async function listAsActive(
  client: KubeClient,
  path: string,
  job: KubeObject,
  signal: AbortSignal,
): Promise<void> {
  const { name, namespace, uid } = job.metadata;
  for (let attempt = 1; ; attempt++) {
    const { metadata, status } = (await client.get<CronJob>(path, { signal })) ?? {};
    if (!metadata) return;
    const active = [...(status?.active ?? []), { apiVersion: 'batch/v1', kind: 'Job', name, namespace, uid }];
    const body = { metadata: { resourceVersion: metadata.resourceVersion }, status: { active } };
    try {
      await client.request('PATCH', `${path}/status`, { body, signal });
      return;
    } catch (error) {
      if (!hasStatus(error, 409) || attempt === STATUS_ATTEMPTS) throw error;
    }
  }
}
