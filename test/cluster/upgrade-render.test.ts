// A checksum that `render` computes differently from 0.1.0 would restart its workload at the next release.
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import {
  corpusExpectations,
  corpusFile,
  hasCorpus,
  Sandbox,
  THIS_BUILD,
  toolPath,
  type Build,
} from '../support/index.ts';
import { firstRelease, writeChart } from '../twin/release.ts';
import { buildReleased, hasHistory } from '../upgrade/released.ts';

const sandbox = new Sandbox();
afterAll(() => sandbox.dispose());
const KEYED = ['--key-file', sandbox.write('render.key', 'the render key of the upgrade test\n')];

const chart = sandbox.newPath('shop');
writeChart(chart, firstRelease(true));
const template = ['template', 'shop', chart, '--values', join(chart, 'user-values.yaml')];
const { stdout: shop } = await sandbox.run(toolPath('helm'), template, { env: { KUBECONFIG: '/dev/null' } });

async function render({ program }: Build, input: string, flags: string[]) {
  return (await sandbox.run(toolPath('node'), [program, 'render', ...flags], { input })).stdout;
}

const checksumsIn = (text: string) =>
  [...text.matchAll(/rendered-checksum"?: ?"(\w+)"/g)].map(([, checksum]) => checksum);

/** What 0.1.0 gives for the twin test's chart. */
const PINNED = [
  {
    name: 'without a key',
    flags: [],
    checksums: [
      'bd63b7b1466ab7ae4684e2d555837ab0',
      'bd63b7b1466ab7ae4684e2d555837ab0',
      '84265fa3d28b850ee583ccbfdebbde68',
      'bd63b7b1466ab7ae4684e2d555837ab0',
      '84265fa3d28b850ee583ccbfdebbde68',
    ],
  },
  {
    name: 'with a key',
    flags: KEYED,
    checksums: [
      'f1fd82a3f0eed708554f14dcb2ba3881',
      'f1fd82a3f0eed708554f14dcb2ba3881',
      'b2671902c964e7c0d7f0375262986825',
      '40fd1d4b59ae12f8346983927c47e5e0',
      '5b9442c61bafc464ed27f5c71d02b306',
      'b2671902c964e7c0d7f0375262986825',
    ],
  },
];

test.for(PINNED)('render gives the pinned checksums of 0.1.0 $name', async ({ flags, checksums }) => {
  expect(checksumsIn(await render(THIS_BUILD, shop, flags))).toEqual(checksums);
});

describe.skipIf(!hasHistory)('beside 0.1.0, built from git history', () => {
  let released: Build;
  beforeAll(async () => {
    released = await buildReleased(sandbox);
  });

  test.for(PINNED)('the pinned checksums are those of 0.1.0 $name', async ({ flags, checksums }) => {
    expect(checksumsIn(await render(released, shop, flags))).toEqual(checksums);
  });

  // The whole text is compared, since a label that is no longer removed restarts pods too.
  test.skipIf(!hasCorpus)(
    'render prints the same for each public chart, but for programs that reload',
    async () => {
      const cases = [
        ['1-base', []],
        ['3-change', [...KEYED, '--drop-chart-checksums']],
      ] as const;
      const moved = new Set<string>();
      for (const name of Object.keys(corpusExpectations)) {
        for (const [step, flags] of cases) {
          const [old, now] = await Promise.all(
            [released, THIS_BUILD].map((build) => render(build, corpusFile(name, step), [...flags])),
          );
          expect(checksumsIn(old), `${name} ${step}`).not.toEqual([]);
          const [before, after] = [old, now].map((text) => text.split(/^---$/m));
          expect(after).toHaveLength(before.length);
          for (const [index, text] of before.entries())
            if (text !== after[index]) moved.add(/^ {2}name: (.*)/m.exec(text)[1]);
        }
      }
      // The changelog says that these restart once.
      expect([...moved].sort()).toEqual(
        ['applicationset-controller', 'notifications-controller', 'repo-server', 'server'].map(
          (name) => `rel-argocd-${name}`,
        ),
      );
    },
  );
});
