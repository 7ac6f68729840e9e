// The commands' flags and help. Each command's code loads only when it runs, so that `render` never waits
// for the Kubernetes client.
import { Argument, Command, type Option } from 'commander';
import { messageOf } from '../model/errors.ts';
import { SETTINGS, type SettingKey } from '../model/settings.ts';
import { VERSION } from '../model/version.ts';
import { kindOptions, serveFlags, type ServeOptions } from '../server/flags.ts';
import { clusterCommands } from './cluster-commands.ts';
import { examples, outputOption, withCluster } from './options.ts';
import type { PlanOptions } from './plan.ts';
import type { RenderOptions } from './render.ts';
import { tell } from './terminal.ts';

/** Runs one command. Whatever it throws becomes one line on stderr. */
export async function run(argv: string[]): Promise<void> {
  // A reader such as `head` may leave early.
  process.stdout.on('error', (error: NodeJS.ErrnoException) => {
    if (error.code === 'EPIPE') return;
    tell(`cannot write the output: ${error.message}`);
    process.exitCode = FAILED;
  });
  const program = createProgram().addCommand(completeCommand(), { hidden: true });
  try {
    await program.parseAsync(argv);
  } catch (error) {
    tell(messageOf(error));
    process.exitCode = ANSWER_WITH_1.includes(program.args[0] ?? '') ? FAILED : 1;
  }
}

/** For these, 1 is an answer: something restarts, or a workload is not there yet. */
const ANSWER_WITH_1 = ['plan', 'wait'];
const FAILED = 2;

export function createProgram(): Command {
  const program: Command = withCluster(new Command('evenkeel'))
    .description('Restart pods, pull images and run Jobs only when there is a reason to.')
    .version(VERSION)
    .enablePositionalOptions()
    .hook('preSubcommand', handDown)
    .exitOverride(({ exitCode }) => {
      // After a mistyped flag, it is not known which word is the command.
      if (exitCode !== 0 && program.args.some((word) => ANSWER_WITH_1.includes(word))) process.exit(FAILED);
    })
    .addHelpText('after', examples('evenkeel report -A', 'evenkeel -n shop status', 'evenkeel help plan'));
  for (const command of [
    ...clusterCommands(),
    planCommand(),
    renderCommand(),
    serveCommand(),
    completionCommand(),
  ]) {
    if (ANSWER_WITH_1.includes(command.name()))
      command.exitOverride(({ exitCode }) => process.exit(exitCode === 0 ? 0 : FAILED));
    program.addCommand(command);
  }
  return program;
}

/** As with kubectl, the flags for the cluster may come before the command. The same flag after it wins. */
function handDown(program: Command, command: Command): void {
  for (const [name, value] of Object.entries(program.opts())) {
    const isIt = (option: Option): boolean => option.attributeName() === name;
    if (!command.options.some(isIt))
      throw new Error(`${command.name()} does not take ${program.options.find(isIt)?.long}`);
    command.setOptionValueWithSource(name, value, 'cli');
  }
}

function completionCommand(): Command {
  return new Command('completion')
    .summary('print the script that completes commands in your shell')
    .description('Print the script that completes commands, flags, contexts, namespaces and workloads.')
    .addArgument(new Argument('<SHELL>', 'your shell').choices(['bash', 'zsh', 'fish']))
    .addHelpText('after', examples('source <(evenkeel completion bash)', 'evenkeel completion fish | source'))
    .action(async (shell: string) => (await import('./completion.ts')).printScript(shell));
}

/** What that script calls. */
function completeCommand(): Command {
  return new Command('complete')
    .argument('[words...]')
    .action(async (words: string[]) => (await import('./completion.ts')).complete(createProgram(), words));
}

function serveCommand(): Command {
  return serveFlags()
    .description('run the webhook and the controller')
    .addHelpText(
      'after',
      '\nExample:\n  evenkeel serve --namespace evenkeel-system --mode audit --job-ttl 1h',
    )
    .action(async (flags: ServeOptions) => (await import('../server/serve.ts')).serve(flags));
}

function renderCommand(): Command {
  const command = new Command('render')
    .summary('stamp checksums into manifests, with no cluster')
    .description('Stamp checksums into rendered manifests, remove chart noise, and set the TTLs of Jobs.')
    .argument('[files...]', 'files or folders; - or none reads standard input')
    .option('-n, --namespace <name>', 'the namespace of objects that state none')
    .option('--key-file <file>', 'the key under which Secrets go into checksums')
    .option('--drop-chart-checksums', 'also remove pod annotations named like a checksum; needs --key-file');
  return withSettings(command, ['mode', 'follow', 'watch', 'exclude', 'chartNoise', 'hookStrategy', 'jobTtl'])
    .addHelpText(
      'after',
      examples(
        'helm template web ./chart | evenkeel render | kubectl apply -f -',
        'evenkeel render --key-file render.key --drop-chart-checksums manifests/',
      ),
    )
    .action(async (files: string[], options: RenderOptions) =>
      (await import('./render.ts')).render(files, options),
    );
}

function planCommand(): Command {
  const command = new Command('plan')
    .summary('show what an upgrade would restart, and why')
    .description(
      'Show what an upgrade would restart, with and without Evenkeel. Given NEW alone, it asks the cluster.',
    )
    .usage('[options] [OLD] NEW')
    .argument('<OLD>', 'the rendered release as it is: a file, a folder, or - for standard input')
    .argument('[NEW]', 'the same, as it is to be')
    .option('--exit-code', 'exit with 1 if anything restarts with Evenkeel')
    .addOption(outputOption());
  return withSettings(withCluster(command), [
    'mode',
    'follow',
    'watch',
    'exclude',
    'onChange',
    'chartNoise',
    'hookStrategy',
  ])
    .addHelpText(
      'after',
      examples(
        'evenkeel plan old.yaml new.yaml',
        'helm template web ./chart -n shop | evenkeel plan - -n shop',
      ),
    )
    .action(async (first: string, second: string | undefined, options: PlanOptions) =>
      (await import('./plan.ts')).plan(first, second, options),
    );
}

function withSettings(command: Command, keys: SettingKey[]): Command {
  for (const option of kindOptions()) command.addOption(option);
  command.optionsGroup('Settings, for objects and namespaces that do not have the annotation:');
  for (const { name, meaning, allowed } of keys.map((key) => SETTINGS[key])) {
    command.option(`--${name} <value>`, `${meaning}: ${allowed}`);
  }
  return command.option('--helm3-defaults', 'make nohooks the default hook strategy');
}
