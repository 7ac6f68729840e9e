// From a write to a decision: name the context, gather its facts, decide.
import { deployerOf } from '../deployers/index.ts';
import { withClaims, type ClaimedFields } from '../features/chart-noise/claim.ts';
import type { Decision } from '../model/decision.ts';
import { editsBetween } from '../model/edits.ts';
import type { FactReader } from '../model/facts.ts';
import { stated } from '../model/messages.ts';
import { ENABLED } from '../model/names.ts';
import type { Pod, Workload } from '../model/objects.ts';
import { withState, type Held } from '../model/state.ts';
import type { TemplateMap } from '../model/template.ts';
import { workloadTitle } from '../workloads/index.ts';
import { denormalise } from '../workloads/normal-form.ts';
import { refusalOf } from './decide-pod.ts';
import { decide } from './decide.ts';
import { withBorrower } from './gather-borrower.ts';
import { gather } from './gather.ts';
import type { Request } from './request.ts';
import { contextOf, kindFor } from './write-context.ts';

export async function evaluate(request: Request, reader: FactReader): Promise<Decision> {
  return (await evaluator(request, reader))(request.caller);
}

/** Reads the facts once. The controller asks what each of its two PATCHes would do. */
export async function evaluator(
  request: Request,
  reader: FactReader,
): Promise<(caller: Request['caller']) => Decision> {
  const namespace = await reader.namespace(request.namespace);
  if (!namespace) {
    const because = `namespace ${request.namespace} is not opted in with the label ${ENABLED}=true`;
    const title = workloadTitle(kindFor(request), request.object);
    return () => ({
      ...unchanged(request.object),
      reasons: [stated({ code: 'left-alone', because }, title)],
    });
  }
  const plain = contextOf(request, namespace);
  if (request.trial) {
    // Like an adoption it takes back what others did to the template, and makes an edit, so that they are called again.
    const object = denormalise(plain.kind, withState(plain.written, 'trial'), request.object);
    return () => ({ ...unchanged(object), edits: editsBetween(request.object, object) });
  }
  const context = await withBorrower(plain, reader);
  const facts = await gather(context, namespace, reader);
  return (caller) => {
    const { held, ...verdict } = decide({ ...context, caller }, facts);
    const edited = denormalise(context.kind, verdict.object, request.object);
    const object = held
      ? withClaims(edited, claimsOn(verdict.object, held), context.kind.templatePath)
      : edited;
    return { ...verdict, object, edits: editsBetween(request.object, object) };
  };
}

/** A removal that is held needs no claim. */
function claimsOn({ metadata }: Workload, held: Held): ClaimedFields {
  const claims = deployerOf(metadata)?.claimsHeldFields === true;
  const of = (map: TemplateMap): string[] =>
    Object.keys(held[map]).filter((name) => claims && held[map][name] !== null);
  return { labels: of('labels'), annotations: of('annotations') };
}

/** Refuses the pods of a redundant pre-puller, and no others. */
export async function evaluatePod(request: Request<Pod>, reader: FactReader): Promise<Decision<Pod>> {
  const decision = unchanged(request.object);
  const reason = await refusalOf(request, reader);
  return reason ? { ...decision, rejection: reason.text, reasons: [{ ...reason, warn: false }] } : decision;
}

function unchanged<T extends Workload | Pod>(object: T): Decision<T> {
  return { object, edits: [], reasons: [], rolls: false, changed: [] };
}
