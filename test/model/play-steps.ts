// Small writes at any pace, with faults between them, in two namespaces of a cluster in memory.
import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { settings } from '../support/index.ts';
import { readyAfter } from '../twin/slow-pods.ts';
import { patched } from './admission.ts';
import { startMemoryCluster } from './cluster.ts';
import { HOME, MemoryEvenkeel } from './evenkeel.ts';
import { Oracle } from './oracle.ts';
import { Player, type Step } from './steps.ts';

const HOUR = 3_600_000;
/** These steps have no bad value and no person who approves. The twin test has both. */
const AT_ONCE = { approval: 'never', soak: '0' };

/** The second namespace gets the same steps, with slow pods and one rollout at a time. */
export async function playSteps(steps: Step[], seed?: number) {
  const { cluster, server, store } = await startMemoryCluster(seed);
  const home = await cluster.namespace({ name: HOME, optIn: false });
  const evenkeel = new MemoryEvenkeel(server, []);
  await evenkeel.start();
  const namespaces = [
    await cluster.namespace({ name: 'quick', annotations: settings(AT_ONCE) }),
    await cluster.namespace({ name: 'slow', annotations: settings({ ...AT_ONCE, 'max-rollouts': '1' }) }),
  ];
  namespaces[1].behave((started) => readyAfter(5000, namespaces[1], started));
  const oracles = namespaces.map((ns) => new Oracle(ns, store));
  const players = namespaces.map((ns) => new Player(ns));
  server.onReview = ({ namespace, oldObject, object, dryRun }, response) => {
    const oracle = oracles[namespaces.findIndex(({ name }) => name === namespace)];
    if (oldObject && !dryRun) oracle.reviewed(oldObject, object, patched(object, response));
  };
  await Promise.all(players.map((player) => player.setUp()));
  await sleep(3000);

  /** Of the first namespace, each time that all has settled. */
  const rollouts: Record<string, number>[] = [];
  for (const step of [...steps, { op: 'settle' } as const]) {
    if (process.env.MODEL_LOG) console.log(new Date().toISOString().slice(11), JSON.stringify(step));
    await Promise.all(players.map((player) => player.play(step)));
    if (step.op === 'pass') await sleep(step.ms);
    if (step.op === 'fault') {
      const data = { key: randomBytes(32).toString('base64') };
      // A key that is overwritten while no replica runs is lost, and nothing can be compared after that.
      if (step.fault === 'new-key' && evenkeel.running)
        await home.api.patch('Secret', 'evenkeel-key', { data });
      if (step.fault !== 'new-key') for (const oracle of oracles) oracle.setFaulty(true);
      if (step.fault === 'no-leader') evenkeel.stopLeading();
      if (step.fault === 'unreachable') evenkeel.reachable = false;
      if (step.fault === 'down') evenkeel.stop();
    }
    if (step.op === 'recover' || step.op === 'settle') {
      evenkeel.reachable = true;
      await evenkeel.start();
      for (const oracle of oracles) oracle.setFaulty(false);
    }
    if (step.op === 'settle') {
      await sleep(HOUR / 2);
      for (const oracle of oracles) oracle.checkPods();
      rollouts.push(await namespaces[0].allRollouts());
    }
  }
  const changes = () => store.changes.filter(({ plural }) => plural !== 'events').length;
  const settled = changes();
  await sleep(HOUR);
  if (changes() !== settled) evenkeel.errors.push('the cluster goes on changing once all has settled');
  evenkeel.stop();
  await cluster.stop();
  return {
    faults: [
      ...evenkeel.errors,
      ...oracles.flatMap(({ faults }, n) => faults.map((f) => `${namespaces[n].name} ${f}`)),
    ],
    rollouts,
    deliveries: oracles[0].deliveries,
  };
}
