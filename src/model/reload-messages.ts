// Why a reload has stopped. None of it is the program's own output, which may quote a Secret.
import { PREFIX } from './names.ts';
import type { KubeObject } from './objects.ts';
import type { ReloadFailure } from './pod-reload.ts';

export const NO_CALL = `${PREFIX}reload no longer names a call`;
export const NO_PROGRESS = 'no pod has been reloaded for over ten minutes';

/** With no failure, the call itself went well. */
export function whyFailed({ metadata: { name } }: KubeObject, failure: ReloadFailure | undefined): string {
  if (!failure) return `pod/${name} is not Ready after its reload`;
  const clauses: Record<ReloadFailure['kind'], string> = {
    status: `the POST got the status ${failure.code}`,
    exit: `the command ended with ${failure.code}`,
    'no-answer': 'the call got no answer',
    'not-run': 'the command could not be started',
    output: 'the command printed too much',
    'host-network': 'http: is not allowed with hostNetwork',
    'old-files': 'the kubelet has not refreshed the files',
  };
  return `in pod/${name}, ${clauses[failure.kind]}`;
}
