// One turn for one workload: read it, assess it, carry out the action, and assess what that has left.
import { peerOf } from '../assess/rollout.ts';
import type { Action } from '../assess/snapshot.ts';
import { deleteBlocker, deliver, undo } from '../delivery/index.ts';
import { messageOf } from '../model/errors.ts';
import { readState } from '../model/state.ts';
import type { Announcer } from './announcer.ts';
import type { Assessor } from './assessor.ts';
import { nextTrial, shadowOf } from './audit-trial.ts';
import { adopt, adoptUnread, record, type BookkeepingOptions } from './bookkeeping.ts';
import type { Served, Tracked } from './cache.ts';
import type { WorkQueue } from './queue.ts';
import { lookAt, type Look, type ReadingOptions } from './reading.ts';
import type { Reloads } from './reloads.ts';
import type { WorkloadId } from './workload-id.ts';

export interface ReconcilerOptions extends ReadingOptions, Omit<BookkeepingOptions, 'reader'> {
  assessor: Assessor;
  announcer: Announcer;
  reloads: Pick<Reloads, 'start'>;
  queue: Pick<WorkQueue<WorkloadId>, 'add' | 'forget'>;
}

export class Reconciler {
  readonly #options: ReconcilerOptions;

  constructor(options: ReconcilerOptions) {
    this.#options = options;
  }

  /** Throws where it has to be tried again. */
  async reconcile(tracked: Tracked): Promise<void> {
    const { assessor } = this.#options;
    try {
      const look = await this.#read(tracked);
      if (look) await this.#act(look, assessor.assess(look.served, { acting: true }).action);
      if (tracked.served) tracked.served.notes.failure = undefined;
    } catch (error) {
      if (tracked.served) tracked.served.notes.failure ??= {};
      throw error;
    } finally {
      if (tracked.served) assessor.follow(tracked.served, assessor.assess(tracked.served));
      assessor.wake(tracked.namespace);
    }
  }

  /** Undefined where there is nothing more to do. */
  async #read(tracked: Tracked): Promise<Look | undefined> {
    const { assessor, announcer, queue } = this.#options;
    const edits = tracked.served?.edits ?? 0;
    if (tracked.served && (await adoptUnread(tracked.served, this.#options))) {
      if (tracked.served) tracked.served.notes.reading = { edits };
      // The cache has taken that write for somebody else's.
      queue.forget(tracked.id);
      return undefined;
    }
    const look = await lookAt(
      tracked,
      ({ served }) => {
        const view = assessor.view(served.namespace);
        return {
          peer: peerOf(view.sight(served), served.notes.memory, Date.now()),
          peers: () => view.peers(),
        };
      },
      this.#options,
    );
    const rolledAt = look?.context.storedState.rolled?.at;
    // While its state is lost, its sources have not been compared, and others must not take it to be current.
    const compared = tracked.served?.lostState === undefined ? edits : -1;
    if (tracked.served) tracked.served.notes.reading = { ...look?.reading, rolledAt, edits: compared };
    if (look) announcer.decided(look.context, look.decision);
    return look;
  }

  async #act(look: Look, action: Action | undefined): Promise<void> {
    const { served, context } = look;
    switch (action?.do) {
      case 'deliver':
        return this.#deliver(look, action);
      case 'record':
        if (context.settings.mode.value === 'audit') return this.#audit(look);
        return amend(served, {
          unrecorded: false,
          recheckAt: (await record(look, this.#options)) ?? look.reading.recheckAt,
        });
      case 'reload':
        return this.#options.reloads.start(look, action.step);
      case 'undo':
        this.#options.cache.answered(
          served.id,
          await undo(served.facts, action.stamp, this.#options),
          'write',
        );
        return;
      case 'unblock':
        for (const pod of action.pods) {
          if (await deleteBlocker(pod, this.#options)) this.#options.announcer.unblocked(served, pod);
          served.notes.deleted = [pod.metadata.uid ?? '', ...(served.notes.deleted ?? [])].slice(
            0,
            MAX_DELETED,
          );
        }
        return;
      default:
    }
  }

  async #deliver(look: Look, { config, fix }: Action & { do: 'deliver' }): Promise<void> {
    const { served, context } = look;
    const { notes } = served;
    try {
      if (notes.shadow) await record(look, this.#options);
      const { facts } = this.#options.assessor.view(served.namespace).sight(served);
      const answer = await deliver({ workload: facts, config, fix }, this.#options);
      this.#options.cache.answered(served.id, answer, 'write');
      if (answer && readState(answer).state.rolled?.at !== context.storedState.rolled?.at) {
        notes.memory = { ...notes.memory, starting: false };
        notes.undelivered = notes.unrecorded = undefined;
        return;
      }
      // The config has changed again, or the replica that answered has not seen a new setting yet.
      if (notes.undelivered === config) throw new Error('the webhook found nothing to change');
      notes.undelivered = config;
      amend(served, { surroundings: undefined });
    } catch (error) {
      notes.failure = {
        ofDelivery: `the restart could not be started, and is being retried: ${messageOf(error)}`,
      };
      throw error;
    }
  }

  /** Audit mode stores nothing, so the state that the workload would have is kept here. */
  async #audit({ served, context, decision, reading }: Look): Promise<void> {
    const { notes } = served;
    // What Evenkeel did before the audit began is still taken back: a parked pre-puller would never run again.
    if (decision.edits.length > 0) await adopt(served, this.#options);
    const { trial, withheld } = await nextTrial(notes.audit, context, decision, this.#options.reader);
    notes.shadow = decision.withheld && shadowOf(context, decision.withheld);
    notes.audit = trial;
    if (withheld) this.#options.announcer.withheld(served, withheld, trial?.stale !== undefined);
    const due = withheld?.action === 'restart' || !reading.unrecorded ? undefined : reading.due;
    amend(served, { unrecorded: false, withheld: trial?.stale, due });
  }
}

/** More than a StatefulSet has pods down at once, as a rule. One that is forgotten is only deleted again in vain. */
const MAX_DELETED = 20;

/** What an action has changed about the reading. */
function amend({ notes }: Served, changes: Partial<Look['reading']>): void {
  notes.reading &&= { ...notes.reading, ...changes };
}
