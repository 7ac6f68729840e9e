// The Secrets Store CSI driver rotates a pod's volume first, and the Secret that it syncs from it afterwards.
// Pods that started in between would read the old Secret, and need a second rollout.
import { mayFollowOn } from '../model/source.ts';
import type { Gate } from './gate.ts';

const SYNC_MS = 10_000;

export const secretSync: Gate = {
  reasons: ['secret-sync'],
  check({ workload, changed, since }, { now }) {
    const maySync = changed.every((id) => workload.follows.some((other) => mayFollowOn(other, id)));
    if (!maySync || now >= since + SYNC_MS) return undefined;
    const why = 'the CSI driver may be about to change a Secret that its pods read too';
    return { reason: 'secret-sync', until: since + SYNC_MS, why };
  },
};
