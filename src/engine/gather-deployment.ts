// What a write's deployer can tell: whether the write is part of a running deployment, and what that changed.
import type { Observed } from '../features/checksum/observe.ts';
import type { Release } from '../model/release.ts';
import type { Facts } from './facts.ts';
import type { WriteContext } from './write-context.ts';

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
