// Who waits for whom, under `order` and `after`.
import { describe, expect, test } from 'vitest';
import { after } from '../../../src/gates/after.ts';
import { gateWarnings } from '../../../src/gates/index.ts';
import { order } from '../../../src/gates/order.ts';
import { progressFrom } from '../../../src/workloads/counts.ts';
import { kindNamed } from '../../../src/workloads/index.ts';
import { APP, ask, NOW, peer, rolled, ROLLING, waitingFor, world } from './peers.ts';

const [WEB, API, DB, REPLICA] = ['deployment/web', 'deployment/api', 'statefulset/db', 'statefulset/replica'];
const DUE = waitingFor('settling');
const WAS_DOWN = { rolled: rolled({ unhealthy: true }) };
const afterOf = (list) => ({ own: { after: list } });

describe.for([
  { name: 'order', gate: order, own: {} },
  { name: 'after', gate: after, own: afterOf(DB) },
])('under $name, a Deployment and a StatefulSet that', ({ gate, own }) => {
  test.for([
    ['is at rest', [], false],
    ['has a change waiting', [DUE], true],
    ['has not been read since an edit or a failover', [{ unread: true }], true],
    ['crashes after it has rolled', [{ rolled: rolled(), rollout: { fault: { reason: 'crashing' } } }], true],
    ['is starting its restart', [{ starting: true }], true],
    ['is starting it, and has lost a pod to it', [{ starting: true, progress: { available: 1 } }], true],
    ['is rolling', [ROLLING], true],
    ['is rolling, and was unhealthy before', [ROLLING, WAS_DOWN], false],
    ['is unhealthy', [DUE, { progress: { available: 1 } }], false],
    ['is ignored', [DUE, { leftAlone: 'ignore is true' }], false],
    ['is audited', [DUE, { own: { mode: 'audit' } }], false],
    ['is under notify', [DUE, { own: { 'on-change': 'notify' } }], false],
    ['is OnDelete', [DUE, { progress: { manual: 'OnDelete' } }], false],
  ])('%s', ([, traits, waits]) => {
    expect(ask(gate, [peer(WEB, own), peer(DB, ...traits)])?.awaits).toEqual(waits ? [DB] : undefined);
  });
});

describe('order', () => {
  // Any write to a Deployment's annotations is a new generation, and so is Evenkeel's note of the waiting change.
  test.for([WEB, REPLICA])(
    '%s does not lose its place because its status is a generation behind',
    (title) => {
      const status = { observedGeneration: 1 };
      const counts = { wanted: 2, available: 2, total: 2, updated: 2 };
      const progress = progressFrom({ metadata: { generation: 2 }, spec: {}, status }, counts);
      expect(ask(order, [peer(title, { progress }), peer(DB, ROLLING)])?.awaits).toEqual([DB]);
    },
  );

  test.for([
    ['a StatefulSet waits for another that rolls', [peer(DB), peer(REPLICA, ROLLING)], [REPLICA]],
    ['but not for one that is only due', [peer(DB), peer(REPLICA, DUE)], undefined],
    ['nor for itself', [peer(DB, { starting: true })], undefined],
    ['nobody waits for a Deployment', [peer(WEB), peer(API, ROLLING)], undefined],
    ['nor for one with other config', [peer(WEB), peer(DB, ROLLING, { follows: ['secret/x'] })], undefined],
    ['a rollout of its own does not let it skip the line', [peer(WEB, ROLLING), peer(DB, ROLLING)], [DB]],
    ['it does not wait for an approval', [peer(WEB), peer(DB, waitingFor('approval'))], undefined],
    ['it yields to after', [peer(WEB), peer(DB, DUE, afterOf(WEB))], undefined],
    ['nor for one that lacks a source', [peer(WEB), peer(DB, waitingFor('source-missing'))], undefined],
    ['it does not wait for a window', [peer(WEB), peer(DB, waitingFor('window'))], undefined],
    [
      'nor for one that is behind a delay of another',
      [peer(WEB), peer(DB, waitingFor('after', { awaits: [API] })), peer(API, waitingFor('delay'))],
      undefined,
    ],
    [
      'the delay of a bystander does not matter',
      [peer(WEB), peer(DB, waitingFor('after', { awaits: [REPLICA] })), peer(API, waitingFor('delay'))],
      [DB],
    ],
  ])('%s', ([, peers, awaits]) => expect(ask(order, peers)?.awaits).toEqual(awaits));

  test('a fix does not wait', () => {
    expect(ask(order, [peer(WEB, ROLLING), peer(DB, ROLLING)], { fix: { failingMs: 0 } })).toBeUndefined();
  });

  test('a Rollout whose status is a generation behind waits too', () => {
    const status = {
      observedGeneration: '1',
      phase: 'Healthy',
      replicas: 2,
      updatedReplicas: 2,
      availableReplicas: 2,
    };
    const progress = kindNamed('rollout').progress({
      metadata: { generation: 2 },
      spec: { replicas: 2 },
      status,
    });
    expect(progress.unobserved).toBe(true);
    expect(ask(order, [peer('rollout/web', { progress }), peer(DB, ROLLING)])?.awaits).toEqual([DB]);
  });

  describe('where a password has changed', () => {
    const changes = [{ id: APP, password: true }];
    const DATA = { replacement: { surges: false, downtime: false, keepsData: true } };
    const APPROVAL = waitingFor('approval');
    test.for([
      ['a client waits for an approval', [peer(WEB), peer(DB, APPROVAL)], [DB]],
      ['and for a window', [peer(WEB), peer(DB, waitingFor('window'))], [DB]],
      [
        'and for a server with a pod down',
        [peer(WEB), peer(DB, APPROVAL, { progress: { available: 1 } })],
        [DB],
      ],
      ['a StatefulSet with no data is a client', [peer(REPLICA), peer(DB, APPROVAL, DATA)], [DB]],
      ['one with data is not', [peer(REPLICA, DATA), peer(DB, APPROVAL, DATA)], undefined],
      ['nor is a CronJob', [peer('cronjob/rotate'), peer(DB, APPROVAL)], undefined],
      ['nobody waits for a server that was dismissed', [peer(WEB), peer(DB)], undefined],
      [
        'or that is never restarted',
        [peer(WEB), peer(DB, APPROVAL, { own: { 'on-change': 'notify' } })],
        undefined,
      ],
      ['after wins', [peer(WEB), peer(DB, APPROVAL, afterOf(WEB))], undefined],
      [
        'a wait for the canary does not',
        [peer(WEB), peer(DB, waitingFor('canary', { awaits: [WEB], rank: 3 }))],
        [DB],
      ],
    ])('%s', ([, peers, awaits]) => expect(ask(order, peers, { changes })?.awaits).toEqual(awaits));

    test.for([{ by: 'deployment' }, { fix: { failingMs: Infinity } }])('it holds for %j too', (more) => {
      const server = peer(DB, more.by ? {} : APPROVAL);
      expect(ask(order, [peer(WEB), server], { changes, ...more })?.awaits).toEqual([DB]);
    });
  });

  test("a deployment's write is left to the controller only for StatefulSets that share the source", () => {
    const by = { by: 'deployment' } as const;
    expect(ask(order, [peer(DB), peer(REPLICA)], by)!.why).toContain('one at a time');
    expect(ask(order, [peer(WEB), peer(DB, ROLLING)], by)).toBeUndefined();
    expect(ask(order, [peer(WEB), peer(DB, ROLLING)])!.why).toContain('restart first');
  });
});

describe('after', () => {
  const web = peer(WEB, afterOf(API));

  test('it goes by kind and name, and a name that does not exist is not waited for', () => {
    expect(ask(after, [web, peer('statefulset/api', DUE), peer('deployment/other', DUE)])).toBeUndefined();
  });

  test('such a name gets a warning, once a deployment has had time to create it', () => {
    expect(gateWarnings(web, world({ peers: [web] }))).toMatchObject([{ reason: 'AfterMissing' }]);
    expect(gateWarnings({ ...web, createdAt: NOW }, world({ peers: [web] }))).toEqual([]);
  });

  test('old pods that are draining are waited for', () => {
    expect(ask(after, [web, peer(API, { rollout: { phase: 'draining' } })])?.awaits).toEqual([API]);
    expect(ask(order, [peer(WEB), peer(DB, { rollout: { phase: 'draining' } })])).toBeUndefined();
  });

  test('a Rollout stands for the Deployment whose template it borrows', () => {
    const borrower = peer('rollout/api', { leftAlone: 'it borrows', loan: { lender: API, generation: 1 } });
    expect(ask(after, [peer(WEB, afterOf('rollout/api')), borrower, peer(API, DUE)])?.awaits).toEqual([API]);
  });

  test('a deployment in progress is waited for, and looked at again', () => {
    expect(ask(after, [web, peer(API)], { busy: [API] })!.until).toBeGreaterThan(NOW);
    expect(ask(after, [web, peer(API, DUE)])!.until).toBeUndefined();
  });

  test.for([
    ['shares the change', {}, true],
    ['has another one pending', { follows: [], pending: { since: NOW, sources: [] } }, true],
    ['has neither', { follows: [] }, false],
  ])("a deployment's write, where the other %s", ([, traits, waits]) => {
    expect(ask(after, [web, peer(API, traits)], { by: 'deployment' })?.awaits).toEqual(
      waits ? [API] : undefined,
    );
  });

  test('a list on the namespace is for those that it does not name', () => {
    const inherited = { inherited: { after: `${API}, ${DB}` } };
    const others = [peer(API, DUE, inherited), peer(DB, DUE, inherited)];
    expect(ask(after, others)).toBeUndefined();
    expect(ask(after, others.toReversed())).toBeUndefined();
    expect(ask(after, [peer(WEB, inherited), ...others])!.why).toContain('which have not finished');
    expect(ask(after, [peer(API, afterOf(`${API}, ${DB}`)), peer(DB, DUE)])!.why).toContain('which has not');
  });

  test('a cycle is broken by name, with a warning', () => {
    const cycle = [peer(API, DUE, afterOf(WEB)), peer(WEB, DUE, afterOf(API))];
    expect(ask(after, cycle)).toBeUndefined();
    expect(ask(after, cycle.toReversed())!.awaits).toEqual([API]);
    expect(gateWarnings(cycle[0], world({ peers: cycle }))).toMatchObject([{ reason: 'AfterCycle' }]);
    expect(gateWarnings(web, world({ peers: [web, peer(API)] }))).toEqual([]);
  });

  test.for(['api', 'deplyoment/api'])('the mistake %s holds the restart', (list) => {
    expect(ask(after, [peer(WEB, afterOf(list))])).toMatchObject({
      event: 'SettingUnreadable',
      why: expect.stringContaining(list === 'api' ? 'cannot be read' : 'deplyoment is not a kind'),
    });
  });

  test('a mistyped kind is reported before any restart is due', () => {
    expect(gateWarnings(peer(WEB, afterOf('deplyoment/api')), world())).toMatchObject([
      { reason: 'SettingUnreadable' },
    ]);
  });
});
