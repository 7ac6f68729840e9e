// The Kubernetes provider of Terraform and OpenTofu compares what it sent with what was stored. It fails, or
// shows drift for ever, on any edit of ours.
import { managersAt } from '../model/objects.ts';
import type { Deployer } from './deployer.ts';
import { isHelmHook } from './helm/marks.ts';

/** `Terraform` is that of kubernetes_manifest. The other resources leave it to their user agent. */
const MANAGER = /^(?:hashicorp|terraform|opentofu)(?!.*helm)/i;
/** Only the tool that made a workload owns these. The provider can also patch an annotation into anybody's. */
const MAKERS_FIELDS = [
  ['spec', 'selector'],
  ['spec', 'template', 'spec', 'restartPolicy'],
  ['spec', 'jobTemplate', 'spec', 'template', 'spec', 'restartPolicy'],
];

export const terraform: Deployer = {
  name: 'Terraform or OpenTofu',
  manages(metadata) {
    const managedFields = metadata.managedFields?.filter(({ manager = '' }) => MANAGER.test(manager));
    if (!managedFields?.length || isHelmHook(metadata)) return false;
    return MAKERS_FIELDS.some((path) => managersAt({ managedFields }, ...path).length > 0);
  },
  rejectsEdits: true,
};
