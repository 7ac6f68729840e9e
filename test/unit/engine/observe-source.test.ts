import { setImmediate } from 'node:timers/promises';
import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { configMap, deployment, MemoryFacts, stampOf, write } from '../support/index.ts';

/** Counts the reads that carry data, and how many are under way at once. */
class CountingFacts extends MemoryFacts {
  whole = 0;
  mostAtOnce = 0;
  #atOnce = 0;
  #version = 0;

  store(name: string, data: Record<string, string>) {
    const source = configMap(name, data);
    Object.assign(source.metadata!, { uid: name, resourceVersion: String(++this.#version) });
    return this.put(source);
  }

  override async source(namespace, ref) {
    this.whole += 1;
    this.mostAtOnce = Math.max(this.mostAtOnce, ++this.#atOnce);
    await setImmediate();
    this.#atOnce -= 1;
    return super.source(namespace, ref);
  }

  override async sourceMetadata(_namespace, { kind, name }) {
    return this.objects.get(`${kind}/${name}`)?.metadata;
  }
}

const LARGE = 'x'.repeat(100_000);
const stampOfNew = async (facts: MemoryFacts, name: string, options: object = { configMaps: ['app'] }) =>
  stampOf((await write(facts, deployment(name, options))).object);

test("a large source's data is read once for each version", async () => {
  const facts = new CountingFacts().store('app', { file: LARGE });
  const first = await stampOfNew(facts, 'a');
  expect(await stampOfNew(facts, 'b')).toBe(first);
  expect(facts.whole).toBe(1);
});

test.for([
  ['small', ''],
  ['large', LARGE],
])('a write sees the %s source that was written just before it', async ([, padding]) => {
  const facts = new CountingFacts().store('app', { file: `1${padding}` });
  const first = await stampOfNew(facts, 'a');
  facts.store('app', { file: `2${padding}` });
  const uncached = await stampOfNew(new MemoryFacts(configMap('app', { file: `2${padding}` })), 'b');
  expect(await stampOfNew(facts, 'b')).toBe(uncached);
  expect(uncached).not.toBe(first);
});

test("one workload's choice of keys is not taken for another's", async () => {
  const data = { a: LARGE, b: '2' };
  const facts = new CountingFacts().store('app', data);
  await stampOfNew(facts, 'whole');
  const oneKey = {
    container: { env: [{ name: 'B', valueFrom: { configMapKeyRef: { name: 'app', key: 'b' } } }] },
  };
  expect(await stampOfNew(facts, 'b', oneKey)).toBe(
    await stampOfNew(new MemoryFacts(configMap('app', data)), 'b', oneKey),
  );
});

test('a namespace has eight sources under way at once, however many writes ask', async () => {
  const facts = new CountingFacts();
  const configMaps = Array.from({ length: 40 }, (_, index) => `config-${index}`);
  for (const name of configMaps) facts.store(name, { a: name });
  await Promise.all(['a', 'b', 'c', 'd'].map((name) => stampOfNew(facts, name, { configMaps })));
  expect(facts.mostAtOnce).toBe(8);
});

describe('many sources', () => {
  class ListingFacts extends CountingFacts {
    lists = 0;
    refuses = false;

    async firstSources(_namespace, _kind, limit) {
      this.lists += 1;
      if (this.refuses) throw new Error('forbidden');
      const all = [...this.objects.entries()].filter(([id]) => id.startsWith('configmap/'));
      return all.slice(0, limit).map(([, { metadata }]) => metadata);
    }
  }
  const configMaps = Array.from({ length: 10 }, (_, index) => `config-${index}`);
  async function digested(strangers = 0) {
    const facts = new ListingFacts();
    for (let index = 0; index < strangers; index++) facts.store(`another-${index}`, {});
    for (const name of configMaps) facts.store(name, { a: '0' });
    await stampOfNew(facts, 'first', { configMaps });
    facts.whole = 0;
    return facts;
  }

  test('cost one list, and a read of each that has changed', async () => {
    const facts = (await digested()).store('config-3', { a: '1' });
    await stampOfNew(facts, 'web', { configMaps });
    expect([facts.lists, facts.whole]).toEqual([1, 1]);
  });

  test.for([
    ['is refused', 0, true],
    ['does not reach them', 30, false],
  ] as const)(
    'are read one by one where the list %s, which is not tried again',
    async ([, strangers, refuses]) => {
      const facts = Object.assign(await digested(strangers), { refuses });
      for (const name of ['a', 'b']) await stampOfNew(facts, name, { configMaps });
      expect([facts.lists, facts.whole]).toEqual([1, 20]);
    },
  );

  test('give the stamp that reading each would, whatever was edited or deleted just before', async () => {
    const edits = fc.array(fc.tuple(fc.constantFrom(...configMaps), fc.constantFrom('0', '1', undefined)));
    const property = fc.asyncProperty(fc.nat(30), edits, async (strangers, steps) => {
      const facts = await digested(strangers);
      for (const [name, a] of steps) {
        if (a) facts.store(name, { a });
        else facts.objects.delete(`configmap/${name}`);
        const uncached = new MemoryFacts(...facts.objects.values());
        expect(await stampOfNew(facts, 'web', { configMaps })).toBe(
          await stampOfNew(uncached, 'web', { configMaps }),
        );
      }
    });
    await fc.assert(property, { seed: 25, numRuns: 20 });
  });
});

test('a write that leaves the pod template alone reads no source', async () => {
  const facts = new CountingFacts().store('app', { a: '1' });
  const { object } = await write(facts, deployment('web', { configMaps: ['app'] }));
  facts.store('app', { a: '2' }).whole = 0;
  const scaled = await write(facts, { ...object, spec: { ...object.spec, replicas: 3 } });
  expect(facts.whole).toBe(0);
  expect(stampOf(scaled.object)).toBe(stampOf(object));
});
