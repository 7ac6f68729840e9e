// A Kustomization applies plain manifests, and its conditions say how that goes.
import type { Deployer } from './deployer.ts';
import { KUSTOMIZATIONS, releaseFromKustomization, type Kustomization } from './flux/kustomization.ts';
import { ownerNamedOn, owns, readOwner } from './flux/owner.ts';
import { fateIn, originIn } from './polled.ts';

const name = 'Flux';

export const fluxKustomization: Deployer = {
  name,
  manages: (metadata) => ownerNamedOn(metadata, KUSTOMIZATIONS).name !== undefined,
  ignoresHooks: true,
  reads: {
    resource: KUSTOMIZATIONS,
    chartValue: 'readFlux',
    otherwise: 'restarts do not wait for a Kustomization that is being applied or has failed',
  },
  async release(workload, cluster) {
    const owner = await readOwner<Kustomization>(workload.metadata, KUSTOMIZATIONS, cluster);
    return owner && owns(owner, workload) ? releaseFromKustomization(owner) : undefined;
  },
  // The inventory is written after the apply, and so may not list a new Job yet. A forged label gains
  // nothing here: it can only end the forger's own record.
  async origins(job, cluster) {
    const owner = await readOwner(job.metadata, KUSTOMIZATIONS, cluster);
    return owner && [originIn(owner, name)];
  },
  fate: (origin, _namespace, cluster) => fateIn(KUSTOMIZATIONS, origin, cluster),
};
