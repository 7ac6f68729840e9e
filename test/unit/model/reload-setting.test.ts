import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { printReload, reload } from '../../../src/model/reload-setting.ts';

const exec = (...command) => ({ way: 'exec', command });

test.for([
  ['', { way: 'auto' }],
  [' Self\n', { way: 'self' }],
  ['NONE', { way: 'none' }],
  ['http:9090/-/reload', { way: 'http', port: 9090, path: '/-/reload' }],
  ['HTTP: 80', { way: 'http', port: 80, path: '/' }],
  ['http:80/v1.2/Reload?to=a%2Fb', { way: 'http', port: 80, path: '/v1.2/Reload?to=a%2Fb' }],
  ['exec:nginx -s reload', exec('nginx', '-s', 'reload')],
  ['exec: kill  -HUP 1\n', exec('kill', '-HUP', '1')],
  [`exec:psql -c "select 'a b'" --x='$Y;'`, exec('psql', '-c', "select 'a b'", '--x=$Y;')],
  ['exec:["sh", "-c", "a && b"]', exec('sh', '-c', 'a && b')],
])('%j is read', ([text, value]) => expect(reload.parse(text)).toEqual(value));

test.for([
  'true',
  'self:1',
  'http',
  'http:',
  'http:0/',
  'http:65536/',
  'http://example.invalid/reload',
  'http:80@example.invalid/',
  'http:80/../../secrets',
  'http:80/a/..',
  'http:80/a/./b',
  'http:80/..;/b',
  'http:80/%2e%2E/b',
  'http:80/%252e%252e/b',
  'http:80/..%2fb',
  'http:80/..\\b',
  'http:80//b',
  'http:80/a b',
  'http:80/a\nb',
  'http:80/a#b',
  'exec:',
  'exec:""',
  'exec:sh -c "a',
  'exec:[]',
  'exec:[1]',
  `exec:${'a'.repeat(2000)}`,
])('%j is refused', (text) => expect(reload.parse(text)).toBeUndefined());

test('no path that is taken leaves the proxy, however often it is decoded', async () => {
  const piece = fc.constantFrom('/', '/', '.', '..', 'a', '%2e', '%2F', '%25', '2e', '%5c', '\\', '?', ';');
  const proxy = '/pods/web:80/proxy';
  await fc.assert(
    fc.property(fc.array(piece), (pieces) => {
      let path = reload.parse(`http:80/${pieces.join('')}`)?.path ?? '/';
      for (let round = 0; round < 3; round++, path = decodeURIComponent(path.split('?')[0]))
        expect(new URL(proxy + path, 'https://api.invalid').pathname).toMatch(/^\/pods\/web:80\/proxy\//);
    }),
    { seed: 1, numRuns: 2000 },
  );
});

test('a command is printed as it is read', async () => {
  const word = fc.string({ unit: fc.constantFrom('a', ' ', '"', "'", '$', '\n') });
  await fc.assert(
    fc.property(fc.array(word), (words) => {
      expect(reload.parse(printReload(exec('run', ...words)))).toEqual(exec('run', ...words));
    }),
    { seed: 1 },
  );
});
