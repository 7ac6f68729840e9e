// Reviews a second that need no read, beside OPA giving the same patch. Each has one core, and the load another.
import { deepStrictEqual } from 'node:assert';
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { eventually, toolPath, type Cluster, type Installation } from '../test/support/index.ts';
import { cpuMsOf, interleaved, median, type Row } from './figures.ts';
import { load, type Target } from './load.ts';
import { loopbackTls } from './loopback-tls.ts';
import { reviewOfAJob, webhookOf } from './reviews.ts';

const TARGET = 1.5;
const REVIEW_BYTES = 5000;

export async function throughput(cluster: Cluster, evenkeel: Installation): Promise<Row[]> {
  const body = await reviewOfAJob(cluster, REVIEW_BYTES);
  const ours = await webhookOf(evenkeel);

  const allowed = coresOf(process.pid);
  const [serverCore = '', loadCore = serverCore] = allowed;
  const { pid: ourPid } = await evenkeel.leader();
  pin(ourPid, [serverCore]);

  const { ca, certFile, keyFile } = await loopbackTls(cluster);
  const theirs: Target = {
    host: '127.0.0.1',
    port: await cluster.plane.addresses.freePort(),
    servername: 'localhost',
    ca,
    path: '/',
  };
  const opa = cluster.plane.sandbox.start('taskset', [
    '--cpu-list',
    serverCore,
    toolPath('opa'),
    'run',
    '--server',
    '--skip-version-check',
    '--log-level=error',
    `--addr=${theirs.host}:${theirs.port}`,
    `--tls-cert-file=${certFile}`,
    `--tls-private-key-file=${keyFile}`,
    join(import.meta.dirname, 'ttl.rego'),
  ]);
  const patchFrom = async (target: Target): Promise<unknown> => {
    opa.assertRunning();
    const { last } = await load(target, body, { connections: 1, ms: 0 });
    return JSON.parse(atob((JSON.parse(last) as { response: { patch: string } }).response.patch));
  };
  deepStrictEqual(await patchFrom(ours), await eventually(() => patchFrom(theirs)));

  const round = (target: Target, pid: number) => async () => {
    const before = cpuMsOf(pid);
    const { perSecond, answers } = await load(target, body, { connections: 16, ms: 1500 });
    return { perSecond, cpuMs: (cpuMsOf(pid) - before) / answers };
  };
  // V8 goes on compiling for about ten seconds of load.
  pin(process.pid, [loadCore]);
  const runs = await interleaved(
    { ours: round(ours, ourPid), theirs: round(theirs, opa.pid) },
    { warmUp: 5, rounds: 7 },
  ).finally(() => pin(process.pid, allowed));
  await opa.end();
  const both = (figure: 'perSecond' | 'cpuMs'): [number, number] => [
    median(runs.ours.map((run) => run[figure])),
    median(runs.theirs.map((run) => run[figure])),
  ];
  const [[a, b], [ourCpu, theirCpu]] = [both('perSecond'), both('cpuMs')];
  return [
    {
      measure: 'Reviews a second, no reads, on one core',
      evenkeel: a.toFixed(0),
      beside: `${b.toFixed(0)}, OPA`,
      ratio: a / b,
      target: `at least ${TARGET}x`,
      met: a >= TARGET * b,
    },
    {
      measure: 'Processor time for each of them',
      evenkeel: `${ourCpu.toFixed(2)} ms`,
      beside: `${theirCpu.toFixed(2)} ms, OPA`,
      ratio: ourCpu / theirCpu,
    },
  ];
}

function coresOf(pid: number): string[] {
  const printed = execFileSync('taskset', ['--pid', String(pid)], { encoding: 'utf8' });
  const mask = BigInt(`0x${printed.trim().split(' ').at(-1)?.replaceAll(',', '')}`);
  return Array.from(mask.toString(2))
    .reverse()
    .flatMap((bit, core) => (bit === '1' ? [String(core)] : []));
}

/** With all its threads. */
function pin(pid: number, cores: string[]): void {
  execFileSync('taskset', ['--all-tasks', '--pid', '--cpu-list', cores.join(), String(pid)]);
}
