import { existsSync, readFileSync } from 'node:fs';
import { isIPv6 } from 'node:net';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';
import { ContextConfig, type ChosenContext } from './access/context-config.ts';
import { mergeKubeconfigs, type MergedKubeconfig } from './access/kubeconfig-files.ts';
import { parseProxy, proxyFromEnvironment } from './access/proxy.ts';

export interface ClusterOptions {
  kubeconfig?: string;
  context?: string;
  /** Each of these wins over its counterpart in the kubeconfig. */
  as?: string;
  asGroup?: string[];
  asUid?: string;
}

export interface Surroundings {
  env: NodeJS.ProcessEnv;
  /** Where the kubelet mounts a pod's token. */
  serviceAccount: string;
  now: () => number;
}

const THIS_PROCESS: Surroundings = {
  env: process.env,
  serviceAccount: '/var/run/secrets/kubernetes.io/serviceaccount',
  now: Date.now,
};

/**
 * Finds the cluster as kubectl does: the flag, KUBECONFIG, ~/.kube/config, then the pod's own account.
 * It does not call kubectl, which the image lacks and a user need not have.
 */
export function loadKubeConfig(options: ClusterOptions = {}, surroundings = THIS_PROCESS): ContextConfig {
  const { env, now } = surroundings;
  const merged = readKubeconfigs(options, env);
  const name = options.context || merged.currentContext;
  const pod = podContext(surroundings);
  const chosen = name ? contextNamed(name, merged, env) : pod;
  if (!chosen) {
    throw new Error(
      merged.contexts.size > 0
        ? 'the kubeconfig has no current context: pass --context, or run "kubectl config use-context"'
        : 'no cluster with an https address is configured: set KUBECONFIG or pass --kubeconfig',
    );
  }
  const user = {
    ...chosen.user,
    as: options.as || chosen.user.as,
    'as-groups': options.asGroup ?? chosen.user['as-groups'],
    'as-uid': options.asUid || chosen.user['as-uid'],
  };
  return new ContextConfig({ ...chosen, user, namespace: chosen.namespace ?? pod?.namespace }, now);
}

export function readKubeconfigs({ kubeconfig }: ClusterOptions, env = process.env): MergedKubeconfig {
  return mergeKubeconfigs(kubeconfig ? [kubeconfig] : searchPath(env).filter((path) => existsSync(path)));
}

function searchPath(env: NodeJS.ProcessEnv): string[] {
  return env.KUBECONFIG ? env.KUBECONFIG.split(delimiter) : [join(env.HOME || homedir(), '.kube', 'config')];
}

function contextNamed(name: string, merged: MergedKubeconfig, env: NodeJS.ProcessEnv): ChosenContext {
  const context = merged.contexts.get(name);
  if (!context) throw new Error(`the kubeconfig has no context "${name}"`);
  const cluster = merged.clusters.get(context.cluster ?? '');
  if (!cluster?.server) {
    throw new Error(
      `the kubeconfig has no server for the cluster "${context.cluster ?? ''}" of the context "${name}"`,
    );
  }
  const { server } = cluster;
  const url = URL.parse(server);
  if (url?.protocol !== 'https:') {
    throw new Error(`the cluster "${context.cluster}" has no https address, and plain HTTP is not supported`);
  }
  const proxy = cluster['proxy-url'] ?? proxyFromEnvironment(url, env);
  return {
    name,
    namespace: context.namespace,
    server,
    proxyUrl: proxy && parseProxy(proxy).href,
    cluster,
    user: merged.users.get(context.user ?? '') ?? {},
  };
}

/** It takes no proxy: a pod is given HTTPS_PROXY for traffic that leaves the cluster. */
function podContext({ env, serviceAccount }: Surroundings): ChosenContext | undefined {
  const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port } = env;
  const tokenFile = join(serviceAccount, 'token');
  const namespaceFile = join(serviceAccount, 'namespace');
  if (!host || !port || !existsSync(tokenFile)) return undefined;
  return {
    name: 'in-cluster',
    namespace:
      env.POD_NAMESPACE ||
      (existsSync(namespaceFile) ? readFileSync(namespaceFile, 'utf8').trim() : undefined),
    server: `https://${isIPv6(host) ? `[${host}]` : host}:${port}`,
    cluster: { 'certificate-authority': join(serviceAccount, 'ca.crt') },
    user: { tokenFile },
  };
}
