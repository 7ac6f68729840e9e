// What an Application's status says about its syncs.
import type { Strings } from '../../model/objects.ts';
import type { CatchingUp, Deployed, ForeignWrite, Release, SourceHead } from '../../model/release.ts';
import { RECHECK_MS, timeOf } from '../polled.ts';
import { unprovenSince } from '../unproven.ts';
import { isEntryOf, type Application, type OperationState } from './application.ts';
import { isArgoManager, writtenFor } from './marks.ts';

/** Under each of these, a sync leaves a field that Argo CD ignores as it is, and so would never send a new checksum. */
const KEEP_IGNORED_FIELDS = ['RespectIgnoreDifferences=true', 'ApplyOutOfSyncOnly=true'];

/** Self-heal is a sync too: one that Argo CD starts for just the objects that have drifted. */
function isSelfHeal({ operation: { initiatedBy, sync } = {} }: OperationState): boolean {
  return Boolean(sync?.autoHealAttemptsCount) || Boolean(initiatedBy?.automated && sync?.resources?.length);
}

/** The status is compared anew after each sync. Until then it may still describe the commit before. */
function isSyncedAndHealthy({ status }: Application): boolean {
  const fresh = timeOf(status?.reconciledAt) >= timeOf(status?.operationState?.finishedAt);
  return fresh && status?.sync?.status === 'Synced' && status.health?.status === 'Healthy';
}

function titleOf({ metadata }: Application): string {
  return `the Argo CD Application ${metadata.name}`;
}

function lastSyncOf({ status }: Application): OperationState {
  const { operationState = {} } = status ?? {};
  return operationState.operation?.sync?.dryRun ? {} : operationState;
}

function revisionsOf({ spec, status }: Application): Strings {
  const revisions = status?.sync?.revisions ?? [status?.sync?.revision];
  const entries = (spec?.sources ?? [spec?.source]).flatMap((source, index): [string, string][] => {
    const revision = revisions[index];
    const { repoURL = '', targetRevision, chart } = source ?? {};
    const repository = `${repoURL.replace(/(?:\.git)?\/?$/, '')}#${targetRevision || 'HEAD'}`;
    return revision && !chart ? [[repository, revision]] : [];
  });
  return Object.fromEntries(entries);
}

/** Each new sync erases the result of the one before. One that failed part of the way leaves objects OutOfSync. */
function unprovenIn(application: Application): number {
  const { phase, startedAt, finishedAt } = lastSyncOf(application);
  const ends = application.status?.history?.map(({ deployedAt }) => timeOf(deployedAt)) ?? [];
  if (phase === 'Succeeded') ends.push(timeOf(finishedAt));
  return unprovenSince(application, {
    succeededAt: ends.length > 0 ? Math.max(...ends) : undefined,
    triedAt: phase === 'Succeeded' ? undefined : timeOf(startedAt) || undefined,
    mayHaveFailedBefore: application.status?.sync?.status === 'OutOfSync',
  });
}

/** Each Application looks at its repository by itself, every three minutes unless a webhook tells it to. */
function catchingUpOf(
  application: Application,
  workload: Deployed,
  { at, revisions }: ForeignWrite,
): CatchingUp {
  const { resources = [], reconciledAt } = application.status ?? {};
  const { phase, retryCount, finishedAt } = lastSyncOf(application);
  const hasNotLooked =
    timeOf(reconciledAt) <= at &&
    Object.entries(revisionsOf(application)).some(([name, own]) => (revisions[name] ?? own) !== own);
  const isOutOfSync = resources.some((entry) => isEntryOf(entry, workload) && entry.status === 'OutOfSync');
  const isRetrying = phase === 'Running' && Boolean(retryCount);
  const hasFailed = isRetrying || ((phase === 'Failed' || phase === 'Error') && timeOf(finishedAt) >= at);
  const counts = hasFailed && unprovenIn(application) <= at && !isSyncedAndHealthy(application);
  return {
    pending: hasNotLooked || (isOutOfSync && !counts),
    failure: counts ? `${titleOf(application)} has failed to sync since that was written` : undefined,
  };
}

export function releaseFromApplication(
  instance: string,
  application: Application,
  workload: Deployed,
): Release {
  const sync = lastSyncOf(application);
  const title = titleOf(application);
  const startedAt = timeOf(sync.startedAt) || Infinity;
  const unproven = unprovenIn(application);
  const isRunning = sync.phase === 'Running' || sync.phase === 'Terminating';
  const retries = Boolean(sync.retryCount);
  // Argo CD applied this workload and then failed on its health. After a refused write it has its old image.
  const failedOnWorkload = sync.syncResult?.resources?.some(
    (entry) => isEntryOf(entry, workload) && entry.hookPhase === 'Failed' && entry.status === 'Synced',
  );
  const options = [application.spec?.syncPolicy?.syncOptions, sync.operation?.sync?.syncOptions].flat();
  const keeping = KEEP_IGNORED_FIELDS.find((option) => options.includes(option));

  const writtenAt = ({ kind, metadata }: SourceHead): number => writtenFor(instance, kind, metadata) ?? -1;
  const isFromFirstTry = (source: SourceHead): boolean => !retries && writtenAt(source) >= startedAt;
  const hasFailed = (source: SourceHead): boolean => {
    if (writtenAt(source) < unproven || sync.phase === 'Succeeded' || failedOnWorkload) return false;
    return isRunning ? !isFromFirstTry(source) : !isSyncedAndHealthy(application);
  };

  return {
    title,
    recheckMs: isRunning ? RECHECK_MS.running : RECHECK_MS.failed,
    revisions: revisionsOf(application),
    holdsNothing: keeping && `${title} sets ${keeping}, and so would never update a held value`,
    running:
      isRunning && !failedOnWorkload
        ? {
            since: timeOf(sync.startedAt),
            retries,
            makesWrite: (manager) => isArgoManager(manager) && !isSelfHeal(sync),
            changed: (source) => Promise.resolve(isFromFirstTry(source)),
          }
        : undefined,
    wrote: (source) => writtenAt(source) >= 0,
    failureBehind: (source) =>
      Promise.resolve(hasFailed(source) ? `a sync of ${title} wrote it and then failed` : undefined),
    catchingUp: (write) => Promise.resolve(catchingUpOf(application, workload, write)),
  };
}
