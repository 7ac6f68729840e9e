// The defaults of the API server that decide how a rollout goes.
import { merged, type Fields, type Stored } from './fields.ts';

const rolling = (given: Fields | undefined, rollingUpdate: Fields): Fields =>
  (given?.type ?? 'RollingUpdate') === 'RollingUpdate' ? { type: 'RollingUpdate', rollingUpdate } : {};

const SPECS: Record<string, (spec: Fields) => Fields> = {
  Deployment: ({ strategy }) => ({
    replicas: 1,
    progressDeadlineSeconds: 600,
    strategy: rolling(strategy, { maxSurge: '25%', maxUnavailable: '25%' }),
  }),
  StatefulSet: ({ updateStrategy }) => ({
    replicas: 1,
    podManagementPolicy: 'OrderedReady',
    updateStrategy: rolling(updateStrategy, { partition: 0 }),
  }),
  DaemonSet: ({ updateStrategy }) => ({
    updateStrategy: rolling(updateStrategy, { maxSurge: 0, maxUnavailable: 1 }),
  }),
  Pod: () => ({ restartPolicy: 'Always', terminationGracePeriodSeconds: 30 }),
};

export function withDefaults(object: Stored): Stored {
  const defaults = SPECS[object.kind!]?.(object.spec);
  return defaults ? { ...object, spec: merged(defaults, object.spec) } : object;
}
