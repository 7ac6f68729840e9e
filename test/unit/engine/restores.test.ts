import { describe, expect, test } from 'vitest';
import { digestKey } from '../../../src/model/digest.ts';
import { stampOf, withStamp } from '../../../src/model/template.ts';
import { configMap, deployment, MemoryFacts, NOW, onTheWire, touch, write } from '../support/index.ts';
import { startPod, writtenAt } from '../support/revisions.ts';

const WEB = 'deployment/web';
const at = (seconds: number) => NOW + seconds * 1000;
const web = deployment('web', { configMaps: ['app'] });

function app(a: string, created: number, written = created) {
  const source = writtenAt(configMap('app', { a }), at(written));
  return {
    ...source,
    metadata: { ...source.metadata, creationTimestamp: new Date(at(created)).toISOString() },
  };
}

/** A Deployment that has been restarted once, so that its stamp does not follow from its config. */
async function restarted() {
  const facts = new MemoryFacts(app('1', 0));
  const first = (await write(facts, web)).object;
  const { object } = await touch(facts.put(app('2', 0, 10)), WEB, { now: at(11) });
  return { facts, first, saved: onTheWire(object) };
}

function orphan(facts: MemoryFacts) {
  for (const { metadata } of facts.delete(WEB).objects.values()) delete metadata.ownerReferences;
  for (const [id, pod] of facts.objects) {
    const owner = id.startsWith('pod/') && facts.objects.get(id.replace('pod/', 'replicaset/'));
    if (!owner) continue;
    owner.metadata.uid = 'replicaset-uid';
    pod.metadata.ownerReferences = [{ uid: 'replicaset-uid', controller: true } as never];
  }
}

describe.for([
  ['the same namespace', {}],
  ['another namespace', { namespace: 'copy' }],
  ['a cluster with another key', { key: digestKey(Buffer.alloc(32, 2)) }],
] as const)('a restore into %s', ([, where]) => {
  test.for(['pods and ReplicaSets', 'pods alone', 'nothing'])(
    'after %s keeps the template',
    async (before) => {
      const { facts, saved } = await restarted();
      if (before !== 'nothing') startPod(facts, WEB, at(100));
      const ids = [...facts.objects.keys()];
      if (before === 'pods alone') for (const id of ids) if (id.startsWith('replicaset/')) facts.delete(id);
      orphan(facts);
      facts.put(app('2', 100));
      const { object } = await write(facts, saved, { ...where, now: at(101) });
      expect(object.spec.template).toEqual(saved.spec.template);
      expect(await touch(facts, WEB, { ...where, now: at(110) })).toMatchObject({
        rolls: false,
        changed: [],
      });
      facts.put(app('3', 100, 120));
      expect((await touch(facts, WEB, { ...where, now: at(121) })).rolls, 'the next change').toBe(true);
    },
  );
});

test('a Deployment is created over a rollout that was stuck, with the template from before it', async () => {
  const { facts, saved } = await restarted();
  startPod(facts, WEB, at(12));
  await write(facts, deployment('web', { configMaps: ['app'], image: 'broken:1' }));
  startPod(facts, WEB, at(20), { alone: false, ready: false });
  const [, newest] = [...facts.objects.values()].filter(({ kind }) => kind === 'ReplicaSet');
  newest.metadata.annotations['deployment.kubernetes.io/revision'] = '2';
  orphan(facts);
  expect((await write(facts, web)).object.spec.template).toEqual(saved.spec.template);
});

test('a saved copy that had no stamp gets none', async () => {
  const facts = new MemoryFacts(app('1', 0), web);
  const saved = (await touch(facts, WEB, { caller: 'adoption' })).object;
  expect(stampOf((await write(facts.delete(WEB), saved)).object)).toBeUndefined();
});

test.for([
  ['is unchanged', app('2', 0, 10), false],
  ['was edited meanwhile', app('3', 0, 20), true],
  ['was created again meanwhile', app('3', 20), true],
] as const)('a Deployment is created over its orphans, and their config %s', async ([, source, rolls]) => {
  const { facts, saved } = await restarted();
  startPod(facts, WEB, at(12));
  orphan(facts);
  expect((await write(facts.put(source), web, { now: at(30) })).object.spec.template).toEqual(
    saved.spec.template,
  );
  expect((await touch(facts, WEB, { now: at(40) })).rolls).toBe(rolls);
});

test.for([
  ['kubectl-client-side-apply', false],
  ['kubectl-replace', false],
  ['argocd-controller', false],
  [undefined, true],
] as const)(
  'whether an earlier stamp from the field manager %s restarts the pods',
  async ([fieldManager, rolls]) => {
    const { facts, first } = await restarted();
    expect((await write(facts, first, { fieldManager })).rolls).toBe(rolls);
  },
);

test('a stamp that somebody typed restarts them', async () => {
  const { facts, saved } = await restarted();
  expect((await write(facts, withStamp(saved, 'again'), { fieldManager: 'kubectl-patch' })).rolls).toBe(true);
});
