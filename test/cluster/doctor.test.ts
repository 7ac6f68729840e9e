import { afterAll, describe, expect, onTestFinished, test } from 'vitest';
import { issueAuthority, issueServing } from '../../src/certs/issue.ts';
import {
  deployment,
  eventually,
  installEvenkeel,
  job,
  secret,
  settings,
  startCluster,
} from '../support/index.ts';

const cluster = await startCluster();
afterAll(() => cluster.stop());

async function doctor(args = []) {
  const { code, stdout } = await cluster.evenkeel(['doctor', '-o', 'json', ...args], { mayFail: true });
  const findings = JSON.parse(stdout);
  const withStatus = (wanted) =>
    findings
      .filter(({ status }) => status === wanted)
      .map(({ check, message, fix }) => `${check}: ${message}. fix: ${fix}`);
  return { code, findings, failures: withStatus('fail'), warnings: withStatus('warn') };
}

/** Patches an object for the length of one test. */
async function broken(api, kind, name, patch) {
  const { metadata: _, ...before } = await api.get(kind, name);
  await api.patch(kind, name, patch);
  onTestFinished(() => api.patch(kind, name, before));
}

let evenkeel;

test('with nothing installed, it says how to install', async () => {
  expect(await doctor()).toMatchObject({ code: 1, failures: [expect.stringMatching(/fix: helm upgrade/)] });
});

test('with no namespace opted in, it gives the label, and points out near misses', async () => {
  evenkeel = await installEvenkeel(cluster, { start: false });
  await evenkeel.replicas[0].start();
  await evenkeel.leader();
  await cluster.namespace({ name: 'typo', optIn: false, labels: { 'evenkeel.dev/enabled': 'True' } });
  await cluster.namespace({ name: 'annotated', optIn: false, annotations: settings({ enabled: 'true' }) });
  await cluster.namespace({ name: 'kube-system' });
  const { code, failures, warnings } = await doctor();
  expect(code).toBe(1);
  expect(failures).toEqual([expect.stringMatching(/^namespaces: .*kubectl label.*enabled=true/)]);
  expect(warnings.filter((warning) => warning.startsWith('namespaces'))).toEqual([
    expect.stringContaining('annotated has evenkeel.dev/enabled as an annotation'),
    expect.stringContaining('kube-system has opted in, but'),
    expect.stringContaining('typo has the label evenkeel.dev/enabled=True'),
  ]);
  for (const name of ['typo', 'annotated', 'kube-system']) await cluster.namespace({ name, optIn: false });
});

describe('on a running installation', () => {
  test('every check passes, in audit mode too, and nothing is stored', async () => {
    const ns = await cluster.namespace({ name: 'audited', annotations: settings({ mode: 'audit' }) });
    await evenkeel.serving(ns.name);
    await evenkeel.namespace.rolledOut('Deployment', 'evenkeel');
    const { code, findings } = await doctor();
    expect(code).toBe(0);
    expect(findings.filter(({ status }) => status !== 'ok')).toEqual([]);
    expect(findings.map(({ check }) => check)).toEqual(
      expect.arrayContaining([
        'ca-bundle',
        'certificate',
        'digest-key',
        'callers',
        'dry-run',
        'lease',
        'namespaces',
        'other-reloaders',
        'rbac',
        'skipped-jobs',
      ]),
    );
    expect(await ns.api.list('Deployment')).toEqual([]);
    expect(await ns.api.list('Event')).toEqual([]);
    expect((await cluster.evenkeel(['doctor', '-n', 'evenkeel-system'])).stdout).toMatch(
      /^ok +dry-run +a dry-run Deployment in audited came back stamped$/m,
    );
  });

  test('--namespace checks that one', async () => {
    expect((await doctor(['-n', 'default'])).failures).toEqual([
      expect.stringMatching(/^namespaces: default is not served.*label --overwrite namespace default/),
    ]);
  });

  test('skipped Jobs, unreadable settings and other reloaders are warnings', async () => {
    const ns = await cluster.namespace({ name: 'shop', annotations: settings({ 'job-ttl': 'soon' }) });
    await evenkeel.serving(ns.name);
    await ns.apply(
      deployment('reloader', { image: 'example.com/stakater/reloader:v1' }),
      deployment('stopped', { image: 'example.com/wave-k8s/wave:v1', spec: { replicas: 0 } }),
    );
    const init = job('init', {
      annotations: { ...settings({ 'run-once': 'ever' }), 'helm.sh/hook': 'pre-install' },
    });
    await ns.apply(init);
    await ns.jobFinished('init');
    await eventually(async () => {
      const records = await evenkeel.namespace.api.list('ConfigMap', {
        labelSelector: 'evenkeel.dev/record',
      });
      return records.length === 1;
    });
    await ns.api.delete('Job', 'init');
    await eventually(() => ns.api.create(init));
    expect(await doctor()).toMatchObject({
      code: 0,
      warnings: [
        expect.stringMatching(/^namespaces: evenkeel.dev\/job-ttl on the namespace shop/),
        expect.stringMatching(/^skipped-jobs: .*kubectl -n shop delete job init$/),
        expect.stringMatching(/^other-reloaders: Reloader still runs as deployment\/reloader in shop/),
      ],
    });
  });

  test('Reloader must keep running while a namespace that has not opted in depends on it', async () => {
    const ns = await cluster.namespace({ optIn: false });
    await ns.apply(deployment('legacy', { annotations: { 'reloader.stakater.com/auto': 'true' } }));
    onTestFinished(() => ns.api.delete('Deployment', 'legacy'));
    expect((await doctor()).warnings).toContainEqual(
      expect.stringContaining(
        `do not stop it yet, since Evenkeel does not serve deployment/legacy in ${ns.name}`,
      ),
    );
  });

  test('a freeze with no readable end, a bad URL and an unknown channel are warnings, with no URL', async () => {
    const ns = await cluster.namespace({
      annotations: settings({ 'frozen-until': 'Monday', channel: 'opps' }),
    });
    await evenkeel.namespace.apply(secret('evenkeel-notifications', { ops: 'chat.example.com/t0ken' }));
    onTestFinished(async () => {
      await evenkeel.namespace.api.delete('Secret', 'evenkeel-notifications');
      await cluster.kubectl(['annotate', 'namespace', ns.name, 'evenkeel.dev/channel-']);
    });
    const { warnings, findings } = await doctor();
    expect(warnings.filter((warning) => /^(freezes|notifications)/.test(warning)).sort()).toEqual([
      expect.stringMatching(`^freezes: namespace ${ns.name} is frozen with no end.*thaw -n ${ns.name}$`),
      expect.stringMatching(/^notifications: .*ops.*edit secret evenkeel-notifications$/),
      expect.stringMatching(`^notifications: .*no usable channel for ${ns.name} \\(channel opps\\)`),
    ]);
    expect(JSON.stringify(findings)).not.toContain('t0ken');

    await cluster.evenkeel(['thaw', '-n', ns.name]);
    expect((await doctor()).findings).toContainEqual(
      expect.objectContaining({ check: 'freezes', status: 'ok', message: 'nothing is frozen' }),
    );
  });

  test('what its user may not read is a warning, and no failure', async () => {
    const ns = await cluster.namespace({ optIn: false });
    const resources = 'mutatingwebhookconfigurations,namespaces,deployments,services,leases';
    await cluster.kubectl([
      'create',
      'clusterrole',
      'viewer',
      '--verb=get,list,create',
      `--resource=${resources}`,
    ]);
    const subject = `--serviceaccount=${ns.name}:default`;
    await cluster.kubectl(['create', 'clusterrolebinding', 'viewer', '--clusterrole=viewer', subject]);
    const token = await cluster.plane.serviceAccountToken(ns.name, 'default');
    const { code, warnings } = await doctor(['--kubeconfig', cluster.plane.writeKubeconfig({ token })]);
    expect(code).toBe(0);
    expect(warnings).toContainEqual(expect.stringMatching(/^certificate: not checked: .*forbidden/));
  });

  test('a missing permission is named', async () => {
    const { rules } = await cluster.api.get('ClusterRole', 'evenkeel');
    const fewer = rules.map((rule) =>
      rule.resources.includes('jobs') ? { ...rule, verbs: ['get', 'list', 'watch'] } : rule,
    );
    await broken(cluster.api, 'ClusterRole', 'evenkeel', { rules: fewer });
    expect(await doctor()).toMatchObject({
      code: 1,
      failures: [expect.stringMatching(/^rbac: .* may not patch jobs\. fix: run helm upgrade/)],
    });
  });

  test('a webhook that cannot be reached is found by the dry run alone', async () => {
    evenkeel.setReachable(false);
    onTestFinished(() => evenkeel.setReachable(true));
    await eventually(async () => !(await evenkeel.acknowledges('audited')));
    expect((await doctor()).failures).toEqual([
      expect.stringMatching(/^dry-run: .*no answer.*NetworkPolicy/),
    ]);
  });
});

// A running replica would repair these.
describe('with every replica down', () => {
  const validity = { now: Date.now(), lifetimeMs: 3_600_000 };
  const failuresOf = async (check) => (await doctor()).failures.filter((text) => text.startsWith(check));

  test('the Lease has no holder, or a silent one', async () => {
    await evenkeel.stop();
    expect((await doctor()).failures).toEqual([
      expect.stringMatching(/^lease: .*has no holder.*fix: .*logs deployment\/evenkeel/),
      expect.stringMatching(/^dry-run: /),
    ]);
    const hold = (renewTime) =>
      evenkeel.namespace.api.patch('Lease', 'evenkeel', {
        spec: { holderIdentity: 'gone', leaseDurationSeconds: 3600, renewTime },
      });
    await hold('2020-01-01T00:00:00.000000Z');
    expect(await failuresOf('lease')).toEqual([expect.stringContaining('last renewed at 2020')]);
    // Spares the tests below the wait for a renewal.
    await hold(new Date().toISOString().replace('Z', '000Z'));
  });

  test('the caBundle is empty, or is that of another CA', async () => {
    const set = (value) => [{ op: 'replace', path: '/webhooks/1/clientConfig/caBundle', value }];
    await broken(cluster.api, 'MutatingWebhookConfiguration', 'evenkeel', set(''));
    expect(await failuresOf('ca-bundle')).toEqual([expect.stringMatching(/pods.evenkeel.dev holds no cert/)]);
    const other = btoa((await issueAuthority(validity)).cert);
    await cluster.api.patch('MutatingWebhookConfiguration', 'evenkeel', set(other));
    expect(await failuresOf('ca-bundle')).toEqual([expect.stringMatching(/no valid CA that signed.*fix: /)]);
  });

  test('the certificate has expired, or its Secret and the key are gone', async () => {
    const home = evenkeel.namespace;
    const past = { ...validity, now: Date.now() - 7_200_000 };
    const { cert, key } = await issueServing(
      await issueAuthority(past),
      ['evenkeel.evenkeel-system.svc'],
      past,
    );
    await home.apply(secret('evenkeel-tls', { 'tls.crt': cert, 'tls.key': key }));
    expect(await failuresOf('certificate')).toEqual([expect.stringMatching(/expired at .*fix: /)]);

    for (const name of ['evenkeel-tls', 'evenkeel-key']) await home.api.delete('Secret', name);
    expect((await doctor()).failures).toEqual([
      expect.stringMatching(/^certificate: the Secret evenkeel-system\/evenkeel-tls does not exist/),
      expect.stringMatching(/^digest-key: /),
      expect.stringMatching(/^dry-run: /),
    ]);
  });
});
