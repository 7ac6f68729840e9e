import { giveConsent } from '../inspect/consent.ts';
import { listed } from '../model/messages.ts';
import type { ConnectOptions } from './connect.ts';
import { findTarget } from './find-target.ts';
import { targetsIn } from './target.ts';
import { printable, warn } from './terminal.ts';

export async function consent(
  to: 'approve' | 'dismiss',
  words: string[],
  options: ConnectOptions,
): Promise<void> {
  // A mistyped name must not leave the job half done.
  const subjects = await Promise.all(targetsIn(words).map((target) => findTarget(target, options)));
  for (const subject of subjects) {
    const { title, namespace } = subject;
    const changed = listed(await giveConsent(subject, to));
    if (!changed) warn(`${title} has no change that waits, so there is nothing to ${to}`);
    else if (to === 'dismiss')
      console.log(printable(`${title} will not restart for this change to ${changed}.`));
    else {
      const follow = `To follow it, run: evenkeel wait ${title} -n ${namespace}`;
      console.log(printable(`${title} may now restart for this change to ${changed}. ${follow}`));
    }
  }
}
