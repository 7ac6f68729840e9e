import { installationSettings, type SettingFlags } from '../model/settings.ts';
import type { PlanRow } from '../plan/plan-row.ts';
import { planBetween } from '../plan/plan-upgrade.ts';
import { planInput, type PlanInput } from '../plan/printed-release.ts';
import { unlistedWorkloads } from '../plan/unlisted-workloads.ts';
import { kindsOf } from '../workloads/index.ts';
import type { WorkloadKind } from '../workloads/kind.ts';
import { readInput, type InputFile } from '../yaml/input.ts';
import { contentStart, piecesOf } from '../yaml/pieces.ts';
import { readStream, type Stream } from '../yaml/stream.ts';
import type { ConnectOptions } from './connect.ts';
import { printData, type OutputOptions } from './output.ts';
import { planTable } from './plan-table.ts';
import { warn } from './terminal.ts';

export interface PlanOptions extends SettingFlags, ConnectOptions, OutputOptions {
  exitCode?: boolean;
}

export async function plan(first: string, second: string | undefined, options: PlanOptions): Promise<void> {
  if (first === '-' && second === '-') throw new Error('only one of OLD and NEW can be standard input');
  // A flag that cannot be read is reported before standard input is waited for.
  installationSettings(options);
  const older = second === undefined ? undefined : await readSide(first, !options.exitCode);
  const newer = await readSide(second ?? first);

  const { rows, notes } = await (older ? compareFiles(older, newer, options) : askCluster(newer, options));
  for (const note of notes) warn(note);
  const spansNamespaces = new Set(rows.map(({ namespace }) => namespace)).size > 1;
  const data = rows.map((row) => jsonRow(row, spansNamespaces));
  if (options.output === 'text') console.log(planTable(rows, spansNamespaces));
  else printData(data, options.output);
  if (options.exitCode && rows.some(({ rolls }) => rolls)) process.exitCode = 1;
  else if (options.exitCode && rows.some(({ mayRoll }) => mayRoll))
    warn('the status is 0, but some workloads may restart if this upgrade also changes a value');
}

async function readSide(path: string, mayBeEmpty = false): Promise<PlanInput> {
  const side = planInput(await readInput([path], () => process.stdin));
  if (side.files.flatMap(piecesOf).some((piece) => contentStart(piece) >= 0)) return side;
  // More likely a Helm command that failed in a pipe than a release of nothing, and a gate must not pass it.
  const problem = `${path === '-' ? 'stdin' : path}: there is no manifest in it`;
  if (!mayBeEmpty) throw new Error(problem);
  warn(`${problem}, so every workload counts as new`);
  return side;
}

interface Plan {
  rows: PlanRow[];
  notes: string[];
}

function readNewer(files: InputFile[], kinds: WorkloadKind[]): Stream {
  const stream = readStream(files, kinds);
  return { ...stream, warnings: [...stream.warnings, ...unlistedWorkloads(stream, kinds)] };
}

async function compareFiles(older: PlanInput, newer: PlanInput, options: PlanOptions): Promise<Plan> {
  // A CronJob that asks to run is taken to be allowed to.
  const installation = installationSettings({ ...options, runCronJobs: true, reloadPods: true });
  const kinds = kindsOf(installation);
  const [before, after] = [readStream(older.files, kinds), readNewer(newer.files, kinds)];
  const rows = await planBetween(before, after, {
    ...options,
    installation,
    inputs: [older.inputs, newer.inputs],
  });
  return { rows, notes: [...before.warnings, ...after.warnings] };
}

/** Loaded only here, so that a plan between two files never waits for the Kubernetes client. */
async function askCluster({ files, inputs }: PlanInput, options: PlanOptions): Promise<Plan> {
  // The files are read again once the installation's kinds are known. Their faults need no cluster to be found.
  readStream(files);
  const [{ planAgainstCluster }, { connect }] = await Promise.all([
    import('../plan/plan-cluster.ts'),
    import('./connect.ts'),
  ]);
  const namespace = options.namespace ?? (inputs?.namespace || undefined);
  return planAgainstCluster(
    (kinds) => readNewer(files, kinds),
    connect({ ...options, namespace }),
    options,
    inputs,
  );
}

function jsonRow(row: PlanRow, withNamespace: boolean): object {
  return {
    ...row,
    title: undefined,
    namespace: withNamespace ? row.namespace : undefined,
    reasons: row.reasons.map(({ text }) => text),
  };
}
