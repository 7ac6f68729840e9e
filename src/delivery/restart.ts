// The webhook moves the stamp, and the workload's own controller replaces the pods.
import { sendErrand } from '../kube/empty-patch.ts';
import type { Delivery } from './delivery.ts';

export const restart: Delivery = {
  serves: ({ replacement }) => replacement !== undefined,
  deliver: ({ workload, config, fix }, { client, signal }) =>
    sendErrand(client, workload, { caller: 'controller', config, fix }, { signal }),
};
