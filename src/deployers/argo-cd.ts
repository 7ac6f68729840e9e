// Argo CD stores no manifests. Its Application says whether a sync is running, and its marks say what is its own.
import { APPLICATIONS, applicationOf } from './argo-cd/application.ts';
import {
  applicationNamedOn,
  ARGO_HOOK,
  hookPhasesOf,
  instanceOf,
  isPassingHook,
  isTracked,
  trackingLabelOf,
  wasAppliedByArgo,
} from './argo-cd/marks.ts';
import { checkArgoSettings } from './argo-cd/settings.ts';
import { releaseFromApplication } from './argo-cd/sync.ts';
import { fateFromObjects, originFromObjects, releaseFromJobs } from './argo-cd/unread.ts';
import type { Deployer } from './deployer.ts';
import { fateIn, originIn } from './polled.ts';

const name = 'Argo CD';

export const argoCd: Deployer = {
  name,
  manages: isTracked,
  mayManage: (metadata) => trackingLabelOf(metadata) !== undefined,
  hookAnnotation: ARGO_HOOK,
  claimsHeldFields: true,
  reads: {
    resource: APPLICATIONS,
    chartValue: 'readArgoCd',
    otherwise: 'it judges a sync by its Jobs, and does not see a wave that waits for anything else',
  },
  async release(workload, cluster) {
    const found = await applicationOf(workload, cluster);
    if (found) return releaseFromApplication(found.instance, found.application, workload);
    const instance = instanceOf(workload.kind, workload.metadata);
    return instance === undefined ? undefined : releaseFromJobs(instance, workload, cluster);
  },
  config(workload) {
    const instance = applicationNamedOn(workload);
    if (instance === undefined) return undefined;
    return {
      includes: (source) =>
        !isPassingHook(source) &&
        ['ConfigMap', 'Secret'].some((kind) => instanceOf(kind, source) === instance),
    };
  },
  async origins(job, cluster) {
    const { kind, metadata } = job;
    const found = await applicationOf(job, cluster);
    if (found) return [originIn(found.application, name)];
    const instance = instanceOf(kind, metadata);
    if (instance === undefined) return undefined;
    // A Job that is no hook comes back after each TTL, so its record must not lapse on a guess.
    if (hookPhasesOf(metadata) === undefined || !wasAppliedByArgo(metadata)) return undefined;
    return [{ ...(await originFromObjects(instance, job, cluster)), deployer: name }];
  },
  fate: (origin, namespace, cluster) =>
    origin.uid === '' ? fateFromObjects(origin, namespace, cluster) : fateIn(APPLICATIONS, origin, cluster),
  checkHolding: checkArgoSettings,
};
