// Workloads as the gates see them. Each is healthy, at rest, and follows configmap/app unless told otherwise.
import { peerOf } from '../../../src/assess/rollout.ts';
import type { Gate, Restart, World } from '../../../src/gates/gate.ts';
import type { Peer } from '../../../src/gates/peer.ts';
import type { Progress } from '../../../src/model/progress.ts';
import { installationSettings, readLayer } from '../../../src/model/settings.ts';
import { kindNamed } from '../../../src/workloads/index.ts';
import { settings, type Strings } from '../../support/builders.ts';
import { NOW } from '../support/requests.ts';

export { NOW };
export const APP = 'configmap/app';

export type Traits = Partial<Omit<Peer, 'progress' | 'rollout'>> & {
  rollout?: Partial<Peer['rollout']>;
  progress?: Partial<Progress>;
  /** Settings on the workload, and on its namespace. */
  own?: Strings;
  inherited?: Strings;
};

export function peer(title: string, ...all: Traits[]): Peer {
  const { own = {}, inherited = {}, ...traits } = Object.assign({}, ...all) as Traits;
  const [kind, name] = title.split('/') as [string, string];
  const atRest = { wanted: 2, available: 2, finished: true, replaced: true };
  const facts = {
    kind: kindNamed(kind)!,
    namespace: 'shop',
    name,
    title,
    generation: 1,
    createdAt: 0,
    hasReadinessProbe: true,
    replacement: kindNamed(kind)!.replacement?.({ spec: { replicas: 2 } } as never),
    follows: [APP],
    settings: {
      ...installationSettings(),
      ...readLayer(settings(inherited), 'namespace', 'shop').settings,
      ...readLayer(settings(own), 'object', title).settings,
    },
    ...traits,
    progress: Object.assign(atRest, ...all.map(({ progress }) => progress)) as Progress,
  };
  const { rollout } = peerOf({ facts: facts as Peer, pods: [] }, { pace: traits.pace }, NOW);
  return { ...facts, rollout: Object.assign(rollout, ...all.map((each) => each.rollout)) as Peer['rollout'] };
}

export function rolled(more: Partial<Peer['rolled']> = {}, agoMs = 0): NonNullable<Peer['rolled']> {
  return { at: new Date(NOW - agoMs).toISOString(), by: 'controller', sources: [APP], fields: [], ...more };
}

export function pace(more: Partial<Peer['pace']> = {}): NonNullable<Peer['pace']> {
  return { at: rolled().at, startedAt: NOW, sources: [APP], slot: false, streak: 0, ...more };
}

export const ROLLING: Traits = {
  rolled: rolled(),
  progress: { available: 1, finished: false, replaced: false },
};

export function waitingFor(reason: string, more: Partial<Peer['waiting']> = {}): Traits {
  return { waiting: { reason, sources: [APP], since: NOW, ...more } };
}

export function restartOf(workload: Peer, more: Partial<Restart> = {}): Restart {
  const { changes = [{ id: APP }] } = more;
  return { workload, changes, changed: changes.map(({ id }) => id), since: NOW, by: 'controller', ...more };
}

export function world(more: Partial<World> = {}): World {
  return { now: NOW, peers: [], namespaceAnnotations: {}, homeAnnotations: {}, helmWaitMs: 600_000, ...more };
}

/** The gate's answer for the first of these workloads. */
export function ask(gate: Gate, peers: Peer[], restart?: Partial<Restart>, more?: Partial<World>) {
  return gate.check(restartOf(peers[0]!, restart), world({ peers, ...more }));
}
