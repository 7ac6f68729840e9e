#!/usr/bin/env node
import manifest from '../package.json' with { type: 'json' };

const needed = manifest.engines.node.replace('>=', '');
// Not localeCompare, whose tables would take 3 MB in every replica.
const rank = (version: string): number => {
  const [major = 0, minor = 0] = version.split('.').map(Number);
  return major * 1000 + minor;
};

// Checked before anything else loads: on an older Node the libraries crash without saying why.
if (rank(process.versions.node) < rank(needed)) {
  console.error(`evenkeel: needs Node ${needed} or later, and this is Node ${process.versions.node}`);
  // Not 1, which `plan` and `wait` give as an answer.
  process.exitCode = 2;
} else {
  const { run } = await import('./cli/program.ts');
  await run(process.argv);
}
