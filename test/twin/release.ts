// What the chart in ./chart is made of, and one version of it with its values.
import { cpSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Strings } from '../support/index.ts';

export const WORKLOADS = {
  web: 'Deployment',
  worker: 'Deployment',
  db: 'StatefulSet',
  cache: 'StatefulSet',
  agent: 'DaemonSet',
} as const;
export type WorkloadName = keyof typeof WORKLOADS;
export const WORKLOAD_NAMES = Object.keys(WORKLOADS) as WorkloadName[];

/** What a bare bump changes in a pod template. */
/** By a value's name: the chart's checksum that covers it. */
export const CHECKSUM_OF: Record<string, string> = {
  greeting: 'checksum/config',
  motd: 'checksum/config',
  password: 'checksum/secret',
};
export const NOISE = ['helm.sh/chart', ...new Set(Object.values(CHECKSUM_OF))];

/** Each source has one key that pods read. Where the chart makes the source, the value has the key's name. */
export const SOURCES = {
  app: { kind: 'ConfigMap', key: 'greeting' },
  login: { kind: 'Secret', key: 'password' },
  schema: { kind: 'ConfigMap', key: 'schema' },
  flags: { kind: 'ConfigMap', key: 'flags' },
  tls: { kind: 'Secret', key: 'certificate' },
} as const;
export type SourceName = keyof typeof SOURCES;
export const CHART_SOURCES = ['app', 'login', 'schema'] as const;

export const VALUE_NAMES = ['image', 'greeting', 'motd', 'password', 'schema', 'nonce'] as const;
export type ValueName = (typeof VALUE_NAMES)[number];

/** An image tag or a config value that starts with this breaks a pod, and fails a Job. */
export const BAD = 'bad';
/** How it breaks a pod. Of several, the first decides. */
export const POD_FAULTS = ['crashing', 'never-ready', 'crashing-late'] as const;
export type PodFault = (typeof POD_FAULTS)[number];

export const badValue = (fault: PodFault, serial: string): string => `${BAD}-${fault}.${serial}`;

/** What the chart's workloads are like. It stays the same through a history. */
export interface Shape {
  /** worker has the strategy `Recreate`. */
  recreate?: boolean;
  /** db has volume claims, and worker reads its password. */
  claims?: boolean;
  /** The StatefulSets are `OrderedReady`, and so never replace a pod that is not Ready. */
  ordered?: boolean;
}

export interface Release {
  /** The chart's version is 1.MINOR.0. */
  minor: number;
  values: Record<ValueName, string> & { prePull: boolean; shape: Shape };
}

export function firstRelease(prePull: boolean, shape: Shape = {}): Release {
  const values: Strings = Object.fromEntries(VALUE_NAMES.map((name) => [name, 'v0']));
  return { minor: 0, values: { ...(values as Record<ValueName, string>), prePull, shape } };
}

/** Writes the chart into a folder, and the user's values beside its own as `user-values.yaml`. */
export function writeChart(folder: string, { minor, values }: Release): void {
  cpSync(join(import.meta.dirname, 'chart'), folder, { recursive: true });
  writeFileSync(join(folder, 'Chart.yaml'), `apiVersion: v2\nname: shop\nversion: 1.${minor}.0\n`);
  writeFileSync(join(folder, 'user-values.yaml'), JSON.stringify(values));
}
