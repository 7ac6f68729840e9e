// Who gets an answer from the webhook, and what Evenkeel's token may write.
import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, describe, expect, test } from 'vitest';
import {
  Api,
  configMap,
  deployment,
  eventually,
  installEvenkeel,
  job,
  manifest,
  secret,
  startCluster,
  statefulSet,
  THIS_BUILD,
} from '../support/index.ts';
import { installOtherWebhook } from '../support/other-webhook.ts';
import { post, review } from '../support/reviews.ts';

const CONFIGURATION = 'MutatingWebhookConfiguration';

const cluster = await startCluster({ nodes: 1 });
afterAll(() => cluster.stop());
const values = { runCronJobs: true };
const evenkeel = await installEvenkeel(cluster, {
  patient: true,
  replicas: 2,
  values,
  flags: ['--min-interval=0'],
});
const home = evenkeel.namespace;
const [ns, outside] = await Promise.all([cluster.namespace(), cluster.namespace({ optIn: false })]);

const paths = async () =>
  (await cluster.api.get(CONFIGURATION, 'evenkeel')).webhooks.map(
    ({ clientConfig }) => clientConfig.service.path,
  );

/** What each replica says to a review that is posted straight to it. */
async function statusesAt(path) {
  const [tls, body] = [await evenkeel.tls(), review(deployment('web'), { namespace: ns.name })];
  const replies = evenkeel.replicas.map(({ endpoint }) => post({ ...endpoint, ...tls, path }, body));
  return (await Promise.all(replies)).map(({ status }) => status);
}

const unansweredDuring = (act) => evenkeel.unansweredDuring(ns.name, act);

async function callersFinding() {
  const { stdout } = await cluster.evenkeel(['doctor', '-o', 'json'], { mayFail: true });
  return { stdout, ...JSON.parse(stdout).find(({ check }) => check === 'callers') };
}

describe('the token', async () => {
  const token = await cluster.plane.serviceAccountToken(home.name, 'evenkeel');
  const api = new Api({ ...cluster.plane.credentials, token });
  const DRY = { dryRun: 'All', fieldManager: 'evenkeel' };
  const podSpec = (spec) => ({ spec: { template: { spec } } });
  const newImage = [{ op: 'replace', path: '/spec/template/spec/containers/0/image', value: 'other:1' }];
  const patch = (where, kind, name, body, query?) =>
    api.in(where.name).patch(kind, name, body, { ...DRY, ...query });
  const create = (where, object) => api.in(where.name).create(object, DRY);
  const remove = (where, kind, name) => api.in(where.name).delete(kind, name, { dryRun: 'All' });
  const reconfigure = (path, value) =>
    api.patch(CONFIGURATION, 'evenkeel', [{ op: 'add', path, value }], DRY);
  const event = (where) => ({ ...manifest('Event', 'note'), involvedObject: { namespace: where.name } });
  const ownedBy = (kind) => ({ ownerReferences: [{ apiVersion: 'batch/v1', kind, name: 'a', uid: 'a' }] });
  const podOfWeb = () => ns.started('web')[0].name;

  for (const each of [ns, outside]) await each.apply(deployment('web'), statefulSet('db'));
  await Promise.all([ns.allRolledOut(), outside.allRolledOut()]);

  test.for([
    ['send an empty patch', () => patch(ns, 'Deployment', 'web', {})],
    ['annotate a workload', () => patch(ns, 'StatefulSet', 'db', { metadata: { annotations: { a: 'b' } } })],
    ['report an Event', () => create(ns, event(ns))],
    ["delete a StatefulSet's pod", () => remove(ns, 'Pod', 'db-0')],
    [
      "create a CronJob's Job",
      () => create(ns, { ...job('run'), metadata: { name: 'run', ...ownedBy('CronJob') } }),
    ],
    ['keep a record', () => create(home, configMap('record', {}))],
    ['write the caBundle', () => reconfigure('/webhooks/0/clientConfig/caBundle', btoa('other'))],
    ['write the path', () => reconfigure('/webhooks/0/clientConfig/service/path', '/other')],
  ])('may %s', async ([, write]) => {
    await expect(write().then(() => 'allowed')).resolves.toBe('allowed');
  });

  const [OPTED_IN, TEMPLATE, OWN] = [
    'have opted in',
    "a pod template's spec",
    'only the caBundle and the path',
  ];
  test.for([
    ['change an image where nobody opted in', () => patch(outside, 'Deployment', 'web', newImage), OPTED_IN],
    ['send an empty patch there', () => patch(outside, 'Deployment', 'web', {}), OPTED_IN],
    ['delete a pod there', () => remove(outside, 'Pod', 'db-0'), OPTED_IN],
    ['report an Event there', () => create(outside, event(outside)), OPTED_IN],
    ["patch Evenkeel's own Deployment", () => patch(home, 'Deployment', 'evenkeel', {}), OPTED_IN],
    ['change an image', () => patch(ns, 'Deployment', 'web', newImage), TEMPLATE],
    [
      "do that under its owner's name",
      () => patch(ns, 'Deployment', 'web', newImage, { fieldManager: 'harness' }),
      TEMPLATE,
    ],
    [
      'set a service account',
      () => patch(ns, 'StatefulSet', 'db', podSpec({ serviceAccountName: 'a' })),
      TEMPLATE,
    ],
    [
      'give a workload an owner',
      () => patch(ns, 'Deployment', 'web', { metadata: ownedBy('Job') }),
      'the owners',
    ],
    ["delete a Deployment's pod", () => remove(ns, 'Pod', podOfWeb()), 'pods of a StatefulSet'],
    ['create any other Job', () => create(ns, job('run')), 'Jobs of a CronJob'],
    ['create another Secret at home', () => create(home, secret('other', {})), 'only its key'],
    ['widen its webhook', () => reconfigure('/webhooks/0/rules/0/resources/-', 'replicasets'), OWN],
    ['make its webhook fail closed', () => reconfigure('/webhooks/1/failurePolicy', 'Fail'), OWN],
    ['point its webhook elsewhere', () => reconfigure('/webhooks/2/clientConfig/service/name', 'other'), OWN],
    ['remove its webhooks', () => reconfigure('/webhooks', []), OWN],
  ])('may not %s', async ([, write, words]) => {
    await expect(write()).rejects.toThrow(words);
  });

  test("a restart is delivered even where another webhook changes an image in Evenkeel's write", async () => {
    const labels = { webhook: 'mirror' };
    await ns.apply(configMap('app', { a: '1' }), deployment('mirrored', { labels, configMaps: ['app'] }));
    await ns.rolledOut('Deployment', 'mirrored');
    await installOtherWebhook(cluster, 'mirror', () => newImage);
    const imageAfter = async () =>
      (await patch(ns, 'Deployment', 'mirrored', {})).object.spec.template.spec.containers[0].image;
    await eventually(async () => expect(await imageAfter()).toBe('other:1'));
    await ns.apply(configMap('app', { a: '2' }));
    await eventually(async () =>
      expect((await ns.running('mirrored')).map(({ config }) => config['configmap/app'].a)).toEqual(['2']),
    );
  });

  test('the policy follows the roles to pods, exec, the proxy and copies', async () => {
    const chart = cluster.plane.sandbox.newPath('chart');
    cpSync(THIS_BUILD.chart, chart, { recursive: true });
    const file = join(chart, 'files/access.json');
    const access = JSON.parse(readFileSync(file, 'utf8'));
    access.served.push({
      group: '',
      resources: ['configmaps', 'secrets'],
      verbs: ['create', 'patch', 'delete'],
    });
    writeFileSync(file, JSON.stringify(access));
    evenkeel.build = { ...THIS_BUILD, chart };
    await evenkeel.upgrade({ reloadPods: true }).finally(() => (evenkeel.build = THIS_BUILD));

    const copy = { labels: { 'evenkeel.dev/copy': 'true' } };
    await ns.apply(secret('original', {}), secret('copy', {}, copy));
    await eventually(() => expect(create(outside, secret('a', {}, copy))).rejects.toThrow(OPTED_IN));
    await create(ns, secret('a', {}, copy));
    await create(ns, configMap('a', {}, copy));
    await remove(ns, 'Secret', 'copy');
    await patch(ns, 'Pod', 'db-0', { metadata: { annotations: { a: 'b' } } });
    await expect(create(ns, configMap('a', {}))).rejects.toThrow('evenkeel.dev/copy');
    await expect(remove(ns, 'Secret', 'original')).rejects.toThrow('evenkeel.dev/copy');
    await expect(patch(ns, 'Secret', 'original', { metadata: copy })).rejects.toThrow('evenkeel.dev/copy');
    await expect(create(ns, { ...secret('a', {}, copy), type: 'example.com/other' })).rejects.toThrow(
      'Opaque',
    );
    await expect(patch(ns, 'Pod', 'db-0', { metadata: { labels: { a: 'b' } } })).rejects.toThrow(
      'annotations',
    );
    const podImage = [{ op: 'replace', path: '/spec/containers/0/image', value: 'other:1' }];
    await expect(patch(ns, 'Pod', 'db-0', podImage)).rejects.toThrow('annotations');
    // No such pod exists, so a call that the policy lets through goes no further.
    for (const subresource of ['exec', 'proxy']) {
      const call = ({ name }) => api.request('POST', `/api/v1/namespaces/${name}/pods/none/${subresource}`);
      await expect(call(outside)).rejects.toThrow(OPTED_IN);
      await expect(call(ns)).rejects.toMatchObject({ status: 404 });
    }
  });
});

describe('the path', () => {
  test('with no values it is secret, and no other gets an answer', async () => {
    const [path] = await paths();
    expect(await paths()).toEqual(Array(3).fill(expect.stringMatching(/^\/[0-9a-f]{32}$/)));
    const tried = [path, '/', '/mutate', path.slice(0, -1), `${path}/`];
    expect(await Promise.all(tried.map(statusesAt))).toEqual([[200, 200], ...Array(4).fill([404, 404])]);
  });

  test('a deleted key leaves it as it is, and a new key replaces it with no failed call', async () => {
    const [before] = await paths();
    await home.api.delete('Secret', 'evenkeel-key');
    await eventually(() => home.api.get('Secret', 'evenkeel-key'));
    expect(await paths()).toContain(before);
    const unanswered = await unansweredDuring(async () => {
      await home.api.patch('Secret', 'evenkeel-key', { data: { key: btoa('k'.repeat(32)) } });
      await eventually(async () => expect(await paths()).not.toContain(before));
    });
    expect(unanswered).toBe(0);
    expect(await statusesAt((await paths())[0])).toEqual([200, 200]);
    await eventually(async () => expect(await statusesAt(before)).toEqual([404, 404]));

    const finding = await callersFinding();
    expect(finding.status).toBe('ok');
    const metrics = await Promise.all(evenkeel.replicas.map((replica) => replica.metrics()));
    const release = await home.helm(4, ['get', 'all', 'evenkeel']);
    const shown = [evenkeel.logs, ...metrics, finding.stdout, release.stdout].join();
    for (const path of [before, (await paths())[0]]) expect(shown).not.toContain(path.slice(1));
  });

  test('one that the operator gives takes its place, and gives way again, with no failed call', async () => {
    const [generated] = await paths();
    const path = `/${'given'.repeat(5)}`;
    expect(await unansweredDuring(() => evenkeel.upgrade({ webhook: { path } }))).toBe(0);
    expect([await paths(), await statusesAt(path)]).toEqual([Array(3).fill(path), [200, 200]]);
    const unanswered = await unansweredDuring(async () => {
      await evenkeel.upgrade({});
      await eventually(async () => expect(await paths()).toEqual(Array(3).fill(generated)));
    });
    expect(unanswered).toBe(0);
  });
});
