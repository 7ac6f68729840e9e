// The parts of the benchmark. Each can be run alone, with `--only`.
import { adoption } from './adoption.ts';
import { commands } from './commands.ts';
import type { Row } from './figures.ts';
import { helmUpgrade } from './helm-upgrade.ts';
import { inspect } from './inspect.ts';
import { largeCluster } from './large-cluster.ts';
import { largestChart, type Chart } from './largest-chart.ts';
import { objectSize } from './object-size.ts';
import { pin } from './pin.ts';
import { releaseSize } from './release-size.ts';
import { reload } from './reload.ts';
import { scale } from './scale.ts';
import { onCluster } from './stage.ts';
import { tenants } from './tenants.ts';
import { throughput } from './throughput.ts';
import { writeLatency } from './write-latency.ts';

async function onChart(name: string, measure: (chart: Chart) => Promise<Row[]>): Promise<Row[]> {
  const chart = largestChart();
  return chart ? measure(chart) : [{ measure: name, evenkeel: 'skipped: no corpus' }];
}

export const PARTS: Record<string, () => Promise<Row[]>> = {
  write: writeLatency,
  release: () => onCluster(releaseSize),
  throughput: () => onCluster(throughput),
  size: () => onCluster(objectSize),
  tenants,
  adoption,
  scale,
  large: largeCluster,
  inspect,
  reload,
  pin,
  helm: () => onChart('helm upgrade', (chart) => onCluster((cluster) => helmUpgrade(cluster, chart))),
  commands: () => onChart('render and plan', commands),
};
