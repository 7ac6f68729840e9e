import { cpSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Strings } from './builders.ts';
import { toStream } from './command-line.ts';
import type { ObjectHandle } from './object-handle.ts';
import { eventually } from './eventually.ts';
import type { Manifest } from './kinds.ts';
import type { Sandbox } from './sandbox.ts';

export const APPLICATION = {
  apiVersion: 'argoproj.io/v1alpha1',
  kind: 'Application',
};

const REFRESH = 'argocd.argoproj.io/refresh';
const REMIND_AFTER_MS = 10_000;

export type SyncPhase = 'Succeeded' | 'Failed' | 'Error';

/** Manifests as objects or as YAML, or the folder of a chart. */
export type Content = Manifest[] | string | { chart: string };

export interface ApplicationOptions {
  name?: string;
  /** Where the Application itself is; Argo CD's namespace unless given. */
  namespace?: string;
  serverSide?: boolean;
  /** Argo CD syncs by itself, prunes, and corrects drift. Otherwise only `sync` does. */
  automated?: boolean;
  /** Such as `RespectIgnoreDifferences=true`. */
  syncOptions?: string[];
  /** Laid over `spec.source`, such as `helm` or `plugin`. */
  source?: object;
}

export interface Application extends Manifest {
  operation?: object;
  status?: {
    sync?: { status: string; revision?: string };
    health?: { status: string };
    conditions?: { type: string; message: string }[];
    resources?: { kind: string; name: string; status?: string }[];
    operationState?: {
      phase: string;
      message?: string;
      operation: { info?: { value: string }[]; sync: { revision?: string } };
    };
  };
}

interface Parts {
  object: ObjectHandle<Application>;
  sandbox: Sandbox;
  destination: string;
  options: ApplicationOptions;
  assertRunning(): void;
}

/** The annotation of a sync wave, and of a hook in it if a phase is given. */
export function wave(number: number, hook?: 'PreSync' | 'Sync' | 'PostSync'): Strings {
  return { 'argocd.argoproj.io/sync-wave': `${number}`, ...(hook && { 'argocd.argoproj.io/hook': hook }) };
}

/** An Application and its git repository. */
export class ArgoApplication {
  readonly object: ObjectHandle<Application>;
  readonly #parts: Parts;
  readonly #repository: string;
  readonly #syncOptions: string[];
  #revision: string | undefined;
  #syncs = 0;

  constructor(parts: Parts) {
    this.#parts = parts;
    this.object = parts.object;
    this.#repository = parts.sandbox.newPath('repository');
    // Checking each object against the OpenAPI document is slow, and the API server validates anyway.
    const { serverSide, syncOptions = [] } = parts.options;
    this.#syncOptions = ['Validate=false', ...(serverSide ? ['ServerSideApply=true'] : []), ...syncOptions];
  }

  /** After `delete`, this makes a new Application of the same name over the same repository. */
  async create(): Promise<void> {
    const { destination, options } = this.#parts;
    if (!this.#revision) {
      mkdirSync(this.#repository);
      await this.#git('init', '--initial-branch=main');
      await this.commit([]);
    }
    await this.object.create({
      metadata: { finalizers: ['resources-finalizer.argocd.argoproj.io/background'] },
      spec: {
        project: 'default',
        source: { repoURL: `file://${this.#repository}`, path: 'app', ...options.source },
        destination: { server: 'https://kubernetes.default.svc', namespace: destination },
        syncPolicy: {
          syncOptions: this.#syncOptions,
          ...(options.automated && { automated: { prune: true, selfHeal: true }, retry: { limit: 0 } }),
        },
      },
    });
  }

  /** Deletes what it deployed too. */
  delete(): Promise<void> {
    return this.object.delete();
  }

  /** Replaces all that the repository holds, and gives the commit. */
  async commit(content: Content): Promise<string> {
    const folder = join(this.#repository, 'app');
    rmSync(folder, { recursive: true, force: true });
    if (typeof content === 'object' && 'chart' in content) {
      cpSync(content.chart, folder, { recursive: true });
    } else {
      mkdirSync(folder);
      writeFileSync(join(folder, 'all.yaml'), typeof content === 'string' ? content : toStream(content));
    }
    await this.#git('add', '--all');
    await this.#git('commit', '--allow-empty', '--message=Change');
    return (this.#revision = await this.#git('rev-parse', 'HEAD'));
  }

  /** `commit`, then `sync`. */
  async deploy(content: Content): Promise<SyncPhase> {
    await this.commit(content);
    return this.sync();
  }

  /** As `argocd app sync --prune`: it ends once the last wave is applied, and waits for no rollout of that wave. */
  async sync(revision = this.#revision): Promise<SyncPhase> {
    const id = `${++this.#syncs}`;
    await this.#until('the end of the sync before', ({ operation }) => !operation);
    await this.object.patch({
      // As Argo CD's API does. The controller would take the last sync's results for those of this one.
      status: { operationState: null },
      operation: {
        initiatedBy: { username: 'admin' },
        info: [{ name: 'number', value: id }],
        sync: { revision, prune: true, syncOptions: this.#syncOptions, syncStrategy: { hook: {} } },
      },
    });
    const { status } = await this.#until(
      `sync ${id}`,
      ({ operation, status: now }) => !operation && now?.operationState?.operation.info?.[0]?.value === id,
    );
    return status!.operationState!.phase as SyncPhase;
  }

  /** As `argocd app terminate-op`. The controller may write `Running` over it, so it is asked until the sync ends. */
  async terminate(): Promise<void> {
    await eventually(
      async () => {
        const { metadata, operation, status } = await this.object.get();
        if (status?.operationState?.phase === 'Running')
          await this.object.patch({
            metadata: { resourceVersion: metadata?.resourceVersion },
            status: { operationState: { phase: 'Terminating' } },
          });
        return !operation;
      },
      { what: `the end of the sync of Application ${this.object.name}` },
    );
  }

  /** Has Argo CD compare the latest commit with the cluster, and gives the Application afterwards. */
  async refresh(): Promise<Application> {
    await this.object.patch({ metadata: { annotations: { [REFRESH]: 'normal' } } });
    return this.#until(
      'a refresh',
      ({ metadata, status }) =>
        !metadata?.annotations?.[REFRESH] &&
        (status?.sync?.revision === this.#revision || status?.sync?.status === 'Unknown'),
    );
  }

  /** `Synced`, or the status with the objects that differ and the Application's errors. */
  async syncStatus(): Promise<string> {
    const { sync, resources = [], conditions = [] } = (await this.refresh()).status!;
    if (sync!.status === 'Synced') return 'Synced';
    const differing = resources.filter(({ status }) => status === 'OutOfSync');
    const details = [...differing.map((r) => `${r.kind}/${r.name}`), ...conditions.map((c) => c.message)];
    return `${sync!.status}: ${details.join(', ')}`;
  }

  /** Argo CD's cache follows the cluster with a lag, so one comparison may be out of date. */
  async synced(): Promise<void> {
    await eventually(
      async () => {
        const status = await this.syncStatus();
        if (status !== 'Synced') throw new Error(status);
      },
      { what: `Application ${this.object.name} to be Synced`, intervalMs: 500 },
    );
  }

  /**
   * The controller writes the answer to its own patch into its cache, even over a newer version. It then misses
   * what was asked of it until the Application is written again, so a wait that lasts writes to it.
   */
  #until(what: string, holds: (application: Application) => boolean): Promise<Application> {
    let writtenAt = Date.now();
    return eventually(
      async () => {
        this.#parts.assertRunning();
        const application = await this.object.get();
        if (holds(application)) return application;
        if (Date.now() - writtenAt > REMIND_AFTER_MS) {
          writtenAt = Date.now();
          await this.object.patch({ metadata: { annotations: { 'example.com/reminder': `${writtenAt}` } } });
        }
        const { operationState: state, conditions } = application.status ?? {};
        const asked = application.operation !== undefined;
        throw new Error(JSON.stringify({ asked, phase: state?.phase, message: state?.message, conditions }));
      },
      { what: `${what} of Application ${this.object.name}`, timeoutMs: 150_000, intervalMs: 150 },
    );
  }

  async #git(...args: string[]): Promise<string> {
    const identity = ['-c', 'user.name=test', '-c', 'user.email=test@example.com'];
    const { stdout } = await this.#parts.sandbox.run('git', [...identity, ...args], {
      cwd: this.#repository,
    });
    return stdout.trim();
  }
}
