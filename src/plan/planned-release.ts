// The release that the files would make, for the rule that asks what else an upgrade changes.
import { readContent } from '../deployers/helm/content-cache.ts';
import { contentOf, type ReleaseContent } from '../deployers/helm/content.ts';
import { listRevisions } from '../deployers/helm/revisions.ts';
import { upgradeSince } from '../deployers/helm/upgrade.ts';
import type { Release, Upgrade } from '../model/release.ts';
import type { ClusterReader } from '../model/resource.ts';
import type { Stream } from '../yaml/stream.ts';
import type { ReleaseInputs } from './printed-release.ts';

/** One side of an upgrade. Its values count only where they are known. */
export interface Side {
  content: ReleaseContent;
  knowsValues: boolean;
}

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

/** The deployed revision and those that failed since, newest first. None where Helm's record cannot be read. */
export async function storedSides(
  cluster: ClusterReader,
  namespace: string,
  release: string,
): Promise<Side[]> {
  const revisions = await listRevisions(cluster, namespace, { release });
  const recent = revisions.slice(0, revisions.findIndex(({ status }) => status === 'deployed') + 1);
  const contents = await Promise.all(recent.map((revision) => readContent(revision, cluster)));
  return contents.every((content) => content !== undefined)
    ? contents.map((content) => ({ content, knowsValues: true }))
    : [];
}

/**
 * The release if no value changes unseen, and the release if one does. They are the same where both sides show their
 * values. Most plans never ask, so the two sides are read at the first question.
 */
export function plannedReleases(read: () => Promise<[Side[], Side]>): [Release, Release] {
  let upgrades: Promise<Upgrade[]> | undefined;
  const compare = async (): Promise<Upgrade[]> => {
    const [earlier, after] = await read();
    // Rendered files show neither the values nor the chart's version, but for its labels.
    const sides = [...earlier, after];
    const knowsValues = sides.every((side) => side.knowsValues);
    const knowsVersions = sides.every(({ content }) => content.chartVersion !== undefined);
    const known = ({ content }: Side): ReleaseContent => ({
      ...content,
      values: (knowsValues ? content : after.content).values,
      chartVersion: knowsVersions ? content.chartVersion : undefined,
    });
    const upgrade = upgradeSince(earlier.map(known), known(after));
    if (!upgrade) return [];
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
