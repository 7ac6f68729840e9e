// What Evenkeel says, stores and answers, searched for a marked Secret value.
import { createHash } from 'node:crypto';
import type { V1Deployment } from '@kubernetes/client-node';
import { afterAll, expect, test } from 'vitest';
import {
  configMap,
  deployment,
  eventually,
  installEvenkeel,
  job,
  secret,
  settings,
  startCluster,
  toStream,
  type Manifest,
} from '../support/index.ts';
import { patchIn, post, review } from '../support/reviews.ts';

const cluster = await startCluster({ nodes: 1 });
afterAll(() => cluster.stop());
const evenkeel = await installEvenkeel(cluster, {
  replicas: 2,
  patient: true,
  flags: ['--min-interval=0', '--log-level=debug'],
});
const home = evenkeel.namespace.api;

const target = { ...evenkeel.replicas[0]!.endpoint, ...(await evenkeel.tls()) };

/** Every value starts with it. Nine bytes, so that the start of its base64 is fixed too. */
const MARK = 'Zq7MARKx9';
const value = (version: number) => `${MARK}-${version}`;

/** The mark, plain, in base64 and in hex, and the start of each unkeyed hash of each value. */
function tracesIn(text: string): string[] {
  const forms = [1, 2, 3].flatMap((version) => [value(version), btoa(value(version))]);
  const hashes = ['md5', 'sha1', 'sha256'].flatMap((hash) =>
    forms.map((form) => createHash(hash).update(form).digest('hex').slice(0, 16)),
  );
  return [MARK, btoa(MARK), Buffer.from(MARK).toString('hex'), ...hashes].filter((trace) =>
    text.includes(trace),
  );
}

test('a Secret value is in no log, Event, metric, warning, annotation or record', async () => {
  const ns = await cluster.namespace();
  const said: string[] = [];
  const kubectlApply = async (...manifests: Manifest[]) => {
    said.push(
      (await ns.kubectl(['apply', '--validate=false', '-f', '-'], { input: toStream(manifests) })).stderr,
    );
  };
  // The last version has a setting that cannot be read, so that the Secret's metadata is talked about.
  const db = (version: number) => ({
    ...secret(
      'db',
      { encoded: value(version) },
      { annotations: settings(version === 3 ? { ignore: value(version) } : {}) },
    ),
    stringData: { plain: value(version) },
  });
  const uses = (name: string, values = {}) =>
    deployment(name, { secrets: ['db'], annotations: settings(values) });
  const chart = (version: number) => [
    secret('chart', { password: value(1) }, { labels: { 'helm.sh/chart': `app-${version}` } }),
    deployment('chart', { secrets: ['chart'], podAnnotations: { 'checksum/secret': `v${version}` } }),
  ];

  await kubectlApply(
    db(1),
    uses('rolls'),
    uses('notifies', { 'on-change': 'notify' }),
    uses('audits', { mode: 'audit' }),
    secret('absent', { a: '1' }),
    deployment('waits', { secrets: ['db', 'absent'] }),
    job('init', { secrets: ['db'], annotations: settings({ 'run-once': 'true' }) }),
  );
  const { metadata } = await ns.api.get('Secret', 'db');
  const lastApplied = metadata!.annotations!['kubectl.kubernetes.io/last-applied-configuration']!;
  expect(tracesIn(lastApplied)).toEqual([MARK, btoa(MARK)]);
  for (const version of [1, 2]) said.push((await ns.release(chart(version))).stderr);
  await eventually(
    async () => (await home.list('ConfigMap', { labelSelector: 'evenkeel.dev/record' })).length > 0,
  );

  await ns.allRolledOut();
  await ns.api.delete('Secret', 'absent');
  await kubectlApply(db(2));
  await eventually(async () => {
    const reasons = (await ns.api.list('Event')).map(({ reason }) => reason);
    expect(reasons).toEqual(expect.arrayContaining(['ConfigChanged', 'ConfigStale', 'SourceMissing']));
  });
  await ns.api.delete('Secret', 'db');
  await kubectlApply(db(3));
  for (const { kind, name } of await ns.workloads())
    said.push(...(await ns.api.patch(kind, name, {})).warnings);
  expect(said.join()).toContain('only the chart version changed');
  expect(said.join()).toContain('evenkeel.dev/ignore on secret/db cannot be read');

  const kinds = ['Event', 'Deployment', 'ReplicaSet', 'Job', 'Pod', 'ConfigMap', 'Lease'] as const;
  const places = {
    warnings: said,
    logs: evenkeel.logs,
    metrics: await Promise.all(evenkeel.replicas.map((replica) => replica.metrics())),
    stored: await Promise.all(kinds.map((kind) => cluster.api.list(kind))),
  };
  for (const [place, content] of Object.entries(places)) {
    expect({ place, traces: tracesIn(JSON.stringify(content)) }).toEqual({ place, traces: [] });
  }
  // Nor are the keys that guard them.
  const keys = (await home.list('Secret', { labelSelector: 'owner!=helm' }))
    .flatMap(({ data = {} }) => Object.entries(data))
    .filter(([name]) => name.endsWith('key'));
  expect(keys).not.toEqual([]);
  for (const [, encoded] of keys) expect(JSON.stringify(places)).not.toContain(encoded);
});

test('a malformed review is quoted neither in the answer nor in the log', async () => {
  const { name: namespace } = await cluster.namespace();
  const web = deployment('web', { secrets: ['db'] });
  const broken = (more: object) => review(web, { namespace, object: { ...web, ...more } });
  const pod = (spec: unknown) => broken({ spec: { template: { spec } } });
  const bodies = [
    value(1),
    `{"password":"${value(1)}"`,
    `{"password":${btoa(value(1))}}`,
    secret('db', { password: value(1) }),
    review(secret('db', { password: value(1) }), { namespace }),
    review(web, { operation: value(1) }),
    review(web, { namespace, object: value(1) }),
    broken({ metadata: value(1) }),
    broken({ metadata: { annotations: { 'evenkeel.dev/state': value(1), 'evenkeel.dev/mode': value(1) } } }),
    broken({ spec: value(1) }),
    pod({ volumes: value(1) }),
    pod({ containers: [{ env: value(1), envFrom: [{ secretRef: value(1) }] }] }),
  ];
  const replies = await Promise.all(bodies.map((body) => post(target, body)));
  expect(new Set(replies.map(({ status }) => status))).toEqual(new Set([200, 400]));
  await eventually(() => evenkeel.logs.includes('internal error'));
  expect(tracesIn(JSON.stringify([replies, replies.map(({ response }) => patchIn(response))]))).toEqual([]);
  expect(tracesIn(evenkeel.logs)).toEqual([]);
});

test('no answer tells a right guess at a value from a wrong one', async () => {
  const [victim, other] = [await cluster.namespace(), await cluster.namespace()];
  await victim.apply(secret('db', { password: value(1) }));
  const ask = async (namespace: string, object: V1Deployment, more = {}) => {
    const { response } = await post(target, review(object, { namespace, ...more }));
    return JSON.stringify([patchIn(response), response?.warnings]);
  };
  const digestsIn = (answer: string): string[] => answer.match(/[0-9a-f]{32}/g) ?? [];
  const real = digestsIn(await ask(victim.name, deployment('web', { secrets: ['db'] })));
  expect(real).toHaveLength(2);

  // Wherever else the caller can store the right guess, it digests to something unrelated.
  for (const [ns, source, route] of [
    [other, secret('db', { password: value(1) }), { secrets: ['db'] }],
    [victim, secret('guess', { password: value(1) }), { secrets: ['guess'] }],
    [victim, configMap('db', { password: value(1) }), { configMaps: ['db'] }],
    [victim, configMap('db', { password: btoa(value(1)) }), { configMaps: ['db'] }],
  ] as [typeof victim, Manifest, object][]) {
    await ns.apply(source);
    const digests = digestsIn(await ask(ns.name, deployment('web', route)));
    expect(digests).toHaveLength(2);
    expect(digests.filter((digest) => real.includes(digest))).toEqual([]);
  }

  // A guess in the review itself, as data or in the place of a digest, changes nothing in the answer.
  // A pod that came between two of the reviews would change it, so there is none.
  const { object: stored } = await victim.api.create(
    deployment('web', { secrets: ['db'], spec: { replicas: 0 } }),
  );
  const answerTo = async (guess: string) => {
    const forged = JSON.parse(JSON.stringify(stored).replace(/(?<=digest\\":\\")\w+/, guess)) as V1Deployment;
    const object = { ...forged, data: { password: guess } };
    // In a dry run, any caller can name the controller's field manager, which makes a write deliver.
    const asked = ['kubectl', 'evenkeel'].map((fieldManager) =>
      ask(victim.name, object, { oldObject: forged, dryRun: true, options: { fieldManager } }),
    );
    // The state lists the revision that it leaves, so the caller gets its own guess back.
    const answer = (await Promise.all(asked)).join().replaceAll(guess, 'GUESS');
    return answer.replaceAll(/\d{4}-[\d-]+T[\d:.]+Z|\b\d{13}\b/g, '');
  };
  const forms = (text: string) => [
    text,
    btoa(text),
    createHash('sha256').update(text).digest('hex').slice(0, 32),
  ];
  const answers = await Promise.all([...forms(value(1)), ...forms('wrong')].map(answerTo));
  expect(answers[0]).toContain('secret/db');
  expect([...new Set(answers)]).toEqual([answers[0]]);
});
