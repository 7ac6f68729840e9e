import { kindNamed, WORKLOAD_KINDS } from '../workloads/index.ts';
import type { WorkloadKind } from '../workloads/kind.ts';

/** `KIND/NAME`, in any of kubectl's spellings: `deploy/web`, `deployments/web`, `deployment.apps/web`. */
export function parseTarget(text: string, kinds = WORKLOAD_KINDS): { kind: WorkloadKind; name: string } {
  const [, spelled = '', name] = /^([^/]+)\/([^/]+)$/.exec(text) ?? [];
  const kind = kindNamed(spelled, kinds);
  if (kind && name) return { kind, name };
  throw notATarget(text, kinds);
}

export function notATarget(text: string, kinds: WorkloadKind[]): Error {
  const forms = kinds.map(({ id }) => `${id.toLowerCase()}/NAME`);
  return new Error(`cannot read "${text}": use ${forms.slice(0, -1).join(', ')} or ${forms.at(-1)}`);
}

/** kubectl's two ways to name objects, `deploy/web sts/db` and `deploy web api`, both in the first form. */
export function targetsIn(words: string[]): string[] {
  const [kind = '', ...names] = words;
  if (names.length === 0 || words.every((word) => word.includes('/'))) return words;
  if (words.some((word) => word.includes('/')))
    throw new Error(`cannot read "${words.join(' ')}": use either KIND/NAME for each, or KIND NAME...`);
  return names.map((name) => `${kind}/${name}`);
}

export function oneTarget(words: string[]): string {
  const [target = '', ...others] = targetsIn(words);
  if (others.length > 0) throw new Error(`name one object, and not ${others.length + 1}`);
  return target;
}
