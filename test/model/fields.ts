// What an API server does with the fields of an object: merging, selecting, and noting who wrote them.
import { isDeepStrictEqual } from 'node:util';
import type { CustomObject } from '../support/index.ts';

// oxlint-disable-next-line typescript/no-explicit-any -- the model's objects are of every kind
export type Fields = Record<string, any>;
export type Stored = Fields & Pick<CustomObject, 'apiVersion' | 'kind'> & { metadata: Fields };

export const copy = <T>(value: T): T => JSON.parse(JSON.stringify(value)) as T;

/** Kubernetes cuts its times to whole seconds. */
export const timestamp = (time = Date.now()): string => new Date(time).toISOString().replace(/\.\d+/, '');

const isMap = (value: unknown): value is Fields =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

/** A JSON merge patch. */
export function merged(base: unknown, patch: unknown): Stored {
  if (!isMap(patch)) return patch as Stored;
  const result = { ...(isMap(base) && base) };
  for (const [name, value] of Object.entries(patch)) {
    if (value === null) delete result[name];
    else result[name] = merged(result[name], value);
  }
  return result as Stored;
}

export function selects(labelSelector: string, fieldSelector: string, object: Stored): boolean {
  const labelTerms = labelSelector.match(/[^,(]+(\([^)]*\))?/g) ?? [];
  const labelHolds = (term: string): boolean => {
    const [, not, name, operator, values] = /^(!?)([\w./-]+) ?(!=|==?|in|notin)? ?\(?([^)]*)/.exec(term)!;
    const value = object.metadata.labels?.[name!] as string;
    if (!operator) return (value === undefined) === Boolean(not);
    return values!.split(',').includes(value) !== ['!=', 'notin'].includes(operator);
  };
  const fieldHolds = (term: string): boolean => {
    const [path, wanted] = term.replace(/^source=/, 'source.component=').split(/!?=/);
    const value = path!.split('.').reduce<Fields | undefined>((at, name) => at?.[name], object);
    return ((value as unknown) === wanted) !== term.includes('!=');
  };
  return labelTerms.every(labelHolds) && fieldSelector.split(',').filter(Boolean).every(fieldHolds);
}

/** In the form of `fieldsV1`: the fields of `after` that differ from `before`. A list counts as one field. */
function changed(before: Fields | undefined, after: Fields): Fields | undefined {
  const entries = Object.entries(after).flatMap(([name, value]) => {
    const below = isMap(value)
      ? changed(before?.[name] as Fields, value)
      : isDeepStrictEqual(before?.[name], value)
        ? undefined
        : {};
    return below ? [[`f:${name}`, below] as const] : [];
  });
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

function without(fields: Fields, taken: Fields | undefined): Fields | undefined {
  if (!taken) return fields;
  const left = Object.entries(fields).flatMap(([name, below]) => {
    const rest = without(below as Fields, taken[name] as Fields);
    return rest ? [[name, rest] as const] : [];
  });
  return left.length > 0 ? Object.fromEntries(left) : undefined;
}

function ownable({ metadata, data, spec }: Stored): Fields {
  return copy({ metadata: { labels: metadata.labels, annotations: metadata.annotations }, data, spec });
}

/** As on a real server this comes before admission, so what a webhook adds has no owner. */
export function withManager(
  before: Stored | undefined,
  after: Stored,
  manager: string,
  applied?: Stored,
): Stored {
  const entries = (before?.metadata.managedFields ?? []) as Fields[];
  const taken = changed(before && ownable(before), ownable(after));
  const operation = applied ? 'Apply' : 'Update';
  const own = entries.find((entry) => entry.manager === manager && entry.operation === operation);
  const fieldsV1 = applied ? changed(undefined, ownable(applied)) : merged(own?.fieldsV1, taken ?? {});
  const time = taken ? timestamp() : (own?.time as string);
  const managedFields = [
    ...entries
      .filter((entry) => entry !== own)
      .map((entry) => ({ ...entry, fieldsV1: without(entry.fieldsV1 as Fields, taken) }))
      .filter((entry) => entry.fieldsV1),
    { manager, operation, time, fieldsType: 'FieldsV1', fieldsV1 },
  ];
  const isNoOp = !taken && (!applied || own);
  return { ...after, metadata: { ...after.metadata, managedFields: isNoOp ? entries : managedFields } };
}
