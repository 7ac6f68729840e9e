// The restarts that Evenkeel adds, with the real PostgreSQL and nginx. The oracle is what they answer.
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { configMap, deployment, secret, stampOf, statefulSet } from '../support/builders.ts';
import { eventOf } from '../support/delivery.ts';
import { consistently, eventually } from '../support/eventually.ts';
import { edit, expectStatus, run } from '../support/operator.ts';
import {
  api,
  containersOf,
  imageOf,
  installChart,
  namespace,
  podsOf,
  printed,
  sandbox,
} from './support/real-node.ts';

const until = (check) => eventually(check, { timeoutMs: 150_000, intervalMs: 500 });
const QUICK = { terminationGracePeriodSeconds: 1 };

beforeAll(() => installChart());
afterAll(() => sandbox.dispose());

async function start(ns, workload) {
  await until(async () => stampOf((await ns.api.create(workload, { dryRun: 'All' })).object) !== undefined);
  await ns.apply(workload);
  await until(() => ns.rolledOut(workload.kind, workload.metadata.name));
}

/** No controller binds volumes here, so the claim is bound by hand to a folder on the node. */
async function bind(ns, name, spec) {
  const [volume, claim] = ['PersistentVolume', 'PersistentVolumeClaim'].map((kind) => ({
    apiVersion: 'v1',
    kind,
  }));
  const annotations = { 'pv.kubernetes.io/bind-completed': 'yes' };
  const { object } = await ns.api.create({
    ...claim,
    metadata: { name, annotations },
    spec: { ...spec, volumeName: name },
  });
  const stored = {
    accessModes: spec.accessModes,
    capacity: spec.resources.requests,
    hostPath: { path: `/var/lib/${name}`, type: 'DirectoryOrCreate' },
    claimRef: { name, namespace: ns.name, uid: object.metadata.uid },
  };
  await api.create({ ...volume, metadata: { name }, spec: stored });
  await ns.api.patchStatus(claim, name, { phase: 'Bound' });
}

describe.concurrent('with the default settings', () => {
  test("a password is changed in PostgreSQL and then in its Secret, and only the database's clients roll", async () => {
    const ns = await namespace('password');
    const login = (password) => secret('login', { password });
    const fromLogin = (name) => ({ name, valueFrom: { secretKeyRef: { name: 'login', key: 'password' } } });
    const claim = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } };
    const image = imageOf('postgres:1');
    const volumeMounts = [{ name: 'data', mountPath: '/data' }];
    const owner = {
      name: 'own',
      image,
      volumeMounts,
      command: ['chown', '999', '/data'],
      securityContext: { runAsUser: 0 },
    };
    await bind(ns, 'data-db-0', claim);
    await ns.apply(login('first'));
    await start(
      ns,
      statefulSet('db', {
        image,
        pod: { ...QUICK, initContainers: [owner] },
        container: {
          volumeMounts,
          env: [fromLogin('POSTGRES_PASSWORD'), { name: 'PGDATA', value: '/data/postgres' }],
          readinessProbe: { tcpSocket: { port: 5432 }, periodSeconds: 1, timeoutSeconds: 10 },
        },
        spec: { volumeClaimTemplates: [{ metadata: { name: 'data' }, spec: claim }] },
      }),
    );
    const [{ status }] = await podsOf(ns, 'db');
    const logIn = `until psql -h ${status.podIP} -c 'select 1' >/dev/null 2>&1; do sleep 1; done`;
    await start(
      ns,
      deployment('client', {
        image,
        pod: QUICK,
        container: {
          env: [fromLogin('PGPASSWORD')],
          command: [
            'sh',
            '-c',
            `${logIn}; echo "in with $PGPASSWORD"; touch /tmp/ready; exec sleep infinity`,
          ],
          readinessProbe: {
            exec: { command: ['test', '-e', '/tmp/ready'] },
            periodSeconds: 2,
            timeoutSeconds: 30,
          },
        },
      }),
    );
    const database = await containersOf(ns, 'db');

    await ns.kubectl([
      'exec',
      'db-0',
      '-c',
      'app',
      '--',
      'psql',
      '-c',
      "alter user postgres password 'second'",
    ]);
    await edit(ns, login('second'));
    await expectStatus(ns, { db: 'waiting approval', client: 'waiting order' });
    expect(await printed(ns, 'client')).toEqual(['in with first']);
    await run(ns, 'dismiss statefulset/db');
    await run(ns, 'wait secret/login');
    expect(await printed(ns, 'client')).toEqual(['in with second']);
    await consistently(async () => expect(await containersOf(ns, 'db')).toEqual(database));
  });

  test('a StatefulSet of nginx whose new pod never turns Ready heals once its config is corrected', async () => {
    const ns = await namespace('repair');
    const config = (port, body) =>
      configMap('web', {
        'nginx.conf': `events {} http { server { listen ${port}; return 200 "${body}"; } }`,
      });
    const served = async () =>
      Promise.all(
        (await podsOf(ns)).map(({ status }) =>
          fetch(`http://${status.podIP}:8080`, { signal: AbortSignal.timeout(5000) }).then(
            (answer) => answer.text(),
            () => 'down',
          ),
        ),
      );
    await ns.apply(config(8080, 'one'));
    await start(
      ns,
      statefulSet('web', {
        image: imageOf('nginx:1'),
        spec: { replicas: 2 },
        pod: { ...QUICK, volumes: [{ name: 'config', configMap: { name: 'web' } }] },
        container: {
          volumeMounts: [{ name: 'config', mountPath: '/etc/nginx' }],
          readinessProbe: { tcpSocket: { port: 8080 }, periodSeconds: 1, timeoutSeconds: 10 },
        },
      }),
    );
    const [, replaced] = await containersOf(ns);

    await edit(ns, config(8081, 'two'));
    await until(async () => expect([undefined, replaced]).not.toContain((await containersOf(ns))[1]));
    expect(await served()).toEqual(['one', 'down']);
    await edit(ns, config(8080, 'two'));
    await until(async () => expect(await served()).toEqual(['two', 'two']));
    expect(await eventOf(ns, 'PodDeleted', 'StatefulSet')).toContain('web-1');
  });
});
