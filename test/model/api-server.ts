// The routes of an API server over a Store: reads, watches, and writes that pass through admission.
// It has no RBAC and no validation, and it serves no custom resource.
import { PassThrough } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import jsonPatch from 'fast-json-patch';
import { ApiError } from '../support/index.ts';
import { admit, userInfoOf, type Webhooks } from './admission.ts';
import { withDefaults } from './defaults.ts';
import type { Delays } from './delays.ts';
import { copy, merged, selects, withManager, type Fields, type Stored } from './fields.ts';
import type { Change, Store } from './store.ts';

export interface Call {
  method: string;
  /** With its query. */
  path: string;
  headers?: Record<string, string>;
  body?: string;
  signal?: AbortSignal;
  /** The test and the simulated nodes give none, and are `admin`. */
  user?: string;
}

export interface Reply {
  body: unknown;
  warnings: string[];
}

interface Target {
  plural: string;
  namespace?: string;
  name?: string;
  subresource?: string;
  query: URLSearchParams;
  /** The object as the caller asked for it. */
  view: (object: Stored) => Fields;
  selects: (object: Stored | undefined) => boolean;
}

const ADMITTED = ['deployments', 'statefulsets', 'daemonsets', 'jobs', 'cronjobs'];
/** Evenkeel creates these with no `kind`, which the path gives. */
const IMPLIED_KINDS: Record<string, string> = { events: 'Event', configmaps: 'ConfigMap', secrets: 'Secret' };
const ROUTE =
  /^\/(?:api|apis\/(?:apps|batch|policy|\w+\.k8s\.io))\/v1(?:\/namespaces\/([^/]+)(?=\/))?\/([^/]+)(?:\/([^/]+))?(?:\/([^/]+))?$/;

const isJsonPatch = ({ headers }: Call): boolean =>
  headers?.['content-type'] === 'application/json-patch+json';

function targetOf({ path, headers }: Call): Target {
  const { pathname, searchParams: query } = new URL(path, 'https://model');
  const [, namespace, plural, name, subresource] = ROUTE.exec(pathname) ?? [];
  if (!plural) throw new ApiError(404, `the model does not serve ${pathname}`);
  const metadataOnly = headers?.accept?.includes('as=PartialObjectMetadata');
  return {
    plural,
    namespace,
    name,
    subresource,
    query,
    view: (object) => (metadataOnly ? { metadata: object.metadata } : object),
    selects: (object) =>
      object !== undefined &&
      (!namespace || object.metadata.namespace === namespace) &&
      selects(query.get('labelSelector') ?? '', query.get('fieldSelector') ?? '', object),
  };
}

export class ApiServer implements Webhooks {
  webhook: Webhooks['webhook'];
  laterWebhook: Webhooks['laterWebhook'];
  onReview: Webhooks['onReview'];
  /** As with the chart value `pinConfig`. */
  reviewsPods = false;
  /** Each is awaited before a call is served, and may throw an ApiError to refuse it. */
  readonly beforeCall = new Set<(call: Call) => unknown>();
  /** Each is awaited after a call has had its effect, and before its caller hears of that. */
  readonly beforeAnswer = new Set<(call: Call) => unknown>();
  readonly #store: Store;
  readonly #delays: Delays;

  constructor(store: Store, delays: Delays) {
    this.#store = store;
    this.#delays = delays;
  }

  /** Throws an ApiError for any answer but 2xx. */
  async answer(call: Call): Promise<Reply> {
    await sleep(this.#delays(call.user ? 'request' : 'harness'));
    for (const hook of this.beforeCall) await hook(call);
    call.signal?.throwIfAborted();
    try {
      return await this.#serve(call, targetOf(call));
    } finally {
      const lag = call.user ? this.#delays('answer') : 0;
      await Promise.all([lag && sleep(lag), ...[...this.beforeAnswer].map((hook) => hook(call))]);
    }
  }

  async #serve(call: Call, target: Target): Promise<Reply> {
    const { plural, namespace, name } = target;
    if (plural === 'selfsubjectreviews')
      return { body: { status: { userInfo: userInfoOf(call.user ?? 'admin') } }, warnings: [] };
    if (plural === 'selfsubjectaccessreviews') return { body: { status: { allowed: true } }, warnings: [] };
    if (call.method === 'GET' && !name) {
      const items = this.#store.list(plural, namespace).filter(target.selects).map(target.view);
      const metadata = { resourceVersion: String(this.#store.changes.length) };
      return { body: { metadata, items }, warnings: [] };
    }
    if (call.method !== 'GET' && call.method !== 'DELETE') return this.#write(call, target);
    const found = this.#store.get(plural, namespace, name!);
    if (!found) throw new ApiError(404, `${plural} ${name} not found`);
    if (call.method === 'DELETE')
      this.#delete(found, { ...Object.fromEntries(target.query), ...JSON.parse(call.body ?? '{}') });
    return { body: target.view(found), warnings: [] };
  }

  #delete(
    object: Stored,
    { preconditions = {}, gracePeriodSeconds, propagationPolicy, dryRun }: Fields,
  ): void {
    for (const [field, value] of Object.entries(preconditions))
      if (object.metadata[field] !== value) throw new ApiError(409, `the precondition on ${field} failed`);
    if (dryRun) return;
    if (object.kind === 'Pod' && gracePeriodSeconds !== 0) this.#store.terminate(object);
    else this.#store.delete(object, propagationPolicy === 'Orphan');
  }

  reviewPod(object: Stored): Promise<Stored> | undefined {
    const { namespace, ownerReferences } = object.metadata;
    if (!this.reviewsPods || !this.#isServed(namespace) || ownerReferences[0].kind === 'Job')
      return undefined;
    const write = { before: undefined, object, user: 'controller', fieldManager: undefined, dryRun: false };
    return admit({ webhook: this.webhook }, write).then((admitted) => admitted.object);
  }

  #isServed(namespace: string): boolean {
    return (
      this.#store.get('namespaces', undefined, namespace)?.metadata.labels?.['evenkeel.dev/enabled'] ===
      'true'
    );
  }

  /** It never ends by itself. */
  watch(call: Call): PassThrough {
    const target = targetOf(call);
    const stream = new PassThrough();
    const lines: string[] = [];
    let lastAt = 0;
    const tell = ({ plural, version, before, after }: Change): void => {
      if (plural !== target.plural) return;
      const [was, is] = [target.selects(before), target.selects(after)];
      const type = is ? (was ? 'MODIFIED' : 'ADDED') : 'DELETED';
      if (!was && !is) return;
      // An object that is deleted is sent with the version of its deletion.
      const object = after ?? merged(before, { metadata: { resourceVersion: String(version) } });
      lines.push(`${JSON.stringify({ type, object: target.view(object) })}\n`);
      lastAt = Math.max(lastAt, performance.now() + this.#delays(call.user ? 'watch' : 'harness'));
      setTimeout(() => stream.writable && stream.write(lines.shift()), lastAt - performance.now());
    };
    this.#store.changes.slice(Number(target.query.get('resourceVersion'))).forEach(tell);
    this.#store.listeners.add(tell);
    stream.on('close', () => this.#store.listeners.delete(tell));
    call.signal?.addEventListener('abort', () => stream.end(), { once: true });
    return stream;
  }

  async #write(call: Call, target: Target): Promise<Reply> {
    const { plural, namespace, subresource, query } = target;
    const sent = this.#bodyOf(call, target);
    if (call.method === 'POST') sent.kind ??= IMPLIED_KINDS[plural];
    const name = target.name ?? (sent.metadata.name as string);
    const before = this.#store.get(plural, namespace, name);
    const applies = call.headers?.['content-type']?.includes('apply-patch');
    const { resourceVersion, uid: sentUid } = sent.metadata ?? {};
    if (
      call.method === 'POST'
        ? before
        : before && resourceVersion && resourceVersion !== before.metadata.resourceVersion
    )
      throw new ApiError(409, `${plural} ${name} has been modified`);
    if (!before && call.method !== 'POST' && !applies) throw new ApiError(404, `${plural} ${name} not found`);
    if (before && sentUid && sentUid !== before.metadata.uid)
      throw new ApiError(409, 'another object has this name');
    if (subresource) {
      // The kubelet's times go through the API server's types too.
      const status = JSON.parse(JSON.stringify(sent.status).replaceAll(/\.\d{3}Z/g, 'Z')) as Fields;
      return { body: this.#store.put(merged(before, { status })), warnings: [] };
    }

    const fieldManager = query.get('fieldManager') ?? undefined;
    const { uid, generation, creationTimestamp, resourceVersion: version } = before?.metadata ?? {};
    let object =
      call.method === 'PATCH' && !isJsonPatch(call)
        ? merged(before, sent)
        : { ...sent, status: before?.status ?? sent.status };
    const identity = { name, namespace, uid, generation, creationTimestamp, resourceVersion: version };
    object = withDefaults({ ...object, metadata: { ...object.metadata, ...identity } });
    object = withManager(before, object, fieldManager ?? 'harness', applies ? sent : undefined);
    const dryRun = query.has('dryRun');
    const reviewed = ADMITTED.includes(plural) && this.#isServed(namespace!);
    const write = { before, object, user: call.user ?? 'admin', fieldManager, dryRun };
    const admitted = await admit(reviewed ? this : {}, write);
    object = admitted.object;
    // Something else was written during the review, so the API server starts over.
    if (this.#store.get(plural, namespace, name) !== before) return this.#write(call, target);
    for (const metadata of [object.metadata, object.spec?.template?.metadata] as (Fields | undefined)[]) {
      if (metadata && Object.keys((metadata.annotations ?? {}) as Fields).length === 0)
        delete metadata.annotations;
    }
    return {
      body: target.view(dryRun ? object : this.#store.put(object)),
      warnings: admitted.warnings,
    };
  }

  /** For a JSON Patch, the object that it makes. */
  #bodyOf(call: Call, { plural, namespace, name }: Target): Stored {
    const body: unknown = JSON.parse(call.body!);
    if (!isJsonPatch(call)) return body as Stored;
    const before = this.#store.get(plural, namespace, name!);
    if (!before) throw new ApiError(404, `${plural} ${name} not found`);
    try {
      return jsonPatch.applyPatch(copy(before), body as jsonPatch.Operation[], true).newDocument;
    } catch (error) {
      throw new ApiError(422, (error as Error).message);
    }
  }
}
