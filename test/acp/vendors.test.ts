import { expect, test } from 'vitest';
import { agreeable, lab, review, stepOf, task } from '../support/sim.js';

const running = (name: string) => ({ capabilities: [`agent:${name}`] });
const PLAN = [task('draft', [], { requirements: { capabilities: ['agent:claude'] } }), review('check', ['draft'])];

async function threeAgents() {
  const room = await lab({ a: running('claude'), b: running('claude'), c: running('codex') });
  for (const host of room.world.hosts.slice(0, 2)) host.client.work(agreeable);
  return room;
}

test("a review waits for another vendor's agent that is busy", async () => {
  const { c, world, summon, when, get, ended } = await threeAgents();
  let finish = (_memo: string) => {};
  c.client.work((step, context) =>
    step.step_id === 'long'
      ? new Promise<string>((resolve) => {
          finish = resolve;
        })
      : agreeable(step, context),
  );
  await when(
    await summon([task('long', [], { requirements: { capabilities: ['agent:codex'] } })]),
    ({ steps }) => steps[0]?.status === 'executing',
  );
  const id = await summon(PLAN);
  await world.advance(10_000);
  expect(stepOf(await get(id), 'check')).toMatchObject({ status: 'pending', waiting: { reason: 'no_free_agent' } });
  finish('Done');
  expect(stepOf(await ended(id), 'check').history).toMatchObject([{ agent: c.client.did }]);
});

test.each([
  ['takes no steps', undefined],
  ['fails', () => ({ status: 'failed' as const, memo: 'Out of credit' })],
])("the author's own vendor reviews if the other %s", async (_, handler) => {
  const { c, summon, ended } = await threeAgents();
  if (handler) c.client.work(handler);
  expect((await ended(await summon(PLAN))).status).toBe('completed');
});
