import type {
  V1EnvFromSource,
  V1EnvVarSource,
  V1KeyToPath,
  V1Volume,
  V1VolumeProjection,
} from '@kubernetes/client-node';

/** What a pod says about one source. */
export interface Mention {
  name?: string;
  key?: string;
  items?: V1KeyToPath[];
  optional?: boolean;
}

/** One kind of config that pods consume. */
export interface SourceType {
  /** As in `configmap/NAME`. */
  name: string;
  /** Other spellings that settings accept. */
  aliases: string[];
  apiVersion: string;
  plural: string;
  /** Its values are never shown, and an installation may be forbidden to read it. */
  sensitive?: boolean;
  /** Set where it has no data to read, and objects of this resource report what each pod was given. */
  reportedBy?: { apiVersion: string; plural: string };
  /** The kind of source that its driver can copy it into, a moment after each change. */
  syncsTo?: string;
  inVariable?(source: V1EnvVarSource): Mention | undefined;
  inEnvFrom?(source: V1EnvFromSource): Mention | undefined;
  inVolume?(volume: V1Volume): Mention | undefined;
  /** The volume's own field, with another name in it. The other three give the pod's own objects. */
  renamedVolume?(volume: V1Volume, name: string): Partial<V1Volume>;
  inProjection?(source: V1VolumeProjection): Mention | undefined;
}
