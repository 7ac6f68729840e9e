import type { SourceType } from './source-type.ts';

export const secret: SourceType = {
  name: 'secret',
  aliases: ['secrets'],
  apiVersion: 'v1',
  plural: 'secrets',
  sensitive: true,
  inVariable: (source) => source.secretKeyRef,
  inEnvFrom: (source) => source.secretRef,
  inVolume: (volume) => volume.secret && { ...volume.secret, name: volume.secret.secretName },
  renamedVolume: (volume, secretName) => ({ secret: { ...volume.secret, secretName } }),
  inProjection: (source) => source.secret,
};
