// A history is plain data that follows from its seed. Any step can be taken out, and the rest still plays.
import { createHash } from 'node:crypto';
import {
  POD_FAULTS,
  VALUE_NAMES,
  WORKLOAD_NAMES,
  type PodFault,
  type Shape,
  type ValueName,
  type WorkloadName,
} from './release.ts';

export const HELM = ['helm3', 'helm4'] as const;
const DEPLOYERS = [...HELM, 'argo-cd', ...HELM, 'argo-cd-server-side'] as const;
export type DeployerName = (typeof DEPLOYERS)[number];

export interface Upgrade {
  do: 'upgrade';
  bump?: boolean;
  /** Each gets a value that it never had. */
  change?: ValueName[];
  /** This value is bad, for this upgrade alone. */
  breaks?: 'image' | 'greeting' | 'schema';
  /** What that does to a pod: `never-ready` unless given. */
  pods?: PodFault;
  /** `orphan` first deletes the StatefulSet db and leaves its pods. */
  how?: 'wait' | 'atomic' | 'force' | 'orphan';
}

/** The sources that people edit by hand, and those of their consumers that may then wait for approval. */
const MAY_ASK = {
  app: ['cache'],
  flags: ['worker'],
  tls: ['cache'],
  login: ['db', 'db', 'cache', 'worker'],
} as const;
type Edited = keyof typeof MAY_ASK;

export type Action =
  | Upgrade
  | { do: 'rollback' | 'reinstall' | 'label' | 'nothing' }
  | { do: 'edit'; source: Edited; to: 'new' | 'bad' | 'last-good'; pods?: PodFault }
  | { do: 'approve' | 'dismiss'; workload: WorkloadName }
  | { do: 'scale'; workload: 'web' | 'cache'; replicas: number }
  | { do: 'restart' | 'evict'; workload: WorkloadName };

/** Under `unreachable` the replicas run on, and under `down` they do not. Both last for the whole step. */
export type Fault = 'unreachable' | 'down' | 'failover' | 'new-key';
export type Step = Action & { fault?: Fault };

export interface History {
  seed: number;
  deployer: DeployerName;
  maxRollouts: number;
  prePull: boolean;
  shape?: Shape;
  /** With `approval: never` and `soak: 0`. The other gates then show, which a canary would hide. */
  unguarded?: boolean;
  pin?: 'configmaps' | 'all';
  /** The release is running before its namespace opts in. */
  optInLater?: boolean;
  /** How long a pod takes to turn Ready. */
  podSeconds?: number;
  steps: Step[];
}

/** A fault hits the whole cluster. So that seeds can play side by side, each run of this many shares its faults. */
export const BATCH = 4;

export const isOutage = (fault: Fault | undefined): boolean => fault === 'unreachable' || fault === 'down';

class Dice {
  readonly #seed: string;
  #rolls = 0;

  constructor(seed: string) {
    this.#seed = seed;
  }

  pick<const T>(choices: readonly T[]): T {
    const roll = createHash('sha256').update(`${this.#seed} ${this.#rolls++}`).digest().readUInt32BE();
    return choices[roll % choices.length]!;
  }

  oneIn(count: number): boolean {
    return this.pick([...Array(count).keys()]) === 0;
  }
}

/** Every kind of fault comes once before any comes again. */
function faultsOf(batch: number, length: number): (Fault | undefined)[] {
  const dice = new Dice(`faults ${batch}`);
  const faults: (Fault | undefined)[] = [];
  let left: Fault[] = [];
  while (faults.length < length) {
    if (left.length === 0) left = ['unreachable', 'down', 'failover', 'new-key'];
    const fault = dice.pick(left);
    left = left.filter((other) => other !== fault);
    faults.push(...dice.pick([[undefined], [undefined, undefined]]), fault);
    if (isOutage(fault) && dice.oneIn(3)) faults.push(fault);
  }
  return faults.slice(0, length);
}

function anyAction(dice: Dice, inOutage: boolean): Action {
  const change = (): ValueName[] => VALUE_NAMES.filter(() => dice.oneIn(3));
  const bump = (): Action => ({ do: 'upgrade', bump: true, how: dice.pick([undefined, 'wait']) });
  const upgrade = (): Action => ({
    do: 'upgrade',
    bump: dice.oneIn(2),
    change: change(),
    how: dice.pick([undefined, 'wait', 'atomic']),
  });
  const broken = (): Action => ({
    do: 'upgrade',
    bump: dice.oneIn(2),
    change: change(),
    breaks: dice.pick(['image', 'image', 'greeting', 'schema']),
    // Whether `--wait` notices a late crash is a race, after which the twins could not be compared.
    pods: dice.pick(['never-ready', 'crashing']),
    how: dice.pick([undefined, 'wait', 'atomic', 'atomic']),
  });
  // With the webhook away, nothing can put back the stamp that a replace or a new object lacks, and the pods
  // restart. So an outage has no `orphan`, and its `force` has new config for every workload.
  const replacing = (): Action =>
    inOutage
      ? { do: 'upgrade', change: ['greeting', 'password', 'schema'], how: 'force' }
      : { do: 'upgrade', change: dice.pick([[], change()]), how: dice.pick(['force', 'orphan']) };
  const edit = (): Action => {
    const source = dice.pick(['app', 'flags', 'tls', 'login']);
    const to = dice.pick(['new', 'new', 'bad', 'bad', 'last-good']);
    return { do: 'edit', source, to, pods: to === 'bad' ? dice.pick(POD_FAULTS) : undefined };
  };
  const rollback = (): Action => ({ do: 'rollback' });
  const rare = (): Action =>
    dice.pick<Action>([replacing(), replacing(), { do: 'reinstall' }, { do: 'label' }]);
  const byHand = (): Action =>
    dice.oneIn(3)
      ? { do: 'scale', workload: dice.pick(['web', 'cache']), replicas: dice.pick([1, 2, 3]) }
      : { do: dice.pick(['restart', 'evict']), workload: dice.pick(WORKLOAD_NAMES) };
  const often = [bump, upgrade, broken, edit, edit, byHand];
  return dice.pick([...often, ...often, rollback, rare])();
}

/** What people do next when something is broken. They do not always do it at once. */
function repairOf(action: Action, dice: Dice): Action | undefined {
  if (action.do === 'edit' && action.to === 'bad')
    return { do: 'edit', source: action.source, to: dice.pick(['new', 'last-good']) };
  if (action.do !== 'upgrade' || !action.breaks || action.how === 'atomic') return undefined;
  return dice.pick<Action>([{ do: 'rollback' }, { do: 'upgrade', how: 'wait' }]);
}

/** What people do when they are asked. They do not always answer. */
function answerTo(action: Action, dice: Dice): Action | undefined {
  const rotates = action.do === 'upgrade' && action.change?.includes('password');
  const source = action.do === 'edit' ? action.source : rotates && 'login';
  if (!source) return undefined;
  return {
    do: dice.pick(['approve', 'approve', 'dismiss']),
    workload: dice.pick<WorkloadName>(MAY_ASK[source]),
  };
}

export function historyOf(
  seed: number,
  length: number,
  deployers: readonly DeployerName[] = DEPLOYERS,
): History {
  const dice = new Dice(`steps ${seed}`);
  const deployer = deployers[seed % deployers.length]!;
  const unguarded = seed % 3 === 0;
  const repairs: Action[] = [];
  let answer: Action | undefined;
  const steps = faultsOf(Math.floor(seed / BATCH), length).map((fault): Step => {
    // An answer goes through the webhook.
    const answers = !unguarded && !isOutage(fault) && !dice.oneIn(4);
    const action =
      (answers ? answer : undefined) ??
      (dice.oneIn(2) ? repairs.shift() : undefined) ??
      anyAction(dice, isOutage(fault));
    answer = answerTo(action, dice);
    const repair = repairOf(action, dice);
    // While something is broken, changes wait, and a write to their workloads must not deliver them.
    if (repair && dice.oneIn(2)) repairs.push({ do: 'label' });
    if (repair) repairs.push(repair);
    // Argo CD stores no values, so a checksum that the user passes in looks like the chart's own whenever the
    // chart's version changes with it.
    if (action.do === 'upgrade' && deployer.startsWith('argo-cd'))
      action.change = action.change?.filter((name) => name !== 'nonce');
    return { ...action, fault };
  });
  // The revisions of a StatefulSet from before the opt-in hold no state. A replace that no replica sees leaves
  // nothing to compare with, and its pods are only reported as possibly stale.
  const losesState = steps.some(
    (step) => step.do === 'upgrade' && step.how === 'force' && step.fault === 'down',
  );
  const [maxRollouts, prePull, optInLater] = [dice.pick([1, 5]), dice.oneIn(3), dice.oneIn(3) && !losesState];
  const shape = { recreate: dice.oneIn(2), claims: dice.oneIn(2), ordered: dice.oneIn(2) };
  const pin = ([undefined, undefined, 'configmaps', undefined, 'all'] as const)[seed % 5];
  return { seed, deployer, maxRollouts, prePull, shape, unguarded, pin, optInLater, steps };
}

export function batchOf(batch: number, length: number, deployers?: readonly DeployerName[]): History[] {
  return Array.from({ length: BATCH }, (_, index) => historyOf(batch * BATCH + index, length, deployers));
}

/** JSON with a line for each step. */
export function printHistory({ steps, ...rest }: History): string {
  const lines = steps.map((step) => `  ${JSON.stringify(step)}`).join(',\n');
  return `${JSON.stringify(rest).slice(0, -1)},"steps":[\n${lines}\n]}`;
}
