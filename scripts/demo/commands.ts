// Prints Evenkeel's own commands, and their answers.
import { isDeepStrictEqual } from 'node:util';
import { eventually, type TestNamespace } from '../../test/support/index.ts';
import { json, run } from '../../test/support/operator.ts';

export async function show(namespace: TestNamespace, line: string): Promise<void> {
  console.log(`\n$ evenkeel ${line} -n ${namespace.name}\n${(await run(namespace, line)).stdout.trimEnd()}`);
}

/** Shows `status` once each of these states or reasons is that of a Deployment of its own. */
export async function showStatusOnce(namespace: TestNamespace, ...wanted: string[]): Promise<void> {
  await eventually(
    async () => {
      const rows = (await json(namespace, 'status')) as Record<string, string>[];
      const found = rows
        .filter(({ kind }) => kind === 'Deployment')
        .map(({ state, reason }) => reason || state || '');
      if (!isDeepStrictEqual(found.toSorted(), wanted.toSorted())) throw new Error(JSON.stringify(rows));
    },
    { what: `the status ${wanted.join(' and ')}`, intervalMs: 500 },
  );
  await show(namespace, 'status');
}
