// Real servers for the node's images, from the packages that scripts/tools.txt pins. Each fills an image's root.
import { spawnSync } from 'node:child_process';
import { cpSync, mkdirSync, realpathSync, symlinkSync, writeFileSync } from 'node:fs';
import { join, normalize } from 'node:path';
import type { Locate } from './machine.ts';

export interface ServerImage {
  /** The end of its Dockerfile. */
  instructions: string;
  fill(root: string, locate: Locate): void;
}

/** As the official image does, it takes the password only while the data folder is empty. */
const START_POSTGRES = `#!/bin/sh
set -e
if [ ! -s "$PGDATA/PG_VERSION" ]; then
  printf %s "$POSTGRES_PASSWORD" >/tmp/password
  initdb --no-sync --auth-local=trust --auth-host=scram-sha-256 --pwfile=/tmp/password
  echo 'host all all all scram-sha-256' >>"$PGDATA/pg_hba.conf"
fi
exec postgres -c 'listen_addresses=*' -c fsync=off "$@"
`;

export const SERVER_IMAGES: Record<string, ServerImage> = {
  /** It reads /etc/nginx/nginx.conf, which the pod must mount. */
  'nginx:1': {
    instructions: 'ENTRYPOINT ["nginx", "-g", "daemon off;"]',
    fill(root, locate) {
      addProgram(root, join(locate('nginx'), '../../sbin/nginx'));
      // This build looks for its files in the folder where it was installed.
      addScript(root, 'nginx', '#!/bin/sh\nexec /sbin/nginx -p / -e stderr -c /etc/nginx/nginx.conf "$@"\n');
      for (const folder of ['log', 'run', 'tmp'])
        mkdirSync(join(root, 'var', folder, 'nginx'), { recursive: true });
      addUser(root, 'nobody', 65_534);
    },
  },
  'prometheus:1': {
    instructions: 'ENTRYPOINT ["prometheus"]',
    fill: (root, locate) => addProgram(root, locate('prometheus')),
  },
  /** It takes POSTGRES_PASSWORD and PGDATA, and has psql and pg_isready too. Its user has the id 999. */
  'postgres:1': {
    instructions: 'USER 999:999\nENV PGDATA=/tmp/data PGUSER=postgres\nENTRYPOINT ["start-postgres"]',
    fill(root, locate) {
      for (const name of ['postgres', 'initdb', 'pg_ctl', 'pg_isready', 'psql'])
        addProgram(root, locate(name));
      const prefix = join(locate('postgres'), '../..');
      for (const part of ['share', 'lib/plpgsql.so', 'lib/dict_snowball.so']) {
        const filter = (path: string): boolean => !/share\/(terminfo|man|doc|locale)$/.test(path);
        cpSync(join(prefix, part), join(root, part), { recursive: true, dereference: true, filter });
      }
      // The folder where it was installed is compiled in.
      mkdirSync(join(root, prefix, '..'), { recursive: true });
      symlinkSync('/', join(root, prefix));
      addScript(root, 'start-postgres', START_POSTGRES);
      addUser(root, 'postgres', 999);
    },
  },
};

/** Puts a program in /bin. conda's libraries go to /lib, where it looks for them, and the machine's keep their paths. */
export function addProgram(root: string, program: string): void {
  const prefix = join(program, '../..');
  // ldd calls kubectl static, though it needs the loader, which it does list for the shell.
  for (const file of [program, ...librariesOf(program), ...librariesOf('/bin/sh')]) {
    const path = normalize(file);
    cpSync(realpathSync(path), join(root, path.startsWith(prefix) ? path.slice(prefix.length) : path));
  }
}

function librariesOf(program: string): string[] {
  // ldd fails on a static program.
  return spawnSync('ldd', [program], { encoding: 'utf8' }).stdout.match(/\/\S+(?= \(0x)/g) ?? [];
}

function addScript(root: string, name: string, text: string): void {
  writeFileSync(join(root, 'bin', name), text, { mode: 0o755 });
}

function addUser(root: string, name: string, id: number): void {
  writeFileSync(join(root, 'etc/passwd'), `root:x:0:0::/root:/bin/sh\n${name}:x:${id}:${id}::/tmp:/bin/sh\n`);
  writeFileSync(join(root, 'etc/group'), `root:x:0:\n${name}:x:${id}:\nnogroup:x:${id}:\n`);
}
