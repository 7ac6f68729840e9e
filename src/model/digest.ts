import { createHmac, createSecretKey, hash, randomBytes } from 'node:crypto';

/** Each use of the key has a name that goes into the digest, so that one use cannot imitate another. */
type Purpose = 'key-id' | 'source' | 'part' | 'stamp' | 'release' | 'copy';

/**
 * The installation's key. Without it, nobody can test a guess at a Secret against a digest. The webhook digests
 * whatever a tenant stores, though, so each digest that leaves the process must cover its object's namespace and name.
 */
export interface DigestKey {
  id: string;
  digest(purpose: Purpose, parts: unknown): string;
  /** The keys that this one replaced. Digests that were stored under them can still be compared. */
  retired: DigestKey[];
}

export function keyWithId(key: DigestKey, id: string | undefined): DigestKey | undefined {
  return key.id === id ? key : key.retired.find((old) => old.id === id);
}

/** 128 bits, in hex. */
const LENGTH = 32;

export function digestKey(bytes: Uint8Array, retired: DigestKey[] = []): DigestKey {
  const secret = createSecretKey(bytes);
  // JSON keeps the parts apart: no two different lists have the same text.
  const digest = (purpose: Purpose, parts: unknown): string =>
    createHmac('sha256', secret)
      .update(JSON.stringify([purpose, parts]))
      .digest('hex')
      .slice(0, LENGTH);
  return { id: digest('key-id', null).slice(0, 8), digest, retired };
}

/** For digests that are only compared with each other, and never shown. */
export function throwawayKey(): DigestKey {
  return digestKey(randomBytes(32));
}

/** A hash without the key, for what is no secret. The order of an object's fields does not matter. */
export function fingerprint(value: unknown): string {
  const text = JSON.stringify(value, (_name, field: unknown) =>
    typeof field === 'object' && field !== null && !Array.isArray(field)
      ? Object.fromEntries(sortedEntries(field as Record<string, unknown>))
      : field,
  );
  return hash('sha256', text).slice(0, LENGTH);
}

export function sortedEntries<T>(map: Record<string, T> = {}): [string, T][] {
  return Object.entries(map).sort(([a], [b]) => (a < b ? -1 : 1));
}
