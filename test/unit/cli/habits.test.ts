import * as fc from 'fast-check';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { freezeEnd } from '../../../src/cli/freeze-end.ts';
import { parseSelector } from '../../../src/cli/label-selector.ts';
import { targetsIn } from '../../../src/cli/target.ts';
import { changesBetween } from '../../../src/cli/watch-status.ts';
import { satisfies, selectorText } from '../../../src/model/selectors.ts';
import { versionAnnotation, versionOfHolder, VERSION } from '../../../src/model/version.ts';

test.each([
  ['deploy web', 'deploy/web'],
  ['deploy web api', 'deploy/web deploy/api'],
  ['deploy/web cm/app', 'deploy/web cm/app'],
  ['deploy', 'deploy'],
])('%s names %s', (words, targets) => {
  expect(targetsIn(words.split(' '))).toEqual(targets.split(' '));
});

describe('-l', () => {
  const labels = { app: 'web', 'example.com/tier': 'Front_1', shard: '3', empty: '' };

  test.each([
    ['', true],
    ['app=web', true],
    [' app == web , shard ', true],
    ['app=Web', false],
    ['app!=web', false],
    ['other!=web', true],
    ['example.com/tier in (back, Front_1),!other', true],
    ['app notin (web,api),shard', false],
    ['shard>2,shard<4', true],
    ['empty=', true],
    ['!app', false],
  ])('"%s" selects: %s', (text, expected) => {
    expect(parseSelector(text).every((requirement) => satisfies(labels, requirement))).toBe(expected);
  });

  test.each(['app=web,', '=web', 'app=a b', 'app in web', 'app in (a', '!app=web', 'app=*', 'app IN (a)'])(
    '"%s" is refused',
    (text) => expect(parseSelector(text)).toBeUndefined(),
  );

  test('any selector is read as it was printed', async () => {
    const name = fc.stringMatching(/^[a-z]([\w.-]{0,6}[a-z0-9])?$/);
    const requirement = fc.oneof(
      fc.record({ key: name, operator: fc.constantFrom('Exists', 'DoesNotExist') }),
      fc.record({
        key: name,
        operator: fc.constantFrom('In', 'NotIn'),
        values: fc.array(name, { minLength: 1 }),
      }),
    );
    await fc.assert(
      fc.property(fc.array(requirement), (matchExpressions) => {
        expect(parseSelector(selectorText({ matchExpressions }))).toEqual(matchExpressions);
      }),
      { seed: 1 },
    );
  });
});

describe('freeze --until, at 13:00 in Berlin on the day before summer time', () => {
  const now = Date.parse('2027-03-27T12:00:00Z');
  afterEach(() => vi.unstubAllEnvs());

  test.each([
    ['2027-04-01T08:00:00Z', '2027-04-01T08:00'],
    ['2027-04-01 08:00 -05:00', '2027-04-01T13:00'],
    ['2027-04-01 08:00', '2027-04-01T06:00'],
    ['2027-04-01', '2027-03-31T22:00'],
    ['18:00', '2027-03-27T17:00'],
    ['9:30', '2027-03-28T07:30'],
  ])('%s is %s UTC', (until, end) => {
    vi.stubEnv('TZ', 'Europe/Berlin');
    expect(freezeEnd({ until }, now)).toBe(Date.parse(`${end}Z`));
  });

  test.each([
    ['2027-03-01T08:00:00Z', 'has passed'],
    ['2028-02-30', 'cannot read'],
    ['24:30', 'cannot read'],
    ['2h', 'cannot read'],
    ['', 'cannot read'],
  ])('"%s" is refused', (until, cause) => {
    expect(() => freezeEnd({ until }, now)).toThrow(cause);
  });
});

test('a watch shows what changed, what left the wanted states, and what has gone', () => {
  const row = (name, state, message = '') => ({
    namespace: 'shop',
    kind: 'Deployment',
    name,
    state,
    message,
  });
  const before = [
    row('same', 'waiting', '9s'),
    row('done', 'waiting'),
    row('gone', 'waiting'),
    row('calm', 'held'),
  ];
  const after = [
    row('same', 'waiting', '7s'),
    row('done', 'current'),
    row('new', 'waiting'),
    row('calm', 'current'),
  ];
  const changes = changesBetween(before, after, ({ state }) => state === 'waiting');
  expect(changes.map(({ name, state }) => `${name} ${state}`)).toEqual([
    'done current',
    'new waiting',
    'gone deleted',
  ]);
});

test('the version on a Lease counts only while its writer holds the Lease', () => {
  const annotations = versionAnnotation('pod-a');
  const holders = ['pod-a', 'pod-b', '', undefined];
  expect(holders.filter((holder) => versionOfHolder(holder, annotations) === VERSION)).toEqual(['pod-a']);
});
