// Under `rollout-strategy: restart`, the pods of a borrowed template are restarted by a time in the workload that
// borrows it. The webhook sees one object at a time, so the controller writes that time.
import { restartTime } from '../engine/restart-only.ts';
import { sendErrand } from '../kube/empty-patch.ts';
import { pathOf } from '../kube/resources.ts';
import { withValue } from '../model/edits.ts';
import { FIELD_MANAGER } from '../model/names.ts';
import { readState } from '../model/state.ts';
import { stampOf } from '../model/template.ts';
import type { Delivery } from './delivery.ts';

export const restartAt: Delivery = {
  serves: ({ restartsThrough }) => restartsThrough !== undefined,
  async deliver({ workload, config, fix }, { client, signal }) {
    const errand = { caller: 'controller', config, fix } as const;
    // Only the webhook can say whether this is still the config that passed the gates.
    const trial = await sendErrand(client, workload, errand, { signal, dryRun: true });
    const { rolled } = readState(trial).state;
    if (!trial || rolled?.by !== 'controller' || rolled.at === workload.rolled?.at) return undefined;
    const { kind, namespace = '', name } = workload.restartsThrough ?? {};
    const needsRestart = !rolled.reload && stampOf(trial) === workload.stamp;
    // The restart comes first. A crash in between can then repeat it, but cannot lose it.
    if (needsRestart && kind?.restartPath)
      await client.request('PATCH', pathOf(kind, namespace, name), {
        body: withValue({}, kind.restartPath, restartTime(Date.now())),
        query: { fieldManager: FIELD_MANAGER },
        signal,
      });
    return sendErrand(client, workload, errand, { signal });
  },
};
