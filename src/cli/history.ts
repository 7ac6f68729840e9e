import { readHistories, readHistory, type HistoryEntry } from '../inspect/history.ts';
import { listed } from '../model/messages.ts';
import { deliveredBy } from '../model/rollout-messages.ts';
import { connect } from './connect.ts';
import { findTarget, installedKinds } from './find-target.ts';
import { printData, type OutputOptions } from './output.ts';
import { readScope, type Scope, type ScopeOptions } from './selection.ts';
import { table } from './table.ts';
import { printable, warn } from './terminal.ts';

export interface HistoryOptions extends ScopeOptions, OutputOptions {
  diff?: boolean;
}

/** An entry says whose it is, unless one workload was asked about. */
type Entry = HistoryEntry & { namespace?: string; kind?: string; name?: string };

const STARTED_BY = { controller: 'Evenkeel', write: 'a write', creation: '-', unknown: '-' };

export async function history(words: string[], options: HistoryOptions): Promise<void> {
  const scope = await readScope(words, options);
  if (options.diff && scope.named.length !== 1)
    throw new Error('--diff needs one workload, such as deployment/web');
  const entries = await entriesIn(scope, options);
  if (options.output !== 'text') return printData(entries, options.output);
  if (entries.length === 0) return console.log(printable(`No revisions were found in ${scope.where}.`));
  const keys = options.allNamespaces ? 3 : scope.named.length === 1 ? 1 : 2;
  const rows = [
    ['NAMESPACE', 'WORKLOAD', 'REVISION', 'AT', 'STARTED BY', 'CHANGED BY', 'WHAT CHANGED'],
    ...entries.map((entry) => [
      entry.namespace ?? '',
      `${entry.kind?.toLowerCase()}/${entry.name}`,
      String(entry.revision ?? '-'),
      entry.at.replace(/\.\d+Z$/, 'Z'),
      STARTED_BY[entry.startedBy] + (entry.approvedBy ? `, approved by ${entry.approvedBy}` : ''),
      entry.by === entry.startedBy || !entry.by ? '-' : entry.by,
      causeOf(entry) + (entry.reloaded ? ', by a reload' : ''),
    ]),
  ].map((row) => row.slice(3 - keys));
  console.log(table(rows, { titled: true, keys: keys + 1 }).join('\n'));
  if (options.diff) console.log(diffText(entries).map(printable).join('\n'));
}

function diffText(entries: Entry[]): string[] {
  if (!entries.some(({ diff }) => diff))
    return ['', 'There is nothing to compare: that needs two revisions with a copy of the same ConfigMap.'];
  return entries.flatMap(({ revision, diff = [] }) =>
    diff.flatMap(({ source, key, lines }) => ['', `Revision ${revision}: ${source}, key ${key}`, ...lines]),
  );
}

async function entriesIn({ named, kind: only, matches }: Scope, options: HistoryOptions): Promise<Entry[]> {
  const { client, namespace } = connect(options);
  const found = await Promise.all(named.map((target) => findTarget(target, options)));
  const [first] = found;
  if (first && found.length === 1)
    return matches(first.kind, first.workload)
      ? readHistory(client, first.kind, first.workload, options)
      : [];
  const kinds = first ? found.map(({ kind }) => kind) : only ? [only] : await installedKinds(options);
  const { entries, denied } = await readHistories(client, {
    namespace: options.allNamespaces ? undefined : namespace,
    kinds: [...new Map(kinds.map((kind) => [kind.id, kind])).values()],
    wanted: (kind, workload) =>
      matches(kind, workload) &&
      (!first || found.some(({ stored }) => stored.metadata.uid === workload.metadata.uid)),
  });
  if (denied.length > 0) warn(`you may not list ${listed(denied)}, so they were not looked at`);
  return entries;
}

function causeOf({ startedBy, sources, changes, fields, undone }: HistoryEntry): string {
  if (startedBy === 'creation') return 'it was created';
  const keys = Object.fromEntries(changes.map((change) => [change.source, change.keys]));
  const back = undone && `went back to the earlier ${listed(undone)}`;
  return [back, deliveredBy({ sources, keys }), listed(fields)].filter(Boolean).join(', ') || 'not recorded';
}
