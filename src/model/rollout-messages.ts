// What the controller's Events and the commands both say about a rollout that has begun.
import { listed, sentence } from './messages.ts';
import { MANUAL_CLAUSES, type Progress } from './progress.ts';
import type { Rolled, State } from './state.ts';

/** `configmap/app (keys LOG_LEVEL, PORT), secret/db` */
export function deliveredBy({ sources, keys = {} }: Pick<Rolled, 'sources' | 'keys'>): string {
  return listed(
    sources.map((id) => {
      const names = Object.hasOwn(keys, id) ? (keys[id] ?? []) : [];
      return names.length > 0 ? `${id} (${names.length > 1 ? 'keys' : 'key'} ${listed(names)})` : id;
    }),
  );
}

export interface LeftBehind {
  reason: string;
  sources: string[];
  message: string;
}

/** Pods that keep old config although the pod template has the new, because the workload's own strategy says so. */
export function leftBehind(
  title: string,
  { manual, finished, replaced }: Progress,
  { rolled, sources = {}, key, earlier = [] }: State,
): LeftBehind | undefined {
  if (!manual || !finished || replaced) return undefined;
  // The last rollout may have changed only an image, on top of config that the pods never got.
  const older = earlier
    .filter((revision) => revision.key === key)
    .flatMap((revision) => Object.entries(revision.sources ?? {}))
    .filter(([id, { digest }]) => digest && sources[id]?.digest && sources[id].digest !== digest);
  const changed = [...new Set([...(rolled?.sources ?? []), ...older.map(([id]) => id)])].sort();
  if (changed.length === 0) return undefined;
  const message = sentence({
    what: `${title} has pods on old config`,
    why: `${listed(changed)} changed, but ${MANUAL_CLAUSES[manual]}`,
  });
  return { reason: manual, sources: changed, message };
}
