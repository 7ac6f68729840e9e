/**
 * Flux's real source-controller, helm-controller and kustomize-controller. flux-git.ts has the Kustomizations.
 *
 *     const flux = await startFlux(cluster);
 *     const release = await flux.release(ns, { remediate: true });
 *     expect(await release.deploy([configMap('app', { a: '1' }), deployment('web')])).toBe('ready');
 *
 * No package registry has those programs, so they are taken from the PATH. Where they are missing,
 * flux-stand-in.ts deploys HelmReleases with real Helm.
 */
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { serveCharts } from './chart-repository.ts';
import type { Cluster } from './cluster.ts';
import { toStream } from './command-line.ts';
import { ObjectHandle } from './object-handle.ts';
import { eventually } from './eventually.ts';
import { gitRepository, type FluxRepository } from './flux-git.ts';
import {
  conditionIn,
  FLUX_NAMESPACE,
  GIT_REPOSITORY,
  HELM_RELEASE,
  HELM_REPOSITORY,
  KUSTOMIZATION,
  waitsFor,
  type FluxObject,
} from './flux-objects.ts';
import type { Manifest } from './kinds.ts';
import type { Daemon } from './sandbox.ts';
import type { TestNamespace } from './test-namespace.ts';
import { toolPath } from './tools.ts';

export { FLUX_NAMESPACE, HELM_RELEASE, KUSTOMIZATION };

function onPath(name: string): string | undefined {
  const folders = process.env.PATH?.split(delimiter) ?? [];
  return folders.map((folder) => join(folder, name)).find((path) => existsSync(path));
}

const PROGRAMS = ['source', 'helm', 'kustomize'].map((name) => onPath(`${name}-controller`));
export const hasFlux = PROGRAMS.every(Boolean);

export interface FluxReleaseOptions {
  /** Roll back a failed upgrade. */
  remediate?: boolean;
  /** How long an upgrade may take; `2m` unless given. */
  timeout?: string;
  driftDetection?: { mode: 'enabled' | 'warn'; ignore?: object[] };
}

/** A HelmRelease in flux-system, where its Helm release is stored too, that deploys into another namespace. */
export interface FluxRelease {
  /** Releases these as the next version of a chart, and creates the HelmRelease if there is none. `once` is laid over its options. */
  deploy(manifests: Manifest[], once?: FluxReleaseOptions): Promise<'ready' | 'failed'>;
  /** What Flux does at each interval. */
  reconcile(): Promise<void>;
  delete(): Promise<void>;
}

export interface Flux {
  release(target: TestNamespace, options?: FluxReleaseOptions): Promise<FluxRelease>;
}

export interface RealFlux extends Flux {
  repository(target: TestNamespace): Promise<FluxRepository>;
}

/** The CRDs that Flux's command line carries, and the namespace flux-system. */
export async function installFluxCrds(cluster: Cluster): Promise<void> {
  const components = '--components=source-controller,helm-controller,kustomize-controller';
  const { stdout } = await cluster.plane.sandbox.run(toolPath('flux'), ['install', '--export', components]);
  const crds = stdout.split(/^---$/m).filter((text) => text.includes('\nkind: CustomResourceDefinition\n'));
  await cluster.kubectl(['create', '--validate=false', '--filename=-'], { input: crds.join('---') });
  await cluster.namespace({ name: FLUX_NAMESPACE, optIn: false });
  for (const kind of [HELM_RELEASE, KUSTOMIZATION, HELM_REPOSITORY, GIT_REPOSITORY])
    await eventually(() => cluster.api.list(kind));
}

export function helmReleaseSpec(target: string, version: string, options: FluxReleaseOptions): object {
  const { remediate = false, timeout = '2m', driftDetection } = options;
  return {
    interval: '1h',
    timeout: '2m',
    targetNamespace: target,
    chart: { spec: { chart: 'app', version, sourceRef: { kind: 'HelmRepository', name: target } } },
    install: { disableOpenAPIValidation: true },
    upgrade: { timeout, disableOpenAPIValidation: true, remediation: { remediateLastFailure: remediate } },
    driftDetection,
  };
}

/** The folder of a chart that prints just these manifests. */
export function writeChart(cluster: Cluster, version: string, manifests: Manifest[]): string {
  const chart = cluster.plane.sandbox.newPath('chart');
  mkdirSync(join(chart, 'templates'), { recursive: true });
  writeFileSync(join(chart, 'Chart.yaml'), `apiVersion: v2\nname: app\nversion: ${version}\n`);
  writeFileSync(join(chart, 'templates/all.yaml'), toStream(manifests));
  return chart;
}

async function startControllers(cluster: Cluster): Promise<Daemon[]> {
  const { sandbox, addresses, kubeconfig } = cluster.plane;
  const storage = sandbox.newPath('artifacts');
  mkdirSync(storage);
  const artifacts = `127.0.0.1:${await addresses.freePort()}`;
  // They listen on every interface by default, and 0 turns a listener off.
  const common = ['--metrics-addr=0', '--health-addr=0', '--concurrent=8', '--requeue-dependency=1s'];
  const env = { KUBECONFIG: kubeconfig, RUNTIME_NAMESPACE: FLUX_NAMESPACE, TMPDIR: sandbox.dir };
  const serving = [
    `--storage-path=${storage}`,
    `--storage-addr=${artifacts}`,
    `--storage-adv-addr=${artifacts}`,
  ];
  const [source, ...appliers] = PROGRAMS as string[];
  return [
    sandbox.start(source!, [...common, ...serving], env),
    ...appliers.map((each) => sandbox.start(each, common, env)),
  ];
}

/** The controllers end with the cluster. */
export async function startFlux(cluster: Cluster): Promise<RealFlux> {
  await installFluxCrds(cluster);
  const waits = waitsFor(await startControllers(cluster));
  const { until } = waits;
  const reconcile = async (object: ObjectHandle<FluxObject>): Promise<void> => {
    await waits.request(object);
    await until(object, outcomeOf);
  };

  return {
    repository: (target) => gitRepository(cluster, target, waits),
    async release(target, options = {}) {
      const folder = cluster.plane.sandbox.newPath('charts');
      const repository = new ObjectHandle<FluxObject>(
        cluster.api.in(FLUX_NAMESPACE),
        HELM_REPOSITORY,
        target.name,
      );
      const release = new ObjectHandle<FluxObject>(cluster.api.in(FLUX_NAMESPACE), HELM_RELEASE, target.name);
      let versions = 0;
      return {
        async deploy(manifests, once) {
          const version = `1.0.${versions++}`;
          await cluster.helm(3, [
            'package',
            writeChart(cluster, version, manifests),
            `--destination=${folder}`,
          ]);
          await cluster.helm(3, ['repo', 'index', folder]);
          if (versions === 1)
            await repository.create({ spec: { interval: '1h', url: await serveCharts(folder) } });
          await reconcile(repository);
          const spec = helmReleaseSpec(target.name, version, { ...options, ...once });
          await ((await release.exists()) ? release.patch({ spec }) : release.create({ spec }));
          return until(release, (now) => now.status?.lastAttemptedRevision === version && outcomeOf(now));
        },
        reconcile: () => reconcile(release),
        delete: () => release.delete(),
      };
    },
  };
}

/** Undefined while Flux still works on this generation. */
function outcomeOf(object: FluxObject): 'ready' | 'failed' | undefined {
  const holds = (type: string): boolean => conditionIn(object, type)?.status === 'True';
  if (holds('Stalled')) return 'failed';
  return holds('Ready') && !holds('Reconciling') ? 'ready' : undefined;
}
