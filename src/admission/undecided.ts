// A write that cannot be decided in time keeps what needs no read: the stamp, the state, and the values that are
// already held. Without them, a replace or a second apply of the same release would restart every pod.
import { handlingOf } from '../engine/handling.ts';
import type { Request } from '../engine/request.ts';
import { contextOf, type WriteContext } from '../engine/write-context.ts';
import { editsBetween, type Edit } from '../model/edits.ts';
import { PREFIX, STATE } from '../model/names.ts';
import type { Workload } from '../model/objects.ts';
import { readState, withState } from '../model/state.ts';
import { TEMPLATE_MAPS, templateChanges, valueIn, withTemplate } from '../model/template.ts';
import { denormalise } from '../workloads/normal-form.ts';

export function editsWithoutDecision(request: Request): Edit[] {
  const context = contextOf(request, { metadata: { name: request.namespace } });
  const { object, oldObject: live, kind } = context;
  if (!live || request.caller !== 'write') return [];
  // The API server is calling for the second time, and the first call was decided.
  const { basis } = readState(object).state;
  if (basis !== undefined && basis === live.metadata.resourceVersion) return [];

  const stamped = handlingOf(kind).undecided(context, live);
  const keepsPods = asksOnlyForHeld(context, live, stamped);
  // The stored state describes the live pods. An undo brings the state of the revision that it returns to.
  const [stored, sent] = [live, object].map(({ metadata }) => metadata.annotations?.[STATE]);
  const kept = keepsPods
    ? withState(withTemplate(stamped, live.spec.template), stored ?? sent)
    : withState(stamped, sent ?? stored);
  return editsBetween(request.object, denormalise(kind, kept, request.object));
}

function asksOnlyForHeld({ storedState }: WriteContext, live: Workload, next: Workload): boolean {
  const changes = templateChanges(live, next);
  // A writer who changes a setting may mean to end the hold.
  const held = settingsOf(live) === settingsOf(next) ? storedState.held : undefined;
  return (
    changes.fields.length === 0 &&
    TEMPLATE_MAPS.every((map) => changes[map].every((name) => held?.[map][name] === valueIn(next, map, name)))
  );
}

function settingsOf({ metadata }: Workload): string {
  return Object.entries(metadata.annotations ?? {})
    .filter(([name]) => name.startsWith(PREFIX) && name !== STATE)
    .map((setting) => setting.join('='))
    .toSorted()
    .join('\n');
}
