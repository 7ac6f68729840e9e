// What a workload follows: its pod's references, less what is left out, plus what it watches.
import type { PodSpec } from '../../model/objects.ts';
import type { OtherReloaders } from '../../compat/other-reloaders.ts';
import { reloadIn } from '../../model/pod-reload.ts';
import type { Settings } from '../../model/settings.ts';
import { sourceId, type Selection, type SourceRef } from '../../model/source.ts';
import { isReported } from '../../sources/index.ts';
import { nameMatcher, type NameMatcher } from './name-patterns.ts';
import { referencesOf, type Reference } from './references.ts';
import { inPlaceOf, type InPlace } from './reloading.ts';

/** One source, over all the routes to it. */
export interface Use {
  id: string;
  ref: SourceRef;
  /** Undefined for a source that is not followed, and matters only because pods cannot start without it. */
  selection?: Selection;
  /** Followed only while the source carries Reloader's `match` annotation. */
  ifMarked: boolean;
  need: Reference['need'];
  requiredKeys: string[];
  /** Set where some of its keys may need no restart. `reloadingOf` has the answer. */
  inPlace?: InPlace;
}

export interface Following {
  /** `names` are the sources that exist, for the patterns to choose from. Sorted by id. */
  uses: (names?: SourceRef[]) => Use[];
  patterns: NameMatcher;
}

/** The cluster rotates it by itself, and every pod has it. */
const ROOT_CA = 'configmap/kube-root-ca.crt';

/** `rendered` pods last, but nothing watches them, so no CSI volume is seen to rotate. `brief` ones are a Job's. */
export type PodLife = 'lasting' | 'rendered' | 'brief';

export function followingOf(
  spec: PodSpec,
  settings: Settings,
  others: OtherReloaders,
  pods: PodLife = 'lasting',
): Following {
  const ownWatch = settings.watch.origin === 'object';
  // With Reloader's annotations a workload follows what they say, and nothing that it would inherit.
  const watch = others.referenced && !ownWatch ? [] : settings.watch.value;
  const patterns = nameMatcher(ownWatch ? [] : others.patterns);
  const named = [...watch, ...patterns.exact, ...(ownWatch ? [] : others.extra)];
  const reload = reloadIn(settings);
  const allRoutes = referencesOf(spec);
  const references = Map.groupBy(allRoutes, sourceId);
  const exclusions = Map.groupBy(settings.exclude.value, sourceId);
  if (ownWatch && settings.exclude === others.settings.exclude)
    for (const ref of watch) exclusions.delete(sourceId(ref));

  const uses = (names: SourceRef[] = []): Use[] => {
    // A pattern also chooses among what the pod refers to, which may not exist yet.
    const matched = [...allRoutes, ...names].filter(patterns.matches);
    const watched = new Map([...named, ...matched].map((ref) => [sourceId(ref), ref]));
    return [...new Set([...references.keys(), ...watched.keys()])].sort().flatMap((id): Use[] => {
      if (pods !== 'lasting' && isReported(id)) return [];
      const routes = references.get(id) ?? [];
      const { kind, name } = routes[0] ?? (watched.get(id) as SourceRef);
      const referenced = others.referenced?.[kind];
      // The digests in a Job's record leave out what a sidecar reloads.
      const counted = routes.filter(({ mounted }) =>
        referenced ? referenced !== 'none' : id !== ROOT_CA && !(pods === 'brief' && mounted?.bySidecar),
      );
      const keys = watched.has(id) ? ['all' as const] : counted.map((route) => route.keys);
      const selection = selectionOf(keys, exclusions.get(id)?.map(({ key }) => key) ?? []);
      const required = routes.filter((route) => route.need === 'required');
      if (!selection && (required.length === 0 || id === ROOT_CA)) return [];
      // Whoever asks for a source by name, or with another tool's annotation, wants the restart.
      const isAskedFor = watched.has(id) || referenced !== undefined || others.askedOf !== undefined;
      const restarts = !selection || pods === 'brief' || (reload.way === 'auto' && isAskedFor);
      return [
        {
          id,
          ref: { kind, name },
          selection,
          ifMarked: referenced === 'marked' && !watched.has(id),
          need: required.length > 0 ? 'required' : laxest(routes),
          requiredKeys: [...new Set(required.flatMap((route) => route.requiredKeys))],
          inPlace: restarts ? undefined : inPlaceOf(routes, selection, reload),
        },
      ];
    });
  };
  return { uses, patterns };
}

function laxest(routes: Reference[]): Reference['need'] {
  return routes.length > 0 && routes.every((route) => route.need === 'unmounted') ? 'unmounted' : 'optional';
}

/** An exclusion with no key is for the whole source. */
function selectionOf(routes: Reference['keys'][], excluded: (string | undefined)[]): Selection | undefined {
  if (routes.length === 0 || excluded.includes(undefined)) return undefined;
  const except = new Set(excluded.filter((key) => key !== undefined));
  if (routes.includes('all')) return { except: [...except].sort() };
  return { keys: [...new Set(routes.flat()).difference(except)].sort() };
}
