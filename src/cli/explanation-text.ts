import { styleText } from 'node:util';
import type { Consumed, Explanation } from '../inspect/explain.ts';
import type { Reader } from '../inspect/status/readers.ts';
import { printReload, type Reload } from '../model/reload-setting.ts';
import type { SourceKeyRef } from '../model/setting-values.ts';
import { SETTINGS } from '../model/settings.ts';
import { printWindows, type Window } from '../model/window.ts';
import { table, terminalWidth } from './table.ts';
import { printable } from './terminal.ts';

export function explanationText(explanation: Explanation, allSettings = false): string {
  const {
    kind,
    namespace,
    name,
    state,
    reason,
    leftAlone,
    consumes,
    lastRollout,
    held,
    reasons,
    events,
    settings,
  } = explanation;
  const stateText = state ? ` is ${state}${reason ? ` (${reason})` : ''}` : '';
  const shown = settings.filter(({ origin }) => allSettings || origin !== 'default');
  const heldRows = Object.entries(held).map(([field, value]) => [
    `${field} is held back until the next restart: the chart ${value === null ? 'removes it' : `sets it to ${value}`}`,
  ]);
  return [
    printable(
      `${kind.toLowerCase()}/${name} in namespace ${namespace}${leftAlone ? ` is left alone: ${leftAlone}` : stateText}`,
    ),
    ...section(
      'Consumes',
      consumes.map((use) => [
        use.source,
        keysText(use),
        use.required ? 'required' : 'optional',
        use.status + reloadText(use),
      ]),
      'no ConfigMap and no Secret',
    ),
    ...section(
      'Last rollout',
      lastRollout ? [[lastRollout.at, causeText(lastRollout)]] : [],
      'none that Evenkeel has seen',
    ),
    ...section('Held or waiting', [...heldRows, ...reasons.map((text) => [text])], 'nothing'),
    ...section(
      'Events',
      events.map((event) => [event.at, event.type, event.reason, event.message]),
      'none',
    ),
    ...section(
      'Settings',
      shown.map((setting) => [setting.name, valueText(setting), setting.origin]),
      'all have their defaults; --all-settings lists them',
    ),
  ].join('\n');
}

export function readersText(heading: string, readers: Reader[]): string {
  const HAS = {
    yes: 'has it',
    no: 'has an old value',
    some: 'is getting it',
    unknown: 'may have an old value',
  };
  const rows = readers.map((reader) => [
    `${reader.kind.toLowerCase()}/${reader.name}`,
    keysText(reader) === '-' ? 'not followed' : keysText(reader),
    HAS[reader.hasValue],
    reader.reason ? `${reader.state} (${reader.reason})` : reader.state,
  ]);
  const behind = readers
    .filter(({ hasValue, message }) => hasValue !== 'yes' && message)
    .map(({ message }) => [message]);
  return [
    printable(heading),
    ...section('Read by', rows, 'no workload'),
    ...section('Waiting or under way', behind, 'nothing'),
  ].join('\n');
}

function section(title: string, rows: string[][], empty: string): string[] {
  return [
    '',
    styleText('bold', title),
    ...(rows.length > 0 ? table(rows, { width: terminalWidth() - 2 }) : [empty]).map((line) => `  ${line}`),
  ];
}

function keysText({ keys, except }: Pick<Consumed, 'keys' | 'except'>): string {
  if (keys) return `keys ${keys.join(', ')}`;
  if (!except) return '-';
  return except.length > 0 ? `all keys but ${except.join(', ')}` : 'all keys';
}

function reloadText({ reload }: Consumed): string {
  return reload ? `, with no restart for ${keysText(reload)}: ${reload.because}` : '';
}

function causeText({ by, sources, fields }: NonNullable<Explanation['lastRollout']>): string {
  const who = by === 'controller' ? 'started by Evenkeel' : 'started by a write to the workload';
  return `${who}: ${[...sources, ...fields].join(', ')} changed`;
}

function valueText({ name, value, unreadable }: Explanation['settings'][number]): string {
  if (unreadable) return 'cannot be read';
  if (name === SETTINGS.window.name) return printWindows(value as Window[]) || '-';
  if (name === SETTINGS.reload.name) return printReload(value as Reload);
  if (Array.isArray(value)) return (value as SourceKeyRef[]).map(refText).join(',') || '-';
  if (typeof value === 'object') return JSON.stringify(value);
  if (typeof value !== 'number' || name === SETTINGS.maxRollouts.name) return String(value);
  return `${name === SETTINGS.jobTtl.name ? value : value / 1000}s`;
}

function refText({ kind, name, key }: SourceKeyRef): string {
  return [kind, name, key].filter(Boolean).join('/');
}
