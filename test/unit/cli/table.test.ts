import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { table } from '../../../src/cli/table.ts';

const STATUS = [
  ['WORKLOAD', 'STATE', 'SOURCES', 'REASON'],
  ['deployment/web', 'waiting', 'configmap/storefront-settings, secret/storefront-database', 'approval'],
  ['deployment/api', 'current', '-', '-'],
];

test('the widest column goes under the rows that have something in it', () => {
  expect(table(STATUS, { titled: true, width: 80 })).toEqual([
    'WORKLOAD         STATE     REASON',
    'deployment/web   waiting   approval',
    '   sources: configmap/storefront-settings, secret/storefront-database',
    'deployment/api   current   -',
  ]);
});

test('with no terminal, each row is one line', () => {
  expect(table(STATUS, { titled: true, width: Infinity })).toHaveLength(3);
});

test('a command is never broken, and moves left to fit', () => {
  const command = 'evenkeel approve statefulset/database -n storefront';
  const message = `It waits for approval. To go ahead, run: ${command}. That covers no later change.`;
  const lines = table([['2026-03-02T09:14:07Z', 'Warning', message]], { width: 70 });
  expect(lines.filter((line) => line.includes(command))).toHaveLength(1);
  expect(lines.filter((line) => line.length > 70)).toEqual([]);
});

test('a cell cannot move the cursor', () => {
  expect(table([['a\nb', '\x1b[2Jc']])).toEqual(['a b    [2Jc']);
});

test('any table fits, and loses no word', async () => {
  const word = fc.stringMatching(/^[A-Z]{1,24}$/);
  const text = fc.array(word, { minLength: 1, maxLength: 8 }).map((words) => words.join(' '));
  const rows = fc.array(fc.tuple(word, text, text, text), { minLength: 1, maxLength: 5 });
  const wordsOf = (lines) => lines.join(' ').match(/\S+/g).sort();
  await fc.assert(
    fc.property(rows, fc.integer({ min: 40, max: 200 }), (cells, width) => {
      const lines = table(cells, { width });
      expect(lines.filter((line) => line.length > width)).toEqual([]);
      expect(wordsOf(lines)).toEqual(wordsOf(cells.flat()));
    }),
    { seed: 1 },
  );
});
