// What audit mode kept Evenkeel from doing to one workload. Audit stores nothing and the webhook writes
// nothing, so the controller works it out from what it has seen.
import { evaluate } from '../engine/evaluate.ts';
import { currentPods } from '../engine/gather-revisions.ts';
import type { WriteContext } from '../engine/write-context.ts';
import { anyStartedIn } from '../features/checksum/pod-starts.ts';
import type { Decision } from '../model/decision.ts';
import type { FactReader } from '../model/facts.ts';
import type { Workload } from '../model/objects.ts';
import { printState, readState, withState } from '../model/state.ts';
import { templateChanges, templateHash } from '../model/template.ts';
import { takesChanges } from '../workloads/index.ts';

export interface AuditTrial {
  /** The workload as it was last seen, with the state that it would have had. */
  seen: Workload;
  /** By source id: the digest of what its pods really hold. */
  digests: Record<string, string | null>;
  /** Set while they hold old config. `text` and `at` are those of the last restart that was withheld. */
  stale?: { sources: string[]; since: number; text: string; at: number };
}

export interface Withheld {
  action: 'restart' | 'hold';
  text: string;
}

/** `decision` is the controller's, on the workload as it is stored. */
export async function nextTrial(
  trial: AuditTrial | undefined,
  context: WriteContext,
  decision: Decision,
  reader: FactReader,
): Promise<{ trial?: AuditTrial; withheld?: Withheld }> {
  if (!decision.withheld || !takesChanges(context.kind)) return {};
  const { state } = readState(decision.withheld);
  const today = Object.fromEntries(
    Object.entries(state.sources ?? {}).map(([id, { digest }]) => [id, digest]),
  );
  // No rule needs the older object's managedFields, which are most of it. With a status from the middle of a
  // rollout, the next template would look like one to go back to, since its pods run by the time of the replay.
  const metadata = { ...context.object.metadata, managedFields: undefined, generation: undefined };
  const slim = { ...context.object, metadata, status: undefined };
  const seen = withState(slim, shadowOf(context, decision.withheld).text);
  if (!trial) return { trial: { seen, digests: today } };
  if (templateChanges(trial.seen, context.object).any) {
    return { trial: { seen, digests: today }, withheld: await heldBump(trial.seen, context, reader) };
  }

  const restart = decision.reasons.find(({ code }) => code === 'config-changed');
  const last = restart ? { text: restart.text, at: context.now } : trial.stale;
  const suspects = new Set([...(trial.stale?.sources ?? []), ...(restart ? decision.changed : [])]);
  const pods = last && !restart ? await currentPods(context, reader) : undefined;
  const sources = [...suspects].filter(
    (id) =>
      id in today &&
      today[id] !== trial.digests[id] &&
      (!pods || anyStartedIn(pods, id, { from: 0, to: last?.at ?? 0 })),
  );
  const digests = { ...today, ...Object.fromEntries(sources.map((id) => [id, trial.digests[id] ?? null])) };
  const stale = last && sources.length > 0 ? { ...last, sources, since: last.at } : undefined;
  return { trial: { seen, digests, stale }, withheld: restart && { action: 'restart', text: restart.text } };
}

/** The template has not really changed, so the state goes on describing the live one. */
export function shadowOf(
  { object }: WriteContext,
  withheld: Workload,
): { template: string; text?: string; audit: true } {
  const template = templateHash(object.spec.template);
  const text = printState({ ...readState(withheld).state, template, earlier: undefined }, undefined);
  return { template, text, audit: true };
}

/** The write that changed the pod template is replayed, since only the webhook saw it. */
async function heldBump(
  before: Workload,
  context: WriteContext,
  reader: FactReader,
): Promise<Withheld | undefined> {
  const { reasons } = await evaluate(
    { ...context, caller: 'write', planned: true, oldObject: before },
    reader,
  );
  const held = reasons.find(({ code }) => code === 'noise-held');
  const restartsAnyway = reasons.some(({ code }) => code === 'config-changed');
  return held && !restartsAnyway ? { action: 'hold', text: held.text } : undefined;
}
