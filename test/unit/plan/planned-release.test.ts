import { expect, test } from 'vitest';
import { contentOf } from '../../../src/deployers/helm/content.ts';
import { upgradeBetween } from '../../../src/deployers/helm/upgrade.ts';
import { sideInFiles } from '../../../src/plan/planned-release.ts';
import { planInput } from '../../../src/plan/printed-release.ts';
import { objectsIn, read } from '../yaml/samples.ts';

const keeping = (name, end = '\n') =>
  `---\napiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: ${name}\ndata:\n  file: |+\n    text${end}`;
const stored = (manifest) => contentOf({ namespace: 'shop', values: {}, manifests: [manifest] });

test.each([
  ['the same text', keeping('a') + keeping('b'), undefined],
  ['another order', keeping('b') + keeping('a'), undefined],
  ['a last line with no end', keeping('a') + keeping('b', ''), undefined],
  ['one more empty line', keeping('a', '\n\n') + keeping('b'), 'configmap/a'],
])('a value that keeps its line ends, with %s in the files', async (_name, text, changed) => {
  const { content } = await sideInFiles(read(text), 'shop');
  expect(upgradeBetween(await stored(keeping('a') + keeping('b')), content).otherChange).toBe(changed);
});

test('such a value gains no line in a release that Helm printed', () => {
  const text = JSON.stringify({ name: 'shop', info: {}, manifest: keeping('a') });
  const [file] = planInput([{ name: 'release.json', text }]).files;
  expect(objectsIn(file.text)).toMatchObject([{ data: { file: 'text\n' } }]);
});
