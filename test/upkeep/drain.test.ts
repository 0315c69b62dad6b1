import { expect, test } from 'vitest';
import { lab, outcomes, statuses, task } from '../support/sim.js';

async function atWork() {
  const room = await lab({ a: {}, b: {} });
  const { b, summon, when } = room;
  b.client.work((_, { signal }) => b.delay(20_000, signal).then(() => 'done'), { concurrency: 2 });
  const id = await summon([task('first'), task('next', ['first'])]);
  await when(id, (chain) => statuses(chain).first === 'executing');
  return { ...room, id };
}

test('a draining node finishes and delivers its step, and takes no other', async () => {
  const { b, run, get, world, id } = await atWork();
  expect(await run(b.client.drain())).toEqual({ running: 0 });
  expect(statuses(await get(id))).toEqual({ first: 'completed', next: 'pending' });
  await expect(run(b.client.claimStep('next'))).rejects.toThrow(/is draining/);
  await world.advance(30_000);
  expect(outcomes(await get(id), 'first')).toEqual(['accepted']);
  expect(outcomes(await get(id), 'next')).toEqual([]);
  expect(await run(b.client.getStatus())).toMatchObject({ draining: true, holding: [] });
});

test('a result for an absent leader is queued, and arrives after a restart', async () => {
  const { a, b, run, when, id } = await atWork();
  await a.stop();
  await run(b.client.drain());
  await b.stop();
  await b.restart();
  await a.restart();
  await when(id, (chain) => statuses(chain).first === 'completed');
});

test('a timeout says how many steps still run', async () => {
  const { b, run } = await atWork();
  expect(await run(b.client.drain({ timeoutMs: 1_000 }))).toEqual({ running: 1 });
});

test('a step that waits for approval is not waited for', async () => {
  const { a, run, summon, when } = await lab({ a: {} });
  a.client.work((_, { requestApproval }) => requestApproval('send').then(() => 'sent'));
  await when(await summon([task('mail')]), ({ steps }) => steps[0].waiting?.reason === 'approval');
  expect(await run(a.client.drain())).toEqual({ running: 0 });
});
