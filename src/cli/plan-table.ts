import { styleText } from 'node:util';
import type { PlanRow } from '../plan/plan-row.ts';
import { columns, printable } from './terminal.ts';

const RESTARTS = 'restarts';
const NEEDS_APPROVAL = 'needs approval';
const GAP = '   ';
/** With less room than this beside the other columns, the reasons go under their workload. */
const MIN_WHY_WIDTH = 30;

/** What restarts comes first. `styleText` colours on a terminal alone, and heeds NO_COLOR. */
export function planTable(rows: PlanRow[], withNamespaces: boolean, width = Infinity): string {
  if (rows.length === 0) return 'There is no workload to restart.';
  const rank = (row: PlanRow): number => (row.rolls ? 0 : row.mayRoll ? 1 : row.rollsWithoutEvenkeel ? 2 : 3);
  const verdict = (rolls: boolean): string => (rolls ? RESTARTS : '-');
  const sorted = rows.toSorted((a, b) => rank(a) - rank(b));
  const cells = [
    ['NAMESPACE', 'WORKLOAD', 'WITH EVENKEEL', 'WITHOUT', 'WHY'],
    ...sorted.map(({ namespace, title, rolls, mayRoll, needsApproval, rollsWithoutEvenkeel }) => [
      namespace,
      title,
      mayRoll ? 'not known' : needsApproval ? NEEDS_APPROVAL : verdict(rolls),
      verdict(rollsWithoutEvenkeel),
    ]),
  ].map((line) => line.slice(withNamespaces ? 0 : 1));
  const start = (columns(cells)[0] ?? '').lastIndexOf('WHY');
  const beside = width - start >= MIN_WHY_WIDTH;
  const indent = beside ? ' '.repeat(start) : GAP;
  const [header = [], ...heads] = cells;
  const reasons = sorted.map((row) => row.reasons.flatMap(({ why }) => wrapped(why, width - indent.length)));
  const [titles, ...lines] = columns(
    beside
      ? [header, ...heads.map((head, index) => [...head, reasons[index]?.shift() ?? ''])]
      : [header.slice(0, -1), ...heads],
    (cell, row) =>
      row === 0
        ? styleText('bold', cell)
        : cell === RESTARTS || cell === NEEDS_APPROVAL
          ? styleText('yellow', cell)
          : cell,
  );
  const table = lines.flatMap((line, index) => [
    line,
    ...(reasons[index] ?? []).map((more) => indent + more),
  ]);
  const count = (field: keyof PlanRow): number => rows.filter((row) => row[field]).length;
  const unknown = count('mayRoll') > 0 ? ` Not known: ${count('mayRoll')}.` : '';
  const approvals = count('needsApproval') > 0 ? ` Needing approval: ${count('needsApproval')}.` : '';
  const total = `Restarts: ${count('rolls')} of ${rows.length} with Evenkeel, ${count('rollsWithoutEvenkeel')} without.`;
  return [titles, ...table, '', total + approvals + unknown].join('\n');
}

/** A word that is longer than a line stays whole, so that it can be copied. */
function wrapped(text: string, width: number): string[] {
  const lines: string[] = [];
  for (const word of printable(text).split(' ')) {
    const longer = `${lines.at(-1)} ${word}`;
    if (lines.length > 0 && longer.length <= width) lines[lines.length - 1] = longer;
    else lines.push(word);
  }
  return lines;
}
