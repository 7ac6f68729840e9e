import { expect, test } from 'vitest';
import { deployer } from '../../../src/gates/deployer.ts';
import { APP, ask, NOW, peer } from './peers.ts';

const failures = [{ source: APP, because: 'revision 2 failed' }];

test.for([
  ['no deployment runs', {}, undefined, undefined],
  ['one runs', { runningSince: NOW - 100_000 }, 'release-pending', 500_000],
  ['one runs that no watch reports', { runningSince: NOW, recheckMs: 3000 }, 'release-pending', 3000],
  ['one may run unseen', { mayRunUntil: NOW + 7000 }, 'release-pending', 7000],
  ['its client was killed long ago', { runningSince: NOW - 600_000 }, undefined, undefined],
  ['one failed', { failures }, 'release-failed', undefined],
  ['one failed that no watch reports', { failures, recheckMs: 3000 }, 'release-failed', 3000],
] as const)('%s', ([, news, reason, ms]) => {
  const deployment = { title: 'shop', failures: [], ...news };
  const wait = ask(deployer, [peer('deployment/web')], { deployment });
  expect([wait?.reason, wait?.until]).toEqual([reason, ms && NOW + ms]);
});

test('a workload with no deployer does not wait', () => {
  expect(ask(deployer, [peer('deployment/web')])).toBeUndefined();
});

test.for([
  [false, undefined],
  [true, 'release-pending'],
])("a fix waits for no deployment, unless it is a hook's config (%s)", ([hook, reason]) => {
  const deployment = { title: 'shop', failures, runningSince: NOW };
  const restart = { deployment, fix: { failingMs: 0 }, changes: [{ id: APP, hook }] };
  expect(ask(deployer, [peer('deployment/web')], restart)?.reason).toBe(reason);
});
