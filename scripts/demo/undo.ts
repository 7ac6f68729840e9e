import { eventually, type TestNamespace } from '../../test/support/index.ts';
import { copiesIn, valueIn } from '../../test/support/pins.ts';
import { show, showStatusOnce } from './commands.ts';

const MISTYPED = 'Wlecome';

export async function showUndo(namespace: TestNamespace): Promise<void> {
  const greet = (GREETING: string): Promise<unknown> =>
    namespace.kubectl(['patch', 'configmap/web', `--patch=${JSON.stringify({ data: { GREETING } })}`]);

  console.log('\nWith evenkeel.dev/pin=configmaps, each revision keeps its config.');
  await namespace.kubectl(['annotate', 'deployment/web', 'evenkeel.dev/pin=configmaps']);
  await eventually(async () => (await copiesIn(namespace)).length > 0, { what: 'the copy of the ConfigMap' });
  console.log('The ConfigMap gets a value that crashes pods, and Evenkeel goes back by itself.');
  namespace.behave((pod) => (valueIn(pod, 'GREETING') === MISTYPED ? 'fail' : 'run'));
  await greet(MISTYPED);
  await showStatusOnce(namespace, 'undone', 'current');
  await show(namespace, 'history deployment/web --diff');
  console.log('\nThe next edit is delivered.');
  await greet('Welcome back');
  await showStatusOnce(namespace, 'current', 'current');
}
