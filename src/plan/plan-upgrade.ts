// `plan OLD NEW`: each workload's write is replayed through the webhook's own decision.
import { isHook } from '../deployers/index.ts';
import { replay } from '../engine/replay.ts';
import { throwawayKey } from '../model/digest.ts';
import { withValue } from '../model/edits.ts';
import type { KubeObject } from '../model/objects.ts';
import type { Settings } from '../model/settings.ts';
import { homeNamespace, inNamespace } from '../render/home-namespace.ts';
import { StreamFacts } from '../render/stream-facts.ts';
import { kindOf, kindsOf } from '../workloads/index.ts';
import { templateIn } from '../workloads/normal-form.ts';
import { withoutDefaults } from '../workloads/pod-defaults.ts';
import { objectsOf, type Stream } from '../yaml/stream.ts';
import { withOutsideSources } from './outside-sources.ts';
import { hookRow, plainRow, rowOf, withDoubt, type PlanRow } from './plan-row.ts';
import { budgetsIn, foresee, withApprovals, type Foreseen } from './planned-approval.ts';
import { plannedReleases, sideInFiles } from './planned-release.ts';
import { isUpgraded, ownedByHelm, plannedId, plannedWorkloads } from './planned-workloads.ts';
import type { ReleaseInputs } from './printed-release.ts';

interface BetweenOptions {
  installation: Settings;
  namespace?: string;
  /** Of the older and the newer, where Helm printed them. */
  inputs?: (ReleaseInputs | undefined)[];
}

export async function planBetween(
  older: Stream,
  newer: Stream,
  { installation, namespace, inputs = [] }: BetweenOptions,
): Promise<PlanRow[]> {
  const kinds = kindsOf(installation);
  const home =
    namespace ??
    (inputs[1]?.namespace || undefined) ??
    homeNamespace([...objectsOf(older), ...objectsOf(newer)], kinds);
  const asInstalled = (object: KubeObject): KubeObject => {
    const placed = ownedByHelm(inNamespace(object, home), 'release');
    const kind = kindOf(placed, kinds);
    const template = kind && templateIn(kind, placed);
    return template ? withValue(placed, kind.templatePath, withoutDefaults(template)) : placed;
  };
  const old = objectsOf(older).map(asInstalled);
  const sent = objectsOf(newer).filter(isUpgraded).map(asInstalled);
  const completed = withOutsideSources([...old, ...sent], kinds);
  const [release, withOtherValues] = plannedReleases(async () => [
    [await sideInFiles(older, home, inputs[0])],
    await sideInFiles(newer, home, inputs[1]),
  ]);
  const key = throwawayKey();
  const before = { facts: new StreamFacts(completed(old)), installation, key };
  const left = old.filter((object) => !isUpgraded(object));
  const upgraded = completed([...left, ...sent]);
  const after = { facts: new StreamFacts(upgraded, { release }), installation, key };
  const otherwise = { ...after, facts: new StreamFacts(upgraded, { release: withOtherValues }) };

  const installed = new Map(old.map((object) => [plannedId(object), object]));
  const allBudgets = Map.groupBy(budgetsIn(sent), ({ metadata }) => metadata.namespace);
  const rows: Foreseen[] = [];
  for (const next of await plannedWorkloads(sent, after)) {
    const previous = installed.get(plannedId(next.object)) as typeof next.object | undefined;
    if (isHook(next.object.metadata)) rows.push({ row: hookRow(next, !previous) });
    else if (!previous) rows.push({ row: plainRow(next, 'is new') });
    else {
      const { object: live } = await replay(before, previous);
      const decision = await replay(after, next.object, live);
      const row = await withDoubt(await rowOf(next, live, decision, after), () =>
        replay(otherwise, next.object, live),
      );
      const budgets = async (): Promise<KubeObject[]> => allBudgets.get(live.metadata.namespace) ?? [];
      rows.push(await foresee(row, { planned: next, live, decision, after, budgets }));
    }
  }
  return withApprovals(rows);
}
