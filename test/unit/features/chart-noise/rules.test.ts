// Each rule of chart noise by itself. The engine's tests take whole upgrades through them.
import { describe, expect, test } from 'vitest';
import { stillWanted } from '../../../../src/features/chart-noise/held.ts';
import { holdsNoise, judgeNoise } from '../../../../src/features/chart-noise/hold.ts';
import { movingImage } from '../../../../src/features/chart-noise/noise.ts';
import { readerOfLabel } from '../../../../src/features/chart-noise/readers.ts';
import { removeNoise } from '../../../../src/features/chart-noise/remove.ts';
import { installationSettings } from '../../../../src/model/settings.ts';
import { templateChanges } from '../../../../src/model/template.ts';
import { deployment, onTheWire } from '../../support/index.ts';

const CHART = 'helm.sh/chart';
const VERSION = 'app.kubernetes.io/version';
const SUM = 'checksum/config';
const HELM = { 'meta.helm.sh/release-name': 'shop' };
const ARGO = { 'argocd.argoproj.io/tracking-id': 'shop:apps/Deployment:shop/web' };
const BUMP = { newVersion: true, relabelled: true };

const web = (options = {}) => onTheWire(deployment('web', options));
const reading = (fieldPath) => ({
  container: { env: [{ name: 'V', valueFrom: { fieldRef: { fieldPath } } }] },
});
const service = (matchLabels, copies = []) => ({ id: 'Service/web', selectors: [{ matchLabels }], copies });

/** `held`, `real` for a change that is no noise, or why noise is let through. */
function verdict(before, after, facts = {}, both = {}) {
  const [live, next] = [web({ ...both, ...before }), web({ ...both, ...after })];
  const changes = templateChanges(live, next);
  const { hold, reasons } = judgeNoise({ live, next, changes, neighbours: [], upgrade: BUMP, ...facts });
  return hold ? 'held' : (reasons[0]?.because ?? 'real');
}

const labelled = (n, more = {}) => ({ podLabels: { [CHART]: `shop-${n}.0.0`, ...more } });
const summed = (n) => ({ podAnnotations: { [SUM]: `${n}` } });

describe('a difference in the pod template', () => {
  test.for([
    ['none', labelled(1), labelled(1), 'real'],
    ['the chart label', labelled(1), labelled(2), 'held'],
    ['a checksum', summed(1), summed(2), 'held'],
    ['a checksum as a label', {}, { podLabels: { checksum: '2' } }, 'real'],
    ["render's checksum", {}, { podAnnotations: { 'evenkeel.dev/rendered-checksum': '2' } }, 'real'],
    ['another annotation', {}, { podAnnotations: { owner: 'me' } }, 'real'],
    ['the chart label and an image', labelled(1), { ...labelled(2), image: 'app:2' }, 'real'],
    [
      "the chart's version as the app's",
      labelled(1, { [VERSION]: 'v1.0.0' }),
      labelled(2, { [VERSION]: '2.0.0' }),
      'held',
    ],
    [
      'a version that was its own',
      labelled(1, { [VERSION]: '7' }),
      labelled(2, { [VERSION]: '2.0.0' }),
      'is not the chart',
    ],
    [
      'a version that is its own',
      labelled(1, { [VERSION]: '1.0.0' }),
      labelled(2, { [VERSION]: '7' }),
      'is not the chart',
    ],
    ['a version that is new', labelled(1), labelled(2, { [VERSION]: '2.0.0' }), 'is not the chart'],
  ])('%s', ([, before, after, expected]) => expect(verdict(before, after)).toContain(expected));

  test.for([
    ['nothing shows a new version', { upgrade: { relabelled: true } }, 'the chart version is the same'],
    ['more has changed', { upgrade: { ...BUMP, otherChange: 'secret/x' } }, 'secret/x changed too'],
    ['no object has new labels', { upgrade: { newVersion: true } }, 'nothing in the release accounts'],
    ['it is held already', { upgrade: undefined, held: { labels: {}, annotations: { [SUM]: '2' } } }, 'held'],
    ['its readers among labels are unknown', { neighbours: undefined }, 'held'],
  ])('a checksum, where %s', ([, facts, expected]) => {
    expect(verdict(summed(1), summed(2), facts)).toContain(expected);
  });

  test('a new version on the workload itself is not enough for a checksum', () => {
    const at = (n) => ({ ...summed(n), labels: { [CHART]: `shop-${n}.0.0` } });
    expect(verdict(at(1), at(2), { upgrade: undefined })).toContain('not known what else');
  });

  test.for([
    ['an image is pulled at every start', labelled, {}, { image: 'app:latest' }, 'pulled at every start'],
    ['the pod reads the checksum', summed, {}, reading('metadata.annotations'), 'the downward API reads'],
    [
      'a Service selects by the label',
      labelled,
      { neighbours: [service({ [CHART]: 'x' })] },
      {},
      'Service/web reads',
    ],
    ['the readers of the label are unknown', labelled, { neighbours: undefined }, {}, 'not known what reads'],
    ['Argo CD can be told to ignore the value', labelled, {}, { annotations: ARGO }, 'held'],
  ])('a bump, where %s', ([, at, facts, both, expected]) => {
    expect(verdict(at(1), at(2), facts, both)).toContain(expected);
  });

  test('an added label is held, but not under Argo CD', () => {
    expect(verdict({}, labelled(2))).toBe('held');
    expect(verdict({}, labelled(2), {}, { annotations: ARGO })).toContain('is new');
  });
});

test.for([
  ['auto', HELM, true],
  ['auto', ARGO, false],
  ['hold', {}, true],
  ['pass', HELM, false],
] as const)('chart-noise: %s with the marks %j holds: %s', ([chartNoise, annotations, holds]) => {
  expect(holdsNoise(web({ annotations }), installationSettings({ chartNoise }))).toBe(holds);
});

test.for([
  ['app', undefined, true],
  ['app:main', undefined, false],
  ['app:main', 'Always', true],
  ['app:latest', 'IfNotPresent', false],
  ['app:v1', 'Always', false],
  ['app@sha256:abcdef', 'Always', false],
])('the image %s with the policy %s moves: %s', ([image, imagePullPolicy, moves]) => {
  expect(movingImage({ containers: [{ name: 'app', image, imagePullPolicy }] })).toBe(
    moves ? image : undefined,
  );
});

test.for([
  ['its selector', { spec: { selector: { matchLabels: { [CHART]: 'x' } } } }, [], 'selector'],
  [
    'a spread constraint',
    { pod: { topologySpreadConstraints: [{ matchLabelKeys: [CHART] }] } },
    [],
    'spread',
  ],
  ['a variable', reading(`metadata.labels['${CHART}']`), [], 'downward'],
  ['a variable with another label', reading("metadata.labels['app']"), [], 'nothing'],
  ['a Service', {}, [service({ app: 'web', [CHART]: 'old' })], 'Service/web'],
  ['a Service for other pods', {}, [service({ app: 'api', [CHART]: 'old' })], 'nothing'],
  ['a Service that does not use it', {}, [service({ app: 'web' })], 'nothing'],
  ['something that copies it', {}, [service({ app: 'web' }, [CHART])], 'Service/web'],
])('what reads the chart label of a workload with %s', ([, options, neighbours, reader]) => {
  expect(readerOfLabel(CHART, web({ ...labelled(1), ...options }), neighbours) ?? 'nothing').toContain(
    reader,
  );
});

test.for([
  ['this write says nothing about', '2', {}, true],
  ['this write has its own word on', '2', { changes: { labels: [CHART], annotations: [] } }, false],
  ['a whole manifest no longer asks for', '2', { reapplied: true }, false],
  ['is a removal, which no tool repeats', null, { reapplied: true }, true],
  ['the release still declares', '2', { reapplied: true, declared: { labels: { [CHART]: '2' } } }, true],
  ['the release has taken back', '2', { declared: { labels: labelled(1).podLabels } }, false],
])('a held value that %s', ([, value, more, stays]) => {
  const held = { labels: { [CHART]: value }, annotations: {} };
  const write = {
    live: web(labelled(1)),
    changes: { labels: [], annotations: [] },
    reapplied: false,
    ...more,
  };
  expect(stillWanted(held, write)).toEqual(stays ? held : undefined);
});

describe('what render takes out', () => {
  const OTHER_SUM = 'configChecksum';
  const NOISY = {
    ...labelled(1, { [VERSION]: '1.0.0', checksum: '1' }),
    podAnnotations: { [SUM]: '1', [OTHER_SUM]: '1', owner: 'me' },
  };
  const DROP = { dropChartChecksums: true };
  const csi = { driver: 'secrets-store.csi.k8s.io', volumeAttributes: { secretProviderClass: 'vault' } };

  test.for([
    ['by default', {}, {}, [CHART, VERSION]],
    ['when asked to drop checksums', {}, DROP, [CHART, VERSION, SUM, OTHER_SUM]],
    ['where the pod reads its annotations', reading('metadata.annotations'), DROP, [CHART, VERSION]],
    ['where it reads its labels', reading('metadata.labels'), DROP, [SUM, OTHER_SUM]],
    [
      'where a checksum may cover a CSI volume',
      { pod: { volumes: [{ name: 'v', csi }] } },
      DROP,
      [CHART, VERSION],
    ],
    ["where the version is an image's tag", {}, { images: ['app:1.0.0'] }, [CHART]],
    ["where the version is not the chart's", labelled(1, { [VERSION]: '7' }), {}, [CHART]],
    ['where an image moves', { image: 'app:latest' }, DROP, []],
  ])('%s', ([, options, removal, removed]) => {
    const namesIn = ({
      spec: {
        template: { metadata },
      },
    }) => Object.keys({ ...metadata.labels, ...metadata.annotations });
    const noisy = web({ ...NOISY, ...options });
    const { object, reasons } = removeNoise(noisy, { neighbours: [], ...removal });
    expect(namesIn(noisy).filter((name) => !namesIn(object).includes(name))).toEqual(removed);
    expect(reasons.flatMap(({ code, names }) => (code === 'noise-removed' ? names : []))).toEqual(removed);
  });
});
