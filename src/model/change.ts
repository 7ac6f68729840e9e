// Config that has changed and has not reached a workload's pods, with all that the gates weigh about it.

/** `person` is kubectl. */
export type Writer = 'person' | 'deployer' | 'program';

/** What happened to one source. Of a change that is only known by hearsay, there is just the id. */
export interface Change {
  id: string;
  /** Of what the source holds now. */
  digest?: string | null;
  /** The second in which it was made, where Kubernetes' record can be relied on. */
  at?: number;
  /** The same as the controller first saw it, and never in its future. */
  seenAt?: number;
  /** Undefined where that is not clear. */
  writer?: Writer;
  /** The source holds secret values. */
  secret?: boolean;
  /** A value in a Secret has changed that is no part of a certificate. */
  password?: boolean;
  /** Where it replaces a certificate: when the one that the pods hold expires. */
  expires?: number;
  /** An annotation of Reloader's or Wave's asks for a restart on it. */
  requested?: boolean;
  /** The source is a hook, so it is written before the migration. */
  hook?: boolean;
}

export interface Due {
  /** Names the config that the pods would get. An approval and a delivery each hold for one name. */
  config: string;
  changes: Change[];
  /** When the first of them was made. */
  since: number;
  approved?: boolean;
  /** It would bring back the config that an undo has left. */
  undone?: boolean;
  /** The pods stay, and are told to reload. */
  reloads?: boolean;
}

export function idsOf({ changes }: Pick<Due, 'changes'>): string[] {
  return changes.map(({ id }) => id);
}
