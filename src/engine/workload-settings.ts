// Which settings hold for one workload. Later layers win.
import { readOtherReloaders, STRATEGY, type OtherReloaders } from '../compat/other-reloaders.ts';
import { PREFIX } from '../model/names.ts';
import { controllerOf, type KubeObject, type Metadata, type Workload } from '../model/objects.ts';
import { isCall } from '../model/reload-setting.ts';
import {
  misplacedRun,
  optionsOf,
  overlaid,
  readSettings,
  type Layer,
  type Settings,
} from '../model/settings.ts';
import { startsJobs, takesChanges } from '../workloads/index.ts';
import type { WorkloadKind } from '../workloads/kind.ts';
import type { Request } from './request.ts';

export interface WorkloadSettings {
  settings: Settings;
  others: OtherReloaders;
  /** One sentence for each annotation that has no effect. */
  problems: string[];
}

/** The workload is in its normal form. */
export interface Subject extends Pick<Request, 'caller' | 'namespace' | 'installation'> {
  kind: WorkloadKind;
  object: Workload;
  title: string;
}

export function settingsFor(subject: Subject, namespace: KubeObject): WorkloadSettings {
  const { kind, object, title, installation, caller } = subject;
  // `render` cannot follow a CSI volume, so an annotation about one must not narrow what it does follow.
  const dataOnly = caller === 'render';
  const others = readOtherReloaders(object, subject.namespace, { dataOnly });
  const layer = (metadata: Metadata, origin: 'object' | 'namespace', where: string): Layer => {
    const read = readSettings(metadata, origin, where);
    return startsJobs(kind) ? read : withoutRun(read, where);
  };
  const ofNamespace = layer(namespace.metadata, 'namespace', `namespace ${subject.namespace}`);
  const template = layer(object.spec.template.metadata ?? {}, 'object', `the pod template of ${title}`);
  const own = layer(object.metadata, 'object', title);
  const inherited = overlaid(installation, ofNamespace.settings);
  const settings = overlaid(
    inherited,
    others.askedOf === 'Reloader' && !inherited.ignore.value ? asReloaderWould(subject) : {},
    others.settings,
    template.settings,
    own.settings,
  );
  // A CronJob's Jobs copy its pod template, and its problems have been reported for the CronJob.
  const isCopy = !takesChanges(kind) && controllerOf(object) !== undefined;
  const problems = [
    ...own.problems,
    ...(isCopy ? [] : [...template.problems, ...others.problems, ...notHonoured(subject, settings, others)]),
    ...ofNamespace.problems,
  ];
  return { settings, others, problems };
}

function withoutRun(layer: Layer, where: string): Layer {
  const { onChange, ...settings } = layer.settings;
  if (onChange?.value !== 'run') return layer;
  return { settings, problems: [...layer.problems, misplacedRun(`${PREFIX}on-change on ${where}`)] };
}

/** Reloader runs a CronJob, and restarts an operator's workload too. */
function asReloaderWould({ kind, object }: Subject): Partial<Settings> {
  return {
    ...(startsJobs(kind) && { onChange: { value: 'run', origin: 'object' } }),
    ...(takesChanges(kind) && controllerOf(object) && { ignore: { value: false, origin: 'object' } }),
  };
}

/** What the workload asks for and is not going to get. */
function notHonoured(
  { kind, object, title, caller }: Subject,
  settings: Settings,
  others: OtherReloaders,
): string[] {
  if (caller === 'render' || (settings.ignore.value && settings.ignore.origin === 'object')) return [];
  const problems: string[] = [];
  const lender = kind.templateFrom?.(object)?.lender;
  const runs = settings.onChange.value === 'run';
  if (others.restartsOnly && !kind.restartPath)
    problems.push(
      `${STRATEGY} has no effect on ${title}: it is for a Rollout, also for one with a workloadRef`,
    );
  if (lender && (others.referenced || Object.values(settings).some(({ origin }) => origin === 'object')))
    problems.push(
      `the settings on ${title} have no effect, since its pod template is that of ${lender}. Put them there`,
    );
  if (runs && !optionsOf(settings).runCronJobs)
    problems.push(
      `${title} will not run on a change: Evenkeel may not create Jobs. Set the chart value runCronJobs`,
    );
  if (settings.pin.value !== 'none' && kind.revisions && !optionsOf(settings).pinConfig)
    problems.push(
      `${PREFIX}pin has no effect on ${title}: Evenkeel may not copy config. Set the chart value pinConfig`,
    );
  else if (settings.pin.value !== 'none' && settings.pin.origin === 'object' && !kind.revisions)
    problems.push(`${PREFIX}pin has no effect on ${title}: Evenkeel knows of no revisions for its kind`);
  const reload = settings.reload.value;
  if (isCall(reload) && !optionsOf(settings).reloadPods)
    problems.push(
      `${PREFIX}reload on ${title} has no effect: Evenkeel may not call pods. Set the chart value reloadPods`,
    );
  else if (reload.way === 'http' && object.spec.template.spec.hostNetwork)
    problems.push(`${title} cannot be reloaded through http:, since it uses hostNetwork. Use exec: instead`);
  if (others.askedOf === 'Reloader' && !takesChanges(kind))
    problems.push(`${title} will not run again on a change: Reloader's annotations have no effect on a Job`);
  return problems;
}

/** The settings by which a workload asks to be served under `follow: annotated`. */
const REQUESTS = ['ignore', 'watch', 'reload', 'pin', 'runOnce', 'jobTtl', 'prePuller'] as const;

/** Why the workload's kind or `follow` keeps Evenkeel away from it, if either does. */
export function whyNotFollowed(
  { kind, object, caller }: Subject,
  { settings, others }: WorkloadSettings,
): string | undefined {
  const lender = kind.templateFrom?.(object)?.lender;
  if (lender) return `its pod template is that of ${lender}, which is followed in its place`;
  if (kind.custom && object.spec.template.spec.containers.length === 0)
    return `it has no pod template at ${kind.templatePath.join('.')}`;
  if (startsJobs(kind)) {
    if (settings.onChange.value !== 'run' || caller === 'render')
      return 'each of its Jobs starts with the config of that moment';
    return optionsOf(settings).runCronJobs
      ? undefined
      : 'on-change is run, but the chart value runCronJobs is false';
  }
  const asks =
    others.askedOf !== undefined ||
    REQUESTS.some((key) => settings[key].origin === 'object' && !settings[key].unreadable);
  if (settings.follow.value === 'all' || asks) return undefined;
  return `follow is annotated on the ${settings.follow.origin}, and it has no annotation that asks to be followed`;
}
