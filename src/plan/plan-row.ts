// One workload's line of a plan.
import { contextOf, type WriteContext } from '../engine/write-context.ts';
import type { Replay } from '../engine/replay.ts';
import type { Decision } from '../model/decision.ts';
import { listed } from '../model/messages.ts';
import { PREFIX } from '../model/names.ts';
import type { Workload } from '../model/objects.ts';
import { isStill, MANUAL_CLAUSES } from '../model/progress.ts';
import type { ReasonCode, StatedReason } from '../model/reasons.ts';
import { sourceId } from '../model/source.ts';
import { readState } from '../model/state.ts';
import { describeChanges, templateChanges, withStamp, withValues } from '../model/template.ts';
import { startsJobs, workloadTitle } from '../workloads/index.ts';
import type { WorkloadKind } from '../workloads/kind.ts';
import { normalise } from '../workloads/normal-form.ts';

export interface PlanRow {
  kind: string;
  namespace: string;
  name: string;
  /** `deployment/web` */
  title: string;
  rolls: boolean;
  /** It does not restart unless the upgrade changes a value, which the files do not show. */
  mayRoll?: true;
  /** The restart does not begin until somebody approves it. */
  needsApproval?: true;
  rollsWithoutEvenkeel: boolean;
  /** It is a hook, which each upgrade deletes and creates again. */
  hook?: true;
  /** For a restart that only Evenkeel causes: the value of `exclude` that would stop it. */
  exclude?: string;
  reasons: PlanReason[];
}

/** JSON has the whole `text`. The table shows `why`, since its other columns say the rest. */
export type PlanReason = Pick<StatedReason, 'text' | 'why'> & { code?: ReasonCode };

/** A workload as it is written or stored, with its kind. */
export interface Planned {
  kind: WorkloadKind;
  object: Workload;
}

export async function plannedContext({ kind, object }: Planned, replay: Replay): Promise<WriteContext> {
  const { namespace = '' } = object.metadata;
  const found = (await replay.facts.namespace(namespace)) ?? { metadata: {} };
  return contextOf({ ...replay, caller: 'write', kind, namespace, object, now: 0 }, found);
}

const remark = (text: string): PlanReason => ({ text, why: text });

export function plainRow({ kind, object }: Planned, ...remarks: string[]): PlanRow {
  const { namespace = '', name = '' } = object.metadata;
  const title = workloadTitle(kind, object);
  return {
    kind: kind.kind,
    namespace,
    name,
    title,
    rolls: false,
    rollsWithoutEvenkeel: false,
    reasons: remarks.map(remark),
  };
}

export function withRemark(row: PlanRow, text: string): PlanRow {
  return { ...row, reasons: [...row.reasons, remark(text)] };
}

export function hookRow(hook: Planned, isNew: boolean): PlanRow {
  const row = plainRow(hook, isNew ? 'is a new hook' : 'is a hook, which each upgrade creates again');
  return { ...row, rolls: !isNew, rollsWithoutEvenkeel: !isNew, hook: true };
}

/** `live` is undefined for a workload that the upgrade does not write. */
export async function rowOf(
  planned: Planned,
  live: Workload | undefined,
  decision: Decision,
  after: Replay,
): Promise<PlanRow> {
  const { kind } = planned;
  const next = normalise(kind, planned.object);
  const has = (...codes: string[]): boolean => decision.reasons.some(({ code }) => codes.includes(code));
  const changes =
    live && !startsJobs(kind)
      ? templateChanges(asChartLeftIt(normalise(kind, live)), withStamp(next, undefined))
      : undefined;
  const { manual, wanted } = kind.progress(next);
  let row: PlanRow = {
    ...plainRow(planned),
    rolls:
      decision.rolls ||
      (startsJobs(kind) && decision.reasons.some(({ code, acts }) => code === 'config-changed' && acts)),
    rollsWithoutEvenkeel: changes?.any ?? false,
    reasons: decision.reasons.filter(({ code }) => code !== 'stamped'),
  };
  if (changes?.any && !has('template-changed', 'noise-held'))
    row = withRemark(row, `the chart changes ${listed(describeChanges(changes))}`);
  if (!row.rolls) return row;
  if (startsJobs(kind)) row = withRemark(row, 'it starts one Job, and restarts no pod');
  if (manual && isStill({ manual, wanted })) row = withRemark(row, MANUAL_CLAUSES[manual]);
  return row.rollsWithoutEvenkeel || !has('config-changed')
    ? row
    : withExclusion(row, planned, decision, after);
}

/** `ifValueChanges` is the same write, in an upgrade that changes a value which no manifest shows. */
export async function withDoubt(row: PlanRow, ifValueChanges: () => Promise<Decision>): Promise<PlanRow> {
  if (row.rolls || !row.reasons.some(({ code }) => code === 'noise-held') || !(await ifValueChanges()).rolls)
    return row;
  const reasons = row.reasons.map((reason) => {
    if (reason.code !== 'noise-held') return reason;
    const why = `${reason.why} in the files, but a value that they do not show could let the checksum through`;
    return { text: `it is not known whether ${row.title} restarts: ${why}`, why };
  });
  return { ...row, mayRoll: true, reasons };
}

/** A list replaces the one that it would inherit, so the line repeats what is excluded already. */
async function withExclusion(
  row: PlanRow,
  planned: Planned,
  decision: Decision,
  after: Replay,
): Promise<PlanRow> {
  const { settings } = await plannedContext(planned, after);
  const known = settings.exclude.value.map((ref) => sourceId(ref) + (ref.key ? `/${ref.key}` : ''));
  const { sources, rolled } = readState(decision.object).state;
  const added = decision.changed.flatMap((id) => {
    const keys = rolled?.keys?.[id] ?? [];
    const staysFollowed = Object.keys(sources?.[id]?.parts ?? {}).some((key) => !keys.includes(key));
    return keys.length > 0 && keys.length <= MAX_NAMED_KEYS && staysFollowed
      ? keys.map((key) => `${id}/${key}`)
      : [id];
  });
  const exclude = [...new Set([...known, ...added])].join(',');
  const advice = `only Evenkeel causes this. If its pods need no restart for it, add ${PREFIX}exclude: ${exclude}`;
  return withRemark({ ...row, exclude }, advice);
}

/** With more changed keys than this, the line names the whole source. */
const MAX_NAMED_KEYS = 3;

/** The live workload as it would be had Evenkeel never touched it. */
function asChartLeftIt(live: Workload): Workload {
  return withValues(withStamp(live, undefined), readState(live).state.held);
}
