// A workload is not restarted again within min-interval, which doubles while a source keeps changing.
import { printDuration, printTime } from '../model/time.ts';
import type { Gate } from './gate.ts';

const MAX_INTERVAL_MS = 3_600_000;
/** More changes in a row than this are no fix: the rollouts are slow, and the config keeps changing. */
const MAX_FIXES = 2;

export const minInterval: Gate = {
  reasons: ['min-interval'],
  byClock: true,
  seesFixes: true,
  check({ workload: { pace, rolled, settings }, fix }, { now }) {
    if (!pace || (fix && (rolled?.fixes ?? 0) < MAX_FIXES)) return undefined;
    const streak = pace.nextStreak ?? 0;
    const base = settings.minInterval.value;
    const interval = base && Math.min(base * 2 ** streak, Math.max(base, MAX_INTERVAL_MS));
    const until = pace.startedAt + interval;
    if (now >= until) return undefined;
    const doubled =
      interval > base ? `, raised to ${printDuration(interval)} because the config keeps changing` : '';
    return {
      reason: 'min-interval',
      until,
      why: `it was restarted a short while ago, and min-interval is ${printDuration(base)}${doubled}`,
      advice: `The restart follows by ${printTime(until)}`,
      event: 'RolloutWaiting',
    };
  },
};
