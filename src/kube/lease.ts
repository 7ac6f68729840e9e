// Leader election on a Lease, by client-go's rules. Expiry is judged by our own clock alone.
import { messageOf } from '../model/errors.ts';
import type { KubeObject } from '../model/objects.ts';
import { versionAnnotation } from '../model/version.ts';
import type { Log } from '../telemetry/log.ts';
import { pause } from './backoff.ts';
import { hasStatus, type KubeClient } from './client.ts';
import { pathOf, RESOURCES } from './resources.ts';

export interface Lease extends KubeObject {
  spec?: {
    holderIdentity?: string;
    leaseDurationSeconds?: number;
    acquireTime?: string;
    renewTime?: string;
    leaseTransitions?: number;
  };
}

export interface Term {
  /** Aborts when this replica must stop leading. */
  signal: AbortSignal;
  /** When the previous holder was last known to be at work; 0 if there was none. */
  unattendedSince: number;
}

export interface ElectionOptions {
  client: KubeClient;
  namespace: string;
  name: string;
  identity: string;
  durationMs: number;
  log: Log;
  signal: AbortSignal;
  onElected: (term: Term) => void;
}

/** Stands for election until the signal aborts, then hands the Lease over. */
export async function elect(options: ElectionOptions): Promise<void> {
  const { client, namespace, name, identity, durationMs, log, signal } = options;
  const path = pathOf(RESOURCES.Lease, namespace, name);
  const timeoutMs = durationMs / 3;
  let seen = { version: '', at: 0 };
  /** How long the last holder that we saw may go on leading; 0 if that was nobody, or ourselves. */
  let rivalMs = 0;
  let held: Lease | undefined;
  let term: AbortController | undefined;
  let lapse: NodeJS.Timeout | undefined;

  const stepDown = (why: string): void => {
    if (term) log.info({ why }, 'no longer the leader');
    clearTimeout(lapse);
    term?.abort();
    term = undefined;
  };

  const write = async (lease: Lease | undefined, spec: Lease['spec']): Promise<Lease> => {
    const annotations = { ...lease?.metadata.annotations, ...versionAnnotation(identity) };
    const body = {
      ...lease,
      metadata: { ...lease?.metadata, name, annotations },
      spec: { ...lease?.spec, ...spec, renewTime: microTime() },
    };
    const [method, target] = lease
      ? (['PUT', path] as const)
      : (['POST', pathOf(RESOURCES.Lease, namespace)] as const);
    return (await client.request<Lease>(method, target, { body, timeoutMs })).body;
  };

  const round = async (): Promise<void> => {
    const lease = held ?? (await client.get<Lease>(path, { timeoutMs }));
    held = undefined;
    const { holderIdentity, leaseDurationSeconds = 0, leaseTransitions = 0, renewTime } = lease?.spec ?? {};
    const version = lease?.metadata.resourceVersion ?? '';
    if (version !== seen.version) seen = { version, at: performance.now() };
    const ours = holderIdentity === identity;
    const taken = Boolean(holderIdentity) && !ours;
    if (taken) stepDown('another replica holds the Lease');
    // The holder of a deleted Lease does not know yet, so it is waited out all the same.
    if (lease) rivalMs = taken ? leaseDurationSeconds * 1000 : 0;
    if (performance.now() - seen.at < rivalMs || signal.aborted) return;
    const sent = performance.now();
    held = await write(lease, {
      holderIdentity: identity,
      leaseDurationSeconds: Math.ceil(durationMs / 1000),
      ...(!ours && { acquireTime: microTime(), leaseTransitions: lease ? leaseTransitions + 1 : 0 }),
    });
    rivalMs = 0;
    // We stop well before anyone else may start.
    const leftMs = (durationMs * 2) / 3 - (performance.now() - sent);
    if (leftMs <= 0 || signal.aborted) return;
    clearTimeout(lapse);
    lapse = setTimeout(stepDown, leftMs, 'the Lease could not be renewed');
    if (term) return;
    term = new AbortController();
    log.info({ identity }, 'elected leader');
    options.onElected({ signal: term.signal, unattendedSince: Date.parse(renewTime ?? '') || 0 });
  };

  const handOver = async (): Promise<void> => {
    // A renewal that seemed to fail may have been stored.
    const lease = held ?? (await client.get<Lease>(path, { timeoutMs }));
    if (lease?.spec?.holderIdentity === identity) await write(lease, { holderIdentity: '' });
  };

  signal.addEventListener('abort', () => stepDown('shutting down'), { once: true });
  while (!signal.aborted) {
    await round().catch((error: unknown) => {
      if (!hasStatus(error, 409)) log.warn({ error: messageOf(error) }, 'cannot reach the Lease');
    });
    await pause(Math.min(2000, durationMs / 5), signal);
  }
  await handOver().catch((error: unknown) => {
    log.warn({ error: messageOf(error) }, 'cannot hand the Lease over');
  });
}

/** The API server refuses any other number of decimals than six. */
function microTime(): string {
  return new Date().toISOString().replace('Z', '000Z');
}
