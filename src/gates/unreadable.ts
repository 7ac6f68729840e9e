// A safeguard that cannot be read holds the restart, since whoever wrote it did not want one at any time.
import { PREFIX } from '../model/names.ts';
import { holdingSetting, SETTINGS, type SettingKey } from '../model/settings.ts';
import type { Gate, Wait } from './gate.ts';
import type { Peer } from './peer.ts';

const REASON = 'setting';

/** The gates of `window` and `after` come first, and wait under their own reasons. */
export const unreadableSetting: Gate = {
  reasons: [REASON],
  alsoHolds: ['deployment'],
  check({ workload }) {
    const key = holdingSetting(workload.settings);
    return key && { ...unreadable(key, workload), reason: REASON };
  },
};

export function unreadable(key: SettingKey, { settings, namespace }: Peer, detail = ''): Wait {
  const places = { object: 'the workload', namespace: `namespace ${namespace}` };
  const { origin, writtenAs } = settings[key];
  const { name, allowed } = SETTINGS[key];
  const where = origin === 'object' || origin === 'namespace' ? places[origin] : 'the installation';
  return {
    reason: name,
    why: `${writtenAs ?? PREFIX + name} on ${where} cannot be read${detail}`,
    advice: `The restart follows once you set ${writtenAs ? PREFIX + name : 'it'} to ${allowed}`,
    event: 'SettingUnreadable',
  };
}
