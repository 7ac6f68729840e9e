import { expect, test } from 'vitest';
import { settings } from '../../support/builders.ts';
import { deployment, MemoryFacts, NOW, touch, write } from '../support/index.ts';
import { startPod } from '../support/revisions.ts';

const volumes = [
  {
    name: 'keys',
    csi: { driver: 'secrets-store.csi.k8s.io', volumeAttributes: { secretProviderClass: 'keys' } },
  },
];

test.for([
  ['secret/db', false],
  ['projects/shop/secrets/db/versions/latest', false],
  ['projects/shop/locations/europe-west1/secrets/db/versions/latest', false],
  ['projects/shop/secrets/token/versions/latest', true],
  ['secret/db/versions/token', true],
] as const)('with db excluded, whether a rotation of %s restarts the pods', async ([id, rolls]) => {
  const facts = new MemoryFacts({ kind: 'SecretProviderClass', metadata: { name: 'keys' } });
  const annotations = settings({ exclude: 'secretproviderclass/keys/db' });
  const container = { volumeMounts: [{ name: 'keys', mountPath: '/keys' }] };
  await write(facts, deployment('web', { annotations, container, pod: { volumes } }));
  startPod(facts, 'deployment/web', NOW);
  const [pod] = await facts.pods();
  const report = {
    metadata: {
      ownerReferences: [{ kind: 'Pod', uid: pod.metadata.uid }],
      annotations: {
        'evenkeel.dev/first-versions': JSON.stringify({ pod: pod.metadata.uid, versions: { [id]: '1' } }),
      },
    },
    status: { podName: pod.metadata.name, secretProviderClassName: 'keys', objects: [{ id, version: '2' }] },
  };
  Object.assign(facts, {
    list: ({ plural }) => Promise.resolve(plural.endsWith('statuses') ? [report] : []),
  });
  expect((await touch(facts, 'deployment/web')).rolls).toBe(rolls);
});
