/** Faults that checking random plans brought to light, each cut down to its cause. */
import { expect, test } from 'vitest';
import type { SocietyClient as Client } from '../src/operations/client.js';
import { type Host, World } from './sim/world.js';
import { agreeable, lab, outcomes, review, statuses, task } from './support/sim.js';

test('a node whose first greetings were all lost still catches up', async () => {
  const world = new World({ faults: { loss: 1 } });
  const leader = await world.start('leader');
  const late = await world.start('late');
  leader.client.work(agreeable);
  const { chain_id } = await world.run(leader.client.summon({ goal: 'Alone', steps: [task('only')] }));
  await world.advance(1_000);

  world.faults.loss = 0;
  expect((await world.run(late.client.waitForChain(chain_id))).status).toBe('completed');
});

async function trio() {
  const room = await lab({ author: {}, first: {}, second: {} });
  const [author, first, second] = room.world.hosts.map(({ client }) => client) as [Client, Client, Client];
  const write = async (step: string): Promise<void> => {
    await room.run(author.claimStep(step));
    await room.run(author.submitStep(step, { memo: `Wrote ${step}` }));
  };
  return { ...room, author, first, second, write };
}

test('a gated review asks again when one of its subjects is skipped while it waits', async () => {
  const { run, summon, get, author, first, write } = await trio();
  const steps = [
    task('a'),
    task('b'),
    review('check a', ['a'], { max_retries: 0 }),
    review('check both', ['a', 'b'], { action: 'sign' }),
  ];
  const id = await summon(steps, { on_max_retries: 'skip' });
  await write('a');
  await write('b');
  const [stale] = await run(author.listApprovals());

  await run(first.claimStep('check a'));
  await run(first.submitStep('check a', { status: 'failed' }));
  expect(statuses(await get(id))).toMatchObject({ a: 'skipped', 'check both': 'pending' });
  const open = await run(author.listApprovals());
  expect(open.map(({ step_id, id }) => [step_id, id === stale?.id])).toEqual([['check both', false]]);
});

test('a review is withdrawn, not failed, when an input that it does not judge is sent back', async () => {
  const { run, summon, get, first, second, write } = await trio();
  const id = await summon([
    task('a'),
    task('b'),
    review('check both', ['a', 'b']),
    review('check b', ['a', 'b'], { reviews: ['b'] }),
  ]);
  await write('a');
  await write('b');
  await run(second.claimStep('check b'));

  await run(first.claimStep('check both'));
  await run(first.reviewStep('check both', { decision: 'request_revision', subjects: ['a'] }));
  expect(outcomes(await get(id), 'check b')).toEqual(['withdrawn']);
});

test('a batch that asks for another does not overlap it, however slow the disk', async () => {
  const { world, summon, ended } = await lab({ leader: {}, worker: {} });
  const worker = world.hosts[1] as Host;
  world.faults.writeMs = [20, 60];
  // A retry with no delay asks for a batch from within one, and the other steps give that batch something to write.
  worker.client.work(
    async ({ attempt }) => {
      await worker.delay(world.random.between([0, 100]));
      if (attempt < 3) throw new Error('It broke.');
      return 'Done';
    },
    { concurrency: 8 },
  );
  const steps = Array.from({ length: 8 }, (_, at) => task(`s${at}`, [], { retry_delay_ms: 0 }));
  expect((await ended(await summon(steps))).status).toBe('completed');
});
