export const WORKLOAD_STATES = [
  'current',
  'held',
  'waiting',
  'rolling',
  'stuck',
  'stale',
  'possibly-stale',
  'ignored',
] as const;

export type WorkloadState = (typeof WORKLOAD_STATES)[number];
