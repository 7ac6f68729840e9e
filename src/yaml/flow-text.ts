// Where kubectl is laxer than the yaml package: around quoted text and brackets.
import { isCollection, isScalar, visit } from 'yaml';
import type { Document } from 'yaml';
import { parseYaml, treeOf, type Tree } from './tree.ts';

/** Each repair parses the document again. */
const MAX_REPAIRED_BYTES = 16 * 1024 * 1024;

/** The offset after the bracket or quote that closes the one at `start`. */
export function closeOf(text: string, start: number): number | undefined {
  // A quote opens text only where a value can start: the one in `it's` does not.
  const marks = /[[\]{}]|(?<=\s)#.*|(?<![^\s[{,:])["']/g;
  marks.lastIndex = start;
  let depth = 0;
  for (let mark = marks.exec(text); mark; mark = marks.exec(text)) {
    if ('[{'.includes(mark[0])) depth++;
    else if (']}'.includes(mark[0])) depth--;
    else if (!mark[0].startsWith('#')) {
      const end = closingQuote(text, mark.index);
      if (end === undefined) return undefined;
      marks.lastIndex = end;
    }
    if (depth === 0) return marks.lastIndex;
  }
  return undefined;
}

function closingQuote(text: string, start: number): number | undefined {
  const marks = text[start] === '"' ? /\\.|"/gs : /''|'/g;
  marks.lastIndex = start + 1;
  for (let mark = marks.exec(text); mark; mark = marks.exec(text)) {
    if (mark[0].length === 1) return marks.lastIndex;
  }
  return undefined;
}

/** Reads a document as kubectl and Helm do. Where it needed repair, the tree's text is not this one. */
export function lenientTree(text: string, maxRepairedBytes = MAX_REPAIRED_BYTES): Tree {
  const document = parseYaml(text);
  const repaired = document.errors.length > 0 ? reindented(text, document, maxRepairedBytes) : undefined;
  return repaired === undefined ? treeOf(text, document) : treeOf(repaired);
}

/**
 * kubectl lets quoted text and brackets run on at any indentation, and the YAML specification does not.
 * This gives the document with those lines indented, which means the same; or nothing, if it has another fault.
 */
function reindented(original: string, failed: Document.Parsed, maxBytes: number): string | undefined {
  let text = original;
  let document = failed;
  for (let spent = 0; spent < maxBytes; spent += text.length) {
    const open = firstCutShort(text, document);
    if (!open) return undefined;
    const line = text.slice(text.lastIndexOf('\n', open.start) + 1, open.start);
    const indent = ' '.repeat(line.search(/[^ -]|$/) + 1);
    const inside = text.slice(open.start, open.end).replaceAll('\n', `\n${indent}`);
    text = text.slice(0, open.start) + inside + text.slice(open.end);
    const before = document.errors[0]?.pos[0] ?? 0;
    document = parseYaml(text);
    const [error] = document.errors;
    if (!error) return text;
    if (error.pos[0] <= before) return undefined;
  }
  return undefined;
}

function firstCutShort(text: string, document: Document.Parsed): { start: number; end: number } | undefined {
  let found: { start: number; end: number } | undefined;
  visit(document, (_key, node) => {
    const delimited = isCollection(node) ? node.flow : isScalar(node) && node.type?.startsWith('QUOTE');
    if (!delimited || !(isCollection(node) || isScalar(node)) || !node.range) return undefined;
    const [start, parsedEnd] = node.range;
    const end = closeOf(text, start);
    if (end !== undefined && end <= parsedEnd) return visit.SKIP;
    if (end !== undefined) found = { start, end };
    return visit.BREAK;
  });
  return found;
}
