// What a write's deployer can tell: whether the write is part of a running deployment, and what that changed.
import type { Observed } from '../features/checksum/observe.ts';
import { firstWait } from '../gates/index.ts';
import { namedInAfter } from '../gates/turns.ts';
import type { FactReader } from '../model/facts.ts';
import type { KubeObject } from '../model/objects.ts';
import type { Release } from '../model/release.ts';
import { kindOf } from '../workloads/index.ts';
import type { Facts } from './facts.ts';
import { beingDeployed, peerOf } from './peer.ts';
import { contextOf, type WriteContext } from './write-context.ts';

/** No deployer that Evenkeel knows writes with kubectl, or without naming itself. That spares a read. */
export function mayBeDeployersWrite({ caller, planned, fieldManager }: WriteContext): boolean {
  return (
    caller === 'write' &&
    (planned === true || (fieldManager !== undefined && !fieldManager.startsWith('kubectl')))
  );
}

export function isDeploymentsWrite(context: WriteContext, release: Release | undefined): boolean {
  return (
    mayBeDeployersWrite(context) &&
    (context.planned === true || release?.running?.makesWrite(context.fieldManager) === true)
  );
}

/** `sources` are those worth asking about. */
export async function deploymentOf(
  { planned }: WriteContext,
  release: Release | undefined,
  sources: Observed[],
): Promise<NonNullable<Facts['deployment']>> {
  const changed: string[] = [];
  for (const { use, metadata } of sources) {
    if (metadata && (planned || (await release?.running?.changed({ ...use.ref, metadata }))))
      changed.push(use.id);
  }
  return { changed, rollsBack: release?.running?.rollsBack, holdsNothing: release?.holdsNothing };
}

/** Why the deployment's write must leave these changes to the controller, if it must. */
export async function waitOfDeployment(
  context: WriteContext,
  change: { changed: string[]; since: number },
  { namespace, reader }: { namespace: KubeObject; reader: FactReader },
): Promise<string | undefined> {
  const { kind, settings, now, namespaceAnnotations, homeAnnotations = {}, planned, kinds } = context;
  if (planned) return undefined;
  const workload = peerOf(context);
  const needsPeers = kind.stateful === true || settings.after.value.length > 0;
  const others = (needsPeers ? ((await reader.workloads?.(context.namespace)) ?? []) : []).flatMap(
    (object) => {
      const other = kindOf(object, kinds);
      if (other?.role !== 'long-running') return [];
      const peer = peerOf(contextOf({ ...context, kind: other, object, oldObject: object }, namespace));
      return peer.title === workload.title ? [] : [{ ...peer, object }];
    },
  );
  const peers = [workload, ...others];
  const named = new Set(namedInAfter(workload, peers));
  const deploying = await beingDeployed(
    others.filter((peer) => named.has(peer)),
    reader,
  );
  const world = { now, peers, namespaceAnnotations, homeAnnotations, helmWaitMs: 0 };
  return firstWait({ ...change, workload, deploying, by: 'deployment' }, world)?.why;
}
