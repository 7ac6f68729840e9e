import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { afterAll, expect, test, vi } from 'vitest';
import { eventually, projectRoot, Sandbox, toolPath } from '../support/index.ts';

// Each plays every scene on a control plane of its own, beside the two longest files.
vi.setConfig({ testTimeout: 480_000 });

const sandbox = new Sandbox();
afterAll(() => sandbox.dispose());

function startDemo(...args: string[]) {
  const { XDG_CACHE_HOME = '', HOME = '' } = process.env;
  const main = join(projectRoot, 'scripts/demo/main.ts');
  return sandbox.start(toolPath('node'), [main, ...args], { XDG_CACHE_HOME, HOME, TMPDIR: sandbox.dir });
}

function processesNaming(path: string) {
  return readdirSync('/proc').filter((pid) => {
    try {
      return readFileSync(`/proc/${pid}/cmdline`, 'utf8').includes(path);
    } catch {
      return false;
    }
  });
}

function findingsIn(output: string) {
  const table = output
    .split('\n')
    .filter((line) => line.startsWith('│'))
    .map((line) => line.split(/\s*│\s*/).slice(1, -1));
  const statuses = [...output.matchAll(/^deployment\/\w+ +(\w+) +\d\/\d +\S+ +(\S+)$/gm)].map((row) =>
    row.slice(1).join(' '),
  );
  // Either Deployment can be the canary.
  statuses.splice(4, 2, ...statuses.slice(4, 6).toSorted());
  return { table, statuses };
}

const FINDINGS = {
  table: [
    ['without → with Evenkeel', 'Restarts', 'Image pulls', 'Migrations', 'Stale pods'],
    ['Install the chart', '0 → 0', '3 → 3', '1 → 1', '0 → 0'],
    ['Bump its version', '2 → 0', '3 → 0', '1 → 0', '0 → 0'],
    ['Change one value', '1 → 1', '3 → 0', '1 → 0', '0 → 0'],
    ['Release a new image', '2 → 2', '3 → 3', '1 → 1', '0 → 0'],
    ['Edit a Secret by hand', '0 → 2', '0 → 0', '0 → 0', '2 → 0'],
  ],
  statuses: [
    ['waiting frozen', 'waiting frozen'],
    ['current -', 'current -'],
    ['stuck crashing', 'waiting canary'],
    ['current -', 'current -'],
    ['stuck undone', 'current -'],
    ['current -', 'current -'],
  ].flat(),
};

test.concurrent('under Argo CD, the demo prints what it counted, and ends by itself', async () => {
  const demo = startDemo('--argo-cd');
  expect(await demo.exited, demo.output).toBe(0);
  expect(findingsIn(demo.output), demo.output).toEqual(FINDINGS);
});

test.concurrent(
  'under Helm it prints the same, --keep leaves a cluster that kubectl reaches, and even SIGKILL leaves nothing behind',
  async () => {
    const demo = startDemo('--keep');
    const kubeconfig = await eventually(
      () => {
        demo.assertRunning();
        return /KUBECONFIG=(\S+)\n/.exec(demo.output)?.[1] ?? false;
      },
      { timeoutMs: 440_000 },
    );
    expect(findingsIn(demo.output), demo.output).toEqual(FINDINGS);
    const args = ['--kubeconfig', kubeconfig, '-n', 'with-evenkeel', 'get', 'deployments', '-o', 'name'];
    expect((await sandbox.run(toolPath('kubectl'), args)).stdout).toBe(
      'deployment.apps/web\ndeployment.apps/worker\n',
    );

    const folder = dirname(kubeconfig);
    expect(processesNaming(folder)).not.toEqual([]);
    await demo.end('SIGKILL');
    await eventually(() => {
      expect(processesNaming(folder)).toEqual([]);
      expect(existsSync(folder)).toBe(false);
    });
  },
);
