// Cuts a file into documents by its text alone, as kubectl does, so that most need never be parsed.
import { closeOf } from './flow-text.ts';
import type { InputFile } from './input.ts';

/** A file is its pieces, each `lead` then `text`, byte for byte. */
export interface Piece {
  file: string;
  line: number;
  /** A byte-order mark, `---`, or nothing. */
  lead: string;
  text: string;
}

const LEAD = /(?<=^|\n)(?:\ufeff?---(?=[\s#]|$)\ufeff?|\ufeff)/g;

export function piecesOf({ name, text }: InputFile): Piece[] {
  // The parser would take such a file for one line, and all of it for a comment if it starts with one.
  if (!text.includes('\n') && /\r./.test(text)) {
    throw new Error(`${name}: its lines end in a bare carriage return; save it with LF or CRLF`);
  }
  const pieces: Piece[] = [];
  let line = 1;
  let lead = '';
  let start = 0;
  const cut = (end: number): void => {
    for (const part of jsonValuesIn(text.slice(start, end))) {
      pieces.push({ file: name, line, lead, text: part });
      line += lineBreaksIn(part);
      lead = '';
    }
  };
  for (const match of text.matchAll(LEAD)) {
    cut(match.index);
    lead = match[0];
    start = match.index + lead.length;
  }
  cut(text.length);
  return pieces;
}

/** Kubernetes' reader ends the last line, and adds no other: under `|+` that would be part of the value. */
export function asApplied(name: string, text: string): InputFile {
  return { name, text: text.endsWith('\n') ? text : `${text}\n` };
}

/** JSON objects may follow each other with no `---`, as jq prints them. */
function jsonValuesIn(text: string): string[] {
  const parts: string[] = [];
  const opening = /\s*\{(?=\s*")/y;
  let start = 0;
  while (opening.test(text)) {
    const end = closeOf(text, opening.lastIndex - 1);
    if (end === undefined) break;
    opening.lastIndex = end;
    if (!opening.test(text)) break;
    parts.push(text.slice(start, end));
    opening.lastIndex = start = end;
  }
  return [...parts, text.slice(start)];
}

function lineBreaksIn(text: string): number {
  let count = 0;
  for (let at = text.indexOf('\n'); at >= 0; at = text.indexOf('\n', at + 1)) count++;
  return count;
}

/** Gives `file:line` for rising offsets in the piece, in one pass; by default, where its content starts. */
export function placesIn(piece: Piece): (offset?: number) => string {
  let { line } = piece;
  let counted = 0;
  return (offset = contentStart(piece)) => {
    if (offset > counted) {
      line += lineBreaksIn(piece.text.slice(counted, offset));
      counted = offset;
    }
    return `${piece.file}:${line}`;
  };
}

/** -1 where it holds only comments, directives and an end mark. */
export function contentStart({ text }: Piece): number {
  return text.search(/^(?!%|\.\.\.\s*$)[ \t]*[^\s#]/m);
}

/** The kind, where the text shows it beyond doubt. */
export function evidentKind({ text }: Piece): string | undefined {
  const lines = text.match(/^(?:["']?kind["']?|<<) *:.*/gm);
  return lines?.length === 1 ? /^kind: +(["']?)(\w+)\1 *(?: #.*)?$/.exec(lines[0])?.[2] : undefined;
}
