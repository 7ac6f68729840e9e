// The workloads that a command's arguments stand for. A ConfigMap or a Secret stands for those that read it.
import type { WriteContext } from '../engine/write-context.ts';
import { reads } from '../inspect/status/readers.ts';
import { assessAll, type Assessed } from '../inspect/status/status.ts';
import type { KubeClient } from '../kube/client.ts';
import { pathOf } from '../kube/resources.ts';
import { sourceTypeNamed } from '../sources/index.ts';
import { takesChanges } from '../workloads/index.ts';
import { connect, type ConnectOptions } from './connect.ts';
import { findTarget } from './find-target.ts';

export interface ScopeOptions extends ConnectOptions {
  allNamespaces?: boolean;
}

export interface Selection {
  /** The titles of the workloads that were named, and the ids of the sources. */
  titles: string[];
  sources: string[];
  /** For a sentence: `namespace shop`. */
  scope: string;
  /** `all` has their neighbours too. */
  assess(): Promise<{ chosen: Assessed[]; all: Assessed[]; warnings: string[] }>;
}

/** The id of the ConfigMap or Secret that `KIND/NAME` names, if it names one. */
export function sourceIn(target: string): string | undefined {
  const [, kind = '', name] = /^([^/]+)\/([^/]+)$/.exec(target) ?? [];
  const type = sourceTypeNamed(kind);
  return type && `${type.name}/${name}`;
}

export async function select(targets: string[], options: ScopeOptions): Promise<Selection> {
  if (options.allNamespaces && targets.length > 0)
    throw new Error('a name is looked for in one namespace: use -n in place of -A');
  const { client, namespace } = connect(options);
  const sources = targets.flatMap((target) => sourceIn(target) ?? []);
  const found = await Promise.all(
    targets.filter((target) => !sourceIn(target)).map((target) => findTarget(target, options)),
  );
  const titles = found.map(({ kind, title, workload }) => {
    if (!takesChanges(kind)) throw new Error(`${title} has no status: its pods are never replaced`);
    return kind.templateFrom?.(workload)?.lender ?? title;
  });
  const focus = (context: WriteContext): boolean =>
    titles.includes(context.title) || sources.some((id) => reads(context, id));
  return {
    titles,
    sources,
    scope: options.allNamespaces ? 'the cluster' : `namespace ${namespace}`,
    async assess() {
      const query = {
        namespace: options.allNamespaces ? undefined : namespace,
        focus: targets.length > 0 ? focus : undefined,
      };
      const { assessed: all, warnings } = await assessAll(client, query);
      for (const id of sources)
        if (!all.some(({ context }) => reads(context, id))) await mustExist(client, namespace, id);
      return { all, warnings, chosen: all.filter(({ context }) => query.focus?.(context) ?? true) };
    },
  };
}

/** A name that nothing reads may be mistyped. */
async function mustExist(client: KubeClient, namespace: string, id: string): Promise<void> {
  const [kind = '', name] = id.split('/');
  const type = sourceTypeNamed(kind);
  if (!type || !(await client.get(pathOf(type, namespace, name), { metadataOnly: true })))
    throw new Error(`there is no ${id} in namespace ${namespace}`);
}
