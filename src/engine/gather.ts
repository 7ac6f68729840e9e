// Reads the facts that a write needs, and no others.
import type { FactReader } from '../model/facts.ts';
import type { KubeObject } from '../model/objects.ts';
import type { Facts } from './facts.ts';
import { factsForUndo } from './gather-undo.ts';
import { handlingOf } from './handling.ts';
import { factsForImmutable } from './keep-immutable.ts';
import type { WriteContext } from './write-context.ts';

export async function gather(
  context: WriteContext,
  namespace: KubeObject,
  reader: FactReader,
): Promise<Facts> {
  if (context.leftAlone) return { sources: [] };
  const handling = handlingOf(context.kind);
  if (context.caller === 'render') return handling.gatherRendered(context, reader);
  const facts = await factsForUndo(context, await handling.gather(context, namespace, reader), reader);
  return factsForImmutable(context, facts, reader);
}
