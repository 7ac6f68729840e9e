// A restart that could take a workload down, or that would never be the last, waits for a person. Without
// Evenkeel the edit would have restarted nothing.
import type { Change } from '../model/change.ts';
import { listed } from '../model/messages.ts';
import { PREFIX } from '../model/names.ts';
import { isStill } from '../model/progress.ts';
import type { Rolled } from '../model/state.ts';
import { printTime } from '../model/time.ts';
import type { Gate, Restart } from './gate.ts';
import { endOfPatience } from './patience.ts';

const REASON = 'approval';
/** A program's change that comes this soon after a restart may have been caused by it. */
const REPEAT_MS = 300_000;
/** Pods that write their own config are not Ready for a while either, so only a longer failure lets a repeat pass. */
const SLOW_START_MS = 30_000;
/** No watch reports a change to a PodDisruptionBudget. */
const RECHECK_MS = 60_000;

/** `advice` is given where approving is not the first thing to try. */
interface Objection {
  why: string;
  advice?: string;
}

export const approval: Gate = {
  reasons: [REASON],
  alsoHolds: ['deployment'],
  seesFixes: true,
  polls: true,
  check(restart, { now }) {
    const { title, namespace } = restart.workload;
    const objection = objectionTo(restart);
    const end = endOfPatience(restart) ?? Infinity;
    if (!objection || now >= end) return undefined;
    const until = Math.min(end, restart.budget ? now + RECHECK_MS : Infinity);
    const advice = [
      objection.advice,
      `To restart it, run: evenkeel approve ${title} -n ${namespace}`,
      `If its pods need no restart, run: evenkeel dismiss ${title} -n ${namespace}`,
      `To end such waits for good, set ${PREFIX}approval: never on it`,
      end < Infinity && `The wait ends at ${printTime(end)}, before its certificate expires`,
    ];
    return {
      reason: REASON,
      until: until < Infinity ? until : undefined,
      why: `it waits for approval, because ${objection.why}`,
      advice: advice.filter(Boolean).join('. '),
      event: 'ApprovalNeeded',
    };
  },
};

/** Why a person has to decide on this restart, if one has to. */
export function objectionTo(restart: Restart): Objection | undefined {
  const { workload, approved, fix } = restart;
  const setting = workload.settings.approval.value;
  if (approved || restart.reloads || setting === 'never') return undefined;
  if (workload.replacement && isStill(workload.progress)) return undefined;
  if (fix) return password(restart) ?? (fix.failingMs < SLOW_START_MS ? repeat(restart) : undefined);
  const always = setting === 'always' ? { why: 'approval is always' } : undefined;
  return password(restart) ?? repeat(restart) ?? downtime(restart) ?? always;
}

function password({ workload: { replacement }, changes }: Restart): Objection | undefined {
  const secrets = changes.filter((change) => change.password && !change.requested).map(({ id }) => id);
  if (!replacement?.keepsData || secrets.length === 0) return undefined;
  return {
    why: 'the old password or key may live on in the data on its volumes',
    advice:
      `Either put the old ${listed(secrets)} back, or change the password in the database and then dismiss this restart, ` +
      'which lets its clients go',
  };
}

function downtime({ workload, changes, budget, by }: Restart): Objection | undefined {
  const { replacement, progress, settings } = workload;
  const isAllowed =
    progress.available === 0 ||
    settings.window.value.length > 0 ||
    changes.every(({ requested }) => requested) ||
    // A chart may make a Secret anew at each render, which is nobody's wish for a restart.
    changes.some(({ secret, writer, at }) => !secret && writer === 'deployer' && (at || by === 'deployment'));
  if (!replacement || isAllowed) return undefined;
  if (replacement.downtime) return { why: 'its restart would leave no pod Ready' };
  return budget
    ? {
        why: `it cannot add a pod before it stops one, and the PodDisruptionBudget ${budget} allows no disruption`,
      }
    : undefined;
}

function repeat({ workload: { rolled }, changes, since }: Restart): Objection | undefined {
  const repeated = repeatedIn({ changes, since }, rolled);
  if (repeated.length === 0 || !rolled?.repeats) return undefined;
  return {
    why: `a program changed ${listed(repeated)} again within five minutes of each of the last two restarts for it`,
    advice: `If the pods write it themselves, or it is issued anew at each poll, set ${PREFIX}exclude: ${repeated.join(',')}`,
  };
}

/** The sources that the last rollout delivered, and that a program changed again soon after it began. */
export function repeatedIn(
  { changes, since }: { changes: Change[]; since: number },
  last?: Rolled,
): string[] {
  if (!last || since - Date.parse(last.at) > REPEAT_MS) return [];
  return changes
    .filter(({ id, writer }) => writer === 'program' && last.sources.includes(id))
    .map(({ id }) => id);
}
