// MODEL_RUNS and MODEL_SEED play more sequences, and MODEL_LOG=1 prints each step and Evenkeel's log.
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { inFakeTime } from '../../model/clock.ts';
import { playSteps } from '../../model/play-steps.ts';
import { anyStep, type Step } from '../../model/steps.ts';

test('after any sequence no pod holds outdated config, and no rollout lacks a cause', async () => {
  const numRuns = Number(process.env.MODEL_RUNS ?? 25);
  let deliveries = 0;
  await fc.assert(
    fc.asyncProperty(
      fc.array(anyStep, { maxLength: 30, size: 'max' }),
      fc.noShrink(fc.nat()),
      async (steps, delays) => {
        const outcome = await inFakeTime(() => playSteps(steps, delays));
        deliveries += outcome.deliveries;
        expect(outcome.faults).toEqual([]);
      },
    ),
    { seed: Number(process.env.MODEL_SEED ?? 3), numRuns },
  );
  expect(deliveries).toBeGreaterThan(numRuns);
}, 600_000);

const [EXTRA, WAIT] = ['configmap/extra', { op: 'pass', ms: 15_000 }];

test.for([
  ['restarts a pod that started without it', [{ op: 'evict', name: 'db' }, WAIT], 1],
  ['restarts nothing otherwise', [], 0],
])('an optional source that is deleted and comes back unchanged %s', async ([, meanwhile, db]) => {
  const steps = [{ op: 'delete', source: EXTRA }, WAIT, ...meanwhile, { op: 'relabel', source: EXTRA }];
  const { faults, rollouts } = await inFakeTime(() => playSteps(steps as Step[]));
  expect([faults, rollouts]).toEqual([[], [{ web: 0, db, agent: 0 }]]);
});
