// Reads request bodies within one budget for all of them. A body parser limits each body alone, and reads
// an oversized one to its end before it refuses.
import type { IncomingMessage } from 'node:http';
import { MAX_ARRIVING_BYTES, MAX_BODY_BYTES } from './limits.ts';

export type Arrival =
  | { fate: 'whole'; body: Buffer }
  /** There was no room for it, so only its start was kept. */
  | { fate: 'shed'; start: Buffer }
  | { fate: 'too-large' }
  | { fate: 'abandoned' };

/** An ordinary review is never shed, so large ones cannot crowd it out. */
const ALWAYS_KEPT_BYTES = 64 * 1024;
const START_BYTES = 2048;
/** Each chunk is an object of its own, however short the sender makes it. */
const CHUNK_OVERHEAD_BYTES = 256;

export function intake(budget = MAX_ARRIVING_BYTES): (request: IncomingMessage) => Promise<Arrival> {
  let heldByAll = 0;
  return (request) =>
    new Promise((resolve) => {
      if (Number(request.headers['content-length']) > MAX_BODY_BYTES) return resolve({ fate: 'too-large' });
      // Its sender may have left while its path was looked up, and then no event is still to come.
      if (request.destroyed) return resolve({ fate: 'abandoned' });
      let chunks: Buffer[] = [];
      let [size, held] = [0, 0];
      let start: Buffer | undefined;

      const release = (): void => {
        heldByAll -= held;
        held = 0;
        chunks = [];
      };
      const settle = (arrival: Arrival): void => {
        release();
        resolve(arrival);
      };
      request.on('data', (chunk: Buffer) => {
        size += chunk.length;
        if (size > MAX_BODY_BYTES) return settle({ fate: 'too-large' });
        if (start) return;
        chunks.push(chunk);
        held += chunk.length + CHUNK_OVERHEAD_BYTES;
        heldByAll += chunk.length + CHUNK_OVERHEAD_BYTES;
        if (heldByAll <= budget || held <= ALWAYS_KEPT_BYTES) return;
        start = Buffer.concat(chunks, Math.min(size, START_BYTES));
        release();
      });
      request.on('end', () =>
        settle(start ? { fate: 'shed', start } : { fate: 'whole', body: Buffer.concat(chunks) }),
      );
      request.on('close', () => {
        if (!request.readableEnded) settle({ fate: 'abandoned' });
      });
    });
}
