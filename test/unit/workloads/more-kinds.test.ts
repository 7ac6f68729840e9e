import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { withValue } from '../../../src/model/edits.ts';
import { kindDeclarations } from '../../../src/model/kind-declaration.ts';
import { installationSettings } from '../../../src/model/settings.ts';
import { templateChanges, withStamp } from '../../../src/model/template.ts';
import { kindNamed, kindsOf } from '../../../src/workloads/index.ts';
import { denormalise, normalise } from '../../../src/workloads/normal-form.ts';
import { deployment, onTheWire } from '../support/index.ts';

const declared = (text) => kindsOf(installationSettings({ workloadKinds: kindDeclarations.parse(text) }));
const kinds = declared(`apps.kruise.io/v1beta1/StatefulSet/statefulsets/spec.template,
  apps.openshift.io/v1/DeploymentConfig/deploymentconfigs/spec.template, argoproj.io/v1alpha1/Rollout/rollouts/spec.other`);
const { template } = onTheWire(deployment('web')).spec;
const progress = (name, spec, status) => {
  const kind = kindNamed(name, kinds);
  return kind.progress(
    normalise(kind, { metadata: { generation: 2 }, spec: { template, replicas: 4, ...spec }, status }),
  );
};
const DONE = { observedGeneration: 2, replicas: 4, updatedReplicas: 4, availableReplicas: 4 };

test('a name that two groups have means the built-in kind, and a built-in kind cannot be declared again', () => {
  const ids = ['statefulset', 'statefulset.apps.kruise.io', 'deploymentconfigs'].map(
    (name) => kindNamed(name, kinds).id,
  );
  expect(ids).toEqual(['StatefulSet', 'StatefulSet.apps.kruise.io', 'DeploymentConfig']);
  expect(kinds.filter(({ kind }) => kind === 'Rollout').map(({ templatePath }) => templatePath)).toEqual([
    ['spec', 'template'],
  ]);
});

test.each(['CloneSet', 'a.io/v1/cloneSet/clonesets/spec', 'a.io/v1/CloneSet/*/spec', 'a.io/v1/A/as/spec..b'])(
  '%s declares no kind',
  (text) => expect(kindDeclarations.parse(text)).toBeUndefined(),
);

test.each([
  ['healthy', {}, { phase: 'Healthy' }, { finished: true, replaced: true, stuck: false }],
  ['not yet seen', {}, { phase: 'Healthy', observedGeneration: '1' }, { finished: false, replaced: false }],
  [
    'at a canary step',
    {},
    { phase: 'Paused', updatedReplicas: 1 },
    { finished: false, stuck: false, manual: undefined },
  ],
  [
    'blue-green with old pods left',
    {},
    { phase: 'Healthy', replicas: 8 },
    { finished: true, replaced: false },
  ],
  ['aborted', {}, { phase: 'Degraded', abort: true, updatedReplicas: 0 }, { finished: false, stuck: true }],
  ['paused by hand', { paused: true }, { phase: 'Paused' }, { finished: true, manual: 'paused' }],
  [
    'restarting',
    { restartAt: '2026-01-01T00:00:00Z' },
    { phase: 'Healthy' },
    { finished: false, replaced: false },
  ],
  [
    'restarted',
    { restartAt: '2026-01-01T00:00:00Z' },
    { restartedAt: '2026-01-01T00:00:00Z' },
    { finished: true },
  ],
])('a Rollout that is %s', (_name, spec, status, expected) => {
  expect(progress('rollout', spec, { ...DONE, observedGeneration: '2', ...status })).toMatchObject(expected);
});

describe('a declared kind', () => {
  const inPlace = { updateStrategy: { rollingUpdate: { podUpdatePolicy: 'InPlaceIfPossible' } } };
  const env = [
    { name: 'A', valueFrom: { fieldRef: { fieldPath: "metadata.annotations['evenkeel.dev/checksum']" } } },
  ];
  const readsStamp = { spec: { containers: [{ name: 'app', env }] } };

  test.each([
    ['done', {}, DONE, { finished: true, manual: undefined }],
    ['half way', {}, { ...DONE, updatedReplicas: 2 }, { finished: false }],
    ['surging', {}, { ...DONE, replicas: 5 }, { finished: false }],
    [
      'partitioned by percent',
      { updateStrategy: { partition: '30%' } },
      { ...DONE, updatedReplicas: 2 },
      { finished: true, manual: 'partition' },
    ],
    [
      'updated only on the nodes of a selector',
      { updateStrategy: { rollingUpdate: { selector: { matchLabels: { canary: 'true' } } } } },
      { observedGeneration: 2, desiredNumberScheduled: 3, updatedNumberScheduled: 1, numberAvailable: 3 },
      { finished: true, manual: 'partition' },
    ],
    [
      'cancelled',
      {},
      {
        ...DONE,
        updatedReplicas: 0,
        conditions: [{ type: 'Progressing', status: 'False', reason: 'RolloutCancelled' }],
      },
      { finished: true, manual: 'no-trigger' },
    ],
    ['paused', { updateStrategy: { rollingUpdate: { paused: true } } }, DONE, { manual: 'paused' }],
    ['updated in place', inPlace, DONE, { manual: 'in-place' }],
    [
      'updated in place, and reads the checksum',
      { ...inPlace, template: readsStamp },
      DONE,
      { manual: undefined },
    ],
    [
      'on every node',
      {},
      { observedGeneration: 2, desiredNumberScheduled: 3, updatedNumberScheduled: 1 },
      { finished: false, wanted: 3 },
    ],
    [
      'not ready by its condition',
      {},
      { conditions: [{ type: 'Ready', status: 'False' }] },
      { finished: false },
    ],
    ['silent about its pods', {}, undefined, { finished: true, stuck: undefined }],
  ])('that is %s', (_name, spec, status, expected) => {
    expect(progress('statefulset.apps.kruise.io', spec, status)).toMatchObject(expected);
  });

  test.each([
    [undefined, undefined],
    [[{ type: 'ConfigChange' }], undefined],
    [[{ type: 'ImageChange' }], 'no-trigger'],
    [[], 'no-trigger'],
  ])('a DeploymentConfig with the triggers %j', (triggers, manual) => {
    expect(progress('deploymentconfig', { triggers }, DONE).manual).toBe(manual);
  });

  test("a DeploymentConfig's selector is read as labels", () => {
    const object = { metadata: {}, spec: { template, selector: { chart: 'a-1' } } };
    expect(normalise(kindNamed('deploymentconfig', kinds), object).spec.selector).toEqual({
      matchLabels: { chart: 'a-1' },
    });
  });
});

test('a template that a Go program wrote back is the same template', () => {
  const kind = kindNamed('rollout');
  const container = { name: 'app', image: 'app:1', resources: { limits: { cpu: 0.5 } } };
  const rewritten = { ...container, resources: { limits: { cpu: '500m' }, requests: {} }, env: null };
  const [a, b] = [
    { spec: { containers: [container] } },
    { metadata: { creationTimestamp: null }, spec: { containers: [rewritten] } },
  ].map((each) => normalise(kind, { metadata: {}, spec: { template: each } }));
  expect(templateChanges(a, b).any).toBe(false);
});

test('an edit of the normal form lands at the declared path, and nowhere else', async () => {
  const path = fc.array(fc.constantFrom('spec', 'template', 'pod', 'a'), { minLength: 1, maxLength: 4 });
  const property = fc.property(path, fc.option(fc.constant('stamp'), { nil: undefined }), (names, stamp) => {
    const kind = declared(`example.com/v1/Server/servers/${names.join('.')}`).at(-1);
    const written = withValue(template, ['spec', 'dnsPolicy'], 'ClusterFirst');
    const original = withValue({ metadata: { name: 'web' } }, names, written);
    const edited = denormalise(kind, withStamp(normalise(kind, original), stamp), original);
    expect(edited).toEqual(
      withValue(original, [...names, 'metadata', 'annotations', 'evenkeel.dev/checksum'], stamp),
    );
  });
  await fc.assert(property, { seed: 14 });
});
