// From a stored workload to what the gates ask about it. The controller, the webhook and the commands all go this way.
import { newerThanEarlier } from '../features/going-back/revisions.ts';
import type { WorkloadFacts } from '../gates/peer.ts';
import { pinnedIn, pinsAnything } from '../model/pins.ts';
import { leftBehind } from '../model/rollout-messages.ts';
import { stampOf } from '../model/template.ts';
import type { WriteContext } from './write-context.ts';

export function workloadFacts(context: WriteContext): WorkloadFacts {
  const { kind, object, namespace, title, settings, leftAlone, following, storedState, restartsOnly } =
    context;
  const { name = '', uid, generation = 0, creationTimestamp = '' } = object.metadata;
  const progress = kind.progress(object);
  const loan = kind.templateFrom?.(object);
  const held = Object.keys({ ...storedState.held?.labels, ...storedState.held?.annotations });
  return {
    kind,
    namespace,
    name,
    title,
    uid,
    generation,
    createdAt: Date.parse(creationTimestamp) || 0,
    settings,
    leftAlone,
    follows: leftAlone ? [] : following.uses().flatMap(({ id, selection }) => (selection ? [id] : [])),
    progress,
    replacement: kind.replacement?.(object, restartsOnly),
    hasReadinessProbe: object.spec.template.spec.containers.some(({ readinessProbe }) => readinessProbe),
    selector: object.spec.selector,
    stamp: stampOf(object),
    loan: loan && { lender: loan.lender, generation: loan.generation, restartsOnly },
    rolled: storedState.rolled,
    newSources: storedState.earlier && newerThanEarlier(storedState),
    pending: storedState.pending,
    dismissedPasswords: storedState.dismissed?.passwords,
    pinned: pinsAnything(settings) ? pinnedIn(storedState) : undefined,
    undone: storedState.undone,
    held: held.length > 0 ? held : undefined,
    leftBehind: leftBehind(title, progress, storedState),
  };
}
