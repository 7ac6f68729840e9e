// One live look at a workload: what the webhook would make of it now, and all else that the assessment needs.
import { blockersOf } from '../assess/repair.ts';
import type { Reading } from '../assess/snapshot.ts';
import { deploymentsAhead } from '../deployers/waits.ts';
import { evaluator } from '../engine/evaluate.ts';
import { busyAmong, strictBudget } from '../engine/gather-gates.ts';
import { restartsAmongRevisions } from '../engine/gather-revisions.ts';
import type { WriteContext } from '../engine/write-context.ts';
import type { Surroundings } from '../gates/gate.ts';
import type { Peer } from '../gates/peer.ts';
import { settledAt } from '../gates/settling.ts';
import { namedInAfter } from '../gates/turns.ts';
import type { KubeClient } from '../kube/client.ts';
import { pathOf } from '../kube/resources.ts';
import { idsOf, type Due } from '../model/change.ts';
import type { Decision } from '../model/decision.ts';
import type { FactReader } from '../model/facts.ts';
import type { Workload } from '../model/objects.ts';
import type { Observation, Tracked, WorkloadCache } from './cache.ts';
import { noteUnrecorded, stateToSend, withShadow } from './remembered-state.ts';
import type { WorkloadRef } from './workload-id.ts';

export interface ReadingOptions {
  client: KubeClient;
  reader: FactReader;
  cache: WorkloadCache;
  helmWaitMs: number;
  signal: AbortSignal;
}

/** What a reading leaves for the write that follows it. */
export interface Look extends Observation {
  stored: Workload;
  reading: Reading;
  /** Those of the controller's two PATCHes. */
  decision: Decision;
  adoption: () => Decision;
  /** A state that knows more than the stored one, and has to replace it first. */
  betterState?: string;
}

type View = (observation: Observation) => { peer: Peer; peers: () => Peer[] };

/** Undefined for a workload that is gone, or is not served. */
export async function lookAt(
  tracked: Tracked,
  view: View,
  options: ReadingOptions,
): Promise<Look | undefined> {
  const { reader, cache } = options;
  const stored = await fetchWorkload(tracked, options);
  const seen = cache.answered(tracked.id, stored, 'read');
  if (!stored || !seen || stored.metadata.deletionTimestamp) return undefined;
  const { served, context } = seen;
  const { notes } = served;
  const object = withShadow(notes, context, stored);
  const decisionFor = await evaluator({ ...context, object, oldObject: object }, reader);
  const decision = decisionFor('controller');
  const adoption = (): Decision => (decision.due ? decisionFor('adoption') : decision);
  noteUnrecorded(notes, context, decision.changed);
  const betterState = stateToSend(served, context, decision.changed);

  // Nothing can be compared until a lost state is back.
  const due =
    served.lostState === undefined
      ? withFirstTimes(decision.due, notes.reading?.due, context.now)
      : undefined;
  const { edits } = notes.memory;
  const isSettled = due && edits && context.now >= settledAt(edits);
  const isAudit = context.settings.mode.value === 'audit';
  const { peer, peers } = view(seen);
  const blockers = blockersOf(peer).map((pod) => peer.kind.revisions?.hashOf(pod) ?? '');
  const reading: Reading = {
    due,
    missing: decision.reasons.flatMap((reason) => (reason.code === 'source-missing' ? reason.missing : [])),
    surroundings: isSettled ? await surroundingsOf(context, due, { peer, peers }, options) : undefined,
    unrecorded: isAudit
      ? !decision.reasons.some(({ code }) => code === 'config-changed')
      : betterState !== undefined || adoption().edits.length > 0,
    recheckAt: decision.recheckAt,
    withheld: isAudit ? notes.audit?.stale : undefined,
    restarts: blockers.length > 0 ? await restartsAmongRevisions(context, blockers, reader) : undefined,
  };
  return { ...seen, stored, reading, decision, adoption, betterState };
}

function fetchWorkload(
  { kind, namespace, name }: WorkloadRef,
  { client, signal }: ReadingOptions,
): Promise<Workload | undefined> {
  return client.get(pathOf(kind, namespace, name), { signal });
}

/** Kubernetes' time of a change moves with a mere label, and is lacking for some changes. The first one seen stands. */
function withFirstTimes(due: Due | undefined, before: Due | undefined, now: number): Due | undefined {
  const changes = due?.changes.map((change) => {
    const known = before?.changes.find(({ id, digest }) => id === change.id && digest === change.digest);
    const unseenAt = before ? now : due.since;
    return {
      ...change,

      seenAt: Math.min(known?.seenAt ?? change.at ?? unseenAt, now),
    };
  });
  return due && changes && { ...due, changes };
}

async function surroundingsOf(
  context: WriteContext,
  due: Due,
  view: ReturnType<View>,
  options: ReadingOptions,
): Promise<Surroundings> {
  const { reader, helmWaitMs } = options;
  const named = context.settings.after.value.length > 0 ? namedInAfter(view.peer, view.peers()) : [];
  const ahead = await Promise.all(
    named.map(async (peer) => ({ ...peer, object: await fetchWorkload(peer, options) })),
  );
  const [deployment, busy, budget] = await Promise.all([
    deploymentsAhead(context.object, idsOf(due), reader),
    busyAmong(ahead, { since: due.since, notBefore: context.now - helmWaitMs }, reader),
    strictBudget(context, view.peer, reader),
  ]);
  return { deployment, busy, budget };
}
