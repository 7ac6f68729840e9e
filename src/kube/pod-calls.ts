// The two ways of calling a running pod, both through the API server. Each is bounded in time and output. Neither
// passes on what the program says, since that may quote a Secret.
import { Writable } from 'node:stream';
import type { KubeConfig, V1Status } from '@kubernetes/client-node';
import type { Metadata } from '../model/objects.ts';
import type { ReloadFailure } from '../model/pod-reload.ts';
import { pathOf, RESOURCES } from './resources.ts';
import type { Transport } from './transport.ts';

type PodName = Pick<Metadata, 'namespace' | 'name'>;

export interface Limits {
  timeoutMs: number;
  signal: AbortSignal;
}

export interface Called {
  /** Undefined where it succeeded. */
  failure?: ReloadFailure;
}

export interface PodCalls {
  /** `path` is that of a setting that could be read, so it stays within the proxy. */
  post(pod: PodName, to: { port: number; path: string }, limits: Limits): Promise<Called>;
  /** `stdout` is only for a command of Evenkeel's own. */
  exec(
    pod: PodName,
    container: string,
    command: string[],
    limits: Limits,
  ): Promise<Called & { stdout: string }>;
}

const MAX_OUTPUT_BYTES = 1_000_000;

export function podCalls(
  config: Pick<KubeConfig, 'getCurrentCluster' | 'applyToHTTPSOptions'>,
  transport: Transport,
): PodCalls {
  return {
    async post({ namespace, name }, { port, path }, limits) {
      const proxy = `${pathOf(RESOURCES.Pod, namespace, name)}:${port}/proxy`;
      const call = { method: 'POST', path: proxy + path, headers: {}, streaming: true, ...limits } as const;
      const response = await transport(call).catch(() => undefined);
      limits.signal.throwIfAborted();
      if (!response) return { failure: { kind: 'no-answer' } };
      // The body is never read, and a redirect is a refusal like any other.
      response.destroy();
      const code = response.statusCode ?? 0;
      return code >= 200 && code < 300 ? {} : { failure: { kind: 'status', code } };
    },

    async exec({ namespace = '', name = '' }, container, command, { timeoutMs, signal }) {
      // Its WebSocket library would take memory in every replica.
      const { Exec } = await import('@kubernetes/client-node/dist/exec.js');
      const { promise, resolve } = Promise.withResolvers<ReloadFailure | undefined>();
      let stdout = '';
      let bytes = 0;
      const sink = (keeps: boolean): Writable =>
        new Writable({
          write(chunk: Buffer, _, done) {
            bytes += chunk.length;
            if (bytes > MAX_OUTPUT_BYTES) resolve({ kind: 'output' });
            else if (keeps) stdout += chunk.toString();
            done();
          },
        });
      const bounded: typeof config = {
        getCurrentCluster: () => config.getCurrentCluster(),
        applyToHTTPSOptions: (options) =>
          config.applyToHTTPSOptions(
            Object.assign(options, { handshakeTimeout: timeoutMs, maxPayload: MAX_OUTPUT_BYTES }),
          ),
      };
      const giveUp = (): void => resolve({ kind: 'no-answer' });
      const deadline = setTimeout(giveUp, timeoutMs);
      signal.addEventListener('abort', giveUp);
      const streams = [sink(true), sink(false), null, false] as const;
      new Exec(bounded as KubeConfig)
        .exec(namespace, name, container, command, ...streams, (status) => resolve(failureIn(status)))
        .then(
          (socket: { on(event: 'close', listener: () => void): void; terminate(): void }) => {
            socket.on('close', giveUp);
            return promise.then(() => socket.terminate());
          },
          () => resolve({ kind: 'not-run' }),
        );
      const failure = await promise;
      clearTimeout(deadline);
      signal.removeEventListener('abort', giveUp);
      signal.throwIfAborted();
      return { failure, stdout };
    },
  };
}

function failureIn({ status, details }: V1Status): ReloadFailure | undefined {
  if (status === 'Success') return undefined;
  const code = Number(details?.causes?.find(({ reason }) => reason === 'ExitCode')?.message);
  return Number.isSafeInteger(code) ? { kind: 'exit', code } : { kind: 'not-run' };
}
