import { awaitedJobs, type Awaiter } from '../model/awaited-jobs.ts';
import type { KubeObject } from '../model/objects.ts';
import { groupOf } from '../model/resource.ts';
import { optionsOf, type Settings } from '../model/settings.ts';
import { cronJob } from './cron-job.ts';
import { customKind } from './custom.ts';
import { daemonSet } from './daemon-set.ts';
import { deployment } from './deployment.ts';
import { job } from './job.ts';
import type { WorkloadKind } from './kind.ts';
import { normalise } from './normal-form.ts';
import { rollout } from './rollout.ts';
import { statefulSet } from './stateful-set.ts';

export { restartCommand } from './commands.ts';

export const WORKLOAD_KINDS: WorkloadKind[] = [deployment, statefulSet, daemonSet, job, cronJob, rollout];

/** The built-in kinds, and then those of `workloadKinds`. Of two with one group and kind, the first counts. */
export function kindsOf(installation: Settings): WorkloadKind[] {
  const kinds = [...WORKLOAD_KINDS];
  for (const declared of optionsOf(installation).workloadKinds ?? []) {
    if (kindIn(declared.group, declared.kind, kinds)) continue;
    const isAmbiguous = kinds.some(({ kind }) => kind.toLowerCase() === declared.kind.toLowerCase());
    kinds.push(customKind(declared, isAmbiguous));
  }
  return kinds;
}

/** A config change can concern it. A Job's pods are never replaced. */
export function takesChanges(kind: WorkloadKind): boolean {
  return hasLastingPods(kind) || startsJobs(kind);
}

export function hasLastingPods(kind: WorkloadKind): boolean {
  return kind.replacement !== undefined;
}

export function startsJobs(kind: WorkloadKind): boolean {
  return kind.unfinishedRun !== undefined;
}

/** By group and kind, since other groups have a StatefulSet or a Job of their own. */
export function kindIn(
  group: string,
  kind: string | undefined,
  kinds = WORKLOAD_KINDS,
): WorkloadKind | undefined {
  return kinds.find((known) => known.kind === kind && groupOf(known.apiVersion) === group);
}

export function kindOf(
  { apiVersion, kind }: Pick<KubeObject, 'apiVersion' | 'kind'>,
  kinds = WORKLOAD_KINDS,
): WorkloadKind | undefined {
  return kindIn(groupOf(apiVersion), kind, kinds);
}

/** In any of kubectl's spellings: `deploy`, `deployments`, `deployment.apps`, `Deployment.v1.apps`. */
export function kindNamed(text: string, kinds = WORKLOAD_KINDS): WorkloadKind | undefined {
  const [name = '', ...rest] = text.toLowerCase().split('.');
  const suffix = rest.join('.');
  return kinds.find(({ apiVersion, kind, plural, shortNames }) => {
    const [group, version] = apiVersion.split('/');
    const isNamed = [kind.toLowerCase(), plural, ...shortNames].includes(name);
    return isNamed && ['', group, `${version}.${group}`].includes(suffix);
  });
}

/** `deployment/web`, as kubectl takes it. */
export function workloadTitle({ id }: Pick<WorkloadKind, 'id'>, { metadata }: KubeObject): string {
  return `${id.toLowerCase()}/${metadata.name || metadata.generateName}`;
}

/** Which Jobs the pods of each of these objects wait for. Objects that are no workloads are passed over. */
export function awaitersAmong(objects: KubeObject[], kinds = WORKLOAD_KINDS): Awaiter[] {
  return objects.flatMap((object) => {
    const kind = kindOf(object, kinds);
    const spec = kind && normalise(kind, object).spec?.template?.spec;
    return spec ? [{ title: workloadTitle(kind, object), awaits: awaitedJobs(spec) }] : [];
  });
}
