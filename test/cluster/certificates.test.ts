import { X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { connect } from 'node:tls';
import { afterAll, describe, expect, test } from 'vitest';
import { issueAuthority, issueServing } from '../../src/certs/issue.ts';
import { post } from '../support/reviews.ts';
import {
  configMap,
  consistently,
  deployment,
  eventually,
  installEvenkeel,
  startCluster,
} from '../support/index.ts';

const HOST = 'evenkeel.evenkeel-system.svc';

const cluster = await startCluster();
afterAll(() => cluster.stop());
const evenkeel = await installEvenkeel(cluster, { replicas: 2 });
const home = evenkeel.namespace.api;
const ns = await cluster.namespace();

const dataOf = async (name) => (await home.get('Secret', name)).data;
const bundles = async () =>
  (await cluster.api.get('MutatingWebhookConfiguration', 'evenkeel')).webhooks.map(
    ({ clientConfig }) => clientConfig.caBundle,
  );

/** What the replica shows to a new connection, which is verified against the caBundle. */
async function servedBy(replica) {
  const socket = connect({ ...replica.endpoint, servername: HOST, ca: atob((await bundles())[0]) });
  try {
    await once(socket, 'secureConnect');
    return socket.getPeerX509Certificate();
  } finally {
    socket.destroy();
  }
}
const serials = () => Promise.all(evenkeel.replicas.map(async (r) => (await servedBy(r)).serialNumber));

/** An open connection would go on working whatever became of the certificate. */
function answersAnew() {
  evenkeel.dropConnections();
  return eventually(() => evenkeel.acknowledges(ns.name));
}

/** The id of the key with which each replica stamps. */
async function keyIds() {
  const ids = new Set();
  for (let call = 0; call < 4; call++) {
    await answersAnew();
    const { object } = await ns.api.create(deployment('probe', { configMaps: ['a'] }), { dryRun: 'All' });
    ids.add(JSON.parse(object.metadata.annotations['evenkeel.dev/state']).key);
  }
  return [...ids];
}

describe('self-made', () => {
  test('replicas that start together agree on one CA, one certificate and one key', async () => {
    const stored = await dataOf('evenkeel-tls');
    const { serialNumber } = new X509Certificate(atob(stored['tls.crt']));
    expect(await serials()).toEqual([serialNumber, serialNumber]);
    expect(await bundles()).toEqual(Array(3).fill(stored['ca.crt']));
    expect(atob(stored['ca.crt']).match(/BEGIN/g)).toHaveLength(1);
    expect(atob((await dataOf('evenkeel-key')).key)).toHaveLength(32);
    expect(await keyIds()).toHaveLength(1);
  });

  const garble = (key) => (name) => home.patch('Secret', name, { data: { [key]: btoa('garbage') } });
  const remove = (name) => home.delete('Secret', name);
  test.each([
    ['evenkeel-tls', 'deleted', remove],
    ['evenkeel-tls', 'given a garbled certificate', garble('tls.crt')],
    ['evenkeel-tls', 'given a garbled CA key', garble('ca.key')],
    ['evenkeel-key', 'deleted', remove],
    ['evenkeel-key', 'given a key that is too short', garble('key')],
  ])('the Secret %s is put back as it was when %s', async (name, _what, damage) => {
    const before = await dataOf(name);
    await damage(name);
    await eventually(async () => expect(await dataOf(name)).toEqual(before));
    expect(await answersAnew()).toBe(true);
  });

  test.each([
    ['overwritten', { op: 'replace', path: '/webhooks/0/clientConfig/caBundle', value: btoa('garbage') }],
    ['removed', { op: 'remove', path: '/webhooks/1/clientConfig/caBundle' }],
  ])('a caBundle that is %s is injected again', async (_what, operation) => {
    const before = await bundles();
    await cluster.api.patch('MutatingWebhookConfiguration', 'evenkeel', [operation]);
    await eventually(async () => expect(await bundles()).toEqual(before));
    expect(await answersAnew()).toBe(true);
  });

  test('a new digest key is adopted by both replicas, and rolls nothing', async () => {
    await ns.apply(configMap('app', { a: '1' }), deployment('web', { configMaps: ['app'] }));
    await ns.rolledOut('Deployment', 'web');
    const [before] = await keyIds();
    await home.patch('Secret', 'evenkeel-key', { data: { key: btoa('k'.repeat(32)) } });
    await eventually(async () => {
      const ids = await keyIds();
      expect(ids).toHaveLength(1);
      expect(ids).not.toContain(before);
    });
    expect(await ns.settledRollouts('Deployment', 'web')).toBe(0);
  });

  test('a Secret lost while no replica runs gives way to a new CA', async () => {
    const before = await bundles();
    await evenkeel.stop();
    await home.delete('Secret', 'evenkeel-tls');
    await evenkeel.start();
    expect(await bundles()).not.toEqual(before);
    expect(new Set(await serials()).size).toBe(1);
  });

  test('once all is in place, it is left alone', async () => {
    const versions = async () => [
      (await home.get('Secret', 'evenkeel-tls')).metadata.resourceVersion,
      (await cluster.api.get('MutatingWebhookConfiguration', 'evenkeel')).metadata.resourceVersion,
    ];
    const before = await versions();
    await consistently(async () => expect(await versions()).toEqual(before), 1500);
  });

  test('the certificate and the CA are renewed with no failed call and no restart', async () => {
    await evenkeel.stop();
    await home.delete('Secret', 'evenkeel-tls');
    await evenkeel.start(['--cert-lifetime=21s', '--ca-lifetime=30s']);
    const pids = evenkeel.replicas.map((replica) => replica.pid);
    const first = await servedBy(evenkeel.replicas[0]);
    const logFrom = cluster.plane.apiServerLog.length;
    const seen = new Map();
    let unanswered = 0;
    await eventually(async () => {
      evenkeel.dropConnections();
      // Lets the API server notice that its connection is gone, which a write in the same instant would not.
      const served = await Promise.all(evenkeel.replicas.map(servedBy)).catch((error) => {
        unanswered++;
        throw error;
      });
      if (!(await evenkeel.acknowledges(ns.name))) unanswered++;
      for (const { serialNumber, issuer } of served) seen.set(serialNumber, issuer);
      // Until some CA has signed two certificates, and the first CA has expired and left the bundle.
      if (seen.size === new Set(seen.values()).size) return false;
      const trusted = atob((await bundles())[0]).split(/(?=-----BEGIN)/);
      return trusted.every((pem) => new X509Certificate(pem).subject !== first.issuer);
    });
    expect(unanswered, cluster.plane.apiServerLog.slice(logFrom).slice(-2000)).toBe(0);
    expect(new Set(seen.values()).size).toBeGreaterThanOrEqual(2);
    expect(evenkeel.replicas.map((replica) => replica.pid)).toEqual(pids);
  });
});

// cert-manager's mode runs the same code on the same files. cert-manager itself does not run here.
test('mounted files are served, reloaded when they change, and kept while the new ones are unusable', async () => {
  const validity = { now: Date.now(), lifetimeMs: 3_600_000 };
  const authority = await issueAuthority(validity);
  const [first, second] = await Promise.all([1, 2].map(() => issueServing(authority, [HOST], validity)));
  const serialsOf = ({ cert }) => Array(2).fill(new X509Certificate(cert).serialNumber);
  const certFile = cluster.plane.sandbox.write('tls.crt', first.cert);
  const keyFile = cluster.plane.sandbox.write('tls.key', first.key);

  await evenkeel.stop();
  await home.delete('Secret', 'evenkeel-tls');
  // As docs/installing.md#certificates says for this change of mode: Helm 4 would conflict with the injected value.
  await cluster.api.delete('MutatingWebhookConfiguration', 'evenkeel');
  const certificates = { mode: 'mounted', mounted: { secretName: 'own', caBundle: authority.cert } };
  await evenkeel.upgrade({ certificates });
  await evenkeel.start([`--tls-cert-file=${certFile}`, `--tls-key-file=${keyFile}`]);
  expect(await serials()).toEqual(serialsOf(first));

  writeFileSync(certFile, second.cert);
  await eventually(() => evenkeel.replicas.every(({ logs }) => logs.includes('keeping the previous')));
  expect(await serials()).toEqual(serialsOf(first));

  writeFileSync(keyFile, second.key);
  await eventually(async () => expect(await serials()).toEqual(serialsOf(second)));
  expect(await answersAnew()).toBe(true);
  expect(await home.find('Secret', 'evenkeel-tls')).toBeUndefined();
});

test('with mounted files, doctor warns until the operator gives a path, which then shuts the public one', async () => {
  const finding = async () => {
    const { stdout } = await cluster.evenkeel(['doctor', '-o', 'json'], { mayFail: true });
    return JSON.parse(stdout).find(({ check }) => check === 'callers');
  };
  expect(await finding()).toMatchObject({
    status: 'warn',
    fix: expect.stringContaining('--set webhook.path=/'),
  });
  const give = () => evenkeel.upgrade({}, ['--reuse-values', `--set=webhook.path=/${'0a'.repeat(16)}`]);
  expect(await evenkeel.unansweredDuring(ns.name, give)).toBe(0);
  expect(await finding()).toMatchObject({ status: 'ok' });
  const target = { ...evenkeel.service, ...(await evenkeel.tls()), path: '/mutate' };
  await eventually(async () => (await post(target, {})).status === 404);
  expect(await answersAnew()).toBe(true);
});
