// An empty PATCH makes the API server call the webhook, and write only what the webhook changed. So there is one
// path for decisions, and the stamp has no field owner that a server-side apply could conflict with.
import { managerFor, type Errand } from '../model/errands.ts';
import { ACKNOWLEDGED } from '../model/names.ts';
import type { Workload } from '../model/objects.ts';
import type { Resource } from '../model/resource.ts';
import { hasStatus, type KubeClient } from './client.ts';
import { pathOf } from './resources.ts';

export interface PatchTarget {
  kind: Resource;
  namespace: string;
  name: string;
}

/** The write was stored as it came, which for an empty PATCH means that nothing happened. */
export class Unanswered extends Error {}

/** Undefined for a workload that is gone. A webhook that failed open also leads to a 200, so that throws. */
export async function sendErrand(
  client: Pick<KubeClient, 'request'>,
  { kind, namespace, name }: PatchTarget,
  errand: Errand,
  { dryRun = false, body = {}, signal }: { dryRun?: boolean; body?: object; signal?: AbortSignal } = {},
): Promise<Workload | undefined> {
  const query = { fieldManager: managerFor(errand), dryRun: dryRun ? 'All' : undefined };
  try {
    const answer = await client.request<Workload>('PATCH', pathOf(kind, namespace, name), {
      body,
      query,
      signal,
    });
    if (answer.warnings.includes(ACKNOWLEDGED)) return answer.body;
    const said = answer.warnings.find((text) => text.startsWith('evenkeel: '));
    throw new Unanswered(`the webhook did not acknowledge the write${said ? ` (${said})` : ''}`);
  } catch (error) {
    if (hasStatus(error, 404)) return undefined;
    throw error;
  }
}
