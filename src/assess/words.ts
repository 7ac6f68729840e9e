// What Events and commands say about a rollout, and about a wait that is becoming a danger.
import type { Restart, World } from '../gates/gate.ts';
import { earliestStart, STALE_REASONS } from '../gates/index.ts';
import type { Peer, Rollout } from '../gates/peer.ts';
import type { WorkloadEvent } from '../model/event-reasons.ts';
import { listed, sentence } from '../model/messages.ts';
import { deliveredBy } from '../model/rollout-messages.ts';
import { printTime } from '../model/time.ts';
import { restartCommand } from '../workloads/index.ts';
import type { Waiting } from './snapshot.ts';

/** Nobody knows when some waits will end. A certificate that ends this soon is then in danger. */
const CERTIFICATE_MARGIN_MS = 7 * 86_400_000;
const CHURN_STREAK = 5;

export function stuckMessage(workload: Peer, { reason, detail = '' }: NonNullable<Rollout['fault']>): string {
  const { title, namespace, rolled } = workload;
  if (reason === 'reload-failed' && rolled)
    return sentence({
      what: `${title} keeps its pods, and its reload has stopped`,
      why: `${deliveredBy(rolled)} changed, but ${detail}`,
      advice:
        'If that change or evenkeel.dev/reload is wrong, correct it, and the reload goes on. ' +
        `If new pods would start on this config, you can run: ${restartCommand(workload)}`,
    });
  const what = `${title} is not finishing its rollout`;
  const look = `To see why, run: kubectl describe ${title} -n ${namespace}`;
  if (reason === 'quota') {
    // The rest of the refusal names a pod and today's usage, and differs with each attempt.
    const name = /quota:? ([a-z0-9.-]+)/.exec(detail)?.[1];
    const why = `the ResourceQuota${name ? ` ${name}` : ''} has no room for its new pods`;
    const advice = `Its config is not at fault. To see what is used up, run: kubectl describe resourcequota -n ${namespace}`;
    return sentence({ what, why, advice });
  }
  if (reason === 'refused') {
    const advice = `To see why, run: kubectl get events --field-selector reason=FailedCreate -n ${namespace}`;
    return sentence({ what, why: 'the API server refuses its new pods', advice });
  }
  const failing = reason === 'crashing' ? 'are crashing' : 'are not becoming available';
  if (!rolled?.sources.length) return sentence({ what, why: `its new pods ${failing}`, advice: look });
  return sentence({
    what,
    why: `the new pods got a change to ${deliveredBy(rolled)}, and ${failing}`,
    advice: `If that change is wrong, correct it, and Evenkeel restarts them. ${look}`,
  });
}

export function rollingMessage({ title, rolled, rollout }: Peer): string {
  const why = rolled?.sources.length ? `${deliveredBy(rolled)} changed` : 'its pod template changed';
  if (rollout.phase === 'reloading') {
    const { done, of } = rollout.reload ?? {};
    return sentence({
      what: `${title} is reloading`,
      why,
      advice: of ? `${done} of ${of} pods are done` : undefined,
    });
  }
  const advice =
    rollout.phase === 'draining' ? 'Its new pods are Ready, and its old ones have not ended yet' : undefined;
  return sentence({ what: `${title} is restarting`, why, advice });
}

export function certificateWarning(
  restart: Restart,
  waiting: Waiting,
  world: World,
): WorkloadEvent | undefined {
  const { workload, changes } = restart;
  const [first] = changes
    .flatMap(({ id, expires }) => (expires === undefined ? [] : [{ id, expires }]))
    .sort((a, b) => a.expires - b.expires);
  if (!first || !waiting.event || restart.by === 'audit') return undefined;
  const end = Math.max(earliestStart(restart, world), waiting.until ?? world.now + CERTIFICATE_MARGIN_MS);
  if (first.expires > end) return undefined;
  const wait = STALE_REASONS.includes(waiting.reason)
    ? 'Evenkeel will not restart them'
    : waiting.until === undefined
      ? 'nothing says when their restart can start'
      : 'their restart cannot start before then';
  const text =
    `${workload.title} may fail at ${printTime(first.expires)}: its pods hold a certificate from ${first.id} that expires then, ` +
    `and ${wait}. To give them the new one now, run: ${restartCommand(workload)}`;
  return { reason: 'CertificateExpiring', text };
}

/** The state has the new certificate, and the pods keep the old one until their reload succeeds. */
export function heldCertificateWarning(
  { title, rolled, rollout }: Peer,
  now: number,
): WorkloadEvent | undefined {
  const [[id, expires] = ['', Infinity]] = Object.entries(rolled?.reload?.expires ?? {}).sort(
    (a, b) => a[1] - b[1],
  );
  if (rollout.fault?.reason !== 'reload-failed' || expires > now + CERTIFICATE_MARGIN_MS) return undefined;
  const text = `${title} may fail at ${printTime(expires)}: its pods hold a certificate from ${id} that expires then, and their reload has stopped`;
  return { reason: 'CertificateExpiring', text };
}

export function churnWarning(
  { workload: { title, pace }, changed }: Restart,
  waiting: Waiting,
): WorkloadEvent | undefined {
  const streak = pace?.nextStreak ?? 0;
  if (!waiting.event || streak < CHURN_STREAK) return undefined;
  const text =
    `${title} keeps restarting: ${listed(changed)} changed again during or right after each of the last ${streak} rollouts. ` +
    `If the pods write it themselves, set evenkeel.dev/exclude: ${changed.join(',')}`;
  return { reason: 'ConfigChurn', text };
}
