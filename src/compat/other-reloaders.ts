// Reloader's and Wave's annotations, read into our own terms.
import type { Metadata, Strings, Workload } from '../model/objects.ts';
import { duration, yesOrNo, type SourceKeyRef } from '../model/setting-values.ts';
import { effectOf, unreadable, type Layer } from '../model/settings.ts';
import { SOURCE_NAMES, type SourceKind, type SourceRef } from '../model/source.ts';

/** Which of the sources that a pod refers to are followed. */
export type Referenced = 'all' | 'marked' | 'none';

export interface NamePattern {
  kind: SourceKind;
  /** Go's syntax, for a whole name. */
  expression: string;
}

export interface OtherReloaders extends Layer {
  /** Set where the workload has one of Reloader's selecting annotations. */
  referenced?: Record<SourceKind, Referenced>;
  patterns: NamePattern[];
  /** Wave's extra sources. */
  extra: SourceRef[];
  /** The tool that would follow this workload, by its annotations. */
  askedOf?: 'Reloader' | 'Wave';
  /** Reloader's `rollout-strategy` is `restart`. */
  restartsOnly?: boolean;
}

export interface Reading {
  /** Only annotations about sources that have data count. */
  dataOnly?: boolean;
}

const RELOADER = /(?:^|\.)reloader\.stakater\.com\//;
const AUTO = 'reloader.stakater.com/auto';
const SEARCH = 'reloader.stakater.com/search';
const IGNORE = 'reloader.stakater.com/ignore';
const MATCH = 'reloader.stakater.com/match';
const PAUSE = 'deployment.reloader.stakater.com/pause-period';
export const STRATEGY = 'reloader.stakater.com/rollout-strategy';

const annotationsFor = ({ name, plural }: (typeof WITH_DATA)[number]): [string, string, string] => [
  `${name}.reloader.stakater.com/reload`,
  `${name}.reloader.stakater.com/auto`,
  `${plural}.exclude.reloader.stakater.com/reload`,
];

const WITH_DATA = SOURCE_NAMES.filter(({ hasData }) => hasData);
/** Reloader writes these itself. */
const MARKS = ['reloader.stakater.com/last-reloaded-from', 'deployment.reloader.stakater.com/paused-at'];
/** IGNORE and MATCH are for sources, and a chart's common annotations put them on workloads too. */
const KNOWN = new Set([
  AUTO,
  SEARCH,
  PAUSE,
  STRATEGY,
  IGNORE,
  MATCH,
  ...MARKS,
  ...SOURCE_NAMES.flatMap(annotationsFor),
]);

export function readOtherReloaders(
  workload: Workload,
  namespace: string,
  { dataOnly = false }: Reading = {},
): OtherReloaders {
  const own = workload.metadata.annotations ?? {};
  const template = workload.spec.template.metadata?.annotations ?? {};
  const found: OtherReloaders = { settings: {}, problems: [], patterns: [], extra: [] };
  const names = Object.keys({ ...own, ...template });
  if (names.some((name) => name.startsWith('wave.pusher.com/'))) readWave(own, namespace, found);
  const reloaders = names.filter((name) => RELOADER.test(name));
  if (reloaders.length === 0) return found;

  for (const name of reloaders.filter((each) => !KNOWN.has(each)))
    found.problems.push(`${name} has no effect: it is not one of Reloader's annotations. Check its spelling`);
  readSelection([own, template], dataOnly ? WITH_DATA : SOURCE_NAMES, found);
  readStrategy(own[STRATEGY] ?? template[STRATEGY], found);
  const pause = own[PAUSE] ?? template[PAUSE];
  if (pause !== undefined) {
    const value = duration.parse(pause);
    if (value === undefined) {
      found.problems.push(`${PAUSE} cannot be read, so ${effectOf('delay')}. Use ${duration.allowed}`);
      found.settings.delay = { ...unreadable('delay', 'object'), value: 0, writtenAs: PAUSE };
    } else found.settings.delay = { value, origin: 'object' };
  }
  return found;
}

function readSelection(maps: [Strings, Strings], types: typeof SOURCE_NAMES, found: OtherReloaders): void {
  const excluded: SourceKeyRef[] = [];
  for (const type of types) {
    const { name: kind } = type;
    const [reload, auto, exclude] = annotationsFor(type);
    // Reloader turns to the pod template only when the workload says nothing about this kind.
    const said = maps.find((map) => [reload, auto, AUTO, SEARCH].some((name) => name in map));
    if (said) {
      found.referenced ??= Object.fromEntries(SOURCE_NAMES.map(({ name }) => [name, 'none']));
      if (isTrue(said[AUTO]) || isTrue(said[auto])) found.referenced[kind] = 'all';
      else if (isTrue(said[SEARCH])) found.referenced[kind] = 'marked';
      for (const expression of commaList(said[reload])) found.patterns.push({ kind, expression });
    }
    for (const name of commaList(maps[0][exclude] ?? maps[1][exclude])) excluded.push({ kind, name });
  }
  if (excluded.length > 0) found.settings.exclude = { value: excluded, origin: 'object' };
  const selects = Object.values(found.referenced ?? {}).some((which) => which !== 'none');
  if (selects || found.patterns.length > 0) found.askedOf = 'Reloader';
}

function readStrategy(text: string | undefined, found: OtherReloaders): void {
  const strategy = text?.trim().toLowerCase() ?? 'rollout';
  if (strategy === 'restart') found.restartsOnly = true;
  else if (strategy !== 'rollout')
    found.problems.push(`${STRATEGY} cannot be read, so it has no effect. Use rollout or restart`);
}

function readWave(annotations: Strings, namespace: string, found: OtherReloaders): void {
  for (const { name: kind, plural } of SOURCE_NAMES) {
    const annotation = `wave.pusher.com/extra-${plural}`;
    for (const item of commaList(annotations[annotation])) {
      const [, where = namespace, name] = /^(?:([a-z0-9-]+)\/)?([a-z0-9][a-z0-9.-]*)$/.exec(item) ?? [];
      if (!name) found.problems.push(`${annotation} has an entry that is not NAME or NAMESPACE/NAME`);
      else if (where === namespace) found.extra.push({ kind, name });
      else
        found.problems.push(`${annotation} names ${item}, which is in another namespace and is not followed`);
    }
  }
  const asks = isTrue(annotations['wave.pusher.com/update-on-config-change']);
  if (asks || found.extra.length > 0) found.askedOf = 'Wave';
}

export function ignoredByReloader({ annotations }: Metadata): boolean {
  const text = annotations?.[IGNORE];
  return text !== undefined && (isTrue(text) || yesOrNo.parse(text) === true);
}

export function markedForSearch({ annotations }: Metadata): boolean {
  return isTrue(annotations?.[MATCH]);
}

/** Go's spellings of true. */
function isTrue(text: string | undefined): boolean {
  return text !== undefined && /^(1|t|true)$/i.test(text.trim());
}

function commaList(text = ''): string[] {
  return text
    .split(',')
    .map((item) => item.trim())
    .filter((item) => item !== '');
}
