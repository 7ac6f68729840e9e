import { setTimeout as sleep } from 'node:timers/promises';
import type { Assessed } from '../inspect/status/status.ts';
import { verdictOn, type Verdict } from '../inspect/status/verdict.ts';
import { duration } from '../model/setting-values.ts';
import { printDuration } from '../model/time.ts';
import { select, type ScopeOptions, type Selection } from './selection.ts';
import { printable, tell, warn } from './terminal.ts';

export interface WaitOptions extends ScopeOptions {
  timeout: string;
}

const POLL_MS = 1000;
/** The controller has acted on an edit by then, so what it has published is no longer from before that edit. */
const CONFIRM_MS = 3000;

export async function wait(targets: string[], options: WaitOptions): Promise<void> {
  const timeoutMs = duration.parse(options.timeout);
  if (timeoutMs === undefined)
    throw new Error(`cannot read --timeout ${options.timeout}: use a duration such as 90s or 10m`);
  const selection = await select(targets, options);
  const start = performance.now();
  for (let round = 0; ; round++) {
    const elapsed = performance.now() - start;
    const { all, chosen, warnings } = await selection.assess();
    // A mistyped selector must not pass for a healthy release.
    if (round === 0 && selection.isNarrowed && chosen.length === 0)
      throw new Error(`no workload in ${selection.where} matches`);
    if (round === 0) [...warnings, ...leftOut(chosen, selection)].forEach(warn);
    const awaited = chosen.filter(({ assessment }) => assessment.state !== 'ignored');
    const verdicts = awaited.map((workload) => verdictOn(workload, all));
    const [failed, pending] = [causesOf(verdicts, 'failed'), causesOf(verdicts, 'pending')];
    const isLate = performance.now() - start >= timeoutMs;
    const isSure = (workload: Assessed): boolean =>
      workload.compared !== undefined || workload.facts.follows.length === 0;
    const mayEnd = isLate || elapsed >= CONFIRM_MS || (failed.length === 0 && awaited.every(isSure));
    const done = verdicts.filter(({ outcome }) => outcome === 'done').length;
    const count = `${done} of ${awaited.length} workloads ${awaited.length === 1 ? 'has' : 'have'} today's config and ${awaited.length === 1 ? 'is' : 'are'} healthy`;

    if (isLate || (mayEnd && (failed.length > 0 || pending.length === 0))) {
      showProgress('');
      if (done === awaited.length) return console.log(`${count}.`);
      const causes = failed.length > 0 ? failed : pending;
      for (const { message, about } of causes)
        tell(`${options.allNamespaces ? `[${about.facts.namespace}] ` : ''}${message}`);
      tell(failed.length > 0 ? count : `gave up after ${printDuration(timeoutMs)}: ${count}`);
      process.exitCode = 1;
      return;
    }
    const { facts, assessment } = (pending[0] ?? failed[0])?.about ?? {};
    showProgress(
      facts
        ? `${done}/${awaited.length} done, ${facts.title} is ${assessment?.state}${assessment?.reason ? ` (${assessment.reason})` : ''}`
        : count,
    );
    await sleep(Math.min(POLL_MS, timeoutMs - elapsed));
  }
}

/** Several workloads may wait for the same one. */
function causesOf(verdicts: Verdict[], outcome: Verdict['outcome']): NonNullable<Verdict['cause']>[] {
  const causes = verdicts.flatMap((verdict) => (verdict.outcome === outcome ? (verdict.cause ?? []) : []));
  return [...new Map(causes.map((cause) => [cause.about, cause])).values()];
}

/** Nothing records what the pods of an ignored workload hold, so one that was asked for by name is an error. */
function leftOut(chosen: Assessed[], { titles, sources }: Selection): string[] {
  const ignored = chosen.filter(({ assessment }) => assessment.state === 'ignored');
  const named = ignored.find(({ facts }) => titles.includes(facts.title));
  if (named) throw new Error(`cannot tell what the pods hold: ${named.assessment.message}`);
  return sources.length > 0
    ? ignored.map(({ assessment }) => `${assessment.message}, so it is not waited for`)
    : [];
}

/** One line that is written over, on a terminal only. */
function showProgress(text: string): void {
  const { stderr } = process;
  if (!stderr.isTTY) return;
  stderr.cursorTo(0);
  stderr.write(printable(text).slice(0, stderr.columns - 1));
  stderr.clearLine(1);
}
