// Plays histories side by side on one site, a step at a time, and makes their faults.
import { randomBytes } from 'node:crypto';
import { TooSlow } from './deployer.ts';
import { isOutage, printHistory, type Action, type Fault, type History, type Step } from './history.ts';
import { PodLog } from './pod-log.ts';
import type { Site } from './site.ts';
import { Twins, type Tally } from './twins.ts';

export interface Result {
  /** After a failure it ends with the step that failed. */
  history: History;
  tally: Tally;
  /** The broken rules, the state of both namespaces, and the history up to that step. */
  failure?: string;
  /** It ended early, with no rule broken. */
  tooSlow?: boolean;
}

/** The histories must have the same faults at the same steps. */
export async function play(site: Site, histories: History[]): Promise<Result[]> {
  const log = new PodLog(site.cluster.api);
  const players = await Promise.all(
    histories.map(async (history) => {
      const twins = await Twins.install(site, log, history);
      return { twins, result: { history, tally: twins.tally } as Result };
    }),
  );
  const playing = () => players.filter(({ result }) => !result.failure && !result.tooSlow);
  const round = (index: number, faultOver?: Promise<void>, action?: Action) =>
    Promise.all(playing().map(({ twins, result }) => playStep(twins, result, index, faultOver, action)));

  const faults = histories[0]!.steps.map(({ fault }) => fault);
  for (const [index, fault] of faults.entries()) {
    if (playing().length === 0) break;
    if (fault === 'unreachable') site.setReachable(false);
    if (fault === 'down') await site.stop();
    if (fault === 'failover') await site.killLeader();
    await round(index, during(site, fault));
    if (!isOutage(fault) || (faults[index + 1] === fault && playing().length > 0)) continue;
    site.setReachable(true);
    await site.start();
    await round(index, undefined, { do: 'nothing' });
  }
  log.stop();
  await Promise.all(players.map(({ twins }) => twins.remove()));
  return players.map(({ result }) => result);
}

/** Runs while the step's commands do.  */
async function during(site: Site, fault: Fault | undefined): Promise<void> {
  if (fault === 'new-key') {
    const data = { key: randomBytes(32).toString('base64') };
    await site.cluster.api.in('evenkeel-system').patch('Secret', 'evenkeel-key', { data });
  }
  if (fault === 'failover') {
    await site.takeOver();
    await site.start();
  }
}

async function playStep(
  twins: Twins,
  result: Result,
  index: number,
  faultOver?: Promise<void>,
  recovery?: Action,
): Promise<void> {
  const history = { ...result.history, steps: result.history.steps.slice(0, index + 1) };
  const step: Step = recovery ?? history.steps[index]!;
  const faults = await twins.play(step, isOutage(step.fault), faultOver).catch((error: Error) => {
    result.tooSlow = error instanceof TooSlow;
    return result.tooSlow ? [] : [error.stack!];
  });
  if (faults.length === 0) return;
  result.history = history;
  result.failure = [
    `Seed ${history.seed} broke a rule ${recovery ? 'in the recovery after' : 'at'} step ${index + 1}:`,
    ...faults.map((fault) => `- ${fault}`),
    await twins.describe(),
    'To replay it, save this history to a file, and run: npm run bench -- --replay FILE',
    printHistory(history),
  ].join('\n');
}
