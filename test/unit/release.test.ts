import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { parseAllDocuments } from 'yaml';
import packageJson from '../../package.json' with { type: 'json' };
import { plainManifests } from '../../scripts/manifests.ts';
import { Sandbox } from '../support/sandbox.ts';
import { projectFile, projectRoot, toolPath } from '../support/tools.ts';

const sandbox = new Sandbox();
afterAll(() => sandbox.dispose());

const { version } = packageJson;
const chart = join(projectRoot, 'charts/evenkeel');
const objectsIn = (text) => parseAllDocuments(text).map((document) => document.toJS());
const imageIn = (text) =>
  objectsIn(text).find(({ kind }) => kind === 'Deployment').spec.template.spec.containers[0].image;
const template = (args, options) => sandbox.run(toolPath('helm'), ['template', 'evenkeel', ...args], options);

test('deploy/evenkeel.yaml is up to date: if not, run "npm run manifests"', () => {
  expect(projectFile('deploy/evenkeel.yaml')).toBe(plainManifests());
});

test("the kustomization gives the chart's objects and their namespace, without Helm's labels", async () => {
  const fromChart = objectsIn((await template([chart, '--namespace=evenkeel-system'])).stdout);
  for (const { metadata } of fromChart) {
    delete metadata.labels['helm.sh/chart'];
    delete metadata.labels['app.kubernetes.io/managed-by'];
  }
  const namespace = { apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'evenkeel-system' } };
  const built = await sandbox.run(toolPath('kustomize'), ['build', join(projectRoot, 'deploy')]);
  expect(new Set(objectsIn(built.stdout))).toEqual(new Set([namespace, ...fromChart]));
});

test.for([
  ['1.28.9', 1],
  ['1.29.0', 0],
  ['1.29.4-eks-036c24b', 0],
])('on Kubernetes %s, Helm ends with %i', async ([kubernetes, code]) => {
  expect(await template([chart, `--kube-version=${kubernetes}`], { mayFail: true })).toMatchObject({ code });
});

test('the image and CI use the exact Node that the tests run on, and the patched client is pinned', () => {
  const [, node] = /nodejs=(\d+\.\d+\.\d+) /.exec(projectFile('scripts/tools.txt'));
  const images = ['Dockerfile', '.github/workflows/ci.yaml'].flatMap((file) =>
    projectFile(file).match(/(?<= node:)[^-\s]+/g),
  );
  expect(images).toEqual([node, node, node]);
  expect(packageJson.devDependencies['@kubernetes/client-node']).toMatch(/^\d+\.\d+\.\d+$/);
});

const release = (...args) =>
  sandbox.run(process.execPath, [join(projectRoot, 'scripts/release.ts'), ...args], {
    env: { HOME: process.env.HOME, XDG_CACHE_HOME: process.env.XDG_CACHE_HOME },
    mayFail: true,
  });

test("a release's chart and manifests name the published image, and its SBOM the bundled packages", async () => {
  const [folder, image] = [sandbox.newPath('release'), 'registry.example.com/team/evenkeel'];
  expect(await release(version, image, folder)).toMatchObject({ code: 0 });
  const read = (name) => readFileSync(join(folder, name), 'utf8');

  expect(imageIn(read('evenkeel.yaml'))).toBe(`${image}:${version}`);
  expect(imageIn((await template([join(folder, `evenkeel-chart-${version}.tgz`)])).stdout)).toBe(
    `${image}:${version}`,
  );
  const listed = JSON.parse(read('sbom.cdx.json')).components.map(({ name }) => name);
  expect(listed).toEqual(
    expect.arrayContaining(['@kubernetes/client-node', 'express', 'node-forge', 'yaml', 'body-parser']),
  );
  expect(listed).not.toContain('vitest');
  const tarball = await sandbox.run('tar', ['-tf', `evenkeel-${version}.tgz`], { cwd: folder });
  expect(tarball.stdout.split('\n')).toContain(`package/${packageJson.bin.evenkeel}`);
  const checked = await sandbox.run('sha256sum', ['--check', 'SHA256SUMS'], { cwd: folder });
  expect(checked.stdout.match(/: OK$/gm)).toHaveLength(readdirSync(folder).length - 1);
});

test("a tag that is not the project's version is refused", async () => {
  expect(await release('99.0.0', 'evenkeel', sandbox.newPath('release'))).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(`the release is 99.0.0, but the version in package.json is ${version}`),
  });
});
