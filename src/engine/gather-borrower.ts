// A workload that is scaled to zero may lend its pod template to a Rollout. Its pods and revisions are then the Rollout's.
import { LRUCache } from 'lru-cache';
import { readOtherReloaders } from '../compat/other-reloaders.ts';
import type { FactReader } from '../model/facts.ts';
import type { KubeObject } from '../model/objects.ts';
import { lentProgress } from '../model/progress.ts';
import { hasLastingPods, WORKLOAD_KINDS, workloadTitle } from '../workloads/index.ts';
import type { WorkloadKind } from '../workloads/kind.ts';
import { normalise } from '../workloads/normal-form.ts';
import { restartsSince } from './restart-only.ts';
import type { WriteContext } from './write-context.ts';

/** Most clusters have no such kind. A sweep over many idle workloads then asks once, and not once for each. */
const absent = new WeakMap<FactReader, LRUCache<string, true>>();
const ABSENT_MS = 5000;

async function listIfServed(
  reader: FactReader,
  kind: WorkloadKind,
  namespace: string,
): Promise<KubeObject[]> {
  const known = absent.get(reader) ?? new LRUCache<string, true>({ max: 1000, ttl: ABSENT_MS });
  absent.set(reader, known);
  const id = `${namespace}/${kind.id}`;
  if (known.has(id)) return [];
  const objects = await reader.list?.(kind, namespace);
  if (!objects) known.set(id, true);
  return objects ?? [];
}

/** The context, with the workload's kind as it behaves for this workload. */
export async function withBorrower(context: WriteContext, reader: FactReader): Promise<WriteContext> {
  const { kind, oldObject, title, namespace, leftAlone } = context;
  if (leftAlone || !hasLastingPods(kind) || oldObject?.spec.replicas !== 0) return context;
  for (const other of WORKLOAD_KINDS.filter((each) => 'templateFrom' in each)) {
    for (const object of await listIfServed(reader, other, namespace)) {
      const borrower = normalise(other, object);
      const loan = other.templateFrom?.(borrower);
      if (loan?.lender !== title) continue;
      const { restartsOnly } = readOtherReloaders(borrower, namespace);
      return {
        ...context,
        kind: {
          ...kind,
          revisions: loan.revisions,
          replacement: other.replacement?.bind(other, borrower, restartsOnly),
          progress: ({ metadata }) => lentProgress(other.progress(borrower), loan, metadata.generation),
        },
        restartsThrough: restartsOnly
          ? { title: workloadTitle(other, borrower), since: restartsSince(other, borrower) }
          : undefined,
      };
    }
  }
  return context;
}
