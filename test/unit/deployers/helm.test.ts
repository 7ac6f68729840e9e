import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { MAX_UNPACKED_BYTES, unpackRelease } from '../../../src/deployers/helm/stored-release.ts';
import { keptAppliedBy } from '../../../src/deployers/index.ts';
import { storedRevision } from '../support/helm.ts';
import { helmHook } from '../support/hooks.ts';
import {
  configMap,
  deployment,
  job,
  MemoryFacts,
  NOW,
  onTheWire,
  secret,
  settings,
  write,
} from '../support/index.ts';
import { writtenAt } from '../support/revisions.ts';

const marks = { 'meta.helm.sh/release-name': 'rel' };
const web = onTheWire(deployment('web', { annotations: marks }));

test.for([
  [{ description: 'Rollback to 3' }, 3],
  [{ description: 'the image was broken', rollback_revision: 3 }, 3],
  [{ description: 'Upgrade complete' }, undefined],
] as const)('a revision with %j rolls back to %s', async ([info, revision]) => {
  const release = gzipSync(JSON.stringify({ info })).toString('base64');
  expect((await unpackRelease(secret('release', { release }))).rollbackTo).toBe(revision);
});

test("an upgrade's write does not deliver what a later hook of the failed one left", async () => {
  const annotations = { 'helm.sh/hook': 'post-upgrade' };
  const app = (a) => configMap('app', { a }, { annotations });
  const revisions = ['deployed', 'failed', 'pending-upgrade'].map((status, index) =>
    storedRevision(index + 1, status, [app(index ? '2' : '1')]),
  );
  const { running } = await new MemoryFacts(...revisions).release(web);
  const { metadata } = writtenAt(app('2'), NOW, 'helm');
  expect(await running.changed({ kind: 'configmap', name: 'app', metadata } as never)).toBe(false);
});

test.for([
  ['more than 16 MB', gzipSync(Buffer.alloc(MAX_UNPACKED_BYTES + 1))],
  ['no Helm release', gzipSync('password: hunter2')],
  ['no Helm release', Buffer.from('text')],
] as const)('a Secret that holds %s is refused by name', async ([cause, bytes]) => {
  await expect(unpackRelease(secret('release', { release: bytes.toString('base64') }))).rejects.toThrow(
    new RegExp(`${cause}$`),
  );
});

test.for([
  ['the failed upgrade wrote it', ['deployed 1', 'failed 2'], false, 'helm', true],
  ['the failed upgrade left it as it was', ['deployed 1', 'failed 1'], false, 'helm', false],
  ['two failed upgrades wrote the same', ['deployed 1', 'failed 2', 'failed 2'], false, 'helm', true],
  ['somebody has edited it since', ['deployed 1', 'failed 2'], false, 'kubectl-edit', false],
  ['a later upgrade succeeded', ['superseded 1', 'failed 2', 'deployed 2'], false, 'helm', false],
  ['a rollback put it back', ['superseded 1', 'failed 2', 'deployed 1 rollback'], false, 'helm', false],
  ['a rollback left the hook', ['superseded 1', 'failed 2', 'deployed 1 rollback'], true, 'helm', true],
] as const)('whether config keeps waiting when %s', async ([, history, isHook, manager, waits]) => {
  const app = (a) => configMap('app', { a }, { annotations: isHook ? helmHook() : undefined });
  const revisions = history.map((line, index) => {
    const [status, value, rollback] = line.split(' ');
    return storedRevision(index + 1, status, [app(value)], { rollbackTo: rollback ? 1 : undefined });
  });
  const release = await new MemoryFacts(...revisions).release(web);
  const { metadata } = writtenAt(app('any'), NOW, manager);
  expect((await release.failureBehind({ kind: 'configmap', name: 'app', metadata })) !== undefined).toBe(
    waits,
  );
});

test.for([
  [[web], true],
  [[deployment('other')], false],
] as const)(
  'a release in another namespace counts only if it lists the workload: %#',
  async ([objects, counts]) => {
    const facts = new MemoryFacts(storedRevision(1, 'deployed', [...objects]));
    const forged = deployment('web', {
      annotations: { ...marks, 'meta.helm.sh/release-namespace': 'elsewhere' },
    });
    expect((await facts.release(onTheWire(forged))) !== undefined).toBe(counts);
  },
);

test.for([
  [1, 'rolled-back'],
  [2, 'stands'],
] as const)('after a rollback to revision %i, what revision 2 did is %s', async ([rollbackTo, fate]) => {
  const second = storedRevision(2, 'superseded', []);
  const facts = new MemoryFacts(second, storedRevision(3, 'deployed', [], { rollbackTo }));
  expect(await facts.fate({ release: 'rel', version: 2, uid: second.metadata.uid })).toBe(fate);
});

test.for([
  ['HashiCorp', 'f:selector', {}, false],
  ['Terraform', 'f:selector', {}, false],
  ['Terraform', 'f:selector', settings({ ignore: 'false' }), true],
  ['Terraform', 'f:replicas', {}, true],
  ['terraform-provider-helm', 'f:selector', marks, true],
] as const)(
  'a workload in which %s owns %s, with %j, is edited: %s',
  async ([manager, field, annotations, edited]) => {
    const object = deployment('web', { configMaps: ['app'], annotations });
    object.metadata.managedFields = [{ manager, fieldsV1: { 'f:spec': { [field]: {} } } }];
    expect((await write(new MemoryFacts(), object)).edits.length > 0).toBe(edited);
  },
);

test.for([
  [{ 'kapp.k14s.io/app': '1' }, 'kapp'],
  [{ 'app.kubernetes.io/managed-by': 'pulumi' }, 'Pulumi'],
  [{ 'objectset.rio.cattle.io/hash': 'a' }, 'Fleet'],
  [{}, undefined],
] as const)('a Job with the labels %j is kept applied by %s', ([labels, tool]) => {
  expect(keptAppliedBy(job('init', { labels }).metadata)).toBe(tool);
});
