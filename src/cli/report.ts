import { reportPage } from '../report/page.ts';
import { readSavings } from '../report/report.ts';
import { summaryOf, type Savings } from '../report/savings.ts';
import { connect, type ConnectOptions } from './connect.ts';
import { printData, type OutputOptions } from './output.ts';
import { table } from './table.ts';
import { tell, warn } from './terminal.ts';

export interface ReportOptions extends ConnectOptions {
  allNamespaces?: boolean;
  output: OutputOptions['output'] | 'html';
}

/** Fewer revisions than this are read before anybody would wonder. */
const PROGRESS_FROM = 50;

export async function report(options: ReportOptions): Promise<void> {
  const { client, namespace } = connect(options);
  const { allNamespaces, output } = options;
  const findings = await readSavings(client, allNamespaces ? undefined : namespace, showProgress);
  findings.skipped.forEach(warn);
  const scope = allNamespaces ? 'all namespaces' : `namespace ${namespace}`;
  if (output === 'text') console.log(reportText(findings.releases));
  else if (output === 'html') console.log(reportPage({ ...findings, scope, at: Date.now() }));
  else printData(findings.releases, output);
}

/** On stderr: one line that is rewritten on a terminal, and otherwise a line for each tenth. */
function showProgress(done: number, total: number): void {
  const text = `read ${done} of ${total} revisions`;
  if (process.stderr.isTTY) process.stderr.write(`\r\x1b[K${done < total ? `evenkeel: ${text}` : ''}`);
  else if (total >= PROGRESS_FROM && (done === total || done % Math.ceil(total / 10) === 0)) tell(text);
}

function reportText(releases: Savings[]): string {
  if (releases.length === 0) return summaryOf(releases);
  const rows = releases.map(({ namespace, release, upgrades, restarts, avoided, added }) =>
    [namespace, release, upgrades, restarts, avoided, added].map(String),
  );
  const titles = ['NAMESPACE', 'RELEASE', 'UPGRADES', 'RESTARTS', 'AVOIDED', 'ADDED'];
  return [...table([titles, ...rows], { titled: true, keys: 0 }), '', summaryOf(releases)].join('\n');
}
