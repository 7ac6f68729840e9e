import { hasStatus } from '../../kube/client.ts';
import { pathOf } from '../../kube/resources.ts';
import type { KubeObject } from '../../model/objects.ts';
import { installationSettings } from '../../model/settings.ts';
import { readState, type State } from '../../model/state.ts';
import { hasLastingPods, kindsOf, takesChanges, workloadTitle } from '../../workloads/index.ts';
import type { WorkloadKind } from '../../workloads/kind.ts';
import type { Installation } from '../installation.ts';

interface Stated {
  kind: WorkloadKind;
  namespace: string;
  title: string;
  state: State;
}

/** The stored state of each workload that the checks cover. */
export async function statesIn({ client, only, flags }: Installation): Promise<Stated[]> {
  const kinds = kindsOf(installationSettings((await flags())?.defaults)).filter(takesChanges);
  const lists = kinds.map(async (kind) => {
    const objects = await client
      .list<KubeObject>(pathOf(kind, only), { metadataOnly: true })
      .catch((error: unknown) => {
        if ((kind.custom || !hasLastingPods(kind)) && hasStatus(error, 403, 404)) return [];
        throw error;
      });
    return objects.map((object) => {
      const { namespace = '' } = object.metadata;
      return { kind, namespace, title: workloadTitle(kind, object), state: readState(object).state };
    });
  });
  return (await Promise.all(lists)).flat();
}
