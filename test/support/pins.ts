// What the tests of config revisions look at. It goes by pods and by the cluster's objects, never by Evenkeel's state.
import type { V1ConfigMap } from '@kubernetes/client-node';
import { isDeepStrictEqual } from 'node:util';
import { settings } from './builders.ts';
import { eventually } from './eventually.ts';
import type { StartedPod } from './simulated-nodes.ts';
import type { TestNamespace } from './test-namespace.ts';

export const PIN = settings({ pin: 'configmaps' });

/** Under whichever name the pod reads it. */
export function valueIn({ config }: StartedPod, key = 'a'): string | undefined {
  return Object.values(config).find((data) => key in data)?.[key];
}

export async function valuesOf(ns: TestNamespace, owner?: string): Promise<string[]> {
  return (await ns.running(owner)).map((pod) => valueIn(pod) ?? '').toSorted();
}

/** Waits until the running pods have just these values of the key `a`. */
export async function podsHave(ns: TestNamespace, values: string[], owner?: string): Promise<void> {
  await eventually(async () => {
    const found = await valuesOf(ns, owner);
    if (!isDeepStrictEqual(found, values))
      throw new Error(`the pods have ${found.join()}, not ${values.join()}`);
  });
}

export function copiesIn(
  ns: TestNamespace,
  kind: 'ConfigMap' | 'Secret' = 'ConfigMap',
): Promise<V1ConfigMap[]> {
  return ns.api.list(kind, { labelSelector: 'evenkeel.dev/copy' });
}

export async function hasCopies(ns: TestNamespace, count: number): Promise<void> {
  await eventually(async () => (await copiesIn(ns)).length === count, { what: `${count} copies` });
}

/** Waits until `evenkeel status` gives this `STATE/REASON`, and gives its message. */
export function standsAs(ns: TestNamespace, wanted: string, name = 'web'): Promise<string> {
  return eventually(
    async () => {
      const { stdout } = await ns.evenkeel(['status', '-n', ns.name, '-o', 'json'], { mayFail: true });
      const rows = JSON.parse(stdout) as { name: string; state: string; reason: string; message: string }[];
      const row = rows.find((each) => each.name === name && each.state !== 'ignored');
      if (`${row?.state}/${row?.reason}` !== wanted) throw new Error(stdout);
      return row?.message ?? '';
    },
    { intervalMs: 700 },
  );
}
