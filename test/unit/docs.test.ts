// Holds the manual to the code. The pages on commands and values have their tests beside the CLI's and the chart's.
import { existsSync, globSync, readdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import * as webhook from '../../src/admission/limits.ts';
import { createProgram } from '../../src/cli/program.ts';
import { MAX_UNPACKED_BYTES } from '../../src/deployers/helm/stored-release.ts';
import { MAX_ANNOTATION_BYTES } from '../../src/engine/decide.ts';
import { MAX_SOURCES } from '../../src/engine/gather-sources.ts';
import { MAX_KEYS_A_WORKLOAD } from '../../src/features/checksum/compare.ts';
import { MAX_PROGRAM_SIZE } from '../../src/features/checksum/name-patterns.ts';
import { MAX_KEYS_A_SOURCE } from '../../src/features/checksum/observe.ts';
import { MAX_EARLIER } from '../../src/features/going-back/revisions.ts';
import { GATES, STALE_REASONS, WAIT_REASONS } from '../../src/gates/index.ts';
import { MAX_RECORDS_A_NAMESPACE } from '../../src/kube/records.ts';
import { EVENT_TYPES } from '../../src/model/event-reasons.ts';
import { SETTINGS } from '../../src/model/settings.ts';
import { WORKLOAD_STATES } from '../../src/model/states.ts';
import { windows } from '../../src/model/window.ts';
import { Metrics } from '../../src/telemetry/metrics.ts';
import * as input from '../../src/yaml/limits.ts';
import * as names from '../../src/model/names.ts';
import { projectFile, projectRoot } from '../support/tools.ts';

const prose = (page) => projectFile(page).replaceAll(/^```[^]*?^```/gm, '');
const quoted = (text) => [...text.matchAll(/`([^`]+)`/g)].map(([, word]) => word);
const megabytes = (bytes) => `${bytes / 2 ** 20} MB`;
const figure = (number) => number.toLocaleString('en');
const pages = globSync(['*.md', 'docs/*.md', 'certs/*.md', 'charts/*/*.md'], { cwd: projectRoot });

/** The cells of the first table under a heading. */
function table(page, heading) {
  const [rows] = /(^\|.*\n)+/m.exec(projectFile(page).split(`# ${heading}\n`)[1]);
  return rows
    .trim()
    .split('\n')
    .slice(2)
    .map((row) =>
      row
        .split('|')
        .slice(1, -1)
        .map((cell) => cell.trim()),
    );
}

/** The text under a heading, up to the next one. */
const section = (page, heading) => prose(page).split(`# ${heading}\n`)[1].split(/^#/m)[0];

test('every setting, with its default and its values', () => {
  expect(
    table('docs/settings.md', 'Settings').map(([name, ...rest]) => [quoted(name)[0], ...rest.slice(0, 2)]),
  ).toEqual(
    Object.values(SETTINGS).map((setting) => [
      setting.name,
      setting.default && `\`${setting.default}\``,
      setting.allowed,
    ]),
  );
});

test('every label and annotation that Evenkeel writes', () => {
  const listed = quoted(section('docs/settings.md', 'What Evenkeel writes')).filter((name) =>
    name.startsWith(names.PREFIX),
  );
  const declared = Object.values(names).filter((name) => /^evenkeel\.dev\/./.test(name));
  expect(new Set([...listed, names.ENABLED])).toEqual(new Set(declared));
});

test('every metric, with its labels', async () => {
  const { registry } = new Metrics();
  const rows = table('docs/operations.md', 'Metrics').map(([metric, meaning]) => {
    const [name, ...labels] = metric.match(/\w+/g);
    return [[name], labels, quoted(meaning)];
  });
  expect(Object.fromEntries(rows.map(([[name], labels]) => [name, labels]))).toEqual(
    Object.fromEntries(registry.getMetricsAsArray().map(({ name, labelNames }) => [name, labelNames])),
  );
  const valuesOf = (metric) => rows.find(([[name]]) => name === metric)[2];
  const { values } = await registry.getSingleMetric('evenkeel_admissions_total').get();
  expect(new Set(valuesOf('evenkeel_admissions_total'))).toEqual(
    new Set(values.map(({ labels }) => labels.outcome)),
  );
});

test('every Event, with its type', () => {
  const listed = ['Normal', 'Warning'].flatMap((type) =>
    section('docs/troubleshooting.md', type)
      .match(/^- [^:]+/gm)
      .flatMap(quoted)
      .map((reason) => [reason, type]),
  );
  expect(Object.fromEntries(listed)).toEqual(EVENT_TYPES);
});

test('every state, and every reason for a wait that is not a gate', () => {
  const items = section('docs/troubleshooting.md', 'The states').match(/^- .*/gm).map(quoted);
  expect(items.map(([state]) => state)).toEqual(WORKLOAD_STATES);
  const reasonsOf = (wanted) => items.find(([state]) => state === wanted).slice(1);
  expect(new Set(reasonsOf('stale'))).toEqual(new Set(STALE_REASONS));
  const ofGates = GATES.flatMap(({ reasons }) => reasons);
  expect([...ofGates, ...reasonsOf('waiting'), ...STALE_REASONS]).toEqual(WAIT_REASONS);
});

test('every alert', () => {
  const alerts = projectFile('charts/evenkeel/templates/alerts.yaml').match(/(?<=- alert: )\w+/g);
  const listed = quoted(section('docs/operations.md', 'Alerts')).filter((word) =>
    word.startsWith('Evenkeel'),
  );
  expect(new Set(listed)).toEqual(new Set(alerts));
});

test('the limits of the webhook', () => {
  const { deadline } = parse(projectFile('charts/evenkeel/values.yaml')).webhook;
  expect(table('docs/limits.md', 'Sizes').map(([, limit]) => limit)).toEqual([
    `${megabytes(webhook.MAX_BODY_BYTES)}, and ${figure(webhook.MAX_VALUES)} values`,
    `${webhook.MAX_DEPTH} levels`,
    `${webhook.SENDER_TIMEOUT_MS / 1000} s`,
    figure(webhook.MAX_CONNECTIONS),
    megabytes(webhook.MAX_ARRIVING_BYTES),
    `${webhook.MAX_WAITING.reviews}, or ${megabytes(webhook.MAX_WAITING.bytes)}`,
    deadline.replace('s', ' s'),
  ]);
});

test('the limits on workloads and releases', () => {
  expect(Object.fromEntries(table('docs/limits.md', 'Workloads and releases'))).toMatchObject({
    'Sources of one workload': figure(MAX_SOURCES),
    'Keys told apart in one source': figure(MAX_KEYS_A_SOURCE),
    'Keys told apart in one workload': figure(MAX_KEYS_A_WORKLOAD),
    'Earlier revisions in the state': figure(MAX_EARLIER),
    "A workload's annotations": `${MAX_ANNOTATION_BYTES / 1024} KB`,
    'Records of one kind for a namespace': figure(MAX_RECORDS_A_NAMESPACE),
    'A Helm release, unpacked': megabytes(MAX_UNPACKED_BYTES),
    'Their compiled size': `${figure(MAX_PROGRAM_SIZE)} instructions`,
  });
});

test('every gate, in its order', () => {
  expect(table('docs/delivery.md', 'Gates').flatMap(([reason]) => quoted(reason))).toEqual(
    GATES.flatMap(({ reasons }) => reasons),
  );
});

test('every folder of src, with what the linter lets it import', () => {
  const folders = readdirSync(join(projectRoot, 'src')).filter((name) => !name.includes('.'));
  const { overrides } = JSON.parse(projectFile('.oxlintrc.json'));
  const allowedTo = (folder) => {
    const rules = overrides.find(({ files }) => files.includes(`src/${folder}/**`))?.rules;
    const forbidden = rules?.['no-restricted-imports'][1].patterns[0].group[0].match(/\w+/g) ?? [];
    return new Set(folders.filter((other) => other !== folder && !forbidden.includes(other)));
  };
  const stated = {};
  for (const [name, , imports] of table('docs/architecture.md', 'Folders')) {
    const [folder] = quoted(name);
    const inherited = stated[/`(\w+)` and what it may/.exec(imports)?.[1]] ?? [];
    const all = folders.filter((other) => other !== folder);
    stated[folder] = new Set(imports === 'everything' ? all : [...quoted(imports), ...inherited]);
  }
  expect(stated).toEqual(Object.fromEntries(folders.map((folder) => [folder, allowedTo(folder)])));
});

test('the files that the pages name exist', () => {
  const paths = pages
    .flatMap((page) => quoted(prose(page)))
    .filter((word) => /^(src|charts|test|certs|examples|deploy)\/\S*$/.test(word));
  expect(paths).toContain('src/engine/decide.ts');
  expect(paths.filter((path) => !existsSync(join(projectRoot, path)))).toEqual([]);
});

test('the limits of the command line', () => {
  expect(table('docs/commands.md', 'Input').map(([, limit]) => limit)).toEqual([
    megabytes(input.MAX_INPUT_BYTES),
    megabytes(input.MAX_ALIAS_BYTES),
    `${input.MAX_DEPTH} levels`,
  ]);
});

test('the examples of windows can be read', () => {
  const examples = table('docs/delivery.md', 'Windows').flatMap(([example]) => quoted(example));
  expect(examples).toContain('none');
  expect(examples.filter((example) => windows.parse(example) === undefined)).toEqual([]);
});

test('the commands that the pages give exist, with their flags', () => {
  const { commands } = createProgram('0');
  const given = pages.flatMap((page) => [
    ...projectFile(page).matchAll(/(?:^|[`$|] ?)evenkeel ([a-z]+)([^`|#\n]*)/gm),
  ]);
  const wrong = given.filter(([, name, rest]) => {
    const command = commands.find((each) => each.name() === name);
    const known = command?.options.flatMap(({ short, long }) => [short, long]);
    return (
      name !== 'help' && (!known || rest.match(/(?<= )--?\w[\w-]*/g)?.some((flag) => !known.includes(flag)))
    );
  });
  expect(given.map(([, name]) => name)).toContain('approve');
  expect(wrong.map(([text]) => text)).toEqual([]);
});

test('the chart values that the manual sets exist', () => {
  const values = parse(projectFile('charts/evenkeel/values.yaml'));
  const manual = pages.filter((page) => page.startsWith('docs/')).map((page) => projectFile(page));
  const given = manual.join('').match(/(?<=--set(?:-file)? (?:\S+,)?|Set `)[\w.]+(?==)/g);
  const valueAt = (path) => path.split('.').reduce((rest, key) => rest?.[key], values);
  expect(given).toContain('metrics.alerts.enabled');
  expect(given.filter((path) => valueAt(path) === undefined)).toEqual([]);
});

function leadsSomewhere(target, anchor) {
  if (!existsSync(join(projectRoot, target))) return false;
  const anchorOf = ([, heading]) =>
    heading
      .toLowerCase()
      .replaceAll(/[^\w -]/g, '')
      .replaceAll(' ', '-');
  return !anchor || [...prose(target).matchAll(/^#+ (.+)$/gm)].map(anchorOf).includes(anchor);
}

test.each(pages)('the links of %s lead somewhere', (page) => {
  const broken = [...prose(page).matchAll(/\]\((?!https:)([^)#]*)#?([^)]*)\)/g)].filter(
    ([, path, anchor]) => !leadsSomewhere(path ? join(dirname(page), path) : page, anchor),
  );
  expect(broken.map(([link]) => link)).toEqual([]);
});

test('the pages and headings that code and charts point to exist', () => {
  const files = globSync(['{src,bench,scripts,test,certs,examples,charts}/**/*.{ts,yaml,tpl,txt}'], {
    cwd: projectRoot,
  });
  const pointers = files.flatMap((file) =>
    [...projectFile(file).matchAll(/(docs\/[\w-]+\.md)(?:#([\w-]+))?/g)].map(([, page, anchor]) => ({
      file,
      page,
      anchor,
    })),
  );
  expect(pointers.length).toBeGreaterThan(0);
  expect(pointers.filter(({ page, anchor }) => !leadsSomewhere(page, anchor))).toEqual([]);
});

test('the README links to every page of the manual', () => {
  const manual = pages.filter((page) => page.startsWith('docs/'));
  expect(manual).toContain('docs/settings.md');
  expect(manual.filter((page) => !projectFile('README.md').includes(`](${page})`))).toEqual([]);
});
