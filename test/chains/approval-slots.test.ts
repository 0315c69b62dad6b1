import { expect, test } from 'vitest';
import { missionLab } from '../support/missions.js';
import { outcomes, statuses, stepOf, task } from '../support/sim.js';

/** One slot. Steps whose IDs start with "ask" request approval, and `peak` is the most that were ever active at once. */
async function oneSlot(otherStepMs: number) {
  const room = await missionLab({ a: {}, w: {} });
  const active = { now: 0, peak: 0 };
  const worker = room.w.client.work(async ({ step_id }, { requestApproval, signal }) => {
    const asks = step_id.startsWith('ask');
    if (asks) await requestApproval('send', step_id);
    active.peak = Math.max(active.peak, ++active.now);
    await room.w.delay(asks ? 1_000 : otherStepMs, signal).finally(() => active.now--);
    return 'done';
  });
  return { ...room, active, worker };
}

test('other steps run while handlers wait for approval, and approved ones go on one at a time', async () => {
  const { a, run, summon, when, ended, asked, active } = await oneSlot(1_000);
  const id = await summon([task('ask1'), task('ask2'), task('ask3'), task('x'), task('y')]);
  await when(id, (chain) => statuses(chain).y === 'completed');
  await run(Promise.all((await asked()).map((request) => a.client.approve(request.id))));
  const chain = await ended(id);
  expect(chain.steps.flatMap(({ step_id }) => outcomes(chain, step_id))).toEqual(Array(5).fill('accepted'));
  expect(active.peak).toBe(1);
});

test('an approved step gets the next free slot, and its timeout does not run until then', async () => {
  const { a, run, summon, when, ended, asked, active } = await oneSlot(60_000);
  const id = await summon([task('ask', [], { timeout_ms: 2_000 }), task('x'), task('y')]);
  await when(id, (chain) => statuses(chain).x === 'executing');
  await run(a.client.approve((await asked())[0].id));
  const chain = await ended(id);
  expect(outcomes(chain, 'ask')).toEqual(['accepted']);
  expect(stepOf(chain, 'ask').history[0].ended_at).toBeLessThanOrEqual(stepOf(chain, 'y').history[0].started_at);
  expect(active.peak).toBe(1);
});

test('its timeout runs again once it has the slot', async () => {
  const { a, run, summon, when, ended, asked } = await oneSlot(10_000);
  const id = await summon([task('ask', [], { timeout_ms: 500, max_retries: 0 }), task('x')]);
  await when(id, (chain) => statuses(chain).x === 'executing');
  await run(a.client.approve((await asked())[0].id));
  expect(outcomes(await ended(id), 'ask')).toEqual(['timed_out']);
});

test("the freed slot serves another leader's chain too", async () => {
  const { w, summon, ended, asked } = await oneSlot(1_000);
  await summon([task('ask')]);
  await asked();
  expect((await ended(await summon([task('x')], {}, w), w)).status).toBe('completed');
});

test('a worker that stops releases the steps that wait for approval or for a slot', async () => {
  const { a, run, summon, when, get, asked, worker } = await oneSlot(60_000);
  const id = await summon([task('ask1'), task('ask2'), task('x')]);
  await when(id, (chain) => statuses(chain).x === 'executing');
  await run(a.client.approve((await asked())[0].id));
  await run(worker.stop());
  const chain = await get(id);
  expect(chain.steps.flatMap(({ step_id }) => outcomes(chain, step_id))).toEqual(Array(3).fill('released'));
});
