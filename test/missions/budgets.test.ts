import { describe, expect, test } from 'vitest';
import { missionLines } from '../../src/cli/terminal/mission-view.js';
import { missionLab } from '../support/missions.js';
import { stepOf, task } from '../support/sim.js';

const endless = (more = {}) => [task('t', [], { max_retries: 10_000, retry_delay_ms: 10, ...more })];
const wide = (count: number) => Array.from({ length: count }, (_, n) => task(`s${n}`));
const untilAborted = (signal: AbortSignal) => new Promise((resolve) => signal.addEventListener('abort', resolve));
const costsOneUntilStopped = async (_, { signal }) => {
  await untilAborted(signal);
  return { status: 'failed' as const, cost: 1, tokens: 10 };
};

describe('what an attempt reports after it has stopped counting', () => {
  test('counts toward the limit when every attempt times out', async () => {
    const { b, create, over } = await missionLab({ a: {}, b: {} });
    b.client.work(costsOneUntilStopped);
    const id = await create({ policy: 'autonomous', steps: endless({ timeout_ms: 500 }), budget: { maxCost: 3 } });
    expect(await over(id)).toMatchObject({
      reason: 'it has spent its budget of $3',
      spent: { steps: 3, cost: 3, tokens: 30 },
      limits: { cost: { limit: 3, left: 0, unreported: 0 } },
    });
  });

  test.each([false, true])(
    'counts once the mission has ended, and survives a restart (deputies: %s)',
    async (hasDeputies) => {
      const { a, b, c, world, run, create, once, over } = await missionLab({ a: {}, b: {}, c: {} });
      b.client.work(() => b.delay(15_000).then(() => ({ memo: 'too late', cost: 2 })));
      const deputies = hasDeputies ? [b.did, c.did] : [];
      const id = await create({
        policy: 'autonomous',
        maxCycles: 1,
        deputies,
        steps: endless({ timeout_ms: 500, max_retries: 0 }),
      });
      expect(await over(id)).toMatchObject({ status: 'failed', spent: { cost: null } });
      const events = [];
      a.client.on('mission', (event) => events.push(event));
      await once(id, ({ spent }) => spent.cost === 2, c);
      expect(events).toEqual([]);
      await a.restart();
      await world.advance(10_000);
      expect(await over(id)).toMatchObject({ status: 'failed', spent: { steps: 1, cost: 2 } });
      expect(await run(a.client.auditLog(id))).toContainEqual(
        expect.objectContaining({ type: 'usage', by: b.did, step_id: 't' }),
      );
    },
  );

  test('counts once, however often a late answer by hand is sent', async () => {
    const { b, world, run, create, mission, a, over } = await missionLab({ a: {}, b: {} });
    const id = await create({ steps: endless({ timeout_ms: 500 }), budget: { maxCost: 10 } });
    const [{ chain_id }] = await run(b.client.getPendingSteps({ waitMs: 5_000 }));
    await world.advance(2_000);
    for (const named of [{}, { chain_id }])
      await expect(run(b.client.submitStep('t', { ...named, cost: 1 }))).rejects.toMatchObject({ code: 'not_holder' });
    expect((await mission(id)).spent.cost).toBe(1);
    await run(a.client.completeMission(id));
    expect((await over(id)).spent.cost).toBe(1);
  });

  test('counts when the result was queued, and another agent has finished the step since', async () => {
    const { a, b, world, create, once, over } = await missionLab({ a: {}, b: {} });
    b.client.work(() => b.delay(1_000).then(() => ({ cost: 1 })));
    const id = await create({ maxCycles: 1 });
    await once(id, ({ spent }) => spent.steps === 1, b);
    world.partition([a], [b]);
    a.client.work(() => ({ cost: 2 }));
    await over(id);
    await b.restart();
    world.heal();
    await once(id, ({ spent }) => spent.cost === 3);
    await over(id);
  });

  test('counts when its node closes', async () => {
    const { b, world, run, create, once } = await missionLab({ a: {}, b: {} });
    let hasStarted = false;
    b.client.work((step, context) => {
      hasStarted = true;
      return costsOneUntilStopped(step, context).finally(() => b.delay(300));
    });
    const id = await create({ budget: { maxCost: 10 } });
    await world.until(() => hasStarted);
    await run(b.client.close());
    await once(id, ({ spent }) => spent.cost === 1);
  });
});

describe('attempts that report nothing', () => {
  test.each([
    [
      { maxCost: 3 },
      { tokens: 5 },
      '3 attempts reported no cost, so it cannot keep to its budget of $3 (some agents report only tokens, which maxTokens can limit)',
    ],
    [{ maxTokens: 900 }, { cost: 5 }, '3 attempts reported no tokens, so it cannot keep to its budget of 900 tokens'],
  ])('end an autonomous mission with %j', async (budget, usage, reason) => {
    const { a, create, over } = await missionLab({ a: {} });
    a.client.work(() => usage, { concurrency: 20 });
    expect(await over(await create({ policy: 'autonomous', steps: wide(20), budget }))).toMatchObject({
      reason,
      spent: { steps: 3 },
    });
  });

  test('make any other mission ask, across cycles, and a yes allows as many again', async () => {
    const { a, run, create, asked, mission } = await missionLab({ a: {} });
    a.client.work(() => 'done');
    const id = await create({ budget: { maxCost: 3 } });
    const [request] = await asked();
    expect(request.description).toContain('3 attempts reported no cost');
    await run(a.client.approve(request.id));
    await asked();
    expect(await mission(id)).toMatchObject({ spent: { steps: 6 }, limits: { cost: { limit: 3, unreported: 6 } } });
  });

  test('are taken to have cost the average', async () => {
    const { a, create, over } = await missionLab({ a: {} });
    a.client.work(({ cycle }) => (cycle === 1 ? { cost: 1 } : 'done'));
    expect(await over(await create({ policy: 'autonomous', budget: { maxCost: 2 } }))).toMatchObject({
      reason: expect.stringContaining('average of $1, counting 1 attempt that reported no cost'),
      spent: { steps: 2 },
    });
  });

  test('do not stop a long mission when they are rare', async () => {
    const { a, create, over } = await missionLab({ a: {} });
    let runs = 0;
    a.client.work(() => (++runs % 20 === 0 ? Promise.reject(new Error('A blip.')) : { cost: 0.01 }));
    const id = await create({ policy: 'autonomous', steps: wide(200), maxCycles: 1, budget: { maxCost: 10 } });
    expect(await over(id)).toMatchObject({ reason: 'it has run its one cycle', limits: { cost: { unreported: 10 } } });
  });
});

test('the default limit of 1,000 steps stays beside a limit on cost', async () => {
  const { a, create, asked, mission } = await missionLab({ a: {} });
  a.client.work(() => ({ cost: 0 }), { concurrency: 100 });
  const id = await create({ policy: 'autonomous', steps: wide(300), budget: { maxCost: 3 } });
  expect((await asked())[0].description).toContain('budget of 1,000 steps');
  expect(await mission(id)).toMatchObject({ spent: { steps: 1_000 }, limits: { steps: { limit: 1_000, left: 0 } } });
});

test('parallel steps that would pass the limit at the average cost are held back, and say why', async () => {
  const { a, create, once, over, get } = await missionLab({ a: {} });
  a.client.work(() => a.delay(1_000).then(() => ({ cost: 1 })), { concurrency: 10 });
  const id = await create({ policy: 'autonomous', steps: wide(10), budget: { maxCost: 4.5 } });
  expect((await once(id, ({ spent }) => spent.steps === 1)).waiting.detail).toContain('one step at a time');
  expect(await once(id, ({ spent }) => spent.steps > 1)).toMatchObject({
    spent: { steps: 4, cost: 1 },
    waiting: { reason: 'budget' },
  });
  expect(stepOf(await get(`${id}.1`), 's9').waiting.detail).toContain('average of $1, counting 3 attempts running');
  expect(await over(id)).toMatchObject({ spent: { steps: 4, cost: 4 }, reason: expect.stringContaining('$0.5 left') });
});

test('after a renewal it shows the limits in force, and what is left', async () => {
  const { a, run, create, asked, once, mission } = await missionLab({ a: {} });
  a.client.work(() => ({ cost: 1 }));
  const id = await create({ budget: { maxSteps: 4, maxCost: 100 } });
  await run(a.client.approve((await asked())[0].id));
  expect(await once(id, ({ spent }) => spent.cost === 5)).toMatchObject({
    budget: { maxSteps: 4 },
    limits: { steps: { limit: 8, left: 3 }, cost: { limit: 100, left: 95 } },
  });
  expect(missionLines(await mission(id), String, false).join('\n')).toMatch(
    /Budget +8 steps, 3 left\n +\$100\.00, \$95\.00 left/,
  );
  expect((await asked())[0].description).toContain('budget of 8 steps');
});

test('each renewal of a budget that is below the average cost allows one attempt', async () => {
  const { a, run, create, asked, mission } = await missionLab({ a: {} });
  a.client.work(() => ({ cost: 5 }), { concurrency: 5 });
  const id = await create({ steps: wide(5), budget: { maxCost: 3 } });
  await run(a.client.approve((await asked())[0].id));
  await asked();
  expect((await mission(id)).spent).toMatchObject({ steps: 2, cost: 10 });
});
