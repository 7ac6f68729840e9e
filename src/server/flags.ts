// The flags of `serve`, for the command itself and for whoever reads an installation's arguments.
import { Command, InvalidArgumentError, Option } from 'commander';
import { kindDeclarations, type KindDeclaration } from '../model/kind-declaration.ts';
import { count, duration, listItems, yesOrNo, type ValueType } from '../model/setting-values.ts';
import { INHERITED_SETTINGS, type SettingKey } from '../model/settings.ts';

export interface ServeOptions extends Partial<Record<SettingKey, string>> {
  port: number;
  metricsPort: number;
  address?: string;
  kubeconfig?: string;
  namespace?: string;
  name: string;
  tlsCertFile?: string;
  tlsKeyFile?: string;
  certLifetime: number;
  caLifetime: number;
  clientCaFile?: string;
  clientNames?: string[];
  namespaces?: string[];
  excludeNamespaces?: string[];
  readSecrets: boolean;
  readNodes: boolean;
  rolloutsPerMinute: number;
  helm3Defaults: boolean;
  workloadKinds?: KindDeclaration[];
  runCronJobs: boolean;
  reloadPods: boolean;
  pinConfig: boolean;
  deadline: number;
  helmWait: number;
  leaseDuration: number;
  shutdownDelay: number;
  logLevel: string;
}

const names: ValueType<string[]> = { allowed: 'names with commas between them', parse: listItems };
const port: ValueType<number> = {
  allowed: 'a port from 0 to 65535',
  parse: (text) => ((count.parse(text) ?? Infinity) <= 65535 ? Number(text) : undefined),
};
const period: ValueType<number> = {
  allowed: `${duration.allowed}, above zero`,
  parse: (text) => duration.parse(text) || undefined,
};

function typed<T>(flags: string, description: string, type: ValueType<T>, fallback?: string): Option {
  const option = new Option(flags, description).argParser((text) => {
    const value = type.parse(text);
    if (value === undefined) throw new InvalidArgumentError(`Use ${type.allowed}.`);
    return value;
  });
  if (type === yesOrNo) option.preset('true');
  return fallback === undefined ? option : option.default(type.parse(fallback), fallback);
}

/** `plan` and `render` take these too. */
export function kindOptions(): Option[] {
  return [
    typed('--workload-kinds <kinds>', 'more kinds, each GROUP/VERSION/KIND/RESOURCE/PATH', kindDeclarations),
  ];
}

/** A command with the flags, and no action. */
export function serveFlags(): Command {
  const options = [
    typed('--port <port>', 'HTTPS port of the webhook', port, '10250'),
    typed('--metrics-port <port>', 'plain port for /healthz, /readyz and /metrics', port, '8080'),
    new Option('--address <ip>', 'listen on this address alone'),
    new Option('--kubeconfig <file>', 'the kubeconfig to use outside a cluster (default: $KUBECONFIG)'),
    new Option('--namespace <name>', "Evenkeel's own namespace").env('POD_NAMESPACE'),
    new Option('--name <name>', 'names its Service, webhook configuration, Lease and Secrets').default(
      'evenkeel',
    ),
    new Option('--tls-cert-file <file>', 'serve this certificate in place of a self-made one'),
    new Option('--tls-key-file <file>', 'the key of that certificate'),
    typed('--cert-lifetime <duration>', 'of a self-made certificate', period, '90d'),
    typed('--ca-lifetime <duration>', 'of the self-made CA', period, '3650d'),
    new Option('--client-ca-file <file>', 'require a client certificate from this CA'),
    typed('--client-names <names>', 'require one of these names in the client certificate', names),
    typed('--namespaces <names>', 'serve these namespaces alone, with no cluster-wide reads', names),
    typed('--exclude-namespaces <names>', 'never serve these, like kube-system and its own', names),
    typed('--read-secrets [boolean]', 'read Secrets outside its own namespace', yesOrNo, 'true'),
    typed('--read-nodes [boolean]', 'read nodes; without them a pre-puller always runs', yesOrNo, 'true'),
    typed('--rollouts-per-minute <count>', 'most that the controller starts; 0 is unlimited', count, '120'),
    typed('--helm3-defaults [boolean]', 'make nohooks the default hook strategy', yesOrNo, 'false'),
    ...kindOptions(),
    typed('--run-cron-jobs [boolean]', 'create a Job for a CronJob with on-change: run', yesOrNo, 'false'),
    typed('--reload-pods [boolean]', 'call pods that have reload: http or exec', yesOrNo, 'false'),
    typed('--pin-config [boolean]', 'point pods at copies of their config, under pin', yesOrNo, 'false'),
    typed('--deadline <duration>', 'admit an object unchanged after this long', period, '3s'),
    typed('--helm-wait <duration>', 'how long a restart waits for a running deployment', duration, '10m'),
    typed('--lease-duration <duration>', 'how long a silent leader keeps the Lease', period, '15s'),
    typed('--shutdown-delay <duration>', 'how long to go on answering after SIGTERM', duration, '5s'),
    new Option('--log-level <level>', 'the least level to log')
      .choices(['debug', 'info', 'warn', 'error'])
      .default('info'),
    ...Object.values(INHERITED_SETTINGS).map(({ name, meaning, allowed, default: fallback }) =>
      new Option(`--${name} <value>`, `${meaning}: ${allowed} (default: ${fallback || 'none'})`).helpGroup(
        'Defaults for the settings:',
      ),
    ),
  ];
  const command = new Command('serve');
  for (const option of options) command.addOption(option);
  return command;
}

/** The flags in a container's arguments. Those that another release of Evenkeel has are passed over. */
export function parseServeFlags(args: string[]): ServeOptions {
  const command = serveFlags()
    .exitOverride()
    .configureOutput({ writeErr: () => {} });
  command.parseOptions(args);
  return command.opts();
}
