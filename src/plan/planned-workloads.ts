// Which of a release's objects a plan has a line for.
import { isHelmHook } from '../deployers/helm/marks.ts';
import { isHook } from '../deployers/index.ts';
import type { Replay } from '../engine/replay.ts';
import { isPrePuller } from '../features/pre-pull/need.ts';
import type { KubeObject, Workload } from '../model/objects.ts';
import { identityOf } from '../render/stream-facts.ts';
import { hasLastingPods, kindOf, kindsOf, startsJobs, takesChanges } from '../workloads/index.ts';
import { templateIn } from '../workloads/normal-form.ts';
import { plannedContext, type Planned } from './plan-row.ts';

/** An install hook, such as a password that is made once, is rendered each time and applied only the first. */
export function isUpgraded({ metadata }: KubeObject): boolean {
  return !isHelmHook(metadata) || /upgrade/i.test(metadata.annotations?.['helm.sh/hook'] ?? '');
}

/** Helm marks all that it installs but its hooks, after the chart is rendered. */
export function ownedByHelm<T extends KubeObject>(object: T, release: string, namespace = ''): T {
  if (isHelmHook(object.metadata)) return object;
  const { labels, annotations } = object.metadata;
  const marks = { 'meta.helm.sh/release-name': release, 'meta.helm.sh/release-namespace': namespace };
  return {
    ...object,
    metadata: {
      ...object.metadata,
      labels: { ...labels, 'app.kubernetes.io/managed-by': 'Helm' },
      annotations: { ...annotations, ...marks },
    },
  };
}

/** A hook and a lasting workload may have one name. */
export function plannedId(object: KubeObject): string {
  return `${identityOf(object)}${isHook(object.metadata) ? '/hook' : ''}`;
}

/**
 * Jobs and pre-pullers are run, not restarted, and so is a CronJob unless it runs on a change. Of two with one
 * name, the later is applied last.
 */
export async function plannedWorkloads(objects: KubeObject[], replay: Replay): Promise<Planned[]> {
  const kinds = kindsOf(replay.installation);
  const found = new Map<string, Planned>();
  for (const object of objects as Workload[]) {
    const kind = kindOf(object, kinds);
    if (!kind || !takesChanges(kind)) continue;
    if (startsJobs(kind) || kind.onEveryNode) {
      const { settings } = await plannedContext({ kind, object }, replay);
      if (kind.onEveryNode ? isPrePuller(kind, object, settings) : settings.onChange.value !== 'run')
        continue;
    }
    found.set(plannedId(object), { kind, object });
  }
  return [...found.values()];
}

/** The workloads that keep their pod template at `spec.template`, and are neither Jobs nor hooks. */
export function lastingWorkloads(objects: KubeObject[]): Workload[] {
  const lasting = (objects as Workload[]).filter((object) => {
    const kind = kindOf(object);
    return kind && hasLastingPods(kind) && templateIn(kind, object) && !isHook(object.metadata);
  });
  return [...new Map(lasting.map((workload) => [identityOf(workload), workload])).values()];
}
