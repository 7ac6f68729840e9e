// A revision's copies of its config, and the pods that read them. docs/revisions.md has the rules.
import { sourceTypeNamed } from '../sources/index.ts';
import { keyWithId, sortedEntries, type DigestKey } from './digest.ts';
import { PINNED, PREFIX } from './names.ts';
import type { ConfigObject, KubeObject, Metadata } from './objects.ts';
import { optionsOf, type Settings } from './settings.ts';
import { parseSourceId, type SourceRef } from './source.ts';
import type { RevisionState, SourceEntry } from './state.ts';

/** Label on a copy. Its value is the digest that ends the copy's name. */
export const COPY = `${PREFIX}copy`;
/** Annotations on a copy: its source's id and digest, its revision as `KIND/NAME`, and a keyed digest of its name and data. */
export const COPY_OF = `${PREFIX}copy-of`;
export const COPY_DIGEST = `${PREFIX}copy-digest`;
export const COPY_FOR = `${PREFIX}copy-for`;
export const SEAL = `${PREFIX}seal`;

const TAG_LENGTH = 12;
const MAX_NAME = 253;

export function pinsAnything(settings: Settings): boolean {
  return settings.pin.value !== 'none' && optionsOf(settings).pinConfig === true;
}

/** Whether the setting covers the source with this id. */
export function pinsSource(settings: Settings, id: string): boolean {
  const type = sourceTypeNamed(parseSourceId(id).kind);
  if (!type || type.reportedBy || !pinsAnything(settings)) return false;
  return settings.pin.value === 'all' || !type.sensitive;
}

export function pinnedIn({ sources = {} }: RevisionState): string[] {
  return Object.keys(sources).filter((id) => sources[id]?.pinned);
}

/** By source id: the name of the copy that the pod reads. */
export function pinsOf({ metadata }: KubeObject): Map<string, string> {
  const pairs = metadata.annotations?.[PINNED]?.split(',') ?? [];
  return new Map(pairs.map((pair) => pair.split('=', 2) as [string, string]).filter(([, copy]) => copy));
}

export function printPins(pins: Map<string, string>): string | undefined {
  return [...pins].map((pair) => pair.join('=')).join(',') || undefined;
}

/** Where one revision keeps one source. */
export interface CopyPlace {
  namespace: string;
  /** The source's. */
  id: string;
  entry: SourceEntry;
  /** The one behind the entry's digest. */
  key: DigestKey;
  ref: SourceRef;
  tag: string;
}

/**
 * Undefined where the state has no digest of the source, or its key is lost. The revision goes by its name and
 * not its UID, so that it finds its copies again after a restore.
 */
export function copyPlace(
  revision: Metadata,
  state: RevisionState,
  id: string,
  installed: DigestKey,
): CopyPlace | undefined {
  const { namespace = '' } = revision;
  const entry = state.sources?.[id];
  const key = entry?.digest ? keyWithId(installed, entry.key ?? state.key) : undefined;
  if (!entry || !key) return undefined;
  const { kind, name } = parseSourceId(id);
  const tag = key.digest('copy', [namespace, revision.name, id, entry.digest]).slice(0, TAG_LENGTH);
  const stem = name.slice(0, MAX_NAME - TAG_LENGTH - 1).replace(/[.-]+$/, '');
  return { namespace, id, entry, key, tag, ref: { kind, name: `${stem}-${tag}` } };
}

export function sealOf({ key, namespace, ref }: CopyPlace, { data, binaryData }: ConfigObject): string {
  return key.digest('copy', [namespace, ref.kind, ref.name, sortedEntries(data), sortedEntries(binaryData)]);
}

/** Anybody who may write config can take a copy's name, so only the seal says that Evenkeel made it. */
export function isOwnCopy(place: CopyPlace, found: ConfigObject | undefined): found is ConfigObject {
  return (
    found?.immutable === true &&
    !found.metadata.deletionTimestamp &&
    found.metadata.annotations?.[SEAL] === sealOf(place, found)
  );
}
