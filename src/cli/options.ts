// The flags and help that several commands share.
import { InvalidArgumentError, Option, type Command } from 'commander';
import type { Requirement } from '../model/selectors.ts';
import { duration } from '../model/setting-values.ts';
import { parseSelector } from './label-selector.ts';

export function withCluster(
  command: Command,
  namespace = "the namespace; by default the kubeconfig context's",
): Command {
  const options = [
    new Option('-n, --namespace <name>', namespace),
    new Option('--context <name>', 'the kubeconfig context'),
    new Option('--kubeconfig <file>', 'the kubeconfig; by default KUBECONFIG or ~/.kube/config'),
    new Option('--as <user>', 'impersonate this user or service account'),
    new Option('--as-group <group>', 'impersonate this group too; may be repeated').argParser(
      (group, earlier?: string[]) => [...(earlier ?? []), group],
    ),
    new Option('--as-uid <uid>', "the impersonated user's UID"),
    new Option('--request-timeout <duration>', 'for each call; 0 is no limit (default: 15s)').argParser(
      (text) => duration.parse(text) ?? refuse(duration.allowed),
    ),
  ];
  for (const option of options) command.addOption(option.helpGroup('Options for the cluster:'));
  return command;
}

export function outputOption(...others: string[]): Option {
  return new Option('-o, --output <format>', 'the form of the output')
    .choices(['text', 'json', 'yaml', ...others])
    .default('text');
}

export function selectorOption(): Option {
  return new Option('-l, --selector <labels>', 'only workloads with these labels').argParser(
    (text): Requirement[] => parseSelector(text) ?? refuse("a label selector, such as 'app=web,tier!=db'"),
  );
}

export function refuse(allowed: string): never {
  throw new InvalidArgumentError(`Use ${allowed}.`);
}

export function examples(...lines: string[]): string {
  return `\nExamples:\n${lines.map((line) => `  ${line}`).join('\n')}`;
}

/** One namespace, or with -A all of them. */
export function withScope(command: Command, all = 'every namespace'): Command {
  return withCluster(command).addOption(new Option('-A, --all-namespaces', all).conflicts('namespace'));
}
