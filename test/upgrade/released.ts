// The two builds that went out as 0.1.0, made from this repository's history. A shallow clone or a source
// archive lacks them.
import { spawnSync } from 'node:child_process';
import { mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { projectRoot, toolPath, type Build, type Sandbox } from '../support/index.ts';

export const FIRST_RELEASE = 'ce6573dc92729f5be79cb5c5976c7e1ba3024dad';
export const SECOND_RELEASE = '3fb1f25531beec95097ee4f9c6ad51f97d6c1a0c';

export const hasHistory =
  spawnSync('git', ['cat-file', '-e', `${FIRST_RELEASE}^{commit}`], { cwd: projectRoot }).status === 0;

export async function buildReleased(sandbox: Sandbox, commit = FIRST_RELEASE): Promise<Build> {
  const [cwd, archive] = [sandbox.newPath('released'), sandbox.newPath('released.tar')];
  mkdirSync(cwd);
  // The sandbox hides the user's git settings, which may be what makes git trust this checkout.
  const git = spawnSync('git', ['archive', '--output', archive, commit], { cwd: projectRoot });
  if (git.status !== 0) throw new Error(`git archive failed: ${git.stderr.toString()}`);
  await sandbox.run('tar', ['-xf', archive], { cwd });
  // Today's packages stand in for those of its lock file, so that the test needs no registry.
  symlinkSync(join(projectRoot, 'node_modules'), join(cwd, 'node_modules'));
  await sandbox.run(toolPath('node'), ['scripts/build.js'], { cwd });
  return { program: join(cwd, 'dist/evenkeel.js'), chart: join(cwd, 'charts/evenkeel') };
}
