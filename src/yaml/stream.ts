// From files to the objects that Evenkeel reads, each with the place in the text that it came from.
import { isNode, isSeq } from 'yaml';
import type { ParsedNode } from 'yaml';
import { messageOf } from '../model/errors.ts';
import type { KubeObject, Pod, PodSpec, Workload } from '../model/objects.ts';
import { groupOf } from '../model/resource.ts';
import { kindOf, WORKLOAD_KINDS } from '../workloads/index.ts';
import type { WorkloadKind } from '../workloads/kind.ts';
import { templateIn } from '../workloads/normal-form.ts';
import { lenientTree } from './flow-text.ts';
import type { InputFile } from './input.ts';
import { MAX_ALIAS_BYTES, TOO_MANY_ALIASES } from './limits.ts';
import { whatHelmPrinted } from './not-manifests.ts';
import { definitionsIn, nameOf } from './paths.ts';
import { contentStart, evidentKind, piecesOf, placesIn, type Piece } from './pieces.ts';
import { storedForm, storedFormAround } from './stored-form.ts';
import { isFields, YamlError, type Tree } from './tree.ts';

export interface Manifest {
  object: KubeObject;
  piece: Piece;
  /** From the document's root to the object: empty, or into a List. */
  path: string[];
  /** `file:line` */
  place: string;
  editable: boolean;
}

export interface Stream {
  /** Those of each file, in order. */
  pieces: Piece[][];
  manifests: Manifest[];
  warnings: string[];
  /** The first documents that were parsed, so that an edit need not parse them again. */
  trees: Map<Piece, Tree>;
}

/** The kinds that are read beside workloads, with their API groups: other groups have a Service of their own. */
const OTHER_KINDS = Object.entries({
  Pod: '',
  ConfigMap: '',
  Secret: '',
  Namespace: '',
  Service: '',
  ...Object.fromEntries(
    ['Role', 'ClusterRole', 'RoleBinding', 'ClusterRoleBinding'].map((kind) => [
      kind,
      'rbac.authorization.k8s.io',
    ]),
  ),
  NetworkPolicy: 'networking.k8s.io',
  PodDisruptionBudget: 'policy',
  PodMonitor: 'monitoring.coreos.com',
});

interface Reading extends Stream {
  kinds: WorkloadKind[];
  /** By `group/kind` in lower case: the kind as Kubernetes spells it. */
  spellings: Map<string, string>;
}

/** A tree takes many times the memory of its text. */
const MAX_KEPT_BYTES = 256 * 1024;

export function readStream(files: InputFile[], kinds = WORKLOAD_KINDS): Stream {
  const known = [
    ...kinds.map(({ kind, apiVersion }) => [kind, groupOf(apiVersion)] as const),
    ...OTHER_KINDS,
  ];
  const names = new Set(known.map(([kind]) => kind.toLowerCase()));
  const spellings = new Map(known.map(([kind, group]) => [`${group}/${kind.toLowerCase()}`, kind]));
  const stream: Stream = { pieces: files.map(piecesOf), manifests: [], warnings: [], trees: new Map() };
  let aliasBytes = 0;
  let parsedBytes = 0;
  for (const piece of stream.pieces.flat()) {
    if (contentStart(piece) < 0) continue;
    // CRDs and RBAC are most of a large chart, and parsing is most of the time.
    const kind = evidentKind(piece);
    if (kind && !names.has(kind.toLowerCase()) && !/^["']?items["']? *:/m.test(piece.text)) continue;
    try {
      const tree = parse(piece);
      aliasBytes += tree.aliasBytes;
      if (aliasBytes > MAX_ALIAS_BYTES) throw new Error(`${placesIn(piece)()}: ${TOO_MANY_ALIASES}`);
      parsedBytes += piece.text.length;
      if (parsedBytes <= MAX_KEPT_BYTES) stream.trees.set(piece, tree);
      if (tree.value !== null) collect({ ...stream, kinds, spellings }, piece, tree);
    } catch (error) {
      const cause = whatHelmPrinted(piece);
      throw cause ? new Error(`${placesIn(piece)()}: ${cause}`) : error;
    }
  }
  return stream;
}

export function objectsOf({ manifests }: Stream): KubeObject[] {
  return manifests.map(({ object }) => object);
}

/** Of a workload or a Pod. */
export function podSpecOf(object: KubeObject, kinds = WORKLOAD_KINDS): PodSpec | undefined {
  const kind = kindOf(object, kinds);
  return kind ? templateIn(kind, object)?.spec : object.kind === 'Pod' ? (object as Pod).spec : undefined;
}

export function titleOf({ kind, metadata }: KubeObject): string {
  return `${kind}/${metadata.name ?? metadata.generateName}`;
}

export function isWorkload(object: KubeObject, kinds = WORKLOAD_KINDS): object is Workload {
  return kindOf(object, kinds) !== undefined;
}

function parse(piece: Piece): Tree {
  try {
    return lenientTree(piece.text);
  } catch (error) {
    throw new Error(
      `${placesIn(piece)(error instanceof YamlError ? error.offset : undefined)}: ${messageOf(error)}`,
    );
  }
}

function collect({ manifests, warnings, kinds, spellings }: Reading, piece: Piece, tree: Tree): void {
  const editable = tree.text === piece.text;
  const placeOf = placesIn({ ...piece, text: tree.text });

  const visit = (value: unknown, node: ParsedNode | null | undefined, path: string[], implied = {}): void => {
    const place = placeOf(isNode(node) ? node.range[0] : undefined);
    if (!isFields(value)) throw new Error(`${place}: not a Kubernetes manifest: it is not a map`);
    const written: typeof value = { ...implied, ...value };
    const { apiVersion, kind, items } = written;
    if (typeof kind !== 'string' || typeof apiVersion !== 'string') {
      const lacks = typeof kind === 'string' ? 'apiVersion' : 'kind';
      throw new Error(`${place}: not a Kubernetes manifest: it has no ${lacks}`);
    }
    // kubectl and Helm take whatever has items for a list, however its kind is spelt.
    if (Array.isArray(items)) {
      const list = definitionsIn(tree, node ?? null).findLast(({ entry }) => nameOf(tree, entry) === 'items');
      const nodes = isSeq(list?.entry.value) ? list.entry.value.items : [];
      // The items of a DeploymentList, as the API server prints it, do not say what they are.
      const type = /.List$/.test(kind) ? { apiVersion, kind: kind.replace(/List$/, '') } : {};
      for (const [index, item] of items.entries()) {
        if (item !== null) visit(item, nodes[index], [...path, 'items', String(index)], type);
      }
      return;
    }
    const spelling = spellings.get(`${groupOf(apiVersion)}/${lettersOf(kind)}`);
    if (spelling !== kind) {
      if (spelling)
        warnings.push(
          `${place}: the kind ${kind} is not read, and Kubernetes will refuse it. Write ${spelling}`,
        );
      return;
    }
    const workloadKind = kindOf({ apiVersion, kind }, kinds);
    const object = shaped(written, `${place}: ${kind}`, workloadKind);
    const about = `${place}: ${titleOf(object)}`;
    if (
      workloadKind &&
      !templateIn(workloadKind, object) &&
      !workloadKind.templateFrom?.(object as Workload)
    ) {
      warnings.push(`${about} has no pod template, and is left as it is`);
      return;
    }
    if (!editable) warnings.push(`${about} is left as it is: text in quotes or brackets is under-indented`);
    manifests.push({ object, piece, path, place, editable });
  };
  visit(tree.value, tree.root, []);
}

/** What is left of a kind's name when the slips of typing it are taken away. */
function lettersOf(kind: string): string {
  return kind.normalize('NFKC').replaceAll(/\W/g, '').toLowerCase();
}

function shaped(written: Record<string, unknown>, about: string, kind?: WorkloadKind): KubeObject {
  try {
    const object = kind?.custom ? storedFormAround(written, kind.templatePath) : storedForm(written);
    if (!object.metadata.name && !object.metadata.generateName) throw new Error('metadata.name is missing');
    return object;
  } catch (error) {
    throw new Error(`${about}: ${messageOf(error)}`);
  }
}
