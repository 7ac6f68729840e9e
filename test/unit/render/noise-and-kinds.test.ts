import { describe, expect, test } from 'vitest';
import { parseAllDocuments, stringify } from 'yaml';
import { configMap, deployment, job, settings } from '../../support/builders.ts';
import { hasMoreCharts, moreChartFile, moreCharts } from '../../support/more-charts.ts';
import { plan, render } from '../yaml/samples.ts';

const STAMP = 'evenkeel.dev/rendered-checksum';
const text = (...objects) => objects.map((object) => stringify(object)).join('---\n');
const app = (a = '1', meta?) => configMap('app', { a }, meta);
const web = (options = {}) => deployment('web', { configMaps: ['app'], ...options });

/** The last document's. */
async function rendered(objects, options = {}) {
  const { text: output } = await render(text(...objects), { dropChartChecksums: true, ...options });
  return parseAllDocuments(output).at(-1).toJS();
}
const stampOf = async (objects, options?) =>
  (await rendered(objects, options)).spec.template.metadata.annotations?.[STAMP];

describe('chart noise', () => {
  const CHART = { 'helm.sh/chart': 'app-1.2.3' };
  const VERSION = 'app.kubernetes.io/version';
  const csi = {
    volumes: [{ name: 'v', csi: { driver: 'd', volumeAttributes: { secretProviderClass: 'vault' } } }],
  };
  const reads = {
    env: [{ name: 'V', valueFrom: { fieldRef: { fieldPath: `metadata.labels['${VERSION}']` } } }],
  };

  test.each([
    ['the chart as an annotation', { podAnnotations: CHART }, []],
    ["the chart's version as the application's", { labels: CHART, podLabels: { [VERSION]: 'v1.2.3' } }, []],
    ["the application's own version", { labels: CHART, podLabels: { [VERSION]: '2.3' } }, [VERSION]],
    ["an image's tag", { labels: CHART, podLabels: { [VERSION]: '1.2.3' }, image: 'app:v1.2.3' }, [VERSION]],
    [
      'a version that is read',
      { labels: CHART, podLabels: { [VERSION]: '1.2.3' }, container: reads },
      [VERSION],
    ],
    ['checksums of any name', { podAnnotations: { configChecksum: 'a', 'checksum/a': 'b' } }, []],
    ['a bump of app:latest', { podLabels: CHART, image: 'app:latest' }, ['helm.sh/chart']],
    ['a checksum beside a CSI volume', { podAnnotations: { 'checksum/a': 'b' }, pod: csi }, ['checksum/a']],
  ])('%s', async (_name, options, kept) => {
    const { labels, annotations } = (await rendered([app(), web(options)])).spec.template.metadata;
    const left = Object.keys({ ...labels, ...annotations }).filter(
      (name) => name !== 'app' && name !== STAMP,
    );
    expect(left).toEqual(kept);
  });

  const bumps = Object.keys(moreCharts).filter((chart) => chart.startsWith('bumps/'));
  test.skipIf(!hasMoreCharts)(
    'the bump of each public chart changes only the pod templates that it may',
    async () => {
      for (const chart of bumps) {
        const { must, may } = moreCharts[chart].steps['02.yaml'];
        const [older, newer] = await Promise.all(
          ['01.yaml', '02.yaml'].map((file) =>
            render(moreChartFile(chart, file), { dropChartChecksums: true }),
          ),
        );
        const changed = (await plan(older.text, newer.text, { chartNoise: 'pass' }))
          .filter((row) => row.rollsWithoutEvenkeel)
          .map(({ kind, name }) => `${kind}/${name}`);
        expect(changed.filter((id) => !may.includes(id) || must.includes(id)).sort(), chart).toEqual(
          must.toSorted(),
        );
      }
    },
  );
});

describe('a hook ConfigMap with the name of the real one', () => {
  const annotations = { 'helm.sh/hook': 'pre-install' };

  test('is not what the lasting pods read, wherever it stands', async () => {
    const real = await stampOf([app('2'), web()]);
    expect(await stampOf([app('2'), app('1', { annotations }), web()])).toBe(real);
    expect(await stampOf([app('1', { annotations }), app('2'), web()])).toBe(real);
  });

  test('is what a hook Job before them reads', async () => {
    const migrate = job('migrate', { annotations, configMaps: ['app'] });
    expect(await stampOf([app('1', { annotations }), app('2'), migrate])).toBe(
      await stampOf([app('1'), migrate]),
    );
  });
});

describe('more kinds', () => {
  const rollout = { ...web(), apiVersion: 'argoproj.io/v1alpha1', kind: 'Rollout' };

  test("a Rollout gets a Deployment's checksum", async () => {
    expect(await stampOf([app(), rollout])).toBe(await stampOf([app(), web()]));
  });

  test('a declared kind is edited at its own path', async () => {
    const { template } = web({ podLabels: { chart: 'app-1' } }).spec;
    const server = {
      apiVersion: 'example.com/v1',
      kind: 'Server',
      metadata: { name: 'web' },
      spec: { pods: template },
    };
    const workloadKinds = [
      { group: 'example.com', version: 'v1', kind: 'Server', resource: 'servers', templatePath: 'spec.pods' },
    ];
    const { spec } = await rendered([app(), server], { flags: { workloadKinds } });
    const metadata = { labels: { app: 'web' }, annotations: { [STAMP]: await stampOf([app(), web()]) } };
    expect(spec).toEqual({ pods: { spec: template.spec, metadata } });
  });

  test.each([
    [{ annotations: { 'secretproviderclass.reloader.stakater.com/auto': 'true' } }],
    [{ annotations: settings({ watch: 'secretproviderclass/vault' }) }],
  ])('%j, which is about a CSI volume, does not move the checksum', async (options) => {
    expect(await stampOf([app(), web(options)])).toBe(await stampOf([app(), web()]));
  });
});
