// `npm run bench`: measures on a real control plane and prints one table. docs/performance.md has the method.
import { availableParallelism, cpus } from 'node:os';
import Table from 'cli-table3';
import { Command, Option } from 'commander';
import { progress, type Row } from './figures.ts';
import { PARTS } from './parts.ts';
import { soak } from './soak.ts';
import { onCluster } from './stage.ts';
import { replay, twinSoak } from './twin.ts';

const options = new Command('npm run bench --')
  .addOption(
    new Option('--only <parts...>', 'run just these').choices([...Object.keys(PARTS), 'edits', 'twin']),
  )
  .addOption(
    new Option('--soak [minutes]', 'in place of the benchmark, run edits and then twin, each for this long')
      .preset('10')
      .argParser(Number),
  )
  .addOption(new Option('--seed <number>', "the soak's first twin history").default(0).argParser(Number))
  .option('--replay <files...>', 'in place of the benchmark, play histories that the twin test printed')
  .parse()
  .opts<{ only?: string[]; soak?: number; seed: number; replay?: string[] }>();

const { soak: minutes, only, seed, replay: files } = options;
const offered: Record<string, () => Promise<Row[]>> = files
  ? { twin: () => replay(files) }
  : minutes
    ? {
        edits: () => onCluster((cluster, evenkeel) => soak(cluster, evenkeel, minutes)),
        twin: () => twinSoak(minutes, seed),
      }
    : PARTS;
const misplaced = only?.find((name) => !(name in offered));
if (misplaced) {
  console.error(`${misplaced} is no part of this run. Its parts are: ${Object.keys(offered).join(', ')}`);
  process.exit(2);
}
const parts = Object.fromEntries(Object.entries(offered).filter(([name]) => only?.includes(name) ?? true));

const table = new Table({
  head: ['Measure', 'Evenkeel', 'Beside', 'Ratio', 'Target', 'Met'],
  style: { head: [], border: [], compact: true },
});
for (const [name, part] of Object.entries(parts)) {
  progress(name);
  const rows = await part().catch((error: unknown): Row[] => {
    console.error(error);
    return [{ measure: name, evenkeel: 'failed', met: false }];
  });
  for (const { measure, evenkeel, beside, ratio, target, met } of rows) {
    table.push([
      measure,
      evenkeel,
      beside,
      ratio && `${ratio.toFixed(2)}x`,
      target,
      met === undefined ? '' : met ? 'yes' : 'NO',
    ]);
    if (met === false) process.exitCode = 1;
  }
}
console.log(table.toString());
console.log(
  `${availableParallelism()} cores of ${cpus()[0]?.model}, Node ${process.versions.node}. Unless a row says otherwise, the nodes are simulated.`,
);
