import { spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, truncateSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { afterAll, describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { createProgram } from '../../../src/cli/program.ts';
import { parseTarget } from '../../../src/cli/target.ts';
import { INHERITED_SETTINGS } from '../../../src/model/settings.ts';
import { program, projectFile } from '../../support/tools.ts';
import { CONFIG, RELEASE, SECRET, WEB } from '../yaml/samples.ts';

const dir = mkdtempSync(join(tmpdir(), 'evenkeel-cli-'));
afterAll(() => rmSync(dir, { recursive: true }));

const SUMMED = RELEASE.replace('web-1.0.0', 'web-1.0.1')
  .replace('config: abc', 'config: abd')
  .replace('  name: app\n', '  name: app\n  labels: {helm.sh/chart: web-1.0.1}\n');
/** As `helm status -o json` prints a release. */
const printed = (manifest, token) => JSON.stringify({ name: 'web', info: {}, config: { token }, manifest });

const files = {
  'old.yaml': RELEASE,
  'bump.yaml': RELEASE.replace('web-1.0.0', 'web-1.0.1'),
  'change.yaml': RELEASE.replace('port 80', 'port 81'),
  'broken.yaml': `${RELEASE}---\nhello\n`,
  'utf16.yaml': Buffer.from(RELEASE, 'utf16le'),
  'powershell.yaml': Buffer.from(`\ufeff${RELEASE}`, 'utf16le'),
  'old-node.mjs': "Object.defineProperty(process.versions, 'node', { value: '22.18.0' });",
  'sum.yaml': SUMMED,
  'old.json': printed(RELEASE, 'a'),
  'sum.json': printed(SUMMED, 'a'),
  'value.json': printed(SUMMED, 'b'),
  'cut.json': printed(SUMMED, 'a').slice(0, -9),
  'huge.yaml': '',
  empty: '',
  key: 'a key of more than sixteen bytes',
  'key-with-line-break': 'a key of more than sixteen bytes\n',
  'key-from-an-editor': '\ufeff a key of more than sixteen bytes \r\n\r\n',
  'other-key': 'a key of more than  sixteen bytes',
  'folder/config.yml': CONFIG,
  'folder/templates/secret.yaml': SECRET,
  'folder/web.yaml': WEB,
  'folder/README.md': 'Not a manifest.',
  'folder/.github/ci.yaml': 'on: push',
  'prose/README.md': 'Not a manifest.',
  // Prints the size of each part of the bundle that loads.
  'trace.mjs': `import { registerHooks } from 'node:module';
    registerHooks({ load: (url, context, next) => (console.error('loads', url), next(url, context)) });`,
};
for (const [name, content] of Object.entries(files)) {
  mkdirSync(dirname(join(dir, name)), { recursive: true });
  writeFileSync(join(dir, name), content);
}
truncateSync(join(dir, 'huge.yaml'), 64 * 1024 * 1024 + 1);

function evenkeel(line, { input = '', env } = {}) {
  const options = { cwd: dir, input, encoding: 'utf8', env: { HOME: dir, KUBECONFIG: 'empty', ...env } };
  return spawnSync(process.execPath, [program, ...line.split(' ')], options);
}

test('a file, standard input, several files and a folder render alike', () => {
  const { stdout } = evenkeel('render --key-file key old.yaml');
  expect(stdout).toContain('evenkeel.dev/rendered-checksum');
  expect(evenkeel('render --key-file key', { input: RELEASE }).stdout).toBe(stdout);
  expect(evenkeel('render --key-file key folder').stdout).toBe(`---\n${stdout}`);
  const several = evenkeel('render --key-file key folder/config.yml - folder/web.yaml', { input: SECRET });
  expect(several.stdout).toBe(`---\n${stdout}`);
});

test('what an editor puts around a key is not part of it, and a space within it is', () => {
  const under = (key) => evenkeel(`render --key-file ${key} old.yaml`);
  const { stdout } = under('key');
  expect(under('key-with-line-break')).toMatchObject({ status: 0, stdout });
  expect(under('key-from-an-editor')).toMatchObject({ status: 0, stdout });
  expect(under('other-key')).toMatchObject({ status: 0, stdout: expect.not.stringContaining(stdout) });
});

test('plan prints a table with no colour in a pipe, and exits with 0 where nothing restarts', () => {
  expect(evenkeel('plan old.yaml bump.yaml --exit-code')).toMatchObject({
    status: 0,
    stdout: `WORKLOAD         WITH EVENKEEL   WITHOUT    WHY
deployment/web   -               restarts   only the chart version changed (helm.sh/chart)

Restarts: 0 of 1 with Evenkeel, 1 without.
`,
  });
});

test.each([
  ['old.yaml sum.yaml', 0, 'not known', 'may restart'],
  ['old.yaml sum.json', 0, 'not known', 'may restart'],
  ['old.json sum.json', 0, '-', '^$'],
  ['old.json value.json', 1, 'restarts', '^$'],
])('plan %s shows a checksum as held only where it knows the values', (sides, status, verdict, warning) => {
  expect(evenkeel(`plan ${sides} --exit-code`)).toMatchObject({
    status,
    stdout: expect.stringContaining(`deployment/web   ${verdict} `),
    stderr: expect.stringMatching(warning),
  });
});

test('plan prints as YAML what it prints as JSON', () => {
  const plan = (format) => evenkeel(`plan old.yaml change.yaml -o ${format}`).stdout;
  expect(plan('yaml')).toMatch(/^- kind: Deployment\n/);
  expect(parse(plan('yaml'))).toEqual(JSON.parse(plan('json')));
});

test("what PowerShell's > writes is read like UTF-8", () => {
  const { stdout } = evenkeel('render old.yaml');
  expect(evenkeel('render powershell.yaml')).toMatchObject({ status: 0, stdout });
});

test('on a Node that is too old the status is 2, which no command gives as an answer', () => {
  const env = { NODE_OPTIONS: '--import ./old-node.mjs' };
  expect(evenkeel('plan old.yaml bump.yaml --exit-code', { env })).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('needs Node 22.19 or later'),
  });
});

test('plan warns of an empty OLD', () => {
  expect(evenkeel('plan empty old.yaml')).toMatchObject({
    status: 0,
    stderr: expect.stringContaining('counts as new'),
  });
});

test('plan prints JSON, and exits with 1 for a restart only under --exit-code', () => {
  const { status, stdout } = evenkeel('plan folder change.yaml -o json --exit-code');
  expect(status).toBe(1);
  expect(JSON.parse(stdout)).toEqual([
    {
      kind: 'Deployment',
      name: 'web',
      rolls: true,
      rollsWithoutEvenkeel: false,
      exclude: 'configmap/app',
      reasons: [
        expect.stringContaining('configmap/app changed'),
        expect.stringContaining('evenkeel.dev/exclude: configmap/app'),
      ],
    },
  ]);
  expect(evenkeel('plan old.yaml change.yaml').status).toBe(0);
});

test.each([
  ['render old.yaml broken.yaml', 1, 'broken.yaml:43: not a Kubernetes manifest'],
  ['render missing.yaml', 1, 'missing.yaml: no such file or directory'],
  ['render utf16.yaml', 1, 'utf16.yaml: it is neither UTF-8 text'],
  ['render huge.yaml', 1, 'huge.yaml: the input is larger than the limit of 64 MB'],
  ['render prose', 1, 'prose: the folder holds no .yaml'],
  ['render --drop-chart-checksums old.yaml', 1, 'needs --key-file'],
  ['render --key-file empty old.yaml', 1, 'empty: the key file is empty'],
  ['render --job-ttl soon old.yaml', 1, 'cannot read --job-ttl'],
  ['plan old.yaml -', 2, 'stdin: there is no manifest in it'],
  ['plan empty old.yaml --exit-code', 2, 'empty: there is no manifest in it'],
  ['plan old.json cut.json', 2, 'cut.json: it starts like a Helm release'],
  ['plan old.yaml old.yaml -o xml', 2, 'text, json'],
  ['--bogus prod plan old.yaml', 2, 'unknown option'],
  ['--context prod render old.yaml', 1, 'render does not take --context'],
  ['-n shop wait -A', 2, 'cannot be used with'],
  ['wait -l app=(web', 2, 'Use a label selector'],
  ['status --request-timeout soon', 1, 'a duration such as'],
  ['status deploy web sts/db', 1, 'use either KIND/NAME for each'],
  ['explain deploy web api', 1, 'name one object'],
  ['approve deploy', 1, 'use deployment/NAME'],
  ['freeze', 1, 'with --for or --until'],
  ['freeze --for 2h --until 18:00', 1, 'cannot be used with'],
  ['explain pod/web', 1, 'use deployment/NAME'],
  ['forget deploy/web', 1, 'a Deployment has no record'],
])('%s fails with one line and no output', (line, status, cause) => {
  const result = evenkeel(line);
  expect(result).toMatchObject({ status, stdout: '', stderr: expect.stringMatching(/^.+\n$/) });
  expect(result.stderr).toContain(cause);
});

test.each([
  ['render old.yaml', false],
  ['plan old.yaml bump.yaml', false],
  ['forget deploy/web', true],
])('%s loads the Kubernetes client: %s', (line, expected) => {
  const { stderr } = evenkeel(line, { env: { NODE_OPTIONS: '--import ./trace.mjs' } });
  const loaded = [...stderr.matchAll(/^loads (file:.*)/gm)].map(([, url]) =>
    readFileSync(new URL(url), 'utf8'),
  );
  expect(loaded.some((code) => code.includes('loadFromDefault'))).toBe(expected);
});

test.each(['deploy/web', 'Deployment/web', 'deployments.apps/web', 'deployment.v1.apps/web'])(
  '%s is a target',
  (text) => {
    expect(parseTarget(text)).toMatchObject({ kind: { id: 'Deployment' }, name: 'web' });
  },
);

test("--version and the Helm plugin give the package's version", () => {
  const { version } = JSON.parse(projectFile('package.json'));
  expect(evenkeel('--version').stdout).toBe(`${version}\n`);
  expect(evenkeel('version --client')).toMatchObject({ status: 0, stdout: `Client: ${version}\n` });
  expect(evenkeel('version')).toMatchObject({
    status: 1,
    stdout: `Client: ${version}\n`,
    stderr: expect.stringContaining("cannot tell the server's version: no cluster"),
  });
  expect(parse(projectFile('plugin.yaml')).version).toBe(version);
});

describe('docs/commands.md', () => {
  const root = createProgram();
  const sections = projectFile('docs/commands.md').split(/^## /m).slice(1);
  const section = (name) => sections.find((text) => text.startsWith(`${name}\n`));
  const flagsIn = (text) => [...new Set(text.match(/(?<=[\s`[(])--?[A-Za-z][\w-]*/g))];
  const spellings = (options) => options.flatMap(({ short, long }) => [short ?? [], long].flat());
  const forCluster = spellings(root.options).filter((flag) => !['-V', '--version'].includes(flag));
  const settings = Object.values(INHERITED_SETTINGS).map(({ name }) => `--${name}`);

  test('has the flags that the commands share', () => {
    expect(flagsIn(section('Shared flags'))).toEqual(expect.arrayContaining(forCluster));
  });

  test.each(root.commands.map((command) => [command.name(), command]))(
    'has the flags of %s and no others, and its help has an example',
    (name, command) => {
      const documented = flagsIn(section(name));
      const elsewhere = name === 'serve' ? settings : name === 'render' ? [] : forCluster;
      const isIn = (flags) => (option) => spellings([option]).some((flag) => flags.includes(flag));
      const missing = command.options.filter((option) => !isIn([...documented, ...elsewhere])(option));
      expect(spellings(missing)).toEqual([]);
      expect(spellings(command.options)).toEqual(expect.arrayContaining(documented));
      let help = '';
      command.configureOutput({ writeOut: (text) => (help += text) }).outputHelp();
      expect(help).toMatch(new RegExp(`Examples?:\n.*evenkeel ${name}`));
    },
  );
});
