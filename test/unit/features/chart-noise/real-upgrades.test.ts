import { createHash } from 'node:crypto';
import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { contentOf } from '../../../../src/deployers/helm/content.ts';
import { upgradeBetween, upgradeSince } from '../../../../src/deployers/helm/upgrade.ts';
import { keepClaims, keepJobTemplate } from '../../../../src/features/chart-noise/immutable.ts';
import { movingImage, withoutShellSteps } from '../../../../src/features/chart-noise/noise.ts';
import { helmUpgrade } from '../../support/helm.ts';
import {
  configMap,
  deployment,
  job,
  MemoryFacts,
  onTheWire,
  settings,
  statefulSet,
  write,
} from '../../support/index.ts';

const sha256 = (text) => createHash('sha256').update(text).digest('hex');
const json = (object) => JSON.stringify(object, null, 2);
const chart = (version) => ({ 'helm.sh/chart': `shop-${version}` });

/** As Helm stores the files, each of which is a list of objects. */
function stored(files, values = {}) {
  const documents = Object.entries<object[]>(files).flatMap(([name, objects]) =>
    objects.map((object) => `---\n# Source: shop/templates/${name}\n${json(object)}\n`),
  );
  return contentOf({ namespace: 'shop', values, manifests: [documents.join('')] });
}

describe('a checksum over a template', () => {
  const config = (version, a = '1', b = '1') => [
    configMap('a', { a }, { labels: chart(version) }),
    configMap('b', { b }, { labels: chart(version) }),
  ];
  const first = ([object]) => sha256(json(object));
  const all = (objects) => sha256(objects.map(json).join('\n---\n'));
  const summing = (objects, hash) =>
    stored({ config: objects, web: [deployment('web', { podAnnotations: { checksum: hash(objects) } })] });
  const verdictIn = (upgrade) => {
    const traced = upgrade.traced.get('shop/deployment/web/checksum');
    return traced ? (traced.changed ?? 'unchanged') : 'not traced';
  };
  const verdict = async (before, after, hash, newHash = hash) =>
    verdictIn(upgradeBetween(await summing(before, hash), await summing(after, newHash)));
  const account = (version, role) => [
    {
      apiVersion: 'v1',
      kind: 'ServiceAccount',
      metadata: { name: 'a', annotations: { ...chart(version), role } },
    },
  ];
  const other = (image) => [deployment('other', { image })];

  test.for([
    ['its document was relabelled', config(1), config(2), first, 'unchanged'],
    ['another document changed', config(1), config(2, '1', '2'), first, 'unchanged'],
    ['its document changed', config(1), config(2, '2'), first, 'configmap/a'],
    ['its file was relabelled', config(1), config(2), all, 'unchanged'],
    [
      'its file has blank lines',
      config(1),
      config(2),
      (objects) => sha256(objects.map(json).join('\n\n\n---\n')),
      'unchanged',
    ],
    [
      'it ends in a line of spaces',
      config(1),
      config(2),
      ([object]) => sha256(`${json(object)}\n    \n`),
      'unchanged',
    ],
    ['its file changed', config(1), config(2, '1', '2'), all, 'configmap/b'],
    ['its file lost a document', config(1), config(2).slice(0, 1), all, 'configmap/b'],
    ['it is cut short', config(1), config(2), (objects) => first(objects).slice(0, 32), 'unchanged'],
    ['it covers more', config(1), config(2), (objects) => sha256(`${json(objects[0])}x`), 'not traced'],
    ["a service account's role changed", account(1, 'x'), account(2, 'y'), first, 'serviceaccount/a'],
    ['a service account was relabelled', account(1, 'x'), account(2, 'x'), first, 'unchanged'],
    ['it covers a workload', other('a:1'), other('a:2'), first, 'not traced'],
  ])('where %s', async ([, before, after, hash, expected]) =>
    expect(await verdict(before, after, hash)).toBe(expected),
  );

  test('is not traced unless both its values are', async () => {
    const opaque = () => sha256('something');
    expect(await verdict(config(1), config(2), opaque, first)).toBe('not traced');
    expect(await verdict(config(1), config(2), first, opaque)).toBe('not traced');
  });

  test('is judged against a failed revision too', async () => {
    const [deployed, failed, next] = await Promise.all(
      [config(1), config(2, '2'), config(3)].map((it) => summing(it, first)),
    );
    expect(verdictIn(upgradeSince([deployed], next))).toBe('unchanged');
    expect(verdictIn(upgradeSince([failed, deployed], next))).toBe('configmap/a');
  });

  test('shows just the changes of its data, whatever white space the template has', async () => {
    const lines = fc.nat(3).map((count) => '\n'.repeat(count));
    const property = fc.asyncProperty(
      lines,
      fc.constantFrom('', '---\n'),
      lines,
      fc.string(),
      fc.string(),
      async (before, mark, after, a, b) => {
        const hash = ([object]) => sha256(before + mark + json(object) + after);
        expect(await verdict(config(1, a), config(2, b), hash)).toBe(a === b ? 'unchanged' : 'configmap/a');
      },
    );
    await fc.assert(property, { seed: 1, numRuns: 40 });
  });
});

test('a workload with under-indented text, which Helm accepts, is still known as a workload', async () => {
  const text = `kind: DaemonSet
metadata: {name: agent}
spec:
  template:
    spec:
      containers:
        - args:
            - '
            true
            '
`;
  const { objects } = await contentOf({ namespace: 'shop', values: {}, manifests: [text] });
  expect(objects).toMatchObject([{ title: 'daemonset/agent', workload: {} }]);
});

describe('a changed value', () => {
  const env = (...values) =>
    deployment('web', { container: { env: values.map((value, index) => ({ name: `V${index}`, value })) } });
  const image = (tag) => deployment('web', { image: `example.com/app:${tag}` });
  const seed = (value) => job('seed', { container: { args: [value] } });
  const passed = (value) => ({
    ...env(value),
    spec: {
      ...env(value).spec,
      template: { ...env(value).spec!.template, metadata: { annotations: { checksum: value } } },
    },
  });
  const many = (a) => ({ a, list: Array.from({ length: 30_000 }, () => 1) });

  test.for([
    ['that a field shows', { a: '1Gi' }, { a: '2Gi' }, env('1Gi'), env('2Gi'), false],
    ['that had its default', {}, { a: { b: '2Gi' } }, env('1Gi'), env('2Gi'), false],
    ['that goes back to its default', { a: '2Gi' }, { a: {} }, env('2Gi'), env(), false],
    ["that is an image's tag", { a: '1.2.3' }, { a: '1.2.4' }, image('1.2.3'), image('1.2.4'), false],
    ['that no field shows', { a: '1Gi' }, { a: '2Gi' }, env('1Gi'), env('1Gi'), true],
    ['that a field had already', {}, { a: '2Gi' }, env('2Gi'), env('2Gi'), true],
    ['whose field came from elsewhere', { a: '1Gi' }, { a: '2Gi' }, env('3Gi'), env('2Gi'), true],
    ['that is a number', { a: '1' }, { a: '200' }, env('1'), env('200'), true],
    ['that is a word', {}, { a: 'debug' }, env(), env('debug'), true],
    ['beside one that nothing shows', {}, { a: '2Gi', b: false }, env(), env('2Gi'), true],
    ['beside an emptied list', {}, { a: '2Gi', b: [] }, env(), env('2Gi'), true],
    ['that is set twice and shown once', {}, { a: '2Gi', b: '2Gi' }, env(), env('2Gi'), true],
    ['that is set twice and shown twice', {}, { a: '2Gi', b: '2Gi' }, env(), env('2Gi', '2Gi'), false],
    ['that only a Job shows', { a: 'pw-1' }, { a: 'pw-2' }, seed('pw-1'), seed('pw-2'), true],
    ['that is a checksum too', { a: 'abc1' }, { a: 'abc2' }, passed('abc1'), passed('abc2'), true],
    ['among too many', many('1Gi'), many('2Gi'), env('1Gi'), env('2Gi'), true],
  ] as const)('%s', async ([, old, next, before, after, counts]) => {
    const upgrade = upgradeBetween(
      await stored({ web: [before] }, old),
      await stored({ web: [after] }, next),
    );
    expect(upgrade.otherChange).toBe(counts ? "the release's values" : undefined);
  });

  test('is kept only as a digest that nobody else can compute', async () => {
    const kept = JSON.stringify(await stored({ web: [env('hunter-2')] }, { password: 'hunter-2' }));
    for (const form of ['hunter-2', sha256('hunter-2'), sha256('"hunter-2"')])
      expect(kept).not.toContain(form.slice(0, 8));
  });
});

test.for([
  ['alpine', false],
  ['busybox:latest', false],
  ['docker.io/library/alpine:latest', false],
  ['mirror.example.com/hub/library/busybox', false],
  ['alpine/git', true],
  ['shop/alpine', true],
  ['migrations:latest', true],
] as const)('the init container %s may deploy something: %s', ([image, moves]) => {
  const containers = [{ name: 'a', image }];
  expect(movingImage(withoutShellSteps({ containers: [], initContainers: containers }))).toBe(
    moves ? image : undefined,
  );
  expect(movingImage(withoutShellSteps({ containers }))).toBe(image);
});

describe('noise in an immutable field', () => {
  const VERSION = 'app.kubernetes.io/version';
  const store = (labels, storageClassName = 'fast') =>
    onTheWire(
      statefulSet('store', {
        spec: { volumeClaimTemplates: [{ metadata: { name: 'data', labels }, spec: { storageClassName } }] },
      }),
    );
  const seed = (version, more = {}) => onTheWire(job('seed', { podLabels: chart(version), ...more }));

  test.for([
    ['the chart label', store(chart(1)), store(chart(2)), true],
    ['the chart label that is removed', store(chart(1)), store(undefined), true],
    [
      "the chart's version as the app's",
      store({ ...chart(1), [VERSION]: '1' }),
      store({ ...chart(2), [VERSION]: '2' }),
      true,
    ],
    [
      "the app's own version",
      store({ ...chart(1), [VERSION]: '7' }),
      store({ ...chart(2), [VERSION]: '8' }),
      false,
    ],
    ['the chart label and a storage class', store(chart(1)), store(chart(2), 'slow'), false],
  ])('of a claim template: %s', ([, live, next, kept]) =>
    expect(keepClaims({ live, next }).object).toEqual(kept ? live : next),
  );

  test.for([
    ['the chart label', {}, {}, true],
    ['the chart label, beside a moving image', { image: 'app' }, { image: 'app' }, true],
    ['the chart label and an image', {}, { image: 'app:2' }, false],
    ['a checksum that nothing accounts for', {}, { podAnnotations: { checksum: '2' } }, false],
    [
      'the chart label before it has started',
      { spec: { suspend: true } },
      { spec: { suspend: true } },
      false,
    ],
  ] as const)("of a Job's template: %s", ([, before, after, kept]) => {
    const [live, next] = [seed(1, before), seed(2, after)];
    expect(keepJobTemplate({ live, next }).object).toEqual(kept ? live : next);
  });

  test.for([
    ['Helm', {}, 1],
    ['chart-noise: pass', settings({ 'chart-noise': 'pass' }), 2],
    ['audit mode', settings({ mode: 'audit' }), 2],
  ] as const)('under %s', async ([, annotations, version]) => {
    const facts = new MemoryFacts();
    await helmUpgrade(facts, [seed(1, { annotations })]);
    const { object } = await helmUpgrade(facts, [seed(2, { annotations })]);
    expect(object.spec.template.metadata.labels).toMatchObject(chart(version));
  });

  test('is not kept under Argo CD, which would show it as drift', async () => {
    const annotations = {
      ...settings({ 'chart-noise': 'hold' }),
      'argocd.argoproj.io/tracking-id': 'shop:batch/Job:shop/seed',
    };
    const facts = new MemoryFacts();
    await write(facts, seed(1, { annotations }));
    expect(
      (await write(facts, seed(2, { annotations }))).object.spec.template.metadata!.labels,
    ).toMatchObject(chart(2));
  });
});
