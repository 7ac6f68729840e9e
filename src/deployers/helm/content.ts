// A revision reduced to what the rules compare: digests of its objects, and a little about each workload.
import { setImmediate } from 'node:timers/promises';
import { awaitedJobs } from '../../model/awaited-jobs.ts';
import { CHART_LABELS } from '../../model/chart-labels.ts';
import { valueAt, withValue } from '../../model/edits.ts';
import type { ConfigObject, PodTemplate, Workload } from '../../model/objects.ts';
import type { DeclaredWorkload } from '../../model/release.ts';
import { lenientTree } from '../../yaml/flow-text.ts';
import { asApplied, contentStart, evidentKind, piecesOf } from '../../yaml/pieces.ts';
import { storedForm, storedFormAround } from '../../yaml/stored-form.ts';
import { isFields, type Fields } from '../../yaml/tree.ts';
import { traceChecksums, type Rendered } from './content-checksums.ts';
import { digest, treeOfSpec, treeOfValues } from './content-values.ts';
import { HELM_HOOK } from './marks.ts';
import type { StoredRelease } from './stored-release.ts';

export interface ReleaseObject {
  namespace: string;
  /** `configmap/app` */
  title: string;
  /** Digests of all but its metadata, and of its labels and annotations. */
  body: string;
  metadata: string;
  /** A digest of its annotations, where they are settings that pods may depend on, such as a service account's role. */
  annotations?: string;
  /** For a workload whose pods stay running: its spec, as `treeOfSpec` keeps it. */
  spec?: string;
  /** Its own chart label. */
  chart?: string;
  hookEvents?: string;
  workload?: DeclaredWorkload;
}

export interface ReleaseContent extends Pick<StoredRelease, 'chartVersion' | 'rollbackTo'> {
  /** A digest of them all, and one of each as `treeOfValues` keeps them. */
  values: { whole: string; tree?: string };
  objects: ReleaseObject[];
  /** By the value of a pod annotation: the positions of the objects that it is the hash of. */
  covers: Map<string, number[]>;
}

/** Parsing holds up every other request, so a larger document is compared as text. */
const MAX_PARSED_BYTES = 512 * 1024;
/** Each repair of under-indented text parses its document again. */
const MAX_REPAIRS = 8;

/** That of a CronJob's pod template. */
const MAX_TEMPLATE_DEPTH = 4;

export async function contentOf(release: StoredRelease): Promise<ReleaseContent> {
  const objects: ReleaseObject[] = [];
  const documents: Rendered[] = [];
  for (const piece of release.manifests.flatMap((text) => piecesOf(asApplied('manifest', text)))) {
    if (contentStart(piece) < 0) continue;
    const { text } = piece;
    const isDefinition = evidentKind(piece) === 'CustomResourceDefinition';
    const isBulky = isDefinition || text.length > MAX_PARSED_BYTES;
    const found = (isBulky ? undefined : parsed(text, release.namespace)) ?? [asText(text)];
    const isHook = found.some(({ hookEvents }) => hookEvents !== undefined);
    if (!isDefinition)
      documents.push({ text, isHook, objects: found.map((_, index) => objects.length + index) });
    objects.push(...found);
    await setImmediate();
  }
  const { chartVersion, rollbackTo } = release;
  const values = { whole: digest(release.values), tree: treeOfValues(release.values) };
  // Through JSON, since a slice of a string keeps the whole of it, Secrets and all, in memory.
  const content = JSON.parse(JSON.stringify({ chartVersion, rollbackTo, values, objects })) as ReleaseContent;
  const annotations = content.objects.flatMap(({ workload }) => Object.values(workload?.annotations ?? {}));
  return { ...content, covers: await traceChecksums(annotations, documents) };
}

function parsed(text: string, namespace: string): ReleaseObject[] | undefined {
  try {
    const { value } = lenientTree(text, Math.min(text.length * MAX_REPAIRS, MAX_PARSED_BYTES));
    if (!isFields(value)) return value === null ? [] : undefined;
    const items = Array.isArray(value.items) ? value.items : [value];
    return items.filter(isFields).map((item) => releaseObject(item, namespace));
  } catch {
    // Helm reads some YAML that the parser refuses. As text, any difference counts as a change.
    return undefined;
  }
}

export function releaseObject(written: Fields, home: string): ReleaseObject {
  const path = templatePathIn(written);
  // Other kinds use the names of Kubernetes' own fields for things of their own, so only their metadata is shaped.
  const isCore = written.apiVersion === 'v1' && ['Secret', 'ConfigMap', 'Pod'].includes(String(written.kind));
  const object: ConfigObject = isCore
    ? storedForm(written)
    : path
      ? storedFormAround(written, path)
      : { ...written, ...storedForm({ metadata: written.metadata }) };
  const { metadata, ...body } = object;
  const pod = path && (valueAt(object, path) as PodTemplate);
  return {
    namespace: metadata.namespace || home,
    title: `${object.kind?.toLowerCase()}/${metadata.name ?? metadata.generateName}`,
    body: pod ? '' : digest(withoutChartLabels(body)),
    metadata: digest([metadata.labels, metadata.annotations]),
    annotations:
      isCore || pod ? undefined : digest(withoutChartLabels({ labels: metadata.annotations ?? {} })),
    // What a Job is given may reach other pods by a way that Evenkeel does not see, and then needs their checksum.
    spec:
      path && (pod?.spec.restartPolicy ?? 'Always') === 'Always'
        ? treeOfSpec(withValue(body, [...path, 'metadata'], undefined))
        : undefined,
    chart: CHART_LABELS.map((name) => metadata.labels?.[name]).find(Boolean),
    hookEvents: metadata.annotations?.[HELM_HOOK],
    workload: pod && {
      labels: pod.metadata?.labels ?? {},
      annotations: pod.metadata?.annotations ?? {},
      statesCompletions: ((object as Workload).spec.completions ?? undefined) !== undefined,
      awaits: awaitedJobs(pod.spec),
    },
  };
}

/** Whatever runs pods counts as a workload, also a kind that Evenkeel does not follow. */
function templatePathIn(object: Fields): string[] | undefined {
  const isTemplate = (value: unknown): boolean => Array.isArray(valueAt(value, ['spec', 'containers']));
  const search = (value: unknown, path: string[]): string[] | undefined => {
    if (isTemplate(value)) return path;
    if (!isFields(value) || path.length === MAX_TEMPLATE_DEPTH) return undefined;
    return Object.keys(value)
      .map((name) => search(value[name], [...path, name]))
      .find(Boolean);
  };
  return object.kind === 'Pod' && isTemplate(object) ? [] : search(object.spec, ['spec']);
}

/** An operator's resource often repeats the chart's labels for the objects that it makes. */
function withoutChartLabels(body: object): unknown {
  const without = (name: string, value: unknown): unknown =>
    /labels$/i.test(name) && isFields(value)
      ? Object.fromEntries(Object.entries(value).filter(([label]) => !CHART_LABELS.includes(label)))
      : value;
  return JSON.parse(JSON.stringify(body, without));
}

function asText(text: string): ReleaseObject {
  const [metadata = ''] = /^metadata:.*\n(?:(?:[ \t#].*)?\n)*/m.exec(text) ?? [];
  const kind = /^kind: +["']?(\w+)/m.exec(text)?.[1] ?? 'object';
  const name = /^ {1,4}name: +["']?([\w.-]+)/m.exec(metadata)?.[1] ?? '';
  const body = digest(text.replace(metadata, ''));
  return { namespace: '', title: `${kind.toLowerCase()}/${name}`, body, metadata: digest(metadata) };
}
