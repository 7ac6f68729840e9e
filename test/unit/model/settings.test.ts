import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { contextOf } from '../../../src/engine/write-context.ts';
import { holdingSetting, installationSettings, readLayer, SETTINGS } from '../../../src/model/settings.ts';
import { deployment, MemoryFacts, request, settings } from '../support/index.ts';

const read = (name, text) => readLayer(settings({ [name]: text }), 'object', 'this Job');
const valueOf = (name, text) => Object.values(read(name, text).settings)[0]?.value;
const isRead = ({ unreadable, incomplete }) => !unreadable && !incomplete;
const both = [
  { kind: 'configmap', name: 'app' },
  { kind: 'secret', name: 'db' },
];

test.for([
  ['ignore', ' True\n', true],
  ['ignore', 'yes', true],
  ['park', 'Off', false],
  ['run-once', 'on', 'true'],
  ['approval', 'no', 'never'],
  ['soak', 'off', 0],
  ['delay', '1 hour', 3_600_000],
  ['delay', '1 Hour, 2 mins and 3 seconds', 3_723_000],
  ['job-ttl', '30 days', 2_592_000],
  ['job-ttl', '1H30M', 5400],
  ['job-ttl', 'off', 'never'],
  ['mode', 'AUDIT', 'audit'],
  ['run-once', 'Ever ', 'ever'],
  ['max-rollouts', ' 12 ', 12],
  ['min-interval', '0', 0],
  ['min-interval', '90', 90_000],
  ['min-interval', '1H30m', 5_400_000],
  ['job-ttl', '0', 0],
  ['job-ttl', '1.5h', 5400],
  ['job-ttl', '7d', 604_800],
  ['job-ttl', 'Never', 'never'],
  ['watch', 'configmap/app,secret/db', both],
  ['watch', ' ConfigMap/App , Secret/db, ', both],
  ['watch', 'configmap/app\r\nsecret/db\r\n', both],
  ['watch', '- configmap/app\n- secret/db', both],
  ['watch', '["configmap/app", "secret/db"]', both],
  ['exclude', 'secret/db/Tls.CRT', [{ kind: 'secret', name: 'db', key: 'Tls.CRT' }]],
] as const)('%s: %j is read', ([name, text, value]) => {
  expect(valueOf(name, text)).toEqual(value);
});

function inEffect(options, inherited = {}) {
  const { settings: found, problems } = contextOf(request(deployment('web', options)), {
    metadata: { annotations: settings(inherited) },
  });
  return { ...found, problems, held: holdingSetting(found) };
}

// The setting, the bad text, the namespace's value that does more, and the outcome.
const HELD = Symbol('held');
const MISTAKES = [
  ['ignore', 'ture', 'false', true],
  ['mode', 'dry-run', 'enforce', 'audit'],
  ['follow', 'some', 'all', 'annotated'],
  ['watch', 'app', 'cm/other', []],
  ['exclude', 'app', 'none', HELD],
  ['onChange', 'notfy', 'roll', 'notify'],
  ['chartNoise', 'off', 'hold', 'pass'],
  ['minInterval', '5 minutes ago', '0', HELD],
  ['maxRollouts', '-1', '0', 1],
  ['hookStrategy', 'seperate', 'combined', 'nohooks'],
  ['jobTtl', '1M', '1h', 'never'],
  ['runOnce', 'once', 'ever', 'false'],
  ['prePuller', '', 'true', false],
  ['prePull', 'alway', 'on-change', 'always'],
  ['park', 'flase', 'true', false],
  ['window', 'never', 'always', HELD],
  ['after', 'statefulset/db, api', 'none', HELD],
  ['delay', '1,5h', '0', HELD],
  ['approval', 'required', 'never', HELD],
  ['soak', '5M', '0', HELD],
  ['channel', 'team a', 'default', 'none'],
] as const;

test.for(MISTAKES)('%s: %j gets a warning, and does least wherever it stands', ([key, text, more, least]) => {
  const { name, allowed } = SETTINGS[key];
  const places = ['annotations', 'labels', 'podAnnotations', 'podLabels'];
  for (const found of [
    ...places.map((place) => inEffect({ [place]: settings({ [name]: text }) }, { [name]: more })),
    inEffect({}, { [name]: text }),
  ]) {
    expect(found.held === key ? HELD : found[key].value).toEqual(least);
    expect(found.problems).toEqual([expect.stringMatching(`^evenkeel.dev/${name} on .*Use ${allowed}$`)]);
  }
  expect(() => installationSettings({ [key]: text })).toThrow(`--${name}`);
});

test('what an unreadable value counts as is itself a value', () => {
  for (const { name } of Object.values(SETTINGS)) expect(valueOf(name, '?'), name).toBeDefined();
});

test.for(['2147483648', '1y', '1 month', '30M', '1M 2d', 'on'])('job-ttl: %j sets no TTL', (text) => {
  expect(read('job-ttl', text).settings.jobTtl).toMatchObject({ value: 'never', unreadable: true });
});

test('a good value on the object wins over a mistake on its namespace', () => {
  expect(inEffect({ annotations: settings({ delay: '1m' }) }, { delay: 'soon' }).held).toBeUndefined();
});

test('the good items of a list count', () => {
  const annotations = settings({ watch: 'cm/app, db, secret/db', window: 'Sat 1am-2am; soon' });
  const found = inEffect({ annotations });
  expect(found).toMatchObject({
    watch: { value: both },
    window: { value: [{ days: [6] }] },
    held: undefined,
  });
  expect(found.problems).toEqual(Array(2).fill(expect.stringContaining('The other items still count')));
});

test("a bad item of exclude leaves out what it may name, and the namespace's list too", () => {
  const annotations = settings({ exclude: 'secret/db, confgmap/app' });
  const object = deployment('web', { annotations, configMaps: ['app', 'shared', 'other'], secrets: ['db'] });
  const { following } = contextOf(request(object), {
    metadata: { annotations: settings({ exclude: 'cm/shared' }) },
  });
  expect(following.uses().flatMap(({ id, selection }) => (selection ? id : []))).toEqual(['configmap/other']);
});

test.for([
  ['evenkeel.dev/ignroe', 'ignore'],
  ['evenkeel.dev/Ignored', 'ignore'],
  ['evenkeel.io/ignore', 'ignore'],
  ['evenkel.dev/mode', 'mode'],
  ['evenkeel.dev/jobTTL', 'jobTtl'],
  ['evenkeel.dev/ttl', 'jobTtl'],
  ['evenkeel.dev/on_change', 'onChange'],
  ['evenkeel.dev/prepuler', 'prePuller'],
  ['evenkeel.dev/windows', 'window'],
] as const)('%s counts as an unreadable %s, unless that is set too', ([name, key]) => {
  const right = `evenkeel.dev/${SETTINGS[key].name}`;
  expect(readLayer({ [name]: 'x' }, 'object', 'web')).toEqual({
    settings: { [key]: expect.objectContaining({ unreadable: true, writtenAs: name }) },
    problems: [expect.stringContaining(`Rename it to ${right}`)],
  });
  const layer = readLayer({ [right]: SETTINGS[key].default, [name]: 'x' }, 'object', 'web');
  expect(isRead(layer.settings[key])).toBe(true);
});

test.for([
  ['evenkeel.dev/owner', 1],
  ['evenkeel.dev/enabled', 1],
  ['evenkeel.dev/parked', 0],
  ['example.com/ignore', 0],
  ['evenkeel.io/owner', 0],
] as const)('%s is taken for no setting', ([name, warnings]) => {
  const { settings: found, problems } = readLayer({ [name]: 'true' }, 'object', 'web');
  expect([found, problems.length]).toEqual([{}, warnings]);
});

test("the object's value wins over the namespace's, which wins over the installation's", () => {
  const facts = new MemoryFacts();
  facts.namespaceAnnotations = settings({ mode: 'audit', 'max-rollouts': '2' });
  const installation = installationSettings({ mode: 'audit', maxRollouts: '3', park: 'false' });
  const object = deployment('web', { annotations: settings({ mode: 'enforce' }) });
  expect(contextOf(request(object, { installation }), facts.namespaceObject).settings).toMatchObject({
    mode: { value: 'enforce', origin: 'object' },
    maxRollouts: { value: 2, origin: 'namespace' },
    park: { value: false, origin: 'installation' },
    onChange: { value: 'roll', origin: 'default' },
  });
});

const names = fc.constantFrom(...Object.values(SETTINGS).map(({ name }) => name));
const words = fc.constantFrom('true', 'never', '1', '0', 'h', 'm', '.', '/', ',', ' ', 'secret/', 'app', '-');
const texts = fc.oneof(fc.string({ unit: 'binary' }), fc.string({ unit: words, maxLength: 6 }));

test('any text gives either a value or one problem', async () => {
  await fc.assert(
    fc.property(names, texts, (name, text) => {
      const layer = read(name, text);
      expect(Object.values(layer.settings).filter(isRead).length + layer.problems.length).toBe(1);
      expect(valueOf(name, text)).not.toBeNaN();
    }),
    { seed: 2, numRuns: 3000 },
  );
});

test('letter case and spaces around a value never matter, but for a capital M', async () => {
  const spaces = fc.string({ unit: fc.constantFrom(' ', '\t', '\r\n', '\u00a0', '\ufeff') });
  const keyless = names.filter((name) => name !== 'exclude' && name !== 'channel');
  await fc.assert(
    fc.property(keyless, fc.string({ unit: words, maxLength: 3 }), spaces, (name, text, space) => {
      expect(valueOf(name, space + text.toUpperCase().replaceAll('M', 'm') + space)).toEqual(
        valueOf(name, text),
      );
    }),
    { seed: 3, numRuns: 3000 },
  );
});
