// Does each action in both namespaces alike, and remembers what a person would: which releases there were.
import { configMap, eventually, secret, tolerate, type TestNamespace } from '../support/index.ts';
import type { Command, Deployer, DeployOptions } from './deployer.ts';
import type { Action, Upgrade } from './history.ts';
import {
  BAD,
  badValue,
  CHART_SOURCES,
  SOURCES,
  VALUE_NAMES,
  WORKLOAD_NAMES,
  WORKLOADS,
  type Release,
  type SourceName,
  type WorkloadName,
} from './release.ts';
import type { Site } from './site.ts';
import { readConfig, type Config } from './snapshot.ts';

export interface Side {
  ns: TestNamespace;
  deployer: Deployer;
}

/** `plain` is the namespace without Evenkeel. */
export interface Both<T> {
  plain: T;
  served: T;
}

export async function onBoth<T, R>(both: Both<T>, work: (side: T) => Promise<R>): Promise<Both<R>> {
  const [plain, served] = await Promise.all([work(both.plain), work(both.served)]);
  return { plain, served };
}

/** What an action came to. */
export interface Done {
  commands: Both<Command[]>;
  /** The release that was tried. */
  tried?: Release;
  /** The release that was returned to, by a person or by the tool. */
  restored?: Release;
}

export class Operator {
  /** What the last failed deployment wrote, until a deployment succeeds or someone else edits the source. */
  failedConfig: Config = {};
  /** The releases that were deployed since the installation, oldest first. */
  deployed: Release[] = [];
  /** The last value that a person gave each source. */
  readonly byHand: Config = {};

  readonly #sides: Both<Side>;
  readonly #answer: Site['answer'];
  /** What the next upgrade builds on. A rollback leaves it, so that upgrade tries the same again. */
  #wanted: Release;
  #live: Release | undefined;
  readonly #touched = new Set<SourceName>();
  #serial = 0;
  /** Somebody has said that pods need no restart for a bad value, so taking it back may need a person too. */
  #dismissedBad = false;
  readonly #lastGood: Config = {};

  constructor(sides: Both<Side>, first: Release, answer: Site['answer']) {
    this.#answer = answer;
    this.#sides = sides;
    this.#wanted = first;
  }

  async install(): Promise<Done> {
    await onBoth(this.#sides, ({ ns }) =>
      ns.apply(configMap('flags', { flags: 'v0' }), secret('tls', { certificate: 'v0' })),
    );
    return this.#upgrade({ do: 'upgrade' });
  }

  async act(action: Action): Promise<Done> {
    const serial = `v${++this.#serial}`;
    switch (action.do) {
      case 'upgrade':
        return this.#upgrade(action);
      case 'rollback':
        return this.#rollBack();
      case 'reinstall':
        return this.#reinstall();
      case 'edit':
        return this.#edit(action, serial);
      case 'approve':
      case 'dismiss':
        this.#dismissedBad ||= action.do === 'dismiss' && (await this.#hasBadSecret());
        await this.#answer(action.do, this.#sides.served.ns, action.workload);
        return this.act({ do: 'nothing' });
      case 'nothing':
        return { commands: { plain: [], served: [] } };
      case 'evict':
        return this.#byHand(action.do, async ({ api }) => {
          const [pod] = await api.list('Pod', { labelSelector: `app=${action.workload}` });
          await api.delete('Pod', pod!.metadata!.name!).catch(tolerate(404));
        });
      case 'label': {
        const patch = { metadata: { labels: { touched: serial } } };
        return this.#patch(action.do, WORKLOAD_NAMES, patch);
      }
      case 'scale':
        return this.#patch(action.do, [action.workload], { spec: { replicas: action.replicas } });
      default: {
        const annotations = { 'kubectl.kubernetes.io/restartedAt': serial };
        return this.#patch(action.do, [action.workload], {
          spec: { template: { metadata: { annotations } } },
        });
      }
    }
  }

  /** Those values of `failedConfig` that no successful deployment had. */
  get neverDeployed(): Config {
    const failed = CHART_SOURCES.filter((source) =>
      this.deployed.every(({ values }) => values[SOURCES[source].key] !== this.failedConfig[source]),
    );
    return Object.fromEntries(failed.map((source) => [source, this.failedConfig[source]]));
  }

  #patch(what: string, names: WorkloadName[], patch: object): Promise<Done> {
    return this.#byHand(what, ({ api }) =>
      Promise.all(
        names.map((name) => api.patch(WORKLOADS[name], name, patch, { fieldManager: 'kubectl-patch' })),
      ),
    );
  }

  async #upgrade({ bump, change = [], breaks, pods = 'never-ready', how }: Upgrade): Promise<Done> {
    const values = { ...this.#wanted.values };
    for (const name of change) values[name] = `v${this.#serial}`;
    this.#wanted = { minor: this.#wanted.minor + (bump ? 1 : 0), values };
    const tried = {
      ...this.#wanted,
      values: { ...values, ...(breaks && { [breaks]: badValue(pods, `v${this.#serial}`) }) },
    };

    const options = await this.#options(how, breaks !== undefined);
    if (how === 'orphan') await onBoth(this.#sides, ({ ns }) => orphanPods(ns));
    const commands = await onBoth(this.#sides, ({ deployer }) => deployer.deploy(tried, options));
    const [upgrade, rollback] = commands.plain;
    if (upgrade!.ok) {
      this.deployed.push((this.#live = tried));
      this.failedConfig = {};
    } else {
      // One that fails at its migration writes little, and leaves what an earlier failure wrote.
      const { config } = await readConfig(this.#sides.plain.ns);
      for (const source of CHART_SOURCES)
        if (config[source] === tried.values[SOURCES[source].key]) this.failedConfig[source] = config[source];
      if (!rollback) this.#live = undefined;
    }
    return { commands, tried, restored: rollback && this.#live };
  }

  /** To the latest release that had no bad value, other than the live one. */
  async #rollBack(): Promise<Done> {
    const restored = this.deployed.findLast((release) => release !== this.#live && !isBroken(release));
    if (!restored) return this.act({ do: 'nothing' });
    this.#live = restored;
    const options = await this.#options('wait', false);
    const commands = await onBoth(this.#sides, ({ deployer }) => deployer.rollBack(restored, options));
    return { commands, restored };
  }

  async #reinstall(): Promise<Done> {
    const removed = await onBoth(this.#sides, async ({ ns, deployer }) => {
      const commands = await deployer.uninstall();
      const labelSelector = `app in (${Object.keys(WORKLOADS).join()})`;
      await eventually(async () => (await ns.api.list('Pod', { labelSelector })).length === 0);
      return commands;
    });
    this.deployed = [];
    const done = await this.#upgrade({ do: 'upgrade' });
    done.commands.plain.push(...removed.plain);
    done.commands.served.push(...removed.served);
    return done;
  }

  async #edit({ source, to, pods = 'never-ready' }: Action & { do: 'edit' }, serial: string): Promise<Done> {
    const { kind, key } = SOURCES[source];
    const now = (await readConfig(this.#sides.plain.ns)).config[source]!;
    const value = { new: serial, bad: badValue(pods, serial), 'last-good': this.#lastGood[source] ?? 'v0' }[
      to
    ];
    if (!now.startsWith(BAD)) this.#lastGood[source] = now;
    if (value !== now) delete this.failedConfig[source];
    if (value !== now) this.byHand[source] = value;
    this.#touched.add(source);
    const data = { [key]: kind === 'Secret' ? btoa(value) : value };
    return this.#byHand('edit', ({ api }) =>
      api.patch(kind, source, { data }, { fieldManager: 'kubectl-edit' }),
    );
  }

  async #hasBadSecret(): Promise<boolean> {
    const { config } = await readConfig(this.#sides.plain.ns);
    return [config.login, config.tls].some((value) => value?.startsWith(BAD));
  }

  async #byHand(what: string, work: (ns: TestNamespace) => Promise<unknown>): Promise<Done> {
    const commands = await onBoth(this.#sides, ({ ns }) =>
      work(ns).then(
        () => [{ what, ok: true }],
        (error: Error) => [{ what, ok: false, output: error.message }],
      ),
    );
    return { commands };
  }

  /**
   * Nobody waits for a rollout while a bad value lies in config that the deployment will not put right.
   * Delivering that value is Evenkeel's job, and the rollout that then sticks is no fault of its own.
   */
  async #options(how: Upgrade['how'], doomed: boolean): Promise<DeployOptions> {
    const { config } = await readConfig(this.#sides.plain.ns);
    const leftBad = ['schema' as const, ...this.#touched].some((source) => config[source]?.startsWith(BAD));
    // A failed atomic upgrade goes back to the last release that the tool took for good.
    const noWayBack = how === 'atomic' && (!this.#live || isBroken(this.#live));
    const waits = how === 'wait' || how === 'atomic';
    return {
      how: waits && (leftBad || this.#dismissedBad) ? undefined : noWayBack ? 'wait' : how,
      doomed,
      edited: CHART_SOURCES.some((source) => this.#touched.has(source)),
    };
  }
}

function isBroken({ values }: Release): boolean {
  return VALUE_NAMES.some((name) => values[name].startsWith(BAD));
}

async function orphanPods({ api }: TestNamespace): Promise<void> {
  await api.delete('StatefulSet', 'db', { propagationPolicy: 'Orphan' });
  await eventually(async () => !(await api.find('StatefulSet', 'db')));
}
