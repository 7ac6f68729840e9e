// Builds every image with buildah, and pulls none. Evenkeel's comes from the real Dockerfile, but on a stand-in
// for its base image: the same version of Node, the libraries that it loads, npm and busybox.
import { execFileSync } from 'node:child_process';
import { chmodSync, cpSync, mkdirSync, realpathSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { getCACertificates } from 'node:tls';
import type { Sandbox } from '../../support/sandbox.ts';
import { projectFile, projectRoot } from '../../support/tools.ts';
import type { Locate } from './machine.ts';
import { addProgram, SERVER_IMAGES } from './programs.ts';

export const REGISTRY = '127.0.0.1:5000';

/** buildah needs a policy on which images to trust. */
const ONLY_OWN_IMAGES = {
  default: [{ type: 'reject' }],
  transports: { 'containers-storage': { '': [{ type: 'insecureAcceptAnything' }] } },
};

const outputOf = (file: string, ...args: string[]): string =>
  execFileSync(file, args, { encoding: 'utf8' }).trim();

export class Images {
  readonly #sandbox: Sandbox;
  readonly #locate: Locate;
  readonly #buildah: string[];
  readonly #toPush: string[] = [];

  constructor(sandbox: Sandbox, locate: Locate) {
    this.#sandbox = sandbox;
    this.#locate = locate;
    const settings = join(sandbox.dir, '.config/containers');
    mkdirSync(settings, { recursive: true });
    writeFileSync(join(settings, 'policy.json'), JSON.stringify(ONLY_OWN_IMAGES));
    const store = sandbox.newPath('images');
    this.#buildah = [
      locate('buildah'),
      '--storage-driver=vfs',
      `--root=${store}/root`,
      `--runroot=${store}/run`,
    ];
  }

  async buildAll(): Promise<void> {
    await this.#withBusybox(this.#pushed('pause:1'), 'ENTRYPOINT ["sleep", "infinity"]');
    await this.#withBusybox(this.#pushed('app:1'));
    await this.#withBusybox(this.#pushed('pre-pulled:1'), 'LABEL role=pre-pulled');
    await this.#withBusybox(this.#pushed('kubectl:1'), '', (root) =>
      addProgram(root, this.#locate('kubectl')),
    );
    for (const [name, server] of Object.entries(SERVER_IMAGES))
      await this.#withBusybox(this.#pushed(name), server.instructions, (root) =>
        server.fill(root, this.#locate),
      );

    const [, base] = /^FROM (\w\S+)/m.exec(projectFile('Dockerfile'))!;
    await this.#withBusybox(`docker.io/library/${base}`, '', (root) => {
      addProgram(root, process.execPath);
      const npm = realpathSync(this.#locate('npm'));
      cpSync(join(npm, '../..'), join(root, 'usr/lib/npm'), { recursive: true });
      symlinkSync('/usr/lib/npm/bin/npm-cli.js', join(root, 'bin/npm'));
    });
    const tags = ['evenkeel:1', 'evenkeel:2'].map((name) => `--tag=${this.#pushed(name)}`);
    await this.#build(projectRoot, [...tags, ...this.#npmSettings()]);
  }

  /** `enter` runs a command on the network that has the registry. */
  async pushAll(enter: string[]): Promise<void> {
    for (const name of this.#toPush) {
      await this.#run([
        ...enter,
        ...this.#buildah,
        'push',
        '--tls-verify=false',
        '--compression-level=1',
        name,
      ]);
    }
  }

  #pushed(name: string): string {
    this.#toPush.push(`${REGISTRY}/${name}`);
    return this.#toPush.at(-1)!;
  }

  async #withBusybox(tag: string, more = '', fill?: (root: string) => void): Promise<void> {
    const context = this.#sandbox.newPath('context');
    const root = join(context, 'root');
    for (const folder of ['bin', 'usr', 'tmp', 'etc', 'root'])
      mkdirSync(join(root, folder), { recursive: true });
    chmodSync(join(root, 'tmp'), 0o1777);
    const busybox = this.#locate('busybox');
    cpSync(busybox, join(root, 'bin/busybox'));
    for (const applet of outputOf(busybox, '--list').split('\n')) {
      if (applet !== 'busybox') symlinkSync('busybox', join(root, 'bin', applet));
    }
    symlinkSync('../bin', join(root, 'usr/bin'));
    fill?.(root);
    writeFileSync(
      join(context, 'Dockerfile'),
      `FROM scratch\nCOPY root /\nENV PATH=/bin HOME=/root\n${more}\n`,
    );
    await this.#build(context, [`--tag=${tag}`]);
  }

  /** `npm ci` in the build uses this machine's registry, cache and CA. They are mounted, and reach no layer. */
  #npmSettings(): string[] {
    const setting = (name: string): string => outputOf('npm', 'config', 'get', name);
    const npmrc = [`registry=${setting('registry')}`, 'prefer-offline=true', 'cafile=/root/ca.pem'];
    mkdirSync(setting('cache'), { recursive: true });
    return [
      `--volume=${this.#sandbox.write('npmrc', npmrc.join('\n'))}:/root/.npmrc:ro`,
      `--volume=${setting('cache')}:/root/.npm`,
      `--volume=${this.#sandbox.write('ca.pem', getCACertificates().join('\n'))}:/root/ca.pem:ro`,
    ];
  }

  #build(context: string, flags: string[]): Promise<void> {
    // buildah's own limits are higher than some machines allow.
    const limits = ['--ulimit=nofile=1024:1024', '--ulimit=nproc=4096:4096'];
    return this.#run([
      ...this.#buildah,
      'build',
      '--isolation=chroot',
      '--pull=never',
      ...limits,
      ...flags,
      context,
    ]);
  }

  async #run([file, ...args]: string[]): Promise<void> {
    const env = {
      CONTAINERS_HELPER_BINARY_DIR: dirname(this.#locate('netavark')),
      TMPDIR: this.#sandbox.dir,
    };
    await this.#sandbox.run(file!, args, { env });
  }
}
