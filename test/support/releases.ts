// Releases and pod behaviour that the tests of Argo CD and of Flux share.
import { setTimeout as sleep } from 'node:timers/promises';
import { configMap, deployment, job, secret, settings, type Strings } from './builders.ts';
import { eventually } from './eventually.ts';
import type { Manifest } from './kinds.ts';
import type { Fate } from './simulated-nodes.ts';
import type { TestNamespace } from './test-namespace.ts';

export interface ChartOptions {
  /** The ConfigMap's one value. */
  value?: string;
  /** Laid over the checksum that follows the version. */
  podAnnotations?: Record<string, string | undefined>;
}

/** `app` and `web` as a typical chart renders them: the version is in each label, and so in the checksum. */
export function chartAt(version: string, { value = '1', podAnnotations }: ChartOptions = {}): Manifest[] {
  const labels = { 'helm.sh/chart': `app-${version}` };
  return [
    configMap('app', { value }, { labels }),
    deployment('web', {
      labels,
      configMaps: ['app'],
      podLabels: labels,
      podAnnotations: { 'checksum/config': `${version}-${value}`, ...podAnnotations } as Strings,
    }),
  ];
}

/** The annotations that put the config first, the migration next and the workload last. */
export type Order = [config: Strings, migration: Strings, workload: Strings];

/** A release whose new config only its new image can use, and only after the migration. */
export function migratingTo(version: string, [first, second, third]: Order, migration = version): Manifest[] {
  return [
    configMap('app', { schema: version }, { annotations: first }),
    job('migrate', { annotations: second, image: `example.com/app:${migration}`, spec: { backoffLimit: 0 } }),
    deployment('web', { annotations: third, image: `example.com/app:${version}`, configMaps: ['app'] }),
  ];
}

/** `IMAGE_TAG on SCHEMA` for each pod of `web` that ever started, oldest first. */
export function startsOfWeb(ns: TestNamespace): string[] {
  return ns.started('web').map(({ pod, config }) => {
    const tag = pod.spec!.containers[0]!.image!.split(':')[1];
    return `${tag} on ${config['configmap/app']?.schema}`;
  });
}

/** The next migration runs until `end` is called. */
export function stallMigration(ns: TestNamespace): { started(): Promise<unknown>; end(fate: Fate): void } {
  const before = ns.started('migrate').length;
  const { promise, resolve } = Promise.withResolvers<Fate>();
  ns.behave(({ owner }) => (owner?.kind === 'Job' ? promise : 'run'));
  return {
    started: () => eventually(() => ns.started('migrate').length > before, { what: 'the migration' }),
    end(fate) {
      resolve(fate);
      ns.behave();
    },
  };
}

/** Three pods of `web`, with the version as the image's tag and in the config. */
export function servingAt(version: string): Manifest[] {
  const options = { image: `example.com/app:${version}`, configMaps: ['app'], spec: { replicas: 3 } };
  return [configMap('app', { version }), deployment('web', options)];
}

/** Has pods of the version `broken` crash, runs `act`, and gives the pods of `web` from before and after. */
export async function podsAround(ns: TestNamespace, act: () => Promise<void>): Promise<[string[], string[]]> {
  const names = async (): Promise<string[]> => (await ns.running('web')).map(({ name }) => name);
  const before = await names();
  // Kubernetes keeps whole seconds, and a pod that started in the second of a change counts as holding it.
  await sleep(1000);
  ns.behave(({ pod }) => (pod.spec!.containers[0]!.image!.endsWith(':broken') ? 'fail' : 'run'));
  await act();
  await ns.allSettledRollouts();
  await ns.allRolledOut();
  return [before, await names()];
}

export const ONE_AT_A_TIME = { annotations: settings({ 'max-rollouts': '1', soak: '0' }) };

/** Four Deployments over the Secret `shared`, which belongs to no release. The value `bad` crashes their pods. */
export async function sharingASecret(ns: TestNamespace): Promise<Manifest[]> {
  await ns.apply(secret('shared', { value: 'good' }));
  ns.behave(({ config }) => (config['secret/shared']?.value === 'bad' ? 'fail' : 'run'));
  return ['a', 'b', 'c', 'd'].map((name) => deployment(name, { secrets: ['shared'], spec: { replicas: 1 } }));
}

export async function totalRollouts(ns: TestNamespace): Promise<number> {
  return Object.values(await ns.allSettledRollouts()).reduce((sum, count) => sum + count, 0);
}

/** Gives the Secret its bad value, and waits until the first Deployment has started to roll onto it. */
export async function spoilSecret(ns: TestNamespace): Promise<void> {
  await ns.apply(secret('shared', { value: 'bad' }));
  await eventually(async () => Object.values(await ns.allRollouts()).some(Boolean), { what: 'a rollout' });
}

/** Scales each Deployment by hand, has `correct` undo that, and waits until it has. */
export async function driftAndCorrect(ns: TestNamespace, correct: () => Promise<unknown>): Promise<void> {
  for (const { name } of await ns.workloads())
    await ns.api.patch('Deployment', name, { spec: { replicas: 2 } });
  await correct();
  await eventually(async () => (await ns.api.list('Deployment')).every(({ spec }) => spec?.replicas === 1), {
    what: 'the correction of the drift',
  });
}

/** What `doctor` says about the tools that deploy into one namespace, each as `STATUS: MESSAGE. FIX`. */
export async function deployerFindings(ns: TestNamespace): Promise<string[]> {
  const { stdout } = await ns.evenkeel(['doctor', '-o', 'json', '-n', ns.name], { mayFail: true });
  return (JSON.parse(stdout) as Strings[])
    .filter(({ check }) => check === 'deployers')
    .map(({ status, message, fix }) => `${status}: ${message}${fix ? `. ${fix}` : ''}`);
}
