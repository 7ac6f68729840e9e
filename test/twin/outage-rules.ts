// The rules on the restarts that Evenkeel adds: none takes a workload down without consent, a password waits
// for a person, and a change is tried on one workload first.
import { isDeepStrictEqual } from 'node:util';
import { isSecret, sourcesOf, type Consent } from './consent.ts';
import { asWritten, startedIn, wasRestarted, type Doubts, type Played } from './oracle.ts';
import { dueTo, pacedRollouts, rolledByEvenkeel } from './pacing-rules.ts';
import { SOURCES, WORKLOAD_NAMES, WORKLOADS, type SourceName, type WorkloadName } from './release.ts';
import type { Config } from './snapshot.ts';

/**
 * A workload that keeps a Ready pod without Evenkeel keeps one with it, unless somebody consented or a bad
 * value crashed its pods after they were Ready. `byHand` has the last value that a person gave each source.
 */
export function downtime(played: Played, consent: Consent, byHand: Config, { tied }: Doubts): string[] {
  const { action, before, after, courses, tried } = played;
  return WORKLOAD_NAMES.filter((name) => {
    const { pods } = before.served.workloads[name];
    const serving = pods.filter(({ works }) => works);
    if (courses.served[name].fewestReady > 0 || courses.plain[name].fewestReady === 0 || serving.length === 0)
      return false;
    // Whoever deletes the last Ready pod consents. So does a deployment that itself changed a ConfigMap.
    const evicted = action.do === 'evict' && action.workload === name && serving.length === 1;
    const mayDiffer = (source: SourceName): boolean =>
      pods.some(
        (pod) =>
          consent.takenToHold(pod)[source] !== after.served.config[source] ||
          (tied.has(pod.uid) && !consent.wasDismissed(pod)),
      );
    const isDeployed = (source: SourceName): boolean =>
      (tried !== undefined &&
        serving.some(({ config }) => config[source] !== Reflect.get(tried.values, SOURCES[source].key))) ||
      (mayDiffer(source) && after.served.config[source] !== byHand[source]);
    const deployed = sourcesOf(pods).some(
      (source) => (source === 'app' || source === 'schema') && isDeployed(source),
    );
    const crashedLate = [...pods, ...startedIn(before.served, after.served, name)].some(
      ({ fault }) => fault === 'crashing-late',
    );
    return !(consent.covers(name, after.served) || evicted || deployed || crashedLate);
  }).map((name) => `${name} had no Ready pod for a while, though its twin had one and nobody consented`);
}

/** The stamp alone replaced healthy pods. */
function restartedForConfig(played: Played, name: WorkloadName): boolean {
  const [before, after] = [played.before.served, played.after.served];
  const [was, is] = [before, after].map(({ workloads }) => asWritten(workloads[name].template));
  return (
    !played.outage &&
    rolledByEvenkeel(played, name) &&
    isDeepStrictEqual(was, is) &&
    wasRestarted(name, before, after)
  );
}

/** A StatefulSet with data gets a new password only with consent, and no client gets one before its server. */
export function passwordsTooEarly(played: Played, consent: Consent): string[] {
  const { config, workloads } = played.after.served;
  return WORKLOAD_NAMES.filter((name) => restartedForConfig(played, name)).flatMap((name) => {
    const secrets = dueTo(played, name).filter(isSecret);
    if (consent.risksData(name, secrets) && !consent.covers(name, played.after.served))
      return `${name} has volume claims, and got a new password that nobody approved`;
    if (WORKLOADS[name] === 'StatefulSet') return [];
    const lacks = (server: WorkloadName): boolean =>
      workloads[server].pods.every((pod) =>
        consent.owed(pod, config).some((source) => secrets.includes(source)),
      );
    return WORKLOAD_NAMES.filter((server) => WORKLOADS[server] === 'StatefulSet' && lacks(server)).map(
      (server) => `${name} got a password that ${server} lacks`,
    );
  });
}

/** Of the consumers of an edited source one goes first, and the others only once it has been healthy for `soak`. */
export function skippedCanary(played: Played, soakMs: number, { tied }: Doubts): string[] {
  const { action, before, after, courses } = played;
  const rollouts = pacedRollouts(played);
  const isForThisEdit = (name: WorkloadName): boolean =>
    action.do === 'edit' &&
    isDeepStrictEqual(dueTo(played, name), [action.source]) &&
    !before.served.workloads[name].pods.some(({ uid }) => tied.has(uid));
  const [canary, ...others] = rollouts;
  if (!canary || soakMs === 0 || !rollouts.every(isForThisEdit)) return [];
  const failed = startedIn(before.served, after.served, canary).some(({ works }) => !works);
  return others
    .filter((name) => failed || courses.served[name].beganAt < courses.served[canary].finishedAt + soakMs)
    .map((name) => `${name} did not wait until ${canary} had proved the change`);
}
