// How far one pod's reload has come. It is kept on the pod, so that a new leader carries on, and a command sees it.
import * as z from 'zod/mini';
import { fingerprint } from './digest.ts';
import { RELOADED } from './names.ts';
import type { Metadata } from './objects.ts';
import { isCall, type Reload, type ReloadCall } from './reload-setting.ts';
import { optionsOf, type Settings } from './settings.ts';
import { parseVersioned } from './state.ts';

/** A kubelet goes through each pod once a minute, and adds up to half of that at random. */
export const KUBELET_DELAY_MS = 95_000;

const VERSION = 1;
const RETRY_MS = { least: 10_000, most: 600_000 };

/** Never any text of the program's, which may quote a Secret. `code` is the HTTP status or the exit code. */
const failure = z.object({
  kind: z.enum(['status', 'exit', 'no-answer', 'not-run', 'output', 'host-network', 'old-files']),
  code: z.optional(z.int()),
});

const mark = z.object({
  /** The `rolled.at` of the reload. */
  of: z.string(),
  /** `asked`: its files are being refreshed. `early`: they could not be checked, so one more call is owed. */
  step: z.enum(['asked', 'early', 'done']),
  /** When the pod was first annotated, and when it came to this step. */
  askedAt: z.number(),
  at: z.number(),
  /** Set where it was Ready when it was called: for how long it has to stay so. */
  watchMs: z.optional(z.number()),
  /** With the fingerprint of the setting, since a corrected one is tried at once. */
  failed: z.optional(z.extend(failure, { call: z.string() })),
});

export type ReloadFailure = z.infer<typeof failure>;
export type ReloadMark = z.infer<typeof mark>;

export function markOf({ annotations }: Metadata): ReloadMark | undefined {
  const text = annotations?.[RELOADED];
  const parsed = text === undefined ? undefined : parseVersioned(text, VERSION, mark);
  return parsed && 'value' in parsed ? parsed.value : undefined;
}

export function printMark(value: ReloadMark): string {
  return JSON.stringify({ v: VERSION, ...value });
}

/** A call that Evenkeel may not make counts as no setting. Under one that cannot be read, every change waits. */
export function reloadIn(settings: Settings): Reload {
  const { value, unreadable } = settings.reload;
  if (unreadable) return { way: 'none' };
  return isCall(value) && !optionsOf(settings).reloadPods ? { way: 'auto' } : value;
}

export function callIn(settings: Settings): ReloadCall | undefined {
  const reload = reloadIn(settings);
  return isCall(reload) ? reload : undefined;
}

export function callName(call: ReloadCall): string {
  return fingerprint(call).slice(0, 8);
}

/** When a pod's next step is due. A call that failed is tried again, after a pause that doubles. */
export function nextCallAt(known: ReloadMark | undefined, call: ReloadCall): number {
  if (!known) return 0;
  const { step, askedAt, at, failed } = known;
  if (!failed) return { asked: 0, early: askedAt + KUBELET_DELAY_MS, done: Infinity }[step];
  return failed.call === callName(call)
    ? at + Math.min(Math.max(at - askedAt, RETRY_MS.least), RETRY_MS.most)
    : 0;
}

/**
 * By container, and then by path: the SHA-256 that a changed file is to have, or undefined where it is to be gone.
 * A container has no paths where it is not known which of its files have changed.
 */
export type ReloadTargets = Map<string, Map<string, string | undefined> | undefined>;
