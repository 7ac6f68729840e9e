import { existsSync } from 'node:fs';
import type { OutgoingHttpHeaders } from 'node:http';
import type { RequestOptions } from 'node:https';
// Not the package's index, which loads a generated client for every API group.
import { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import { ExecPlugin } from './exec-plugin.ts';
import type { ClusterEntry, UserEntry } from './kubeconfig-files.ts';
import { RotatingFile } from './rotating-file.ts';

export interface ChosenContext {
  name: string;
  namespace?: string;
  server: string;
  proxyUrl?: string;
  cluster: ClusterEntry;
  user: UserEntry;
}

/** What the library has an authenticator for. */
const AUTH_PROVIDERS = ['oidc', 'azure', 'gcp'];

/**
 * One context, with kubectl's credentials. The library applies passwords and auth providers. This class adds
 * what the library drops or would read from disk for each call: files, plugins and impersonation.
 */
export class ContextConfig extends KubeConfig {
  readonly #files: RotatingFile[] = [];
  readonly #token: () => string | undefined;
  readonly #ca: () => string | undefined;
  readonly #cert: () => string | undefined;
  readonly #key: () => string | undefined;
  readonly #plugin: ExecPlugin | undefined;
  readonly #impersonation: OutgoingHttpHeaders;
  readonly #tls: RequestOptions;
  /** The library builds an agent on each call, so it is asked only for what it alone can apply. */
  readonly #needsLibrary: boolean;

  constructor({ name, namespace, server, proxyUrl, cluster, user }: ChosenContext, now = Date.now) {
    super();
    const { username, password = '', 'auth-provider': authProvider } = user;
    if (authProvider && !AUTH_PROVIDERS.includes(authProvider.name)) {
      throw new Error(`the auth-provider "${authProvider.name}" is not supported: use a credential plugin`);
    }
    const skipTLSVerify = cluster['insecure-skip-tls-verify'] ?? false;
    this.loadFromOptions({
      currentContext: name,
      contexts: [{ name, namespace, cluster: name, user: name }],
      clusters: [{ name, server, skipTLSVerify, proxyUrl, tlsServerName: cluster['tls-server-name'] }],
      users: [{ name, username, password, authProvider }],
    });

    this.#needsLibrary = Boolean(username || authProvider);
    this.#tls = {
      ...(skipTLSVerify && { rejectUnauthorized: false }),
      ...(cluster['tls-server-name'] && { servername: cluster['tls-server-name'] }),
    };

    const fromFile = (path?: string): (() => string | undefined) => {
      if (!path) return () => undefined;
      const file = new RotatingFile(path, now);
      this.#files.push(file);
      return () => file.content();
    };
    const pem = (base64?: string, path?: string): (() => string | undefined) => {
      const inline = base64 && Buffer.from(base64, 'base64').toString();
      return inline ? () => inline : fromFile(path);
    };
    this.#ca = pem(cluster['certificate-authority-data'], cluster['certificate-authority']);
    this.#cert = pem(user['client-certificate-data'], user['client-certificate']);
    this.#key = pem(user['client-key-data'], user['client-key']);
    // The file comes first, and a token beside it stands in where the file does not exist.
    const useFile = user.tokenFile && (!user.token || existsSync(user.tokenFile));
    this.#token = useFile ? fromFile(user.tokenFile) : () => user.token?.trim();
    this.#impersonation = impersonationOf(user);

    // kubectl runs no plugin for a user that has other credentials.
    if (user.exec && !(this.#token() || username || (this.#cert() && this.#key()))) {
      this.#plugin = new ExecPlugin(user.exec, () => ({
        server,
        'tls-server-name': cluster['tls-server-name'],
        'insecure-skip-tls-verify': skipTLSVerify || undefined,
        'certificate-authority-data': this.#ca() && Buffer.from(this.#ca() ?? '').toString('base64'),
        'proxy-url': proxyUrl,
        config:
          cluster.extensions?.find((each) => each.name === 'client.authentication.k8s.io/exec')?.extension ??
          null,
      }));
    }
  }

  override async applyToHTTPSOptions(options: RequestOptions): Promise<void> {
    if (this.#needsLibrary) await super.applyToHTTPSOptions(options);
    Object.assign(options, this.#tls);
    const issued = await this.#plugin?.credential();
    const token = issued?.token || this.#token();
    options.ca = this.#ca();
    options.cert = issued?.clientCertificateData || this.#cert();
    options.key = issued?.clientKeyData || this.#key();
    options.headers = Object.assign(
      options.headers ?? {},
      this.#impersonation,
      token && { Authorization: `Bearer ${token}` },
    );
  }

  /** After a 401, the next call reads the files and runs the plugin again. */
  forgetCredentials(): void {
    this.#plugin?.forget();
    for (const file of this.#files) file.forget();
  }
}

function impersonationOf(user: UserEntry): OutgoingHttpHeaders {
  const extra = Object.entries(user['as-user-extra'] ?? {});
  const wanted: [string, string[]][] = [
    ['Impersonate-User', user.as ? [user.as] : []],
    ['Impersonate-Uid', user['as-uid'] ? [user['as-uid']] : []],
    ['Impersonate-Group', user['as-groups'] ?? []],
    ...extra.map(([key, values]): [string, string[]] => [`Impersonate-Extra-${escapeKey(key)}`, values]),
  ];
  const headers = wanted.filter(([, values]) => values.length > 0);
  if (headers.length > 0 && !user.as) {
    throw new Error(
      'as-groups, as-uid and as-user-extra also need "as": pass --as, or set it in the kubeconfig',
    );
  }
  // Node sends each character of a header as one byte, and the API server reads UTF-8.
  const asBytes = (value: string): string => Buffer.from(value).toString('latin1');
  return Object.fromEntries(headers.map(([name, values]) => [name, values.map(asBytes)]));
}

/** A header's name allows fewer characters than a URL: no brackets. */
function escapeKey(key: string): string {
  return encodeURIComponent(key).replaceAll('(', '%28').replaceAll(')', '%29');
}
