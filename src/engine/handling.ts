// What a write is decided by depends on what its kind can do: keep pods running, start Jobs, or only run to an end.
import { carryForward } from '../features/jobs/skip.ts';
import type { FactReader } from '../model/facts.ts';
import type { KubeObject, Workload } from '../model/objects.ts';
import { hasLastingPods, startsJobs } from '../workloads/index.ts';
import type { WorkloadKind } from '../workloads/kind.ts';
import { decideJob, untouchedJob } from './decide-job.ts';
import { decideLongRunning } from './decide-long-running.ts';
import { withoutPlacement } from './decide-pre-puller.ts';
import { renderJob, renderTemplate, type Rendered } from './decide-rendered.ts';
import { decideScheduled } from './decide-scheduled.ts';
import type { Facts } from './facts.ts';
import { gatherForJob } from './gather-job.ts';
import { gatherForLongRunning } from './gather-long-running.ts';
import { gatherForRendered, gatherForRenderedJob } from './gather-rendered.ts';
import { gatherForScheduled } from './gather-scheduled.ts';
import type { Outcome } from './outcome.ts';
import { withWritersStamp } from './update.ts';
import type { WriteContext } from './write-context.ts';

export interface Handling {
  gather(context: WriteContext, namespace: KubeObject, reader: FactReader): Promise<Facts>;
  decide(context: WriteContext, facts: Facts): Outcome;
  /** The same two for `render`. */
  gatherRendered(context: WriteContext, reader: FactReader): Promise<Facts>;
  render(context: WriteContext, facts: Facts): Rendered;
  /** An update that Evenkeel leaves alone, but for what cannot wait until it acts on the workload again. */
  untouched(context: WriteContext, live: Workload): Workload;
  /** An update that could not be decided, with what it has to keep of the live workload. */
  undecided(context: WriteContext, live: Workload): Workload;
}

const LONG_RUNNING: Handling = {
  gather: gatherForLongRunning,
  decide: decideLongRunning,
  gatherRendered: gatherForRendered,
  render: renderTemplate,
  untouched: withoutPlacement,
  undecided: (context, live) => withWritersStamp(context, context.object, live),
};

const SCHEDULED: Handling = {
  ...LONG_RUNNING,
  gather: (context, _namespace, reader) => gatherForScheduled(context, reader),
  decide: decideScheduled,
};

const JOB: Handling = {
  gather: gatherForJob,
  decide: decideJob,
  gatherRendered: gatherForRenderedJob,
  render: renderJob,
  untouched: untouchedJob,
  undecided: ({ object, storedState }, live) => carryForward(object, live, storedState),
};

export function handlingOf(kind: WorkloadKind): Handling {
  return hasLastingPods(kind) ? LONG_RUNNING : startsJobs(kind) ? SCHEDULED : JOB;
}
