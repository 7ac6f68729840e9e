import { expect, test } from 'vitest';
import { NamedPaths } from '../../../src/certs/named-paths.ts';

const naming = (path?: string, caBundle: string | null = 'Q0E=') => ({
  metadata: { name: 'evenkeel' },
  webhooks: [{ clientConfig: { caBundle, service: { path } } }],
});

async function answered(paths: NamedPaths) {
  const asked = ['/', '/mutate', '/first', '/second', '/first/', '/FIRST'];
  const answers = await Promise.all(asked.map((path) => paths.includes(path)));
  return asked.filter((_, index) => answers[index]);
}

test.concurrent.for([
  ['no configuration', undefined, []],
  ['a path', naming('/first'), ['/first']],
  ['a configuration as the chart renders it', naming(undefined, null), []],
  ['a configuration that an upgrade has taken the path out of', naming(), ['/']],
  ['a URL', { webhooks: [{ clientConfig: { url: 'https://localhost:10250/second' } }] }, ['/second']],
])('with %s, it answers just what the API server calls', async ([, configuration, expected]) => {
  const paths = new NamedPaths();
  paths.update(configuration);
  expect(await answered(paths)).toEqual(expected);
});

test.concurrent(
  'a replaced path is answered for five more seconds, which later writes do not extend',
  async () => {
    let now = 0;
    const paths = new NamedPaths(() => now);
    paths.update(naming('/first'));
    now = 60_000;
    paths.update(naming('/second'));
    now += 4000;
    paths.update(naming('/second'));
    expect(await answered(paths)).toEqual(['/first', '/second']);
    now += 1001;
    expect(await answered(paths)).toEqual(['/second']);
  },
);

test('a call that arrives before the news of its path is answered', async () => {
  const paths = new NamedPaths();
  const early = paths.includes('/first');
  paths.update(naming('/first'));
  expect(await early).toBe(true);
});
