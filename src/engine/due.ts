// A change that a workload's pods lack, in the terms of the gates, and what people have said about it.
import { isHook, writerOf } from '../deployers/index.ts';
import type { SourceChange, SourceComparison } from '../features/checksum/compare.ts';
import { bareEntries } from '../features/checksum/stamp.ts';
import { repeatedIn } from '../gates/approval.ts';
import type { Change, Due } from '../model/change.ts';
import { fingerprint, keyWithId } from '../model/digest.ts';
import { managersAt } from '../model/objects.ts';
import type { Rolled, State } from '../model/state.ts';
import { sourceTypeNamed } from '../sources/index.ts';
import { isStillLeft } from './decide-pins.ts';
import { isReload } from './decide-reload.ts';
import type { Facts } from './facts.ts';
import { comparisonFor, type Outcome } from './outcome.ts';
import type { WriteContext } from './write-context.ts';

type Known = Pick<Facts, 'sources' | 'baseline' | 'deployment'>;

/** Undefined where nothing has changed. */
export function dueOf(context: WriteContext, facts: Known, changed: string[]): Due | undefined {
  if (changed.length === 0) return undefined;
  const { state = {} } = facts.baseline ?? {};
  const comparison = comparisonFor(context, facts.sources, state);
  const reloads = isReload(changed, comparison) || undefined;
  const config = nameOf(comparison, reloads);
  const changes = changed.map((id) => {
    const change = comparison.changes.find((each) => each.id === id) ?? { id, managers: [] };
    return describe(change, context, facts, comparison);
  });
  const since = Math.min(
    state.pending?.since ?? context.now,
    ...changes.map(({ id, at = context.now }) => Math.min(at, state.recheck?.[id]?.from ?? at)),
  );
  // The digest key may have been replaced since the approval.
  const key = state.approved && keyWithId(context.key, state.key);
  const approved = key && nameOf(comparisonFor({ ...context, key }, facts.sources, state), reloads);
  const isApproved = approved !== undefined && approved === state.approved?.config;
  const undone = isStillLeft(facts.sources, state.undone) || undefined;
  return { config, changes, since, reloads, approved: isApproved, undone };
}

/** What has passed the gates as a reload must not be delivered as a restart. */
function nameOf({ digestsAfterRestart }: SourceComparison, reloads?: boolean): string {
  const entries = bareEntries(digestsAfterRestart);
  return fingerprint(reloads ? [entries] : entries).slice(0, 16);
}

function describe(
  { id, keys, managers, at }: SourceChange,
  { isRequested }: WriteContext,
  { sources, baseline, deployment }: Known,
  { digestsAfterRestart }: SourceComparison,
): Change {
  const {
    use,
    metadata = {},
    certificates = [],
    rotated,
  } = sources.find((source) => source.use.id === id) ?? {};
  const secret = use && sourceTypeNamed(use.ref.kind)?.sensitive;
  // Whoever applies a value that is already there becomes its latest writer, but shares the key with the real one.
  const owners = (keys ?? [])
    .flatMap((key) => managersAt(metadata, 'data', key))
    .map(({ manager = '' }) => manager);
  const [writer, ...others] = new Set([...managers, ...owners].map((manager) => writerOf(manager, metadata)));
  const isCertificate = keys?.length
    ? keys.map((key) => certificates.includes(key))
    : [certificates.length > 0];
  return {
    id,
    at,
    secret,
    digest: digestsAfterRestart[id]?.digest,
    writer: rotated
      ? 'program'
      : deployment?.changed.includes(id)
        ? 'deployer'
        : others.length > 0
          ? undefined
          : writer,
    password: secret && isCertificate.includes(false),
    expires: isCertificate.includes(true) ? baseline?.state.sources?.[id]?.expires : undefined,
    requested: use && isRequested(use.ref),
    hook: isHook(metadata),
  };
}

/** A delivery names the config that has passed the gates, and delivers no other. */
export function isDelivery({ caller, config }: WriteContext, due: Due | undefined): boolean {
  return caller === 'controller' && (config === undefined || config === due?.config);
}

/** What the state says about how the rollout that delivers this change came about. */
export function answerFor(
  due: Due | undefined,
  { rolled, approved }: State,
): Pick<Rolled, 'repeats' | 'approvedBy'> {
  return {
    repeats: due && repeatedIn(due, rolled).length > 0 ? (rolled?.repeats ?? 0) + 1 : undefined,
    approvedBy: due?.approved ? approved?.by : undefined,
  };
}

/** Adds an approval or a dismissal to the state, and keeps those that still hold. */
export function withConsent(
  context: WriteContext,
  facts: Facts,
  outcome: Outcome,
  due: Due | undefined,
): Outcome {
  const { consent, user: by = '', now } = context;
  const before: State = facts.baseline?.state ?? {};
  const { state, changed } = outcome;
  if (state.rolled?.at !== before.rolled?.at) return outcome;
  if (due && consent === 'dismiss') {
    const { digestsAfterRestart } = comparisonFor(context, facts.sources, before);
    const isDismissed = ([id]: [string, unknown]): boolean => changed.includes(id);
    const recheck = Object.entries(state.recheck ?? {}).filter((entry) => !isDismissed(entry));
    // A source that is missing now has no digest to take.
    const taken = Object.entries(digestsAfterRestart).filter(
      (entry) => isDismissed(entry) && entry[1].digest,
    );
    const passwords = new Set([
      ...(before.dismissed?.passwords ?? []),
      ...due.changes.filter(({ password }) => password).map(({ id }) => id),
    ]);
    const dismissal: State = {
      sources: { ...state.sources, ...Object.fromEntries(taken) },
      pending: undefined,
      recheck: recheck.length > 0 ? Object.fromEntries(recheck) : undefined,
      dismissed: {
        at: new Date(now).toISOString(),
        by,
        sources: changed,
        passwords: passwords.size > 0 ? [...passwords] : undefined,
      },
    };
    return { ...outcome, changed: [], reasons: [], state: { ...state, ...dismissal } };
  }
  const approver = consent === 'approve' ? by : due?.approved ? before.approved?.by : undefined;
  const approved = due && approver !== undefined ? { config: due.config, by: approver } : undefined;
  return { ...outcome, state: { ...state, approved, dismissed: state.sources && before.dismissed } };
}
