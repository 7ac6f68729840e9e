import { observe, unread, type Observed } from '../features/checksum/observe.ts';
import type { FactReader } from '../model/facts.ts';
import { parseSourceId } from '../model/source.ts';
import type { RevisionState } from '../model/state.ts';
import { isReadable, isReported } from '../sources/index.ts';
import { rotatedKeys } from './gather-rotations.ts';
import { confirmedByList, observeSource } from './observe-source.ts';
import type { WriteContext } from './write-context.ts';

/** Each is a read from the API server. */
export const MAX_SOURCES = 1000;

/** `states` are those that the sources will be compared with. */
export async function readSources(
  context: WriteContext,
  reader: FactReader,
  states: RevisionState[],
  digestedNamespace = context.namespace,
): Promise<Observed[]> {
  const { following, namespace, key } = context;
  const readable = (kind: string): boolean => isReadable(kind, reader.readsSecrets);
  const listed = await Promise.all(
    following.patterns.kinds
      .filter(readable)
      .map(async (kind) => (await reader.sourceNames(namespace, kind)).map((name) => ({ kind, name }))),
  );
  // A source that a pattern matched stays known while it is deleted, to be compared when it is back.
  const uses = following.uses([
    ...listed.flat(),
    ...Object.keys(states[0]?.sources ?? {}).map(parseSourceId),
  ]);
  if (!uses.some((use) => use.selection)) return [];
  if (uses.length > MAX_SOURCES) throw new Error(`the workload has more than ${MAX_SOURCES} sources`);
  const digesting = { key, namespace: digestedNamespace, states };
  const confirmed = await confirmedByList(reader, namespace, uses, digesting);
  return Promise.all(
    uses.map(async (use) => {
      if (!readable(use.ref.kind)) return unread(use);
      if (!isReported(use.id)) return confirmed.get(use) ?? observeSource(reader, namespace, use, digesting);
      const [source, rotated] = await Promise.all([
        reader.source(namespace, use.ref),
        rotatedKeys(context, reader, use),
      ]);
      // A pod that has its CSI volume keeps it, whatever becomes of the class.
      return { ...observe(use, source ?? { metadata: {} }, digesting), rotated };
    }),
  );
}
