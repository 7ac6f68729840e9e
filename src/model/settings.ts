// Each setting is declared here once. Flags follow from this table, and tests hold the chart and the docs to it.
import { FROZEN_REASON, FROZEN_UNTIL } from './freeze.ts';
import type { KindDeclaration } from './kind-declaration.ts';
import * as names from './names.ts';
import { ENABLED, PREFIX } from './names.ts';
import type { Metadata, Strings } from './objects.ts';
import { reload } from './reload-setting.ts';
import { meantBy } from './setting-names.ts';
import {
  count,
  duration,
  exclusions,
  oneOf,
  secretKey,
  sources,
  ttl,
  withAnswers,
  workloadNames,
  yesOrNo,
  type ValueType,
} from './setting-values.ts';
import { windows } from './window.ts';

/** Where no value is sure to do less than what was meant, restarts wait until the setting is corrected. */
const HOLD = Symbol('hold');

export interface Declaration<T> extends ValueType<T> {
  /** The flag, and the annotation after `evenkeel.dev/`. */
  name: string;
  default: string;
  /** What stands in for a value that cannot be read: the text of the one that does least, or `HOLD`. */
  ifUnreadable: string | typeof HOLD;
  meaning: string;
}

function declare<T>(
  name: string,
  type: ValueType<T>,
  fallback: string,
  ifUnreadable: string | typeof HOLD,
  meaning: string,
): Declaration<T> {
  return { ...type, name, default: fallback, ifUnreadable, meaning };
}

const pause = withAnswers(duration, { no: 0 });
const limit = withAnswers(count, { no: 0 });
const runs = withAnswers(oneOf('false', 'true', 'ever'), { yes: 'true', no: 'false' });
const approvals = withAnswers(oneOf('auto', 'always', 'never'), { yes: 'always', no: 'never' });
const pins = withAnswers(oneOf('none', 'configmaps', 'all'), { yes: 'configmaps', no: 'none' });
const channels = withAnswers(secretKey, { yes: 'default', no: 'none' });
/** Windows and sources in a list count by themselves, but a restart cannot wait for half of `after`. */
const predecessors = { ...workloadNames, salvage: undefined };

// The name, the type, the default, what an unreadable value counts as, and the meaning.
// prettier-ignore
export const SETTINGS = {
  ignore: declare('ignore', yesOrNo, 'false', 'true', 'leave the object alone'),
  mode: declare('mode', oneOf('enforce', 'audit'), 'enforce', 'audit', 'audit only says what it would have done'),
  follow: declare('follow', oneOf('all', 'annotated'), 'all', 'annotated', 'annotated serves only workloads that ask'),
  watch: declare('watch', sources, '', 'none', 'also follow these sources'),
  exclude: declare('exclude', exclusions, '', HOLD, 'do not follow these sources or keys'),
  onChange: declare('on-change', oneOf('roll', 'notify', 'run'), 'roll', 'notify', 'restart on a change, or only report it'),
  chartNoise: declare('chart-noise', oneOf('auto', 'hold', 'pass'), 'auto', 'pass', 'hold back bare version bumps'),
  minInterval: declare('min-interval', pause, '10s', HOLD, "least time between the controller's rollouts"),
  maxRollouts: declare('max-rollouts', limit, '5', '1', 'rollouts under way in a namespace; 0 is unlimited'),
  hookStrategy: declare('hook-strategy', oneOf('combined', 'nohooks', 'separate'), 'combined', 'nohooks', 'how hooks are treated'),
  jobTtl: declare('job-ttl', ttl, '24h', 'never', 'how long a finished Job stays'),
  runOnce: declare('run-once', runs, 'false', 'false', 'skip a Job that has succeeded'),
  prePuller: declare('pre-puller', yesOrNo, 'false', 'false', 'marks a hook DaemonSet as a pre-puller'),
  prePull: declare('pre-pull', oneOf('on-change', 'always'), 'on-change', 'always', 'when a pre-puller runs'),
  park: declare('park', yesOrNo, 'true', 'false', 'make a redundant pre-puller want no pods'),
  window: declare('window', windows, '', HOLD, 'when Evenkeel may start a restart'),
  after: declare('after', predecessors, '', HOLD, 'workloads that must finish restarting first'),
  delay: declare('delay', pause, '0', HOLD, 'how long after the first change the restart starts'),
  approval: declare('approval', approvals, 'auto', HOLD, 'which restarts wait for a person'),
  soak: declare('soak', pause, '30s', HOLD, "how long the first workload's new pods must stay healthy; 0 is no canary"),
  pin: declare('pin', pins, 'none', 'none', 'which sources each revision gets its own copy of'),
  channel: declare('channel', channels, 'default', 'none', 'which notification channel gets the messages'),
  reload: declare('reload', reload, '', HOLD, 'how the running program gets a changed file'),
};

export type SettingKey = keyof typeof SETTINGS;

/** Those that a namespace, a flag and a chart value can set. `reload` is about one program. */
const { reload: _own, ...inherited } = SETTINGS;
export const INHERITED_SETTINGS = inherited;

export type Origin = 'object' | 'namespace' | 'installation' | 'default';

export interface Setting<T> {
  value: T;
  origin: Origin;
  /** Nothing of it could be read. `value` is its `ifUnreadable`, or the default where it holds restarts. */
  unreadable?: boolean;
  /** It is a list with a bad item, and `value` is what the others say. */
  incomplete?: boolean;
  /** The label or annotation to correct, where that is not the setting's own name. */
  writtenAs?: string;
}

export type Settings = {
  [K in SettingKey]: (typeof SETTINGS)[K] extends Declaration<infer T> ? Setting<T> : never;
};

/** What an installation decides for the whole cluster. No annotation can override it. */
export interface InstallationOptions {
  runCronJobs?: boolean;
  reloadPods?: boolean;
  pinConfig?: boolean;
  workloadKinds?: KindDeclaration[];
}

/** They travel with the settings, under a key that a listing of the settings does not show. */
const OPTIONS = Symbol('installation options');

export function optionsOf(settings: Settings): InstallationOptions {
  return (settings as { [OPTIONS]?: InstallationOptions })[OPTIONS] ?? {};
}

const KEYS = Object.keys(SETTINGS) as SettingKey[];
const KEY_BY_NAME = new Map(KEYS.map((key) => [SETTINGS[key].name, key]));
const NAMES = [...KEY_BY_NAME.keys()];
const NOT_SETTINGS = new Set<string>([...Object.values(names), FROZEN_UNTIL, FROZEN_REASON]);

/** The first setting that holds this workload's restarts because it cannot be read, if one does. */
export function holdingSetting(settings: Settings): SettingKey | undefined {
  return KEYS.find((key) => settings[key].unreadable && SETTINGS[key].ifUnreadable === HOLD);
}

const RUN_IS_OWN = 'run is read only from a CronJob itself';

/** `subject` is the annotation and the object that has it. */
export function misplacedRun(subject: string): string {
  return `${subject} has no effect: ${RUN_IS_OWN}. Use roll or notify`;
}

const DEFAULTS = Object.fromEntries(
  Object.entries(SETTINGS).map(([key, type]) => [
    key,
    { value: type.parse(type.default), origin: 'default' },
  ]),
) as Settings;

export type SettingFlags = Partial<Record<SettingKey, string>> &
  InstallationOptions & { helm3Defaults?: boolean };

/** The settings of an installation, from the text of its flags. Throws on a value that cannot be read. */
export function installationSettings(flags: SettingFlags = {}): Settings {
  const settings: Record<string, Setting<unknown>> = { ...DEFAULTS };
  if (flags.helm3Defaults) settings.hookStrategy = { value: 'nohooks', origin: 'installation' };
  const { runCronJobs, reloadPods, pinConfig, workloadKinds } = flags;
  if (runCronJobs || reloadPods || pinConfig || workloadKinds)
    Object.assign(settings, { [OPTIONS]: { runCronJobs, reloadPods, pinConfig, workloadKinds } });
  for (const [key, type] of Object.entries(SETTINGS)) {
    const text = flags[key as SettingKey];
    if (text === undefined) continue;
    const value = type.parse(text);
    if (value === undefined) throw new Error(`cannot read --${type.name}: use ${type.allowed}`);
    if (key === 'onChange' && value === 'run') throw new Error(`cannot use --on-change run: ${RUN_IS_OWN}`);
    settings[key] = { value, origin: 'installation' };
  }
  return settings as Settings;
}

export interface Layer {
  settings: Partial<Settings>;
  /** One sentence for each annotation that is wrong. */
  problems: string[];
}

/** The settings among one object's annotations. `where` names that object in a problem. */
export function readLayer(annotations: Strings | undefined, origin: Origin, where: string): Layer {
  const settings: Record<string, Setting<unknown>> = {};
  const problems: string[] = [];
  for (const [name, text] of Object.entries(annotations ?? {})) {
    if (NOT_SETTINGS.has(name) && name !== ENABLED) continue;
    const key = name.startsWith(PREFIX) ? KEY_BY_NAME.get(name.slice(PREFIX.length)) : undefined;
    const meant = key ?? KEY_BY_NAME.get(meantBy(name, NAMES) ?? '');
    if (!meant) {
      if (name.startsWith(PREFIX))
        problems.push(`unknown setting ${name} on ${where}. The settings are ${NAMES.join(', ')}`);
    } else if (origin !== 'object' && !(meant in INHERITED_SETTINGS)) {
      problems.push(`${name} on ${where} has no effect: it is read only from a workload itself`);
    } else if (key) {
      const { setting, problem } = readValue(key, text, origin, `${name} on ${where}`);
      if (setting) settings[key] = setting;
      if (problem) problems.push(problem);
    } else {
      const right = PREFIX + SETTINGS[meant].name;
      const isOverruled = annotations?.[right] !== undefined;
      if (!isOverruled) settings[meant] = { ...unreadable(meant, origin), writtenAs: name };
      problems.push(
        isOverruled
          ? `unknown setting ${name} on ${where}. Remove it, since ${right} is set`
          : `unknown setting ${name} on ${where}, so ${effectOf(meant)}. Rename it to ${right}`,
      );
    }
  }
  return { settings, problems };
}

function readValue(
  key: SettingKey,
  text: string,
  origin: Origin,
  subject: string,
): { setting?: Setting<unknown>; problem?: string } {
  const type = SETTINGS[key];
  const value = type.parse(text);
  if (key === 'onChange' && origin !== 'object' && value === 'run') return { problem: misplacedRun(subject) };
  if (key === 'channel' && origin === 'object' && value !== undefined && value !== 'none')
    return {
      problem: `${subject} has no effect: only a namespace or the installation can choose a channel. Use none`,
    };
  if (value !== undefined) return { setting: { value, origin } };
  const rest = type.salvage?.(text);
  if (rest !== undefined) {
    return {
      setting: { value: rest, origin, incomplete: true },
      problem: `${subject} has an item that cannot be read. The other items still count. Use ${type.allowed}`,
    };
  }
  return {
    setting: unreadable(key, origin),
    problem: `${subject} cannot be read, so ${effectOf(key)}. Use ${type.allowed}`,
  };
}

/** It takes the place of an inherited value, which might do more than was meant. */
export function unreadable(key: SettingKey, origin: Origin): Setting<unknown> {
  const type = SETTINGS[key];
  const value = type.parse(type.ifUnreadable === HOLD ? type.default : type.ifUnreadable);
  return { value, origin, unreadable: true };
}

export function effectOf(key: SettingKey): string {
  const { name, ifUnreadable } = SETTINGS[key];
  return `${ifUnreadable === HOLD ? 'restarts are held' : `${name} counts as ${ifUnreadable}`} until it is corrected`;
}

/** The settings among one object's labels and annotations. An annotation wins. */
export function readSettings({ labels, annotations }: Metadata, origin: Origin, where: string): Layer {
  const { [ENABLED]: _optIn, ...others } = labels ?? {};
  return readLayer({ ...others, ...annotations }, origin, where);
}

/** Later layers win. A list replaces the one before it, but a bad item of `exclude` may stand for any of that. */
export function overlaid(base: Settings, ...layers: Partial<Settings>[]): Settings {
  return layers.reduce<Settings>((below, layer) => {
    const { exclude } = layer;
    if (!exclude?.incomplete && !exclude?.unreadable) return { ...below, ...layer };
    return { ...below, ...layer, exclude: { ...exclude, value: [...exclude.value, ...below.exclude.value] } };
  }, base);
}
