// Kubernetes refuses any change to a Job's pod template or to a StatefulSet's volumeClaimTemplates, so a chart that
// puts its version there cannot be upgraded. Where noise is the only difference, the live value stays. What reads the
// label, or how the image is pulled, makes no difference here: no pod would get the new value either way.
import { isDeepStrictEqual } from 'node:util';
import { CHART_LABELS, chartOf } from '../../model/chart-labels.ts';
import { valueAt, withValue } from '../../model/edits.ts';
import type { KubeObject, Workload } from '../../model/objects.ts';
import type { Reason } from '../../model/reasons.ts';
import type { Upgrade } from '../../model/release.ts';
import type { Held } from '../../model/state.ts';
import { TEMPLATE_MAPS, templateChanges, valuesOf, withTemplate } from '../../model/template.ts';
import { chartsOn, isVersionOf, whyNotNoise } from './hold.ts';
import { APP_VERSION, looksLikeNoise } from './noise.ts';

export interface ImmutableCase {
  live: Workload;
  next: Workload;
  upgrade?: Upgrade;
  /** What a Job's earlier writes asked for and did not get. */
  held?: Held;
}

export interface Kept {
  object: Workload;
  reasons: Reason[];
  held?: Held;
}

const CLAIMS = ['spec', 'volumeClaimTemplates'];

export function keepJobTemplate({ live, next, upgrade, held }: ImmutableCase): Kept {
  const changes = templateChanges(live, next);
  // Until a suspended Job first starts, its pods' labels and annotations may change.
  const isMutable = live.spec.suspend === true && !valueAt(live, ['status', 'startTime']);
  if (isMutable || !looksLikeNoise(changes)) return { object: next, reasons: [], held };
  if (whyNotNoise({ live, next, changes, upgrade, held })) return { object: next, reasons: [], held };
  const names = [...changes.labels, ...changes.annotations];
  return {
    object: withTemplate(next, live.spec.template),
    reasons: [{ code: 'noise-kept-out', field: 'pod template', names, warn: true }],
    held: valuesOf(next, changes),
  };
}

export function claimsOf(workload: Workload): KubeObject[] {
  const claims = valueAt(workload, CLAIMS);
  return Array.isArray(claims) ? (claims as KubeObject[]) : [];
}

export function keepClaims({ live, next, upgrade }: ImmutableCase): Kept {
  const stored = claimsOf(live);
  const names = new Set<string>();
  const restored = claimsOf(next).map((sent, index) => {
    let claim = sent;
    for (const map of TEMPLATE_MAPS) {
      const values = sent.metadata?.[map];
      const charts = [chartOf(values), ...chartsOn(next), `-${upgrade?.versions?.after}`];
      const isChartVersion = isVersionOf(values?.[APP_VERSION] ?? null, charts);
      for (const name of isChartVersion ? [...CHART_LABELS, APP_VERSION] : CHART_LABELS) {
        const value = stored[index]?.metadata?.[map]?.[name];
        if (value !== values?.[name]) names.add(name);
        claim = withValue(claim, ['metadata', map, name], value);
      }
    }
    return claim;
  });
  if (names.size === 0 || !isDeepStrictEqual(restored, stored)) return { object: next, reasons: [] };
  return {
    object: withValue(next, CLAIMS, stored),
    reasons: [{ code: 'noise-kept-out', field: 'volumeClaimTemplates', names: [...names], warn: true }],
  };
}
