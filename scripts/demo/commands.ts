// Prints Evenkeel's own commands, and their answers.
import { eventually, type TestNamespace } from '../../test/support/index.ts';
import { json, run } from '../../test/support/operator.ts';

export async function show(namespace: TestNamespace, line: string): Promise<void> {
  console.log(`\n$ evenkeel ${line} -n ${namespace.name}\n${(await run(namespace, line)).stdout.trimEnd()}`);
}

/** Shows `status` once each of these Deployments has this state or reason. */
export async function showStatusOnce(
  namespace: TestNamespace,
  wanted: Record<string, string>,
): Promise<void> {
  await eventually(
    async () => {
      const rows = (await json(namespace, 'status')) as Record<string, string>[];
      return Object.entries(wanted).every(([name, word]) =>
        rows.some((row) => row.name === name && (row.state === word || row.reason === word)),
      );
    },
    { what: `the status ${JSON.stringify(wanted)}`, intervalMs: 500 },
  );
  await show(namespace, 'status');
}
