import { expect, test } from 'vitest';
import { planTable } from '../../../src/cli/plan-table.ts';

const why =
  'only Evenkeel causes this. If its pods need no restart for it, add evenkeel.dev/exclude: configmap/queue';
const row = (title) => ({
  kind: 'Deployment',
  namespace: 'shop',
  name: title,
  title,
  rolls: true,
  rollsWithoutEvenkeel: false,
  reasons: [
    { text: '', why: 'configmap/queue changed' },
    { text: '', why },
  ],
});

test.for([
  ['deployment/web', 80],
  ['deployment/web', 50],
  ['statefulset/release-argocd-application-controller', 80],
  ['statefulset/release-argocd-application-controller', 120],
] as const)('the table of %s fits %i columns, and loses no word', ([title, width]) => {
  const lines = planTable([row(title)], false, width).split('\n');
  expect(lines.filter((line) => line.length > width)).toEqual([]);
  expect(lines.join(' ').replace('why:', '').replaceAll(/ +/g, ' ')).toContain(
    `${title} restarts - configmap/queue changed ${why}`,
  );
});

test('in a pipe, each reason stays on one line', () => {
  expect(planTable([row('deployment/web')], true)).toContain(why);
});
