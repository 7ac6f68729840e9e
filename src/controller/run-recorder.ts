// Keeps the record of each run-once Job, from its success to the end of whatever installed it.
import { isHook, originsOf } from '../deployers/index.ts';
import type { WriteContext } from '../engine/write-context.ts';
import {
  cameAfterEarlyDeletion,
  mayBeReplaced,
  runHash,
  runOnceOf,
  templateHash,
  wentBeforeItsTtl,
} from '../features/jobs/run-once.ts';
import { expiryOf, succeededAt } from '../features/jobs/success.ts';
import { MAX_RECORDS_A_NAMESPACE, type RecordStore } from '../kube/records.ts';
import { RESOURCES } from '../kube/resources.ts';
import { messageOf } from '../model/errors.ts';
import type { FactReader } from '../model/facts.ts';
import { hasFinished } from '../model/job-status.ts';
import { sentence } from '../model/messages.ts';
import type { Workload } from '../model/objects.ts';
import type { JobOrigin, RecordSubject, RunRecord } from '../model/record.ts';
import type { ClusterReader } from '../model/resource.ts';
import { stampOf } from '../model/template.ts';
import type { Log } from '../telemetry/log.ts';
import { takesChanges } from '../workloads/index.ts';
import type { Announcer } from './announcer.ts';
import { WorkQueue } from './queue.ts';
import { isRefusal } from './retry.ts';
import { namespaceOf, type WorkloadId, type WorkloadRef } from './workload-id.ts';

export interface RunRecorderOptions {
  records: RecordStore;
  reader: Pick<FactReader, 'fate' | 'namespace'>;
  cluster: ClusterReader;
  announcer: Pick<Announcer, 'say'>;
  /** A success before this time was another leader's to record, and may have been forgotten on purpose since. */
  since: number;
  log: Log;
  signal: AbortSignal;
}

/** What has been done about one run-once Job. */
interface Run {
  /** Undefined where its success is not to be recorded. */
  origins?: JobOrigin[];
  recorded: boolean;
  expiresAt?: RunRecord['expiresAt'];
}

type JobSubject = RecordSubject<'Job'>;
const EVERYWHERE = '*';
/** Only so many of a namespace's refused records are kept to be tried again. Without one, a Job just runs again. */
const MAX_REFUSED_A_NAMESPACE = 10;

export class RunRecorder {
  readonly #options: RunRecorderOptions;
  /** By the Job's UID. */
  readonly #runs = new Map<string | undefined, Run>();
  /** The steps for one record are taken in order. */
  readonly #steps = new Map<WorkloadId, (() => Promise<unknown>)[]>();
  readonly #refused = new Set<WorkloadId>();
  readonly #queue: WorkQueue<WorkloadId>;
  readonly #sweeps: WorkQueue<string>;

  constructor(options: RunRecorderOptions) {
    this.#options = options;
    const { log, signal } = options;
    this.#queue = new WorkQueue<WorkloadId>({
      name: 'run record',
      concurrency: 4,
      tenantOf: namespaceOf,
      work: (id) => this.#take(id),
      log,
      signal,
    });
    this.#sweeps = new WorkQueue({
      name: 'record sweep',
      concurrency: 1,
      work: (where) => this.#sweep(where),
      log,
      signal,
    });
  }

  knows(uid: string | undefined): boolean {
    return this.#runs.has(uid);
  }

  forget(uid: string | undefined): void {
    this.#runs.delete(uid);
  }

  /** Takes any workload. `listed` is true during the leader's first list. */
  observe(seen: WriteContext, listed: boolean): void {
    if (takesChanges(seen.kind) || seen.leftAlone || runOnceOf(seen.object, seen.settings) === 'false')
      return;
    const { records, since } = this.#options;
    const { object: job, namespace, namespaceUid } = seen;
    const { name = '', uid: jobUid } = job.metadata;
    const subject: JobSubject = { kind: 'Job', namespace, name };
    const run = this.#runs.get(jobUid) ?? this.#meet(subject, seen, listed ? since : 0);
    this.#runs.set(jobUid, run);

    const expiresAt = expiryOf(job);
    const template = (): string => templateHash(job, seen.storedState.createdAs);
    if (succeededAt(job) !== undefined && !run.recorded) {
      Object.assign(run, { recorded: true, expiresAt });
      const ever = runOnceOf(job, seen.settings) === 'ever';
      const record = {
        namespaceUid,
        hash: seen.storedState.createdAs ?? runHash(job),
        ever,
        stamp: stampOf(job),
        expiresAt,
        jobUid,
        template: template(),
      };
      this.#then(subject, async () => {
        const releases = run.origins;
        if (releases) await this.#write(subject, { ...record, releases }, seen);
      });
    } else if (hasFinished(job) && expiresAt !== run.expiresAt) {
      run.expiresAt = expiresAt;
      this.#then(subject, () =>
        records.update(subject, (record) => record && { ...record, expiresAt, jobUid, template: template() }),
      );
    }
  }

  async #write(subject: JobSubject, record: RunRecord, seen: WriteContext): Promise<void> {
    const { records, announcer } = this.#options;
    try {
      const [removed] = await records.update(subject, () => record);
      if (!removed) return;
      const text = sentence({
        what: `job/${removed.name} will run again if it is created again`,
        why: `its record made room for that of ${seen.title}, since a namespace may have ${MAX_RECORDS_A_NAMESPACE}`,
        advice: 'Set evenkeel.dev/run-once: "false" on Jobs whose names never come again',
      });
      announcer.say(seen, { reason: 'RecordDropped', text });
    } catch (error) {
      const text = sentence({
        what: `${seen.title} will run again if it is created again`,
        why: `the record of its success was refused: ${messageOf(error)}`,
        advice: "Check the quotas and policies of Evenkeel's namespace",
      });
      if (isRefusal(error)) announcer.say(seen, { reason: 'RecordRefused', text });
      throw error;
    }
  }

  #meet(subject: JobSubject, { object: job, storedState }: WriteContext, since: number): Run {
    const success = succeededAt(job);
    const run: Run = { origins: [], recorded: (success ?? Infinity) < since };
    if (storedState.skipped) return run;
    // Now, while the deployment that made a hook is still running.
    if (!run.recorded) {
      this.#then(subject, async () => {
        const origins = await originsOf(job, this.#options.cluster);
        // Helm leaves its hooks behind. One that is found late, with no release, may have been uninstalled.
        const orphan = origins?.length === 0 && success !== undefined && isHook(job.metadata);
        run.origins = orphan ? undefined : (origins ?? []);
      });
    }
    // A record that had lapsed when this Job was let run must not count again if the Job fails.
    this.#then(subject, () => this.#review(subject, job));
    return run;
  }

  /** `last` is the Job's final form, where the watch saw it go. */
  deleted({ namespace, name }: WorkloadRef, last: Workload | undefined, now: number): void {
    const subject: JobSubject = { kind: 'Job', namespace, name };
    if (!last) return this.#then(subject, () => this.#review(subject));
    const goneAt = Date.parse(last.metadata.deletionTimestamp ?? '') || now;
    if (wentBeforeItsTtl(expiryOf(last), goneAt)) this.#then(subject, () => this.#wentEarly(subject));
  }

  async #wentEarly(subject: JobSubject): Promise<void> {
    const { records } = this.#options;
    const { value } = await records.read(subject);
    if (!value || !mayBeReplaced(value)) await records.remove(subject);
    // No TTL is running any more, so the same Job runs however late it comes back.
    else await records.update(subject, (record) => record && { ...record, expiresAt: null });
  }

  /** Removes the records that have lapsed, for a release stored in one namespace or in any. */
  sweep(namespace = EVERYWHERE): void {
    this.#sweeps.add(namespace);
  }

  async #sweep(namespace: string): Promise<void> {
    for await (const { subject, record } of this.#options.records.each('Job')) {
      const places = [subject.namespace, ...(record?.releases ?? []).map((origin) => origin.namespace)];
      if (namespace === EVERYWHERE || places.includes(namespace))
        this.#then(subject, () => this.#review(subject));
    }
  }

  async #review(subject: JobSubject, newcomer?: Workload): Promise<void> {
    const { records, reader, cluster } = this.#options;
    const { value: record } = await records.read(subject);
    if (!record || !(await reader.namespace(subject.namespace))) return;
    const fates = await Promise.all(record.releases.map((origin) => reader.fate(origin, subject.namespace)));
    const lapsed =
      (newcomer && cameAfterEarlyDeletion(newcomer, record)) ||
      fates.includes('gone') ||
      (fates.includes('rolled-back') && record.ever === false);
    if (lapsed) {
      await records.remove(subject);
      return;
    }
    if (newcomer || !wentBeforeItsTtl(record.expiresAt, Date.now())) return;
    if (!(await cluster.get(RESOURCES.Job, subject.namespace, subject.name))) await this.#wentEarly(subject);
  }

  #then(subject: JobSubject, step: () => Promise<unknown>): void {
    const id: WorkloadId = `${subject.namespace}/${subject.kind}/${subject.name}`;
    this.#steps.set(id, [...(this.#steps.get(id) ?? []), step]);
    this.#queue.add(id);
  }

  async #take(id: WorkloadId): Promise<void> {
    this.#refused.delete(id);
    for (let step; (step = this.#steps.get(id)?.[0]); this.#steps.get(id)?.shift()) {
      try {
        await step();
      } catch (error) {
        if (!isRefusal(error)) throw error;
        if (this.#keepsRefused(id)) throw error;
        this.#options.log.warn({ key: id, error: messageOf(error) }, 'run record refused, and given up');
      }
    }
    this.#steps.delete(id);
  }

  /** A refused step gives way to any that comes after it, so that they cannot pile up behind it. */
  #keepsRefused(id: WorkloadId): boolean {
    const others = [...this.#refused].filter((other) => namespaceOf(other) === namespaceOf(id));
    const keeps = this.#steps.get(id)?.length === 1 && others.length < MAX_REFUSED_A_NAMESPACE;
    if (keeps) this.#refused.add(id);
    return keeps;
  }
}
