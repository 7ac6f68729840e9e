// Which config a pod holds follows from when its containers last started. Kubernetes gives whole seconds, so a
// start in the same second as a write counts as before it, and as after it.
import type { Pod } from '../../model/objects.ts';
import { pinsOf } from '../../model/pins.ts';
import { latestStarts } from '../../model/pods.ts';
import { sourceId } from '../../model/source.ts';
import type { RevisionState } from '../../model/state.ts';
import { referencesOf } from './references.ts';

export type Period = NonNullable<RevisionState['recheck']>[string];

const second = (time: number): number => Math.floor(time / 1000);

/** Whether a container that reads the source last started in this period. */
export function anyStartedIn(pods: Pod[], source: string, { from, to, pods: only }: Period): boolean {
  return pods
    .filter(({ metadata }) => only?.some((start) => metadata.uid?.startsWith(start)) ?? true)
    .some((pod) => {
      // A copy is older than any change, and no later start brings another.
      if (pinsOf(pod).has(source)) return from === 0;
      const readers = readersOf(pod, source);
      const counts = (container: string): boolean => readers.length === 0 || readers.includes(container);
      return latestStarts(pod).some(
        ({ container, at }) => counts(container) && second(at) >= second(from) && second(at) <= second(to),
      );
    });
}

/** Those that read the source itself. Only their config has to be told from a clock. */
export function unpinned(pods: Pod[], source: string): Pod[] {
  return pods.filter((pod) => !pinsOf(pod).has(source));
}

/** None, for a source that is read through the API. */
function readersOf({ spec }: Pod, source: string): string[] {
  return [...(spec.initContainers ?? []), ...spec.containers]
    .filter((container) => {
      const mounted = spec.volumes?.filter(({ name }) =>
        container.volumeMounts?.some((mount) => mount.name === name),
      );
      return referencesOf({ containers: [container], volumes: mounted }).some(
        (ref) => sourceId(ref) === source,
      );
    })
    .map(({ name }) => name);
}
