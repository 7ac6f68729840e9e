// One release's history, put through the webhook's own decision one revision at a time. Each workload keeps the
// state that it would have had, so what was held in one upgrade is still held in the next.
import { contentOf, type ReleaseContent } from '../deployers/helm/content.ts';
import { isHelmHook } from '../deployers/helm/marks.ts';
import type { StoredRelease } from '../deployers/helm/stored-release.ts';
import { upgradeBetween } from '../deployers/helm/upgrade.ts';
import { replay } from '../engine/replay.ts';
import { kindFor } from '../engine/write-context.ts';
import { referencesOf } from '../features/checksum/references.ts';
import { throwawayKey } from '../model/digest.ts';
import { withValue } from '../model/edits.ts';
import type { ConfigObject, KubeObject, Workload } from '../model/objects.ts';
import type { Release, Upgrade } from '../model/release.ts';
import { installationSettings } from '../model/settings.ts';
import { sourceId, type SourceRef } from '../model/source.ts';
import { templateChanges } from '../model/template.ts';
import { isUpgraded, lastingWorkloads, ownedByHelm } from '../plan/planned-workloads.ts';
import { inNamespace } from '../render/home-namespace.ts';
import { identityOf, StreamFacts } from '../render/stream-facts.ts';
import { withoutDefaults } from '../workloads/pod-defaults.ts';
import { asApplied } from '../yaml/pieces.ts';
import { readStream } from '../yaml/stream.ts';
import type { Totals } from './savings.ts';

/** A workload as the chart last stated it, and as it would be with Evenkeel. */
interface Twins {
  stated: Workload;
  live: Workload;
}

export class ReleaseReplay {
  totals: Totals = { upgrades: 0, restarts: 0, avoided: 0, added: 0 };
  readonly #name: string;
  readonly #key = throwawayKey();
  readonly #installation = installationSettings();
  #last?: { content: ReleaseContent; hooks: KubeObject[]; workloads: Map<string, Twins> };

  constructor(name: string) {
    this.#name = name;
  }

  /** Takes the revisions oldest first. One that makes it throw has changed nothing. */
  async add(revision: StoredRelease): Promise<void> {
    const last = this.#last;
    const content = await contentOf(revision);
    const objects = objectsOf(revision, this.#name);
    // A hook's config stays as it is until that hook runs again.
    const ran = (hook: KubeObject): boolean =>
      !last || (revision.rollbackTo === undefined && isUpgraded(hook));
    const hooks = lastOfEach([
      ...(last?.hooks ?? []),
      ...objects.filter((object) => isHelmHook(object.metadata) && ran(object)),
    ]);
    const own = objects.filter(({ metadata }) => !isHelmHook(metadata));
    const stated = lastingWorkloads(own).map((each) =>
      withValue(each, ['spec', 'template'], withoutDefaults(each.spec.template)),
    );
    const facts = new RevisionFacts(
      [...hooks, ...own],
      stated,
      last && upgradeBetween(last.content, content),
    );

    const totals = { ...this.totals, upgrades: this.totals.upgrades + Number(last !== undefined) };
    const workloads = new Map<string, Twins>();
    for (const next of stated) {
      const before = last?.workloads.get(identityOf(next));
      const decision = await replay(
        { facts, installation: this.#installation, key: this.#key },
        next,
        before?.live,
      );
      workloads.set(identityOf(next), { stated: next, live: decision.object });
      if (!before || !replacesPods(next)) continue;
      const restarted = templateChanges(before.stated, next).any;
      totals.restarts += Number(restarted);
      totals.avoided += Number(restarted && !decision.rolls);
      totals.added += Number(!restarted && decision.rolls);
    }
    this.totals = totals;
    this.#last = { content, hooks, workloads };
  }
}

function objectsOf({ manifests, namespace }: StoredRelease, release: string): KubeObject[] {
  try {
    const stream = readStream(manifests.map((text) => asApplied('manifest', text)));
    return stream.manifests.map(({ object }) =>
      ownedByHelm(inNamespace(object, namespace), release, namespace),
    );
  } catch {
    // The parser's message may quote a Secret.
    throw new Error('its manifests cannot be read');
  }
}

function lastOfEach(objects: KubeObject[]): KubeObject[] {
  return [...new Map(objects.map((object) => [identityOf(object), object])).values()];
}

function replacesPods(object: Workload): boolean {
  const { manual = 'partition' } = kindFor({ object }).progress(object);
  return manual === 'partition' && object.spec.replicas !== 0;
}

class RevisionFacts extends StreamFacts {
  readonly #upgrade: Upgrade | undefined;
  readonly #requiredKeys: Map<string, { requiredKeys: string[] }[]>;

  constructor(objects: KubeObject[], workloads: Workload[], upgrade: Upgrade | undefined) {
    super(objects);
    this.#upgrade = upgrade;
    this.#requiredKeys = Map.groupBy(
      workloads.flatMap(({ spec }) => referencesOf(spec.template.spec)),
      sourceId,
    );
  }

  /** Config from outside the release is taken to exist, with the keys that pods need, and never to change. */
  override async source(namespace: string, ref: SourceRef): Promise<ConfigObject> {
    const found = await super.source(namespace, ref);
    if (found) return found;
    const keys = this.#requiredKeys.get(sourceId(ref))?.flatMap(({ requiredKeys }) => requiredKeys) ?? [];
    // Keys that are not enumerable are there for a pod to find, and stay out of every digest.
    const data = Object.defineProperties({}, Object.fromEntries(keys.map((key) => [key, { value: '' }])));
    return { metadata: { namespace, name: ref.name }, data };
  }

  override async release(): Promise<Release> {
    const unknown = async (): Promise<undefined> => undefined;
    return {
      title: 'the release',
      failureBehind: unknown,
      stored: { upgrade: async () => this.#upgrade, declared: unknown, workloads: unknown },
    };
  }
}
