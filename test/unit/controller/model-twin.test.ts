// The twin test on a cluster in memory, where a step takes milliseconds. MODEL_RUNS and MODEL_SEED play more.
import { expect, test } from 'vitest';
import { playInMemory, shrink } from '../../model/site.ts';
import { BATCH, batchOf, HELM } from '../../twin/history.ts';
import { POD_FAULTS } from '../../twin/release.ts';

const first = Math.floor(Number(process.env.MODEL_SEED ?? 0) / BATCH);
const batches = Array.from({ length: Number(process.env.MODEL_RUNS ?? 8) / BATCH }, (_, n) => first + n);

test.for(batches)(
  'no step goes worse than without Evenkeel, in batch %i of the seeds',
  { timeout: 600_000 },
  async (batch) => {
    // The model has no pre-pullers. Its rollouts are quick, or outlast the settling, or outlast a failover.
    const histories = batchOf(batch, 16, HELM).map((history) => ({
      ...history,
      prePull: false,
      podSeconds: [0, 2, 12][batch % 3],
    }));
    const results = await playInMemory(histories);
    const failed = results.find(({ failure }) => failure);
    expect(failed && ((await shrink(failed)).failure as string)).toBeUndefined();
    expect(results.some(({ tally }) => tally.restartsAvoided > 0)).toBe(true);
    expect(results.some(({ tally }) => tally.restartsAdded > 0)).toBe(true);
  },
);

const upgrade = (more) => ({ do: 'upgrade', ...more });
const edit = (source, to, more = {}) => ({ do: 'edit', source, to, ...more });
const EVERYTHING = ['greeting', 'password', 'schema'];

test.for([
  [
    "a rollback does not deliver what a failed migration's hook wrote",
    [upgrade({ breaks: 'schema', how: 'atomic' })],
  ],
  [
    'pods that an outage has given the waiting change are not restarted for it',
    [
      upgrade({ change: ['schema'], breaks: 'image', how: 'atomic' }),
      upgrade({ change: ['image'], fault: 'unreachable' }),
    ],
  ],
  [
    'a change that follows a replace in the same outage is delivered',
    [
      upgrade({ change: EVERYTHING, how: 'force', fault: 'down' }),
      upgrade({ change: ['schema'], fault: 'down' }),
    ],
  ],
  [
    'a waiting upgrade gets its fix to a workload that it does not write',
    [upgrade({ breaks: 'greeting' }), upgrade({ how: 'wait' })],
  ],
  [
    'healthy pods survive a rollback in an outage, after a bump with bad config',
    [upgrade({ bump: true, breaks: 'greeting', how: 'wait' }), { do: 'rollback', fault: 'unreachable' }],
  ],
  [
    'so do pods from before the opt-in',
    [upgrade({ breaks: 'image' }), { do: 'rollback', fault: 'down' }],
    { optInLater: true },
  ],
  [
    'a restart that is only in doubt for a shared source waits for the StatefulSet too',
    [
      upgrade({ change: ['greeting'], breaks: 'schema' }),
      upgrade({ change: ['nonce'], fault: 'down' }),
      edit('flags', 'bad', { fault: 'down' }),
    ],
    { optInLater: true, maxRollouts: 1, podSeconds: 0 },
  ],
  [
    'a rollback that writes a Secret and then its StatefulSet restarts the pods once',
    [upgrade({ change: ['password'], breaks: 'image', how: 'atomic', fault: 'unreachable' })],
    { optInLater: true, unguarded: true },
  ],
  [
    'a deployment that applies the value of a hand edit does not consent to its downtime',
    [
      edit('app', 'new'),
      { do: 'approve', workload: 'cache' },
      edit('app', 'last-good'),
      upgrade({ bump: true, fault: 'unreachable' }),
    ],
  ],
  [
    'a client gets its fix, though its server has the password and fails for another reason',
    [
      edit('login', 'bad', { pods: 'crashing-late' }),
      edit('tls', 'bad', { pods: 'crashing' }),
      edit('login', 'new'),
    ],
    { unguarded: true, podSeconds: 0 },
  ],
  [
    'a value that was undone keeps its place under max-rollouts',
    [edit('flags', 'bad', { pods: 'crashing' })],
    { pin: 'configmaps', unguarded: true, maxRollouts: 1 },
  ],
  [
    'and those behind a StatefulSet that went back from it go on waiting',
    [edit('app', 'bad', { pods: 'crashing' })],
    { pin: 'all', unguarded: true },
  ],
  [
    'a canary that was undone, and now waits for approval, holds up nobody',
    [edit('app', 'bad', { pods: 'crashing' }), { do: 'approve', workload: 'cache' }, edit('app', 'new')],
    { pin: 'all' },
  ],
  [
    "an upgrade's fix replaces a StatefulSet's pod that was restarted by hand on the bad value",
    [upgrade({ breaks: 'greeting', pods: 'crashing' }), { do: 'restart', workload: 'cache' }, upgrade()],
    { shape: { ordered: true } },
  ],
  [
    'a client waits for a server whose state is being put back',
    [edit('tls', 'new'), upgrade({ change: ['schema'], how: 'force', fault: 'unreachable' })],
    { optInLater: true },
  ],
  [
    'a change that comes and goes while the state is lost is not missed',
    [
      edit('tls', 'new'),
      { do: 'approve', workload: 'cache' },
      upgrade({ change: EVERYTHING, how: 'force', fault: 'unreachable' }),
      { do: 'rollback', fault: 'unreachable' },
    ],
  ],
  [
    'a rollback mends pods that started on its bad value in an outage',
    [
      upgrade({ bump: true }),
      upgrade({ breaks: 'greeting', pods: 'crashing', fault: 'unreachable' }),
      { do: 'rollback' },
    ],
  ],
  [
    'a revision that fails after an undo gets its fix',
    [
      edit('flags', 'bad', { pods: 'crashing-late' }),
      { do: 'dismiss', workload: 'worker' },
      upgrade({ change: ['schema'] }),
      edit('flags', 'new'),
    ],
    { pin: 'configmaps', podSeconds: 12 },
  ],
])('%s', async ([, steps, more]) => expect(await failuresWith(HELM, steps, more)).toBe(''));

// Each of these fails if the gate or the repair that it names is taken out.
test.for([
  ['a label delivers nothing that waits', [edit('app', 'new'), { do: 'label' }]],
  ['StatefulSets restart first', [edit('app', 'new')], { unguarded: true }],
  ['no more restart at once than max-rollouts', [edit('flags', 'new')], { unguarded: true, maxRollouts: 1 }],
  [
    'downtime waits for approval',
    [edit('flags', 'new'), { do: 'approve', workload: 'worker' }],
    { shape: { recreate: true } },
  ],
  [
    'a password waits for its database',
    [edit('login', 'new'), { do: 'dismiss', workload: 'db' }, { do: 'approve', workload: 'cache' }],
    { shape: { claims: true } },
  ],
  ['a late crash stops with the canary', [edit('flags', 'bad', { pods: 'crashing-late' })]],
  ...POD_FAULTS.map((pods) => [
    `a StatefulSet whose pod is ${pods} heals once the config is good`,
    [edit('login', 'bad', { pods }), edit('login', 'new')],
    { shape: { ordered: true } },
  ]),
])('%s', async ([, steps, more]) => expect(await failuresWith(['helm4'], steps, more)).toBe(''));

async function failuresWith(deployers, steps, more) {
  const history = { seed: 0, maxRollouts: 5, prePull: false, podSeconds: 2, steps, ...more };
  const results = await playInMemory(deployers.map((deployer) => ({ ...history, deployer })));
  return results.flatMap(({ failure }) => failure ?? []).join('\n\n');
}
