import { expect, test } from 'vitest';
import { cronJob } from '../../../src/gates/cron-job.ts';
import { secretSync } from '../../../src/gates/secret-sync.ts';
import { lentProgress } from '../../../src/model/progress.ts';
import { kindNamed } from '../../../src/workloads/index.ts';

const progressOf = (spec, status?) => kindNamed('cronjob').progress({ metadata: {}, spec, status });
const ACTIVE = { active: [{ uid: 'a' }] };

test.each([
  [{}, ACTIVE, undefined],
  [{ concurrencyPolicy: 'Allow' }, ACTIVE, undefined],
  [{ concurrencyPolicy: 'Forbid' }, ACTIVE, 'job-running'],
  [{ concurrencyPolicy: 'Replace' }, ACTIVE, 'job-running'],
  [{ concurrencyPolicy: 'Forbid' }, {}, undefined],
  [{ suspend: true }, {}, 'suspended'],
])('a CronJob with %j and the status %j waits for: %s', (spec, status, reason) => {
  expect(cronJob.check({ workload: { progress: progressOf(spec, status) } })?.reason).toBe(reason);
});

const CLASS = 'secretproviderclass/vault';

test.each([
  ['a Secret that may follow', [CLASS, 'secret/a'], [CLASS], 1000, 10_000],
  ['a Secret that has followed', [CLASS, 'secret/a'], [CLASS, 'secret/a'], 1000, undefined],
  ['a Secret that did not follow', [CLASS, 'secret/a'], [CLASS], 10_000, undefined],
  ['no Secret', [CLASS, 'configmap/a'], [CLASS], 1000, undefined],
])('a rotation beside %s', (_name, follows, changed, now, until) => {
  expect(secretSync.check({ workload: { follows }, changed, since: 0 }, { now })?.until).toBe(until);
});

test("a lent template's rollout has not ended before the borrower has seen it", () => {
  const done = { wanted: 2, available: 2, finished: true, replaced: true };
  expect([3, 4].map((generation) => lentProgress(done, { generation: 3 }, generation).finished)).toEqual([
    true,
    false,
  ]);
});
