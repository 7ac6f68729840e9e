import type { SourceType } from './source-type.ts';

export const configMap: SourceType = {
  name: 'configmap',
  aliases: ['configmaps', 'cm'],
  apiVersion: 'v1',
  plural: 'configmaps',
  inVariable: (source) => source.configMapKeyRef,
  inEnvFrom: (source) => source.configMapRef,
  inVolume: (volume) => volume.configMap,
  renamedVolume: (volume, name) => ({ configMap: { ...volume.configMap, name } }),
  inProjection: (source) => source.configMap,
};
