// Whose deployment a change waits for: that of the workload, and that of each release which wrote one of the
// changed sources. A migration often comes with the config, in a release ahead of the one that has the image.
import type { Metadata } from '../model/objects.ts';
import type { Deployed, Release, SourceHead } from '../model/release.ts';
import { lastDataWrite, parseSourceId, sourceId, type SourceRef } from '../model/source.ts';
import { deployerOf, writerOf } from './index.ts';
import { RECHECK_MS } from './polled.ts';

export interface DeploymentsAhead {
  /** The release whose deployment began last, or else the first that has anything to say. */
  title: string;
  runningSince?: number;
  /** A deployment that cannot be seen may be running until then. */
  mayRunUntil?: number;
  /** The changed sources that must not reach the old image. */
  failures: { source: string; because: string }[];
  recheckMs?: number;
}

interface ReleaseReader {
  release(object: Deployed): Promise<Release | undefined>;
  sourceMetadata(namespace: string, ref: SourceRef): Promise<Metadata | undefined>;
}

/** What one release has to say about one source. */
interface Finding extends Omit<DeploymentsAhead, 'failures'> {
  failure?: DeploymentsAhead['failures'][number];
}

/** `changed` are source ids. Undefined where no release has to do with the workload or with any of them. */
export async function deploymentsAhead(
  workload: Deployed,
  changed: string[],
  reader: ReleaseReader,
): Promise<DeploymentsAhead | undefined> {
  const own = await reader.release(workload);
  const findings = own ? [underWay(own)] : [];
  for (const ref of changed.map(parseSourceId)) {
    const metadata = await reader.sourceMetadata(workload.metadata.namespace ?? '', ref);
    if (metadata) findings.push(...(await findingsAbout({ ...ref, metadata }, own, reader)));
  }
  const running = findings.filter(({ runningSince }) => runningSince !== undefined);
  const [latest = findings[0]] = running.sort((a, b) => (b.runningSince ?? 0) - (a.runningSince ?? 0));
  if (!latest) return undefined;
  const rechecks = findings.flatMap(({ recheckMs }) => recheckMs ?? []);
  return {
    title: latest.title,
    runningSince: latest.runningSince,
    mayRunUntil: Math.max(...findings.map(({ mayRunUntil = -Infinity }) => mayRunUntil)),
    failures: findings.flatMap(({ failure }) => failure ?? []),
    recheckMs: rechecks.length > 0 ? Math.min(...rechecks) : undefined,
  };
}

async function findingsAbout(
  source: SourceHead,
  own: Release | undefined,
  reader: ReleaseReader,
): Promise<Finding[]> {
  const { at = 0, managers } = lastDataWrite(source.metadata);
  const isDeployed = managers.some((manager) => writerOf(manager, source.metadata) === 'deployer');
  const isOthers = isDeployed && !own?.wrote?.(source) && deployerOf(source.metadata) !== undefined;
  const writer = isOthers ? await reader.release({ apiVersion: 'v1', ...source }) : undefined;
  if (!writer?.wrote?.(source)) return own ? [await verdictOf(own, source)] : [];

  // No watch of the workload's namespace need report on that release.
  const recheckMs = writer.recheckMs ?? (writer.running ? RECHECK_MS.running : RECHECK_MS.failed);
  const written = { ...(await verdictOf(writer, source)), ...underWay(writer), recheckMs };
  if (!own?.catchingUp || written.failure) return [written];

  const { pending, failure } = await own.catchingUp({ at, revisions: writer.revisions ?? {} });
  return [
    written,
    {
      title: own.title,
      runningSince: pending ? at : undefined,
      failure: failure ? { source: sourceId(source), because: failure } : undefined,
      recheckMs: pending ? RECHECK_MS.running : undefined,
    },
  ];
}

/** Retries can follow each other for days. What they must not let through is held back as a failure. */
function underWay({ title, running, recheckMs }: Release): Finding {
  return { title, recheckMs, runningSince: running?.retries ? undefined : running?.since };
}

async function verdictOf(release: Release, source: SourceHead): Promise<Finding> {
  const because = await release.failureBehind(source);
  return {
    title: release.title,
    mayRunUntil: release.mayRunUntil?.(source),
    failure: because ? { source: sourceId(source), because } : undefined,
  };
}
