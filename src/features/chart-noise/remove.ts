// A post-renderer has no live template to hold on to, so it takes the noise out.
import { withValue } from '../../model/edits.ts';
import type { LabelReader } from '../../model/label-readers.ts';
import type { Workload } from '../../model/objects.ts';
import type { Reason } from '../../model/reasons.ts';
import { TEMPLATE_MAPS, valueIn, type TemplateMap } from '../../model/template.ts';
import { reportedSourceIn } from '../../sources/index.ts';
import { chartsOn, isVersionOf } from './hold.ts';
import { APP_VERSION, isChartChecksum, isChartLabel, movingImage } from './noise.ts';
import { readerOfLabel, readsDownward } from './readers.ts';

export interface Removal {
  neighbours: LabelReader[];
  /** Those of the whole release. */
  images?: string[];
  dropChartChecksums?: boolean;
}

export function removeNoise(workload: Workload, removal: Removal): { object: Workload; reasons: Reason[] } {
  const reasons: Reason[] = [];
  let object = workload;
  for (const map of TEMPLATE_MAPS) {
    for (const name of Object.keys(workload.spec.template.metadata?.[map] ?? {})) {
      if (!isNoise(workload, map, name, removal)) continue;
      const because = whyKept(workload, map, name, removal);
      if (!because) object = withValue(object, ['spec', 'template', 'metadata', map, name], undefined);
      reasons.push(
        because ? { code: 'noise-passed', names: [name], because } : { code: 'noise-removed', names: [name] },
      );
    }
  }
  return { object, reasons };
}

function isNoise(
  workload: Workload,
  map: TemplateMap,
  name: string,
  { dropChartChecksums, images = [] }: Removal,
): boolean {
  const isDropped = map === 'annotations' && dropChartChecksums === true;
  if (name === APP_VERSION) {
    const version = valueIn(workload, map, name);
    // An image's tag is the application's own version, and equals the chart's by chance. If it were removed now,
    // the next bump would bring it back.
    const isImageTag = images.some((image) => image.includes(`${version?.replace(/^v/, '')}`));
    return !isImageTag && isVersionOf(version, chartsOn(workload));
  }
  return isChartLabel(name) || (isDropped && isChartChecksum(name));
}

function whyKept(
  workload: Workload,
  map: TemplateMap,
  name: string,
  { neighbours }: Removal,
): string | undefined {
  const { spec } = workload.spec.template;
  if (map === 'annotations' && readsDownward(spec, map, name)) return 'the downward API reads it';
  const reader = map === 'labels' ? readerOfLabel(name, workload, neighbours) : undefined;
  if (reader) return `${reader} reads it`;
  const moving = movingImage(spec);
  if (moving) return `${moving} is pulled at every start, so a restart may be how it is deployed`;
  const [source] = isChartChecksum(name)
    ? (spec.volumes ?? []).flatMap((volume) => reportedSourceIn(volume) ?? [])
    : [];
  return source && `it may cover ${source}, which is in no checksum of Evenkeel's`;
}
