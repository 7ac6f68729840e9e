import { listed } from '../../model/messages.ts';
import { hasLastingPods } from '../../workloads/index.ts';
import type { Installation } from '../installation.ts';
import { ok, warn, type Verdict } from './finding.ts';
import { findUnserved, type Unserved } from './unserved.ts';

/** By the end of the image's path, which a mirror keeps. */
export function reloaderIn(image: string): 'Reloader' | 'Wave' | undefined {
  if (/(^|\/)reloader([:@]|$)/.test(image)) return 'Reloader';
  return /(^|\/)(wave-k8s|pusher)\/wave([:@]|$)/.test(image) ? 'Wave' : undefined;
}

interface Running {
  tool: string;
  title: string;
  namespace?: string;
}

export async function checkOtherReloaders(installation: Installation): Promise<Verdict[]> {
  const running: Running[] = [];
  const unserved = await findUnserved(installation, (kind, { metadata, spec }) => {
    const [tool] = spec.template.spec.containers.flatMap(({ image = '' }) => reloaderIn(image) ?? []);
    if (tool && hasLastingPods(kind) && spec.replicas !== 0)
      running.push({
        tool,
        title: `${kind.id.toLowerCase()}/${metadata.name}`,
        namespace: metadata.namespace,
      });
  });
  const stranded = unserved.filter(({ tool }) => !running.some((each) => each.tool === tool));
  const verdicts = [
    ...running.map((each) =>
      stillRunning(
        each,
        unserved.filter(({ tool }) => tool === each.tool),
      ),
    ),
    ...[
      ...Map.groupBy(stranded, ({ namespace, tool, because }) => [namespace, tool, because].join()).values(),
    ].flatMap(servedByNothing),
  ];
  return verdicts.length > 0
    ? verdicts
    : [ok('neither Reloader nor Wave runs, and no workload depends on one')];
}

function stillRunning({ tool, title, namespace }: Running, dependent: Unserved[]): Verdict {
  const names = dependent.map((each) => `${each.title} in ${each.namespace}`);
  return warn(
    `${tool} still runs as ${title} in ${namespace}: a workload that both follow rolls twice`,
    dependent.length > 0
      ? `do not stop it yet, since Evenkeel does not serve ${listed(names, 20)}`
      : `Evenkeel serves all of its workloads, so stop it: kubectl -n ${namespace} scale ${title} --replicas=0`,
  );
}

/** Those of one namespace, which have one cause. */
function servedByNothing(group: Unserved[]): Verdict[] {
  const titles = listed(
    group.map(({ title }) => title),
    20,
  );
  return group
    .slice(0, 1)
    .map(({ namespace, tool, because, fix }) =>
      warn(
        `nothing delivers changed config to ${titles} in ${namespace}: the annotations are for ${tool}, which does not run, and ${because}`,
        fix ?? `to see what Evenkeel needs, run: evenkeel explain ${group[0]?.title} -n ${namespace}`,
      ),
    );
}
