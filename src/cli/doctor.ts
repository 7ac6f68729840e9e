import { styleText } from 'node:util';
import { examineCluster } from '../inspect/doctor/checks.ts';
import type { Finding } from '../inspect/doctor/finding.ts';
import { connect, type ConnectOptions } from './connect.ts';
import { printData, type OutputOptions } from './output.ts';
import { terminalWidth, wrapped } from './table.ts';
import { printable } from './terminal.ts';

export interface DoctorOptions extends ConnectOptions, OutputOptions {
  /** Evenkeel's own namespace, to choose among installations, or the one served namespace to check. */
  namespace?: string;
}

export async function doctor(options: DoctorOptions): Promise<void> {
  const findings = await examineCluster(connect(options).client, options.namespace);
  if (options.output === 'text') console.log(printFindings(findings));
  else printData(findings, options.output);
  if (findings.some(({ status }) => status === 'fail')) process.exitCode = 1;
}

const COLOURS = { ok: 'green', warn: 'yellow', fail: 'red' } as const;

export function printFindings(findings: Finding[]): string {
  const width = Math.max(...findings.map(({ check }) => check.length));
  const indent = ' '.repeat(width + 8);
  const lines = findings.flatMap((finding) => {
    const { status, check, message } = finding;
    const texts = status === 'ok' ? [printable(message)] : [printable(message), `fix: ${finding.fix}`];
    const [first, ...more] = texts.flatMap((text) => wrapped(text, terminalWidth() - indent.length));
    return [
      `${styleText(COLOURS[status], status.padEnd(4))}  ${check.padEnd(width)}  ${first}`,
      ...more.map((text) => indent + text),
    ];
  });
  return lines.join('\n');
}
