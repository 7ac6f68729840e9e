import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { afterAll, describe, expect, test } from 'vitest';
import { parse, parseAllDocuments, stringify } from 'yaml';
import { neededAccess } from '../../src/inspect/doctor/access.ts';
import { serveFlagsOf } from '../../src/inspect/installation.ts';
import { serveFlags } from '../../src/server/flags.ts';
import { INHERITED_SETTINGS as SETTINGS, installationSettings } from '../../src/model/settings.ts';
import { Metrics } from '../../src/telemetry/metrics.ts';
import { kindsOf } from '../../src/workloads/index.ts';
import { Sandbox } from '../support/sandbox.ts';
import { projectFile, projectRoot, toolPath } from '../support/tools.ts';

const chart = join(projectRoot, 'charts/evenkeel');
const sandbox = new Sandbox();
afterAll(() => sandbox.dispose());

async function render(values = {}, { helm = 'helm', files = [], flags = [] } = {}) {
  const given = [...files.map((file) => join(projectRoot, file)), '-'].flatMap((file) => ['-f', file]);
  const args = ['template', 'evenkeel', chart, '-n', 'home', ...given, ...flags];
  const { stdout } = await sandbox.run(toolPath(helm), args, { input: JSON.stringify(values) });
  const all = parseAllDocuments(stdout).map((document) => {
    expect(document.errors).toEqual([]);
    return document.toJS();
  });
  const of = (kind) => all.filter((object) => object?.kind === kind);
  const pod = of('Deployment')[0].spec.template.spec;
  const command = serveFlags().exitOverride();
  expect(command.parseOptions(pod.containers[0].args)).toEqual({ operands: ['serve'], unknown: [] });
  return { of, pod, flags: command.opts(), configuration: of('MutatingWebhookConfiguration')[0] };
}

const SERVER = {
  group: 'example.com',
  version: 'v1',
  kind: 'Server',
  resource: 'servers',
  templatePath: 'spec.pod',
};
const PEM = '-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n';

test.each(['helm', 'helm3'])(
  '%s renders no volume, no Secret, no caBundle and no path by default',
  async (helm) => {
    const { of, pod, flags, configuration } = await render({}, { helm });
    expect([pod.volumes, of('Secret')]).toEqual([undefined, []]);
    expect(installationSettings(flags)).toEqual(installationSettings());
    for (const webhook of configuration.webhooks) {
      expect(webhook).toMatchObject({
        failurePolicy: 'Ignore',
        sideEffects: 'None',
        reinvocationPolicy: 'IfNeeded',
      });
      expect(Object.keys(webhook.clientConfig)).toEqual(['service']);
      expect(webhook.clientConfig.service).not.toHaveProperty('path');
      expect(webhook.timeoutSeconds * 1000).toBeGreaterThan(flags.deadline);
    }
  },
);

describe('settings', () => {
  test('each has a value, documented with its default', () => {
    expect(Object.keys(parse(projectFile('charts/evenkeel/values.yaml')).defaults)).toEqual(
      Object.keys(SETTINGS),
    );
    for (const [key, setting] of Object.entries(SETTINGS)) {
      const shown = setting.default ? `\`${setting.default}\`` : 'none';
      expect(projectFile('charts/evenkeel/README.md')).toMatch(
        new RegExp(`\`defaults.${key}\` +\\| ${shown}`),
      );
    }
  });

  test.each(['helm', 'helm3'])(
    'under %s each reaches the program, false, 0 and a million too',
    async (helm) => {
      const pairs = {
        ignore: [true, true],
        mode: [' Audit ', 'audit'],
        follow: ['annotated', 'annotated'],
        watch: [
          ['configmap/a', 'secret/b'],
          [
            { kind: 'configmap', name: 'a' },
            { kind: 'secret', name: 'b' },
          ],
        ],
        exclude: ['secret/b/KEY', [{ kind: 'secret', name: 'b', key: 'KEY' }]],
        onChange: ['notify', 'notify'],
        chartNoise: ['pass', 'pass'],
        minInterval: [0, 0],
        maxRollouts: [0, 0],
        hookStrategy: ['separate', 'separate'],
        jobTtl: [1_000_000, 1_000_000],
        runOnce: [true, 'true'],
        prePuller: ['true', true],
        prePull: ['always', 'always'],
        park: [false, false],
        window: ['none', []],
        after: [['sts/db'], [{ kind: 'sts', name: 'db' }]],
        delay: ['1m', 60_000],
        approval: ['Always', 'always'],
        soak: ['2 minutes', 120_000],
        pin: ['ConfigMaps', 'configmaps'],
        channel: ['Team-A', 'Team-A'],
      };
      const mapped = (make) =>
        Object.fromEntries(Object.entries(pairs).map(([key, pair]) => [key, make(pair)]));
      const { flags } = await render({ helm3Defaults: true, defaults: mapped(([given]) => given) }, { helm });
      // `reload` is never inherited, so it has no value in the chart.
      const { reload: _reload, ...inherited } = installationSettings(flags);
      expect(inherited).toEqual(mapped(([, value]) => ({ value, origin: 'installation' })));
    },
  );

  test('helm3Defaults makes nohooks the default', async () => {
    const { flags } = await render({ helm3Defaults: true });
    expect(installationSettings(flags).hookStrategy.value).toBe('nohooks');
  });
});

test.each([
  [{ replicas: 2 }, 'replicas'],
  [{ defaults: { jobTTL: '1h' } }, 'jobTTL'],
  [{ defaults: { jobTtl: 'soon' } }, 'jobTtl'],
  [{ defaults: { watch: ['app'] } }, 'watch'],
  [{ workloadKinds: [{ ...SERVER, resource: '*' }] }, 'resource'],
  [{ workloadKinds: [{ ...SERVER, templatePath: undefined }] }, 'templatePath'],
  [{ defaults: { onChange: 'run' } }, 'onChange'],
  [{ webhook: { path: '/mutate' } }, 'path'],
  [{ helmWait: 'long' }, 'helmWait'],
  [{ namespaces: ['a,b'] }, 'namespaces'],
  [{ namespaces: ['home'] }, 'never served'],
  [{ hostNetwork: true, webhook: { port: 10250 } }, 'kubelet'],
  [{ clientCertificates: { names: ['a'] } }, 'clientCertificates.ca'],
  [{ certificates: { mode: 'mounted', mounted: { caBundle: PEM } } }, 'secretName'],
  [{ certificates: { mode: 'mounted', mounted: { secretName: 'own' } } }, 'caBundle'],
])('%j is refused, naming %s', async (values, words) => {
  await expect(render(values)).rejects.toThrow(words);
});

test.each([
  [{}],
  [{ namespaces: ['a', '123'], readNodes: false }],
  [{ namespaces: ['a'], runCronJobs: true, workloadKinds: [SERVER] }],
  [{ readSecrets: false, certificates: { mode: 'cert-manager' } }],
])('with %j the roles grant just what doctor asks for', async (values) => {
  const { of, pod } = await render({ ...values, readArgoCd: false, readFlux: false });
  const granted = [...of('ClusterRole'), ...of('Role')].flatMap(({ metadata: { namespace }, rules }) =>
    rules.flatMap(({ apiGroups: [group], resources, verbs, resourceNames = [undefined] }) =>
      resources.flatMap((resource) =>
        verbs.flatMap((verb) => resourceNames.map((name) => ({ verb, group, resource, namespace, name }))),
      ),
    ),
  );
  expect(new Set(granted)).toEqual(new Set(neededAccess('home', 'evenkeel', serveFlagsOf(pod))));
});

test.each([
  [{}, ['applications', 'helmreleases', 'kustomizations']],
  [{ readArgoCd: null, readFlux: null }, ['applications', 'helmreleases', 'kustomizations']],
  [{ readArgoCd: false }, ['helmreleases', 'kustomizations']],
  [{ readFlux: false }, ['applications']],
])('with %j Evenkeel may read %j', async (values, expected) => {
  const { of } = await render(values);
  const resources = of('ClusterRole')[0].rules.flatMap((rule) => rule.resources);
  expect(resources.filter((name) => /^(applications|helmreleases|kustomizations)$/.test(name))).toEqual(
    expected,
  );
});

test.each([
  [{}, false],
  [{ runCronJobs: null, workloadKinds: null }, false],
  [{ runCronJobs: true }, true],
])('with %j the right to create Jobs is %s', async (values, granted) => {
  const { of, flags } = await render(values);
  const creates = of('ClusterRole')[0].rules.filter(({ verbs }) => verbs.includes('create'));
  expect([creates.some(({ resources }) => resources.includes('jobs')), flags.runCronJobs]).toEqual([
    granted,
    granted,
  ]);
});

test.each([
  ['openkruise', ['CloneSet', 'StatefulSet.apps.kruise.io', 'DaemonSet.apps.kruise.io']],
  ['openshift', ['DeploymentConfig']],
])('the values for %s reach the program, the webhook and the role', async (name, ids) => {
  const { of, flags, configuration } = await render({}, { files: [`charts/evenkeel/kinds/${name}.yaml`] });
  const kinds = kindsOf(installationSettings(flags));
  expect(kinds.slice(-ids.length).map(({ id }) => id)).toEqual(ids);
  const sent = configuration.webhooks[0].rules.flatMap(({ apiGroups, apiVersions, resources }) =>
    resources.map((resource) => `${apiGroups}/${apiVersions}/${resource}`),
  );
  expect(sent).toEqual(
    expect.arrayContaining(kinds.map(({ apiVersion, plural }) => `${apiVersion}/${plural}`)),
  );
  expect(
    of('ClusterRole')[0]
      .rules.slice(-ids.length)
      .map(({ resources: [resource] }) => resource),
  ).toEqual(kinds.slice(-ids.length).map(({ plural }) => plural));
});

test.each([
  [{}, 1],
  [{ flowControl: null }, 1],
  [{ flowControl: { create: false } }, 0],
  [{ rbac: { create: false } }, 0],
  [{ rbac: { create: false }, flowControl: { create: true } }, 1],
])('with %j there are %i priority levels, and as many FlowSchemas', async (values, count) => {
  for (const helm of ['helm', 'helm3']) {
    const { of } = await render(values, { helm });
    expect([of('PriorityLevelConfiguration').length, of('FlowSchema').length]).toEqual([count, count]);
  }
});

test("the FlowSchema names the pod's service account, whatever that is called", async () => {
  const { of, pod } = await render({ serviceAccount: { create: false, name: 'own' } });
  expect(pod.serviceAccountName).toBe('own');
  expect(of('FlowSchema')[0].spec.rules[0].subjects).toEqual([
    { kind: 'ServiceAccount', serviceAccount: { name: 'own', namespace: 'home' } },
  ]);
});

const API = 'admissionregistration.k8s.io';
test.each([
  [{}, ['--kube-version=1.29.4-eks-1'], []],
  [{}, ['--kube-version=1.30.0-gke.1'], ['Validating v1']],
  [
    { admissionPolicies: null },
    [`-a=${API}/v1beta1/MutatingAdmissionPolicy`],
    ['Validating v1', 'Mutating v1beta1'],
  ],
  [
    {},
    ['v1', 'v1beta1'].map((each) => `-a=${API}/${each}/MutatingAdmissionPolicy`),
    ['Validating v1', 'Mutating v1'],
  ],
  [{ rbac: { create: false } }, [`-a=${API}/v1/MutatingAdmissionPolicy`], []],
  [{ rbac: { create: false }, admissionPolicies: { create: true } }, [], ['Validating v1']],
])('with %j and %j the admission policies are %j', async (values, flags, expected) => {
  const { of } = await render(values, { flags });
  const found = ['Validating', 'Mutating'].flatMap((type) =>
    of(`${type}AdmissionPolicy`).map(({ apiVersion }) => `${type} ${apiVersion.split('/')[1]}`),
  );
  expect(found).toEqual(expected);
});

test.each([
  ['evenkeel', 'mirror.example.com/evenkeel:1'],
  ['team/evenkeel', 'mirror.example.com/team/evenkeel:1'],
  ['registry.example.com:5000/team/evenkeel', 'mirror.example.com/team/evenkeel:1'],
  ['localhost/evenkeel', 'mirror.example.com/evenkeel:1'],
])('global.imageRegistry turns %s into %s', async (repository, expected) => {
  const { pod } = await render({
    global: { imageRegistry: 'mirror.example.com/' },
    image: { repository, tag: 1 },
  });
  expect(pod.containers[0].image).toBe(expected);
});

test('the values for pods, the Service and its monitor reach their objects, 0 too', async () => {
  const [volume, mount] = [
    { name: 'ca', emptyDir: {} },
    { name: 'ca', mountPath: '/ca' },
  ];
  const forPod = { runtimeClassName: 'gvisor', dnsConfig: { searches: ['example.com'] } };
  const service = { ipFamilies: ['IPv6'], ipFamilyPolicy: 'SingleStack' };
  const relabel = { relabelings: [{ action: 'labeldrop' }], metricRelabelings: [{ action: 'drop' }] };
  const { of, pod, flags } = await render({
    ...forPod,
    service,
    helmWait: 0,
    revisionHistoryLimit: 0,
    extraVolumes: [volume],
    extraVolumeMounts: [mount],
    clientCertificates: { ca: PEM },
    metrics: { serviceMonitor: { enabled: true, ...relabel } },
  });
  expect(pod).toMatchObject({ ...forPod, volumes: [volume, { name: 'client-ca' }] });
  expect(pod.containers[0].volumeMounts).toMatchObject([mount, { name: 'client-ca' }]);
  expect([flags.helmWait, of('Deployment')[0].spec.revisionHistoryLimit]).toEqual([0, 0]);
  expect(of('Service')[0].spec).toMatchObject(service);
  expect(of('ServiceMonitor')[0].spec.endpoints).toMatchObject([relabel]);
});

describe('certificates', () => {
  test.each([
    [{}, '/mutate'],
    [{ path: `/${'a'.repeat(20)}` }, `/${'a'.repeat(20)}`],
  ])(
    "under cert-manager, the values %j give the path %s, which is not in the pod's spec",
    async (webhook, path) => {
      const { pod, configuration } = await render({ webhook }, { files: ['certs/cert-manager.yaml'] });
      expect(new Set(configuration.webhooks.map(({ clientConfig }) => clientConfig.service.path))).toEqual(
        new Set([path]),
      );
      expect(JSON.stringify(pod)).not.toContain(path);
    },
  );

  test("cert-manager's Certificate names the Service, is mounted, and is injected", async () => {
    const { of, pod, flags, configuration } = await render({}, { files: ['certs/cert-manager.yaml'] });
    const [authority, serving] = of('Certificate');
    const issuer = of('Issuer').find(({ metadata }) => metadata.name === serving.spec.issuerRef.name);
    expect(issuer.spec.ca.secretName).toBe(authority.spec.secretName);
    expect(serving.spec.dnsNames).toEqual(['evenkeel.home.svc']);
    expect(pod.volumes).toEqual([{ name: 'tls', secret: { secretName: serving.spec.secretName } }]);
    expect(flags.tlsKeyFile).toBe(`${pod.containers[0].volumeMounts[0].mountPath}/tls.key`);
    expect(configuration.metadata.annotations['cert-manager.io/inject-ca-from']).toBe(
      `home/${serving.metadata.name}`,
    );
  });

  test("an issuer of the user's takes the place of the chart's", async () => {
    const issuerRef = { name: 'company', kind: 'ClusterIssuer' };
    const { of } = await render({ certificates: { mode: 'cert-manager', certManager: { issuerRef } } });
    expect([of('Issuer'), of('Certificate').map(({ spec }) => spec.issuerRef)]).toEqual([[], [issuerRef]]);
  });

  test('a mounted Secret comes with its caBundle', async () => {
    const values = { certificates: { mounted: { caBundle: PEM } } };
    const { pod, configuration } = await render(values, { files: ['certs/mounted.yaml'] });
    expect(pod.volumes[0].secret.secretName).toBe('evenkeel-serving');
    expect(configuration.webhooks.map(({ clientConfig }) => atob(clientConfig.caBundle))).toEqual([
      PEM,
      PEM,
      PEM,
    ]);
  });
});

test("hostNetwork keeps clear of the kubelet's port, and the NetworkPolicy follows", async () => {
  const { of, flags } = await render({ hostNetwork: true, networkPolicy: { enabled: true } });
  expect([flags.port, of('NetworkPolicy')[0].spec.ingress[0].ports[0].port]).toEqual([10260, 10260]);
});

describe('monitoring', async () => {
  const on = { enabled: true };
  const { of } = await render({ metrics: { serviceMonitor: on, alerts: on, dashboard: on } });
  const rules = of('PrometheusRule')[0].spec;

  test('the alerts and the dashboard use only metrics that the program has', async () => {
    const { panels } = JSON.parse(of('ConfigMap')[0].data['evenkeel.json']);
    const queries = [...rules.groups[0].rules, ...panels.flatMap(({ targets }) => targets)];
    const used = queries.flatMap(({ expr }) => expr.match(/evenkeel_\w+/g) ?? []);
    const exposed = await new Metrics().registry.metrics();
    expect(used.length).toBeGreaterThan(10);
    expect(used.filter((name) => !exposed.includes(`# TYPE ${name.replace(/_bucket$/, '')} `))).toEqual([]);
    expect(of('Service')[0].spec.ports.map(({ name }) => name)).toContain(
      of('ServiceMonitor')[0].spec.endpoints[0].port,
    );
  });

  // conda-forge's Prometheus comes without promtool, so it is not among the tools that are installed.
  const hasPromtool = process.env.PATH.split(delimiter).some((path) => existsSync(join(path, 'promtool')));
  test.skipIf(!hasPromtool)('each alert fires on its fault alone (needs promtool on the PATH)', () => {
    const labels = 'namespace="home", job="evenkeel"';
    const webhook = 'name="workloads.evenkeel.dev"';
    const states = {
      EvenkeelDown: [`up{${labels}}`, '1+0x90', '0+0x90'],
      EvenkeelNoLeader: [`evenkeel_leader{${labels}}`, '1+0x90', '0+0x90'],
      EvenkeelUnreachable: [`apiserver_admission_webhook_fail_open_count{${webhook}}`, '0+1x90', '0+50x90'],
      EvenkeelFailingOpen: [`evenkeel_admissions_total{${labels}, outcome="error"}`, '0+1x90', '0+50x90'],
      EvenkeelWatchBroken: [`evenkeel_watch_healthy{${labels}, resource="secrets"}`, '1+0x90', '0+0x90'],
      EvenkeelApprovalNeeded: [
        `evenkeel_waiting_workloads{${labels}, reason="approval"}`,
        '0+0x90',
        '1+0x90',
      ],
      EvenkeelStaleWorkloads: [`evenkeel_waiting_workloads{${labels}, reason="rate"}`, '0+0x90', '2+0x90'],
      EvenkeelRolloutStuck: [`evenkeel_stuck_workloads{${labels}}`, '0+0x90', '1+0x90'],
      EvenkeelCertificateExpiring: [
        `evenkeel_certificate_expiry_timestamp_seconds{${labels}}`,
        '9000000+0x90',
        '9000+0x90',
      ],
    };
    expect(rules.groups[0].rules.map(({ alert }) => alert)).toEqual(Object.keys(states));
    const tests = Object.keys(states).map((alert) => ({
      interval: '1m',
      input_series: [
        { series: `apiserver_admission_webhook_request_total{${webhook}}`, values: '0+100x90' },
        { series: `evenkeel_admissions_total{${labels}, outcome="patched"}`, values: '0+100x90' },
        { series: `evenkeel_waiting_workloads{${labels}, reason="notify"}`, values: '3+0x90' },
        ...Object.entries(states).map(([name, [series, good, bad]]) => ({
          series,
          values: name === alert ? bad : good,
        })),
      ],
      promql_expr_test: [
        {
          expr: 'count by (alertname) (ALERTS{alertstate="firing"})',
          eval_time: '80m',
          exp_samples: [{ labels: `{alertname="${alert}"}`, value: 1 }],
        },
      ],
    }));
    const file = sandbox.write(
      'tests.yaml',
      stringify({ rule_files: [sandbox.write('rules.yaml', stringify(rules))], tests }),
    );
    const { status, stdout, stderr } = spawnSync('promtool', ['test', 'rules', file], { encoding: 'utf8' });
    expect(status, stdout + stderr).toBe(0);
  });
});

test('charts/evenkeel/README.md is what helm-docs makes of values.yaml, and describes every value', async () => {
  const args = ['-c', chart, '-s', 'file', '--dry-run'];
  const { stdout } = await sandbox.run(toolPath('helm-docs'), args);
  // The formatter pads the tables.
  const unpadded = (text) => text.replace(/[ -]+/g, '').trim();
  expect(unpadded(projectFile('charts/evenkeel/README.md'))).toBe(unpadded(stdout));

  const undocumented = (value, path) => {
    if (stdout.includes(`| \`${path}\` |`)) return [];
    const children = value?.constructor === Object ? Object.entries(value) : [];
    if (children.length === 0) return [path];
    return children.flatMap(([key, child]) => undocumented(child, path ? `${path}.${key}` : key));
  };
  expect(undocumented(parse(projectFile('charts/evenkeel/values.yaml')), '')).toEqual([]);
});
