// Reloading in place, with the real nginx, Prometheus and PostgreSQL. The oracle is what they serve, and their containers' ids.
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { configMap, deployment, settings, stampOf, statefulSet } from '../support/builders.ts';
import { consistently, eventually } from '../support/eventually.ts';
import { certificate, nginx, nginxConfig, openRequest, servedBy } from './support/nginx.ts';
import {
  containersOf,
  imageOf,
  installChart,
  logOf,
  namespace,
  podsOf,
  sandbox,
} from './support/real-node.ts';

const home = await namespace('evenkeel-system', {}, false);
const until = (check) => eventually(check, { timeoutMs: 150_000, intervalMs: 500 });
const RELOAD = settings({ reload: 'exec:nginx -s reload' });

beforeAll(() => installChart('reloadPods=true'));
afterAll(() => sandbox.dispose());

async function running(name, workload, ...sources) {
  const ns = await namespace(name, settings({ 'min-interval': '0' }));
  await ns.apply(...sources);
  await until(async () => stampOf((await ns.api.create(workload, { dryRun: 'All' })).object) !== undefined);
  await ns.apply(workload);
  await until(() => ns.rolledOut(workload.kind, 'web'));
  return { ns, pods: await podsOf(ns), containers: await containersOf(ns) };
}

const withNginx = (name, replicas) =>
  running(
    name,
    nginx('web', { annotations: RELOAD, spec: { replicas } }),
    nginxConfig('web', 'one'),
    certificate('old'),
  );
const bodies = async (pods) => (await Promise.all(pods.map(servedBy))).map(({ body }) => body);
const command = (ns, ...args) => ns.evenkeel([...args, '-n', ns.name], { mayFail: true });
const standing = async (ns) => JSON.parse((await command(ns, 'status', '-o', 'json')).stdout)[0];
const annotated = async (ns) =>
  (await podsOf(ns)).filter(({ metadata }) => metadata.annotations['evenkeel.dev/reloaded']);

const scraping = (every) => configMap('web', { 'prometheus.yml': `global: { scrape_interval: ${every} }` });
const prometheus = (container) =>
  deployment('web', {
    image: imageOf('prometheus:1'),
    annotations: settings({ reload: 'http:9090/-/reload' }),
    pod: { volumes: [{ name: 'config', configMap: { name: 'web' } }], terminationGracePeriodSeconds: 1 },
    container: {
      command: ['/bin/prometheus', '--config.file=/config/prometheus.yml', '--web.enable-lifecycle'],
      volumeMounts: [{ name: 'config', mountPath: '/config' }],
      readinessProbe: { httpGet: { port: 9090, path: '/-/ready' }, periodSeconds: 1, timeoutSeconds: 10 },
      ...container,
    },
  });
const loadedBy = async ({ status }) =>
  (await fetch(`http://${status.podIP}:9090/api/v1/status/config`)).text();

const memory = (amount) => configMap('web', { 'postgresql.conf': `work_mem = ${amount}` });
const postgres = statefulSet('web', {
  image: imageOf('postgres:1'),
  annotations: settings({ reload: 'exec:pg_ctl reload' }),
  pod: { volumes: [{ name: 'config', configMap: { name: 'web' } }], terminationGracePeriodSeconds: 1 },
  container: {
    args: ['-c', 'config_file=/config/postgresql.conf'],
    env: [{ name: 'POSTGRES_PASSWORD', value: 'test' }],
    volumeMounts: [{ name: 'config', mountPath: '/config' }],
    readinessProbe: { tcpSocket: { port: 5432 }, periodSeconds: 1, timeoutSeconds: 10 },
  },
});

describe.concurrent('reloading in place', () => {
  test('a lone PostgreSQL takes a new setting, with no approval and no downtime', async () => {
    const { ns, containers } = await running('postgres', postgres, memory('5MB'));
    const shown = async () =>
      (await ns.kubectl(['exec', 'web-0', '--', 'psql', '-Atc', 'show work_mem'])).stdout;
    await until(async () => expect(await shown()).toContain('5MB'));
    await ns.apply(memory('7MB'));
    expect(await command(ns, 'wait', 'configmap/web')).toMatchObject({ code: 0 });
    expect(await shown()).toContain('7MB');
    expect(await containersOf(ns)).toEqual(containers);
  });

  test('nginx serves a rotated certificate, and an open connection survives', async () => {
    const { ns, pods, containers } = await withNginx('certificate', 2);
    const open = await Promise.all(pods.map(openRequest));
    await ns.apply(certificate('new'));
    for (const pod of pods) await until(async () => expect((await servedBy(pod)).commonName).toBe('new'));
    for (const request of open) expect([request.commonName, await request.finish()]).toEqual(['old', 'one']);
    expect(await command(ns, 'wait', 'deployment/web')).toMatchObject({ code: 0 });
    expect((await command(ns, 'history', 'deployment/web')).stdout).toMatch(/reload/);
    expect(await containersOf(ns)).toEqual(containers);
  });

  test('a config that nginx refuses stops at the first pod, and the fix reaches all', async () => {
    const { ns, pods, containers } = await withNginx('refused', 3);
    await ns.apply(nginxConfig('web', 'two', 'hunter2'));
    await until(async () =>
      expect(await standing(ns)).toMatchObject({ state: 'stuck', reason: 'reload-failed' }),
    );
    await consistently(async () => expect(await annotated(ns)).toHaveLength(1), 8000);
    expect(await bodies(pods)).toEqual(['one', 'one', 'one']);
    expect(await command(ns, 'wait', 'deployment/web')).toMatchObject({ code: 1 });
    // nginx quotes the directive that it does not know.
    const logs = await Promise.all((await podsOf(home)).map((pod) => logOf(home, pod)));
    const shown = JSON.stringify([
      await ns.events('Deployment', 'web'),
      await standing(ns),
      await podsOf(ns),
      logs,
    ]);
    expect(shown).toContain('the command ended with 1');
    expect(shown).not.toContain('hunter2');

    await ns.apply(nginxConfig('web', 'three'));
    await until(async () => expect(await bodies(pods)).toEqual(['three', 'three', 'three']));
    await until(async () => expect(await standing(ns)).toMatchObject({ state: 'current' }));
    expect(await containersOf(ns)).toEqual(containers);
  });

  test('Prometheus takes new config through http, and keeps it when the next is bad', async () => {
    const { ns, pods, containers } = await running('prometheus', prometheus(), scraping('11s'));
    await ns.apply(scraping('22s'));
    await until(async () => expect(await loadedBy(pods[0])).toContain('scrape_interval: 22s'));
    await until(async () => expect(await standing(ns)).toMatchObject({ state: 'current' }));
    await ns.apply(scraping('never'));
    await until(async () => expect((await standing(ns)).message).toContain('got the status 500'));
    expect(await loadedBy(pods[0])).toContain('scrape_interval: 22s');
    expect(await containersOf(ns)).toEqual(containers);
  });

  test('where no command can check the files, it is current only after a second call', async () => {
    const bare = prometheus({ env: [{ name: 'PATH', value: '/nowhere' }] });
    const { ns, pods } = await running('unchecked', bare, scraping('11s'));
    const loads = async () => (await logOf(ns, pods[0])).match(/Completed loading/g).length;
    await ns.apply(scraping('22s'));
    await until(async () => expect(await loads()).toBe(2));
    expect(await standing(ns)).toMatchObject({ state: 'rolling', reason: 'reloading' });
    await until(async () => expect(await loads()).toBe(3));
    await until(async () => expect(await standing(ns)).toMatchObject({ state: 'current' }));
    expect(await loadedBy(pods[0])).toContain('scrape_interval: 22s');
  });
});

test('a failover in the middle of a reload loses no pod, and a later pod is not called', async () => {
  const { ns, pods } = await withNginx('failover', 2);
  await ns.apply(nginxConfig('web', 'two'));
  await eventually(async () => expect(await annotated(ns)).toHaveLength(1));
  await home.kubectl(['delete', 'pods', '--all', '--grace-period=0', '--force']);
  expect(await bodies(pods)).toContain('one');
  // A pod's creation time is cut to the second, so one from the second of the change is called too.
  await sleep(1000);
  await ns.kubectl(['scale', 'deployment/web', '--replicas=3']);
  await until(async () => expect(await bodies(await podsOf(ns))).toEqual(['two', 'two', 'two']));
  await until(async () => expect(await standing(ns)).toMatchObject({ state: 'current' }));
  expect(await annotated(ns)).toHaveLength(2);
});
