import { describe, expect, test } from 'vitest';
import { contextOf } from '../../../src/engine/write-context.ts';
import { installationSettings } from '../../../src/model/settings.ts';
import { deployment, job, manifest, request, settings } from '../support/index.ts';

const context = (object, flags = {}, namespace = {}) =>
  contextOf(request(object, { installation: installationSettings(flags) }), { metadata: namespace });
const AUTO = { 'reloader.stakater.com/auto': 'true' };
const web = (options = {}) => deployment('web', options);
const owned = (workload) => ({
  ...workload,
  metadata: { ...workload.metadata, ownerReferences: [{ kind: 'Kafka', name: 'k', controller: true }] },
});
const cronJob = (annotations) => ({
  ...manifest('CronJob', 'sync', { annotations }),
  spec: { jobTemplate: { spec: job('sync').spec } },
});

test("the workload's annotation wins, then its label, then the pod template's, then the namespace's", () => {
  const places = ['annotations', 'labels', 'podAnnotations', 'podLabels'];
  const delays = [0, 1, 2, 3, 4].map((from) => {
    const options = places.map((place, index) => [place, settings({ delay: `${index + 1}` })]).slice(from);
    return context(
      web(Object.fromEntries(options)),
      {},
      { labels: settings({ delay: '5', enabled: 'true' }) },
    );
  });
  expect(delays.map((each) => each.settings.delay.value)).toEqual([1000, 2000, 3000, 4000, 5000]);
  expect(delays.flatMap(({ problems }) => problems)).toEqual([]);
});

test.each([
  [{}, false],
  [{ annotations: settings({ delay: '1' }) }, false],
  [{ annotations: { 'reloader.stakater.com/auto': 'false' } }, false],
  [{ podLabels: settings({ ignore: 'false' }) }, true],
  [{ annotations: settings({ watch: 'cm/a' }) }, true],
  [{ annotations: settings({ follow: 'all' }) }, true],
  [{ podAnnotations: AUTO }, true],
  [{ annotations: { 'secretproviderclass.reloader.stakater.com/reload': 'vault' } }, true],
  [{ annotations: { 'wave.pusher.com/update-on-config-change': 'true' } }, true],
])('under follow: annotated, %j asks to be served: %s', (options, served) => {
  const inherited = { annotations: settings({ ignore: 'false', watch: 'cm/b' }) };
  expect(context(web(options), { follow: 'annotated' }, inherited).leftAlone === undefined).toBe(served);
});

describe('on-change: run', () => {
  const RUN = settings({ 'on-change': 'run' });

  test('is read from a CronJob alone', () => {
    expect(context(cronJob(RUN), { runCronJobs: true })).toMatchObject({
      leftAlone: undefined,
      problems: [],
    });
    const misplaced = [expect.stringContaining('only from a CronJob itself')];
    expect(context(cronJob({}), { runCronJobs: true }, { annotations: RUN })).toMatchObject({
      leftAlone: expect.any(String),
      problems: misplaced,
    });
    expect(context(web({ annotations: RUN }))).toMatchObject({
      settings: { onChange: { value: 'roll' } },
      problems: misplaced,
    });
    expect(() => installationSettings({ onChange: 'run' })).toThrow('only from a CronJob itself');
  });

  test('needs runCronJobs, and says so', () => {
    expect(context(cronJob(RUN))).toMatchObject({
      leftAlone: expect.any(String),
      problems: [expect.stringContaining('runCronJobs')],
    });
  });
});

describe("Reloader's annotations", () => {
  test.each([
    ["an operator's workload", owned(web({ podAnnotations: AUTO }))],
    ['a CronJob', cronJob(AUTO)],
  ])('opt in %s, unless an inherited setting says to ignore it', (_name, workload) => {
    const flags = { runCronJobs: true };
    expect(context(workload, flags)).toMatchObject({ leftAlone: undefined, problems: [] });
    for (const ignore of ['true', 'ture'])
      expect(context(workload, flags, { annotations: settings({ ignore }) }).leftAlone).toContain('ignore');
    expect(context(workload, { ...flags, ignore: 'true' }).leftAlone).toContain('ignore');
  });

  test("leave a CronJob's own Job alone, in silence", () => {
    expect(context(owned(job('sync', { podAnnotations: AUTO })))).toMatchObject({
      leftAlone: expect.any(String),
      problems: [],
    });
  });

  test.each([
    ['1m', { value: 60_000 }],
    ['a while', { unreadable: true }],
  ])('give a pause-period of %j as the delay', (text, delay) => {
    const paused = web({ annotations: { 'deployment.reloader.stakater.com/pause-period': text } });
    expect(context(paused).settings).toMatchObject({ delay, minInterval: { origin: 'default' } });
  });
});

test.each([
  [{}, ['configmap/app', 'secretproviderclass/vault']],
  [AUTO, ['configmap/app', 'secretproviderclass/vault']],
  [{ 'configmap.reloader.stakater.com/auto': 'true' }, ['configmap/app']],
  [{ 'secretproviderclass.reloader.stakater.com/auto': 'true' }, ['secretproviderclass/vault']],
  [{ 'secretproviderclass.reloader.stakater.com/reload': 'va.*' }, ['secretproviderclass/vault']],
  [{ ...AUTO, 'secretproviderclasses.exclude.reloader.stakater.com/reload': 'vault' }, ['configmap/app']],
])('with %j a pod with a CSI volume follows %j', (annotations, expected) => {
  const pod = {
    volumes: [{ name: 'v', csi: { driver: 'd', volumeAttributes: { secretProviderClass: 'vault' } } }],
  };
  const followed = (build) =>
    context(build('web', { annotations, configMaps: ['app'], pod }))
      .following.uses()
      .flatMap(({ id, selection }) => (selection ? id : []));
  expect(followed(deployment)).toEqual(expected);
  // A run-once record holds a hash of what the Job follows, which must stay as it was.
  expect(followed(job)).toEqual(expected.filter((id) => id.startsWith('configmap')));
});

test.each([
  [web({ annotations: { 'reloader.stakater.com/autoo': 'true' } }), "not one of Reloader's"],
  [web({ annotations: { 'reloader.stakater.com/rollout-strategy': 'restart' } }), 'it is for a Rollout'],
  [web({ annotations: { 'reloader.stakater.com/rollout-strategy': 'now' } }), 'Use rollout or restart'],
  [job('migrate', { annotations: AUTO }), 'no effect on a Job'],
  [web({ podAnnotations: settings({ channel: 'team' }) }), 'can choose a channel'],
  [
    {
      apiVersion: 'argoproj.io/v1alpha1',
      kind: 'Rollout',
      metadata: { name: 'web', annotations: AUTO },
      spec: { workloadRef: { kind: 'Deployment', name: 'base' } },
    },
    'deployment/base. Put them there',
  ],
])('an annotation that is not honoured gets a warning: %#', (workload, words) => {
  expect(context(workload).problems).toEqual([expect.stringContaining(words)]);
});
