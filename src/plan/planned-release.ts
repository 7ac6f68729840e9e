// The release that the files would make, for the rule that asks what else an upgrade changes.
import { readContent } from '../deployers/helm/content-cache.ts';
import { contentOf, type ReleaseContent } from '../deployers/helm/content.ts';
import { listRevisions } from '../deployers/helm/revisions.ts';
import { upgradeBetween } from '../deployers/helm/upgrade.ts';
import type { Release, Upgrade } from '../model/release.ts';
import type { ClusterReader } from '../model/resource.ts';
import type { Stream } from '../yaml/stream.ts';
import type { ReleaseInputs } from './printed-release.ts';

export async function sideInFiles(
  { pieces }: Stream,
  namespace: string,
  inputs?: ReleaseInputs,
): Promise<Side> {
  const manifests = pieces.flat().map(({ text }) => text);
  return {
    content: await contentOf({ values: {}, ...inputs, namespace, manifests }),
    knowsValues: inputs !== undefined,
  };
}

/** Undefined where Helm's own record of the release cannot be read. */
export async function deployedSide(
  cluster: ClusterReader,
  namespace: string,
  release: string,
): Promise<Side | undefined> {
  const deployed = (await listRevisions(cluster, namespace, { release })).find(
    ({ status }) => status === 'deployed',
  );
  const content = deployed && (await readContent(deployed, cluster));
  return content && { content, knowsValues: true };
}

/** One side of an upgrade. Its values count only where they are known. */
export interface Side {
  content: ReleaseContent;
  knowsValues: boolean;
}

/**
 * The release if no value changes unseen, and the release if one does. They are the same where both sides show their
 * values. Most plans never ask, so the two sides are read at the first question.
 */
export function plannedReleases(read: () => Promise<[Side | undefined, Side]>): [Release, Release] {
  let upgrades: Promise<Upgrade[]> | undefined;
  const compare = async (): Promise<Upgrade[]> => {
    const [before, after] = await read();
    if (!before) return [];
    const { content } = after;
    // Rendered files show neither the values nor the chart's version, but for its labels.
    const chartVersion = content.chartVersion && before.content.chartVersion;
    const knowsValues = before.knowsValues && after.knowsValues;
    const upgrade = upgradeBetween(
      { ...before.content, chartVersion, values: (knowsValues ? before.content : content).values },
      { ...content, chartVersion: chartVersion && content.chartVersion },
    );
    return [upgrade, knowsValues ? upgrade : { ...upgrade, otherChange: 'a value' }];
  };
  const unknown = (): Promise<undefined> => Promise.resolve(undefined);
  const release = (index: number): Release => ({
    title: 'the release in the files',
    failureBehind: unknown,
    stored: {
      upgrade: async () => (await (upgrades ??= compare()))[index],
      declared: unknown,
      workloads: unknown,
    },
  });
  return [release(0), release(1)];
}
