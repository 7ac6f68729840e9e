// Workloads whose annotations ask Reloader or Wave for restarts, and that neither those tools nor Evenkeel serve.
import { readOtherReloaders } from '../../compat/other-reloaders.ts';
import { contextOf } from '../../engine/write-context.ts';
import { hasStatus } from '../../kube/client.ts';
import { pathOf, RESOURCES } from '../../kube/resources.ts';
import { throwawayKey } from '../../model/digest.ts';
import { ENABLED } from '../../model/names.ts';
import type { KubeObject, Workload } from '../../model/objects.ts';
import { requirementsOf, satisfies } from '../../model/selectors.ts';
import { installationSettings, type Settings } from '../../model/settings.ts';
import { kindsOf, takesChanges, workloadTitle } from '../../workloads/index.ts';
import type { WorkloadKind } from '../../workloads/kind.ts';
import { normalise } from '../../workloads/normal-form.ts';
import { findInstallations, podOf, serveFlagsOf, type Installation } from '../installation.ts';

export interface Unserved {
  namespace: string;
  title: string;
  tool: string;
  because: string;
  /** The command that would have Evenkeel serve it, where one does. */
  fix?: string;
}

/** `seen` gets every workload of the cluster, in its normal form. */
export async function findUnserved(
  installation: Installation,
  seen: (kind: WorkloadKind, workload: Workload) => void,
): Promise<Unserved[]> {
  const { client } = installation;
  const settings = installationSettings(serveFlagsOf(await podOf(installation)).defaults);
  const [all, installations] = await Promise.all([
    client.list<KubeObject>(pathOf(RESOURCES.Namespace)),
    findInstallations(client),
  ]);
  const namespaces = new Map(all.map((namespace) => [namespace.metadata.name, namespace]));
  const covers = ({ webhook }: Installation, labels = {}): boolean =>
    requirementsOf(webhook.namespaceSelector).every((requirement) => satisfies(labels, requirement));

  const found: Unserved[] = [];
  const judge = (kind: WorkloadKind, object: Workload): void => {
    const workload = normalise(kind, object);
    seen(kind, workload);
    const { namespace: name = '' } = object.metadata;
    const tool = readOtherReloaders(workload, name).askedOf;
    const namespace = namespaces.get(name);
    if (!tool || !namespace) return;
    const { labels } = namespace.metadata;
    const about = { namespace: name, title: workloadTitle(kind, object), tool };
    if (covers(installation, labels)) {
      const because = whyLeftAlone(kind, object, namespace, settings);
      if (because) found.push({ ...about, because });
    } else if (!installations.some((other) => covers(other, labels))) {
      const mayOptIn = covers(installation, { ...labels, [ENABLED]: 'true' });
      const fix = mayOptIn ? `kubectl label namespace ${name} ${ENABLED}=true` : undefined;
      found.push({
        ...about,
        fix,
        because: mayOptIn ? 'the namespace has not opted in' : 'this installation never serves the namespace',
      });
    }
  };
  for (const kind of kindsOf(settings).filter(takesChanges)) {
    try {
      for await (const page of client.pages<Workload>(pathOf(kind)))
        for (const object of page.items ?? []) judge(kind, object);
    } catch (error) {
      if (!kind.custom || !hasStatus(error, 403, 404)) throw error;
    }
  }
  return found;
}

/** Undefined too where the workload itself says to be left alone. */
function whyLeftAlone(
  kind: WorkloadKind,
  object: Workload,
  namespace: KubeObject,
  installation: Settings,
): string | undefined {
  const request = {
    caller: 'write' as const,
    namespace: namespace.metadata.name ?? '',
    kind,
    object,
    installation,
    now: 0,
  };
  const { leftAlone, settings } = contextOf({ ...request, key: throwawayKey() }, namespace);
  // Its Deployment is served in its place, unless `follow` passes that over.
  if (kind.templateFrom?.(object) && settings.follow.value === 'all') return undefined;
  if (settings.ignore.value && settings.ignore.origin === 'object') return undefined;
  return (
    leftAlone ?? (settings.mode.value === 'audit' ? 'mode is audit, so nothing is restarted' : undefined)
  );
}
