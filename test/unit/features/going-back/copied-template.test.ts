import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { originalOf } from '../../../../src/features/going-back/copied-template.ts';
import { templateHash } from '../../../../src/model/template.ts';

const templateWith = (container, stamp = 'a') => ({
  metadata: { annotations: { 'evenkeel.dev/checksum': stamp } },
  spec: { containers: [{ name: 'app', image: 'app:1', ...container }] },
});
const revisionOf = (template, original?) => ({
  template,
  metadata: {
    annotations: original && {
      'evenkeel.dev/state': JSON.stringify({ v: 1, template: templateHash(original) }),
    },
  },
});
const withAdded = (template, added) => ({ ...template, spec: { ...added, ...template.spec } });
const first = templateWith({});

test('whatever was added to the copy, the template that it was made from is found, with its own stamp', async () => {
  const property = fc.property(fc.dictionary(fc.stringMatching(/^[a-z]{1,8}$/), fc.jsonValue()), (added) => {
    const copy = withAdded(first, added);
    const written = [templateWith({ image: 'app:2' }, 'b'), templateWith({}, 'b')];
    expect(originalOf(revisionOf(copy, first), written, {})).toEqual(first);
    expect(originalOf(revisionOf(copy), written, { earlier: [{ template: templateHash(first) }] })).toEqual(
      first,
    );
  });
  await fc.assert(property, { seed: 22 });
});

test('a template that lacks a field of the original is not taken for it', () => {
  const fuller = templateWith({ args: ['--verbose'] });
  const copy = withAdded(fuller, { affinity: {} });
  const state = { template: templateHash(first), earlier: [{ template: templateHash(fuller) }] };
  expect(originalOf(revisionOf(copy, fuller), [first], {})).toEqual(copy);
  expect(originalOf(revisionOf(copy), [first, fuller], state)).toEqual(fuller);
});
