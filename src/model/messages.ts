// Every message names the workload, says what happens to its pods, then why, then what to do.
import { STATE } from './names.ts';
import type { Reason, StatedReason } from './reasons.ts';

export interface Words {
  what?: string;
  /** Set where Evenkeel acts. It completes "audit: would ...". */
  would?: string;
  why: string;
  advice?: string;
}

/** For a sentence: a long list is cut short. */
export function listed(names: string[], most = 5): string {
  const more = names.length > most ? ` and ${names.length - most} more` : '';
  return names.slice(0, most).join(', ') + more;
}

export function sentence({ what, why, advice }: Words): string {
  return `${what ? `${what}: ` : ''}${why}${advice ? `. ${advice}` : ''}`;
}

/** `workload` is its title, such as `deployment/web`. */
export function stated(reason: Reason, workload: string, audit = false): StatedReason {
  const words = wordsFor(reason, workload);
  const withheld = audit && words.would !== undefined;
  return {
    ...reason,
    text: sentence(withheld ? { what: `audit: would ${words.would}`, why: words.why } : words),
    why: words.why,
    warn: withheld || reason.warn === true,
    acts: !audit && words.would !== undefined,
  };
}

function wordsFor(reason: Reason, workload: string): Words {
  const changed = 'sources' in reason ? `${listed(reason.sources)} changed` : '';
  switch (reason.code) {
    case 'left-alone':
      return { what: `${workload} is left alone`, why: reason.because };
    case 'bad-setting':
      return { why: reason.problem };
    case 'bad-state':
      return reason.untouched
        ? {
            what: `${workload} is left alone`,
            why: reason.problem,
            advice: 'Make its other annotations shorter',
          }
        : {
            what: `${workload} not restarted`,
            why: `its annotation ${STATE} ${reason.problem}`,
            advice: 'Evenkeel follows its config afresh from now on',
          };
    case 'stamped': {
      const sources = listed(reason.sources) || 'its config';
      return {
        what: `${workload} now follows ${sources}`,
        would: `start following ${sources} for ${workload}`,
        why: 'this causes no restart',
      };
    }
    case 'config-changed':
      if (reason.runs)
        return { what: `${workload} starts a Job`, would: `start a Job of ${workload}`, why: changed };
      if (reason.reloads)
        return {
          what: `${workload} keeps its pods`,
          would: `reload ${workload}`,
          why: `${changed}, and a reload delivers that`,
        };
      return {
        what: `${workload} restarts`,
        would: `restart ${workload}`,
        why: changed,
        advice:
          reason.immutable &&
          `Its new pods may still get the old data: a node keeps an immutable ${listed(reason.immutable)} while any pod there uses it. Give the new data a new name, or stop all those pods and start them again`,
      };
    case 'config-reread':
      return { what: `${workload} needs no restart`, why: `${changed}, but ${reason.because}` };
    case 'template-changed':
      return { what: `${workload} restarts`, why: `its pod template changed (${listed(reason.fields)})` };
    case 'config-stale':
      return {
        what: `${workload} not restarted`,
        why: `${changed}, but on-change is notify`,
        advice: `To give its pods the new config, run: ${reason.restartWith}`,
      };
    case 'config-waiting':
      return {
        what: `${workload} not restarted by this write`,
        why: `${changed}, ${reason.because ? `but ${reason.because}` : 'and Evenkeel restarts it when its turn comes'}`,
      };
    case 'source-missing':
      return {
        what: `${workload} not restarted yet`,
        why: `${changed}, but new pods could not start without ${listed(reason.missing)}`,
        advice: 'Create what is missing, and the restart follows',
      };
    case 'source-unread':
      return {
        what: `${workload} will not restart when ${listed(reason.sources)} changes`,
        why: `${listed(reason.sources)} cannot be read here`,
      };
    case 'config-undone':
      return {
        what: `${workload} goes back to its earlier config`,
        would: `take ${workload} back to its earlier config`,
        why: `that revision has its own copy of ${listed(reason.sources)}, and the original is not changed`,
        advice: `Correct the original too. To see what differs, run: evenkeel history ${workload} -n ${reason.namespace} --diff`,
      };
    case 'not-pinned':
      return {
        what: `${workload} has no copy of ${reason.source}, so its new pods read the original`,
        why: reason.because,
      };
    case 'undo':
      if (reason.notKept) {
        return {
          what: `${workload} does not go back to the earlier ${listed(reason.notKept)}`,
          why: 'that revision has no copy of it',
          advice: 'If it caused the fault, change it back too',
        };
      }
      if (reason.sameIn !== undefined) {
        const target = `${workload} -n ${reason.sameIn}`;
        return {
          what: `${workload} returns to the same image and the same config`,
          why: 'its last rollout only delivered a config change, and ConfigMaps and Secrets are not rolled back',
          advice:
            'To undo that change, edit the config. To go back to an earlier image, pick a revision from ' +
            `kubectl rollout history ${target}, and run: kubectl rollout undo ${target} --to-revision=REVISION`,
        };
      }
      return {
        what: `${workload} goes back to an earlier pod template`,
        why: 'its ConfigMaps and Secrets are not rolled back with it',
        advice: 'If they caused the fault, change them back too',
      };
    case 'went-back':
      return {
        what: `${workload} keeps its running pods`,
        would: `keep the running pods of ${workload}`,
        why: 'it returns to the revision that they belong to',
      };
    case 'noise-held':
      return {
        what: `${workload} not restarted`,
        would: `not restart ${workload}`,
        why: `only the chart version changed (${reason.names.join(', ')})${reason.assumed ? ', provided that its config is unchanged' : ''}`,
        advice: 'To restart on such upgrades, set evenkeel.dev/chart-noise: pass',
      };
    case 'noise-passed':
      return { what: `${workload} gets the chart's ${listed(reason.names)}`, why: reason.because };
    case 'noise-kept-out':
      return {
        what: `${workload} keeps its ${reason.field}`,
        would: `keep the ${reason.field} of ${workload}`,
        why: `only the chart version changed there (${reason.names.join(', ')}), and Kubernetes would refuse any change`,
      };
    case 'noise-removed':
      return {
        what: `${workload} loses ${listed(reason.names)} from its pod template`,
        would: `remove ${listed(reason.names)} from the pod template of ${workload}`,
        why: 'it would restart the pods with each new chart version',
      };
    case 'pull-skipped':
      return {
        what: `${workload} starts no pods`,
        would: `skip the pull of ${workload}`,
        why: reason.record
          ? `every node has its images (record ${reason.record})`
          : 'it was not needed, and has been deleted',
        advice: reason.force && `To pull anyway: ${reason.force}`,
      };
    case 'pull-narrowed':
      return {
        what: `${workload} starts pods on ${listed(reason.nodes)} only`,
        would: `run ${workload} on ${listed(reason.nodes)} only`,
        why: `the other nodes have its images (record ${reason.record})`,
        advice: `To pull on every node: ${reason.force}`,
      };
    case 'pull-runs':
      return { what: `${workload} pulls its images`, why: reason.because };
    case 'job-skipped': {
      const cause = reason.awaitsPull ? 'the pull that it waits for is skipped' : 'it has succeeded before';
      const proviso = reason.assumed
        ? ', provided that its config is the same, which audit mode cannot check'
        : '';
      return {
        what: `${workload} is skipped, and completes with no pod`,
        would: `skip ${workload}`,
        why: `${cause} (record ${reason.record})${proviso}`,
        advice: `To run it anyway: ${reason.force}`,
      };
    }
    case 'job-runs':
      return { what: `${workload} runs`, why: reason.because };
    case 'job-awaited':
      return {
        what: `new pods of ${reason.awaiter} may wait for ever`,
        why: `they wait for ${workload}, which was skipped before that was known`,
        advice: `Delete the Job, run ${reason.force}, and deploy again`,
      };
    case 'ttl-set':
      return {
        what: `${workload} will be deleted ${reason.seconds}s after it finishes`,
        would: `give ${workload} a TTL of ${reason.seconds}s`,
        why: `that is ${reason.from}`,
      };
    case 'ttl-not-set':
      if ('because' in reason)
        return { what: `${workload} gets no TTL from Evenkeel`, why: reason.because, advice: reason.advice };
      return {
        what: `${workload} will run again after its TTL`,
        why: `${reason.rerunBy} would create the Job again once it is deleted`,
        advice: `Remove the TTL, ${reason.unskippable ? 'since run-once cannot skip this Job' : 'or set evenkeel.dev/run-once'}`,
      };
  }
}
