import { ALL_SOURCE_TYPES, SOURCE_TYPES } from '../sources/index.ts';
import { chartOf } from './chart-labels.ts';
import { sortedEntries, type DigestKey } from './digest.ts';
import { managersAt, type ConfigObject, type ManagedFields, type Metadata } from './objects.ts';

export const SOURCE_KINDS = SOURCE_TYPES.map(({ name }) => name);
/** Every kind by its two names, as other tools' annotations spell it. A CSI volume has no data of its own. */
export const SOURCE_NAMES = ALL_SOURCE_TYPES.map(({ name, plural, reportedBy }) => ({
  name,
  plural,
  hasData: !reportedBy,
}));
/** The `name` of a SourceType. */
export type SourceKind = string;

/** A ConfigMap or a Secret in the workload's own namespace. */
export interface SourceRef {
  kind: SourceKind;
  name: string;
}

/** `configmap/NAME` or `secret/NAME`, as settings and messages spell it. */
export function sourceId({ kind, name }: SourceRef): string {
  return `${kind}/${name}`;
}

export function parseSourceId(id: string): SourceRef {
  const slash = id.indexOf('/');
  return { kind: id.slice(0, slash), name: id.slice(slash + 1) };
}

/** Whether whatever changed the source `changed` may be about to write the source `id` as well. */
export function mayFollowOn(id: string, changed: string): boolean {
  const { kind } = parseSourceId(changed);
  return ALL_SOURCE_TYPES.find(({ name }) => name === kind)?.syncsTo === parseSourceId(id).kind;
}

/** Just these keys, or all but these. Both lists are sorted. */
export type Selection = { keys: string[] } | { except: string[] };

export function selector(selection: Selection): (key: string) => boolean {
  const listed = new Set('keys' in selection ? selection.keys : selection.except);
  return (key) => listed.has(key) === 'keys' in selection;
}

export function hasKey(source: ConfigObject, key: string): boolean {
  return Object.hasOwn(source.data ?? {}, key) || Object.hasOwn(source.binaryData ?? {}, key);
}

/** Covers the selected keys and their values, and no metadata. A missing source digests like an empty one. */
export function sourceDigest(
  key: DigestKey,
  namespace: string,
  ref: SourceRef,
  source: ConfigObject | undefined,
  selection: Selection,
): string {
  const selected = selector(selection);
  const entries = [source?.data, source?.binaryData].map((map) =>
    sortedEntries(map).filter(([name]) => selected(name)),
  );
  return key.digest('source', [namespace, ref.kind, ref.name, entries]);
}

/** One ConfigMap or Secret of a Helm release, reduced to keyed digests. */
export interface ReleaseMember {
  id: string;
  data: string;
  metadata: string;
  /** Its chart label. */
  chart?: string;
}

export function releaseMember(
  key: DigestKey,
  namespace: string,
  kind: SourceKind,
  source: ConfigObject,
): ReleaseMember {
  const { name = '', labels, annotations } = source.metadata;
  const ref = { kind, name };
  return {
    id: sourceId(ref),
    chart: chartOf(labels),
    data: sourceDigest(key, namespace, ref, source, { except: [] }),
    metadata: key.digest('release', [
      namespace,
      kind,
      name,
      sortedEntries(labels),
      sortedEntries(annotations),
    ]),
  };
}

/**
 * Who last wrote a source's data, and in which second. Several are named where they wrote in the same second.
 * Kubernetes records nothing for a write that only removes keys.
 */
export function lastDataWrite(metadata: Metadata): { at?: number; managers: string[] } {
  const entries = ['data', 'binaryData', 'stringData'].flatMap((field) => managersAt(metadata, field));
  const timeOf = ({ time = '' }: ManagedFields): number => Date.parse(time) || 0;
  const at = Math.max(0, ...entries.map(timeOf));
  const managers = entries.filter((entry) => timeOf(entry) === at).map(({ manager = '' }) => manager);
  return { at: at || undefined, managers: [...new Set(managers)] };
}

/** Kubernetes keeps one time for all that a manager wrote, so a new chart version moves it like new data does. */
export function mayOnlyHaveRelabelled(metadata: Metadata): boolean {
  const { managers } = lastDataWrite(metadata);
  return managersAt(metadata, 'metadata', 'labels').some(({ manager = '' }) => managers.includes(manager));
}
