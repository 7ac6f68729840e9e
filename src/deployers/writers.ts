// Who is behind a field manager. Kubernetes records no user with a write, only the name that its client gave.
import type { Metadata } from '../model/objects.ts';
import type { Writer } from '../model/change.ts';
import { isArgoManager } from './argo-cd/marks.ts';
import { isHelmManager } from './helm/marks.ts';

const BY_HAND = /^(?:kubectl|oc$)/;
const OTHER_DEPLOYERS =
  /^(?:(?:helm|kustomize)-controller$|fleet-?agent$|kapp$|pulumi-|hashicorp|terraform|opentofu)/i;

/** `object` is what the manager wrote. A program that embeds Helm shows by Helm's marks on it. */
export function writerOf(manager: string, object: Metadata): Writer {
  if (BY_HAND.test(manager)) return 'person';
  const deploys = isArgoManager(manager) || isHelmManager(manager, object) || OTHER_DEPLOYERS.test(manager);
  return deploys ? 'deployer' : 'program';
}
