// The twin test's site in memory. A history that fails here can be replayed on a real control plane.
import { setTimeout as sleep } from 'node:timers/promises';
import { BATCH, printHistory, type History } from '../twin/history.ts';
import { play, type Result } from '../twin/play.ts';
import { WORKLOADS } from '../twin/release.ts';
import { FLAGS, type Site } from '../twin/site.ts';
import { inFakeTime } from './clock.ts';
import { startMemoryCluster } from './cluster.ts';
import { HOME, MemoryEvenkeel } from './evenkeel.ts';
import { MemoryHelm } from './helm.ts';

const LEASE_MS = 15_000;

/** One installation serves the namespaces of all these histories. The cluster's delays follow from their batch. */
export function playInMemory(histories: History[]): Promise<Result[]> {
  return inFakeTime(async () => {
    const { cluster, server } = await startMemoryCluster(Math.floor(histories[0]!.seed / BATCH));
    await cluster.namespace({ name: HOME, optIn: false });
    const evenkeel = new MemoryEvenkeel(server, [
      ...FLAGS,
      ...(histories.some(({ pin }) => pin) ? ['--pin-config'] : []),
    ]);
    await evenkeel.start();
    const site: Site = {
      cluster,
      quietMs: 8000,
      deployer: (name, ns) => new MemoryHelm(name === 'helm3' ? 3 : 4, ns),
      answer: (how, ns, name) => ns.api.patch(WORKLOADS[name], name, {}, { fieldManager: `evenkeel-${how}` }),
      setReachable: (reachable) => (evenkeel.reachable = reachable),
      stop: async () => evenkeel.stop(),
      start: () => evenkeel.start(),
      killLeader: async () => evenkeel.stopLeading(),
      takeOver: () => sleep(LEASE_MS),
    };
    const results = await play(site, histories);
    evenkeel.stop();
    await cluster.stop();
    if (evenkeel.errors.length > 0)
      results[0]!.failure = [
        `Evenkeel failed: ${evenkeel.errors[0]}`,
        results[0]!.failure ?? printHistory(histories[0]!),
      ].join('\n');
    return results;
  });
}

/** The shortest history found that still fails, by taking out steps and then their parts. */
export async function shrink(failed: Result): Promise<Result> {
  for (const steps of simpler(failed.history)) {
    const [result] = await playInMemory([{ ...failed.history, steps }]);
    if (result!.failure) return shrink(result!);
  }
  return failed;
}

function* simpler({ steps }: History): Generator<History['steps']> {
  for (const index of steps.keys()) yield steps.toSpliced(index, 1);
  for (const [index, step] of steps.entries()) {
    for (const part of ['fault', 'bump', 'how', 'breaks'])
      if (Reflect.get(step, part)) yield steps.with(index, { ...step, [part]: undefined });
    if (step.do !== 'upgrade') continue;
    for (const name of step.change ?? [])
      yield steps.with(index, { ...step, change: step.change!.filter((other) => other !== name) });
  }
}
