import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { CATALOGUE } from '../../../../src/features/checksum/catalogue.ts';
import { both, union, without } from '../../../../src/features/checksum/key-sets.ts';
import { referencesOf } from '../../../../src/features/checksum/references.ts';
import { selector } from '../../../../src/model/source.ts';
import { projectFile } from '../../../support/tools.ts';

const ALL = { except: [] };

function reread(image, mountPath, args = [], items) {
  const containers = [{ name: 'app', image, args, volumeMounts: [{ name: 'v', mountPath }] }];
  const volumes = [{ name: 'v', secret: { secretName: 'app', items } }];
  return referencesOf({ containers, volumes })[0].mounted.reread?.keys;
}

const PROMETHEUS = ['--config.file', '/c/p.yml'];
const TRAEFIK = '--providers.file.directory=/c';

test.for([
  ['quay.io/argoproj/argocd:v3.4.4', '/app/config/tls/', [], ALL],
  ['mirror.example:5000/quay/argoproj/argocd@sha256:00', '/app/config/tls', [], ALL],
  ['example.com/notargoproj/argocd', '/app/config/tls', [], undefined],
  ['quay.io/argoproj/argocd', '/app/config/server/tls', [], undefined],
  ['kedacore/keda:2.18.0', '/c', ['--cert-dir=/c'], ALL],
  ['kedacore/keda:2.9.3', '/c', ['--cert-dir=/c'], undefined],
  ['kedacore/keda:latest', '/c', ['--cert-dir=/c'], undefined],
  [
    'kedacore/keda-metrics-apiserver:2.18.0',
    '/c',
    ['--cert-dir=/c', '--client-ca-file=/c/ca', '--tls-cert-file=/c/crt'],
    { keys: ['crt'] },
  ],
  ['prom/prometheus:v3.1.0', '/c', PROMETHEUS, undefined],
  [
    'prom/prometheus:v3.1.0',
    '/c',
    [...PROMETHEUS, '--enable-feature=a,auto-reload-config'],
    { keys: ['p.yml'] },
  ],
  ['traefik:v3', '/c', [TRAEFIK], ALL],
  ['traefik:v3', '/c', [TRAEFIK, '--providers.file.watch=false'], undefined],
  [
    'traefik:v3',
    '/c',
    [`exec traefik ${TRAEFIK} --configfile="/c/static.yaml"`],
    { except: ['static.yaml'] },
  ],
  ['grafana/tempo:2.9.0', '/c', ['-config.file=/c/tempo.yaml'], { keys: ['overrides.yaml'] }],
  ['grafana/tempo:2.9.0', '/c', ['-config.file=/c/overrides.yaml'], undefined],
  ['kube-rbac-proxy:v0.18.0', '/c', ['--tls-cert-file=/c/crt', '--client-ca-file=/c/ca'], { except: ['ca'] }],
])('%s with %s and %j', ([image, path, args, keys]) => expect(reread(image, path, args)).toEqual(keys));

test("a volume's items are judged by their paths", () => {
  const items = [
    { key: 'a', path: 'hubble/server.crt' },
    { key: 'b', path: 'other.crt' },
  ];
  expect(reread('cilium/cilium:v1.17.0', '/var/lib/cilium/tls', [], items)).toEqual({ keys: ['a'] });
});

test('each entry has a proof, and is in the manual', () => {
  for (const { program, proof } of CATALOGUE) {
    expect(proof.join('\n'), program).toMatch(/^([\w-]+\/[\w-]+: \S+\n?)+$/);
    expect(projectFile('docs/reloading.md')).toContain(program);
  }
});

test('sets of keys combine as their members do', async () => {
  const names = fc.subarray(['a', 'b', 'c']);
  const set = fc.oneof(fc.record({ keys: names }), fc.record({ except: names }));
  await fc.assert(
    fc.property(set, set, fc.constantFrom('a', 'b', 'z'), (x, y, key) => {
      const [inX, inY] = [x, y].map((each) => selector(each)(key));
      const found = [both(x, y), without(x, y), union([x, y])].map((each) => selector(each)(key));
      expect(found).toEqual([inX && inY, inX && !inY, inX || inY]);
    }),
    { seed: 1 },
  );
});
