import { chmodSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { Sandbox } from '../../support/sandbox.ts';
import { program } from '../../support/tools.ts';

const sandbox = new Sandbox();
afterAll(() => sandbox.dispose());

const bin = sandbox.newPath('bin');
mkdirSync(bin);
writeFileSync(join(bin, 'evenkeel'), `#!/bin/sh\nexec '${process.execPath}' '${program}' "$@"\n`);
chmodSync(join(bin, 'evenkeel'), 0o755);
const contexts = ['staging', 'arn:aws:eks:prod', 'a $(b)'].map((name) => ({ name, context: {} }));
const env = {
  PATH: `${bin}:${process.env.PATH}`,
  KUBECONFIG: sandbox.write('kubeconfig', JSON.stringify({ contexts })),
};

/** Calls the function as bash does, whose word starts after a space, a colon or an equals sign. */
const PRESS_TAB = `source <(evenkeel completion bash)
compopt() { echo "[$2]"; }
COMP_LINE=$1 COMP_POINT=\${#1}
_evenkeel evenkeel "\${1##*[ :=]}"
printf '%s\\n' "\${COMPREPLY[@]}"`;

test.concurrent.each([
  ['sta', 'status'],
  ['-n shop --context staging th', 'thaw'],
  ['freeze --un', '--until'],
  ['status -o ', 'text json yaml'],
  ['report --output=h', 'html'],
  ['completion ', 'bash zsh fish'],
  ['plan --exit-code old.yaml ', '[default]'],
  ['status --kubeconfig ', '[default]'],
  ['--context=st', 'staging'],
  ['status --context arn:aws:e', 'eks:prod'],
  ['status --context a', String.raw`arn:aws:eks:prod a\ \$\(b\)`],
  ['explain dep', '[nospace] deployment/'],
  ['status -n ', ''],
])('bash completes "evenkeel %s" with "%s"', async (line, expected) => {
  const { stdout, stderr } = await sandbox.run('bash', ['-c', PRESS_TAB, 'bash', `evenkeel ${line}`], {
    env,
  });
  expect({ offered: stdout.trim().replaceAll('\n', ' '), stderr }).toEqual({ offered: expected, stderr: '' });
});

test.concurrent.each(['zsh', 'fish'])('the script for %s asks the same command', async (shell) => {
  const { stdout } = await sandbox.run('evenkeel', ['completion', shell], { env });
  expect(stdout).toContain('evenkeel complete -- ');
});
