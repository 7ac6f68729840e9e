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

/** By the field that a kind cannot change: whether a write may differ there by noise, and how it is kept. */
const FIELDS = {
  'pod template': {
    differs: (live: Workload, written: Workload): boolean =>
      looksLikeNoise(templateChanges(withStamp(live, undefined), withStamp(written, undefined))),
    keep: keepJobTemplate,
  },
  volumeClaimTemplates: {
    differs: (live: Workload, written: Workload): boolean =>
      !isDeepStrictEqual(claimsOf(live), claimsOf(written)),
    keep: keepClaims,
  },
};

/**
 * The live workload, if it has such a field and its deployer would only fail. Argo CD would show the kept value as
 * drift, and it and a Flux Kustomization may have been told to answer the refusal by making the object again.
 */
function liveWithImmutable({
  kind,
  oldObject,
  written,
  settings,
}: WriteContext): ({ live: Workload } & (typeof FIELDS)[keyof typeof FIELDS]) | undefined {
  return kind.immutable &&
    oldObject &&
    holdsNoise(written, settings) &&
    deployerOf(written.metadata)?.toleratesHeldValues
    ? { live: oldObject, ...FIELDS[kind.immutable] }
    : undefined;
}

export async function factsForImmutable(
  context: WriteContext,
  facts: Facts,
  reader: FactReader,
): Promise<Facts> {
  const field = liveWithImmutable(context);
  if (facts.upgrade || !field?.differs(field.live, context.written)) return facts;
  const release = await reader.release(inItsNamespace(context));
  return release && isDeploymentsWrite(context, release)
    ? { ...facts, upgrade: await release.stored?.upgrade() }
    : facts;
}

export function keepImmutable(context: WriteContext, { upgrade }: Facts, outcome: Outcome): Outcome {
  const field = liveWithImmutable(context);
  if (!field) return outcome;
  const { object, reasons, held } = field.keep({
    live: field.live,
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
