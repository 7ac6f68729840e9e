import { styleText } from 'node:util';
import { hasValue, type HasValue } from '../inspect/status/readers.ts';
import { statusOf, type Assessed, type Status } from '../inspect/status/status.ts';
import { listed } from '../model/messages.ts';
import { WORKLOAD_STATES, type WorkloadState } from '../model/states.ts';
import { printData, type OutputOptions } from './output.ts';
import { select, type ScopeOptions, type Selection } from './selection.ts';
import { table } from './table.ts';
import { printable, tell, warn } from './terminal.ts';
import { watchStatus, type Change } from './watch-status.ts';

export interface StatusOptions extends ScopeOptions, OutputOptions {
  state?: WorkloadState[];
  watch?: boolean;
}

/** `hasValue` is there when one ConfigMap or Secret was asked about. */
type Row = Status & { hasValue?: HasValue };

const COLOURS: Record<string, Parameters<typeof styleText>[0]> = {
  current: 'green',
  held: 'green',
  waiting: 'yellow',
  rolling: 'cyan',
  stuck: 'red',
  stale: 'red',
  'possibly-stale': 'yellow',
  ignored: 'dim',
};
const NEED_A_LOOK: WorkloadState[] = ['stuck', 'stale', 'waiting', 'possibly-stale'];
const MAX_EXPLAINED = 20;

export async function status(words: string[], options: StatusOptions): Promise<void> {
  const { allNamespaces = false, state: wanted, output } = options;
  const selection = await select(words, options);
  const { titles, sources } = selection;
  const source = titles.length === 0 && sources.length === 1 ? sources[0] : undefined;
  const rowOf = (each: Assessed): Row => ({
    ...statusOf(each),
    hasValue: source === undefined ? undefined : hasValue(each, source),
  });
  const isWanted = ({ state }: Pick<Row, 'state'>): boolean => wanted?.includes(state) ?? true;
  const { chosen, warnings } = await selection.assess();
  warnings.forEach(warn);
  const shown = chosen.filter(({ assessment }) => isWanted(assessment));
  const rows = shown.map(rowOf);

  if (options.watch) {
    const show = output === 'text' ? growingTable(allNamespaces) : eachAsData(output);
    const look = async (): Promise<Row[]> => (await selection.assess()).chosen.map(rowOf);
    if (rows.length > 0) show(rows);
    else tell(noneText(selection, wanted));
    return watchStatus(rows, { look, isWanted, show });
  }
  if (output !== 'text') return printData(rows, output);
  console.log(rows.length > 0 ? statusText(rows, shown, allNamespaces) : noneText(selection, wanted));
}

function noneText({ sources, where, isNarrowed }: Selection, wanted: WorkloadState[] | undefined): string {
  const tests = [isNarrowed && 'matches', sources.length > 0 && `reads ${listed(sources)}`].filter(Boolean);
  const which = tests.length > 0 ? ` that ${tests.join(' and ')}` : '';
  return printable(
    wanted
      ? `No workload in ${where}${which} is ${wanted.join(' or ')}.`
      : `There ${which ? 'is no workload' : 'are no workloads'} in ${where}${which}.`,
  );
}

/** A document for each workload, as `kubectl get --watch` prints them. */
function eachAsData(format: 'json' | 'yaml'): (rows: Change<Row>[]) => void {
  return (rows) => {
    for (const row of rows) {
      if (format === 'yaml') console.log('---');
      printData(row, format);
    }
  };
}

/** The titles are printed again only where the columns have had to move. */
function growingTable(withNamespace: boolean): (rows: Change<Row>[]) => void {
  let titles: string | undefined;
  const widths: number[] = [];
  return (rows) => {
    const cells = cellsOf(rows, withNamespace);
    for (const row of cells)
      for (const [column, cell] of row.entries()) widths[column] = Math.max(widths[column] ?? 0, cell.length);
    const lines = tableOf(cells, withNamespace, widths);
    console.log(lines.slice(lines[0] === titles ? 1 : 0).join('\n'));
    titles = lines[0];
  };
}

function cellsOf(rows: Change<Row>[], withNamespace: boolean): string[][] {
  return [
    ['NAMESPACE', 'WORKLOAD', 'STATE', 'READY', rows[0]?.hasValue ? 'HAS IT' : 'SOURCES', 'REASON'],
    ...rows.map(({ namespace, kind, name, state, reason, sources, ready, wanted, hasValue: has }) => [
      namespace,
      `${kind.toLowerCase()}/${name}`,
      state,
      `${ready}/${wanted}`,
      has ?? (listed(sources, 2) || '-'),
      reason || '-',
    ]),
  ].map((row) => row.slice(withNamespace ? 0 : 1));
}

function tableOf(cells: string[][], withNamespace: boolean, leastWidths?: number[]): string[] {
  const keys = withNamespace ? 2 : 1;
  return table(cells, {
    titled: true,
    keys,
    leastWidths,
    paint: (cell, row, column) =>
      row > 0 && column === keys ? styleText(COLOURS[cell] ?? 'reset', cell) : cell,
  });
}

function statusText(rows: Row[], assessed: Assessed[], withNamespace: boolean): string {
  const byState = Map.groupBy(assessed, ({ assessment }) => assessment.state);
  const notable = NEED_A_LOOK.flatMap((state) => byState.get(state) ?? []);
  // A workload that is stuck may have a change waiting as well.
  const explained = notable
    .slice(0, MAX_EXPLAINED)
    .flatMap(({ facts, assessment: { message, waiting } }) =>
      [...new Set([message, waiting?.message ?? message])].map((text) =>
        printable(`${withNamespace ? `[${facts.namespace}] ` : ''}${text}`),
      ),
    );
  const next = notable[MAX_EXPLAINED]?.facts;
  if (next)
    explained.push(
      `For the others, run a command such as: evenkeel explain ${next.title} -n ${next.namespace}`,
    );
  const counts = WORKLOAD_STATES.flatMap((state) =>
    byState.has(state) ? `${byState.get(state)?.length} ${state}` : [],
  );
  return [tableOf(cellsOf(rows, withNamespace), withNamespace), explained, [`${counts.join(', ')}.`]]
    .filter((lines) => lines.length > 0)
    .map((lines) => lines.join('\n'))
    .join('\n\n');
}
