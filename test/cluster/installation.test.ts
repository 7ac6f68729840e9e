import { writeFileSync, mkdtempSync, rmSync } from 'node:fs';
import { once } from 'node:events';
import { request } from 'node:https';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import forge from 'node-forge';
import { afterAll, describe, expect, onTestFinished, test } from 'vitest';
import { issueAuthority } from '../../src/certs/issue.ts';
import {
  configMap,
  deployment,
  eventually,
  HELM_VERSIONS,
  installEvenkeel,
  secret,
  stampOf,
  startCluster,
} from '../support/index.ts';

const HOME = 'evenkeel-system';
const flags = ['--min-interval=0'];

const clientCa = await issueAuthority({ now: Date.now(), lifetimeMs: 3_600_000 });
function clientCertificate(commonName) {
  const [issuer, key] = [
    forge.pki.certificateFromPem(clientCa.cert),
    forge.pki.privateKeyFromPem(clientCa.key),
  ];
  const keys = forge.pki.rsa.generateKeyPair(2048);
  const cert = Object.assign(forge.pki.createCertificate(), {
    serialNumber: '01',
    publicKey: keys.publicKey,
    validity: issuer.validity,
  });
  cert.setSubject([{ name: 'commonName', value: commonName }]);
  cert.setIssuer(issuer.subject.attributes);
  cert.setExtensions([{ name: 'extKeyUsage', clientAuth: true }]);
  cert.sign(key, forge.md.sha256.create());
  return { cert: forge.pki.certificateToPem(cert), key: forge.pki.privateKeyToPem(keys.privateKey) };
}

// The API server's side of client certificates, as docs/security.md gives it.
const folder = mkdtempSync(join(tmpdir(), 'evenkeel-admission-'));
afterAll(() => rmSync(folder, { recursive: true }));
function write(name, content) {
  writeFileSync(join(folder, name), typeof content === 'string' ? content : JSON.stringify(content));
  return join(folder, name);
}
const apiServerPair = clientCertificate('kube-apiserver');
const user = {
  'client-certificate': write('client.crt', apiServerPair.cert),
  'client-key': write('client.key', apiServerPair.key),
};
const apiVersion = 'apiserver.config.k8s.io/v1';
const users = [{ name: `evenkeel.${HOME}.svc:10250`, user }];
const kubeConfigFile = write('kubeconfig', { apiVersion: 'v1', kind: 'Config', users });
const configuration = { apiVersion, kind: 'WebhookAdmissionConfiguration', kubeConfigFile };
const admissionFile = write('admission.json', {
  apiVersion,
  kind: 'AdmissionConfiguration',
  plugins: [{ name: 'MutatingAdmissionWebhook', configuration }],
});

const cluster = await startCluster({ apiServerFlags: [`--admission-control-config-file=${admissionFile}`] });
afterAll(() => cluster.stop());
const restricted = { 'pod-security.kubernetes.io/enforce': 'restricted' };

async function install(options) {
  const evenkeel = await installEvenkeel(cluster, { flags, ...options });
  onTestFinished(() => evenkeel.uninstall());
  return evenkeel;
}

/** Takes `VERB GROUP/RESOURCE NAMESPACE NAME`, where `-` is none. */
async function may(text) {
  const [verb, what, namespace, name] = text.split(' ').map((word) => (word === '-' ? undefined : word));
  const [group, resource, subresource] = what.split('/');
  const spec = {
    user: `system:serviceaccount:${HOME}:evenkeel`,
    resourceAttributes: { verb, group, resource, subresource, namespace, name },
  };
  const path = '/apis/authorization.k8s.io/v1/subjectaccessreviews';
  return (await cluster.api.request('POST', path, { body: { spec } })).object.status.allowed;
}

async function allowedOf(list) {
  const answers = await Promise.all(list.map(may));
  return list.filter((_, index) => answers[index]);
}

async function expectDelivery(ns, source) {
  const before = await ns.rollouts('Deployment', 'web');
  await ns.apply(source);
  await eventually(async () => expect(await ns.rollouts('Deployment', 'web')).toBe(before + 1));
}

async function withConsumer(options) {
  const ns = await cluster.namespace(options);
  const web = deployment('web', { configMaps: ['app'], secrets: ['app'] });
  await ns.apply(configMap('app', { a: '1' }), secret('app', { b: '1' }), web);
  await ns.rolledOut('Deployment', 'web');
  return ns;
}

test('with no values, it has least privilege, leaves its own namespace alone and passes Pod Security', async () => {
  const evenkeel = await install();

  // Every rule that applies to it in a tenant's namespace, by the API server's own account.
  const token = await cluster.plane.serviceAccountToken(HOME, 'evenkeel');
  const { object } = await cluster.api.request(
    'POST',
    '/apis/authorization.k8s.io/v1/selfsubjectrulesreviews',
    {
      body: { spec: { namespace: 'default' } },
      headers: { authorization: `Bearer ${token}` },
    },
  );
  const writes = object.status.resourceRules
    .filter(({ resources }) => !/^(self|local)subject/.test(resources[0]))
    .flatMap(({ verbs, resources, resourceNames = [] }) =>
      verbs
        .filter((verb) => !['get', 'list', 'watch'].includes(verb))
        .flatMap((verb) => resources.map((resource) => [verb, resource, ...resourceNames].join(' '))),
    );
  expect(writes.sort(), 'all that it may write outside its own namespace').toEqual([
    'create events',
    'delete pods',
    'patch daemonsets',
    'patch deployments',
    'patch events',
    'patch jobs',
    'patch mutatingwebhookconfigurations evenkeel',
    'patch rollouts',
    'patch secretproviderclasspodstatuses',
    'patch statefulsets',
  ]);
  expect(
    await allowedOf([
      `update /secrets ${HOME} evenkeel-key`,
      `update /secrets ${HOME} other`,
      `delete /secrets ${HOME} evenkeel-key`,
      `update coordination.k8s.io/leases ${HOME} other`,
      `create /serviceaccounts/token ${HOME} evenkeel`,
    ]),
  ).toEqual([`update /secrets ${HOME} evenkeel-key`]);

  for (const name of ['kube-system', HOME]) {
    await cluster.namespace({ name });
    expect(await evenkeel.acknowledges(name), `${name} is never served`).toBe(false);
  }
  await evenkeel.serving((await cluster.namespace()).name);
  expect(await evenkeel.metric('evenkeel_api_requests_total', { code: '403' })).toBe(0);

  const strict = await cluster.namespace({ optIn: false, labels: restricted });
  const { spec } = (await evenkeel.namespace.api.get('Deployment', 'evenkeel')).spec.template;
  const create = (changes) => {
    const account = { serviceAccount: 'default', serviceAccountName: 'default' };
    const pod = {
      apiVersion: 'v1',
      kind: 'Pod',
      metadata: { name: 'p' },
      spec: { ...spec, ...account, ...changes },
    };
    return strict.api.create(pod, { dryRun: 'All' });
  };
  expect((await create({})).warnings, 'it passes restricted Pod Security').toEqual([]);
  await expect(create({ securityContext: {} })).rejects.toThrow('violates PodSecurity');
  expect(spec.containers[0].securityContext.readOnlyRootFilesystem).toBe(true);
});

test('with a list of namespaces, it works there and may read nothing elsewhere', async () => {
  for (const name of ['listed', 'unlisted']) await cluster.namespace({ name });
  const evenkeel = await install({ values: { namespaces: ['listed'], readNodes: false } });
  const reads = (namespace) => [
    ...['/secrets', '/configmaps', '/pods', 'apps/deployments'].map((what) => `list ${what} ${namespace}`),
    `patch apps/deployments ${namespace}`,
    `list /namespaces - ${namespace}`,
  ];
  expect(await allowedOf([...['listed', 'unlisted', '-'].flatMap(reads), 'list /nodes'])).toEqual(
    reads('listed'),
  );

  const ns = await withConsumer({ name: 'listed' });
  await expectDelivery(ns, secret('app', { b: '2' }));
  await eventually(async () =>
    (await ns.events('Deployment', 'web')).some(({ message }) => /app/.test(message)),
  );
  expect(await evenkeel.acknowledges('unlisted')).toBe(false);
  expect(await evenkeel.metric('evenkeel_api_requests_total', { code: '403' })).toBe(0);
  expect((await cluster.evenkeel(['doctor'])).stdout).toMatch(/ok +rbac/);
});

test('with readSecrets off, it follows ConfigMaps and may read no Secret but its own', async () => {
  await cluster.namespace({ name: 'excluded' });
  const evenkeel = await install({ values: { readSecrets: false, excludeNamespaces: ['excluded'] } });
  const ns = await withConsumer();
  const reads = ['get', 'list', 'watch'].flatMap((verb) =>
    [ns.name, HOME, '-'].map((namespace) => `${verb} /secrets ${namespace} app`),
  );
  expect(await allowedOf(reads)).toEqual([]);

  await ns.apply(secret('app', { b: '2' }));
  expect(await ns.settledRollouts('Deployment', 'web')).toBe(0);
  await expectDelivery(ns, configMap('app', { a: '2' }));
  expect(await evenkeel.acknowledges('excluded')).toBe(false);
  expect(await evenkeel.metric('evenkeel_api_requests_total', { code: '403' })).toBe(0);
  expect((await cluster.evenkeel(['doctor'])).stdout).toMatch(/ok +rbac/);
});

test('with client certificates, the API server gets answers and other callers do not', async () => {
  const evenkeel = await install({
    values: { clientCertificates: { ca: clientCa.cert, names: ['kube-apiserver'] } },
    start: false,
  });
  const { data } = await evenkeel.namespace.api.get('ConfigMap', 'evenkeel-client-ca');
  await evenkeel.start([`--client-ca-file=${write('client-ca.crt', data['ca.crt'])}`]);
  expect(stampOf(await (await withConsumer()).api.get('Deployment', 'web'))).toBeDefined();

  const ca = atob((await evenkeel.namespace.api.get('Secret', 'evenkeel-tls')).data['ca.crt']);
  const { path } = await evenkeel.tls();
  const call = async (pair) => {
    const target = { ...evenkeel.service, servername: `evenkeel.${HOME}.svc`, ca, agent: false };
    const headers = { 'content-type': 'application/json' };
    const outgoing = request({ ...target, ...pair, method: 'POST', path, headers }).end('{}');
    return (await once(outgoing, 'response'))[0].resume().statusCode;
  };
  expect(await call(apiServerPair), 'let in, and told that this is no review').toBe(400);
  expect(await call(clientCertificate('someone-else'))).toBe(403);
  await expect(call({})).rejects.toThrow(/certificate required|hang up|ECONNRESET|EPIPE/);
});

describe.each(HELM_VERSIONS)('under Helm %i', (helm) => {
  test('an upgrade and an uninstall block no write, lose no change and roll nothing', async () => {
    const evenkeel = await installEvenkeel(cluster, { helm, flags, replicas: 2 });
    const ns = await withConsumer();
    const kept = async () => ({
      secrets: await Promise.all(
        ['key', 'tls'].map(
          async (name) => (await evenkeel.namespace.api.get('Secret', `evenkeel-${name}`)).data,
        ),
      ),
      // It would move if an upgrade took the caBundle or the path out, however soon it was put back.
      generation: (await cluster.api.get('MutatingWebhookConfiguration', 'evenkeel')).metadata.generation,
    });
    const before = await kept();

    const stop = new AbortController();
    const writing = (async () => {
      let count = 0;
      while (!stop.signal.aborted) {
        const annotations = { write: String(++count) };
        await ns.apply(deployment('web', { configMaps: ['app'], secrets: ['app'], annotations }));
        await sleep(100);
      }
      return count;
    })();
    try {
      await evenkeel.upgrade({ defaults: { jobTtl: '1h' }, commonLabels: { team: 'platform' } });
      for (const replica of evenkeel.replicas) {
        await replica.stop();
        await replica.start();
      }
      expect(await kept()).toEqual(before);
      expect(await ns.settledRollouts('Deployment', 'web')).toBe(0);
      await expectDelivery(ns, configMap('app', { a: '2' }));
      await evenkeel.uninstall();
      await eventually(async () => !(await evenkeel.acknowledges(ns.name)));
    } finally {
      stop.abort();
    }
    expect(await writing).toBeGreaterThan(3);
    await ns.apply(deployment('web', { configMaps: ['app'], secrets: ['app'] }));
    expect(await ns.rollouts('Deployment', 'web')).toBe(1);
    expect(await cluster.api.list('MutatingWebhookConfiguration')).toEqual([]);
    expect(await evenkeel.namespace.api.find('Secret', 'evenkeel-key')).toBeDefined();
  });
});

test('the API server accepts the chart with its options on', async () => {
  const values = {
    hostNetwork: true,
    priorityClassName: 'system-cluster-critical',
    networkPolicy: { enabled: true, webhookFrom: [{ ipBlock: { cidr: '192.0.2.0/24' } }] },
    metrics: { dashboard: { enabled: true } },
    webhook: { matchConditions: [{ name: 'not-dry', expression: '!request.dryRun' }] },
    runtimeClassName: 'gvisor',
    dnsConfig: { options: [{ name: 'ndots', value: '1' }] },
    service: { ipFamilies: ['IPv4'], ipFamilyPolicy: 'SingleStack' },
    extraVolumes: [{ name: 'tmp', emptyDir: {} }],
    extraVolumeMounts: [{ name: 'tmp', mountPath: '/tmp' }],
    tolerations: [{ operator: 'Exists' }],
    imagePullSecrets: [{ name: 'pull' }],
    extraEnv: [{ name: 'TZ', value: 'UTC' }],
    clientCertificates: { ca: clientCa.cert },
    certificates: { mode: 'mounted', mounted: { secretName: 'own', caBundle: clientCa.cert } },
  };
  const chart = join(import.meta.dirname, '../../charts/evenkeel');
  const template = ['template', 'evenkeel', chart, '-n', 'default', '-f', write('values.json', values)];
  const input = (await cluster.helm(4, template)).stdout;
  const apply = ['apply', '--dry-run=server', '--validate=strict', '--warnings-as-errors', '-f', '-'];
  expect((await cluster.kubectl(apply, { input })).stdout).toMatch(/networkpolicy.* created/);
});
