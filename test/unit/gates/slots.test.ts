import { describe, expect, test } from 'vitest';
import { cronJob } from '../../../src/gates/cron-job.ts';
import { maxRollouts } from '../../../src/gates/max-rollouts.ts';
import { ask, pace, peer, rolled, waitingFor } from './peers.ts';

const ONE = { own: { 'max-rollouts': '1' } };
const HOLDS = { pace: pace({ slot: true }) };
const DOWN = { progress: { available: 0 } };

describe('max-rollouts of 1', () => {
  test.for([
    ['another holds the slot', {}, HOLDS, true],
    ['another is about to take it', {}, { starting: true }, true],
    ['another is at rest', {}, { pace: pace() }, false],
    ['another starts, and was already unhealthy', {}, { starting: true, ...DOWN }, false],
    ['the holder is stuck on a quota', {}, { ...HOLDS, rollout: { fault: { reason: 'quota' } } }, false],
    [
      'another has crashed since it finished',
      {},
      { rolled: rolled({ slot: true }), rollout: { fault: { reason: 'crashing' } } },
      true,
    ],
    ['the limit is lifted', { own: { 'max-rollouts': '0' } }, HOLDS, false],
    ['it holds a slot itself', HOLDS, HOLDS, false],
    ['it is already unhealthy', DOWN, HOLDS, false],
    ['it is paused', { progress: { manual: 'paused' } }, HOLDS, false],
    [
      "the holder's fix waits for it",
      {},
      { ...HOLDS, ...waitingFor('after', { awaits: ['deployment/web'] }) },
      false,
    ],
    [
      "the holder's fix waits for a third",
      {},
      { ...HOLDS, ...waitingFor('after', { awaits: ['deployment/x'] }) },
      true,
    ],
  ])('%s', ([, own, other, waits]) => {
    const peers = [peer('deployment/web', ONE, own), peer('deployment/api', other)];
    expect(ask(maxRollouts, peers)?.reason).toBe(waits ? 'max-rollouts' : undefined);
  });
});

describe('a CronJob', () => {
  const cron = (name, busy, ...more) => peer(`cronjob/${name}`, { progress: { busy } }, ...more);

  test.for(['suspended', 'job-running', undefined])('that is %s waits under that name', (busy) => {
    expect(ask(cronJob, [cron('report', busy)])?.reason).toBe(busy);
  });
});
