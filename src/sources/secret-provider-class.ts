import type { SourceType } from './source-type.ts';

/** A volume of the Secrets Store CSI driver. The class only says where the secrets are, and holds none. */
export const secretProviderClass: SourceType = {
  name: 'secretproviderclass',
  aliases: ['secretproviderclasses'],
  apiVersion: 'secrets-store.csi.x-k8s.io/v1',
  plural: 'secretproviderclasses',
  reportedBy: { apiVersion: 'secrets-store.csi.x-k8s.io/v1', plural: 'secretproviderclasspodstatuses' },
  syncsTo: 'secret',
  inVolume({ csi }) {
    const name = csi?.volumeAttributes?.secretProviderClass;
    // Managed clusters run the driver under names of their own, so the attribute is what tells.
    return typeof name === 'string' ? { name, optional: true } : undefined;
  },
};
