// The reads for a CronJob that runs on a change.
import type { FactReader } from '../model/facts.ts';
import { controllerOf } from '../model/objects.ts';
import type { Facts } from './facts.ts';
import { readSources } from './gather-sources.ts';
import { comparisonFor } from './outcome.ts';
import type { WriteContext } from './write-context.ts';

export async function gatherForScheduled(context: WriteContext, reader: FactReader): Promise<Facts> {
  const { caller, oldObject, storedState, sentState: state = storedState, namespace } = context;
  const sources = await readSources(context, reader, [state]);
  const hasChanges = comparisonFor(context, sources, state).changes.length > 0;
  const all = hasChanges || caller === 'controller' ? await reader.jobs?.(namespace) : undefined;
  const jobs = all?.filter((job) => controllerOf(job)?.uid === oldObject?.metadata.uid);
  return { sources, baseline: { state, missedWrite: false }, jobs };
}
