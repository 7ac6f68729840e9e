import { styleText } from 'node:util';
import { hasValue, type HasValue } from '../inspect/status/readers.ts';
import { statusOf, type Assessed, type Status } from '../inspect/status/status.ts';
import { listed } from '../model/messages.ts';
import { WORKLOAD_STATES, type WorkloadState } from '../model/states.ts';
import { select, type ScopeOptions } from './selection.ts';
import { columns, printable, printJson, warn } from './terminal.ts';

export interface StatusOptions extends ScopeOptions {
  state?: WorkloadState[];
  output: 'text' | 'json';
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

export async function status(targets: string[], options: StatusOptions): Promise<void> {
  const { allNamespaces = false, state: wanted } = options;
  const selection = await select(targets, options);
  const { chosen, warnings } = await selection.assess();
  const source = targets.length === 1 ? selection.sources[0] : undefined;
  const shown = chosen.filter(({ assessment }) => wanted?.includes(assessment.state) ?? true);
  const rows = shown.map((each): Row => ({
    ...statusOf(each),
    hasValue: source === undefined ? undefined : hasValue(each, source),
  }));
  warnings.forEach(warn);
  if (options.output === 'json') return printJson(rows);
  if (rows.length > 0) return console.log(statusText(rows, shown, allNamespaces));
  const which = selection.sources.length > 0 ? ` that reads ${listed(selection.sources)}` : '';
  const none = wanted
    ? `No workload in ${selection.scope}${which} is ${wanted.join(' or ')}.`
    : `There ${which ? 'is no workload' : 'are no workloads'} in ${selection.scope}${which}.`;
  console.log(printable(none));
}

function statusText(statuses: Row[], assessed: Assessed[], withNamespace: boolean): string {
  const table = columns(
    [
      ['NAMESPACE', 'WORKLOAD', 'STATE', 'READY', statuses[0]?.hasValue ? 'HAS IT' : 'SOURCES', 'REASON'],
      ...statuses.map(({ namespace, kind, name, state, reason, sources, ready, wanted, hasValue: has }) => [
        namespace,
        `${kind.toLowerCase()}/${name}`,
        state,
        `${ready}/${wanted}`,
        has ?? (listed(sources, 2) || '-'),
        reason || '-',
      ]),
    ].map((row) => row.slice(withNamespace ? 0 : 1)),
    (cell, row, column) =>
      row > 0 && column === (withNamespace ? 2 : 1) ? styleText(COLOURS[cell] ?? 'reset', cell) : cell,
  );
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
  return [table, explained, [`${counts.join(', ')}.`]]
    .filter((lines) => lines.length > 0)
    .map((lines) => lines.join('\n'))
    .join('\n\n');
}
