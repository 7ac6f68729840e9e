// No container engine is needed: the Dockerfile's steps run in clean folders, one for each stage. So the base
// image is not tested, and the read-only root is Node's permission model, which here allows no write at all.
import { execFile, spawn } from 'node:child_process';
import {
  chmodSync,
  cpSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, dirname, join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, expect, onTestFinished, test } from 'vitest';
import {
  Daemon,
  deployment,
  eventually,
  installEvenkeel,
  projectFile,
  projectRoot,
  stampOf,
  startCluster,
  toolPath,
} from '../support/index.ts';

const linesOf = (file) =>
  projectFile(file)
    .split('\n')
    .filter((line) => line !== '' && !line.startsWith('#'));

const folder = mkdtempSync(join(tmpdir(), 'evenkeel-image-'));
chmodSync(folder, 0o755);
afterAll(() => rmSync(folder, { recursive: true }));

/** What .dockerignore lets through. */
function buildContext() {
  const [everything, ...exceptions] = linesOf('.dockerignore');
  expect(everything).toBe('*');
  const context = join(folder, 'context');
  for (const path of exceptions.map((line) => line.slice(1))) {
    cpSync(join(projectRoot, path), join(context, path), { recursive: true });
  }
  return context;
}

async function build() {
  const roots = { context: buildContext() };
  const PATH = `${dirname(toolPath('node'))}:${process.env.PATH}`;
  let stage;
  for (const [instruction, ...words] of linesOf('Dockerfile').map((line) => line.split(' '))) {
    if (instruction === 'FROM') {
      const name = words.at(-2) === 'AS' ? words.at(-1) : 'image';
      stage = { root: (roots[name] = join(folder, name)) };
    } else if (instruction === 'WORKDIR') {
      stage.cwd = join(stage.root, words[0]);
      mkdirSync(stage.cwd, { recursive: true });
    } else if (instruction === 'COPY') {
      const from = words[0].startsWith('--from=') ? words.shift().slice('--from='.length) : 'context';
      const target = resolve(stage.cwd, words.pop());
      for (const source of words.map((word) => join(roots[from], word))) {
        const into = statSync(source).isDirectory() ? target : join(target, basename(source));
        cpSync(source, into, { recursive: true });
      }
    } else if (instruction === 'RUN') {
      const env = { ...process.env, PATH, NODE_ENV: '', npm_config_prefer_offline: 'true' };
      await promisify(execFile)('sh', ['-c', words.join(' ')], { cwd: stage.cwd, env });
    } else if (['USER', 'EXPOSE', 'ENTRYPOINT', 'CMD'].includes(instruction)) {
      stage[instruction] = words.join(' ');
    } else {
      throw new Error(`this test cannot run the instruction ${instruction}`);
    }
  }
  rmSync(roots.build, { recursive: true });
  return stage;
}

test("the last stage's files alone serve the chart's arguments, without root and without writing", async () => {
  const [image, cluster] = await Promise.all([build(), startCluster()]);
  onTestFinished(() => cluster.stop());
  expect(readdirSync(image.cwd)).toEqual(['dist', 'package.json']);
  const [uid, gid] = image.USER.split(':').map(Number);
  expect(uid).toBeGreaterThan(0);

  const evenkeel = await installEvenkeel(cluster, { direct: true, start: false });
  const { args } = (await evenkeel.namespace.api.get('Deployment', 'evenkeel')).spec.template.spec
    .containers[0];
  const token = await cluster.plane.serviceAccountToken('evenkeel-system', 'evenkeel');
  const kubeconfig = join(folder, 'kubeconfig');
  writeFileSync(kubeconfig, readFileSync(cluster.plane.writeKubeconfig({ token })));

  // Root changes user once Node has started, since Node itself may lie in root's home.
  const becomeUser = `if (process.getuid() === 0) process.setgroups([]), process.setgid(${gid}), process.setuid(${uid});`;
  const preload = join(folder, 'user.mjs');
  writeFileSync(preload, `${becomeUser} console.log('uid', process.getuid());`);
  const [command, script] = JSON.parse(image.ENTRYPOINT);
  const { host } = evenkeel.service;
  const confined = ['--permission', `--allow-fs-read=${folder}`, `--import=${preload}`];
  const server = new Daemon(
    spawn(toolPath(command), [...confined, join(image.root, script), ...args, `--address=${host}`], {
      cwd: image.cwd,
      env: { POD_NAME: 'image', POD_NAMESPACE: 'evenkeel-system', KUBECONFIG: kubeconfig },
    }),
  );
  onTestFinished(() => server.end());

  const ns = await cluster.namespace();
  await eventually(() => (server.assertRunning(), evenkeel.acknowledges(ns.name)));
  expect(server.output).toMatch(/^uid [1-9]/m);
  expect(stampOf((await ns.api.create(deployment('web', { configMaps: ['app'] }))).object)).toBeDefined();
  await eventually(async () => expect((await fetch(`http://${host}:8080/readyz`)).status).toBe(200));
  expect(await (await fetch(`http://${host}:8080/metrics`)).text()).toContain('evenkeel_admissions_total');
});
