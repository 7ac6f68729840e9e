// Upgrades that change a value along with the chart's version, and charts whose version stands in a field that
// cannot change. Helm renders the chart and computes its checksums.
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, describe, expect, test } from 'vitest';
import {
  configMap,
  deployment,
  HELM_VERSIONS,
  installEvenkeel,
  job,
  startCluster,
  statefulSet,
  type HelmVersion,
  type Manifest,
} from '../support/index.ts';

const cluster = await startCluster({ nodes: 1 });
afterAll(() => cluster.stop());
await installEvenkeel(cluster, { patient: true, flags: ['--min-interval=0'] });

const labels = { 'helm.sh/chart': 'shop-{{ .Chart.Version }}' };
const rendered = (file: string) => `(include (print $.Template.BasePath \`/${file}.yaml\`) .)`;
const summing = (text: string) => ({
  podLabels: labels,
  podAnnotations: { 'checksum/config': `{{ ${text} | sha256sum }}` },
});

/** No pod's spec names the ConfigMaps, so only the chart's checksums deliver them. */
const COMPONENTS: Record<string, Manifest> = {
  'web-config': configMap('web', { mode: '{{ .Values.web }}' }, { labels }),
  'api-config': configMap('api', { mode: 'fixed' }, { labels }),
  web: deployment('web', {
    ...summing(rendered('web-config')),
    container: { resources: { limits: { memory: '{{ .Values.memory }}' } } },
  }),
  api: deployment('api', {
    ...summing(rendered('api-config')),
    pod: { initContainers: [{ name: 'wait', image: 'alpine:latest' }] },
  }),
  worker: deployment('worker', summing(`print ${rendered('api-config')} .Values.token`)),
};

const claim = {
  metadata: { name: 'data', labels },
  spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '{{ .Values.memory }}' } } },
};
const IMMUTABLE: Record<string, Manifest> = {
  'web-config': COMPONENTS['web-config'],
  seed: job('seed', summing(rendered('web-config'))),
  store: statefulSet('store', { podLabels: labels, spec: { volumeClaimTemplates: [claim] } }),
};

async function installed(templates: Record<string, Manifest>, helm: HelmVersion, optIn = true) {
  const ns = await cluster.namespace({ optIn });
  const chart = cluster.plane.sandbox.newPath('shop');
  mkdirSync(join(chart, 'templates'), { recursive: true });
  writeFileSync(join(chart, 'values.yaml'), 'web: one\nmemory: 1Gi\ntoken: first\n');
  for (const [name, object] of Object.entries(templates))
    writeFileSync(join(chart, 'templates', `${name}.yaml`), `${JSON.stringify(object, null, 2)}\n`);
  const upgrade = (minor: number, ...flags: string[]) => {
    writeFileSync(join(chart, 'Chart.yaml'), `apiVersion: v2\nname: shop\nversion: 1.${minor}.0\n`);
    return ns.releaseChart(chart, { helm, flags: ['--reset-then-reuse-values', ...flags] });
  };
  await upgrade(0);
  await ns.allRolledOut();
  return { ns, chart, upgrade };
}

describe.concurrent.each(HELM_VERSIONS)('Helm %s', (helm) => {
  test('a bump with a value restarts what that value may reach, as plan and report say', async () => {
    const { ns, chart, upgrade } = await installed(COMPONENTS, helm);
    const plan = async (input: string) =>
      JSON.parse((await ns.evenkeel(['plan', '-', '-n', ns.name, '-o', 'json'], { input })).stdout);
    let minor = 0;
    async function expectRestarts(value: string, expected: string[]) {
      const before = await ns.allRollouts();
      const rows = await plan(
        (await upgrade(++minor, '--set', value, '--dry-run=server', '-o', 'json')).stdout,
      );
      const { stderr } = await upgrade(minor, '--set', value);
      await ns.allRolledOut();
      const now = await ns.allRollouts();
      expect(Object.keys(now).filter((name) => now[name] > before[name])).toEqual(expected);
      expect(rows.filter((row) => row.rolls || row.mayRoll).map(({ name }) => name)).toEqual(expected);
      return stderr;
    }

    await expectRestarts('memory=2Gi', ['web']);
    const hidden = await expectRestarts('token=second-0f-two', ['worker']);
    expect(hidden).toMatch(/deployment\/worker .*the release's values changed too/);
    expect(hidden).not.toContain('second-0f-two');
    // The worker's checksum hashes no template by itself, so it may cover anything.
    expect(await expectRestarts('web=two', ['web', 'worker'])).toMatch(
      /deployment\/web .*configmap\/web changed too, and checksum\/config covers it/,
    );
    // A failed upgrade may have reached any workload, so the next one is judged against it too.
    await expect(upgrade(++minor, '--set', 'token=lost,memory=none')).rejects.toThrow(
      /quantities must match/,
    );
    await ns.allRolledOut();
    await expectRestarts('token=second-0f-two,memory=2Gi', ['worker']);

    const report = JSON.parse((await ns.evenkeel(['report', '-n', ns.name, '-o', 'json'])).stdout);
    expect(JSON.stringify(report)).toContain('"upgrades":4,"restarts":12,"avoided":8,"added":0');

    writeFileSync(join(chart, 'Chart.yaml'), 'apiVersion: v2\nname: shop\nversion: 2.0.0\n');
    const { stdout } = await ns.helm(helm, [
      'template',
      'rel',
      chart,
      '--set',
      'memory=2Gi,web=two,token=third',
    ]);
    expect((await plan(stdout)).map(({ name, rolls, mayRoll }) => [name, rolls, mayRoll])).toEqual([
      ['api', false, undefined],
      ['web', false, undefined],
      ['worker', false, true],
    ]);
  });

  test("a bump succeeds with the chart's version in immutable fields, and so does a rollback", async () => {
    const { ns, upgrade } = await installed(IMMUTABLE, helm);
    await ns.jobFinished('seed');
    const { stderr } = await upgrade(1, '--wait', '--wait-for-jobs');
    expect(stderr).toMatch(/job\/seed keeps its pod template/);
    expect(stderr).toMatch(/statefulset\/store keeps its volumeClaimTemplates/);
    await upgrade(1, '--set', 'token=second');
    await upgrade(2);
    for (const revision of ['2', '1', '4']) await ns.helm(helm, ['rollback', 'rel', revision]);
    expect(await ns.allRollouts()).toEqual({ store: 0 });
    expect(ns.started('seed')).toHaveLength(1);

    // A real change is refused, as it is without Evenkeel.
    await expect(upgrade(3, '--set', 'memory=2Gi')).rejects.toThrow(/updates to statefulset spec/);
    await expect(upgrade(3, '--set', 'web=two')).rejects.toThrow(/field is immutable/);
  });

  test('without Evenkeel that bump fails', async () => {
    const { upgrade } = await installed(IMMUTABLE, helm, false);
    await expect(upgrade(1)).rejects.toThrow(/field is immutable|updates to statefulset spec/);
  });
});
