// A restart starts only while one of the workload's windows is open. It may run on after the window closes.
import { printTime } from '../model/time.ts';
import { nextOpening, printWindows } from '../model/window.ts';
import { restartCommand } from '../workloads/index.ts';
import type { Gate } from './gate.ts';
import { unreadable } from './unreadable.ts';

export const window: Gate = {
  reasons: ['window'],
  alsoHolds: ['deployment'],
  byClock: true,
  check({ workload }, { now }) {
    const setting = workload.settings.window;
    if (setting.unreadable) return unreadable('window', workload);
    const until = nextOpening(setting.value, now);
    if (until <= now) return undefined;
    return {
      reason: 'window',
      until,
      why: `its window (${printWindows(setting.value)}) is closed until ${printTime(until)}`,
      advice: `To restart now, run: ${restartCommand(workload)}`,
      event: 'RolloutWaiting',
    };
  },
};
