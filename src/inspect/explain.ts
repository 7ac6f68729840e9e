// All that is known about one workload: what it consumes, why it last restarted, and what it waits for.
import type { CoreV1Event } from '@kubernetes/client-node';
import type { Assessment } from '../assess/snapshot.ts';
import { contextOf, type WriteContext } from '../engine/write-context.ts';
import { reloadingOf } from '../features/checksum/reloading.ts';
import { pathOf, RESOURCES } from '../kube/resources.ts';
import type { FactReader } from '../model/facts.ts';
import { listed } from '../model/messages.ts';
import { STATE } from '../model/names.ts';
import type { Workload } from '../model/objects.ts';
import { SETTINGS, type Origin, type SettingKey, type Settings } from '../model/settings.ts';
import { parseSourceId } from '../model/source.ts';
import type { WorkloadState } from '../model/states.ts';
import { takesChanges } from '../workloads/index.ts';
import type { WorkloadKind } from '../workloads/kind.ts';
import { visit, type LiveNamespace } from './live-namespace.ts';
import { ifDenied } from './serving.ts';
import { assessAll, type Assessed } from './status/status.ts';

export interface Consumed {
  source: string;
  /** Just these keys, or all but these. */
  keys?: string[];
  except?: string[];
  required: boolean;
  /** `followed` is for a source that could not be compared. */
  status: 'current' | 'changed' | 'missing' | 'followed' | 'not followed';
  /** The keys that need no restart, and why. */
  reload?: Pick<Consumed, 'keys' | 'except'> & { because: string };
}

/** As JSON it is this very shape. */
export interface Explanation {
  kind: string;
  namespace: string;
  name: string;
  /** As in `status`. Unset for a Job, and for a user who may not list pods. */
  state?: WorkloadState;
  reason?: string;
  leftAlone?: string;
  consumes: Consumed[];
  lastRollout?: { at: string; by: 'controller' | 'write'; sources: string[]; fields: string[] };
  /** What the chart asked for. Null where it asked for a removal. */
  held: Record<string, string | null>;
  reasons: string[];
  events: { at: string; type: string; reason: string; message: string }[];
  settings: {
    name: string;
    value: Settings[keyof Settings]['value'];
    origin: Origin;
    unreadable?: boolean;
  }[];
}

const EVENTS_SHOWN = 5;
/** The assessment has the real reason for a wait. */
const SAID_BY_STATUS = ['config-changed', 'config-stale', 'source-missing'];
const CANNOT_COMPARE =
  'cannot tell whether its config has changed beyond what Evenkeel has reported: ' +
  'that takes the digest key, or the right to patch the workload and a webhook that answers';

export async function explainWorkload(
  place: LiveNamespace,
  kind: WorkloadKind,
  live: Workload,
): Promise<Explanation> {
  const { client, installation, key, serving } = place;
  const { namespace = '', name = '', uid } = live.metadata;
  const request = { namespace, kind, object: live, oldObject: live, installation, key, now: 0 };
  const context = contextOf({ ...request, caller: 'controller' }, place.object);
  const { storedState: state, stateProblem: problem } = context;
  const notActing = serving.inactive ?? context.leftAlone;

  // Somebody who may not read Secrets or pods still gets all the rest.
  const focus = ({ object }: WriteContext): boolean => object.metadata.uid === uid;
  const all = takesChanges(kind) ? await assessAll(client, { namespace, focus }).catch(ifDenied) : undefined;
  const assessed = all?.assessed.find((each) => focus(each.context));
  const status = assessed?.assessment;
  // A Job's pods are never replaced, so its sources are not compared, and it takes no key to decide on it.
  const needsNoKey = !notActing && (!takesChanges(kind) || state.key === undefined);
  const decision = needsNoKey ? await visit(place, live).catch(ifDenied) : assessed?.compared?.decision;
  const said = decision?.reasons.filter(({ code }) => !SAID_BY_STATUS.includes(code)).map(({ text }) => text);
  const { at = '', by = 'write', sources = [], fields = [] } = state.rolled ?? {};
  return {
    kind: kind.id,
    namespace,
    name,
    state: status?.state,
    reason: status?.reason,
    leftAlone: notActing,
    consumes: await consumed(
      place.facts,
      context,
      assessed,
      !notActing && (decision ?? assessed?.compared) !== undefined,
    ),
    lastRollout: state.rolled && { at, by, sources, fields },
    held: { ...state.held?.labels, ...state.held?.annotations },
    reasons: [
      ...new Set([
        ...(status ? messagesOf(status) : pendingIn(context)),
        ...(said ?? context.problems),
        ...(notActing || decision || assessed?.compared || !takesChanges(kind) ? [] : [CANNOT_COMPARE]),
        ...editsOfOurs(context),
        ...(problem && !decision ? [`its annotation ${STATE} ${problem}`] : []),
      ]),
    ],
    events: (await eventsOf(place, live).catch(ifDenied)) ?? [],
    settings: Object.entries(SETTINGS).map(([setting, { name: annotation }]) => ({
      name: annotation,
      ...context.settings[setting as SettingKey],
    })),
  };
}

/** What is held, and why it is left alone, have places of their own. */
function messagesOf({ state, message, waiting }: Assessment): string[] {
  return state === 'held' || state === 'ignored' ? [] : [message, waiting?.message ?? ''].filter(Boolean);
}

function pendingIn({ title, storedState: { pending } }: WriteContext): string[] {
  return pending
    ? [`${title} not restarted yet: ${listed(pending.sources)} changed. Its Events say why`]
    : [];
}

function consumed(
  facts: FactReader,
  { following, storedState, namespace }: WriteContext,
  assessed: Assessed | undefined,
  wasCompared: boolean,
): Promise<Consumed[]> {
  const { waiting, sources = [] } = assessed?.assessment ?? {};
  const known = storedState.sources ?? {};
  return Promise.all(
    following
      .uses(Object.keys(known).map(parseSourceId))
      .map(async ({ id, ref, selection, need, inPlace }) => {
        const read = await facts.source(namespace, ref).then((found) => ({ found }), ifDenied);
        const reloading = reloadingOf(inPlace, read?.found);
        let status: Consumed['status'] = wasCompared ? 'current' : 'followed';
        if ((waiting ?? storedState.pending)?.sources.includes(id)) status = 'changed';
        else if (read && !read.found) status = 'missing';
        else if (!selection || !Object.hasOwn(known, id)) status = 'not followed';
        else if (sources.includes(id)) status = 'followed';
        const reload = reloading && { ...reloading.keys, because: reloading.because };
        return { source: id, ...selection, required: need === 'required', status, reload };
      }),
  );
}

function editsOfOurs({ storedState: state }: WriteContext): string[] {
  const { skipped, pull, ttl, approved, dismissed } = state;
  const nodes = pull?.nodes.length === 0 ? 'no node' : pull?.nodes.join(', ');
  return [
    ...(skipped
      ? [`it was skipped, and completed with no pod, because of the record ${skipped.record}`]
      : []),
    ...(pull ? [`it pulls on ${nodes}, since the rest have its images`] : []),
    ...(approved ? [`${approved.by} has approved the change that waits`] : []),
    ...(dismissed
      ? [`${dismissed.by} dismissed the change to ${listed(dismissed.sources)} at ${dismissed.at}`]
      : []),
    ...(ttl === undefined ? [] : [`its TTL of ${ttl}s was set by Evenkeel`]),
  ];
}

async function eventsOf({ client }: LiveNamespace, { metadata }: Workload): Promise<Explanation['events']> {
  const query = { fieldSelector: `involvedObject.uid=${metadata.uid}` };
  const events = await client.list<CoreV1Event>(pathOf(RESOURCES.Event, metadata.namespace), { query });
  return events
    .filter(({ source, reportingComponent }) =>
      (reportingComponent || source?.component)?.includes('evenkeel'),
    )
    .map(({ lastTimestamp, eventTime, type = '', reason = '', message = '' }) => ({
      at: String(lastTimestamp ?? eventTime),
      type,
      reason,
      message,
    }))
    .sort((a, b) => a.at.localeCompare(b.at))
    .slice(-EVENTS_SHOWN);
}
