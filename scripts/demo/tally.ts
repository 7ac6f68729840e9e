import { isDeepStrictEqual } from 'node:util';
import { eventually, readPodConfig, type TestNamespace } from '../../test/support/index.ts';

/** Counted from ReplicaSets and from the pods that started, never from what Evenkeel says. */
export interface Tally {
  restarts: number;
  pulls: number;
  migrations: number;
  stale: number;
}

/** Running pods that started with other config than they would get now. */
export async function countStalePods(namespace: TestNamespace): Promise<number> {
  const pods = (await namespace.running()).filter(({ owner }) => owner?.kind === 'Deployment');
  const current = await Promise.all(pods.map(({ pod }) => readPodConfig(namespace.api, pod)));
  return pods.filter(({ config }, index) => !isDeepStrictEqual(config, current[index])).length;
}

/** Each call gives what happened in the namespace since the call before. */
export function tallier(namespace: TestNamespace): () => Promise<Tally> {
  let before = { restarts: 0, pulls: 0, migrations: 0 };
  return async () => {
    const rollouts = await Promise.all(
      ['web', 'worker'].map((name) => namespace.rollouts('Deployment', name)),
    );
    const now = {
      restarts: rollouts.reduce((sum, count) => sum + count),
      pulls: namespace.started('pre-puller').length,
      migrations: namespace.started('migration').length,
    };
    const since = {
      restarts: now.restarts - before.restarts,
      pulls: now.pulls - before.pulls,
      migrations: now.migrations - before.migrations,
    };
    before = now;
    return { ...since, stale: await countStalePods(namespace) };
  };
}

export async function delivered(namespace: TestNamespace): Promise<void> {
  await eventually(async () => (await countStalePods(namespace)) === 0, { what: 'the delivery of config' });
}
