// What the controller saw succeed. Records are stored in users' clusters: a later release must read them as they are.
import * as z from 'zod/mini';
import { fingerprint } from './digest.ts';
import { parseVersioned } from './state.ts';

const RECORD_VERSION = 1;

const common = {
  /** A namespace that is made again under the same name starts afresh. */
  namespaceUid: z.string(),
  /** The fingerprint of the pod spec. */
  hash: z.string(),
};

/** One deployment of one release. A Helm release in the Job's own namespace has the first three fields alone. */
const origin = z.object({
  release: z.string(),
  version: z.number(),
  uid: z.string(),
  /** Where the release is stored. */
  namespace: z.optional(z.string()),
  /** The name of the deployer that can tell what became of it. */
  deployer: z.optional(z.string()),
});

export type JobOrigin = z.infer<typeof origin>;

const SCHEMAS = {
  DaemonSet: z.object({
    ...common,
    /** UIDs */
    nodes: z.array(z.string()),
    /** The UID of the last DaemonSet that pulled on a node which did not have the images. */
    pulledBy: z.optional(z.string()),
  }),
  Job: z.object({
    ...common,
    stamp: z.optional(z.string()),
    /** Not for hooks: when the TTL of the latest Job of this name runs out. Null if it has none. */
    expiresAt: z.optional(z.nullable(z.number())),
    /** Whether it ran under `run-once: ever`. A rollback drops only a record that is known to be from `true`. */
    ever: z.optional(z.boolean()),
    /** The UID of that latest Job. */
    jobUid: z.optional(z.string()),
    /** The fingerprint of its pod template. */
    template: z.optional(z.string()),
    /** The releases that the Job may have come from. */
    releases: z.array(origin),
  }),
};

export type RecordKind = keyof typeof SCHEMAS;
export type RecordOf<K extends RecordKind> = z.infer<(typeof SCHEMAS)[K]>;
export type PullRecord = RecordOf<'DaemonSet'>;
export type RunRecord = RecordOf<'Job'>;

export interface RecordSubject<K extends RecordKind = RecordKind> {
  kind: K;
  namespace: string;
  name: string;
}

/** A record as it was found. With no `value` it is missing, or has the `problem`. */
export interface RecordReading<T> {
  /** `NAMESPACE/NAME` of its ConfigMap. */
  location: string;
  value?: T;
  problem?: string;
}

/** Readable at the front. The hash keeps `a-b`/`c` apart from `a`/`b-c`. */
export function recordName({ kind, namespace, name }: RecordSubject): string {
  const readable = `${kind === 'Job' ? 'run' : 'pull'}-${namespace}-${name}`.replace(/[^a-z0-9]+/g, '-');
  return `${readable.slice(0, 52)}-${fingerprint([kind, namespace, name]).slice(0, 10)}`;
}

export function parseRecord<K extends RecordKind>(
  kind: K,
  text = '',
): { value: RecordOf<K> } | { problem: string } {
  return parseVersioned(text, RECORD_VERSION, SCHEMAS[kind] as unknown as z.ZodMiniType<RecordOf<K>>);
}

export function printRecord(record: PullRecord | RunRecord): string {
  return JSON.stringify({ v: RECORD_VERSION, ...record });
}

/** The command that ends every message about a skip. */
export function howToForce({ kind, namespace, name }: RecordSubject): string {
  return `evenkeel forget ${kind.toLowerCase()}/${name} -n ${namespace}`;
}
