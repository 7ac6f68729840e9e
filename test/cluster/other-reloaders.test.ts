// Manifests written for Reloader and Wave, unchanged. The unit tests have the whole table of annotations.
import { afterAll, expect, test } from 'vitest';
import { eventOf, rollsTo, runningWith } from '../support/delivery.ts';
import {
  configMap,
  deployment,
  eventually,
  installEvenkeel,
  secret,
  startCluster,
} from '../support/index.ts';

const cluster = await startCluster();
afterAll(() => cluster.stop());
await installEvenkeel(cluster, { patient: true, flags: ['--min-interval=0', '--max-rollouts=0'] });

test.concurrent('each workload follows what its annotations select', async () => {
  const sources = (a: string) => ({
    plain: configMap('plain', { a }),
    marked: configMap('marked', { a }, { annotations: { 'reloader.stakater.com/match': 'true' } }),
    ignored: configMap('ignored', { a }, { annotations: { 'reloader.stakater.com/ignore': 'true' } }),
    login: secret('login', { a }),
    unreferenced: configMap('flags-eu', { a }),
  });
  const refers = { configMaps: ['plain', 'marked', 'ignored'], secrets: ['login'] };
  const auto = { 'reloader.stakater.com/auto': 'true' };
  const workloads = {
    auto: [{ annotations: auto }, ['plain', 'marked', 'login']],
    off: [{ annotations: { 'reloader.stakater.com/auto': 'false' } }, []],
    secrets: [{ podAnnotations: { 'secret.reloader.stakater.com/auto': 'true' } }, ['login']],
    search: [{ annotations: { 'reloader.stakater.com/search': 'true' } }, ['marked']],
    pattern: [
      { annotations: { 'configmap.reloader.stakater.com/reload': 'flags-.*,ignored' } },
      ['unreferenced'],
    ],
    exclude: [
      { annotations: { ...auto, 'configmaps.exclude.reloader.stakater.com/reload': 'plain, marked' } },
      ['login'],
    ],
    wave: [
      { annotations: { 'wave.pusher.com/extra-configmaps': 'flags-eu' } },
      ['plain', 'marked', 'login', 'unreferenced'],
    ],
  } as Record<string, [object, string[]]>;
  const ns = await runningWith(
    cluster,
    ...Object.values(sources('1')),
    ...Object.entries(workloads).map(([name, [options]]) => deployment(name, { ...refers, ...options })),
  );

  const expected = Object.fromEntries(Object.keys(workloads).map((name) => [name, 0]));
  for (const [edited, source] of Object.entries(sources('2'))) {
    for (const [name, [, follows]] of Object.entries(workloads))
      if (follows.includes(edited)) expected[name]!++;
    await ns.apply(source);
    await eventually(async () => expect(await ns.allRollouts(), edited).toEqual(expected));
    await ns.allRolledOut();
  }
  expect(await ns.allSettledRollouts()).toEqual(expected);
});

test.concurrent('pause-period is delay', async () => {
  const annotations = { 'deployment.reloader.stakater.com/pause-period': '2h' };
  const ns = await runningWith(
    cluster,
    configMap('app', { a: '1' }),
    deployment('web', { configMaps: ['app'], annotations }),
  );
  await ns.apply(configMap('app', { a: '2' }));
  expect(await eventOf(ns, 'RolloutWaiting')).toContain('delay is 2h');
  await rollsTo(ns, 0);
});

test.concurrent("a broken pattern and Wave's source in another namespace each get a warning", async () => {
  const annotations = {
    'configmap.reloader.stakater.com/reload': 'app(',
    'wave.pusher.com/extra-secrets': 'elsewhere/login',
  };
  const warnings = await (await cluster.namespace()).apply(deployment('web', { annotations }));
  expect(warnings).toEqual([
    expect.stringContaining('elsewhere/login, which is in another namespace'),
    expect.stringContaining('"app(" cannot be read, and is skipped'),
  ]);
});
