// Which of a plan's restarts would wait for a person. The gates themselves are asked, about the pods that run now.
import { peerOf } from '../assess/rollout.ts';
import { deployerOf } from '../deployers/index.ts';
import { strictBudgetAmong } from '../engine/gather-gates.ts';
import { workloadFacts } from '../engine/peer.ts';
import type { Replay } from '../engine/replay.ts';
import type { WriteContext } from '../engine/write-context.ts';
import { objectionTo } from '../gates/approval.ts';
import type { Restart } from '../gates/gate.ts';
import { firstWait } from '../gates/index.ts';
import { idsOf, type Change } from '../model/change.ts';
import type { Decision } from '../model/decision.ts';
import { sentence } from '../model/messages.ts';
import type { KubeObject, Workload } from '../model/objects.ts';
import type { Progress } from '../model/progress.ts';
import { parseSourceId } from '../model/source.ts';
import { plannedContext, withRemark, type Planned, type PlanRow } from './plan-row.ts';

/** Files do not say how many nodes a DaemonSet has. */
const MANY_NODES = 1000;

/** `restart` is set where the stamp alone causes it, since no other is ever delayed. */
export interface Foreseen {
  row: PlanRow;
  restart?: Restart;
}

export interface RestartCase {
  planned: Planned;
  live: Workload;
  decision: Decision;
  after: Replay;
  /** The namespace's PodDisruptionBudgets, once the files are applied. */
  budgets: () => Promise<KubeObject[]>;
  /** The changes that the pods lack already. */
  earlier?: () => Promise<Change[]>;
}

export async function foresee(row: PlanRow, restartCase: RestartCase): Promise<Foreseen> {
  const { planned, live, decision, after, budgets, earlier } = restartCase;
  const { due, reasons } = decision;
  if (!row.rolls || !due || reasons.some(({ code }) => code === 'template-changed')) return { row };
  const context = await plannedContext(planned, after);
  const facts = { ...workloadFacts(context), progress: progressOf(context, live) };
  const known = (await earlier?.()) ?? [];
  const changes = due.changes.map(async (change): Promise<Change> => {
    const same = known.find(({ id, digest }) => id === change.id && digest === change.digest);
    if (same) return same;
    // What no deployer manages is applied with kubectl.
    const source = await after.facts.sourceMetadata(row.namespace, parseSourceId(change.id));
    return { ...change, writer: source && deployerOf(source) ? 'deployer' : 'person' };
  });
  const restart: Restart = {
    ...due,
    changes: await Promise.all(changes),
    changed: idsOf(due),
    workload: peerOf({ facts }, {}, Date.now()),
    budget: await strictBudgetAmong(budgets, context, facts),
    by: 'deployment',
  };
  return { row, restart };
}

export function budgetsIn(objects: KubeObject[]): KubeObject[] {
  return objects.filter(({ kind }) => kind === 'PodDisruptionBudget');
}

/** A workload from a file has no status, and is taken to be healthy. */
function progressOf({ kind, object }: WriteContext, live: Workload): Progress {
  const progress = kind.progress({ ...object, status: live.status });
  if (live.status?.observedGeneration !== undefined) return progress;
  const wanted = kind.onEveryNode ? MANY_NODES : progress.wanted;
  return { ...progress, wanted, available: wanted, finished: true, replaced: true };
}

/** Marks the restarts that need approval, and says which others wait behind them. */
export function withApprovals(all: Foreseen[]): PlanRow[] {
  const objected = all.flatMap(({ restart }) => (restart && objectionTo(restart) ? [restart.workload] : []));
  const ahead = Map.groupBy(objected, ({ namespace }) => namespace);
  return all.map(({ row, restart }) => {
    if (!restart) return row;
    const others = (ahead.get(row.namespace) ?? []).filter(({ title }) => title !== row.title);
    const peers = [restart.workload, ...others];
    const world = { now: Date.now(), peers, namespaceAnnotations: {}, homeAnnotations: {}, helmWaitMs: 0 };
    const objection = objectionTo(restart);
    if (objection) {
      const why = `it would wait for approval, because ${objection.why}`;
      return withRemark({ ...row, needsApproval: true }, sentence({ ...objection, why }));
    }
    const wait = others.length > 0 ? firstWait(restart, world) : undefined;
    return wait?.awaits ? withRemark(row, `it would wait, because ${wait.why}`) : row;
  });
}
