import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { planTable } from '../../../src/cli/plan-table.ts';
import { configMap, daemonSet, deployment, secret, settings, statefulSet } from '../../support/builders.ts';
import { plan } from '../yaml/samples.ts';

const release = (value, objects) =>
  [configMap('app', { value }), secret('db', { value }), ...objects]
    .map((object) => stringify(object))
    .join('---\n');
const upgrade = (...objects) => plan(release('1', objects), release('2', objects));

const secrets = ['db'];
const recreate = { strategy: { type: 'Recreate' } };
const claims = { replicas: 3, volumeClaimTemplates: [{ metadata: { name: 'data' } }] };
const pair = statefulSet('web', { secrets, spec: { replicas: 2 } });
const budget = (spec, app = 'web') => ({
  apiVersion: 'policy/v1',
  kind: 'PodDisruptionBudget',
  metadata: { name: 'keep' },
  spec: { ...spec, selector: { matchLabels: { app } } },
});
const approval = (value) => settings({ approval: value });

test.each([
  ['a Secret under Recreate', [deployment('web', { secrets, spec: recreate })], 'leave no pod Ready'],
  ['a Secret under a StatefulSet of one', [statefulSet('web', { secrets })], 'leave no pod Ready'],
  [
    'a password over volumes',
    [statefulSet('web', { secrets, spec: claims })],
    'Either put the old secret/db back',
  ],
  ['a budget that allows nothing', [pair, budget({ minAvailable: '100%' })], 'PodDisruptionBudget keep'],
  [
    'approval: always',
    [daemonSet('web', { secrets, annotations: approval('always') })],
    'approval is always',
  ],
])('%s needs approval', async (_name, objects, why) => {
  const rows = await upgrade(...objects);
  expect(rows).toMatchObject([{ rolls: true, needsApproval: true }]);
  const table = planTable(rows, false);
  expect(table).toMatch(/\/web +needs approval +- /);
  expect(table).toContain(why);
  expect(table).toContain('Needing approval: 1.');
});

test.each([
  ['a rolling update', [deployment('web', { secrets })]],
  [
    "the release's own ConfigMap under Recreate",
    [deployment('web', { configMaps: ['app'], spec: recreate })],
  ],
  ['no pods', [deployment('web', { secrets, spec: { ...recreate, replicas: 0 } })]],
  ['approval: never', [statefulSet('web', { secrets, spec: claims, annotations: approval('never') })]],
  ['a budget with room', [pair, budget({ minAvailable: 1 })]],
  ['the budget of other pods', [pair, budget({ maxUnavailable: 0 }, 'api')]],
  ['a DaemonSet on an unknown number of nodes', [daemonSet('web', { secrets }), budget({ minAvailable: 2 })]],
])('%s needs none', async (_name, objects) => {
  const [row] = await upgrade(...objects);
  expect([row.rolls, row.needsApproval]).toEqual([true, undefined]);
});

test('a restart that the chart causes itself needs none', async () => {
  const db = (image) => [statefulSet('db', { secrets, image, spec: claims })];
  const [row] = await plan(release('1', db('db:1')), release('2', db('db:2')));
  expect([row.rolls, row.needsApproval]).toEqual([true, undefined]);
});

test('the clients of a database that needs approval are said to wait for it', async () => {
  const rows = await upgrade(
    statefulSet('db', { secrets, spec: claims }),
    deployment('client', { secrets }),
    deployment('other', { configMaps: ['app'] }),
  );
  expect(
    rows.map(({ name, reasons }) => [name, reasons.find(({ why }) => why.includes('would wait'))?.why]),
  ).toEqual([
    ['db', expect.stringContaining('for approval')],
    ['client', expect.stringContaining('it shares that config with statefulset/db')],
    ['other', undefined],
  ]);
});
