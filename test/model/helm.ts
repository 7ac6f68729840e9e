// What Helm does to a cluster with the twin test's chart, in the same order. The real Helm renders each shape once.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { parseAllDocuments } from 'yaml';
import { isRolledOut } from '../support/rollouts.ts';
import {
  eventually,
  secret,
  tolerate,
  toolPath,
  toStream,
  type HelmVersion,
  type Kind,
  type RollingKind,
  type TestNamespace,
} from '../support/index.ts';
import type { Command, Deployer, DeployOptions } from '../twin/deployer.ts';
import { VALUE_NAMES, writeChart, type Release, type Shape, type ValueName } from '../twin/release.ts';
import { merged, type Stored } from './fields.ts';

const AS_HELM = { fieldManager: 'helm' };
const ORDER = ['Secret', 'ConfigMap', 'DaemonSet', 'Deployment', 'StatefulSet', 'Job'];
const TIMEOUT_MS = 120_000;

function renderWithPlaceholders(shape: Shape): string {
  const chart = mkdtempSync(join(tmpdir(), 'evenkeel-'));
  const values = Object.fromEntries(VALUE_NAMES.map((name) => [name, `@${name}@`]));
  writeChart(chart, { minor: 999, values: { ...values, shape } } as Release);
  const args = ['template', 'shop', chart, '--values', join(chart, 'user-values.yaml')];
  const text = execFileSync(toolPath('helm'), args, { env: { HOME: chart }, encoding: 'utf8' });
  rmSync(chart, { recursive: true });
  const objects = parseAllDocuments(text).map((document) => document.toJS() as Stored);
  return JSON.stringify(objects.sort((a, b) => ORDER.indexOf(a.kind!) - ORDER.indexOf(b.kind!)));
}

const templates = new Map<string, string>();

function render({ minor, values }: Release): Stored[] {
  const shape = JSON.stringify(values.shape);
  if (!templates.has(shape)) templates.set(shape, renderWithPlaceholders(values.shape));
  const objects = JSON.parse(
    templates
      .get(shape)!
      .replaceAll('1.999.0', `1.${minor}.0`)
      .replace(btoa('@password@'), btoa(values.password))
      .replaceAll(/@(\w+)@/g, (_all, name: ValueName) => values[name]),
  ) as Stored[];
  for (const [annotation, name] of [
    ['checksum/config', 'app'],
    ['checksum/secret', 'login'],
  ] as const) {
    const source = JSON.stringify(objects.find(({ metadata }) => metadata.name === name));
    const { annotations } = objects.find(({ spec }) => spec?.template.metadata?.annotations?.[annotation])!
      .spec.template.metadata;
    annotations[annotation] = createHash('sha256').update(source).digest('hex');
  }
  return objects;
}

const hookOf = ({ metadata }: Stored): string => (metadata.annotations?.['helm.sh/hook'] ?? '') as string;

export class MemoryHelm implements Deployer {
  readonly #version: HelmVersion;
  readonly #ns: TestNamespace;
  #revisions: { release: Release; status: string }[] = [];

  constructor(version: HelmVersion, ns: TestNamespace) {
    this.#version = version;
    this.#ns = ns;
  }

  async deploy(release: Release, { how }: DeployOptions): Promise<Command[]> {
    const lastGood = this.#revisions.findLast(({ status }) => status === 'deployed');
    const upgrade = await this.#run(this.#revisions.length > 0 ? 'upgrade' : 'install', release, how);
    if (upgrade.ok || how !== 'atomic') return [upgrade];
    return [upgrade, await this.#run('rollback', lastGood!.release, 'wait')];
  }

  async rollBack(to: Release, { how }: DeployOptions): Promise<Command[]> {
    return [await this.#run('rollback', to, how)];
  }

  async uninstall(): Promise<Command[]> {
    const { api } = this.#ns;
    await this.#mark(this.#revisions.length, 'uninstalling');
    for (const object of render(this.#revisions.at(-1)!.release).reverse())
      if (!hookOf(object)) await api.delete(object.kind as Kind, object.metadata.name);
    for (const index of this.#revisions.keys()) await api.delete('Secret', nameOf(index + 1));
    this.#revisions = [];
    return [{ what: 'uninstall', ok: true }];
  }

  async #run(verb: string, release: Release, how: DeployOptions['how']): Promise<Command> {
    const objects = render(release);
    const [own, hooks] = [objects.filter((object) => !hookOf(object)), objects.filter(hookOf)];
    const earlier = this.#revisions.findIndex((revision) => revision.release === release) + 1;
    const number = this.#revisions.push({ release, status: `pending-${verb}` });
    const stored = {
      name: 'shop',
      namespace: this.#ns.name,
      version: number,
      info: { description: verb === 'rollback' ? `Rollback to ${earlier}` : '', last_deployed: new Date() },
      chart: { metadata: { name: 'shop', version: `1.${release.minor}.0` } },
      config: release.values,
      manifest: toStream(own),
      hooks: hooks.map((hook) => ({ manifest: JSON.stringify(hook, null, 2) })),
    };
    const labels = { owner: 'helm', name: 'shop', version: String(number), status: `pending-${verb}` };
    const data = { release: gzipSync(JSON.stringify(stored)).toString('base64') };
    await this.#ns.api.create(
      { ...secret(nameOf(number), data, { labels }), type: 'helm.sh/release.v1' },
      AS_HELM,
    );

    const what = verb === 'rollback' ? verb : 'upgrade';
    try {
      for (const hook of hooks) if (hookOf(hook).includes(`pre-${verb}`)) await this.#runHook(hook);
      for (const object of own) await this.#write(object, how === 'force');
      if (how === 'wait' || how === 'atomic') await this.#waitFor(own);
      for (const hook of hooks) if (hookOf(hook).includes(`post-${verb}`)) await this.#runHook(hook);
    } catch (error) {
      await this.#mark(number, 'failed');
      return { what, ok: false, output: (error as Error).message };
    }
    for (const [index, { status }] of this.#revisions.entries())
      if (status === 'deployed') await this.#mark(index + 1, 'superseded');
    await this.#mark(number, 'deployed');
    return { what, ok: true };
  }

  async #write(object: Stored, replace: boolean): Promise<void> {
    const { api, name: namespace } = this.#ns;
    const [kind, name] = [object.kind as Kind, object.metadata.name as string];
    const annotations = { 'meta.helm.sh/release-name': 'shop', 'meta.helm.sh/release-namespace': namespace };
    const sent = merged(object, {
      metadata: { annotations, labels: { 'app.kubernetes.io/managed-by': 'Helm' } },
    });
    const live = await api.find(kind, name);
    if (live && replace) await api.replace(sent, AS_HELM);
    else if (this.#version === 4) await api.apply(sent, AS_HELM);
    else if (!live) await api.create(sent, AS_HELM);
    // Helm 3 sends no patch that would be empty. The chart never drops a field.
    else if (JSON.stringify(merged(live, sent)) !== JSON.stringify(live))
      await api.patch(kind, name, sent, AS_HELM);
  }

  async #runHook(hook: Stored): Promise<void> {
    const { api } = this.#ns;
    const [kind, name] = [hook.kind as Kind, hook.metadata.name as string];
    await api.delete(kind, name).catch(tolerate(404));
    await (this.#version === 4 ? api.apply(hook, AS_HELM) : api.create(hook, AS_HELM));
    if (kind === 'Job' && (await this.#ns.jobFinished(name)) === 'Failed') throw new Error(`${name} failed`);
    if (hook.metadata.annotations['helm.sh/hook-delete-policy']?.includes('hook-succeeded'))
      await api.delete(kind, name);
  }

  async #waitFor(objects: Stored[]): Promise<void> {
    const deadline = Date.now() + TIMEOUT_MS;
    for (const { kind, metadata, spec } of objects) {
      if (!spec) continue;
      await eventually(() => isRolledOut(this.#ns.api, kind as RollingKind, metadata.name), {
        what: `the rollout of ${metadata.name}`,
        timeoutMs: deadline - Date.now(),
        intervalMs: 2000,
      });
    }
  }

  async #mark(number: number, status: string): Promise<void> {
    this.#revisions[number - 1]!.status = status;
    await this.#ns.api.patch('Secret', nameOf(number), { metadata: { labels: { status } } }, AS_HELM);
  }
}

const nameOf = (revision: number): string => `sh.helm.release.v1.shop.v${revision}`;
