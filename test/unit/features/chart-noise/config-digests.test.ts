import { expect, test } from 'vitest';
import {
  releaseDigests,
  storedDigests,
  upgradeFromDigests,
} from '../../../../src/features/chart-noise/config-digests.ts';
import { KEY } from '../../support/index.ts';

const HERE = { key: KEY, namespace: 'shop' };
const member = (id, more = {}) => ({ id, data: 'd', metadata: 'm', chart: 'c', ...more });
const members = (more = {}) => [member('b'), member('a', more)];
const before = releaseDigests([member('a'), member('b')], HERE);
const BUMPED = { chart: 'new', metadata: 'new' };

test.for([
  [{}, { newVersion: false, relabelled: false }],
  [BUMPED, { newVersion: true, relabelled: true }],
  [{ data: 'new' }, { newVersion: false, relabelled: false, otherChange: expect.any(String) }],
])('after the change %j, in any order', ([more, upgrade]) =>
  expect(upgradeFromDigests(before, releaseDigests(members(more), HERE))).toEqual(upgrade),
);

test('nothing is said that was not stored', () => {
  expect(upgradeFromDigests(undefined, before)).toBeUndefined();
  expect(upgradeFromDigests(before, undefined)).toBeUndefined();
  expect(storedDigests({ key: 'another', release: before }, members(), HERE)).toBeUndefined();
});

test('the same metadata has other digests in another namespace', () => {
  const there = releaseDigests(members(), { ...HERE, namespace: 'other' });
  expect([there.metadata === before.metadata, there.versions === before.versions]).toEqual([false, false]);
});

const migrated = (today, metadata = 'old') =>
  storedDigests({ key: KEY.id, release: { data: before.data, metadata } }, today, HERE);

test('an unbound digest plays no part, so a forged one can confirm nothing', () => {
  expect(migrated(members(), before.metadata)).toEqual(migrated(members(), 'a wrong guess'));
  expect(migrated(undefined)).toBeUndefined();
});

test.for([
  ['before the bump', {}, BUMPED, { newVersion: true, relabelled: true, otherChange: undefined }],
  ['in the middle of it', BUMPED, BUMPED, { relabelled: true, otherChange: undefined }],
  ['after a change of data', { data: 'new' }, { data: 'new' }, { otherChange: expect.any(String) }],
] as const)('a state that is migrated %s judges the upgrade', ([, then, now, upgrade]) =>
  expect(upgradeFromDigests(migrated(members(then)), releaseDigests(members(now), HERE))).toMatchObject(
    upgrade,
  ),
);

test('config with no chart label is not taken to be relabelled', () => {
  const plain = [member('a', { chart: undefined })];
  expect(upgradeFromDigests(migrated(plain), releaseDigests(plain, HERE))?.relabelled).toBe(false);
});
