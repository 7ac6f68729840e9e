// Points a new pod at its revision's copies. Whatever goes wrong, the pod reads the original, as it would without Evenkeel.
import { isEmpty, without } from '../features/checksum/key-sets.ts';
import { keysRead } from '../features/checksum/keys-read.ts';
import type { Decision } from '../model/decision.ts';
import { editsBetween, withValue } from '../model/edits.ts';
import { stated } from '../model/messages.ts';
import { PINNED } from '../model/names.ts';
import type { Pod, PodSpec } from '../model/objects.ts';
import { pinsOf, printPins } from '../model/pins.ts';
import type { Reason } from '../model/reasons.ts';
import { parseSourceId, sourceId } from '../model/source.ts';
import { containersOf } from '../model/template.ts';
import { SOURCE_TYPES } from '../sources/index.ts';
import type { Mention } from '../sources/source-type.ts';
import type { Copies } from './copies.ts';
import { originOf, revisionOf, type Surroundings, type WorkloadName } from './revision-of.ts';

export interface PinOptions extends Surroundings {
  copies: Pick<Copies, 'ensure' | 'readEarly'>;
  /** False only where it is known that the workload pins nothing. */
  mayPin: (workload: WorkloadName) => boolean;
}

/** Undefined for a pod that pinning does not concern. */
export async function pinPod(
  sent: Pod,
  { namespace, dryRun }: { namespace: string; dryRun: boolean },
  options: PinOptions,
): Promise<Decision<Pod> | undefined> {
  const origin = originOf(sent, namespace);
  if (!origin || !options.mayPin(origin)) return undefined;
  // The API server calls again once another webhook has changed the pod, so what was pinned is judged afresh.
  const originals = [...pinsOf(sent)].map(([id, copy]) => {
    const { kind, name } = parseSourceId(id);
    return [sourceId({ kind, name: copy }), name] as const;
  });
  const spec = renamed(sent.spec, new Map(originals));
  const wanted = keysRead(spec);
  if (wanted.size === 0) return undefined;
  const early = options.copies.readEarly(namespace, origin.revision);
  const found = await revisionOf(origin, options);
  if (!found) return undefined;

  const { revision, workload } = found;
  const copied = keysRead(revision.template.spec);
  // A container that another webhook has added may read keys that the copy lacks.
  const places = revision.places.filter(({ id }) => {
    const [pod, template] = [wanted.get(id), copied.get(id)];
    return (
      pod &&
      template &&
      isEmpty(without(pod.read, template.read)) &&
      isEmpty(without(pod.needed, template.needed))
    );
  });
  const copies = await Promise.all(
    places.map(async (place) => ({
      ...place,
      ...(await options.copies.ensure(revision, place, dryRun, early)),
    })),
  );
  const pins = new Map(copies.filter((copy) => 'made' in copy).map(({ id, ref }) => [id, ref.name]));
  const reasons = copies.flatMap((copy): Reason[] =>
    'lack' in copy ? [{ code: 'not-pinned', source: copy.id, because: copy.lack, warn: true }] : [],
  );
  const object = withValue(
    { ...sent, spec: renamed(spec, pins) },
    ['metadata', 'annotations', PINNED],
    printPins(pins),
  );
  return {
    object,
    edits: editsBetween(sent, object),
    reasons: reasons.map((reason) => stated(reason, workload.context.title)),
    rolls: false,
    changed: [],
  };
}

/** `names` has the new name by each source's id. */
export function renamed(original: PodSpec, names: Map<string, string>): PodSpec {
  if (names.size === 0) return original;
  const spec = structuredClone(original);
  for (const type of SOURCE_TYPES) {
    const newName = (mention: Mention | undefined): string | undefined =>
      mention && names.get(sourceId({ kind: type.name, name: mention.name ?? '' }));
    const rename = (mention: Mention | undefined): void => {
      if (mention) mention.name = newName(mention) ?? mention.name;
    };
    for (const { env, envFrom } of containersOf(spec)) {
      for (const { valueFrom } of env ?? []) rename(valueFrom && type.inVariable?.(valueFrom));
      for (const source of envFrom ?? []) rename(type.inEnvFrom?.(source));
    }
    for (const volume of spec.volumes ?? []) {
      const name = newName(type.inVolume?.(volume));
      if (name) Object.assign(volume, type.renamedVolume?.(volume, name));
      for (const part of volume.projected?.sources ?? []) rename(type.inProjection?.(part));
    }
  }
  return spec;
}
