import { createReadStream } from 'node:fs';
import { readdir, stat } from 'node:fs/promises';
import { join } from 'node:path';
import type { Readable } from 'node:stream';
import { getSystemErrorMap } from 'node:util';
import { messageOf } from '../model/errors.ts';
import { MAX_INPUT_BYTES, TOO_LARGE } from './limits.ts';

export interface InputFile {
  name: string;
  text: string;
}

const NOT_UTF8 = 'it is neither UTF-8 text, nor UTF-16 with a byte-order mark';

/** As for kubectl, only a byte-order mark shows UTF-16, which PowerShell's > writes. */
const UTF_16: Record<string, string | undefined> = { fffe: 'utf-16le', feff: 'utf-16be' };

/** A UTF-8 file keeps its mark, so that `render` can give it back byte for byte. */
function decoded(bytes: Buffer): string {
  const wide = UTF_16[bytes.toString('hex', 0, 2)];
  return new TextDecoder(wide, { fatal: true, ignoreBOM: !wide }).decode(bytes);
}

/** Reads files, folders and, for `-`, standard input. */
export async function readInput(paths: string[], stdin: () => Readable): Promise<InputFile[]> {
  const files: InputFile[] = [];
  let size = 0;
  for (const given of paths) {
    for (const path of given === '-' ? [given] : await filesAt(given).catch(failure(given))) {
      const name = path === '-' ? 'stdin' : path;
      const read = async (): Promise<string> => {
        const chunks: Buffer[] = [];
        for await (const chunk of path === '-' ? stdin() : createReadStream(path)) {
          chunks.push(chunk as Buffer);
          size += (chunk as Buffer).length;
          if (size > MAX_INPUT_BYTES) throw new Error(TOO_LARGE);
        }
        const text = decoded(Buffer.concat(chunks));
        if (text.includes('\0')) throw new Error(NOT_UTF8);
        return text;
      };
      files.push({ name, text: await read().catch(failure(name)) });
    }
  }
  return files;
}

/** Subfolders count, since `helm template --output-dir` makes them. Hidden ones, such as .git, do not. */
async function filesAt(path: string): Promise<string[]> {
  if (!(await stat(path)).isDirectory()) return [path];
  const files = await manifestsUnder(path);
  if (files.length === 0) throw new Error('the folder holds no .yaml, .yml or .json file');
  return files.sort();
}

async function manifestsUnder(folder: string): Promise<string[]> {
  const files: string[] = [];
  for (const entry of await readdir(folder, { withFileTypes: true })) {
    if (entry.name.startsWith('.')) continue;
    const path = join(folder, entry.name);
    if (entry.isDirectory()) files.push(...(await manifestsUnder(path)));
    else if (/\.(?:ya?ml|json)$/i.test(entry.name)) files.push(path);
  }
  return files;
}

/** Rethrows a failure to read as `NAME: cause`. */
export function failure(name: string): (error: NodeJS.ErrnoException) => never {
  return (error) => {
    if (error.code === 'ERR_ENCODING_INVALID_ENCODED_DATA') throw new Error(`${name}: ${NOT_UTF8}`);
    throw new Error(`${name}: ${getSystemErrorMap().get(error.errno ?? 0)?.[1] ?? messageOf(error)}`);
  };
}
