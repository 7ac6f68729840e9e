// What an empty PATCH asks of the webhook. That travels in the name of its field manager, which Kubernetes passes
// to the webhook and does not store. So a PATCH that gets past the webhook leaves nothing behind to act later.
import { FIELD_MANAGER } from './names.ts';

export type Errand =
  /** Delivers changed config, but only the config of this name. `fix` says that it may mend the last rollout. */
  | { caller: 'controller'; config?: string; fix?: boolean }
  /** Takes back the restart that made this stamp, and delivers nothing. */
  | { caller: 'controller'; config: ''; undo: string }
  /** Only brings the state up to date, and never restarts a pod. */
  | { caller: 'adoption'; consent?: 'approve' | 'dismiss' }
  /** A dry run that reads nothing. It shows what other webhooks would do to the pod template in an adoption. */
  | { caller: 'adoption'; trial: true };

const UNDO = `${FIELD_MANAGER}-undo`;

export const TRIAL: Errand = { caller: 'adoption', trial: true };

export function managerFor(errand: Errand): string {
  if ('trial' in errand) return `${FIELD_MANAGER}-trial`;
  if ('undo' in errand) return `${UNDO}:${errand.undo}`;
  if (errand.caller === 'adoption') return `${FIELD_MANAGER}-${errand.consent ?? 'adopt'}`;
  return [FIELD_MANAGER, errand.config, errand.fix && 'fix'].filter(Boolean).join(':');
}

/**
 * Undefined for an ordinary write. Whoever may patch a workload may approve or dismiss its change. All the rest
 * counts only from Evenkeel's own account, or in a dry run, which stores nothing.
 */
export function errandOf(manager = '', write: { isOurs: boolean; dryRun: boolean }): Errand | undefined {
  for (const consent of ['approve', 'dismiss'] as const)
    if (manager === managerFor({ caller: 'adoption', consent })) return { caller: 'adoption', consent };
  if (!write.isOurs && !write.dryRun) return undefined;
  if (manager === managerFor({ caller: 'adoption' })) return { caller: 'adoption' };
  if (write.dryRun && manager === managerFor(TRIAL)) return TRIAL;
  const [name, config, fix] = manager.split(':');
  if (name === UNDO && config) return { caller: 'controller', config: '', undo: config };
  if (name !== FIELD_MANAGER || (config === undefined && !write.dryRun)) return undefined;
  return { caller: 'controller', config, fix: fix === 'fix' };
}
