// The two places in which controllers keep a workload's earlier pod templates.
import { withValue } from '../model/edits.ts';
import type { KubeObject, PodTemplate, Workload } from '../model/objects.ts';
import type { RevisionStore } from './kind.ts';

export function replicaSets(hashLabel: string, numberAnnotation: string): RevisionStore {
  const hashOf = ({ metadata }: KubeObject): string | undefined => metadata.labels?.[hashLabel];
  return {
    apiVersion: 'apps/v1',
    plural: 'replicasets',
    kind: 'ReplicaSet',
    hashOf,
    read(object) {
      const hash = hashOf(object);
      if (hash === undefined) return undefined;
      return {
        metadata: object.metadata,
        number: Number(object.metadata.annotations?.[numberAnnotation]) || 0,
        hash,
        template: withValue((object as Workload).spec.template, ['metadata', 'labels', hashLabel], undefined),
      };
    },
  };
}

interface ControllerRevision extends KubeObject {
  revision?: number;
  data?: { spec?: { template?: PodTemplate } };
}

/** A revision's name ends in its hash. A StatefulSet labels its pods with the name, a DaemonSet with the hash. */
export const lastPart = (name: string | undefined): string | undefined =>
  name?.slice(name.lastIndexOf('-') + 1);

export const controllerRevisions: RevisionStore = {
  apiVersion: 'apps/v1',
  plural: 'controllerrevisions',
  kind: 'ControllerRevision',
  hashOf: ({ metadata }) => lastPart(metadata.labels?.['controller-revision-hash']),
  read({ metadata, revision = 0, data }: ControllerRevision) {
    const template = data?.spec?.template;
    if (!template?.spec) return undefined;
    return {
      metadata,
      number: revision,
      hash: lastPart(metadata.name) ?? '',
      template: { metadata: template.metadata, spec: template.spec },
    };
  },
};
