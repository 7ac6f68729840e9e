import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { keysRead } from '../../../src/features/checksum/keys-read.ts';
import { keysBetween } from '../../../src/inspect/config-diff.ts';
import { isObjectName } from '../../../src/kube/resources.ts';
import { digestKey } from '../../../src/model/digest.ts';
import { copyPlace, isOwnCopy, SEAL, sealOf } from '../../../src/model/pins.ts';
import { hasRoom } from '../../../src/pinning/copies.ts';
import { renamed } from '../../../src/pinning/pin-pod.ts';
import { KEY } from '../support/index.ts';

const SEEDED = { seed: 24, numRuns: 200 };

function placeOf({ name = 'app', namespace = 'shop', revision = 'web-1', digest = 'd', key = KEY } = {}) {
  const id = `configmap/${name}`;
  const state = { key: KEY.id, sources: { [id]: { except: [], digest } } };
  return copyPlace({ namespace, name: revision }, state, id, key);
}

test('a copy has a valid name, however long that of its source is', async () => {
  const names = fc.stringMatching(/^[a-z]{230,240}([.-][a-z0-9]){0,6}$/, { size: 'max' });
  await fc.assert(
    fc.property(names, (name) => {
      const copy = placeOf({ name }).ref.name;
      expect([isObjectName(copy), /[.-][.-]/.test(copy)]).toEqual([true, false]);
    }),
    SEEDED,
  );
});

test('the name stays under a retired key, and differs with the namespace, the revision and the config', () => {
  const newKey = (retired) => digestKey(Buffer.alloc(32, 2), retired);
  expect(placeOf({ key: newKey([KEY]) }).ref).toEqual(placeOf().ref);
  expect(placeOf({ key: newKey([]) })).toBeUndefined();
  const others = [{}, { namespace: 'other' }, { revision: 'web-2' }, { digest: 'e' }];
  expect(new Set(others.map((other) => placeOf(other).ref.name)).size).toBe(others.length);
});

test('a seal holds only for the data and the name that it was made for', () => {
  const data = { a: '1' };
  const metadata = { annotations: { [SEAL]: sealOf(placeOf(), { metadata: {}, data }) } };
  const copy = { metadata, data, immutable: true };
  expect(isOwnCopy(placeOf(), copy)).toBe(true);
  expect(isOwnCopy(placeOf({ revision: 'web-2' }), copy)).toBe(false);
  for (const change of [{ data: { a: '2' } }, { binaryData: { b: '' } }, { immutable: false }])
    expect(isOwnCopy(placeOf(), { ...copy, ...change })).toBe(false);
});

test.for([
  [{ configmaps: '10' }, { configmaps: '6' }, true],
  [{ configmaps: '10' }, { configmaps: '7' }, false],
  [{ 'count/configmaps': '1k' }, { 'count/configmaps': '799' }, true],
  [{ 'count/configmaps': '1k' }, { 'count/configmaps': '800' }, false],
  [{ configmaps: '1Ki' }, { configmaps: '810' }, true],
  [{ secrets: '1' }, { secrets: '1' }, true],
])('under a quota of %o with %o used, room for a ConfigMap is %s', ([hard, used, expected]) => {
  expect(hasRoom({ metadata: {}, spec: { hard }, status: { used } }, 'configmaps')).toBe(expected);
});

test('renaming reaches every route to one source, and leaves a Secret of the same name alone', () => {
  const mention = () => ({ name: 'app', key: 'a' });
  const container = (name) => ({
    name,
    env: [{ valueFrom: { configMapKeyRef: mention() } }, { valueFrom: { secretKeyRef: mention() } }],
    envFrom: [{ configMapRef: { name: 'app' } }, { secretRef: { name: 'app' } }],
  });
  const spec = {
    containers: [container('app')],
    initContainers: [container('init')],
    volumes: [
      { name: 'a', configMap: { name: 'app', defaultMode: 256 } },
      { name: 'b', secret: { secretName: 'app' } },
      { name: 'c', projected: { sources: [{ configMap: { name: 'app' } }, { secret: { name: 'app' } }] } },
    ],
  };
  for (const [kind, other] of [
    ['configmap', 'secret'],
    ['secret', 'configmap'],
  ]) {
    const pinned = renamed(spec, new Map([[`${kind}/app`, 'copy']]));
    expect(new Set(keysRead(pinned).keys())).toEqual(new Set([`${kind}/copy`, `${other}/app`]));
    expect(renamed(pinned, new Map([[`${kind}/copy`, 'app']]))).toEqual(spec);
  }
});

const between = (before, after) => keysBetween({ metadata: {}, ...before }, { metadata: {}, ...after });

test('a diff has the lines that changed, with two around them', () => {
  const file = (line) => ['1', '2', '3', line, '5', '6', '7', '8'].join('\n');
  expect(
    between(
      { data: { file: file('old'), gone: 'x', same: 'x' }, binaryData: { logo: 'AA==' } },
      { data: { file: file('new'), added: 'y', same: 'x' }, binaryData: { logo: 'AQ==' } },
    ),
  ).toEqual([
    { key: 'added', lines: ['+y'] },
    { key: 'file', lines: ['...', ' 2', ' 3', '-old', '+new', ' 5', ' 6', '...'] },
    { key: 'gone', lines: ['-x'] },
    { key: 'logo', lines: ['binary data differs'] },
  ]);
});

test('the lines that a diff adds and removes account for the difference', async () => {
  const text = fc.array(fc.constantFrom('a', 'b', ''), { minLength: 1, maxLength: 20 });
  await fc.assert(
    fc.property(text, text, (old, next) => {
      const [{ lines } = { lines: [] }] = between(
        { data: { f: old.join('\n') } },
        { data: { f: next.join('\n') } },
      );
      const marked = (sign) => lines.filter((line) => line.startsWith(sign)).map((line) => line.slice(1));
      expect([...old, ...marked('+')].toSorted()).toEqual([...next, ...marked('-')].toSorted());
    }),
    SEEDED,
  );
});
