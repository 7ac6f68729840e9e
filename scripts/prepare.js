// Builds the program when npm installs or packs this folder.
//
// For `npm install -g GIT-URL`, npm means to install the build's packages into a temporary clone. But it passes its
// own -g on (https://github.com/npm/cli/issues/8440), so it installs none, and leaves a link to the clone where the
// program is to be unpacked. Both are put right here.
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, realpathSync, unlinkSync } from 'node:fs';
import { join } from 'node:path';

const { npm_config_global, npm_config_global_prefix, npm_execpath, npm_package_name, _PACOTE_NO_PREPARE_ } =
  process.env;

if (!existsSync('node_modules/esbuild')) {
  const flags = [
    '--global=false',
    '--location=project',
    '--prefix=.',
    '--include=dev',
    '--ignore-scripts',
    '--no-audit',
  ];
  // Standard output is left to npm, which prints a tarball's name there.
  execFileSync(process.execPath, [npm_execpath, 'ci', ...flags], { stdio: ['ignore', 2, 2] });
}

await import('./build.js');

// Only the preparation of a git clone has this variable. A link that the user asked for stays.
if (_PACOTE_NO_PREPARE_ && npm_config_global === 'true') {
  const folder = process.platform === 'win32' ? 'node_modules' : 'lib/node_modules';
  const link = join(npm_config_global_prefix, folder, npm_package_name);
  if (existsSync(link) && realpathSync(link) === realpathSync('.')) {
    unlinkSync(link);
    mkdirSync(link);
  }
}
