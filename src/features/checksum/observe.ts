// A source is reduced to digests as it arrives, so that its data is never kept or piled up.
import { certificateExpiry, certificateKeys } from '../../model/certificate-expiry.ts';
import { keyWithId, type DigestKey } from '../../model/digest.ts';
import { LAST_APPLIED, type ConfigObject, type Metadata } from '../../model/objects.ts';
import { hasKey, selector, sourceDigest, type Selection } from '../../model/source.ts';
import type { RevisionState } from '../../model/state.ts';
import { sourceTypeNamed } from '../../sources/index.ts';
import type { Use } from './uses.ts';

export interface Observed {
  use: Use;
  /** `unread` is a Secret that this installation may not read. */
  presence: 'found' | 'missing' | 'unread';
  metadata?: Metadata;
  immutable?: boolean;
  /** The required keys that it does not have. */
  lacks: string[];
  /** By `viewId`. */
  views: Map<string, View>;
  expires?: number;
  /** The keys of a Secret that hold a certificate, or what belongs to one. */
  certificates?: string[];
  /** Set for a source that its pods' own reports judge: the keys that have changed under a running pod. */
  rotated?: string[];
}

/** Some of a source's keys, under one digest key. */
export interface View {
  digest: string;
  parts?: Record<string, string>;
}

/** With more keys than this in a source, the state cannot tell which of them changed. */
export const MAX_KEYS_A_SOURCE = 64;
/** 32 bits. The whole digest decides whether anything changed, and these only say what. */
const PART_LENGTH = 8;

export function viewId(keyId: string | undefined, selection: Selection): string {
  return JSON.stringify([
    keyId,
    'keys' in selection ? selection.keys : null,
    'except' in selection ? selection.except : null,
  ]);
}

export interface Digesting {
  key: DigestKey;
  namespace: string;
  /** Each state that the source may have to be compared with. */
  states: RevisionState[];
}

export function observe(
  use: Use,
  source: ConfigObject | undefined,
  { key, namespace, states }: Digesting,
): Observed {
  const { selection, ref } = use;
  const views = new Map<string, View>();
  const view = (under: DigestKey | undefined, keys: Selection): void => {
    const id = viewId(under?.id, keys);
    if (!under || views.has(id)) return;
    const isSelected = selector(keys);
    const values = [source?.data, source?.binaryData]
      .flatMap((map) => Object.entries(map ?? {}))
      .filter(([name]) => isSelected(name));
    const part = ([name, value]: [string, string]): string[] => [
      name,
      under.digest('part', [namespace, use.id, name, value]).slice(0, PART_LENGTH),
    ];
    views.set(id, {
      digest: sourceDigest(under, namespace, ref, source, keys),
      parts:
        values.length <= MAX_KEYS_A_SOURCE
          ? (Object.fromEntries(values.map(part)) as View['parts'])
          : undefined,
    });
  };
  if (selection) {
    view(key, selection);
    if (use.inPlace?.known) view(key, use.inPlace.known.rest);
    for (const state of states) {
      const entry = state.sources?.[use.id];
      if (entry) view(keyWithId(key, entry.key ?? state.key), entry);
      // An approval names the config under the state's own key.
      if (entry?.key) view(keyWithId(key, state.key), selection);
    }
  }
  const mayHoldCertificate = source && selection && sourceTypeNamed(ref.kind)?.sensitive;
  return {
    use,
    presence: source ? 'found' : 'missing',
    metadata: source && withoutValues(source.metadata),
    immutable: source?.immutable,
    lacks: source ? use.requiredKeys.filter((name) => !hasKey(source, name)) : [],
    views,
    expires: mayHoldCertificate ? certificateExpiry(source, selector(selection)) : undefined,
    certificates: mayHoldCertificate ? certificateKeys(source) : undefined,
  };
}

export function unread(use: Use): Observed {
  return { use, presence: 'unread', lacks: [], views: new Map() };
}

/** kubectl keeps a copy of the data in an annotation. */
export function withoutValues(metadata: Metadata): Metadata {
  return metadata.annotations?.[LAST_APPLIED] === undefined
    ? metadata
    : { ...metadata, annotations: { ...metadata.annotations, [LAST_APPLIED]: '' } };
}
