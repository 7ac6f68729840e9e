// The post-renderer: decide on each workload, and splice the edits into its text.
import { hookEventsOf } from '../deployers/index.ts';
import { evaluate } from '../engine/evaluate.ts';
import type { Request } from '../engine/request.ts';
import { contextOf } from '../engine/write-context.ts';
import { referencesOf } from '../features/checksum/references.ts';
import { digestKey, type DigestKey } from '../model/digest.ts';
import { messageOf } from '../model/errors.ts';
import type { KubeObject } from '../model/objects.ts';
import type { Settings } from '../model/settings.ts';
import { sourceId, type SourceRef } from '../model/source.ts';
import { containersOf } from '../model/template.ts';
import { kindsOf, startsJobs } from '../workloads/index.ts';
import type { WorkloadKind } from '../workloads/kind.ts';
import { editText } from '../yaml/edit-text.ts';
import { homeNamespace, inNamespace } from './home-namespace.ts';
import type { TextEdit } from '../yaml/paths.ts';
import type { Piece } from '../yaml/pieces.ts';
import { isWorkload, objectsOf, podSpecOf, titleOf, type Stream } from '../yaml/stream.ts';
import { treeOf } from '../yaml/tree.ts';
import { identityOf, refOf, StreamFacts } from './stream-facts.ts';

export interface RenderSettings {
  installation: Settings;
  namespace?: string;
  /** Without it, Secrets are left out of the checksums. */
  key?: DigestKey;
  dropChartChecksums?: boolean;
}

/** Good for ConfigMaps alone, since everybody knows it. */
const PUBLIC_KEY = digestKey(Buffer.from('evenkeel'));

export async function renderStream(
  stream: Stream,
  { installation, namespace, key, dropChartChecksums }: RenderSettings,
): Promise<{ text: string; warnings: string[] }> {
  const kinds = kindsOf(installation);
  const edited = kinds.filter((kind) => !startsJobs(kind));
  const home = namespace ?? homeNamespace(objectsOf(stream), edited);
  const manifests = stream.manifests.map((found) => ({ ...found, object: inNamespace(found.object, home) }));
  const objects = manifests.map(({ object }) => object);
  const readsSecrets = key !== undefined;
  const lasting = new StreamFacts(objects, { readsSecrets });
  const early = new StreamFacts(objects, { readsSecrets, hooksWin: true });
  const containers = objects.flatMap((object) => podSpecOf(object, kinds) ?? []).flatMap(containersOf);
  const images = [...new Set(containers.map(({ image = '' }) => image))];
  const warnings = [...stream.warnings];
  const edits = new Map<Piece, TextEdit[]>();
  const followed = new Set<string>();

  for (const { object, piece, path, place, editable } of manifests) {
    if (!isWorkload(object, edited)) continue;
    const facts = /pre/i.test(hookEventsOf(object.metadata) ?? '') ? early : lasting;
    const request: Request = {
      caller: 'render',
      namespace: object.metadata.namespace ?? home,
      object,
      installation,
      key: key ?? PUBLIC_KEY,
      now: 0,
      dropChartChecksums,
      images,
    };
    for (const ref of await followedBy(request, facts)) followed.add(identityIn(object, ref));
    if (!editable) continue;
    const decision = await evaluate(request, facts);
    const said = decision.reasons.filter(({ warn }) => warn);
    warnings.push(...said.map(({ text }) => `${place}: ${text}`));
    const pending = edits.get(piece) ?? [];
    pending.push(...decision.edits.map((edit) => ({ ...edit, path: [...path, ...edit.path] })));
    if (pending.length > 0) edits.set(piece, pending);
  }

  const named = (which: (source: KubeObject) => boolean): string =>
    [
      ...new Set(
        objects
          .filter(which)
          .flatMap((source) => refOf(source) ?? [])
          .map(sourceId),
      ),
    ].join(', ');
  const secrets = key ? '' : named((source) => source.kind === 'Secret' && followed.has(identityOf(source)));
  if (secrets) warnings.push(`without --key-file, a change to these restarts nothing: ${secrets}`);
  if (dropChartChecksums) {
    const consumed = followed.union(new Set(objects.flatMap((object) => referencedBy(object, kinds))));
    const unused = named((source) => !consumed.has(identityOf(source)));
    const fix = 'if a pod reads one through the API, name it in evenkeel.dev/watch';
    if (unused)
      warnings.push(`no pod consumes these, so a change to them restarts nothing: ${unused}; ${fix}`);
  }

  const textOf = (piece: Piece): string => {
    const pending = edits.get(piece);
    try {
      return pending ? editText(stream.trees.get(piece) ?? treeOf(piece.text), pending) : piece.text;
    } catch (error) {
      // Text that cannot be edited safely must not hold up a deployment.
      const owner = manifests.find((found) => found.piece === piece && isWorkload(found.object, edited));
      warnings.push(
        `${owner?.place}: ${owner && titleOf(owner.object)} is left as it is: ${messageOf(error)}`,
      );
      return piece.text;
    }
  };
  const files = stream.pieces.map((pieces) => pieces.map((piece) => piece.lead + textOf(piece)).join(''));
  return { text: joined(files), warnings };
}

async function followedBy(request: Request, facts: StreamFacts): Promise<SourceRef[]> {
  const { following, leftAlone } = contextOf(request, await facts.namespace(request.namespace));
  if (leftAlone) return [];
  const names: SourceRef[] = [];
  for (const kind of following.patterns.kinds) {
    for (const name of await facts.sourceNames(request.namespace, kind)) names.push({ kind, name });
  }
  return following.uses(names).flatMap(({ ref, selection }) => (selection ? [ref] : []));
}

function referencedBy(object: KubeObject, kinds: WorkloadKind[]): string[] {
  const pod = podSpecOf(object, kinds);
  return pod ? referencesOf(pod).map((ref) => identityIn(object, ref)) : [];
}

function identityIn({ metadata }: KubeObject, { kind, name }: SourceRef): string {
  return identityOf({ kind, metadata: { namespace: metadata.namespace, name } });
}

/** Several files become one stream, in which a byte-order mark may stand only at the start. */
function joined(files: string[]): string {
  if (files.length === 1) return files.join('');
  // kubectl takes a stream that starts with a brace for JSON, and then cannot read the separators.
  const documents = files.map((text) => text.replace(/^\ufeff/, '')).filter((text) => text !== '');
  return documents
    .map((text) => `${/^---\s/.test(text) ? '' : '---\n'}${text}${text.endsWith('\n') ? '' : '\n'}`)
    .join('');
}
