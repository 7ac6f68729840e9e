import type { TestNamespace } from '../../test/support/index.ts';
import { showStatusOnce } from './commands.ts';
import { setPassword } from './steps.ts';
import { delivered } from './tally.ts';

const MISTYPED = 'mistyped-password';

export async function showCanary(namespace: TestNamespace): Promise<void> {
  console.log('\nThe Secret gets a value that crashes pods. One workload tries it, and the other waits.');
  namespace.behave(({ config }) => (config['secret/database']?.PASSWORD === MISTYPED ? 'fail' : 'run'));
  await setPassword(namespace, MISTYPED);
  await showStatusOnce(namespace, 'crashing', 'canary');
  console.log('\nThe value is corrected. The first workload heals, and then the other follows.');
  await setPassword(namespace, 'fourth-password');
  await delivered(namespace);
  await showStatusOnce(namespace, 'current', 'current');
}
