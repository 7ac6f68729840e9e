// A release may ship a Secret with no data, for one of its programs to write its own certificate into. That
// program expects no restart for it. The source's managed fields tell who made it, and who filled it.
import { writerOf } from '../../deployers/index.ts';
import { managersAt, type ManagedFields, type Metadata } from '../../model/objects.ts';

/** Dashboards, scripts and other tools through which people write. */
const EDITS_FOR_PEOPLE =
  /before-first-apply|ansible|openapi-generator|k9s|lens|headlamp|dashboard|rancher|^agent$|mozilla|node-fetch|curl|velero/i;

/** Programs that deliver secrets and certificates to others. `controller` is Sealed Secrets, and old cert-manager. */
const MANAGES_SECRETS =
  /secret|cert-?manager|trust-manager|certgen|service-ca|vault|openbao|sops|replicator|reflector|kubed|config-syncer|kyverno|crossplane|onepassword|1password|doppler|infisical|akv2k8s|kube-controller-manager|^controller$|^unknown$|^$/i;

/** Their annotations, which give them away under any field manager. */
const MARKS_OF_MANAGERS =
  /external-secrets\.io\/|cert-manager\.io\/|sealedsecrets\.|secret-generator\.|replicator\.|reflector\.|1password\.|doppler\.|infisical\./;

/** The field manager of the program that filled it, if nobody else has written any of its data. */
export function fillerOf(metadata: Metadata): string | undefined {
  const keysOf = ({ fieldsV1 }: ManagedFields): string[] =>
    ['f:data', 'f:binaryData', 'f:stringData'].flatMap((field) => Object.keys(fieldsV1?.[field] ?? {}));
  const isPeople = ({ manager = '' }: ManagedFields): boolean =>
    writerOf(manager, metadata) !== 'program' || EDITS_FOR_PEOPLE.test(manager);
  const isProgram = (entry: ManagedFields): boolean =>
    !isPeople(entry) && !MANAGES_SECRETS.test(entry.manager ?? '');
  const entries = metadata.managedFields ?? [];
  // Whoever adds the first key with an update owns the map itself, which is spelled as a dot.
  const first = managersAt(metadata, 'data').find((entry) => keysOf(entry).includes('.'));
  const wasShipped = entries.some(isPeople);
  const isManaged = Object.keys(metadata.annotations ?? {}).some((name) => MARKS_OF_MANAGERS.test(name));
  const writers = entries.filter((entry) => keysOf(entry).length > 0);
  return wasShipped && !isManaged && writers.every(isProgram) ? first?.manager : undefined;
}
