/** How a leader shares its workers' slots among its chains. */
import { expect, test, vi } from 'vitest';
import type { PlanStepInput } from '../../src/index.js';
import * as assignment from '../../src/rules/swarm/assignment.js';
import { agreeable, lab, review, task } from '../support/sim.js';

vi.mock('../../src/rules/swarm/assignment.js', { spy: true });

const times = <T>(count: number, make: (at: number) => T) => Array.from({ length: count }, (_, at) => make(at));
const sequence = (length: number, more: Partial<PlanStepInput> = {}) =>
  times(length, (at) => task(`s${at}`, at > 0 ? [`s${at - 1}`] : [], more));
const needing = (capability: string) => ({ requirements: { capabilities: [capability] } });

test('chains that outnumber the slots grant each next step in the commit that takes a result, to the same worker', async () => {
  const { a, b, c, run, summon, ended } = await lab({ a: {}, b: {}, c: {} });
  const ids: string[] = [];
  for (let made = 0; made < 12; made++) ids.push(await summon(sequence(5)));
  for (const { client } of [b, c]) client.work(agreeable, { concurrency: 1 });
  for (const id of ids) {
    await ended(id);
    const trail = await run(a.client.auditLog(id));
    expect(trail.at(-1)?.seq).toBe(6);
    expect(trail.filter(({ type }) => type === 'claim')).toHaveLength(1);
  }
});

test.each([
  ['long', sequence(60), 0, 17],
  ['wide', times(60, (at) => task(`s${at}`)), 0, 34],
  ['slow', sequence(10), 1_500, 2],
])('a %s chain keeps the only slot for a bounded time', async (_, steps, stepMs, most) => {
  const { b, summon, ended } = await lab({ a: {}, b: {} });
  const [first, second] = [await summon(steps), await summon([task('short')])];
  const order: string[] = [];
  b.client.work(
    async ({ step_id }) => {
      order.push(step_id);
      await b.delay(stepMs);
      return 'done';
    },
    { concurrency: 1 },
  );
  await ended(second);
  await ended(first);
  expect(order.indexOf('short')).toBeGreaterThan(0);
  expect(order.indexOf('short')).toBeLessThanOrEqual(most);
});

test('chains that can grant nothing are not looked at, until what they wait for happens', async () => {
  const { a, b, c, world, run, summon, ended, when } = await lab({ a: {}, b: {}, c: { capabilities: ['rare'] } });
  let end = () => {};
  const mayEnd = new Promise<void>((resolve) => {
    end = resolve;
  });
  b.client.work(agreeable);
  const rare = c.client.work(() => mayEnd.then(() => 'done'), { concurrency: 1 });
  const running = await summon([task('t', [], needing('rare'))]);
  await when(running, ({ status }) => status === 'running');
  const waiting = {
    gated: await summon([task('t', [], { action: 'deploy' })]),
    busy: await summon([task('t', [], needing('rare'))]),
    unfit: await summon([task('t', [], needing('missing'))]),
    authored: await summon([task('t'), review('r', ['t'])]),
  };
  await world.advance(2_000);

  const looks = vi.mocked(assignment.assignments);
  looks.mockClear();
  const moving = await summon(sequence(20));
  await ended(moving);
  await world.advance(10_000);
  expect(new Set(looks.mock.calls.map(([chain]) => chain.id))).toEqual(new Set([moving]));

  end();
  await ended(waiting.busy);
  await run(rare.stop());
  (await world.start('d', { capabilities: ['missing'] })).client.work(agreeable);
  const [request] = await run(a.client.listApprovals());
  await run(a.client.approve(request.id));
  for (const id of Object.values(waiting)) expect((await ended(id)).status).toBe('completed');
});
