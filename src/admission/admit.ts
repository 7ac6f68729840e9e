// One review in, one response out. Whatever goes wrong, the object is admitted.
import { evaluate, evaluatePod } from '../engine/evaluate.ts';
import type { Request } from '../engine/request.ts';
import type { Decision } from '../model/decision.ts';
import { keyWithId, type DigestKey } from '../model/digest.ts';
import type { Edit } from '../model/edits.ts';
import { errandOf, type Errand } from '../model/errands.ts';
import type { FactReader } from '../model/facts.ts';
import { ACKNOWLEDGED, STATE } from '../model/names.ts';
import type { KubeObject, Pod, Strings, Workload } from '../model/objects.ts';
import type { ReasonCode } from '../model/reasons.ts';
import type { Settings } from '../model/settings.ts';
import { readState } from '../model/state.ts';
import { failureOf, type Log } from '../telemetry/log.ts';
import type { AdmissionOutcome, Metrics } from '../telemetry/metrics.ts';
import { kindIn, WORKLOAD_KINDS } from '../workloads/index.ts';
import type { WorkloadKind } from '../workloads/kind.ts';
import { MAX_WAITING } from './limits.ts';
import { answerNamespace, isNamespaceWrite } from './namespace-warnings.ts';
import { patchOf, type ReviewRequest, type ReviewResponse } from './review.ts';
import { editsWithoutDecision } from './undecided.ts';
import { warningsOf } from './warnings.ts';

export interface AdmitterOptions {
  reader: FactReader;
  /** The built-in ones, unless given. */
  kinds?: WorkloadKind[];
  installation: Settings;
  /** Undefined until the key has been read. */
  key: () => DigestKey | undefined;
  /** Reads the key's Secret at once. */
  refreshKey?: () => Promise<unknown>;
  homeAnnotations?: () => Strings;
  /** The user name of Evenkeel's own account. Undefined until it has been looked up. */
  account?: () => string | undefined;
  /** Points a pod at its revision's copies of its config, where the installation allows that. */
  pin?: (pod: Pod, write: { namespace: string; dryRun: boolean }) => Promise<Decision<Pod> | undefined>;
  deadlineMs: number;
  capacity?: typeof MAX_WAITING;
  log: Log;
  metrics: Pick<Metrics, 'admitted' | 'rolloutsAvoided' | 'audited'>;
}

export type Admit = (request: ReviewRequest, bytes: number) => Promise<ReviewResponse>;

type Result =
  { decision: Decision<Workload | Pod> } | { outcome: AdmissionOutcome; error: string; at?: string };

const MAX_LOGGED_REASONS = 20;
const AUDITED: Partial<Record<ReasonCode, string>> = {
  'pull-skipped': 'skip-pull',
  'job-skipped': 'skip-job',
};

export function admitter(options: AdmitterOptions): Admit {
  const {
    reader,
    kinds = WORKLOAD_KINDS,
    installation,
    deadlineMs,
    capacity = MAX_WAITING,
    log,
    metrics,
  } = options;
  const load = { reviews: 0, bytes: 0 };

  function errandIn({ options: sent, userInfo, dryRun }: ReviewRequest): Errand | undefined {
    const isOurs = userInfo?.username !== undefined && userInfo.username === options.account?.();
    return errandOf(sent?.fieldManager, { isOurs, dryRun: dryRun === true });
  }

  /** Another replica may have seen a new key first. Taking its state for one under a lost key would lose a change. */
  async function keyFor({ oldObject }: ReviewRequest): Promise<DigestKey | undefined> {
    const key = options.key();
    const text = (oldObject as Partial<KubeObject> | undefined)?.metadata?.annotations?.[STATE];
    if (!key || text === undefined || text.includes(`"key":"${key.id}"`)) return key;
    const id = readState(oldObject as KubeObject).state.key;
    if (id !== undefined && !keyWithId(key, id)) await options.refreshKey?.();
    return options.key();
  }

  function requestOf(review: ReviewRequest, key: DigestKey | undefined): Request<Workload | Pod> {
    if (!key) throw new Error('the digest key is not loaded yet');
    const { group = '', kind } = review.kind;
    return {
      kind: kindIn(group, kind, kinds),
      fieldManager: review.options?.fieldManager,
      ...(errandIn(review) ?? { caller: 'write' }),
      user: review.userInfo?.username,
      kinds,
      homeAnnotations: options.homeAnnotations?.(),
      namespace: review.namespace,
      object: { ...review.object, kind },
      oldObject: review.operation === 'UPDATE' ? { ...review.oldObject, kind } : undefined,
      installation,
      key,
      now: Date.now(),
    } as Request<Workload | Pod>;
  }

  async function decideOn(review: ReviewRequest): Promise<Decision<Workload | Pod>> {
    const request = requestOf(review, await keyFor(review));
    if (review.kind.kind !== 'Pod') return evaluate(request as Request, reader);
    const decision = await evaluatePod(request as Request<Pod>, reader);
    const write = { namespace: request.namespace, dryRun: review.dryRun === true };
    return (decision.rejection ? undefined : await options.pin?.(decision.object, write)) ?? decision;
  }

  function keptWithoutDecision(review: ReviewRequest): Edit[] {
    try {
      return review.oldObject ? editsWithoutDecision(requestOf(review, options.key()) as Request) : [];
    } catch {
      // What kept it from being decided may be the object's own shape, and that has been logged.
      return [];
    }
  }

  function resultOf(review: ReviewRequest, bytes: number): Promise<Result> | Result {
    if (load.reviews >= capacity.reviews || load.bytes + bytes > capacity.bytes) {
      return { outcome: 'overloaded', error: 'too many reviews are under way' };
    }
    load.reviews += 1;
    load.bytes += bytes;
    return new Promise((resolve) => {
      const late: Result = {
        outcome: 'timeout',
        error: `the API server did not answer in ${deadlineMs / 1000}s`,
      };
      const deadline = setTimeout(resolve, deadlineMs, late);
      // A review that missed its deadline counts until its reads end, so that they cannot pile up.
      const end = (result: Result): void => {
        clearTimeout(deadline);
        load.reviews -= 1;
        load.bytes -= bytes;
        resolve(result);
      };
      decideOn(review).then(
        (decision) => end({ decision }),
        (error: unknown) => end({ outcome: 'error', ...failureOf(error) }),
      );
    });
  }

  return async (review, bytes) => {
    const { uid, operation, namespace, name, dryRun } = review;
    if (isNamespaceWrite(review)) return answerNamespace(review);
    if (!concernsUs(review, kinds)) return { uid, allowed: true };
    const started = performance.now();
    const result = await resultOf(review, bytes);
    const kind = kindIn(review.kind.group ?? '', review.kind.kind, kinds)?.id ?? review.kind.kind;
    const line = { uid, operation, kind, namespace, name, dryRun: dryRun || undefined };
    const ms = Math.round((performance.now() - started) * 10) / 10;

    if ('error' in result) {
      metrics.admitted(kind, result.outcome, ms);
      log.warn({ ...line, ...result, ms }, 'admitted unchanged');
      const kept = keptWithoutDecision(review);
      const fate =
        kept.length > 0
          ? 'is admitted with the stamp and the held values that it had, but was not checked for changed config'
          : 'is admitted unchanged, as it would be without Evenkeel';
      const warnings = warningsOf([`${kind.toLowerCase()}/${name} ${fate}: ${result.error}`]);
      return { uid, allowed: true, ...patchOf(kept), warnings };
    }
    const { edits, rejection, reasons, rolls } = result.decision;
    const outcome = rejection ? 'rejected' : edits.length > 0 ? 'patched' : 'unchanged';
    metrics.admitted(kind, outcome, ms);
    if (!dryRun && reasons.some(({ code, acts }) => code === 'noise-held' && acts))
      metrics.rolloutsAvoided.inc();
    // Restarts and held bumps are the controller's to count, since only it knows what the pods started with.
    for (const { code, acts } of dryRun || operation !== 'CREATE' ? [] : reasons)
      if (!acts && AUDITED[code]) metrics.audited.inc({ action: AUDITED[code] });
    const texts = reasons.slice(0, MAX_LOGGED_REASONS).map(({ text }) => text);
    log.info({ ...line, outcome, rolls, reasons: texts, ms }, 'decided');

    if (rejection) return { uid, allowed: false, status: { code: 403, message: rejection } };
    // A webhook that failed open also makes for a 200. This goes first, where no limit can drop it.
    const first = errandIn(review) ? [ACKNOWLEDGED] : [];
    const warnings = warningsOf(
      reasons.filter(({ warn }) => warn).map(({ text }) => text),
      first,
    );
    return { uid, allowed: true, ...patchOf(edits), warnings: warnings.length > 0 ? warnings : undefined };
  };
}

function concernsUs(
  { kind: { group = '', kind }, operation, subResource, namespace }: ReviewRequest,
  kinds: WorkloadKind[],
): boolean {
  if (subResource || !namespace) return false;
  if (kind === 'Pod') return group === '' && operation === 'CREATE';
  const isWrite = operation === 'CREATE' || operation === 'UPDATE';
  return isWrite && kindIn(group, kind, kinds) !== undefined;
}
