// When a source's data was written, from its metadata alone.
import type { Metadata } from '../../model/objects.ts';

/** A server-side apply of `stringData` is recorded under that name. */
const DATA_FIELDS = ['f:data', 'f:binaryData', 'f:stringData'];

/** When one of these keys was last written, as far as the source's metadata shows. */
export function dataWrittenAt(metadata: Metadata, isFollowed: (key: string) => boolean): number {
  const writers = (metadata.managedFields ?? []).filter(({ fieldsV1 }) =>
    DATA_FIELDS.flatMap((field) => Object.keys(fieldsV1?.[field] ?? {})).some(
      (step) => step.startsWith('f:') && isFollowed(step.slice(2)),
    ),
  );
  const times = [metadata.creationTimestamp, ...writers.map(({ time }) => time)];
  return Math.max(0, ...times.map((time) => Date.parse(time ?? '') || 0));
}
