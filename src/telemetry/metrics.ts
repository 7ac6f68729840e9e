// Every label takes its values from a short fixed list. None holds a name that a user chose.
import { collectDefaultMetrics, Counter, Gauge, Histogram, Registry } from '@prometheus-io/client';
import { WORKLOAD_KINDS } from '../workloads/index.ts';

const OUTCOMES = ['unchanged', 'patched', 'rejected', 'error', 'timeout', 'overloaded'] as const;
export type AdmissionOutcome = (typeof OUTCOMES)[number];

export class Metrics {
  readonly registry = new Registry();
  readonly #admissions = this.#counter('admissions_total', 'Reviews answered.', ['kind', 'outcome']);
  readonly #duration = new Histogram({
    name: 'evenkeel_admission_duration_seconds',
    help: 'Time to decide on a review.',
    labelNames: ['kind'],
    buckets: [0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5],
    registers: [this.registry],
  });

  readonly rolloutsStarted = this.#counter(
    'rollouts_started_total',
    'Rollouts that delivered changed config.',
    ['by'],
  );
  readonly reloadsStarted = this.#counter('reloads_started_total', 'Changes delivered by a reload.', ['by']);
  readonly reloadCalls = this.#counter('reload_calls_total', 'Calls that told a pod to reload.', ['result']);
  readonly rolloutsAvoided = this.#counter('rollouts_avoided_total', 'Writes whose chart noise was held.');
  readonly pullsSkipped = this.#counter('pulls_skipped_total', 'Pre-pullers found redundant.');
  readonly jobsSkipped = this.#counter('jobs_skipped_total', 'Jobs completed without a pod.');
  readonly audited = this.#counter('audit_total', 'What audit mode kept Evenkeel from doing.', ['action']);
  readonly notifications = this.#counter('notifications_total', 'Notifications, by their fate.', ['result']);
  readonly apiRequests = this.#counter(
    'api_requests_total',
    'Calls to the API server; code 0 is no answer.',
    ['method', 'code'],
  );
  readonly stale = this.#gauge('stale_workloads', 'Workloads whose changed config has not been delivered.');
  readonly waiting = this.#gauge('waiting_workloads', 'Stale workloads, by what they wait for.', ['reason']);
  readonly stuck = this.#gauge('stuck_workloads', 'Workloads whose rollout is not finishing.');
  readonly watchHealthy = this.#gauge('watch_healthy', '1 while every watch of the resource works.', [
    'resource',
  ]);
  readonly leader = this.#gauge('leader', '1 on the replica that runs the controller.');
  readonly certificateExpiry = this.#gauge(
    'certificate_expiry_timestamp_seconds',
    'When the serving certificate ends.',
  );

  /** Prometheus sees no increase in a series that first appears at 1, so an alert would miss the first failure. */
  constructor() {
    for (const kind of [...WORKLOAD_KINDS.map(({ id }) => id), 'Pod']) {
      for (const outcome of OUTCOMES) this.#admissions.inc({ kind, outcome }, 0);
    }
    for (const by of ['controller', 'write']) this.rolloutsStarted.inc({ by }, 0);
    for (const by of ['controller', 'write']) this.reloadsStarted.inc({ by }, 0);
    for (const result of ['succeeded', 'failed']) this.reloadCalls.inc({ result }, 0);
    for (const action of ['restart', 'hold', 'skip-pull', 'skip-job']) this.audited.inc({ action }, 0);
    for (const result of ['sent', 'failed', 'dropped']) this.notifications.inc({ result }, 0);
  }

  /** Node's and the process's own figures. */
  withProcessMetrics(): this {
    collectDefaultMetrics({ register: this.registry, eventLoopMonitoringPrecision: 100 });
    return this;
  }

  admitted(kind: string, outcome: AdmissionOutcome, ms: number): void {
    this.#admissions.inc({ kind, outcome });
    this.#duration.observe({ kind }, ms / 1000);
  }

  #counter(name: string, help: string, labelNames: string[] = []): Counter<string> {
    return new Counter({ name: `evenkeel_${name}`, help, labelNames, registers: [this.registry] });
  }

  #gauge(name: string, help: string, labelNames: string[] = []): Gauge<string> {
    return new Gauge({ name: `evenkeel_${name}`, help, labelNames, registers: [this.registry] });
  }
}
