import { expect, test } from 'vitest';
import { lab, outcomes, stepOf, task } from '../support/sim.js';

/** Starts a worker, waits until it has the step, and stops it as a daemon does when its client goes. */
async function takeAndStop({ a, world, run }, cause?: 'lost') {
  let hasStep = false;
  const worker = a.client.work(() => new Promise(() => (hasStep = true)));
  await world.until(() => hasStep);
  await run(worker.stop(cause));
}

test('a step whose worker is lost every time fails at the fourth loss, and says why', async () => {
  const room = await lab({ a: {} });
  const id = await room.summon([task('t')]);
  for (let losses = 0; losses < 4; losses++) await takeAndStop(room, 'lost');
  const chain = await room.ended(id);
  expect(outcomes(chain, 't')).toEqual(['lost', 'lost', 'lost', 'lost']);
  expect(stepOf(chain, 't').reason).toMatch(/lost its lease 4 times.*its worker crashed/);
});

test('a worker that stops cleanly costs its step nothing', async () => {
  const room = await lab({ a: {} });
  const id = await room.summon([task('t', [], { max_retries: 0 })]);
  for (let stops = 0; stops < 6; stops++) await takeAndStop(room);
  room.a.client.work(() => 'done');
  expect(await room.ended(id)).toMatchObject({ status: 'completed' });
});
