// Every route by which a pod reads a source, and the keys that come through it.
import { posix } from 'node:path';
import type { V1KeyToPath, V1Volume } from '@kubernetes/client-node';
import type { PodSpec } from '../../model/objects.ts';
import type { SourceKind, SourceRef } from '../../model/source.ts';
import { containersOf, type Container } from '../../model/template.ts';
import { ALL_SOURCE_TYPES, isReported, SOURCE_TYPES } from '../../sources/index.ts';
import type { Mention } from '../../sources/source-type.ts';
import { both, isEmpty, union } from './key-sets.ts';
import { rereadingIn, type Reread, type Rereading } from './rereaders.ts';

export interface Reference extends SourceRef {
  keys: string[] | 'all';
  /**
   * The pod cannot start without a `required` source. An `unmounted` volume is not waited for, yet a
   * sidecar that is injected into the pod may mount it.
   */
  need: 'required' | 'optional' | 'unmounted';
  /** Keys that must exist, where the source is required. */
  requiredKeys: string[];
  /** Set for a volume that a running container mounts whole, whose files the kubelet keeps up to date. */
  mounted?: Mounted;
}

export interface Mounted {
  /** The running containers that mount it, and where. */
  places: { container: string; path: string }[];
  items: V1KeyToPath[];
  /** A sidecar applies changes to the running pod. */
  bySidecar: boolean;
  /** The keys that every container which mounts it reads again by itself. */
  reread?: Reread;
}

interface Projection extends Mention {
  kind: SourceKind;
}

interface Mount {
  subPath?: string;
  subPathExpr?: string;
  container: string;
  path: string;
  lasts: boolean;
  reloader: boolean;
  rereading: Rereading[];
}

const RELOADER_IMAGE = /config-reloader|configmap-reload/;

export function referencesOf(spec: PodSpec): Reference[] {
  const mounts = mountsByVolume(spec);
  const fromVolumes = (spec.volumes ?? []).flatMap((volume) =>
    projectionsOf(volume).flatMap((projection) => throughVolume(projection, mounts.get(volume.name) ?? [])),
  );
  return [...containersOf(spec).flatMap(throughEnvironment), ...fromVolumes].filter(
    ({ name }) => name !== '',
  );
}

function throughEnvironment({ env, envFrom }: Container): Reference[] {
  const found: Reference[] = [];
  const add = (kind: SourceKind, ref?: Mention): void => {
    if (!ref) return;
    const keys = ref.key === undefined ? undefined : [ref.key];
    const need = ref.optional ? 'optional' : 'required';
    found.push({ kind, name: ref.name ?? '', keys: keys ?? 'all', need, requiredKeys: keys ?? [] });
  };
  for (const { valueFrom } of env ?? [])
    for (const type of SOURCE_TYPES) add(type.name, valueFrom && type.inVariable?.(valueFrom));
  for (const source of envFrom ?? [])
    for (const type of SOURCE_TYPES) add(type.name, type.inEnvFrom?.(source));
  return found;
}

function mountsByVolume(spec: PodSpec): Map<string, Mount[]> {
  const lasting = new Set([
    ...(spec.containers ?? []),
    ...(spec.initContainers ?? []).filter(({ restartPolicy }) => restartPolicy === 'Always'),
  ]);
  const mounts = new Map<string, Mount[]>();
  const mounting = containersOf(spec).filter(({ volumeMounts }) => volumeMounts?.length);
  for (const [container, rereading] of rereadingIn(mounting)) {
    const lasts = lasting.has(container);
    const reloader = lasting.size > 1 && lasts && RELOADER_IMAGE.test(container.image ?? '');
    for (const { name, mountPath: path = '', subPath, subPathExpr } of container.volumeMounts ?? []) {
      const known = mounts.get(name) ?? [];
      known.push({ subPath, subPathExpr, container: container.name, path, lasts, reloader, rereading });
      mounts.set(name, known);
    }
  }
  return mounts;
}

function projectionsOf(volume: V1Volume): Projection[] {
  return ALL_SOURCE_TYPES.flatMap((type) =>
    [
      type.inVolume?.(volume),
      ...(volume.projected?.sources ?? []).map((part) => type.inProjection?.(part)),
    ].flatMap((mention) => (mention ? [{ ...mention, kind: type.name }] : [])),
  );
}

function throughVolume({ kind, name = '', items = [], optional }: Projection, mounts: Mount[]): Reference[] {
  const listed = items.map(({ key }) => key);
  const whole = listed.length > 0 ? listed : 'all';
  if (mounts.length === 0) {
    return [{ kind, name, keys: whole, need: optional ? 'optional' : 'unmounted', requiredKeys: [] }];
  }
  // A CSI provider names its files as it likes, so a subPath says nothing about which object is read.
  if (isReported(kind)) return [{ kind, name, keys: 'all', need: 'optional', requiredKeys: [] }];
  const base = { kind, name, need: optional ? 'optional' : 'required', requiredKeys: listed } as const;
  const references: Reference[] = [];
  // The kubelet refreshes a volume that is mounted whole, and never a subPath.
  const refreshed = mounts.filter((mount) => !mount.subPath && !mount.subPathExpr);
  if (refreshed.length > 0) {
    references.push({ ...base, keys: whole, mounted: mountedBy(refreshed, items) });
  }
  const paths = mounts.filter((mount) => mount.subPath || mount.subPathExpr).map(pathInVolume);
  if (paths.includes('')) references.push({ ...base, keys: whole });
  else if (paths.length > 0) references.push({ ...base, keys: keysAt(paths, items) });
  return references;
}

function mountedBy(mounts: Mount[], items: V1KeyToPath[]): Mounted | undefined {
  const places = mounts.filter(({ lasts }) => lasts).map(({ container, path }) => ({ container, path }));
  if (places.length === 0) return undefined;
  const rereads = mounts.map(({ rereading, path }) => rereading.flatMap((find) => find(String(path), items)));
  const keys = rereads.map((found) => union(found.map((reread) => reread.keys))).reduce(both);
  const program = rereads[0]?.[0]?.program;
  return {
    places,
    items,
    bySidecar: mounts.some(({ reloader }) => reloader),
    reread: program && !isEmpty(keys) ? { program, keys } : undefined,
  };
}

/** Empty for the whole volume, which is also all that is known of an expression. */
function pathInVolume({ subPath, subPathExpr }: Mount): string {
  const path = subPath || subPathExpr || '';
  return !subPath && path.includes('$(') ? '' : tidy(path);
}

/** `..data` is the kubelet's link to the volume's current content. */
function tidy(path: string): string {
  const parts = posix.normalize(path).split('/');
  return parts.filter((part) => part !== '' && part !== '.' && part !== '..data').join('/');
}

function keysAt(paths: string[], items: V1KeyToPath[]): string[] {
  if (items.length === 0) return paths.map((path) => path.split('/')[0] ?? path);
  const mounted = new Set(paths);
  const isMounted = (path: string): boolean =>
    path !== '.' && (mounted.has(path) || isMounted(posix.dirname(path)));
  return items.filter((item) => isMounted(tidy(item.path) || '.')).map(({ key }) => key);
}
