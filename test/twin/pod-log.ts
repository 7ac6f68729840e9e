// What pods did between two snapshots. It comes from one watch, so its order is the API server's.
import { follow } from '../support/follow.ts';
import type { Api } from '../support/index.ts';
import { WORKLOAD_NAMES, type WorkloadName } from './release.ts';
import { readySince, type Snapshot } from './snapshot.ts';

interface Entry {
  workload: string | undefined;
  uid: string;
  ready: boolean;
  ending: boolean;
  /** When it last turned Ready by its own status, which is never late, or else when the watch told of it. */
  at: number;
}

/** One workload's pods in one step. A moment is a place in the log, and Infinity is never. */
export interface Course {
  /** A pod was made or told to stop. */
  began: number;
  /** As many new pods were Ready as the workload wants. */
  finished: number;
  /** The times of those two moments. The first may be late, and the second early. */
  beganAt: number;
  finishedAt: number;
  fewestReady: number;
}

export type Courses = Record<WorkloadName, Course>;

export class PodLog {
  readonly #stopped = new AbortController();
  readonly #unread = new Map<string, Entry[]>();

  constructor(api: Api) {
    void follow(api, 'Pod', {
      signal: this.#stopped.signal,
      onChange: (pod, deleted) => {
        const { namespace = '', uid = '', labels, deletionTimestamp } = pod.metadata!;
        const ending = deleted || deletionTimestamp !== undefined;
        if (!this.#unread.has(namespace)) this.#unread.set(namespace, []);
        const since = ending ? undefined : readySince(pod);
        const entry = {
          workload: labels?.app,
          uid,
          ready: since !== undefined,
          ending,
          at: since ?? Date.now(),
        };
        this.#unread.get(namespace)!.push(entry);
      },
    });
  }

  /** Since the last call for this namespace, at which it was as in `before`. */
  read(namespace: string, before: Snapshot): Courses {
    const entries = this.#unread.get(namespace)?.splice(0) ?? [];
    return Object.fromEntries(
      WORKLOAD_NAMES.map((name) => [name, courseOf(name, entries, before)]),
    ) as Courses;
  }

  stop(): void {
    this.#stopped.abort();
  }
}

function courseOf(name: WorkloadName, entries: Entry[], before: Snapshot): Course {
  const { pods, wanted } = before.workloads[name];
  const old = new Set(pods.map(({ uid }) => uid));
  const readyPods = new Set(pods.filter(({ works }) => works).map(({ uid }) => uid));
  const course = {
    began: Infinity,
    finished: Infinity,
    beganAt: Infinity,
    finishedAt: Infinity,
    fewestReady: readyPods.size,
  };
  for (const [moment, { workload, uid, ready, ending, at }] of entries.entries()) {
    if (workload !== name) continue;
    if (ready) readyPods.add(uid);
    else readyPods.delete(uid);
    course.fewestReady = Math.min(course.fewestReady, readyPods.size);
    if (moment < course.began && ending === old.has(uid)) [course.began, course.beganAt] = [moment, at];
    if (moment < course.finished && readyPods.difference(old).size >= wanted)
      [course.finished, course.finishedAt] = [moment, at];
  }
  return course;
}
