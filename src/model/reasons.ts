// Why Evenkeel did something, as data. messages.ts puts each into words, and nothing parses those words.

/** `because` is a plain clause, for a cause that no program needs to tell apart. */
export type Reason = { warn?: boolean } & (
  | { code: 'left-alone'; because: string }
  | { code: 'bad-setting'; problem: string }
  | { code: 'bad-state'; problem: string; untouched?: boolean }
  | { code: 'stamped'; sources: string[] }
  | { code: 'config-changed'; sources: string[]; immutable?: string[]; runs?: boolean; reloads?: boolean }
  | { code: 'config-reread'; sources: string[]; because: string }
  | { code: 'template-changed'; fields: string[] }
  | { code: 'config-stale'; sources: string[]; restartWith: string }
  | { code: 'config-waiting'; sources: string[]; because?: string }
  | { code: 'source-missing'; sources: string[]; missing: string[] }
  | { code: 'source-unread'; sources: string[] }
  /** `sameIn` is the namespace, where the two pod templates differ in the stamp alone. */
  | { code: 'undo'; sameIn?: string; notKept?: string[] }
  | { code: 'config-undone'; sources: string[]; namespace: string }
  | { code: 'not-pinned'; source: string; because: string }
  | { code: 'went-back' }
  | { code: 'noise-held'; names: string[]; assumed?: boolean }
  | { code: 'noise-passed'; names: string[]; because: string }
  | { code: 'noise-kept-out'; names: string[]; field: string }
  | { code: 'noise-removed'; names: string[] }
  | { code: 'pull-skipped'; record?: string; force?: string }
  | { code: 'pull-narrowed'; nodes: string[]; record: string; force: string }
  | { code: 'pull-runs'; because: string }
  | { code: 'job-skipped'; record: string; force: string; awaitsPull?: boolean; assumed?: boolean }
  | { code: 'job-runs'; because: string }
  | { code: 'job-awaited'; awaiter: string; force: string }
  | { code: 'ttl-set'; seconds: number; from: string }
  | { code: 'ttl-not-set'; because: string; advice?: string }
  | { code: 'ttl-not-set'; rerunBy: string; unskippable?: boolean }
);

export type ReasonCode = Reason['code'];

/** A reason with its words. The same text goes into the warning, the Event, the log, `explain` and `plan`. */
export type StatedReason = Reason & {
  text: string;
  /** The part of the text that gives the cause, for a table that says the rest in other columns. */
  why: string;
  /** Whoever made the write is told. */
  warn: boolean;
  /** Evenkeel changed the object for this reason. */
  acts: boolean;
};

export function badSettings(problems: string[]): Reason[] {
  return problems.map((problem) => ({ code: 'bad-setting', problem, warn: true }));
}
