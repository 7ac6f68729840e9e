import type { TestNamespace } from '../../test/support/index.ts';
import { show, showStatusOnce } from './commands.ts';
import { setPassword } from './steps.ts';
import { delivered } from './tally.ts';

export async function showFreeze(namespace: TestNamespace): Promise<void> {
  console.log('\nA freeze makes restarts wait, and loses none of them.');
  await show(namespace, 'freeze --for 1h');
  console.log('\nThe Secret is edited again.');
  await setPassword(namespace, 'third-password');
  await showStatusOnce(namespace, 'frozen', 'frozen');
  await show(namespace, 'thaw');
  await delivered(namespace);
  await showStatusOnce(namespace, 'current', 'current');
}
