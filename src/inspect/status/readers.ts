// The workloads that read one ConfigMap or Secret, and which of them have what it holds now.
import type { WriteContext } from '../../engine/write-context.ts';
import { referencesOf } from '../../features/checksum/references.ts';
import { parseSourceId, sourceId, type Selection } from '../../model/source.ts';
import { statusOf, type Assessed, type Status } from './status.ts';

/** `some` is a rollout that is under way. */
export type HasValue = 'yes' | 'no' | 'some' | 'unknown';

/** As JSON it is this very shape. Without `keys` or `except`, Evenkeel does not follow the source for this workload. */
export interface Reader extends Status {
  keys?: string[];
  except?: string[];
  hasValue: HasValue;
}

export function readerOf(workload: Assessed, id: string): Reader {
  const { waiting, message } = workload.assessment;
  return {
    ...statusOf(workload),
    ...selectionOf(workload, id),
    message: waiting?.sources.includes(id) ? waiting.message : message,
    hasValue: hasValue(workload, id),
  };
}

function selectionOf({ context }: Assessed, id: string): Selection | undefined {
  return context.following.uses([parseSourceId(id)]).find((use) => use.id === id)?.selection;
}

export function reads({ object, following }: WriteContext, id: string): boolean {
  return (
    referencesOf(object.spec.template.spec).some((reference) => sourceId(reference) === id) ||
    following.uses([parseSourceId(id)]).some((use) => use.id === id)
  );
}

export function hasValue(workload: Assessed, id: string): HasValue {
  const { facts, assessment } = workload;
  const { state, sources, waiting } = assessment;
  if (state === 'ignored' || !selectionOf(workload, id)) return 'unknown';
  if (waiting?.sources.includes(id)) return waiting.reason === 'partition' ? 'some' : 'no';
  if (state === 'possibly-stale' && sources.includes(id)) return 'unknown';
  const { sources: delivered = [], unproved = [] } = facts.rolled ?? {};
  const hasOldPods = state === 'rolling' || !facts.progress.replaced;
  return hasOldPods && [...delivered, ...unproved].includes(id) ? 'some' : 'yes';
}
