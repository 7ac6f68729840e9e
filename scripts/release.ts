// Makes the files of a release, for an image that is published elsewhere. It pushes nothing.
import { execFileSync } from 'node:child_process';
import { hash } from 'node:crypto';
import { cpSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { parse, parseDocument } from 'yaml';
import { projectFile, projectRoot, toolPath } from '../test/support/tools.ts';
import { plainManifests } from './manifests.ts';

const run = (file: string, ...args: string[]): string =>
  execFileSync(file, args, { cwd: projectRoot, encoding: 'utf8', maxBuffer: Infinity });

function checkVersion(version: string): void {
  const places = [
    ['package.json', 'version'],
    ['package-lock.json', 'version'],
    ['plugin.yaml', 'version'],
    ['charts/evenkeel/Chart.yaml', 'version'],
    ['charts/evenkeel/Chart.yaml', 'appVersion'],
  ] as const;
  for (const [file, field] of places) {
    const stated = (parse(projectFile(file)) as Record<string, string>)[field];
    if (stated !== version)
      throw new Error(`the release is ${version}, but the ${field} in ${file} is ${stated}`);
  }
}

/** The published chart installs with no values, so it names the published image. */
function packChart(version: string, image: string, folder: string): void {
  const chart = join(folder, 'chart');
  cpSync(join(projectRoot, 'charts/evenkeel'), chart, { recursive: true });
  const values = parseDocument(projectFile('charts/evenkeel/values.yaml'));
  values.setIn(['image', 'repository'], image);
  writeFileSync(join(chart, 'values.yaml'), values.toString({ lineWidth: 0 }));
  run(toolPath('helm'), 'package', chart, `--destination=${folder}`);
  rmSync(chart, { recursive: true });
  // npm gives its tarball the same name.
  renameSync(join(folder, `evenkeel-${version}.tgz`), join(folder, `evenkeel-chart-${version}.tgz`));
}

interface Sbom {
  metadata: { component: { 'bom-ref': string } };
  components: { 'bom-ref': string; properties: { name: string }[] }[];
  dependencies: { ref: string; dependsOn: string[] }[];
}

/** To npm every package is one for development. Only the build knows which of them are in the program. */
function sbom(): Sbom {
  const all = JSON.parse(
    run('npm', 'sbom', '--silent', '--sbom-format=cyclonedx', '--package-lock-only'),
  ) as Sbom;
  const bundled = JSON.parse(projectFile('dist/bundled.json')) as string[];
  const isShipped = (ref: string): boolean =>
    bundled.includes(ref) || ref === all.metadata.component['bom-ref'];
  return {
    ...all,
    components: all.components
      .filter((component) => isShipped(component['bom-ref']))
      .map((component) => ({
        ...component,
        scope: 'required',
        properties: component.properties.filter(({ name }) => name !== 'cdx:npm:package:development'),
      })),
    dependencies: all.dependencies
      .filter(({ ref }) => isShipped(ref))
      .map(({ ref, dependsOn }) => ({ ref, dependsOn: dependsOn.filter(isShipped) })),
  };
}

function makeRelease(version: string, image: string, folder: string): void {
  checkVersion(version);
  mkdirSync(folder, { recursive: true });
  if (readdirSync(folder).length > 0) throw new Error(`${folder} is not empty`);
  packChart(version, image, folder);
  run('npm', 'pack', '--ignore-scripts', '--silent', `--pack-destination=${folder}`);
  writeFileSync(join(folder, 'evenkeel.yaml'), plainManifests([`--set-string=image.repository=${image}`]));
  writeFileSync(join(folder, 'sbom.cdx.json'), JSON.stringify(sbom(), null, 2));
  const sums = readdirSync(folder).map(
    (name) => `${hash('sha256', readFileSync(join(folder, name)))}  ${name}\n`,
  );
  writeFileSync(join(folder, 'SHA256SUMS'), sums.join(''));
}

const [version, image, folder] = process.argv.slice(2);
if (!version || !image || !folder) throw new Error('usage: run.sh release VERSION IMAGE FOLDER');
makeRelease(version, image, resolve(folder));
