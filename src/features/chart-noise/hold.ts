// If every difference in the pod template is noise from a new chart version, keep the live template.
// One real difference lets everything through.
import { deployerOf } from '../../deployers/index.ts';
import { chartOf } from '../../model/chart-labels.ts';
import type { LabelReader } from '../../model/label-readers.ts';
import type { KubeObject, Workload } from '../../model/objects.ts';
import type { Reason } from '../../model/reasons.ts';
import type { Upgrade } from '../../model/release.ts';
import type { Settings } from '../../model/settings.ts';
import type { Held } from '../../model/state.ts';
import { TEMPLATE_MAPS, valueIn, type TemplateChanges, type TemplateMap } from '../../model/template.ts';
import {
  APP_VERSION,
  isChartChecksum,
  isChartLabel,
  looksLikeNoise,
  movingImage,
  withoutShellSteps,
} from './noise.ts';
import { readerOfLabel, readsDownward } from './readers.ts';

export interface NoiseCase {
  live: Workload;
  next: Workload;
  changes: TemplateChanges;
  /** Why a new bump must restart the pods whatever it is, such as config that cannot be compared. */
  restartsBecause?: string;
  /** Audit mode has stored no state, so it takes the config to be unchanged. */
  assumed?: boolean;
  /** Undefined where they were not read. */
  neighbours?: LabelReader[];
  upgrade?: Upgrade;
  /** Values held at earlier writes. */
  held?: Held;
}

/** Some deployers show a held value as drift, so `auto` leaves their objects alone. */
export function holdsNoise({ metadata }: KubeObject, { chartNoise }: Settings): boolean {
  if (chartNoise.value !== 'auto') return chartNoise.value === 'hold';
  return deployerOf(metadata)?.toleratesHeldValues === true;
}

export function judgeNoise(noise: NoiseCase): { hold: boolean; reasons: Reason[] } {
  const { changes, assumed } = noise;
  if (!looksLikeNoise(changes)) return { hold: false, reasons: [] };
  const names = [...changes.labels, ...changes.annotations];
  const because = doubtAbout(noise);
  // Whoever upgrades expects a bump to be held, and learns here why this one was not.
  const warn = names.some(isChartChecksum) && (names.some(isChartLabel) || showsNewVersion(noise));
  if (because) return { hold: false, reasons: [{ code: 'noise-passed', names, because, warn }] };
  return { hold: true, reasons: [{ code: 'noise-held', names, assumed, warn: true }] };
}

/** Why the live value under this name cannot stay, whatever the write is. */
export function obstacleTo(
  { live, next, neighbours }: Pick<NoiseCase, 'live' | 'next' | 'neighbours'>,
  map: TemplateMap,
  name: string,
): string | undefined {
  const { spec } = next.spec.template;
  const moving = movingImage(withoutShellSteps(spec));
  if (moving) return `${moving} is pulled at every start, so a restart may be how it is deployed`;
  if (deployerOf(next.metadata)?.claimsHeldFields && valueIn(live, map, name) === null)
    return `${name} is new, and the deployer would show its absence as drift`;
  if (map === 'annotations')
    return readsDownward(spec, map, name) ? `the downward API reads ${name}` : undefined;
  if (!neighbours) return `it is not known what reads ${name}`;
  const reader = readerOfLabel(name, next, neighbours);
  return reader && `${reader} reads ${name}`;
}

function doubtAbout(noise: NoiseCase): string | undefined {
  const obstacle = fieldsIn(noise.changes).map(({ map, name }) => obstacleTo(noise, map, name));
  return obstacle.find(Boolean) ?? whyNotNoise(noise);
}

function fieldsIn(changes: TemplateChanges): { map: TemplateMap; name: string }[] {
  return TEMPLATE_MAPS.flatMap((map) => changes[map].map((name) => ({ map, name })));
}

/** Why changes that look like noise may be more than that. */
export function whyNotNoise(noise: NoiseCase): string | undefined {
  const { next, changes, held, upgrade } = noise;
  const fresh = fieldsIn(changes).filter(({ map, name }) => held?.[map][name] !== valueIn(next, map, name));
  if (fresh.length === 0) return undefined;

  if (noise.restartsBecause) return noise.restartsBecause;
  if (!fresh.some(({ name }) => isChartLabel(name)) && !showsNewVersion(noise))
    return 'the chart version is the same';
  if (fresh.some(({ map, name }) => name === APP_VERSION && !followsChartVersion(noise, map)))
    return `${APP_VERSION} is not the chart's version`;
  return (
    fresh.map(({ name }) => isChartChecksum(name) && doubtAboutChecksum(next, name, upgrade)).find(Boolean) ||
    undefined
  );
}

/** A checksum is judged by the objects that it hashes where those are known, and otherwise by the whole release. */
function doubtAboutChecksum(next: Workload, name: string, upgrade: Upgrade | undefined): string | undefined {
  if (!upgrade) return 'it is not known what else in the release has changed';
  const { kind, metadata } = next;
  const traced = upgrade.traced?.get(`${metadata.namespace}/${kind.toLowerCase()}/${metadata.name}/${name}`);
  if (traced?.value === valueIn(next, 'annotations', name))
    return traced.changed && `${traced.changed} changed too, and ${name} covers it`;
  if (upgrade.otherChange) return `${upgrade.otherChange} changed too, and ${name} may cover that`;
  return upgrade.relabelled ? undefined : 'nothing in the release accounts for the new checksum';
}

export function showsNewVersion({
  live,
  next,
  upgrade,
}: Pick<NoiseCase, 'live' | 'next' | 'upgrade'>): boolean {
  return upgrade?.newVersion === true || chartOf(live.metadata.labels) !== chartOf(next.metadata.labels);
}

/** Some charts give their own version as the application's, before the upgrade and after it. */
function followsChartVersion({ live, next, held, upgrade }: NoiseCase, map: TemplateMap): boolean {
  const before = held?.[map][APP_VERSION] ?? valueIn(live, map, APP_VERSION);
  return (
    isVersionOf(before, [chartOf(held?.labels), ...chartsOn(live), `-${upgrade?.versions?.before}`]) &&
    isVersionOf(valueIn(next, map, APP_VERSION), [...chartsOn(next), `-${upgrade?.versions?.after}`])
  );
}

export function chartsOn({ metadata, spec }: Workload): (string | undefined)[] {
  return [metadata.labels, spec.template.metadata?.labels, spec.template.metadata?.annotations].map(chartOf);
}

/** A chart label is `NAME-VERSION`, with `_` for `+`. */
export function isVersionOf(value: string | null, charts: (string | undefined)[]): boolean {
  const version = value?.replace(/^v/, '').replaceAll('+', '_');
  return (
    Boolean(version) &&
    charts.some((chart) =>
      [`-${version}`, `-v${version}`].some((end) => chart?.replaceAll('+', '_').endsWith(end)),
    )
  );
}
