import { tolerate, type StartedPod, type TestNamespace } from '../support/index.ts';

/** For a namespace's `behave`: the containers start at once, and the pod turns Ready after this long. */
export function readyAfter(ms: number, { api }: TestNamespace, { name, pod }: StartedPod): 'never-ready' {
  const lastTransitionTime = new Date(Date.now() + ms);
  const status = { conditions: [{ type: 'Ready', status: 'True', lastTransitionTime }] };
  setTimeout(
    () => void api.patchStatus('Pod', name, status, pod.metadata!.uid).catch(tolerate(404, 409, 422)),
    ms,
  );
  return 'never-ready';
}
