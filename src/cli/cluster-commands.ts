// The flags and help of the commands that work on a cluster.
import { Command, Option } from 'commander';
import { listItems, oneOf } from '../model/setting-values.ts';
import { WORKLOAD_STATES, type WorkloadState } from '../model/states.ts';
import type { ConnectOptions } from './connect.ts';
import type { DoctorOptions } from './doctor.ts';
import type { ExplainOptions } from './explain.ts';
import type { ForgetOptions } from './forget.ts';
import type { FreezeOptions, ThawOptions } from './freeze.ts';
import type { HistoryOptions } from './history.ts';
import { examples, outputOption, refuse, selectorOption, withCluster, withScope } from './options.ts';
import type { ReportOptions } from './report.ts';
import type { StatusOptions } from './status.ts';
import type { VersionOptions } from './version.ts';
import type { WaitOptions } from './wait.ts';

export function clusterCommands(): Command[] {
  return [
    reportCommand(),
    statusCommand(),
    explainCommand(),
    historyCommand(),
    waitCommand(),
    consentCommand('approve'),
    consentCommand('dismiss'),
    freezeCommand(),
    thawCommand(),
    forgetCommand(),
    doctorCommand(),
    versionCommand(),
  ];
}

function reportCommand(): Command {
  return withScope(new Command('report'))
    .summary("show what Evenkeel would have saved, from Helm's history")
    .description(
      "Show which past restarts Evenkeel would have avoided or added. It reads Helm's history, and needs no installation.",
    )
    .addOption(outputOption('html'))
    .addHelpText('after', examples('evenkeel report -A', 'evenkeel report -A -o html > report.html'))
    .action(async (options: ReportOptions) => (await import('./report.ts')).report(options));
}

const WORKLOADS_OR_SOURCES = 'workloads, or a ConfigMap or Secret for those that read it; by default all';
const STATE = oneOf(...WORKLOAD_STATES);

function addStates(text: string, earlier: WorkloadState[] = []): WorkloadState[] {
  const states = listItems(text).map((item) => STATE.parse(item));
  if (states.length === 0 || !states.every((state) => state !== undefined)) refuse(STATE.allowed);
  return [...earlier, ...states];
}

function statusCommand(): Command {
  return withScope(new Command('status'))
    .summary('show whose pods have the current config, and who waits for what')
    .description("Show whether each workload's pods have the current config, and if not, why.")
    .argument('[KIND/NAME...]', WORKLOADS_OR_SOURCES)
    .addOption(selectorOption())
    .option('--state <states>', `only workloads in these states: ${STATE.allowed}`, addStates)
    .option('-w, --watch', 'go on, and print each workload again when it changes')
    .addOption(outputOption())
    .addHelpText(
      'after',
      examples(
        'evenkeel status -n shop',
        'evenkeel status configmap/app -n shop',
        'evenkeel status deploy web -n shop --watch',
        'evenkeel status -A --state stuck,stale',
      ),
    )
    .action(async (words: string[], options: StatusOptions) =>
      (await import('./status.ts')).status(words, options),
    );
}

function waitCommand(): Command {
  return withScope(new Command('wait'))
    .summary("wait until the pods have today's config and are healthy")
    .description(
      "Wait until the pods have today's config and are healthy. It ends with 1 if a workload is stuck, stale or waits for approval, or the time is up, and with 2 on an error.",
    )
    .argument('[KIND/NAME...]', WORKLOADS_OR_SOURCES)
    .addOption(selectorOption())
    .option('--timeout <duration>', 'how long to wait; 0 looks once', '10m')
    .addHelpText(
      'after',
      examples('evenkeel wait configmap/app -n shop', 'evenkeel wait deployment/web -n shop --timeout 5m'),
    )
    .action(async (words: string[], options: WaitOptions) =>
      (await import('./wait.ts')).wait(words, options),
    );
}

const CONSENTS = {
  approve: [
    'let a restart go ahead that waits for approval or the canary',
    'Let the change that waits now go ahead, past approval and the canary. It covers no later change.',
  ],
  dismiss: [
    'record that pods need no restart for a change',
    'Record that these pods need no restart for the change that waits now. It covers no later change.',
  ],
} as const;

function consentCommand(name: keyof typeof CONSENTS): Command {
  const [summary, description] = CONSENTS[name];
  return withCluster(new Command(name))
    .summary(summary)
    .description(description)
    .argument('<KIND/NAME...>', 'workloads, such as statefulset/db')
    .addHelpText('after', examples(`evenkeel ${name} statefulset/db -n shop`))
    .action(async (words: string[], options: ConnectOptions) =>
      (await import('./consent.ts')).consent(name, words, options),
    );
}

function historyCommand(): Command {
  return withScope(new Command('history'))
    .summary('show why each kept revision of a workload was rolled out')
    .description(
      'Show why each kept revision was rolled out: which keys or fields changed, and who changed them.',
    )
    .argument('[KIND/NAME...]', 'workloads, such as deployment/web; by default all')
    .addOption(selectorOption())
    .option('--diff', "also show the lines that changed in one workload's pinned ConfigMaps")
    .addOption(outputOption())
    .addHelpText('after', examples('evenkeel history deployment/web -n shop', 'evenkeel history -n shop'))
    .action(async (words: string[], options: HistoryOptions) =>
      (await import('./history.ts')).history(words, options),
    );
}

function freezeCommand(): Command {
  return withScope(new Command('freeze'), 'the whole cluster')
    .summary('stop Evenkeel from starting restarts for a while')
    .description(
      'Stop Evenkeel from starting restarts for a while. Config changes wait, and are delivered afterwards.',
    )
    .option('--for <duration>', 'how long, such as 2h or 3d')
    .addOption(
      new Option('--until <time>', 'or until when, such as 18:00 or 2027-01-04T08:00:00Z').conflicts('for'),
    )
    .option('--reason <text>', 'shown with each restart that waits')
    .addHelpText(
      'after',
      examples('evenkeel freeze -n shop --for 2h --reason "sale"', 'evenkeel freeze -A --until 18:00'),
    )
    .action(async (options: FreezeOptions) => (await import('./freeze.ts')).freeze(options));
}

function thawCommand(): Command {
  return withScope(new Command('thaw'), 'the freeze of the whole cluster')
    .summary('end a freeze')
    .description('End a freeze, so that the restarts which waited for it can start.')
    .addHelpText('after', examples('evenkeel thaw -n shop', 'evenkeel thaw -A'))
    .action(async (options: ThawOptions) => (await import('./freeze.ts')).thaw(options));
}

function explainCommand(): Command {
  return withCluster(new Command('explain'))
    .summary('show what a workload consumes and why it last restarted')
    .description(
      'Show what a workload consumes, why it last restarted, what is held or waiting, and its settings. For a ConfigMap or a Secret, show who reads it.',
    )
    .usage('[options] <KIND/NAME>')
    .argument('<KIND/NAME...>', 'a workload, such as deployment/web, or a ConfigMap or Secret')
    .option('--all-settings', 'also list the settings that have their defaults')
    .addOption(outputOption())
    .addHelpText('after', examples('evenkeel explain deployment/web -n shop'))
    .action(async (words: string[], options: ExplainOptions) =>
      (await import('./explain.ts')).explain(words, options),
    );
}

function forgetCommand(): Command {
  return withCluster(new Command('forget'))
    .summary('let a skipped pre-puller or run-once Job run again')
    .description("Drop a pre-puller's or a run-once Job's record, so that it runs when it is next created.")
    .usage('[options] <KIND/NAME>')
    .argument('<KIND/NAME...>', 'a DaemonSet or a Job, which need not exist now')
    .option('--evenkeel-namespace <name>', 'where Evenkeel runs; by default its webhook configuration says')
    .addHelpText('after', examples('evenkeel forget job/init-db -n shop'))
    .action(async (words: string[], options: ForgetOptions) =>
      (await import('./forget.ts')).forget(words, options),
    );
}

function doctorCommand(): Command {
  return withCluster(new Command('doctor'), "Evenkeel's own namespace, or the one served namespace to check")
    .summary('check an installation end to end')
    .description('Check an installation end to end, and name the fix for each failure.')
    .addOption(outputOption())
    .addHelpText('after', examples('evenkeel doctor', 'evenkeel doctor -n shop -o json'))
    .action(async (options: DoctorOptions) => (await import('./doctor.ts')).doctor(options));
}

function versionCommand(): Command {
  return withCluster(new Command('version'), "Evenkeel's own namespace, to choose among installations")
    .summary("show the client's and the server's version")
    .description('Show the version of this program, and of each installation in the cluster.')
    .option('--client', 'do not ask the cluster')
    .addOption(outputOption())
    .addHelpText('after', examples('evenkeel version', 'evenkeel version --client -o json'))
    .action(async (options: VersionOptions) => (await import('./version.ts')).version(options));
}
