import { afterAll, expect, test } from 'vitest';
import { configMap, deployment, installEvenkeel, secret, stampOf, startCluster } from '../support/index.ts';

const cluster = await startCluster();
afterAll(() => cluster.stop());
const evenkeel = await installEvenkeel(cluster, { patient: true });

test('one list of each kind stands in for the reads of many sources, and misses no write just before it', async () => {
  const ns = await cluster.namespace();
  const names = Array.from({ length: 20 }, (_, index) => `app-${index}`);
  await ns.apply(...names.flatMap((name) => [configMap(name, { a: '0' }), secret(name, { a: '0' })]));
  const web = deployment('web', { configMaps: names, secrets: names });
  const stamp = async () => stampOf((await ns.api.create(web, { dryRun: 'All' })).object);
  const reads = () => evenkeel.metric('evenkeel_api_requests_total', { method: 'GET' });

  const first = await stamp();
  const before = await reads();
  expect(await stamp()).toBe(first);
  // Its Lease and its watches are counted too.
  expect((await reads()) - before).toBeLessThan(names.length);

  for (const changed of [configMap, secret]) {
    await ns.apply(changed('app-7', { a: '1' }));
    expect(await stamp()).not.toBe(first);
    await ns.apply(changed('app-7', { a: '0' }));
    expect(await stamp()).toBe(first);
  }
});
