// The things in a pod template that a bare chart version bump changes.
import { CHART_LABELS } from '../../model/chart-labels.ts';
import { PREFIX } from '../../model/names.ts';
import type { PodSpec } from '../../model/objects.ts';
import { containersOf, TEMPLATE_MAPS, type TemplateChanges, type TemplateMap } from '../../model/template.ts';

export const APP_VERSION = 'app.kubernetes.io/version';

export function isChartLabel(name: string): boolean {
  return CHART_LABELS.includes(name);
}

/** Our own annotations have that word too. */
export function isChartChecksum(name: string): boolean {
  return /checksum/i.test(name) && !name.startsWith(PREFIX);
}

/** By its name alone. Whether it really is noise depends on the write. */
export function mayBeNoise(map: TemplateMap, name: string): boolean {
  return isChartLabel(name) || name === APP_VERSION || (map === 'annotations' && isChartChecksum(name));
}

export function looksLikeNoise(changes: TemplateChanges): boolean {
  return (
    changes.any &&
    changes.fields.length === 0 &&
    TEMPLATE_MAPS.every((map) => changes[map].every((name) => mayBeNoise(map, name)))
  );
}

/** An image such as `app:latest` that is pulled at every start. There a bump is how people deploy. */
export function movingImage(spec: PodSpec): string | undefined {
  return containersOf(spec).find(({ image = '', imagePullPolicy }) => {
    const tag = /:([^:/]+)$/.exec(image)?.[1] ?? 'latest';
    // Files lack the default that the API server sets.
    const policy = imagePullPolicy ?? (tag === 'latest' ? 'Always' : 'IfNotPresent');
    return policy === 'Always' && !image.includes('@') && !/\d/.test(tag);
  })?.image;
}

/** The official image, from any registry or from a mirror's `library`. */
const SHELL_IMAGE = /^(?:[^/]*[.:][^/]*\/|(?:.*\/)?library\/)?(?:alpine|busybox)(?::[^/]*)?$/;

/** An init container that only lends its shell to a script deploys nothing, whatever its tag. */
export function withoutShellSteps(spec: PodSpec): PodSpec {
  return {
    ...spec,
    initContainers: spec.initContainers?.filter(({ image = '' }) => !SHELL_IMAGE.test(image)),
  };
}
