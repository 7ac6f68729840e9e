// Reads the facts that a write needs, and no others.
import { awaiterOf } from '../model/awaited-jobs.ts';
import type { FactReader } from '../model/facts.ts';
import type { KubeObject } from '../model/objects.ts';
import type { Facts } from './facts.ts';
import { gatherForJob } from './gather-job.ts';
import { gatherForLongRunning } from './gather-long-running.ts';
import { gatherForScheduled } from './gather-scheduled.ts';
import { readSources } from './gather-sources.ts';
import { factsForImmutable } from './keep-immutable.ts';
import type { WriteContext } from './write-context.ts';

export async function gather(
  context: WriteContext,
  namespace: KubeObject,
  reader: FactReader,
): Promise<Facts> {
  if (context.leftAlone) return { sources: [] };
  if (context.caller === 'render') {
    // No namespace in the digests: a stream means the same with and without one.
    const [sources, neighbours] = await Promise.all([
      readSources(context, reader, [], ''),
      reader.labelReaders(context.namespace),
    ]);
    const awaiters = context.kind.role === 'job' ? await reader.awaiters?.(context.namespace) : undefined;
    return { sources, neighbours, awaitedBy: awaiters && awaiterOf(context.object, awaiters) };
  }
  if (context.kind.role === 'scheduled') return gatherForScheduled(context, reader);
  const forRole = context.kind.role === 'job' ? gatherForJob : gatherForLongRunning;
  return factsForImmutable(context, await forRole(context, namespace, reader), reader);
}
