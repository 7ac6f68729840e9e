// How soon a program serves a changed file, on a real node: through a reload, the kubelet alone, or a restart.
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { whatIsLacking } from '../test/node/support/machine.ts';
import { Sandbox } from '../test/support/sandbox.ts';
import { projectRoot } from '../test/support/tools.ts';
import { median, seconds, type Row } from './figures.ts';

/** The last two are the kubelet's: for an edit early in its period, and for edits that are spread over it. */
export type ReloadTimes = Record<'reload' | 'restart' | 'early' | 'spread', number[]>;

const MEASURE = 'real node: from an edit until nginx serves it';

export async function reload(): Promise<Row[]> {
  const lacking = whatIsLacking();
  if (lacking) return [{ measure: MEASURE, evenkeel: `skipped: needs ${lacking}` }];
  const sandbox = new Sandbox();
  try {
    const file = sandbox.newPath('times');
    const tools = execFileSync('bash', [join(projectRoot, 'scripts/install-tools.sh'), 'node'], {
      encoding: 'utf8',
    });
    execFileSync(process.execPath, ['test/node/main.ts', '--script', 'bench/reload-on-node.ts', file], {
      cwd: projectRoot,
      env: { ...process.env, PATH: [tools.trim(), process.env.PATH].join(delimiter) },
      stdio: ['ignore', process.stderr, process.stderr],
    });
    return rowsOf(JSON.parse(readFileSync(file, 'utf8')) as ReloadTimes);
  } finally {
    await sandbox.dispose();
  }
}

function rowsOf(times: ReloadTimes): Row[] {
  const own = median(times.reload);
  const row = (measure: string, others: number[], what: string): Row & { ratio: number } => ({
    measure,
    evenkeel: seconds(own),
    beside: `${seconds(median(others))}, ${what}`,
    ratio: own / median(others),
  });
  const first = row(MEASURE, times.early, 'the kubelet, in a new pod');
  return [
    { ...first, target: 'at most 1/15', met: first.ratio <= 1 / 15 },
    row('the same', times.spread, 'the kubelet, at any moment'),
    row('the same', times.restart, 'a restart'),
  ];
}
