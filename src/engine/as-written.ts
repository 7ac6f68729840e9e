// Evenkeel's own edits are undone once, here, so that every rule sees a write as its writer meant it. They are
// in the incoming object when the API server calls a second time, and when a client sends back what it read.
import { withCompletions } from '../features/jobs/skip.ts';
import { withTtl } from '../features/jobs/ttl.ts';
import { unplace } from '../features/pre-pull/placement.ts';
import { managersOf, type Workload } from '../model/objects.ts';
import type { State } from '../model/state.ts';
import { withTemplate, withValues } from '../model/template.ts';
import { takesChanges } from '../workloads/index.ts';
import type { WorkloadKind } from '../workloads/kind.ts';
import type { Request } from './request.ts';

export function asWritten(
  {
    object,
    oldObject,
    kind,
    caller,
  }: Pick<Request, 'object' | 'oldObject' | 'caller'> & { kind: WorkloadKind },
  incomingState: State,
  reinvoked: boolean,
): Workload {
  if (!takesChanges(kind)) return jobAsWritten(object, incomingState, oldObject === undefined);
  let workload = reinvoked ? withValues(object, incomingState.write) : object;
  // Our PATCH also calls other webhooks, and without it nothing would have let them change the template now.
  if (caller === 'adoption' && oldObject && !incomingState.pull)
    workload = withTemplate(workload, oldObject.spec.template);
  return kind.onEveryNode ? unplace(workload, incomingState.pull) : workload;
}

function jobAsWritten(job: Workload, { ttl, skipped }: State, isNew: boolean): Workload {
  // What a webhook adds has no field manager, so a TTL that has one is the writer's own, unless we
  // have raised it for a while.
  const isOurTtl =
    job.spec.ttlSecondsAfterFinished === ttl &&
    (skipped?.ttl !== undefined || managersOf(job, 'ttlSecondsAfterFinished').length === 0);
  const plain = isOurTtl ? withTtl(job, skipped?.ttl) : job;
  return isNew && skipped && job.spec.completions === 0 ? withCompletions(plain, skipped.completions) : plain;
}
