// Everything that the controller tells operators: Events and counts, from what was really stored or assessed.
import type { Assessment } from '../assess/snapshot.ts';
import type { WriteContext } from '../engine/write-context.ts';
import { jobSkipped } from '../features/jobs/skip-rule.ts';
import { awaitedDaemonSet } from '../features/pre-pull/awaiter.ts';
import { pullSkipped } from '../features/pre-pull/plan.ts';
import type { WorkloadFacts } from '../gates/peer.ts';
import type { RecordStore } from '../kube/records.ts';
import type { Decision } from '../model/decision.ts';
import type { WorkloadEvent } from '../model/event-reasons.ts';
import { stated } from '../model/messages.ts';
import type { PodSummary } from '../model/pod-summary.ts';
import type { Reason } from '../model/reasons.ts';
import { stateWrittenAt, type Rolled } from '../model/state.ts';
import { stampOf } from '../model/template.ts';
import type { Metrics } from '../telemetry/metrics.ts';
import type { Withheld } from './audit-trial.ts';
import type { News, Served } from './cache.ts';
import type { Checks } from './checks.ts';
import type { EventSink, EventSubject } from './events.ts';
import { keepAlive } from './lasting-events.ts';

export interface AnnouncerOptions {
  events: EventSink;
  checks: Pick<Checks, 'owe'>;
  metrics: Pick<Metrics, 'rolloutsStarted' | 'reloadsStarted' | 'pullsSkipped' | 'jobsSkipped' | 'audited'>;
  records: Pick<RecordStore, 'locationOf'>;
  /** What happened before this time was another leader's to announce. */
  since: number;
}

export class Announcer {
  readonly #options: AnnouncerOptions;

  constructor(options: AnnouncerOptions) {
    this.#options = options;
  }

  assessed({ facts, notes }: Served, { events, warnings }: Assessment): void {
    const { events: sink } = this.#options;
    const subject = subjectOf(facts);
    notes.lasting = keepAlive(notes.lasting, events, {
      sink,
      subject,
      rollout: facts.rolled?.at,
      now: Date.now(),
    });
    for (const warning of warnings) sink.emit(subject, warning, facts.stamp);
  }

  /** More than the workload's status has changed. `sighted` gives it with the progress of whoever runs its pods. */
  written(news: News, sighted: () => WorkloadFacts): void {
    const { rolled } = news.served.facts;
    const isNew = news.before
      ? news.before.rolled?.at !== rolled?.at
      : Date.parse(rolled?.at ?? '') >= this.#options.since;
    if (isNew && rolled?.sources.length) this.#announceRollout(sighted(), rolled);
    this.#announceSkips(news);
  }

  /** The controller has read the workload's sources. */
  decided(context: WriteContext, { reasons, due, writtenAt = 0 }: Decision): void {
    for (const { code, text } of reasons)
      if (code === 'job-awaited') this.say(context, { reason: 'JobAwaited', text });
    if (!due && writtenAt > stateWrittenAt(context.object, context.storedState))
      this.#options.checks.owe(context.namespace);
  }

  /** Audit mode has kept the controller from acting. While the pods hold old config, that is a lasting Event. */
  withheld({ facts }: Served, { action, text }: Withheld, lasts: boolean): void {
    this.#options.metrics.audited.inc({ action });
    if (!lasts) this.#options.events.emit(subjectOf(facts), { reason: 'Audit', text }, Date.now());
  }

  unblocked({ facts }: Served, { metadata: { name, uid } }: PodSummary): void {
    const text =
      `${facts.title} gets a new pod in place of ${name}: that pod is not Ready, its revision has been abandoned, ` +
      'and a StatefulSet would never replace it';
    this.#options.events.emit(subjectOf(facts), { reason: 'PodDeleted', text }, uid);
  }

  /** Once for each rollout: the next one has another stamp. */
  say(context: WriteContext, event: WorkloadEvent): void {
    const { name = '', uid } = context.object.metadata;
    this.#options.events.emit(subjectOf({ ...context, name, uid }), event, stampOf(context.object));
  }

  #announceRollout(facts: WorkloadFacts, rolled: Rolled): void {
    const { events, metrics } = this.#options;
    const { progress, title, replacement } = facts;
    // No pod restarts. Those that keep the old config get an Event of their own.
    const reloads = rolled.reload !== undefined;
    if (progress.manual && progress.manual !== 'partition' && !reloads) return;
    const { text, why } = stated(
      {
        code: 'config-changed',
        sources: rolled.sources,
        immutable: rolled.immutable,
        reloads: reloads && progress.wanted > 0,
      },
      title,
    );
    const withNoPods = replacement
      ? 'has no pods to restart, and its next ones get the new config'
      : 'starts a Job';
    const words = progress.wanted === 0 ? `${title} ${withNoPods}: ${why}` : text;
    if (events.emit(subjectOf(facts), { reason: 'ConfigChanged', text: words }, rolled.at))
      (reloads ? metrics.reloadsStarted : metrics.rolloutsStarted).inc({ by: rolled.by });
  }

  #announceSkips({ served: { facts }, context, before }: News): void {
    const { events, metrics, records, since } = this.#options;
    const { object, namespace, title, storedState } = context;
    const { pull, skipped } = storedState;
    const { name = '', generation, creationTimestamp = '' } = object.metadata;
    const updated = before !== undefined && facts.generation > before.generation;
    const created = Date.parse(creationTimestamp) >= since;
    const say = (reason: WorkloadEvent['reason'], cause: Reason, occasion?: unknown): boolean =>
      events.emit(subjectOf(facts), { reason, text: stated(cause, title).text }, occasion);

    if (pull && (created || updated)) {
      const record = records.locationOf({ kind: 'DaemonSet', namespace, name });
      const redundant = pull.nodes.length === 0;
      const said = say(
        redundant ? 'PullSkipped' : 'PullNarrowed',
        pullSkipped(object, namespace, record, pull.nodes),
        generation,
      );
      if (said && redundant) metrics.pullsSkipped.inc();
    }
    if (skipped && created) {
      const own = skipped.record === records.locationOf({ kind: 'Job', namespace, name });
      const reason = jobSkipped(
        object,
        namespace,
        skipped.record,
        own ? undefined : awaitedDaemonSet(object),
      );
      if (say('JobSkipped', reason)) metrics.jobsSkipped.inc();
    }
  }
}

export function subjectOf(
  workload: Pick<WorkloadFacts, 'kind' | 'namespace' | 'name' | 'uid' | 'settings'>,
): EventSubject {
  const { kind, namespace, name, uid, settings } = workload;
  return {
    apiVersion: kind.apiVersion,
    kind: kind.kind,
    namespace,
    name,
    uid,
    channel: settings.channel.value,
  };
}
