// `status --watch`: everything once, then each workload again whenever its row changes.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Status } from '../inspect/status/status.ts';
import { messageOf } from '../model/errors.ts';
import { warn } from './terminal.ts';

/** `deleted` is also for a workload that the command's arguments no longer stand for. */
export type Change<Row extends Status> = Omit<Row, 'state'> & { state: Row['state'] | 'deleted' };

export interface Watch<Row extends Status> {
  look: () => Promise<Row[]>;
  /** A row that ceases to be wanted is shown once more, with what became of it. */
  isWanted: (row: Row) => boolean;
  show: (changes: Change<Row>[]) => void;
}

const POLL_MS = 2000;
/** Each look lists every pod, so a large cluster is asked less often. */
const REST_PER_LOOK = 4;

/** It ends when nobody reads the output any more, and outlasts a cluster that is away for a while. */
export async function watchStatus<Row extends Status>(first: Row[], watch: Watch<Row>): Promise<void> {
  const reader = new AbortController();
  process.stdout.once('error', () => reader.abort());
  let [known, restMs, fault] = [first, POLL_MS, ''];
  for (;;) {
    await sleep(restMs);
    if (reader.signal.aborted) return;
    const start = performance.now();
    try {
      const rows = await watch.look();
      const changes = changesBetween(known, rows, watch.isWanted);
      if (changes.length > 0) watch.show(changes);
      [known, restMs, fault] = [rows, Math.max(POLL_MS, REST_PER_LOOK * (performance.now() - start)), ''];
    } catch (error) {
      if (messageOf(error) !== fault) warn(`${messageOf(error)}. Still trying`);
      fault = messageOf(error);
    }
  }
}

export function changesBetween<Row extends Status>(
  before: Row[],
  after: Row[],
  isWanted: (row: Row) => boolean,
): Change<Row>[] {
  const idOf = ({ namespace, kind, name }: Row): string => `${namespace}/${kind}/${name}`;
  // A message may count the time down, which is no news.
  const gist = (row: Row): string => JSON.stringify({ ...row, message: '' });
  const shown = new Map(before.filter(isWanted).map((row) => [idOf(row), gist(row)]));
  const present = new Set(after.map(idOf));
  const gone = before.filter((row) => isWanted(row) && !present.has(idOf(row)));
  return [
    ...after.filter((row) => (shown.has(idOf(row)) ? shown.get(idOf(row)) !== gist(row) : isWanted(row))),
    ...gone.map((row) => ({
      ...row,
      state: 'deleted' as const,
      reason: '',
      message: '',
      sources: [],
      ready: 0,
    })),
  ];
}
