import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { RateLimit } from '../../../src/controller/rate-limit.ts';

const MINUTE = 60_000;

/** Each workload asks when it arrives, and again when it is told to. Gives the starts in order. */
function simulate(perMinute, arrivals) {
  const rate = new RateLimit(perMinute);
  const asks = arrivals.map(([namespace, at], index) => ({
    workload: { namespace, title: `deployment/${index}` },
    at,
  }));
  const starts = [];
  while (asks.length > 0) {
    const { workload, at } = asks.sort((a, b) => a.at - b.at).shift();
    const turn = rate.turnOf(workload, at);
    expect(turn ?? Infinity).toBeGreaterThan(at);
    rate.wait(workload, turn !== undefined);
    if (turn === undefined) {
      rate.started(workload, at);
      starts.push({ namespace: workload.namespace, at });
    } else {
      asks.push({ workload, at: turn });
    }
  }
  return starts;
}

const burst = (namespace, count, at) => Array.from({ length: count }, () => [namespace, at]);

test('namespaces that wait take turns, however many restarts the first one has', () => {
  const starts = simulate(1, [...burst('a', 6, 0), ...burst('b', 2, 10), ...burst('c', 1, 20)]);
  expect(starts.map(({ namespace }) => namespace).join('')).toBe('abcabaaaa');
  expect(starts.map(({ at }) => at / MINUTE)).toEqual([0, 1, 2, 3, 4, 5, 6, 7, 8]);
});

test('a workload that leaves the line gives up its turn, and asking takes none', () => {
  const rate = new RateLimit(1);
  const [first, gone, last] = ['a', 'b', 'c'].map((namespace) => ({ namespace, title: 'deployment/web' }));
  expect(rate.turnOf(first, 0)).toBeUndefined();
  rate.started(first, 0);
  expect([rate.turnOf(gone, 1), rate.turnOf(last, 2)]).toEqual([MINUTE, MINUTE]);
  rate.wait(gone, true);
  expect(rate.turnOf(last, 2)).toBe(2 * MINUTE);
  rate.wait(gone, false);
  expect(rate.turnOf(last, MINUTE)).toBeUndefined();
});

test('everybody starts, no minute has more than the rate, and a newcomer waits one round at most', async () => {
  const arrival = fc.tuple(fc.constantFrom('a', 'a', 'a', 'b', 'c'), fc.nat(3 * MINUTE));
  await fc.assert(
    fc.property(
      fc.integer({ min: 1, max: 5 }),
      fc.array(arrival, { maxLength: 40, size: 'max' }),
      fc.nat(3 * MINUTE),
      (perMinute, arrivals, late) => {
        const starts = simulate(perMinute, [...arrivals, ['late', late]]);
        expect(starts).toHaveLength(arrivals.length + 1);
        for (let index = perMinute; index < starts.length; index++)
          expect(starts[index].at - starts[index - perMinute].at).toBeGreaterThanOrEqual(MINUTE);
        const turn = starts.find(({ namespace }) => namespace === 'late').at;
        expect(turn - late).toBeLessThanOrEqual(Math.ceil(4 / perMinute) * MINUTE);
      },
    ),
    { seed: 1, numRuns: 300 },
  );
});
