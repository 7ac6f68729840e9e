import { readHistory, type HistoryEntry } from '../inspect/history.ts';
import { listed } from '../model/messages.ts';
import { deliveredBy } from '../model/rollout-messages.ts';
import type { ConnectOptions } from './connect.ts';
import { findTarget } from './find-target.ts';
import { columns, printable, printJson } from './terminal.ts';

export interface HistoryOptions extends ConnectOptions {
  output: 'text' | 'json';
}

const STARTED_BY = { controller: 'Evenkeel', write: 'a write', creation: '-', unknown: '-' };

export async function history(target: string, options: HistoryOptions): Promise<void> {
  const { client, kind, workload, title } = await findTarget(target, options);
  const entries = await readHistory(client, kind, workload);
  if (options.output === 'json') return printJson(entries);
  if (entries.length === 0) return console.log(printable(`${title} has no revisions.`));
  const rows = entries.map((entry) => [
    String(entry.revision ?? '-'),
    entry.at.replace(/\.\d+Z$/, 'Z'),
    STARTED_BY[entry.startedBy] + (entry.approvedBy ? `, approved by ${entry.approvedBy}` : ''),
    entry.by === entry.startedBy || !entry.by ? '-' : entry.by,
    causeOf(entry),
  ]);
  console.log(columns([['REVISION', 'AT', 'STARTED BY', 'CHANGED BY', 'WHAT CHANGED'], ...rows]).join('\n'));
}

function causeOf({ startedBy, sources, changes, fields }: HistoryEntry): string {
  if (startedBy === 'creation') return 'it was created';
  const keys = Object.fromEntries(changes.map((change) => [change.source, change.keys]));
  return [deliveredBy({ sources, keys }), listed(fields)].filter(Boolean).join(', ') || 'not recorded';
}
