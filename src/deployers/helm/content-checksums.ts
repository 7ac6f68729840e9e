// Most charts make a checksum with `include "some/template" . | sha256sum`, and Helm stores what that template
// rendered. So hashing the stored text finds what such a checksum covers.
import { createHash } from 'node:crypto';
import { setImmediate } from 'node:timers/promises';

/** One document of a release, with the positions of its objects in the release's list. */
export interface Rendered {
  text: string;
  objects: number[];
  /** Helm stores a hook apart from the rest of its file. */
  isHook: boolean;
}

// Helm drops the white space around each document, and the `---` before it, so the likely forms are all tried.
const NEWLINES = ['', '\n', '\n\n', '\n\n\n'];
const LEADS = NEWLINES.flatMap((lines) => [lines, `${lines}---\n`]);
/** `nindent` leaves a line of spaces after text that ends in a line break. */
const ENDS = ['', '\n  ', '\n    ', '\n      '].flatMap((spaces) => NEWLINES.map((lines) => spaces + lines));
/** Hashing holds up every other request. This is as large as a ConfigMap can be. */
const MAX_HASHED_BYTES = 1024 * 1024;
const SOURCE = /^\s*# Source: (.*)\n/;
/** Some charts cut the hash short. */
const SHA_256 = /^[0-9a-f]{16,64}$/;
const startOf = (hash: string): string => hash.slice(0, 16);

/** For each of these annotation values that hashes a document, or all the documents of a file: their objects. */
export async function traceChecksums(
  values: string[],
  documents: Rendered[],
): Promise<Map<string, number[]>> {
  const wanted = Map.groupBy(new Set(values.filter((value) => SHA_256.test(value))), startOf);
  const traced = new Map<string, number[]>();
  if (wanted.size === 0) return traced;
  const files = Map.groupBy(documents, ({ text, isHook }) => (isHook ? undefined : SOURCE.exec(text)?.[1]));
  files.delete(undefined);
  for (const group of [
    ...documents.map((one) => [one]),
    ...files.values().filter(({ length }) => length > 1),
  ]) {
    const texts = group.map(({ text }) => text.replace(SOURCE, '').trim());
    const objects = group.flatMap((each) => each.objects);
    if (objects.length === 0 || texts.reduce((sum, { length }) => sum + length, 0) > MAX_HASHED_BYTES)
      continue;
    for (const gap of texts.length > 1 ? NEWLINES : ['']) {
      for (const hash of hashesOf(texts.join(`${gap}\n---\n`)))
        for (const value of wanted.get(startOf(hash)) ?? [])
          if (hash.startsWith(value)) traced.set(value, objects);
      await setImmediate();
    }
  }
  return traced;
}

function* hashesOf(text: string): Generator<string> {
  const bytes = Buffer.from(text);
  for (const lead of LEADS) {
    const hash = createHash('sha256').update(lead).update(bytes);
    for (const end of ENDS) yield hash.copy().update(end).digest('hex');
  }
}
