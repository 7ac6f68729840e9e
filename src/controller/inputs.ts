// What the controller watches. ConfigMaps and Secrets come as metadata alone, and even that is not kept:
// kubectl's last-applied annotation holds a Secret's values.
import { releaseNewsIn } from '../deployers/index.ts';
import type { Namespaces } from '../kube/namespaces.ts';
import type { Nodes } from '../kube/nodes.ts';
import { RESOURCES } from '../kube/resources.ts';
import type { FactReader } from '../model/facts.ts';
import { RECORD } from '../model/names.ts';
import type { Workload } from '../model/objects.ts';
import { COPY } from '../model/pins.ts';
import { optionsOf, type Settings } from '../model/settings.ts';
import type { SourceRef } from '../model/source.ts';
import { isReadable, SOURCE_TYPES } from '../sources/index.ts';
import { startsJobs } from '../workloads/index.ts';
import type { WorkloadKind } from '../workloads/kind.ts';
import {
  watchCustomKind,
  watchRotations,
  type CustomInputOptions,
  type CustomInputs,
} from './custom-inputs.ts';
import type { WorkloadRef } from './workload-id.ts';

export interface Inputs extends CustomInputs {
  /** `listed` is the first list, and `relisted` a later one. */
  workloadChanged(kind: WorkloadKind, workload: Workload, from: 'listed' | 'relisted' | 'watch'): void;
  workloadDeleted(ref: WorkloadRef, last: Workload | undefined): void;
  /** `version` is given for a write that directly follows the last one reported. */
  sourceChanged(namespace: string, ref: SourceRef, version?: string): void;
  /** `ended` where it may have been uninstalled. */
  releaseChanged(namespace: string, ended: boolean): void;
  namespaceChanged(namespace: string): void;
  pullsMayBeNeeded(): void;
}

export interface InputOptions extends CustomInputOptions {
  namespaces: Namespaces;
  nodes: Nodes;
  reader: Pick<FactReader, 'readsSecrets'>;
  home: string;
  installation: Settings;
  kinds: WorkloadKind[];
}

/** `cover` tells whether all that matters to a namespace has been listed once. */
export function watchInputs(
  options: InputOptions,
  inputs: Inputs,
  signal: AbortSignal,
): { cover(namespace: string): boolean } {
  const { watches, namespaces, nodes, reader, home, only, installation } = options;
  const kinds = options.kinds.filter((kind) => !startsJobs(kind) || optionsOf(installation).runCronJobs);
  const onNamespace = (name: string): void => inputs.namespaceChanged(name);
  const onPullFacts = (): void => inputs.pullsMayBeNeeded();
  namespaces.on('change', onNamespace);
  nodes.on('change', onPullFacts);
  signal.addEventListener('abort', () => {
    namespaces.off('change', onNamespace);
    nodes.off('change', onPullFacts);
  });
  watches.start({
    resource: RESOURCES.ConfigMap,
    namespace: home,
    labelSelector: `${RECORD}=DaemonSet`,
    metadataOnly: true,
    signal,
    onChange: () => {},
    onDelete: onPullFacts,
  });

  const sourceTypes = SOURCE_TYPES.filter(({ name }) => isReadable(name, reader.readsSecrets));
  const mayFollowMore = watchRotations({ ...options, signal }, inputs);
  const watchKind = (
    kind: WorkloadKind,
    scope: string | undefined,
    until: AbortSignal,
  ): { synced: Promise<void> } =>
    watches.start<Workload>({
      resource: kind,
      namespace: scope,
      pageSize: 50,
      signal: until,
      onChange(workload, seen, fromList) {
        inputs.workloadChanged(kind, workload, seen === 'listed' ? seen : fromList ? 'relisted' : 'watch');
        mayFollowMore(workload.metadata.namespace ?? '');
      },
      onDelete: (key, last) => inputs.workloadDeleted({ ...key, kind }, last),
    });
  const custom = kinds
    .filter((kind) => kind.custom)
    .map((kind) => ({
      synced: watchCustomKind({ ...options, kind, signal }, inputs, (scope, until) =>
        watchKind(kind, scope, until),
      ),
    }));
  const watch = (scope: string | undefined): { synced: Promise<void> }[] => [
    ...custom,
    ...kinds.filter((kind) => !kind.custom).map((kind) => watchKind(kind, scope, signal)),
    ...sourceTypes.map(({ name: kind, ...resource }) =>
      watches.start({
        resource,
        namespace: scope,
        labelSelector: optionsOf(installation).pinConfig ? `!${COPY}` : undefined,
        metadataOnly: true,
        signal,
        onChange(source, seen, fromList) {
          if (seen === 'listed') return;
          const { namespace = '', name = '', resourceVersion } = source.metadata;
          const version = seen === 'modified' && !fromList ? resourceVersion : undefined;
          const news = releaseNewsIn(source.metadata);
          if (news) inputs.releaseChanged(namespace, news === 'ended');
          else inputs.sourceChanged(namespace, { kind, name }, version);
        },
        onDelete({ namespace, name }) {
          if (releaseNewsIn({ name })) inputs.releaseChanged(namespace, true);
          else inputs.sourceChanged(namespace, { kind, name });
        },
      }),
    ),
  ];
  const covered = new Set<string | undefined>();
  for (const scope of only ?? [undefined]) {
    void Promise.all(watch(scope).map(({ synced }) => synced)).then(() => {
      covered.add(scope);
      inputs.listed(scope);
    });
  }
  return { cover: (namespace) => covered.has(undefined) || covered.has(namespace) };
}
