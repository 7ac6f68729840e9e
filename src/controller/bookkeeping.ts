// Brings a workload's state up to date. That must never change its pod template, nor make a deployment fail.
import type { WriteContext } from '../engine/write-context.ts';
import type { Connection } from '../delivery/delivery.ts';
import { sendErrand } from '../kube/empty-patch.ts';
import { TRIAL } from '../model/errands.ts';
import type { FactReader } from '../model/facts.ts';
import { STATE } from '../model/names.ts';
import type { Workload } from '../model/objects.ts';
import { readState } from '../model/state.ts';
import { templateHash } from '../model/template.ts';
import { hasLastingPods } from '../workloads/index.ts';
import { normalise } from '../workloads/normal-form.ts';
import type { Served, WorkloadCache } from './cache.ts';
import type { Look } from './reading.ts';

export interface BookkeepingOptions extends Connection {
  reader: Pick<FactReader, 'release'>;
  cache: WorkloadCache;
}

/** A deployment writes its workloads soon after it begins, or soon after it has written their config. */
const BUSY_MS = 30_000;
const LOOK_AGAIN_MS = 2000;

/** Returns when to read the workload again, if it has to be. */
export async function record(look: Look, options: BookkeepingOptions): Promise<number | undefined> {
  const { served, context, stored, betterState } = look;
  if (served.lostState === undefined && (await isBusy(look, options))) return Date.now() + LOOK_AGAIN_MS;
  const { notes } = served;
  const text = betterState ?? notes.shadow?.text;
  const { resourceVersion } = stored.metadata;
  const body = text === undefined ? {} : { metadata: { resourceVersion, annotations: { [STATE]: text } } };
  const template = templateHash(context.object.spec.template);
  // A pre-puller's placement is part of its pod template, and a Job's cannot change.
  const mayRestart = hasLastingPods(context.kind) && !served.prePuller && !context.storedState.pull;
  const trial = mayRestart ? await tryOut(served, template, options) : undefined;
  if (trial?.restarts) {
    if (trial.version !== resourceVersion) return Date.now();
    notes.shadow = {
      template,
      audit: false,
      text: betterState ?? look.adoption().object.metadata.annotations?.[STATE],
    };
  } else {
    const answer = await adopt(served, options, body);
    // The replica that answered may not have seen a new setting yet.
    if (text === undefined && answer?.metadata.resourceVersion === resourceVersion)
      throw new Error('the webhook found nothing to change');
    notes.shadow = undefined;
  }
  served.lostState = notes.unrecorded = undefined;
  return betterState === undefined ? undefined : Date.now();
}

/** The PATCH that delivers nothing. */
export async function adopt(
  served: Served,
  options: BookkeepingOptions,
  body = {},
): Promise<Workload | undefined> {
  const answer = await sendErrand(options.client, served.facts, { caller: 'adoption' }, { ...options, body });
  options.cache.answered(served.id, answer, 'write');
  return answer;
}

/**
 * The PATCH calls every other webhook too, and one that is called again after Evenkeel's has the last word on the
 * pod template. Only a dry run shows whether there is one.
 */
async function tryOut(
  { facts }: Served,
  template: string,
  { client, signal }: Connection,
): Promise<{ restarts: boolean; version?: string }> {
  const answer = await sendErrand(client, facts, TRIAL, { signal, dryRun: true });
  const restarts =
    answer !== undefined && templateHash(normalise(facts.kind, answer).spec.template) !== template;
  return { restarts, version: answer?.metadata.resourceVersion };
}

/** `helm upgrade --force` reads a workload and then replaces that very version, so it fails if anybody writes in between. */
async function isBusy({ served, context }: Look, { reader }: BookkeepingOptions): Promise<boolean> {
  if (!hasLastingPods(context.kind) || served.prePuller || !isSound(context)) return false;
  const since = (await reader.release(context.object))?.running?.since;
  const editedAt = served.notes.memory.edits?.last ?? served.notes.unrecorded?.revertedAt ?? 0;
  return since !== undefined && context.now < Math.max(since, editedAt) + BUSY_MS;
}

/** A digest that is missing or out of date cannot wait, because the next change would go unseen. */
function isSound({ object, storedState: { key, sources = {}, template } }: WriteContext): boolean {
  const describesIt = template === undefined || template === templateHash(object.spec.template);
  return key !== undefined && describesIt && Object.values(sources).every(({ digest }) => digest !== null);
}

/**
 * A workload that has never had a state needs the adopting PATCH whatever its sources hold, so the first try sends
 * it unread. False where the workload needs a full look after all, as when the webhook has recovered a lost state.
 */
export async function adoptUnread(served: Served, options: BookkeepingOptions): Promise<boolean> {
  const { facts, notes, stateText, lostState, edits, prePuller, template } = served;
  const isNew =
    !notes.reading && !notes.failure && stateText === undefined && lostState === undefined && edits === 0;
  const isPlain =
    facts.replacement && !prePuller && facts.follows.length > 0 && facts.settings.mode.value === 'enforce';
  if (!isNew || !isPlain || (await tryOut(served, template, options)).restarts) return false;
  const answer = await adopt(served, options);
  const { adopted, write, pending, recheck } = readState(answer).state;
  // Only a fresh adoption is made at the moment of the write that stores it.
  const isFresh = adopted !== undefined && adopted === write?.at && !pending && !recheck;
  return (
    isFresh && served.stateText === answer?.metadata.annotations?.[STATE] && served.template === template
  );
}
