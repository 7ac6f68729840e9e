// Fake time that leaps to the next timer whenever nothing else is left to do.
import { syncBuiltinESMExports } from 'node:module';
import timers from 'node:timers/promises';
import zlib from 'node:zlib';
import { vi } from 'vitest';
import { randomFrom } from './delays.ts';

const realImmediate = setImmediate;

/** Sets the time of day, forwards or back. Timers and `performance.now()` run on, as on a real machine. */
export function setClock(time: number): void {
  vi.setSystemTime(time);
}

export async function inFakeTime<T>(work: () => Promise<T>, start = '2025-01-01T00:00:00Z'): Promise<T> {
  vi.useFakeTimers({
    now: Date.parse(start),
    toFake: ['Date', 'performance', 'setTimeout', 'clearTimeout', 'setInterval', 'clearInterval'],
  });
  const { setTimeout: realSleep, setImmediate: realTurn } = timers;
  const { gunzip } = zlib;
  const { random } = Math;
  Math.random = randomFrom(0);
  // Work that ends on another thread, or in a later turn, would let time leap while it is under way.
  Object.assign(timers, {
    setTimeout: (ms: number) => new Promise((resolve) => setTimeout(resolve, ms)),
    setImmediate: () => Promise.resolve(),
  });
  Object.assign(zlib, {
    gunzip: (data: Buffer, options: zlib.ZlibOptions, done: zlib.CompressCallback) =>
      done(null, zlib.gunzipSync(data, options)),
  });
  syncBuiltinESMExports();
  try {
    const run = { over: false };
    const result = work().finally(() => (run.over = true));
    result.catch(() => {});
    while (!run.over) {
      vi.advanceTimersToNextTimer();
      await new Promise(realImmediate);
    }
    return await result;
  } finally {
    Object.assign(timers, { setTimeout: realSleep, setImmediate: realTurn });
    Object.assign(zlib, { gunzip });
    Math.random = random;
    syncBuiltinESMExports();
    vi.useRealTimers();
  }
}
