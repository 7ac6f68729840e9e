// Which writes deliver a config change, where the pod template does not change anyway.
import type { Reason } from '../../model/reasons.ts';
import type { Settings } from '../../model/settings.ts';

export interface DeliveryCase {
  /** The sources that the pods hold an outdated copy of. */
  changed: string[];
  missing: string[];
  onChange: Settings['onChange']['value'];
  /** The command that restarts the workload by hand. */
  restartWith: string;
  /** The write is the controller's delivering PATCH, which has passed the gates. */
  byController: boolean;
  /** The running deployment that the write is part of. */
  deployment?: { changed: string[]; waitsBecause?: string };
}

/** Undefined where there is nothing to deliver, or this write delivers it. */
export function whyNotDelivered({
  changed: sources,
  missing,
  onChange,
  restartWith,
  byController,
  deployment,
}: DeliveryCase): Reason | undefined {
  if (sources.length === 0) return undefined;
  if (missing.length > 0) return { code: 'source-missing', sources, missing, warn: true };
  if (onChange === 'notify') return { code: 'config-stale', sources, restartWith, warn: true };
  if (byController) return undefined;
  // A label, a scale-up or a drift correction must not push a bad value past the gates.
  if (!deployment || !sources.some((id) => deployment.changed.includes(id)))
    return { code: 'config-waiting', sources };
  const because = deployment.waitsBecause;
  return because === undefined ? undefined : { code: 'config-waiting', sources, because, warn: true };
}
