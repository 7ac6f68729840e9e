import { cpSync, existsSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import packageJson from '../../package.json' with { type: 'json' };
import { projectRoot, Sandbox, toolPath } from '../support/index.ts';
import { RELEASE } from '../unit/yaml/samples.ts';

const sandbox = new Sandbox();
afterAll(() => sandbox.dispose());

// npm needs the user's registry and cache, but not the settings of the `npm test` that may be running this.
const npmEnv = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^npm_(?!config_(?:registry|cache)$)/.test(name)),
);
const npm = (cwd, ...args) =>
  sandbox.run('npm', [...args, '--prefer-offline', '--no-audit', '--no-fund'], { cwd, env: npmEnv });

/** A copy, since packing builds, and other tests are running what is in dist. */
function copyOfProject() {
  const copy = sandbox.newPath('source');
  const sources = ['package.json', 'package-lock.json', '.npmrc', '.gitignore', 'scripts', 'src'];
  for (const name of [...sources, ...packageJson.files.filter((file) => file !== 'dist')]) {
    cpSync(join(projectRoot, name), join(copy, name), { recursive: true });
  }
  return copy;
}

async function expectToWork(bin, root) {
  const env = {
    PATH: `${bin}:${process.env.PATH}`,
    KUBECONFIG: '/dev/null',
    HELM_DATA_HOME: sandbox.newPath('helm'),
  };
  const run = async (file, ...args) => (await sandbox.run(file, args, { env, input: RELEASE })).stdout;
  expect(await run('evenkeel', 'render')).toContain('evenkeel.dev/rendered-checksum');
  expect(await run(toolPath('kubectl'), 'evenkeel', '--version')).toBe(`${packageJson.version}\n`);
  expect(['src', 'node_modules'].filter((name) => existsSync(join(root, name)))).toEqual([]);
  await run(toolPath('helm'), 'plugin', 'install', root);
  const chart = await run(
    toolPath('helm'),
    'template',
    join(root, 'charts/evenkeel'),
    '--post-renderer=evenkeel',
  );
  expect(chart).toContain('kind: MutatingWebhookConfiguration');
}

test.concurrent('installed from npm pack, it runs and carries the chart and the Helm plugin', async () => {
  const source = copyOfProject();
  symlinkSync(join(projectRoot, 'node_modules'), join(source, 'node_modules'));
  const tarball = (await npm(source, 'pack', '--silent')).stdout.trim();
  const prefix = sandbox.newPath('prefix');
  await npm(source, 'install', '--global', '--prefix', prefix, tarball);
  await expectToWork(join(prefix, 'bin'), join(prefix, 'lib/node_modules/evenkeel'));
});

test.concurrent('installed globally from a git URL, it does the same', async () => {
  const source = copyOfProject();
  const git = (...args) =>
    sandbox.run('git', ['-c', 'user.name=test', '-c', 'user.email=test@example.com', ...args], {
      cwd: source,
    });
  await git('init');
  await git('add', '.');
  await git('commit', '-m', 'The package');
  const prefix = sandbox.newPath('prefix');
  await npm(sandbox.dir, 'install', '--global', '--prefix', prefix, `git+file://${source}`);
  await expectToWork(join(prefix, 'bin'), join(prefix, 'lib/node_modules/evenkeel'));
});
