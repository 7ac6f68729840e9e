import { Readable } from 'node:stream';
import { expect, test } from 'vitest';
import { readInput } from '../../../src/yaml/input.ts';
import { CONFIG, read, RELEASE, WEB } from './samples.ts';

const HEAD =
  'NAME: web\nLAST DEPLOYED: Mon Jan  5 10:00:00 2026\nNAMESPACE: shop\nSTATUS: pending-upgrade\nREVISION: 2\n';
const BODY = `HOOKS:\nMANIFEST:\n---\n${RELEASE}\nNOTES:\nThank you: it is installed.\n`;

test.each([
  ['helm upgrade --dry-run', `Release "web" has been upgraded. Happy Helming!\n${HEAD}${BODY}`],
  ['helm install --dry-run', `${HEAD}${BODY}`],
  ['helm upgrade --dry-run', `MANIFEST:\n---\n${RELEASE}`],
  ['helm get all', `${HEAD}USER-SUPPLIED VALUES:\nnull\n\nCOMPUTED VALUES:\nimage: app\n\n${BODY}`],
  ['-o json', JSON.stringify({ name: 'web', info: { status: 'deployed' }, manifest: RELEASE })],
  ['pulls a chart', `Pulled: example.com/web:1.0.0\nDigest: sha256:abc\n---\n${RELEASE}`],
])('the output of %s is named', (cause, text) => {
  for (const saved of [text, text.replaceAll('\n', '\r\n')])
    expect(() => read(saved)).toThrow(new RegExp(`^in.yaml:1: not a Kubernetes manifest: .*${cause}`));
});

test("a ConfigMap may hold Helm's output", () => {
  expect(read(CONFIG.replace('port 80', 'MANIFEST:\n    LAST DEPLOYED: today')).manifests).toHaveLength(1);
});

test.each([
  [CONFIG.replace('ConfigMap', 'Configmap'), 'Configmap', 'ConfigMap'],
  [WEB.replace('Deployment', 'Deployment.'), 'Deployment.', 'Deployment'],
  [WEB.replace('Deployment', 'deployment'), 'deployment', 'Deployment'],
  [
    JSON.stringify({ apiVersion: 'v1', kind: 'List', items: [{ apiVersion: 'v1', kind: 'SECRET' }] }),
    'SECRET',
    'Secret',
  ],
])('a kind in the wrong letter case gets a warning', (text, written, right) => {
  expect(read(text)).toMatchObject({
    manifests: [],
    warnings: [expect.stringMatching(`kind ${written} .* Write ${right}$`)],
  });
});

test("another group's kind may be spelt as it likes", () => {
  expect(read('apiVersion: example.com/v1\nkind: Configmap\n').warnings).toEqual([]);
});

test.each(['LIST', 'list', 'Lsit'])('the items of a %s are read, as kubectl applies them', (kind) => {
  const text = `apiVersion: v1\nkind: ${kind}\nitems:\n- {apiVersion: v1, kind: Secret, metadata: {name: a}}\n`;
  expect(read(text).manifests).toHaveLength(1);
});

const piped = (bytes) => readInput(['-'], () => Readable.from([bytes]));

test.each([
  ['little-endian', Buffer.from(`\ufeff${RELEASE}`, 'utf16le')],
  ['big-endian', Buffer.from(`\ufeff${RELEASE}`, 'utf16le').swap16()],
])('%s UTF-16 is read by its byte-order mark', async (_name, bytes) => {
  expect(await piped(bytes)).toEqual([{ name: 'stdin', text: RELEASE }]);
});

test.each([
  ['with no byte-order mark', Buffer.from(RELEASE, 'utf16le')],
  ['that is cut short', Buffer.from(`\ufeff${RELEASE}`, 'utf16le').subarray(0, 31)],
])('UTF-16 %s is refused by name', async (_name, bytes) => {
  await expect(piped(bytes)).rejects.toThrow(/^stdin: .*UTF-16/);
});
