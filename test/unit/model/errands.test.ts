import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { errandOf, managerFor } from '../../../src/model/errands.ts';

const deliveries = fc.record({
  caller: fc.constant('controller'),
  config: fc.stringMatching(/^[0-9a-f]{16}$/),
  fix: fc.boolean(),
});

test("a delivery arrives as it was sent, but only from Evenkeel's own account", async () => {
  await fc.assert(
    fc.property(deliveries, (errand) => {
      expect(errandOf(managerFor(errand), { isOurs: true, dryRun: false })).toEqual(errand);
      expect(errandOf(managerFor(errand), { isOurs: false, dryRun: false })).toBeUndefined();
    }),
    { seed: 1 },
  );
});

test.for(['evenkeel', 'evenkeel-adopt', 'evenkeel-trial', 'kubectl', ''])(
  "a user's write as %j is an ordinary one",
  (name) => {
    expect(errandOf(name, { isOurs: false, dryRun: false })).toBeUndefined();
  },
);

test('a delivery that names no config delivers nothing', () => {
  expect(errandOf('evenkeel', { isOurs: true, dryRun: false })).toBeUndefined();
});
