// The built program, up to the point where it would need a cluster.
import { afterAll, expect, test } from 'vitest';
import { claimAddressBlock } from '../../support/address-block.ts';
import { eventually } from '../../support/eventually.ts';
import { serveLocally } from '../../support/local-tls.ts';
import { Sandbox } from '../../support/sandbox.ts';
import { program } from '../../support/tools.ts';

const sandbox = new Sandbox();
const addresses = await claimAddressBlock();
const silentApi = await serveLocally(() => {});
afterAll(() => {
  silentApi.close();
  addresses.release();
  return sandbox.dispose();
});

const kubeconfig = JSON.stringify({
  clusters: [
    { name: 'a', cluster: { server: silentApi.server, 'certificate-authority-data': btoa(silentApi.ca) } },
  ],
  users: [{ name: 'a', user: {} }],
  contexts: [{ name: 'a', context: { cluster: 'a', user: 'a' } }],
  'current-context': 'a',
});
const serve = [program, 'serve', '--kubeconfig', sandbox.write('kubeconfig', kubeconfig)];
const sound = ['--namespace=home', '--address=127.0.0.1', '--port=0', '--metrics-port=0'];
const busy = new URL(silentApi.server).port;
const empty = sandbox.write('empty.pem', '');

test.for([
  ['a busy port', [`--port=${busy}`], /cannot serve on --port \d+: .*already in use/],
  ['a busy metrics port', [`--metrics-port=${busy}`], /cannot serve on --metrics-port \d+: .*already in use/],
  ['a port out of range', ['--port=70000'], /--port.*a port from 0 to 65535/],
  ['a bad setting', ['--mode=loud'], /--mode: use .*audit/],
  ['no namespace', ['--namespace='], /pass --namespace/],
  ['a bad namespace', ['--namespaces=shop,a=b'], /--namespaces: "a=b" is no name/],
  ['a deadline that no API server waits for', ['--deadline=30d'], /--deadline is over 30s/],
  ['a Lease too short to renew', ['--lease-duration=5ms'], /--lease-duration must be/],
  ['a certificate with no key', ['--tls-cert-file', empty], /go together/],
  [
    'an unusable certificate',
    ['--tls-cert-file', empty, '--tls-key-file', empty],
    /cannot use the certificate/,
  ],
  ['client names with no CA', ['--client-names=a'], /needs --client-ca-file/],
  ['an empty client CA', ['--client-ca-file', empty], /--client-ca-file: cannot read a certificate/],
] as const)('%s ends it with one line', async ([, flags, message]) => {
  const result = await sandbox.run(process.execPath, [...serve, ...sound, ...flags], { mayFail: true });
  expect(result).toEqual({ code: 1, stdout: '', stderr: expect.stringMatching(/^.+\n$/) });
  expect(result.stderr).toMatch(message);
});

test('while the API server is silent it is alive, says why it is not ready, and ends on SIGTERM', async () => {
  const port = await addresses.freePort();
  const daemon = sandbox.start(process.execPath, [...serve, ...sound, `--metrics-port=${port}`]);
  const get = (path: string) => fetch(`http://127.0.0.1:${port}${path}`);
  await eventually(() => daemon.output.includes('"msg":"serving"'));
  expect((await get('/healthz')).status).toBe(200);
  const ready = await get('/readyz');
  expect([ready.status, await ready.text()]).toEqual([
    503,
    'there is no valid certificate\nthe digest key is not loaded\nnamespaces and nodes are not listed yet\nits own account is not known yet\nits webhook configuration is not read yet\n',
  ]);
  expect(await (await get('/metrics')).text()).toContain('evenkeel_watch_healthy{resource="namespaces"} 0');
  expect(await daemon.end('SIGTERM')).toBe(0);
  for (const line of daemon.output.trimEnd().split('\n')) {
    expect(JSON.parse(line)).toMatchObject({ level: expect.any(String), time: expect.any(String) });
  }
});
