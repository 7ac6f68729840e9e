// The workloads that a command's arguments stand for. A ConfigMap or a Secret stands for those that read it.
import type { WriteContext } from '../engine/write-context.ts';
import { reads } from '../inspect/status/readers.ts';
import { assessAll, type Assessed } from '../inspect/status/status.ts';
import type { KubeClient } from '../kube/client.ts';
import { pathOf } from '../kube/resources.ts';
import type { KubeObject } from '../model/objects.ts';
import { satisfies, type Requirement } from '../model/selectors.ts';
import { sourceTypeNamed } from '../sources/index.ts';
import { kindNamed, takesChanges } from '../workloads/index.ts';
import type { WorkloadKind } from '../workloads/kind.ts';
import { connect, type ConnectOptions } from './connect.ts';
import { findTarget, kindsFor } from './find-target.ts';
import { notATarget, targetsIn } from './target.ts';

export interface ScopeOptions extends ConnectOptions {
  allNamespaces?: boolean;
  selector?: Requirement[];
}

export interface Scope {
  /** Each is `KIND/NAME`. */
  named: string[];
  /** Set where a kind was given with no name. */
  kind?: WorkloadKind;
  /** Whether a workload has that kind, and the labels of -l. */
  matches: (kind: WorkloadKind, workload: KubeObject) => boolean;
  /** For a sentence: `namespace shop`. */
  where: string;
  /** A kind or -l leaves some workloads out. */
  isNarrowed: boolean;
}

export interface Selection extends Pick<Scope, 'where' | 'isNarrowed'> {
  /** The titles of the workloads that were named, and the ids of the sources. */
  titles: string[];
  sources: string[];
  /** `all` has their neighbours too. */
  assess(): Promise<{ chosen: Assessed[]; all: Assessed[]; warnings: string[] }>;
}

/** The id of the ConfigMap or Secret that `KIND/NAME` names, if it names one. */
export function sourceIn(target: string): string | undefined {
  const [, kind = '', name] = /^([^/]+)\/([^/]+)$/.exec(target) ?? [];
  const type = sourceTypeNamed(kind);
  return type && `${type.name}/${name}`;
}

export async function readScope(words: string[], options: ScopeOptions): Promise<Scope> {
  const { allNamespaces, selector = [] } = options;
  const targets = targetsIn(words);
  const bare = targets.find((target) => !target.includes('/'));
  const only = bare === undefined ? undefined : await wholeKind(bare, options);
  if (allNamespaces && !only && targets.length > 0)
    throw new Error('a name is looked for in one namespace: use -n in place of -A');
  return {
    named: only ? [] : targets,
    kind: only,
    matches: ({ id }, { metadata: { labels = {} } }) =>
      (!only || only.id === id) && selector.every((requirement) => satisfies(labels, requirement)),
    where: allNamespaces ? 'the cluster' : `namespace ${connect(options).namespace}`,
    isNarrowed: only !== undefined || selector.length > 0,
  };
}

async function wholeKind(text: string, options: ConnectOptions): Promise<WorkloadKind> {
  if (sourceTypeNamed(text)) throw new Error(`say which ${text}: use ${text}/NAME`);
  const kinds = await kindsFor(text, options);
  const kind = kindNamed(text, kinds);
  if (!kind) throw notATarget(text, kinds);
  if (!takesChanges(kind))
    throw new Error(`a ${kind.id} has no status or history: its pods are never replaced`);
  return kind;
}

export async function select(words: string[], options: ScopeOptions): Promise<Selection> {
  const { named: targets, matches, where, isNarrowed } = await readScope(words, options);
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
    matches(context.kind, context.object) &&
    (targets.length === 0 || titles.includes(context.title) || sources.some((id) => reads(context, id)));
  return {
    titles,
    sources,
    where,
    isNarrowed,
    async assess() {
      const query = {
        namespace: options.allNamespaces ? undefined : namespace,
        focus: targets.length > 0 || isNarrowed ? focus : undefined,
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
