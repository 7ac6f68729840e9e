import { isHook } from '../deployers/index.ts';
import { unread, type Observed } from '../features/checksum/observe.ts';
import { firstStamp } from '../features/checksum/stamp.ts';
import { isWaitedFor } from '../features/jobs/outlast-wait.ts';
import { runOnceOf, yieldsToReaders, type RunFacts } from '../features/jobs/run-once.ts';
import { isShortTtl, ttlFor } from '../features/jobs/ttl.ts';
import { awaitedDaemonSet } from '../features/pre-pull/awaiter.ts';
import { awaiterOf, initAccountsOf, type Awaiter } from '../model/awaited-jobs.ts';
import type { FactReader } from '../model/facts.ts';
import type { KubeObject } from '../model/objects.ts';
import type { Release } from '../model/release.ts';
import { isReadable } from '../sources/index.ts';
import { ttlCaseOf } from './decide-job.ts';
import type { Facts } from './facts.ts';
import { recordOf, storedPrePuller } from './gather-records.ts';
import { readSources } from './gather-sources.ts';
import { comparisonFor } from './outcome.ts';
import { inItsNamespace, type WriteContext } from './write-context.ts';

export async function gatherForJob(
  context: WriteContext,
  namespace: KubeObject,
  reader: FactReader,
): Promise<Facts> {
  const { object, oldObject, settings, caller, storedState, now } = context;
  const runsOnce = runOnceOf(object, settings) !== 'false';
  // A stored Job's template cannot change, so an UPDATE reads no source.
  const [sources, run, prePuller] = oldObject
    ? [
        context.following
          .uses()
          .filter(({ ref }) => !isReadable(ref.kind, reader.readsSecrets))
          .map(unread),
      ]
    : await Promise.all([
        readSources(context, reader, []),
        runsOnce ? runFacts(context, reader) : undefined,
        storedPrePuller(awaitedDaemonSet(object), context, namespace, reader),
      ]);

  if (run) run.earlierStamps = await earlierStamps(context, reader, sources, run.record.value?.stamp);
  const maySkip = run?.record.value !== undefined || prePuller !== undefined;
  // Otherwise the controller takes the TTL back in good time, which spares each new Job a list of workloads.
  // An update must not give back a TTL that it has taken.
  const wouldInherit = inheritsTtl(context);
  const looksForAwaiters =
    maySkip ||
    caller !== 'write' ||
    isShortTtl(settings.jobTtl) ||
    (wouldInherit && oldObject !== undefined && storedState.ttl === undefined);
  const needsManifest = runsOnce && !isHook(object.metadata);
  const hasTtl = object.spec.ttlSecondsAfterFinished !== undefined;
  // A Job that waits for a rejected pre-puller would never end if its review ran out of time.
  const release =
    run?.record.value !== undefined || needsManifest || (hasTtl && (maySkip || storedState.skipped))
      ? await reader.release(inItsNamespace(context))
      : undefined;
  const [declared, awaiters] = await Promise.all([
    needsManifest ? manifestOf(release) : undefined,
    looksForAwaiters ? awaitersOf(context, reader, release) : undefined,
  ]);
  const awaitedBy = awaiters && (awaiterOf(object, awaiters) ?? null);
  const asksRbac = !awaitedBy && (wouldInherit || (maySkip && yieldsToReaders(settings)));
  const accounts = initAccountsOf(object, (asksRbac && awaiters) || []);
  const job = {
    readableBy: await readerAmong(accounts, context, reader),
    hasInitAccounts: accounts.size > 0,
    waitedFor: isWaitedFor({ job: object, release, readsSecrets: reader.readsSecrets, now }),
  };
  return { sources, run, prePuller, declared, awaitedBy, job };
}

function inheritsTtl(context: WriteContext): boolean {
  return context.settings.jobTtl.origin !== 'object' && ttlFor(ttlCaseOf(context)).ttl !== undefined;
}

async function readerAmong(
  accounts: Map<string, string>,
  { namespace, object }: WriteContext,
  reader: FactReader,
): Promise<string | undefined> {
  const answers = await Promise.all(
    [...accounts.keys()].map(async (account) =>
      reader.mayReadJob?.(namespace, account, object.metadata.name),
    ),
  );
  return [...accounts.values()][answers.indexOf(true)];
}

async function runFacts(context: WriteContext, reader: FactReader): Promise<RunFacts> {
  const record = await recordOf('Job', context, reader);
  const origins = record.value?.releases ?? [];
  return {
    record,
    fates: await Promise.all(origins.map((origin) => reader.fate(origin, context.namespace))),
  };
}

/** After a failed deployment, the last one that succeeded is the best guess at the next. */
async function manifestOf(release: Release | undefined): Promise<Facts['declared']> {
  return (await release?.stored?.declared()) ?? release?.stored?.deployed?.();
}

/** The record may be from before the digest key was replaced. */
async function earlierStamps(
  context: WriteContext,
  reader: FactReader,
  sources: Observed[],
  recorded?: string,
): Promise<RunFacts['earlierStamps']> {
  if (recorded === undefined || recorded === firstStamp(comparisonFor(context, sources), context.key))
    return [];
  return Promise.all(
    context.key.retired.map(async (key) =>
      firstStamp(comparisonFor({ ...context, key }, await readSources({ ...context, key }, reader, [])), key),
    ),
  );
}

/** A hook runs before its release's workloads are written, so the manifests are asked too. */
async function awaitersOf(
  { namespace }: WriteContext,
  reader: FactReader,
  release?: Release,
): Promise<Awaiter[]> {
  const [live = [], declared = []] = await Promise.all([
    reader.awaiters?.(namespace),
    release?.stored?.workloads(),
  ]);
  return [...live, ...[...declared].map(([title, { awaits }]) => ({ title, awaits }))];
}
