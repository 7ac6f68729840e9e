// The public charts' mounts that need no restart, through each of the four ways of deciding.
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { referencesOf } from '../../../src/features/checksum/references.ts';
import { installationSettings } from '../../../src/model/settings.ts';
import { sourceId } from '../../../src/model/source.ts';
import { planBetween } from '../../../src/plan/plan-upgrade.ts';
import { renderStream } from '../../../src/render/render-stream.ts';
import { ReleaseReplay } from '../../../src/report/replay-release.ts';
import { readStream } from '../../../src/yaml/stream.ts';
import { hasMoreCharts, moreChartFile } from '../../support/more-charts.ts';
import { configMap, KEY, MemoryFacts, NAMESPACE, secret, touch, write } from '../support/index.ts';

const installation = installationSettings();
const textOf = (objects) => objects.map((object) => JSON.stringify(object)).join('\n---\n');
const streamOf = (objects) => readStream([{ name: 'release', text: textOf(objects) }]);

/** The workload with its sources, and the same with every key of one source changed. */
function releasesOf({ file, workload: name, source: id }) {
  const documents = moreChartFile('.', file).split(/^---$/m);
  const find = (kinds, wanted) =>
    documents
      .filter((text) => kinds.test(text) && text.includes(`\n  name: ${wanted}\n`))
      .map((text) => parse(text, (_, value) => value ?? undefined, { uniqueKeys: false }))[0];
  const workload = { ...find(/^kind: (Deployment|StatefulSet|DaemonSet)/m, name), metadata: { name } };
  const routes = Map.groupBy(referencesOf(workload.spec.template.spec), sourceId);
  const sourceWith = (wanted, value, keys = []) => {
    const { kind, name: own } = routes.get(wanted)[0];
    const all = [...keys, ...routes.get(wanted).flatMap((route) => (route.keys === 'all' ? [] : route.keys))];
    return (kind === 'secret' ? secret : configMap)(own, Object.fromEntries(all.map((key) => [key, value])));
  };
  // What a hook, a controller or a user fills has no keys in the release.
  const shipped = Object.keys(find(/^kind: (ConfigMap|Secret)$/m, id.split('/')[1])?.data ?? {});
  const keys = shipped.length > 0 ? shipped : ['tls.crt', 'tls.key'];
  const others = [...routes.keys()].filter((each) => each !== id).map((each) => sourceWith(each, '1'));
  return ['1', '2'].map((value) => [workload, sourceWith(id, value, keys), ...others]);
}

/** Whether each of them restarts the workload. */
async function verdicts([before, after]) {
  const [workload, ...sources] = before;
  const facts = new MemoryFacts();
  sources.forEach((source) => facts.put(source));
  await write(facts, workload);
  facts.put(after[1]);
  const replay = new ReleaseReplay('rel');
  for (const objects of [before, after])
    await replay.add({ namespace: NAMESPACE, values: {}, manifests: [textOf(objects)] });
  const checksum = async (objects) =>
    /rendered-checksum\W+(\w+)/.exec(
      (await renderStream(streamOf(objects), { installation, key: KEY })).text,
    )?.[1];
  return {
    webhook: (await touch(facts, `${workload.kind.toLowerCase()}/${workload.metadata.name}`)).rolls,
    plan: (await planBetween(streamOf(before), streamOf(after), { installation }))[0].rolls,
    render: (await checksum(before)) !== (await checksum(after)),
    report: replay.totals.added > 0,
  };
}

test.skipIf(!hasMoreCharts)(
  'the webhook, plan, render and report agree, and spare four fifths of the certificates and configs',
  async () => {
    const rows = JSON.parse(moreChartFile('.', 'reloading.json')).filter(({ why }) =>
      ['certificate', 'config'].includes(why),
    );
    const restarted = [];
    for (const row of rows) {
      const found = await verdicts(releasesOf(row));
      expect(new Set(Object.values(found)).size, JSON.stringify([row, found])).toBe(1);
      if (found.webhook) restarted.push(row.source);
    }
    expect(restarted.length / rows.length).toBeLessThanOrEqual(0.2);
    expect([...new Set(restarted)]).toEqual([
      'secret/argocd-image-updater-tls',
      'configmap/rel-temporal-dynamic-config',
      'configmap/autohttps',
    ]);
  },
  120_000,
);
