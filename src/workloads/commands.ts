// The commands that messages suggest. Each has to work as it is printed.
import { withValue } from '../model/edits.ts';
import type { WorkloadKind } from './kind.ts';

/** Gives the workload's pods today's config, past every gate. */
export function restartCommand(workload: { kind: WorkloadKind; title: string; namespace: string }): string {
  const { kind, title, namespace } = workload;
  return `kubectl ${kind.restartArguments?.(title) ?? `rollout restart ${title}`} -n ${namespace}`;
}

/** Writes the time of the command to this path. */
export function patchArguments(title: string, path: string[]): string {
  return `patch ${title} --type merge -p '${JSON.stringify(withValue({}, path, "'$(date -u +%FT%TZ)'"))}'`;
}
