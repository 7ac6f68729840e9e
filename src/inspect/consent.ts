// `approve` and `dismiss`. The webhook records each in the workload's state, with the name that the API server gives the user.
import type { KubeClient } from '../kube/client.ts';
import { sendErrand, Unanswered } from '../kube/empty-patch.ts';
import type { Workload } from '../model/objects.ts';
import { readState } from '../model/state.ts';
import { templateHash } from '../model/template.ts';
import { restartCommand } from '../workloads/index.ts';
import type { WorkloadKind } from '../workloads/kind.ts';
import { normalise } from '../workloads/normal-form.ts';

export interface Subject {
  client: KubeClient;
  kind: WorkloadKind;
  namespace: string;
  title: string;
  /** In its normal form. */
  workload: Workload;
}

/** Gives the sources whose change it covers: none where no change waits. */
export async function giveConsent(subject: Subject, consent: 'approve' | 'dismiss'): Promise<string[]> {
  const { client, kind, namespace, title, workload } = subject;
  const before = readState(workload).state;
  const send = async (dryRun: boolean): Promise<{ answer: Workload; covered: string[] }> => {
    const target = { kind, namespace, name: workload.metadata.name ?? '' };
    const answer = await sendErrand(client, target, { caller: 'adoption', consent }, { dryRun }).catch(
      (error: unknown) => {
        if (!(error instanceof Unanswered)) throw error;
        throw new Error(
          `cannot ${consent} ${title}: ${error.message}. To find the cause, run: evenkeel doctor -n ${namespace}`,
        );
      },
    );
    if (!answer) throw new Error(`there is no ${title} in namespace ${namespace}`);
    const { approved, pending, dismissed } = readState(answer).state;
    const covered =
      consent === 'approve'
        ? approved && pending
        : dismissed?.at === before.dismissed?.at
          ? undefined
          : dismissed;
    return { answer, covered: covered?.sources ?? [] };
  };
  const trial = await send(true);
  if (trial.covered.length === 0) return [];
  if (templateHash(normalise(kind, trial.answer).spec.template) !== templateHash(workload.spec.template)) {
    throw new Error(
      `cannot ${consent} ${title}: another webhook changes its pod template at each write, which would restart it now. ` +
        `If that is what you want, run: ${restartCommand(subject)}`,
    );
  }
  return (await send(false)).covered;
}
