// Bundles the program into dist/. Plain JavaScript, so that it runs on whichever Node ran `npm ci`.
import { readFile, rm, writeFile } from 'node:fs/promises';
import { build } from 'esbuild';

// KubeConfig imports the generated clients and their HTTP library, which src/kube/transport.ts replaces.
// Left in, they would take memory in every replica, and time at every start.
const withoutGeneratedClients = {
  name: 'without-generated-clients',
  setup({ onResolve, onLoad }) {
    onResolve({ filter: /^(undici|\.\/gen\/index\.js)$/ }, ({ path, importer }) =>
      /client-node.dist.config\.js$/.test(importer) ? { path, namespace: 'left-out' } : undefined,
    );
    onLoad({ filter: /./, namespace: 'left-out' }, () => ({
      contents: `
        function leftOut() { throw new Error('the generated Kubernetes clients are left out of this build'); }
        export { leftOut as Agent, leftOut as ProxyAgent, leftOut as createConfiguration, leftOut as ServerConfiguration };`,
    }));
  },
};

// An `import` of node:http reads all its exports, and so loads Node's WebSocket client, which takes 9 MB.
const requiredHttp = {
  name: 'required-http',
  setup({ onResolve, onLoad }) {
    onResolve({ filter: /^(node:)?http$/ }, ({ kind }) =>
      kind === 'import-statement' ? { path: 'http', namespace: 'required' } : undefined,
    );
    onLoad({ filter: /./, namespace: 'required' }, () => ({
      contents: "module.exports = require('node:http');",
    }));
  },
};

await rm('dist', { recursive: true, force: true });
const { metafile } = await build({
  entryPoints: { evenkeel: 'src/main.ts' },
  outdir: 'dist',
  bundle: true,
  // Each command is a chunk of its own, so that `render` never loads the Kubernetes client.
  splitting: true,
  format: 'esm',
  platform: 'node',
  target: 'node22',
  minifyWhitespace: true,
  minifySyntax: true,
  // The CommonJS dependencies call require() for Node's own modules.
  banner: {
    js: "import { createRequire as createBundleRequire } from 'node:module'; const require = createBundleRequire(import.meta.url);",
  },
  // The same parser as in its Node build, which looks at the environment for each token, and may print it.
  alias: { yaml: './node_modules/yaml/browser/index.js' },
  plugins: [withoutGeneratedClients, requiredHttp],
  logLevel: 'warning',
  metafile: true,
});

// The bundle needs no package at run time, so all of them are devDependencies. This says which ones it holds.
const folders = Object.values(metafile.outputs)
  .flatMap(({ inputs }) => Object.keys(inputs))
  .flatMap((path) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path) ?? []);
const packages = await Promise.all(
  [...new Set(folders)].map(async (folder) => {
    const { name, version } = JSON.parse(await readFile(`${folder}/package.json`, 'utf8'));
    return `${name}@${version}`;
  }),
);
await writeFile('dist/bundled.json', JSON.stringify([...new Set(packages)].sort(), null, 2));
