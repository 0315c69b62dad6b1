import { expect, test } from 'vitest';
import type { Host } from '../sim/world.js';
import { agreeable, lab, stepOf, task } from '../support/sim.js';

const HOUR = 3_600_000;
const tasks = (count: number) => Array.from({ length: count }, (_, index) => task(`t${index}`));

function counting(host: Host, concurrency = 1) {
  const started: string[] = [];
  host.client.work(({ step_id }) => String(started.push(step_id)), { concurrency });
  return started;
}

test.each([1, 2, 8])(
  'a worker with %i slots stops at its limit, says so, and goes on a day later',
  async (concurrency) => {
    const { world, run, summon, ended, get, a, b } = await lab({ a: {}, b: { maxStepsPerDay: 3 } });
    const notices: string[] = [];
    b.client.on('notice', ({ message }) => message.includes('limit') && notices.push(message));
    const started = counting(b, concurrency);
    const id = await summon(tasks(5));
    await world.advance(60_000);
    expect(started).toHaveLength(3);
    expect(stepOf(await get(id), 't4').waiting).toEqual({
      reason: 'daily_limit',
      detail: expect.stringMatching(/until 2026-01-02T00:00/),
    });
    expect((await run(a.client.getSwarmStatus())).agents.find(({ did }) => did === b.did)).toMatchObject({
      concurrency: 0,
      cappedUntil: expect.any(Number),
    });

    a.jumpClock(23 * HOUR);
    b.jumpClock(23 * HOUR);
    await world.advance(120_000);
    expect(started).toHaveLength(3);
    b.jumpClock(HOUR);
    expect((await ended(id)).status).toBe('completed');
    expect(JSON.stringify(await run(a.client.auditLog(id)))).not.toMatch(/release/);
    expect(notices).toEqual([expect.stringMatching(/limit of 3 steps a day/), expect.stringMatching(/takes steps/)]);
  },
);

test('the limit is over any 24 hours, on a node alone, and lifts by itself', async () => {
  const { world, summon, ended, a } = await lab({ a: { maxStepsPerDay: 2 } });
  const hours: number[] = [];
  a.client.work(() => String(hours.push(Math.floor(world.elapsedMs / HOUR))));
  await ended(await summon(tasks(1)));
  await world.advance(10 * HOUR);
  await summon(tasks(4));
  await world.advance(40 * HOUR);
  expect(hours).toEqual([0, 10, 24, 34, 48]);
});

test('a handler that kills its node at once has been counted', async () => {
  const { world, summon, b } = await lab({ a: {}, b: { maxStepsPerDay: 2 } });
  await summon(tasks(5));
  let starts = 0;
  for (let life = 0; life < 4; life++) {
    b.client.work(() => {
      starts++;
      b.crash();
      return new Promise(() => {});
    });
    await world.advance(20_000);
    await b.restart();
  }
  expect(starts).toBe(2);
});

test('steps by hand and by worker share one limit, over all leaders and rooms', async () => {
  const { world, run, summon, a, b, c } = await lab({ a: {}, b: { maxStepsPerDay: 3 }, c: {} });
  await summon(tasks(4));
  await world.advance(100);
  await run(b.client.claimStep('t0'));
  for (const { client } of [b, c]) await run(client.joinRoom('annex'));
  await summon([task('x'), task('y'), task('z')], { room: 'annex' }, c);
  const started = counting(b, 4);
  await world.advance(30_000);
  expect(started).toHaveLength(2);
  expect(await run(b.client.submitStep('t0', { status: 'completed', memo: 'done' }))).toEqual({ state: 'accepted' });
  await expect(run(b.client.claimStep('t3'))).rejects.toMatchObject({
    code: 'not_eligible',
    message: expect.stringMatching(/limit of 3 steps a day.*2026-01-02/),
  });
  a.client.work(agreeable);
  await world.advance(5_000);
  expect((await run(a.client.listChains())).map(({ status }) => status)).toEqual(['completed']);
});

test('asking for many steps gives only what is left, and a waiting caller gets more when the limit lifts', async () => {
  const { run, summon, a } = await lab({ a: { maxStepsPerDay: 2 } });
  await summon(tasks(5));
  const held = await run(a.client.getPendingSteps({ max: 5 }));
  expect(held).toHaveLength(2);
  for (const { step_id } of held) await run(a.client.submitStep(step_id, { status: 'completed', memo: 'done' }));
  expect(await run(a.client.getPendingSteps())).toEqual([]);
  a.jumpClock(24 * HOUR - 90_000);
  expect(await run(a.client.getPendingSteps({ waitMs: 300_000 }))).toHaveLength(1);
});

test('a clock put back a year holds the node for a day, not a year', async () => {
  const { world, summon, a } = await lab({ a: { maxStepsPerDay: 1 } });
  const started = counting(a);
  await summon(tasks(3));
  await world.advance(1_000);
  a.jumpClock(-365 * 24 * HOUR);
  await world.advance(25 * HOUR);
  expect(started).toHaveLength(2);
});

test('a limit of zero is refused by name', async () => {
  await expect(lab({ a: { maxStepsPerDay: 0 } })).rejects.toThrow(/^maxStepsPerDay: must be at least 1/);
});
