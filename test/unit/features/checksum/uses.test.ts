import { describe, expect, test } from 'vitest';
import { nameMatcher } from '../../../../src/features/checksum/name-patterns.ts';
import { referencesOf } from '../../../../src/features/checksum/references.ts';
import { followingOf } from '../../../../src/features/checksum/uses.ts';
import { installationSettings, readLayer } from '../../../../src/model/settings.ts';
import { settings } from '../../support/index.ts';

const container = (name, more = {}) => ({ name, image: name, ...more });
const mounting = (mount = {}) => ({ volumeMounts: [{ name: 'v', mountPath: '/v', ...mount }] });
const volume = (more = {}) => ({ volumes: [{ name: 'v', configMap: { name: 'app', ...more } }] });
const mounted = (mount, more) => ({ containers: [container('app', mounting(mount))], ...volume(more) });
const unmounted = (more) => ({ containers: [], ...volume(more) });
const envFrom = (ref) => ({ containers: [container('app', { envFrom: [{ configMapRef: ref }] })] });

describe('a reference', () => {
  test.for([
    ['with no name is none', envFrom({}), []],
    ['that is optional in the environment', envFrom({ name: 'app', optional: true }), [{ need: 'optional' }]],
    ['that is optional in a volume', mounted({}, { optional: true }), [{ need: 'optional' }]],
    ['that nothing mounts', unmounted(), [{ need: 'unmounted' }]],
    ['that is optional too', unmounted({ optional: true }), [{ need: 'optional' }]],
    ['at an expression with no variable', mounted({ subPathExpr: 'a' }), [{ keys: ['a'] }]],
    ['at an expression with one', mounted({ subPathExpr: '$(POD)' }), [{ keys: 'all' }]],
    ['at a plain path that looks like one', mounted({ subPath: '$(POD)' }), [{ keys: ['$(POD)'] }]],
  ])('%s', ([, spec, expected]) => expect(referencesOf(spec)).toMatchObject(expected));

  const reloader = container('config-reloader', mounting());
  test.for([
    ['a reloader beside the app', { containers: [container('app'), reloader] }, true],
    ['another sidecar', { containers: [container('app'), container('proxy', mounting())] }, false],
    ['a reloader that is alone', { containers: [reloader] }, false],
    [
      'one that only runs at the start',
      { containers: [container('a'), container('b')], initContainers: [reloader] },
      false,
    ],
  ])('that is mounted by %s', ([, spec, bySidecar]) => {
    const [{ mounted }] = referencesOf({ ...spec, ...volume() });
    expect(mounted?.bySidecar ?? false).toBe(bySidecar);
  });
});

function usesOf(spec, { own = {}, inherited = {}, others = {} } = {}) {
  const reloader = { settings: {}, patterns: [], extra: [], ...others };
  const all = {
    ...installationSettings(inherited),
    ...reloader.settings,
    ...readLayer(settings(own), 'object', 'web').settings,
  };
  return followingOf(spec, all, reloader).uses();
}

const NO_POD = { containers: [] };
const ref = (name) => ({ kind: 'configmap', name });

describe('a use', () => {
  const [watch, exclude] = [{ watch: 'configmap/app' }, { exclude: 'configmap/app' }];
  const marked = { referenced: { configmap: 'marked' } };
  const reloaderExcludes = { settings: { exclude: { value: [ref('app')], origin: 'object' } } };

  test.for([
    ['of a required source', mounted(), {}, [{ need: 'required', selection: { except: [] } }]],
    ['of an optional one', mounted({}, { optional: true }), {}, [{ need: 'optional' }]],
    ['of an unmounted one', unmounted(), {}, [{ need: 'unmounted' }]],
    ['of a watched one', NO_POD, { own: watch }, [{ need: 'optional' }]],
    ['that is excluded still has to exist', mounted(), { own: exclude }, [{ selection: undefined }]],
    ['that is excluded and optional is none', mounted({}, { optional: true }), { own: exclude }, []],
    ["under Reloader's search depends on a mark", mounted(), { others: marked }, [{ ifMarked: true }]],
    ['unless it is watched', mounted(), { own: watch, others: marked }, [{ ifMarked: false }]],
    [
      "that Reloader's annotations leave out",
      mounted(),
      { others: { referenced: { configmap: 'none' } } },
      [{ selection: undefined }],
    ],
    ['by an inherited watch', NO_POD, { inherited: watch }, [{ id: 'configmap/app' }]],
    ["which Reloader's annotations replace", NO_POD, { inherited: watch, others: marked }, []],
    ["by Wave's list", NO_POD, { others: { extra: [ref('x')] } }, [{ id: 'configmap/x' }]],
    [
      "by its own watch, which replaces other tools' lists",
      NO_POD,
      { own: watch, others: { extra: [ref('x')], patterns: [{ kind: 'configmap', expression: 'y' }] } },
      [{ id: 'configmap/app' }],
    ],
    ["its own watch beats Reloader's exclusion", NO_POD, { own: watch, others: reloaderExcludes }, [{}]],
    ['an inherited watch does not', NO_POD, { inherited: watch, others: reloaderExcludes }, []],
    ['its own exclusion beats its own watch', NO_POD, { own: { ...watch, ...exclude } }, []],
  ])('%s', ([, spec, options, expected]) => expect(usesOf(spec, options)).toMatchObject(expected));

  test('that is unmounted and optional in the environment is optional', () => {
    expect(usesOf({ ...envFrom({ name: 'app', optional: true }), ...volume() })).toMatchObject([
      { need: 'optional' },
    ]);
  });
});

test('a CSI volume is read whole, and is followed only for pods that last', () => {
  const csi = { driver: 'secrets-store.csi.k8s.io', volumeAttributes: { secretProviderClass: 'vault' } };
  const spec = { ...mounted({ subPath: 'a' }), volumes: [{ name: 'v', csi }] };
  expect(referencesOf(spec)).toMatchObject([{ keys: 'all', need: 'optional' }]);
  const uses = (lasting) =>
    followingOf(spec, installationSettings(), { patterns: [], extra: [] }, lasting).uses();
  expect(['lasting', 'rendered', 'brief'].map((pods) => uses(pods).length)).toEqual([1, 0, 0]);
});

test('a pattern matches whole names of its own kind, and a plain name needs no pattern', () => {
  const matcher = nameMatcher(['app-.*', 'plain'].map((expression) => ({ kind: 'configmap', expression })));
  expect(matcher.exact).toEqual([ref('plain')]);
  const names = [ref('app-1'), ref('my-app-1'), { kind: 'secret', name: 'app-1' }];
  expect(names.map(matcher.matches)).toEqual([true, false, false]);
});
