// What `render` reads from its stream.
import { awaiterOf } from '../model/awaited-jobs.ts';
import type { FactReader } from '../model/facts.ts';
import type { Facts } from './facts.ts';
import { readSources } from './gather-sources.ts';
import type { WriteContext } from './write-context.ts';

export async function gatherForRendered(context: WriteContext, reader: FactReader): Promise<Facts> {
  // No namespace in the digests: a stream means the same with and without one.
  const [sources, neighbours] = await Promise.all([
    readSources(context, reader, [], ''),
    reader.labelReaders(context.namespace),
  ]);
  return { sources, neighbours };
}

export async function gatherForRenderedJob(context: WriteContext, reader: FactReader): Promise<Facts> {
  const facts = await gatherForRendered(context, reader);
  const awaiters = await reader.awaiters?.(context.namespace);
  return { ...facts, awaitedBy: awaiters && awaiterOf(context.object, awaiters) };
}
