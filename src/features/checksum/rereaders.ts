// Which of a mount's files the catalogue says that a container reads again by itself.
import { posix } from 'node:path';
import type { V1KeyToPath } from '@kubernetes/client-node';
import type { Selection } from '../../model/source.ts';
import type { Container } from '../../model/template.ts';
import { CATALOGUE, type Rereader } from './catalogue.ts';
import { isEmpty } from './key-sets.ts';

export interface Reread {
  program: string;
  keys: Selection;
}

/** `items` are the volume's. With none, each key is a file of its own name. */
export type Rereading = (mountPath: string, items: V1KeyToPath[]) => Reread[];

type Flag = [name: string, value: string];

/** For each of a pod's containers. */
export function rereadingIn(containers: Container[]): Map<Container, Rereading[]> {
  const found = new Map(containers.map((container) => [container, [] as Rereading[]]));
  for (const container of containers) {
    const flags = flagsOf(container);
    for (const entry of CATALOGUE.filter((candidate) => applies(candidate, container, flags))) {
      const { setsUp } = entry;
      const others = setsUp ? containers.filter((other) => hasImage(other, setsUp)) : [];
      for (const reader of [container, ...others]) found.get(reader)?.push(rereading(entry, flags));
    }
  }
  return found;
}

function applies({ images, since, needs, unless }: Rereader, container: Container, flags: Flag[]): boolean {
  const isPassed = (pattern: RegExp): boolean => flags.some((flag) => pattern.test(flag.join('=')));
  return (
    (images?.some((name) => hasImage(container, name)) ?? true) &&
    (!since || isAtLeast(container, since)) &&
    (!needs || isPassed(needs)) &&
    !(unless && isPassed(unless))
  );
}

function rereading(entry: Rereader, flags: Flag[]): Rereading {
  return (mountPath, items) => {
    const { program, folderFlags, certificateFlags, fileFlags, fileNames = [] } = entry;
    const paths = (isWanted: (name: string) => boolean | undefined): string[] =>
      flags.flatMap(([name, value]) => (isWanted(name) ? pathsIn(value) : []));
    const certificates = paths((name) => certificateFlags?.test(name));
    const folders = new Set([
      ...(entry.folders ?? []),
      ...paths((name) => folderFlags?.test(name)),
      ...certificates.map((path) => posix.dirname(path)),
    ]);
    const files = new Set(paths((name) => fileFlags?.test(name)));
    const readOnce = new Set(paths((name) => !fileFlags?.test(name) && !certificateFlags?.test(name)));
    const isReread = (path: string): boolean =>
      !readOnce.has(path) &&
      (files.has(path) || folders.has(posix.dirname(path)) || fileNames.includes(posix.basename(path)));

    const root = posix.resolve('/', mountPath);
    const namesIn = (all: Set<string>): string[] =>
      [...all].filter((path) => posix.dirname(path) === root).map((path) => posix.basename(path));
    let keys: Selection;
    if (items.length > 0) {
      const once = new Set(
        items.filter(({ path }) => !isReread(posix.join(root, path))).map(({ key }) => key),
      );
      keys = { keys: items.map(({ key }) => key).filter((key) => !once.has(key)) };
    } else if (folders.has(root)) {
      keys = { except: namesIn(readOnce) };
    } else {
      keys = { keys: [...namesIn(files), ...fileNames].filter((name) => isReread(posix.join(root, name))) };
    }
    return isEmpty(keys) ? [] : [{ program, keys }];
  };
}

function pathsIn(value: string): string[] {
  return value.split(',').flatMap((part) => (part.startsWith('/') ? [posix.resolve(part)] : []));
}

/** A shell script is read word by word. A word that belongs to no flag has no name. */
function flagsOf({ command, args, env }: Container): Flag[] {
  const words = [...(command ?? []), ...(args ?? [])].flatMap((text) =>
    String(text).replace(/["']/g, '').split(/\s+/),
  );
  const passed = words.flatMap((word, at): Flag[] => {
    const [, name, value] = /^--?([^=]+)(?:=(.*))?$/.exec(word) ?? [];
    const next = words[at + 1] ?? '';
    if (name) return [[name, value ?? (next.startsWith('-') ? '' : next)]];
    return /^-[^=]+$/.test(words[at - 1] ?? '') ? [] : [['', word]];
  });
  return [...passed, ...(env ?? []).map(({ name, value }): Flag => [name, String(value ?? '')])];
}

function partsOf({ image }: Container): { name: string; tag: string } {
  const [reference = ''] = String(image ?? '').split('@');
  const colon = reference.lastIndexOf(':');
  return colon > reference.lastIndexOf('/')
    ? { name: reference.slice(0, colon), tag: reference.slice(colon + 1) }
    : { name: reference, tag: '' };
}

function hasImage(container: Container, wanted: string): boolean {
  return `/${partsOf(container).name}`.endsWith(`/${wanted}`);
}

function isAtLeast(container: Container, [major, minor]: [number, number]): boolean {
  const [, first, second] = /^v?(\d+)\.(\d+)/.exec(partsOf(container).tag) ?? [];
  return Number(first) > major || (Number(first) === major && Number(second) >= minor);
}
