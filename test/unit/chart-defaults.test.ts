import { cpSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { afterAll, expect, test } from 'vitest';
import { parse } from 'yaml';
import { INHERITED_SETTINGS as SETTINGS, installationSettings } from '../../src/model/settings.ts';
import { Sandbox } from '../support/sandbox.ts';
import { projectFile, projectRoot, toolPath } from '../support/tools.ts';

const chart = join(projectRoot, 'charts/evenkeel');
const sandbox = new Sandbox();
afterAll(() => sandbox.dispose());

const template = (helm, path, values) =>
  sandbox.run(toolPath(helm), ['template', 'evenkeel', path, '-f', '-'], { input: values });

function starts([key, text]) {
  try {
    return text === '' || Boolean(installationSettings({ [key]: text }));
  } catch {
    return false;
  }
}

/** A failure ends a render, so a copy of the chart's checks prints each verdict in its place. */
async function installs(helm, cases) {
  const probe = join(sandbox.dir, helm);
  mkdirSync(join(probe, 'templates'), { recursive: true });
  for (const file of ['Chart.yaml', 'templates/_serve.tpl']) cpSync(join(chart, file), join(probe, file));
  const checks = projectFile('charts/evenkeel/templates/_check-defaults.tpl').replace(
    '- fail (',
    '- print (',
  );
  writeFileSync(join(probe, 'templates/_check.tpl'), checks);
  writeFileSync(
    join(probe, 'templates/verdicts.yaml'),
    `installs:{{ range .Values.cases }}
- {{ include "evenkeel.checkDefaults" (dict "Values" (dict "defaults" .)) | empty }}{{ end }}`,
  );
  const values = JSON.stringify({ cases: cases.map(([key, text]) => ({ [key]: text })) });
  return parse((await template(helm, probe, values.replaceAll('\ufeff', '\\ufeff'))).stdout).installs;
}

const of = (words) => fc.constantFrom(...words.split('|'));
const joined = (...parts) => fc.tuple(...parts).map((texts) => texts.join(''));
const several = (item, separators) =>
  joined(item, fc.string({ unit: joined(of(separators), item), maxLength: 2 }));
const mostly = (good, bad) => fc.oneof({ arbitrary: of(good), weight: 12 }, of(bad));

const word = of(
  'true|false|yes|no|on|off|none|never|always|ever|auto|hold|pass|enforce|audit|dry-run|all|annotated|roll|' +
    'notify|run|combined|nohooks|separate|on-change|team-a|0|7|007|2147483647|2147483648|-1| ',
);
const length = several(
  joined(
    mostly('0|1|30|1.5|08|3550|3551|24855', '1,5|.5|12345678901|'),
    of('| '),
    mostly('ms|s|sec|seconds|m|M|mins|minute|h|H|hrs|hour|d|days|w|weeks', 'y|month|hs|'),
  ),
  '| |, | and |, and ',
);
const list = several(
  joined(
    mostly('configmap/|cm/|secrets/|secretproviderclass/|sts/', 'cm:|'),
    mostly('app|a.b-c|7|app/Key.txt', 'app-|a_b|app/a/b|'),
  ),
  ',|, | |\n- |;|", "| none ',
);
const time = mostly('02:00|2:00|2am|12am|12:30 pm|0:00|23.59|24:00|08:09:00', '2|13pm|0am|24:01|02:60');
const window = several(
  joined(
    mostly('|Sat |mon-fri |Tues, Thurs and Sundays |weekends |Fri – Mo ', 'Sta |S |mon-wed-fri |and '),
    fc.oneof({ arbitrary: joined(time, of('-| - | to |—'), time), weight: 5 }, fc.constant('')),
    mostly('|| UTC| Europe/Berlin|, US/Eastern| (Asia/Kolkata)| UTC+2| -05:00', ' BST| Europe/Berlim| +24'),
  ),
  '; |,|, |\r\n- |", "',
);
const SHAPES = { window, watch: list, exclude: list, after: list };
for (const key of ['minInterval', 'jobTtl', 'delay', 'soak']) SHAPES[key] = length;

async function casesFor(key) {
  const text = SHAPES[key] ? fc.oneof({ arbitrary: SHAPES[key], weight: 4 }, word) : word;
  const slipped = fc
    .tuple(text, fc.nat(), of('|||,| |-|x|0|\u00a0|\n|é'))
    .map(([whole, at, typed]) => whole.slice(0, at % 40) + typed + whole.slice((at % 40) + 1));
  const typed = fc.oneof(
    text,
    text.map((each) => each.toUpperCase()),
    joined(of(' |\t|\ufeff|\u00a0'), text, of(' |\r\n')),
    slipped,
  );
  const numRuns = key === 'window' ? 600 : 200;
  return (await fc.sample(typed, { seed: 19, numRuns })).map((each) => [key, each]);
}

test.each(['helm', 'helm3'])(
  'under %s a default installs if and only if the program reads it',
  async (helm) => {
    const zones = Intl.supportedValuesOf('timeZone').map((zone) => ['window', `Sat ${zone}`]);
    const cases = [
      ...(await Promise.all(Object.keys(SETTINGS).map(casesFor))).flat(),
      ...(helm === 'helm' ? zones : []),
    ];
    const verdicts = await installs(helm, cases);
    expect(cases.filter((each, at) => verdicts[at] !== starts(each))).toEqual([]);
    for (const key of Object.keys(SETTINGS))
      expect(new Set(verdicts.filter((_, at) => cases[at][0] === key)), key).toEqual(new Set([true, false]));
  },
  60_000,
);

test.each([
  ['jobTtl: 1M', 'defaults.jobTtl cannot be read: "1M". Use seconds'],
  ['window: Sat 02:00-04:00 Europe/Berlim', 'defaults.window cannot be read'],
  ['after: [db]', 'defaults.after cannot be read'],
  ['delay: -5', 'defaults.delay cannot be read'],
  ['mode: off', 'defaults.mode cannot be read'],
])('the chart refuses %s', async (line, words) => {
  await expect(template('helm', chart, `defaults:\n  ${line}`)).rejects.toThrow(words);
});

test('the chart takes values as people write them, also where YAML reads a word as a boolean', async () => {
  const defaults =
    '{jobTtl: off, ignore: no, runOnce: yes, delay: 1 hour, window: "Sat 1am-2am, Sun 1am-2am"}';
  const { stdout } = await template('helm', chart, `defaults: ${defaults}`);
  const flag = (name) => new RegExp(`"--${name}=(.*)"`).exec(stdout)[1];
  const flags = { jobTtl: flag('job-ttl'), runOnce: flag('run-once'), delay: flag('delay') };
  expect(installationSettings(flags)).toMatchObject({
    jobTtl: { value: 'never' },
    runOnce: { value: 'true' },
    delay: { value: 3_600_000 },
  });
});
