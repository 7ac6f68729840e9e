// Left-aligned columns, as kubectl prints them, that fit the terminal. In a pipe each row stays on one line.
import { printable } from './terminal.ts';

/** A cell of the last column may have several lines. */
export type Row = (string | string[])[];

export interface TableOptions {
  /** The first row has the columns' titles. */
  titled?: boolean;
  /** How many columns at the left say what a row is about, and so always stay. */
  keys?: number;
  width?: number;
  /** For rows that are to line up with others, which were printed earlier. */
  leastWidths?: number[];
  /** May colour a cell, which does not change its width. */
  paint?: (cell: string, row: number, column: number) => string;
}

const GAP = '   ';
/** With less room than this beside the other columns, the last one goes under its row. */
const MIN_WRAP_WIDTH = 30;
/** A command that is broken over two lines could not be pasted. */
const COMMAND_OR_WORD = /\b(?:evenkeel|kubectl|helm|flux|argocd) (?:'[^']*'|.)+?(?:[.,;](?= )|$)|\S+/g;

export function terminalWidth(): number {
  return process.stdout.columns || Infinity;
}

export function table(rows: Row[], options: TableOptions = {}): string[] {
  const { titled = false, keys = 1, width = terminalWidth(), paint = (cell) => cell } = options;
  const cells = rows.map((row) => row.map((cell) => [cell].flat().map(printable)));
  const widths = [...(options.leastWidths ?? [])];
  for (const row of cells) {
    for (const [column, lines] of row.entries())
      widths[column] = Math.max(widths[column] ?? 0, ...lines.map((line) => line.length));
  }
  if (widths.length === 0) return [];
  const last = widths.length - 1;
  const beside = columnsThatFit(widths, keys, width);
  const under = [...widths.keys()].filter((column) => !beside.includes(column));
  const start = widthOf(beside.filter((column) => column !== last).map((column) => widths[column] ?? 0));

  return cells.flatMap((row, index) => {
    const wraps = beside.includes(last) ? (row[last] ?? []) : [];
    const [first = '', ...more] = wraps.flatMap((line) => wrapped(line, width - start));
    const line = beside.map((column) => {
      const cell = column === last ? first : (row[column]?.[0] ?? '');
      return paint(cell, index, column) + ' '.repeat((widths[column] ?? 0) - cell.length);
    });
    const notes = under.flatMap((column) => {
      const label = titled ? `${cells[0]?.[column]?.[0]?.toLowerCase()}: ` : '';
      const lines = titled && index === 0 ? [] : (row[column] ?? []).filter((text) => text && text !== '-');
      return lines.flatMap((text, at) => wrapped(at === 0 ? label + text : text, width - GAP.length));
    });
    return [
      line.join(GAP).trimEnd(),
      // A command that is too long for its column starts further left.
      ...more.map((text) => ' '.repeat(Math.min(start, Math.max(GAP.length, width - text.length))) + text),
      ...notes.map((text) => GAP + text),
    ];
  });
}

/** With the gap after each. */
function widthOf(widths: number[]): number {
  return widths.reduce((sum, each) => sum + each + GAP.length, 0);
}

/** The widest columns go under their row, until the rest fits. The last column can also be wrapped. */
function columnsThatFit(widths: number[], keys: number, width: number): number[] {
  const least = widths.with(-1, Math.min(widths.at(-1) ?? 0, MIN_WRAP_WIDTH));
  let kept = [...widths.keys()];
  const widestFirst = kept.slice(keys).sort((a, b) => (widths[b] ?? 0) - (widths[a] ?? 0));
  for (const widest of widestFirst) {
    if (widthOf(kept.map((column) => least[column] ?? 0)) - GAP.length <= width) break;
    kept = kept.filter((column) => column !== widest);
  }
  return kept;
}

/** A word or a command that is longer than a line stays whole, so that it can be copied. */
export function wrapped(text: string, width: number): string[] {
  if (text.length <= width) return [text];
  const lines: string[] = [];
  for (const [word] of text.matchAll(COMMAND_OR_WORD)) {
    const longer = `${lines.at(-1)} ${word}`;
    if (lines.length > 0 && longer.length <= width) lines[lines.length - 1] = longer;
    else lines.push(word);
  }
  return lines;
}
