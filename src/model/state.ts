// The annotation evenkeel.dev/state. It is stored in users' clusters: a later release must read it as it is.
// Fields are only ever added, and are optional. The version stays 1, because a replica that meets another
// version starts afresh, which would lose changes while old and new replicas run side by side.
import { isDeepStrictEqual } from 'node:util';
import type { V1NodeSelectorTerm } from '@kubernetes/client-node';
import * as z from 'zod/mini';
import { withValue } from './edits.ts';
import { STATE } from './names.ts';
import type { KubeObject } from './objects.ts';

const STATE_VERSION = 1;

const names = z.array(z.string());
/** Null stands for a required source that has not been seen yet. */
const digest = z.nullable(z.string());
/** Null stands for a label or annotation that the chart removed. */
const heldValues = z.record(z.string(), z.nullable(z.string()));

const entryFields = {
  digest,
  /** A short digest of each key's value, while there are few enough. */
  parts: z.optional(z.record(z.string(), z.string())),
  /** The id of a retired key, where a change was waiting when the key was replaced. */
  key: z.optional(z.string()),
  /** When the first of the certificates in it ends. */
  expires: z.optional(z.number()),
  /** For a source that is reloaded in place: it was immutable, so the kubelet no longer refreshes it. */
  immutable: z.optional(z.boolean()),
  /** New pods read a copy with this digest. False where that has ended, and running pods may still read one. */
  pinned: z.optional(z.boolean()),
};
const sourceEntry = z.union([
  z.object({ keys: names, ...entryFields }),
  z.object({ except: names, ...entryFields }),
]);

/** What is known about the pods of one pod template. Times are milliseconds since the epoch. */
const revision = z.object({
  /** The hash of that template. If the workload has another, a write got past the webhook. */
  template: z.optional(z.string()),
  /** The id of the key behind the digests. */
  key: z.optional(z.string()),
  /** By source id: the config that the pods started with. */
  sources: z.optional(z.record(z.string(), sourceEntry)),
  /** When the digests were taken, if pods were running by then and may hold older config. */
  adopted: z.optional(z.number()),
  /** What the chart asked for and did not get. */
  held: z.optional(z.object({ labels: heldValues, annotations: heldValues })),
  /** Changes that have not been delivered, and when the first was made. */
  pending: z.optional(z.object({ since: z.number(), sources: names })),
  /** By source id: a time in which it held other data. `pods` are the starts of the only UIDs that can be affected. */
  recheck: z.optional(
    z.record(z.string(), z.object({ from: z.number(), to: z.number(), pods: z.optional(names) })),
  ),
});

/** What `history` shows of a `rolled` that a reload has taken the place of. */
const cause = z.object({
  at: z.string(),
  by: z.enum(['controller', 'write']),
  sources: names,
  keys: z.optional(z.record(z.string(), names)),
  managers: z.optional(z.record(z.string(), names)),
  fields: names,
  approvedBy: z.optional(z.string()),
  writer: z.optional(z.string()),
});

const reload = z.object({
  /** By source id: when the certificate that the pods had until now ends. */
  expires: z.optional(z.record(z.string(), z.number())),
  /** The `at` of the first of the unfinished reloads that this one carries on. */
  since: z.optional(z.string()),
  /** When the last pod had its call. */
  ended: z.optional(z.number()),
  /** The rollout that made the pods, and the last few reloads since, newest first. */
  rollout: z.optional(cause),
  earlier: z.optional(z.array(cause)),
});

const schema = z.extend(revision, {
  /** The templates before this one that may still have pods, newest first. */
  earlier: z.optional(z.array(revision)),
  rolled: z.optional(
    z.object({
      at: z.string(),
      by: z.enum(['controller', 'write']),
      /** The sources that had changed. */
      sources: names,
      /** By source id: the first few keys that had changed, and the field managers that last wrote it. */
      keys: z.optional(z.record(z.string(), names)),
      managers: z.optional(z.record(z.string(), names)),
      /** Those of the sources that are immutable, so that the new pods may have got their old data. */
      immutable: z.optional(names),
      /** The first few other parts of the pod template that changed. */
      fields: names,
      /** The stamp, if this rollout got a new one. */
      stamp: z.optional(z.string()),
      /** It counts against max-rollouts until it ends. */
      slot: z.optional(z.boolean()),
      /** How many of the controller's rollouts in a row were meant to fix the one before. */
      fixes: z.optional(z.int()),
      /** The sources that the rollouts before it had delivered, where those never became healthy. */
      unproved: z.optional(names),
      /** How many rollouts in a row followed a program's change that came soon after the rollout before. */
      repeats: z.optional(z.int()),
      /** The user who approved it, as the API server named them. */
      approvedBy: z.optional(z.string()),
      /** Pods were down before it began, so no other workload waits for it. */
      unhealthy: z.optional(z.boolean()),
      /** It has ended, for a kind whose status forgets that. */
      ended: z.optional(z.boolean()),
      /** It went back to the earlier config of these sources. */
      undo: z.optional(names),
      /** Evenkeel is not to undo it. */
      final: z.optional(z.boolean()),
      /** The field manager of the write that started it. */
      writer: z.optional(z.string()),
      /** The pods stay, and are told to reload. */
      reload: z.optional(reload),
    }),
  ),
  /** An undo went back to earlier config. `left` has the sources' digests under `key`, until one of them changes. */
  undone: z.optional(
    z.object({
      by: z.enum(['controller', 'write']),
      sources: names,
      key: z.string(),
      left: z.optional(z.record(z.string(), z.string())),
    }),
  ),
  /** Somebody has let the waiting change go ahead. It holds for as long as the config has this name. */
  approved: z.optional(z.object({ config: z.string(), by: z.string() })),
  /** Somebody has said that the running pods need no restart for these. */
  dismissed: z.optional(
    z.object({
      at: z.string(),
      by: z.string(),
      sources: names,
      /** The passwords that they lack, from earlier dismissals too. Any restart brings them. */
      passwords: z.optional(names),
    }),
  ),
  /** Digests of all the release's ConfigMaps and Secrets, as of the last template it brought. */
  release: z.optional(
    z.object({
      data: z.string(),
      metadata: z.string(),
      versions: z.optional(z.string()),
      charts: z.optional(z.string()),
    }),
  ),
  /** Our edits to a pre-puller: the nodes it is kept to (none if it is redundant), and its own terms. */
  pull: z.optional(
    z.object({ nodes: names, terms: z.optional(z.array(z.custom<V1NodeSelectorTerm>(isObject))) }),
  ),
  /** The ttlSecondsAfterFinished that we set. */
  ttl: z.optional(z.int()),
  /** The Job was completed without a pod: the record that allowed it, and the `completions` it came with. `ttl` is its own, while we have raised that. */
  skipped: z.optional(
    z.object({ record: z.string(), completions: z.optional(z.int()), ttl: z.optional(z.int()) }),
  ),
  /** A workload whose pods wait for this Job. */
  awaitedBy: z.optional(z.string()),
  /** The hash of the pod spec that a run-once Job was created with. */
  createdAs: z.optional(z.string()),
  /** When the write that produced this state was made, and what it had sent where we changed the pod template. */
  write: z.optional(
    z.object({ at: z.number(), labels: z.optional(heldValues), annotations: z.optional(heldValues) }),
  ),
  /** The resourceVersion that the write which produced this state replaced. It reveals a reinvocation. */
  basis: z.optional(z.string()),
});

export type State = z.infer<typeof schema>;
export type RevisionState = z.infer<typeof revision>;
export type Rolled = NonNullable<State['rolled']>;
export type Held = NonNullable<State['held']>;
export type SourceEntry = z.infer<typeof sourceEntry>;

export interface StateReading {
  /** Empty where there is none, or it cannot be used. */
  state: State;
  problem?: string;
}

/** One write has the same text read several times, and checking it is a quarter of the decision's time. */
let lastRead: { text: string; reading: StateReading } | undefined;

/** Callers share the result, and must not change it. */
export function readState(object: KubeObject | undefined): StateReading {
  const text = object?.metadata.annotations?.[STATE];
  if (text === undefined) return { state: {} };
  if (lastRead?.text === text) return lastRead.reading;
  const parsed = parseVersioned(text, STATE_VERSION, schema);
  const reading = 'value' in parsed ? { state: parsed.value } : { state: {}, problem: parsed.problem };
  lastRead = { text, reading };
  return reading;
}

/**
 * The annotation's text, or undefined if there is nothing to remember. An unchanged state keeps its text, or
 * a dry run would never equal the stored object. With no `storedState` the text is always new.
 */
export function printState(
  state: State,
  old: KubeObject | undefined,
  storedState?: State,
): string | undefined {
  const content = contentOf(state);
  if (Object.keys(content).every((field) => field === 'template')) return undefined;
  if (storedState && isDeepStrictEqual(content, contentOf(storedState)))
    return old?.metadata.annotations?.[STATE];
  return JSON.stringify({
    v: STATE_VERSION,
    ...content,
    write: state.write,
    basis: old?.metadata.resourceVersion,
  });
}

/** When the object's state was last brought up to date. */
export function stateWrittenAt({ metadata }: KubeObject, { write }: State): number {
  return write?.at ?? Date.parse(metadata.creationTimestamp ?? '');
}

export function withState<T extends KubeObject>(object: T, text: string | undefined): T {
  const changed = withValue(object, ['metadata', 'annotations', STATE], text);
  return changed.metadata ? changed : { ...changed, metadata: {} };
}

/** Reads JSON that carries its format's version in `v`. */
export function parseVersioned<T>(
  text: string,
  version: number,
  shape: z.ZodMiniType<T>,
): { value: T } | { problem: string } {
  try {
    const json = JSON.parse(text) as { v?: unknown };
    if (typeof json.v === 'number' && json.v !== version)
      return { problem: `has the unknown version ${json.v}` };
    if (json.v === version) return { value: shape.parse(json) };
  } catch {
    // Reported below.
  }
  return { problem: 'cannot be read' };
}

/** Through JSON, which also drops undefined fields. */
function contentOf(state: State): State {
  return JSON.parse(JSON.stringify({ ...state, write: undefined, basis: undefined })) as State;
}

function isObject(value: unknown): boolean {
  return typeof value === 'object' && value !== null;
}
