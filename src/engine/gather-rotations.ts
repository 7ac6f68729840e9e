// Which objects of a CSI volume have been rotated under the workload's running pods.
import { mayBeNoise } from '../features/chart-noise/noise.ts';
import { referencesOf } from '../features/checksum/references.ts';
import type { Use } from '../features/checksum/uses.ts';
import type { FactReader } from '../model/facts.ts';
import { STAMP } from '../model/names.ts';
import { managersAt, type KubeObject, type Pod } from '../model/objects.ts';
import { selector, sourceId } from '../model/source.ts';
import { stampOf } from '../model/template.ts';
import { sourceTypeNamed } from '../sources/index.ts';
import { podUidOf, rotatedObjects, type PodStatusReport } from '../model/pod-versions.ts';
import { currentPods } from './gather-revisions.ts';
import { restartsSince } from './restart-only.ts';
import type { WriteContext } from './write-context.ts';

type Report = KubeObject & PodStatusReport;

/** Their keys. Undefined for a source of another kind. */
export async function rotatedKeys(
  context: WriteContext,
  reader: FactReader,
  { id, ref, selection }: Use,
): Promise<string[] | undefined> {
  const { reportedBy } = sourceTypeNamed(ref.kind) ?? {};
  const { oldObject: live, namespace } = context;
  if (!reportedBy) return undefined;
  if (!live || !selection) return [];
  const isFollowed = selector(selection);
  const keysOf = (report: Report): string[] => rotatedObjects(report).map(keyOf).filter(isFollowed);
  const { at = '', sources = [] } = context.storedState.dismissed ?? {};
  const isDismissed = (report: Report): boolean =>
    sources.includes(id) && writtenAt(report) + 1000 <= Date.parse(at);
  const rotated = ((await reader.list?.<Report>(reportedBy, namespace)) ?? []).filter(
    (report) =>
      report.status?.secretProviderClassName === ref.name &&
      keysOf(report).length > 0 &&
      !isDismissed(report),
  );
  if (rotated.length === 0) return [];

  const pods = await stayingPods(context, reader);
  const isMounted = referencesOf(live.spec.template.spec).some((reference) => sourceId(reference) === id);
  // A class that is only watched has reports of other pods alone, and outdates the pods that are older than those.
  const outdates = isMounted ? isAbout : isNewerThan;
  const counted = rotated.filter((report) => pods.some((pod) => outdates(report, pod)));
  return [...new Set(counted.flatMap(keysOf))].sort();
}

/** The last part of an object's id. Google's ids end in the version that is followed, such as `versions/latest`. */
function keyOf(id: string): string {
  const name = id.replace(/^(projects\/.+)\/versions\/[^/]+$/, '$1');
  return name.slice(name.lastIndexOf('/') + 1);
}

function isAbout(report: Report, { metadata }: Pod): boolean {
  return report.status?.podName === metadata.name && (podUidOf(report) ?? metadata.uid) === metadata.uid;
}

function isNewerThan(report: Report, pod: Pod): boolean {
  return writtenAt(report) >= Date.parse(pod.metadata.creationTimestamp ?? '');
}

function writtenAt({ metadata }: Report): number {
  return Math.max(...managersAt(metadata, 'status').map(({ time = '' }) => Date.parse(time)));
}

/** Those that no restart has been started for. */
async function stayingPods(context: WriteContext, reader: FactReader): Promise<Pod[]> {
  const { kind, oldObject: live = context.object } = context;
  const labels = Object.entries(live.spec.template.metadata?.labels ?? {});
  // A kind from `workloadKinds` need not have a selector.
  const matchLabels = Object.fromEntries(labels.filter(([name]) => !mayBeNoise('labels', name)));
  const object = { ...live, spec: { selector: { matchLabels }, ...live.spec } };
  const restartsFrom = context.restartsThrough?.since ?? restartsSince(kind, live);
  return ((await currentPods({ ...context, object }, reader)) ?? []).filter(
    ({ metadata }) =>
      metadata.annotations?.[STAMP] === stampOf(live) &&
      !(Date.parse(metadata.creationTimestamp ?? '') < restartsFrom),
  );
}
