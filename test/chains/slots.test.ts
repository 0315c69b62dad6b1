/** An agent's slots, among several leaders and rooms. */
import { expect, test } from 'vitest';
import type { Host } from '../sim/world.js';
import { lab, outcomes, stepOf, task } from '../support/sim.js';

const many = (prefix: string, count: number) => Array.from({ length: count }, (_, n) => task(`${prefix}${n}`));

/** Returns the first letters of the steps, in the order in which they are begun. */
function workSlowly(host: Host, stepMs: number, concurrency = 1) {
  const begun: string[] = [];
  const worker = host.client.work(
    async ({ step_id }) => {
      begun.push(step_id.charAt(0));
      await host.delay(stepMs);
      return 'done';
    },
    { concurrency },
  );
  return { begun, worker };
}

test.each([
  ['its own', 'a', 1],
  ['its own', 'a', 4],
  ["a third node's", 'w', 1],
])('a busy leader leaves the next leader a turn at %s slots (%s, %i)', async (_, name, concurrency) => {
  const { world, summon, ended, ...hosts } = await lab({ a: {}, b: {}, w: {} });
  const { begun } = workSlowly(hosts[name], 5_000, concurrency);
  await summon(many('a', 60));
  await world.advance(1_000);
  await ended(await summon(many('b', 1), {}, hosts.b), hosts.b);
  expect(begun.indexOf('b')).toBeLessThanOrEqual(2 * concurrency);

  const before = begun.length;
  await ended(await summon(many('c', 1), {}, hosts.b), hosts.b);
  expect(begun.indexOf('c') - before).toBeLessThanOrEqual(2 * concurrency);
});

test.each([
  [260, 5_000],
  [550, 5_000],
  [900, 1_000],
])('so it does for a leader with deputies that is %i ms away, between steps of %i ms', async (delayMs, stepMs) => {
  const { a, b, c, d, world, summon } = await lab({ a: {}, b: {}, c: {}, d: {} });
  world.faults.delayMs = [delayMs, delayMs];
  const { begun } = workSlowly(a, stepMs);
  await summon(many('a', 40));
  await summon(many('b', 1), { deputies: [c.did, d.did] }, b);
  await world.advance(25_000);
  expect(begun).toContain('b');
});

test('three busy leaders share one slot evenly, and leave it idle for little of the time', async () => {
  const { a, b, c, world, summon } = await lab({ a: {}, b: {}, c: {} });
  const { begun } = workSlowly(a, 5_000);
  for (const [prefix, host] of Object.entries({ a, b, c })) await summon(many(prefix, 30), {}, host);
  await world.advance(30 * 5_000);
  const shares = ['a', 'b', 'c'].map((prefix) => begun.filter((letter) => letter === prefix).length);
  expect(Math.min(...shares)).toBeGreaterThanOrEqual(9);
});

test('no slot is kept for a leader whose steps this agent cannot take', async () => {
  const { a, b, world, summon, ended } = await lab({ a: {}, b: {} });
  workSlowly(a, 2_000);
  await summon([task('gated', [], { action: 'publish' })], {}, b);
  await world.advance(1_000);
  const id = await summon(many('a', 10));
  const chain = await ended(id);
  expect(chain.steps.flatMap(({ step_id }) => outcomes(chain, step_id))).toEqual(Array(10).fill('accepted'));
});

test("on a node with no peers, a stopped worker's step goes to one that was busy in another room", async () => {
  const { a, world, run, summon, ended } = await lab({ a: { rooms: ['one', 'two'] } });
  workSlowly(a, 20_000);
  await summon([task('first')], { room: 'one' });
  await world.advance(500);
  const { worker } = workSlowly(a, 20_000);
  const id = await summon([task('second')], { room: 'two' });
  await world.advance(500);
  await run(worker.stop());
  expect(outcomes(await ended(id), 'second')).toEqual(['released', 'accepted']);
});

test("a step that was handed over with its chain no longer takes up the agent's slot at the old leader", async () => {
  const { a, b, w, world, run, summon, ended, get } = await lab({ a: { leaseMs: 240_000 }, b: {}, w: {} });
  workSlowly(w, 2_000);
  const first = await summon([task('first')]);
  await world.advance(500);
  await run(a.client.handOver(first, b.did));
  await ended(first, b);
  const second = await summon([task('second')]);
  await world.advance(3_000);
  expect(stepOf(await get(second), 'second').status).toBe('completed');
});
