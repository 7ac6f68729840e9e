import { expect, test } from 'vitest';
import { withoutDefaults } from '../../../src/workloads/pod-defaults.ts';

const withDivisor = (divisor?: string) => {
  const env = [{ name: 'CPU', valueFrom: { resourceFieldRef: { resource: 'requests.cpu', divisor } } }];
  return withoutDefaults({ spec: { containers: [{ name: 'app', env }] } });
};

test('the divisor that Argo Rollouts writes back into a Rollout is no change, and any other is one', () => {
  expect(withDivisor('0')).toEqual(withDivisor());
  expect(withDivisor('1m')).not.toEqual(withDivisor());
});
