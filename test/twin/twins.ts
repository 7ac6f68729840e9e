// Two namespaces that live through the same history, one with Evenkeel and one without.
import { setTimeout as sleep } from 'node:timers/promises';
import { eventually, settings, tolerate, type TestNamespace } from '../support/index.ts';
import { Consent } from './consent.ts';
import type { Action, History } from './history.ts';
import { onBoth, Operator, type Both, type Side } from './operator.ts';
import * as oracle from './oracle.ts';
import * as outages from './outage-rules.ts';
import * as pacing from './pacing-rules.ts';
import * as pins from './pin-rules.ts';
import type { Courses, PodLog } from './pod-log.ts';
import { firstRelease, WORKLOAD_NAMES, WORKLOADS, type Release, type WorkloadName } from './release.ts';
import type { Site } from './site.ts';
import { readyAfter } from './slow-pods.ts';
import {
  outdatedIn,
  podOf,
  printSnapshot,
  readConfig,
  takeSnapshot,
  type Pod,
  type Snapshot,
} from './snapshot.ts';
import { Waits } from './waits.ts';

const SOAK_MS = 8000;
const CRASHES_AFTER_MS = 1000;
const PATIENCE_MS = Number(process.env.EVENKEEL_TEST_PATIENCE_MS ?? 90_000);

/** How often each thing happened. A run in which they are all zero has proved nothing. */
export interface Tally {
  steps: number;
  restartsAvoided: number;
  restartsAdded: number;
  hooksSkipped: number;
}

export class Twins {
  readonly tally: Tally = { steps: 0, restartsAvoided: 0, restartsAdded: 0, hooksSkipped: 0 };
  readonly #site: Site;
  readonly #log: PodLog;
  readonly #history: History;
  readonly #sides: Both<Side>;
  readonly #operator: Operator;
  readonly #consent: Consent;
  #before!: Both<Snapshot>;
  #now!: Both<Snapshot>;
  #migrated: { schema?: string; by?: Release } = {};
  readonly #doubts: oracle.Doubts = { tied: new Set(), unseen: new Set(), restamped: new Set() };
  #podsSeen = 0;
  readonly #currentAt = new Map<WorkloadName, number>();

  private constructor(site: Site, log: PodLog, history: History, sides: Both<Side>) {
    this.#site = site;
    this.#log = log;
    this.#history = history;
    this.#sides = sides;
    this.#operator = new Operator(sides, firstRelease(history.prePull, history.shape), site.answer);
    this.#consent = new Consent(history);
  }

  static async install(site: Site, log: PodLog, history: History): Promise<Twins> {
    const sides = await onBoth({ plain: false, served: true }, async (optIn) => {
      const guards = history.unguarded
        ? { approval: 'never', soak: '0' }
        : { approval: 'auto', soak: `${SOAK_MS / 1000}s` };
      const annotations = settings({
        'max-rollouts': String(history.maxRollouts),
        pin: history.pin ?? 'none',
        ...guards,
      });
      const ns = await site.cluster.namespace({ optIn: optIn && !history.optInLater, annotations });
      const ms = (history.podSeconds ?? 0) * 1000;
      ns.behave((started) => {
        const { works, fault } = podOf(started);
        if (started.owner?.kind === 'Job') return sleep(ms).then(() => (works ? 'run' : 'fail'));
        if (fault === 'crashing-late') return { crashesAfterMs: CRASHES_AFTER_MS };
        if (fault) return fault === 'crashing' ? 'fail' : fault;
        return ms > 0 ? readyAfter(ms, ns, started) : 'run';
      });
      return { ns, deployer: await site.deployer(history.deployer, ns) };
    });
    const twins = new Twins(site, log, history, sides);
    const { commands, tried } = await twins.#operator.install();
    const failure = [...commands.plain, ...commands.served].find(({ ok }) => !ok);
    if (failure) throw new Error(`the installation failed:\n${failure.output}`);
    if (history.optInLater) {
      await twins.#rest(false);
      const labels = { 'evenkeel.dev/enabled': 'true' };
      await site.cluster.api.patch('Namespace', sides.served.ns.name, { metadata: { labels } });
      await eventually(async () => !(await statesIn(sides.served.ns)).includes(undefined));
    }
    const faults = await twins.#rest(false);
    if (faults.length > 0) throw new Error(faults.join('\n'));
    twins.#courses(twins.#now);
    twins.#podsSeen = twins.#now.served.started.length;
    twins.#migrated = { schema: tried!.values.schema, by: tried };
    return twins;
  }

  /** Gives the rules that were broken. `faultOver` resolves once a fault that is no outage has passed. */
  async play(action: Action, outage: boolean, faultOver?: Promise<void>): Promise<string[]> {
    const before = (this.#before = this.#now);
    this.#consent.note(action, before.served);
    // Evenkeel now takes these pods to hold values that they do not.
    if (action.do === 'dismiss')
      for (const { uid } of before.served.workloads[action.workload].pods) this.#doubts.tied.add(uid);
    const acting = this.#operator.act(action);
    const [done] = await Promise.all([acting, this.#restartCrashedDuring(acting, outage)]);
    const failed = oracle.failedCommands(done);
    await faultOver;
    const restless = await this.#rest(outage || failed.length > 0);
    const played = { ...done, action, outage, before, after: this.#now, courses: this.#courses(before) };
    if (action.do === 'reinstall') this.#migrated = {};
    const faults = [
      ...failed,
      ...restless,
      ...oracle.needlessRestarts(played, this.#doubts),
      ...oracle.missedRestarts(played),
      ...oracle.skippedHooks(played, this.#migrated.schema),
      ...pacing.tooManyRollouts(played, this.#history.maxRollouts),
      ...pacing.outOfOrder(played),
      ...pacing.deliveredFailure(played, this.#operator.neverDeployed, this.#doubts),
      ...pacing.deliveredByLabel(played),
      ...outages.downtime(played, this.#consent, this.#operator.byHand, this.#doubts),
      ...outages.passwordsTooEarly(played, this.#consent),
      ...outages.skippedCanary(played, this.#history.unguarded ? 0 : SOAK_MS, this.#doubts),
      ...pins.strayPods(played, this.#history.pin, this.#doubts),
      ...pins.missedUndo(played, this.#history.pin, this.#doubts),
    ];
    this.#followDatabase(played);
    this.#noteDoubts(played);
    this.#count(played);
    return faults;
  }

  /** What there is to know about the last step. */
  async describe(): Promise<string> {
    const { ns } = this.#sides.served;
    const events = (await ns.api.list('Event', { fieldSelector: 'source=evenkeel' }))
      .map(({ lastTimestamp, involvedObject, reason, message }) =>
        [' ', lastTimestamp, involvedObject.name, reason, message].join(' '),
      )
      .sort();
    const states = (await statesIn(ns)).map((state, index) => `  ${WORKLOAD_NAMES[index]}: ${state}`);
    return [
      `With Evenkeel (${ns.name}), before the step:\n${printSnapshot(this.#before.served)}`,
      `With Evenkeel, after it:\n${printSnapshot(this.#now.served)}`,
      `Without Evenkeel, after it:\n${printSnapshot(this.#now.plain)}`,
      `The state annotations:\n${states.join('\n')}`,
      `The last Events:\n${events.slice(-15).join('\n')}`,
    ].join('\n');
  }

  async remove(): Promise<void> {
    await onBoth(this.#sides, ({ ns }) => this.#site.cluster.api.delete('Namespace', ns.name));
  }

  #courses(before: Both<Snapshot>): Both<Courses> {
    const of = (side: keyof Both<Side>): Courses => this.#log.read(this.#sides[side].ns.name, before[side]);
    return { plain: of('plain'), served: of('served') };
  }

  /** Waits until nothing moves and nothing is left to deliver. Gives what is still wrong if that never comes. */
  async #rest(mayBeOutdated: boolean): Promise<string[]> {
    const deadline = Date.now() + PATIENCE_MS + 20_000 * (this.#history.podSeconds ?? 0);
    let [last, since] = ['', 0];
    for (;;) {
      const at = Date.now();
      const now = (this.#now = await onBoth(this.#sides, ({ ns }) => takeSnapshot(ns)));
      const stuck = WORKLOAD_NAMES.filter((name) => now.plain.workloads[name].rollout === 'stuck');
      await restartCrashed(this.#sides.plain.ns, stuck);
      const faults = Object.entries(now).flatMap(([side, { workloads }]: [string, Snapshot]) =>
        WORKLOAD_NAMES.filter((name) => workloads[name].rollout === 'moving').map(
          (name) => `the rollout of ${name} does not end (${side})`,
        ),
      );
      if (faults.length === 0 && !mayBeOutdated) faults.push(...(await this.#outdatedPods(at)));
      const seen = JSON.stringify([now.plain.workloads, now.served.workloads]);
      if (seen !== last || faults.length > 0) [last, since] = [seen, Date.now()];
      else if (at - since >= this.#site.quietMs + (!mayBeOutdated && this.#maySoak() ? SOAK_MS : 0))
        return [];
      if (Date.now() > deadline) return faults.length > 0 ? faults : ['the pods never come to rest'];
      await sleep(faults.length > 0 ? this.#site.quietMs / 5 : this.#site.quietMs / 2);
    }
  }

  /** A restart may follow once a canary has proved itself, and until then nothing moves. */
  #maySoak(): boolean {
    const { config, workloads } = this.#now.served;
    const isDue = (pod: Pod): boolean => this.#doubts.tied.has(pod.uid) || outdatedIn(pod, config).length > 0;
    return !this.#history.unguarded && Object.values(workloads).some(({ pods }) => pods.some(isDue));
  }

  /** In an outage, Evenkeel may have delivered a bad value before it went away, and cannot bring the fix. */
  async #restartCrashedDuring(work: Promise<unknown>, outage: boolean): Promise<void> {
    const over = Promise.allSettled([work]);
    while (!(await Promise.race([over, sleep(this.#site.quietMs / 2)]))) {
      await restartCrashed(this.#sides.plain.ns, WORKLOAD_NAMES);
      if (outage) await restartCrashed(this.#sides.served.ns, WORKLOAD_NAMES);
    }
  }

  async #outdatedPods(at: number): Promise<string[]> {
    const { config, workloads } = this.#now.served;
    const current = WORKLOAD_NAMES.filter((name) =>
      workloads[name].pods.every((pod) => outdatedIn(pod, config).length === 0),
    );
    for (const name of current)
      if (!workloads[name].pods.some(({ uid }) => this.#doubts.tied.has(uid))) this.#currentAt.set(name, at);
    if (current.filter((name) => workloads[name].rollout === 'done').length === WORKLOAD_NAMES.length)
      return [];
    const events = await this.#sides.served.ns.api.list('Event', { fieldSelector: 'source=evenkeel' });
    const said = (name: WorkloadName): string[] =>
      events
        .filter(({ involvedObject }) => involvedObject.uid === workloads[name].uid)
        // An Event's time is cut to the second.
        .filter(({ lastTimestamp }) => new Date(lastTimestamp!).getTime() + 1000 > this.#currentAt.get(name)!)
        .map(({ reason }) => reason!);
    const { failedConfig } = this.#operator;
    const known = { history: this.#history, consent: this.#consent, tied: this.#doubts.tied };
    const waits = new Waits(this.#now.served, { ...known, failedConfig, said });
    return [...waits.unexplained(), ...waits.unhealed()];
  }

  #noteDoubts(played: oracle.Played): void {
    const { tied, unseen, restamped } = this.#doubts;
    const { started } = played.after.served;
    for (const uid of oracle.tiedPods(played, this.#podsSeen)) tied.add(uid);
    for (const { uid } of played.outage ? started.slice(this.#podsSeen) : []) unseen.add(uid);
    if (!played.outage) this.#podsSeen = started.length;
    for (const name of WORKLOAD_NAMES.filter((each) => pacing.rolledByEvenkeel(played, each)))
      for (const { uid } of played.before.served.workloads[name].pods) restamped.add(uid);
  }

  /** A rollback restores the database as well, if a later release had migrated it. */
  #followDatabase({ before, after, tried, restored }: oracle.Played): void {
    const fresh = after.served.started.slice(before.served.started.length);
    const migration = fresh.findLast(({ owner, works }) => owner === 'migrate' && works);
    if (migration) this.#migrated = { schema: migration.config.schema, by: tried };
    if (!restored || this.#migrated.schema === restored.values.schema) return;
    const { deployed } = this.#operator;
    const position = deployed.indexOf(this.#migrated.by!);
    if (position === -1 || position > deployed.indexOf(restored)) this.#migrated = {};
  }

  #count({ before, after }: oracle.Played): void {
    const { tally } = this;
    tally.steps++;
    for (const name of WORKLOAD_NAMES) {
      const [twin, here] = (['plain', 'served'] as const).map((side) =>
        oracle.wasRestarted(name, before[side], after[side]),
      );
      if (twin !== here) tally[twin ? 'restartsAvoided' : 'restartsAdded']++;
    }
    const [twin, here] = [after.plain, after.served].map(
      ({ started }) => started.filter(({ owner }) => owner === 'migrate').length,
    );
    tally.hooksSkipped = twin! - here!;
  }
}

/**
 * As a person would, deletes the broken pods whose config has changed since. The twin with Evenkeel gets no
 * such help while Evenkeel is there.
 */
async function restartCrashed(ns: TestNamespace, owners: string[]): Promise<void> {
  const pods = owners.length > 0 ? (await ns.running()).map(podOf) : [];
  const crashed = pods.filter(({ works, owner }) => !works && owners.includes(owner));
  if (crashed.length === 0) return;
  const { config } = await readConfig(ns);
  const mended = crashed.filter((pod) => outdatedIn(pod, config).length > 0);
  for (const { name } of mended) await ns.api.delete('Pod', name).catch(tolerate(404));
}

/** No rule reads them. */
async function statesIn(ns: TestNamespace): Promise<(string | undefined)[]> {
  const all = await Promise.all(WORKLOAD_NAMES.map((name) => ns.api.find(WORKLOADS[name], name)));
  return all.map((workload) => workload?.metadata?.annotations?.['evenkeel.dev/state']);
}
