import { expect, test } from 'vitest';
import { restartTime } from '../../../src/engine/restart-only.ts';
import { rollout } from '../../../src/workloads/rollout.ts';

test.for([
  ['one pod', 1, { canary: {} }, true],
  ['two pods', 2, { canary: {} }, false],
  ['a canary that may lose all its pods', 2, { canary: { maxUnavailable: '100%' } }, true],
  ['a blue-green Rollout that may', 3, { blueGreen: { maxUnavailable: 3 } }, true],
])('a restart adds no pod before it evicts one: %s', ([, replicas, strategy, downtime]) => {
  const workload = { metadata: {}, spec: { replicas, strategy } };
  expect(rollout.replacement(workload, true)).toEqual({ surges: false, downtime });
  expect(rollout.replacement(workload).surges).toBe(true);
});

test('a restart also takes a pod that was made in this very second', () => {
  expect(restartTime(Date.parse('2025-01-01T00:00:00Z'))).toBe('2025-01-01T00:00:01Z');
});
