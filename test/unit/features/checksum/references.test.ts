import { expect, test } from 'vitest';
import { deployment, MemoryFacts, request, settings } from '../../support/index.ts';
import { contextOf } from '../../../../src/engine/write-context.ts';

const ALL = { except: [] };
const items = [
  { key: 'a', path: 'conf/a.ini' },
  { key: 'b', path: 'b.ini' },
];
const env = (key) => [{ name: 'A', valueFrom: { configMapKeyRef: { name: 'app', key } } }];
const mount = (more) => ({ volumeMounts: [{ name: 'config', mountPath: '/etc/app', ...more }] });
const volume = (more) => ({ volumes: [{ name: 'config', configMap: { name: 'app', ...more } }] });
const reloader = { name: 'reload', image: 'example.com/prometheus-config-reloader:1', ...mount() };
const beside = (app) => ({ ...volume(), containers: [{ name: 'app', ...app }, reloader] });

function usesOf(options) {
  const subject = contextOf(request(deployment('web', options)), new MemoryFacts().namespaceObject);
  return subject.following.uses();
}

test.for([
  ['a subPath of a key', { pod: volume(), container: mount({ subPath: 'a' }) }, { keys: ['a'] }],
  ['a subPath of ..data', { pod: volume(), container: mount({ subPath: '..data/a' }) }, { keys: ['a'] }],
  [
    'a subPath of an item',
    { pod: volume({ items }), container: mount({ subPath: './b.ini' }) },
    { keys: ['b'] },
  ],
  [
    'a subPath of a folder',
    { pod: volume({ items }), container: mount({ subPath: 'conf/' }) },
    { keys: ['a'] },
  ],
  ['a subPath that is the root', { pod: volume(), container: mount({ subPath: '.' }) }, ALL],
  [
    'a subPathExpr',
    { pod: volume({ items }), container: mount({ subPathExpr: '$(X)' }) },
    { keys: ['a', 'b'] },
  ],
  [
    'two routes',
    { pod: volume(), container: { ...mount({ subPath: 'b' }), env: env('a') } },
    { keys: ['a', 'b'] },
  ],
  ['a key beside the whole', { configMaps: ['app'], container: { env: env('a') } }, ALL],
  ['a volume that nothing mounts', { pod: volume() }, ALL],
  [
    'an excluded key',
    { configMaps: ['app'], annotations: settings({ exclude: 'configmap/app/a' }) },
    { except: ['a'] },
  ],
  [
    'an excluded source',
    { configMaps: ['app'], annotations: settings({ exclude: 'configmap/app' }) },
    undefined,
  ],
  [
    'watch beside one key',
    { container: { env: env('a') }, annotations: settings({ watch: 'configmap/app' }) },
    ALL,
  ],
])('what is followed through %s', ([, options, selection]) => {
  expect(usesOf(options).map((use) => [use.id, use.selection])).toEqual([['configmap/app', selection]]);
});

test('kube-root-ca.crt and image pull secrets are left out until watch names them', () => {
  const options = { configMaps: ['kube-root-ca.crt'], pod: { imagePullSecrets: [{ name: 'registry' }] } };
  expect(usesOf(options)).toEqual([]);
  const annotations = settings({ watch: 'configmap/kube-root-ca.crt, secret/registry' });
  expect(usesOf({ ...options, annotations }).map((use) => use.selection)).toEqual([ALL, ALL]);
});

test.for([
  ['a volume that a sidecar reloads', beside(mount()), { keys: [] }],
  ['env beside that sidecar', beside({ ...mount(), env: env('a') }), { keys: ['a'] }],
  ['a subPath beside that sidecar', beside(mount({ subPath: 'b' })), { keys: ['b'] }],
  ['that image as an init container', { ...volume(), initContainers: [reloader] }, ALL],
])('what needs a restart through %s', ([, pod, keys]) => {
  expect(usesOf({ pod }).map((use) => use.inPlace?.known?.rest ?? use.selection)).toEqual([keys]);
});
