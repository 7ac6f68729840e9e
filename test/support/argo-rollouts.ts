// Argo Rollouts' own controller, where it is on the PATH. No package has it, so it is not among the pinned tools.
import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import type { Cluster } from './cluster.ts';
import { startConfined } from './confined.ts';
import { defineKind } from './custom-kinds.ts';
import type { Daemon } from './sandbox.ts';

export const ROLLOUT = { apiVersion: 'argoproj.io/v1alpha1', kind: 'Rollout' };

export const argoRollouts = (process.env.PATH ?? '')
  .split(delimiter)
  .map((folder) => join(folder, 'rollouts-controller'))
  .find((file) => existsSync(file));

/** With ARGO_ROLLOUTS_CRDS, a folder, the project's own CRDs are used. Otherwise ones that take any fields are. */
export async function startArgoRollouts(cluster: Cluster, program: string): Promise<Daemon> {
  const folder = process.env.ARGO_ROLLOUTS_CRDS;
  if (folder) {
    await cluster.kubectl(['apply', '--server-side', '-k', folder]);
    await cluster.kubectl(['wait', '--for=condition=Established', 'crd', '--all']);
  } else {
    await defineKind(cluster.api, ROLLOUT, { statusSubresource: true });
    for (const kind of ['AnalysisRun', 'AnalysisTemplate', 'ClusterAnalysisTemplate', 'Experiment'])
      await defineKind(cluster.api, { ...ROLLOUT, kind });
  }
  const { sandbox, credentials } = cluster.plane;
  const kubeconfig = cluster.plane.writeKubeconfig();
  // It serves metrics and health on every interface, and no flag changes that.
  return startConfined(sandbox, program, [`--kubeconfig=${kubeconfig}`, '--leader-elect=false'], {
    ports: [Number(new URL(credentials.server).port)],
    env: { KUBECONFIG: kubeconfig, POD_NAMESPACE: 'default' },
  });
}
