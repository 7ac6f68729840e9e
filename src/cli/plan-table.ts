import { styleText } from 'node:util';
import type { PlanRow } from '../plan/plan-row.ts';
import { table } from './table.ts';

const RESTARTS = 'restarts';
const NEEDS_APPROVAL = 'needs approval';

/** What restarts comes first. `styleText` colours on a terminal alone, and heeds NO_COLOR. */
export function planTable(rows: PlanRow[], withNamespaces: boolean, width?: number): string {
  if (rows.length === 0) return 'There is no workload to restart.';
  const rank = (row: PlanRow): number => (row.rolls ? 0 : row.mayRoll ? 1 : row.rollsWithoutEvenkeel ? 2 : 3);
  const verdict = (rolls: boolean): string => (rolls ? RESTARTS : '-');
  const cells = [
    ['NAMESPACE', 'WORKLOAD', 'WITH EVENKEEL', 'WITHOUT', 'WHY'],
    ...rows
      .toSorted((a, b) => rank(a) - rank(b))
      .map(({ namespace, title, rolls, mayRoll, needsApproval, rollsWithoutEvenkeel, reasons }) => [
        namespace,
        title,
        mayRoll ? 'not known' : needsApproval ? NEEDS_APPROVAL : verdict(rolls),
        verdict(rollsWithoutEvenkeel),
        reasons.map(({ why }) => why),
      ]),
  ].map((line) => line.slice(withNamespaces ? 0 : 1));
  const lines = table(cells, {
    titled: true,
    keys: withNamespaces ? 2 : 1,
    width,
    paint: (cell, row) =>
      row === 0
        ? styleText('bold', cell)
        : [RESTARTS, NEEDS_APPROVAL].includes(cell)
          ? styleText('yellow', cell)
          : cell,
  });
  const count = (field: keyof PlanRow): number => rows.filter((row) => row[field]).length;
  const unknown = count('mayRoll') > 0 ? ` Not known: ${count('mayRoll')}.` : '';
  const approvals = count('needsApproval') > 0 ? ` Needing approval: ${count('needsApproval')}.` : '';
  const total = `Restarts: ${count('rolls')} of ${rows.length} with Evenkeel, ${count('rollsWithoutEvenkeel')} without.`;
  return [...lines, '', total + approvals + unknown].join('\n');
}
