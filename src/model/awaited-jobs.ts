// Pods often wait for a Job in an init container. If that Job is deleted or skipped, no new pod can start.
import type { Metadata, PodSpec, Strings, Workload } from './objects.ts';
import { containersOf, type Container } from './template.ts';

/**
 * The Jobs that a pod waits for: the one with a name, or all that have some labels. An init container may also
 * wait from inside a script or an image, for any Job that the pod's service account may read.
 */
export type AwaitedJob = { name: string } | { labels: Strings } | { account: string };

export interface Awaiter {
  /** `deployment/web` */
  title: string;
  awaits: AwaitedJob[];
}

/** kubectl's words for the resource, and k8s-wait-for's modes. */
const JOB_WORD = /^(?:jobs?(?:\.v1)?(?:\.batch)?|job-w[re])$/i;
const JOB_PATH = /(?:^|[/=])jobs?(?:\.v1)?(?:\.batch)?\/([a-z0-9][a-z0-9.-]*)/i;
const JOB_FLAG = /^--?[a-z-]*jobs?(?:[-_]?names?)?(?:=(.+))?$/i;
const JOB_VARIABLE = /(?:^|_)JOBS?(?:_|$)/i;
const SELECTOR_FLAG = /^(?:-l|--selector|--labels?)(?:=?(.+))?$/;
/** Flags whose value is the next word, and is no Job's name. */
const VALUE_FLAG = /^(?:-[no]|--(?:namespace|output|for|timeout|context|kubeconfig|request-timeout))$/;
const NAME = /^[a-z0-9](?:[a-z0-9.-]*[a-z0-9])?$/;

export function awaitedJobs(spec: PodSpec): AwaitedJob[] {
  const account = spec.serviceAccountName || spec.serviceAccount || 'default';
  return [...containersOf(spec).flatMap(awaitedBy), ...(spec.initContainers?.length ? [{ account }] : [])];
}

function isAwaited(awaited: AwaitedJob[], { name, labels = {} }: Metadata, podLabels: Strings = {}): boolean {
  // A Job with no labels of its own takes those of its pods.
  const all: Strings = {
    ...podLabels,
    ...labels,
    'job-name': name ?? '',
    'batch.kubernetes.io/job-name': name ?? '',
  };
  return awaited.some((job) =>
    'name' in job
      ? job.name === name
      : 'labels' in job && Object.entries(job.labels).every(([key, value]) => all[key] === value),
  );
}

/** The first of them that is seen to wait for this Job. */
export function awaiterOf(job: Workload, awaiters: Awaiter[]): string | undefined {
  const { metadata, spec } = job;
  return besides(job, awaiters).find(({ awaits }) =>
    isAwaited(awaits, metadata, spec.template.metadata?.labels),
  )?.title;
}

/** The service accounts under which an init container could wait unseen, each with one of its workloads. */
export function initAccountsOf(job: Workload, awaiters: Awaiter[]): Map<string, string> {
  return new Map(
    besides(job, awaiters).flatMap(({ title, awaits }) =>
      awaits.flatMap((each) => ('account' in each ? [[each.account, title] as const] : [])),
    ),
  );
}

/** A Job does not wait for itself. */
function besides({ kind, metadata }: Workload, awaiters: Awaiter[]): Awaiter[] {
  return awaiters.filter(({ title }) => title !== `${kind.toLowerCase()}/${metadata.name}`);
}

function awaitedBy({ command = [], args = [], env = [] }: Container): AwaitedJob[] {
  const values = new Map(env.map(({ name, value }) => [name, value]));
  const script = [...command, ...args].join(' ');
  const texts = [script, ...env.map(({ value }) => value ?? '')].filter((text) => /job/i.test(text));
  const expanded = (text: string): string => {
    for (const [, name = '', value] of text.matchAll(/(?:^|[\s;])(\w+)=["']?([\w./=,-]+)/g))
      if (!values.has(name)) values.set(name, value);
    return text.replace(/\$[({]?(\w+)[)}]?/g, (whole, name: string) => values.get(name) ?? whole);
  };
  return [
    ...texts.flatMap((text) => inCommands(expanded(text))),
    ...env.flatMap(({ name, value }) => (value && JOB_VARIABLE.test(name) ? inVariable(value) : [])),
  ];
}

function inCommands(script: string): AwaitedJob[] {
  return script
    .replace(/\\\r?\n/g, ' ')
    .split(/[;|&\n]/)
    .flatMap((command) => inCommand(command.split(/[\s"'`]+|\$\(/).map((word) => word.replace(/\)+$/, ''))));
}

function inCommand(all: string[]): AwaitedJob[] {
  const words = all.filter((word) => word !== '');
  const found: AwaitedJob[] = [];
  const namesJobs = words.some((word) => JOB_WORD.test(word));
  let afterJobWord = false;
  for (let at = 0; at < words.length; at += 1) {
    const word = words[at] ?? '';
    const [path, flag, selector] = [JOB_PATH, JOB_FLAG, SELECTOR_FLAG].map((shape) => shape.exec(word));
    if (path) found.push(...named(path[1]));
    else if (flag) found.push(...named(flag[1] ?? words[at + 1]));
    else if (selector) found.push(...selected(selector[1] ?? words[(at += 1)], namesJobs));
    else if (VALUE_FLAG.test(word)) at += 1;
    else if (JOB_WORD.test(word)) afterJobWord = true;
    else if (namesJobs && word === '--all') found.push({ labels: {} });
    else if (afterJobWord) found.push(...named(word));
  }
  return found;
}

/** A list of names, each perhaps with its namespace, or kubernetes-entrypoint's JSON. */
function inVariable(value: string): AwaitedJob[] {
  if (!value.trimStart().startsWith('[')) return value.includes('=') ? selected(value, true) : named(value);
  try {
    return (JSON.parse(value) as (string | { name?: string; labels?: Strings })[]).flatMap((item) =>
      typeof item === 'string' ? named(item) : item.labels ? [{ labels: item.labels }] : named(item.name),
    );
  } catch {
    return [];
  }
}

function named(list = ''): AwaitedJob[] {
  const names = list.split(/[\s,]+/).map((item) => item.replace(/^.*[:/]/, ''));
  return names.filter((name) => NAME.test(name)).map((name) => ({ name }));
}

/** Terms other than `key=value` are left out, which can only take in more Jobs. */
function selected(selector = '', namesJobs: boolean): AwaitedJob[] {
  const terms = [...selector.matchAll(/(?:^|,)\s*([\w./-]+)==?([\w.-]*)(?=,|\s*$)/g)];
  const labels = Object.fromEntries(terms.map(([, key = '', value = '']) => [key, value]));
  // Waiting for a Job's pods needs the Job as much.
  const ofItsPods = Object.keys(labels).some((key) => key.endsWith('job-name'));
  return namesJobs || ofItsPods ? [{ labels }] : [];
}
