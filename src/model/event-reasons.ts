import type { PublishedWait } from './published-wait.ts';

/** The reason of every Event, with its type. Operators select on both, so they are a public interface. */
export const EVENT_TYPES = {
  ConfigChanged: 'Normal',
  ConfigReloaded: 'Normal',
  RolloutWaiting: 'Normal',
  RolloutQueued: 'Warning',
  RolloutStuck: 'Warning',
  ApprovalNeeded: 'Warning',
  ConfigUndone: 'Warning',
  CopyMissing: 'Warning',
  PodDeleted: 'Normal',
  ConfigChecked: 'Normal',
  SettingUnreadable: 'Warning',
  AfterCycle: 'Warning',
  AfterMissing: 'Warning',
  CertificateExpiring: 'Warning',
  ReleaseFailed: 'Warning',
  SourceMissing: 'Warning',
  ConfigStale: 'Warning',
  ConfigChurn: 'Warning',
  DeliveryFailed: 'Warning',
  AdoptionFailed: 'Warning',
  RecordRefused: 'Warning',
  RecordDropped: 'Warning',
  PullSkipped: 'Normal',
  PullNarrowed: 'Normal',
  JobSkipped: 'Normal',
  JobAwaited: 'Warning',
  Audit: 'Normal',
} as const;

export interface WorkloadEvent {
  reason: keyof typeof EVENT_TYPES;
  text: string;
}

/** An Event about something that goes on. */
export interface LastingEvent extends WorkloadEvent {
  wait?: PublishedWait;
  /** Where the rollout that it belongs to does not tell it from an earlier one. */
  occasion?: unknown;
  /** Set where its words change often. They are then brought up to date, and make no new Event. */
  topic?: string;
}
