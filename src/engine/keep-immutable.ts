// Chart noise in a field that cannot change: which writes have it, what is read for them, and what they become.
import { isDeepStrictEqual } from 'node:util';
import { deployerOf } from '../deployers/index.ts';
import { holdsNoise } from '../features/chart-noise/hold.ts';
import { claimsOf, keepClaims, keepJobTemplate } from '../features/chart-noise/immutable.ts';
import { looksLikeNoise } from '../features/chart-noise/noise.ts';
import type { FactReader } from '../model/facts.ts';
import type { Workload } from '../model/objects.ts';
import { templateChanges, withStamp } from '../model/template.ts';
import type { Facts } from './facts.ts';
import { isDeploymentsWrite } from './gather-deployment.ts';
import type { Outcome } from './outcome.ts';
import { inItsNamespace, type WriteContext } from './write-context.ts';

/**
 * The live workload, if it has such a field and its deployer would only fail. Argo CD would show the kept value as
 * drift, and it and a Flux Kustomization may have been told to answer the refusal by making the object again.
 */
function liveWithImmutable({ kind, oldObject, written, settings }: WriteContext): Workload | undefined {
  const hasField = !kind.custom && (kind.role === 'job' || kind.stateful === true);
  return hasField && holdsNoise(written, settings) && deployerOf(written.metadata)?.toleratesHeldValues
    ? oldObject
    : undefined;
}

export async function factsForImmutable(
  context: WriteContext,
  facts: Facts,
  reader: FactReader,
): Promise<Facts> {
  const { kind, written } = context;
  const live = liveWithImmutable(context);
  if (!live || facts.upgrade) return facts;
  const differs =
    kind.role === 'job'
      ? looksLikeNoise(templateChanges(withStamp(live, undefined), withStamp(written, undefined)))
      : !isDeepStrictEqual(claimsOf(live), claimsOf(written));
  const release = differs ? await reader.release(inItsNamespace(context)) : undefined;
  return release && isDeploymentsWrite(context, release)
    ? { ...facts, upgrade: await release.stored?.upgrade() }
    : facts;
}

export function keepImmutable(context: WriteContext, { upgrade }: Facts, outcome: Outcome): Outcome {
  const live = liveWithImmutable(context);
  if (!live) return outcome;
  const keep = context.kind.role === 'job' ? keepJobTemplate : keepClaims;
  const { object, reasons, held } = keep({
    live,
    next: outcome.object,
    upgrade,
    held: context.incomingState.held,
  });
  return {
    ...outcome,
    object,
    state: held ? { ...outcome.state, held } : outcome.state,
    reasons: [...outcome.reasons, ...reasons],
  };
}
