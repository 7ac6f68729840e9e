// What a command prints for a program to read.
import { stringify } from 'yaml';

export interface OutputOptions {
  output: 'text' | 'json' | 'yaml';
}

/** Both forms have the same fields. */
export function printData(value: unknown, format: 'json' | 'yaml'): void {
  const json = JSON.stringify(value, null, 2);
  // Kubernetes' tools read YAML 1.1, where a bare `yes` or `no` is not text.
  const style = { compat: 'yaml-1.1', lineWidth: 0 } as const;
  process.stdout.write(format === 'json' ? `${json}\n` : stringify(JSON.parse(json), style));
}
