/**
 * A git repository on loopback, and the Kustomizations that the real kustomize-controller applies from it.
 *
 *     const git = await flux.repository(ns);
 *     await git.commit({ app: [configMap('app', { a: '1' }), deployment('web')] });
 *     const app = await git.kustomization('app', { wait: true });
 *     expect(await app.outcome()).toBe('ready');
 */
import { spawn } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { dirname, join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import type { Cluster } from './cluster.ts';
import { toStream } from './command-line.ts';
import {
  conditionIn,
  FLUX_NAMESPACE,
  GIT_REPOSITORY,
  KUSTOMIZATION,
  type FluxObject,
  type FluxWaits,
} from './flux-objects.ts';
import type { Manifest } from './kinds.ts';
import { listenLocally } from './local-tls.ts';
import { ObjectHandle } from './object-handle.ts';
import type { TestNamespace } from './test-namespace.ts';

export interface FluxKustomization {
  object: ObjectHandle<FluxObject>;
  /** How the attempt at the latest commit ends. One that waits for its `dependsOn` has not ended. */
  outcome(): Promise<'ready' | 'failed'>;
  /** What Flux does at each interval, and so after a failure a retry. */
  reconcile(): Promise<'ready' | 'failed'>;
}

export interface FluxRepository {
  /** Replaces these folders, and returns once source-controller has the commit. */
  commit(folders: Record<string, Manifest[]>): Promise<void>;
  /** Any other file, for the next commit. */
  write(path: string, text: string): void;
  /** A Kustomization in flux-system that applies this folder. `spec` is laid over its own. */
  kustomization(folder: string, spec?: object): Promise<FluxKustomization>;
}

/** Flux fetches shallowly, which takes git's smart protocol. Gives the URL. */
async function serveGit(folder: string): Promise<string> {
  const server = createServer((request, response) => {
    const [path = '', query = ''] = (request.url ?? '').split('?');
    const backend = spawn('git', ['http-backend'], {
      stdio: ['pipe', 'pipe', 'ignore'],
      env: {
        PATH: process.env.PATH,
        GIT_PROJECT_ROOT: folder,
        GIT_HTTP_EXPORT_ALL: '1',
        PATH_INFO: path,
        QUERY_STRING: query,
        REQUEST_METHOD: request.method,
        CONTENT_TYPE: request.headers['content-type'],
      },
    });
    request.pipe(backend.stdin.on('error', () => {}));
    void buffer(backend.stdout).then((answer) => {
      const end = answer.indexOf('\r\n\r\n');
      const type = /^Content-Type: (.*)$/m.exec(answer.subarray(0, end).toString())?.[1] ?? 'text/plain';
      response.writeHead(200, { 'content-type': type }).end(answer.subarray(end + 4));
    });
  });
  return `http://127.0.0.1:${await listenLocally(server.unref())}/.git`;
}

function endOf(kustomization: FluxObject, commit: string): 'ready' | 'failed' | undefined {
  const ready = conditionIn(kustomization, 'Ready');
  if (!kustomization.status?.lastAttemptedRevision?.endsWith(commit)) return undefined;
  if (ready?.status === 'True') return 'ready';
  return ready?.status === 'False' && ready.reason !== 'DependencyNotReady' ? 'failed' : undefined;
}

export async function gitRepository(
  cluster: Cluster,
  target: TestNamespace,
  { until, request }: FluxWaits,
): Promise<FluxRepository> {
  const { sandbox } = cluster.plane;
  const api = cluster.api.in(FLUX_NAMESPACE);
  const root = sandbox.newPath('repository');
  const git = async (...args: string[]): Promise<string> => {
    const identity = ['-c', 'user.name=test', '-c', 'user.email=test@example.com'];
    return (await sandbox.run('git', [...identity, ...args], { cwd: root })).stdout.trim();
  };
  mkdirSync(root);
  await git('init', '--initial-branch=main');
  const source = new ObjectHandle<FluxObject>(api, GIT_REPOSITORY, target.name);
  let head = '';

  const write = (path: string, text: string): void => {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), text);
  };

  return {
    write,
    async commit(folders) {
      for (const [name, manifests] of Object.entries(folders)) {
        const placed = manifests.map((each) => ({
          ...each,
          metadata: { namespace: target.name, ...each.metadata },
        }));
        write(join(name, 'all.yaml'), toStream(placed));
      }
      await git('add', '--all');
      await git('commit', '--allow-empty', '--message=Change');
      const isFirst = head === '';
      head = await git('rev-parse', 'HEAD');
      if (!isFirst) await request(source);
      else
        await source.create({ spec: { interval: '1h', url: await serveGit(root), ref: { branch: 'main' } } });
      await until(source, ({ status }) => status?.artifact?.revision.endsWith(head));
    },

    async kustomization(folder, spec = {}) {
      const object = new ObjectHandle<FluxObject>(api, KUSTOMIZATION, `${target.name}-${folder}`);
      const sourceRef = { kind: GIT_REPOSITORY.kind, name: source.name };
      await object.create({
        spec: { interval: '1h', timeout: '2m', prune: true, path: folder, sourceRef, ...spec },
      });
      const outcome = (): Promise<'ready' | 'failed'> => until(object, (now) => endOf(now, head));
      return { object, outcome, reconcile: () => request(object).then(outcome) };
    },
  };
}
