// What a command can find out about one workload's sources, with the rights of its user. It stands in for the
// controller's reading and memory, so that the same assessment can be made.
import type { Memory, Reading, Snapshot } from '../../assess/snapshot.ts';
import { deploymentsAhead } from '../../deployers/waits.ts';
import type { WriteContext } from '../../engine/write-context.ts';
import { anyStartedIn } from '../../features/checksum/pod-starts.ts';
import { idsOf, type Due } from '../../model/change.ts';
import type { Decision } from '../../model/decision.ts';
import { keyWithId } from '../../model/digest.ts';
import type { Metadata, Pod, Workload } from '../../model/objects.ts';
import { MANUAL_CLAUSES } from '../../model/progress.ts';
import { readSettings } from '../../model/settings.ts';
import { parseSourceId, selector } from '../../model/source.ts';
import { readState, stateWrittenAt } from '../../model/state.ts';
import { stampOf } from '../../model/template.ts';
import { askWebhook, visit, type LiveNamespace } from '../live-namespace.ts';
import { ifDenied } from '../serving.ts';
import type { Listing, Published } from './snapshot.ts';
import { dataWrittenAt } from './written-after-start.ts';

export interface Evidence extends Pick<Snapshot, 'reading' | 'reported' | 'writes' | 'failure'> {
  memory: Memory;
  /** Its sources were compared with its state just now, here or by the webhook. */
  compared?: { decision?: Decision };
}

export interface Inquiry {
  place: LiveNamespace;
  listing: Listing;
  /** When the sources are compared. That takes a request for each. */
  compare: 'always' | 'in doubt' | 'never';
}

/** A change this recent is on its way through a controller that works. */
const JUST_NOW_MS = 15_000;

export async function evidenceOn(
  context: WriteContext,
  stored: Workload,
  pods: Pod[],
  inquiry: Inquiry,
): Promise<Evidence> {
  const { place, listing, compare } = inquiry;
  const { object, storedState: state, leftAlone, now } = context;
  const writtenAt = writeTimes(context, listing.sources);
  if (place.serving.inactive || leftAlone)
    return { memory: {}, writes: { pods, writtenAt, knownSince: Infinity, unconfirmed: [] } };

  const published = publishedWait(context, listing);
  const stateAt = stateWrittenAt(object, state);
  const writtenSince = (time: number): string[] =>
    [...writtenAt]
      .filter(([id, at]) => at > time && at + 1000 > listing.checkedAt && state.sources?.[id])
      .map(([id]) => id);
  // A write in the state's own second may have come after it, which matters until the controller has looked.
  const suspects = writtenSince(now - stateAt < JUST_NOW_MS ? stateAt - 1000 : stateAt);
  const inDoubt = Boolean(published) !== Boolean(state.pending) || (suspects.length > 0 && !published);
  const found =
    compare === 'always' || (compare === 'in doubt' && inDoubt)
      ? await compared(context, stored, place)
      : undefined;

  const followed = [...writtenAt].filter(([id]) => !state.sources || id in state.sources);
  // Pods that were adopted carry no stamp. The first release did not note when that was.
  const knownSince = state.sources
    ? (found?.adopted ?? state.adopted ?? (stampOf(object) || state.rolled ? 0 : Infinity))
    : Infinity;
  const writes = {
    pods,
    writtenAt: new Map(followed),
    knownSince,
    unconfirmed: found ? [] : writtenSince(stateAt),
  };
  if (published?.reason === 'audit') {
    const sources = published.sources.filter((id) =>
      anyStartedIn(pods, id, { from: 0, to: published.since }),
    );
    const withheld =
      sources.length > 0 ? { sources, since: published.since, text: published.message } : undefined;
    return { memory: {}, writes, compared: found, reading: { withheld } };
  }

  const changed = found?.changed ?? state.pending?.sources ?? published?.sources ?? [];
  const lastWrite = Math.max(0, ...writtenAt.values());
  const since = state.pending?.since ?? published?.since ?? lastWrite;
  const due = found?.decision ? found.decision.due : hearsay(changed, since);
  if (!due) return { memory: {}, writes, compared: found };
  const reading: Reading = {
    due,
    missing: found?.decision?.reasons.flatMap((reason) =>
      reason.code === 'source-missing' ? reason.missing : [],
    ),
    surroundings: published
      ? {}
      : { deployment: await deploymentsAhead(object, changed, place.facts).catch(ifDenied) },
  };
  const waiting = { reason: 'settling', message: '', ...published, sources: idsOf(due), since };
  return {
    writes,
    reading,
    compared: found,
    reported: published,
    memory: { waiting, edits: { first: 0, last: 0, config: due.config } },
    failure:
      now - Math.max(stateAt, since, lastWrite) < JUST_NOW_MS ? undefined : 'Evenkeel has not acted on it',
  };
}

/** Without the details of a change, nobody can say that it waits for approval or for the canary. */
function hearsay(changed: string[], since: number): Due | undefined {
  return changed.length > 0
    ? { config: '', changes: changed.map((id) => ({ id })), since, approved: true }
    : undefined;
}

/** Unless something that ends it has happened since. Pods that their own strategy leaves behind are judged afresh. */
function publishedWait({ object, storedState }: WriteContext, { waits }: Listing): Published | undefined {
  const { rolled, dismissed, approved } = storedState;
  const wait = waits.get(object.metadata.uid);
  if (!wait || wait.reason in MANUAL_CLAUSES) return undefined;
  const isOver =
    [rolled?.at, dismissed?.at].some((time) => Date.parse(time ?? '') > wait.seen) ||
    (approved !== undefined &&
      ['approval', 'canary', 'undone'].includes(wait.reason) &&
      stateWrittenAt(object, storedState) > wait.seen);
  return isOver ? undefined : wait;
}

/** With the digest key it compares here. Without, it asks the webhook in a dry run, if the user may patch the workload. */
async function compared(
  { kind, storedState, settings }: WriteContext,
  stored: Workload,
  place: LiveNamespace,
): Promise<{ changed: string[]; adopted?: number; decision?: Decision } | undefined> {
  const { key } = place.serving;
  if (storedState.key === undefined) return undefined;
  const decision =
    key && keyWithId(key, storedState.key) ? await visit(place, stored).catch(ifDenied) : undefined;
  if (decision)
    return { changed: decision.changed, adopted: readState(decision.object).state.adopted, decision };
  const answer = settings.mode.value === 'enforce' ? await askWebhook(place.client, stored, kind) : undefined;
  return (
    answer && { changed: [...new Set([...answer.sources, ...answer.keptBack])], adopted: answer.adopted }
  );
}

function writeTimes({ following }: WriteContext, heads: Map<string, Metadata>): Map<string, number> {
  const names = following.patterns.kinds.length > 0 ? [...heads.keys()].map(parseSourceId) : [];
  const times = new Map<string, number>();
  for (const { id, selection } of following.uses(names)) {
    const metadata = heads.get(id);
    if (!selection || !metadata || readSettings(metadata, 'object', id).settings.ignore?.value) continue;
    times.set(id, dataWrittenAt(metadata, selector(selection)));
  }
  return times;
}
