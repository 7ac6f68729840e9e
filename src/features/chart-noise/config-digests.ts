// Where a deployer stores no manifests, the release's live ConfigMaps and Secrets stand in for them.
import type { DigestKey } from '../../model/digest.ts';
import type { Upgrade } from '../../model/release.ts';
import type { ReleaseMember } from '../../model/source.ts';
import type { State } from '../../model/state.ts';

type Digests = State['release'];

interface Digesting {
  key: DigestKey;
  namespace: string;
}

/** Each covers the namespace, or a tenant could make the same objects in its own and compare. */
export function releaseDigests(
  members: ReleaseMember[],
  { key, namespace }: Digesting,
): NonNullable<Digests> {
  const sorted = members.toSorted((a, b) => (a.id < b.id ? -1 : 1));
  const of = (part: 'data' | 'metadata' | 'chart'): unknown =>
    sorted.map((member) => [member.id, member[part]]);
  return {
    // Each member's own digest of its data covers the namespace.
    data: key.digest('release', ['data', of('data')]),
    metadata: key.digest('release', [namespace, 'metadata', of('metadata')]),
    versions: key.digest('release', [namespace, 'chart', of('chart')]),
  };
}

/** Before 0.2.0, the digests of a release's metadata did not cover the namespace. Those have no `versions`. */
export function isUnbound(digests: Digests): boolean {
  return digests !== undefined && digests.versions === undefined;
}

/**
 * The stored digests, with unbound ones replaced by today's. Those are never computed again, not even to compare
 * them: a tenant could copy a stranger's into its own state, and see from the decision whether a guess was right.
 */
export function storedDigests(
  { key, release }: State,
  members: ReleaseMember[] | undefined,
  digesting: Digesting,
): Digests {
  if (!release || key !== digesting.key.id) return undefined;
  if (!isUnbound(release)) return release;
  if (!members) return undefined;
  const today = releaseDigests(members, digesting);
  // A bump that is under way may have relabelled the config already. Where the config has chart labels, every bump
  // relabels it, so the empty digest, which differs from any other, gives the right answer at the next one.
  return { ...today, data: release.data, metadata: members.some(({ chart }) => chart) ? '' : today.metadata };
}

export function upgradeFromDigests(before: Digests, now: Digests): Upgrade | undefined {
  if (!before || !now) return undefined;
  return {
    newVersion: before.versions !== now.versions,
    relabelled: before.metadata !== now.metadata,
    otherChange: before.data === now.data ? undefined : "the data in the release's ConfigMaps or Secrets",
  };
}
