// How long things take in the cluster in memory. With a seed they vary, and the same seed repeats them.

/** Numbers from 0 up to 1, by a linear congruential generator. */
export function randomFrom(seed: number): () => number {
  let state = Math.imul(seed + 1, 0x9e3779b1);
  return () => ((state = Math.imul(state, 1_664_525) + 1_013_904_223) >>> 0) / 2 ** 32;
}

/** In milliseconds: the time without a seed, the usual longest with one, and the longest of a slow one. */
const LEGS = {
  /** From Evenkeel to the API server. */
  request: [3, 5, 150],
  /** And back. A slow answer is overtaken by later answers, and by the watch. */
  answer: [0, 3, 400],
  /** Each watch keeps its order, but one watch overtakes another. */
  watch: [5, 10, 400],
  /** Until Kubernetes' own controllers react. Meanwhile a status is a generation behind. */
  reaction: [20, 40, 400],
  /** The calls of the test and the simulated nodes. The oracles go by their times, so they are never slow. */
  harness: [3, 5, 5],
} as const;
const SHARE_OF_SLOW = 0.08;

export type Delays = (leg: keyof typeof LEGS) => number;

export function delaysOf(seed?: number): Delays {
  if (seed === undefined) return (leg) => LEGS[leg][0];
  const random = randomFrom(seed);
  return (leg) => Math.ceil(LEGS[leg][random() < SHARE_OF_SLOW ? 2 : 1] * random());
}
