import { describe, expect, test } from 'vitest';
import { chainLines } from '../../src/cli/terminal/chain-view.js';
import { money, spentText } from '../../src/views/spent-text.js';
import { missionLab } from '../support/missions.js';
import { review, stepOf, task } from '../support/sim.js';

const UNKNOWN = { cost: null, tokens: null };
const wide = (count: number) => [task('each', [], { for_each: Array.from({ length: count }, (_, n) => n) })];
const untilAborted = (signal: AbortSignal) => new Promise((resolve) => signal.addEventListener('abort', resolve));
const spentBy = async ({ client }, run, did: string) =>
  (await run(client.getSwarmStatus())).agents.find((agent) => agent.did === did).spent;

describe('spent', () => {
  test('counts every attempt and review, for the chain, its steps and each agent', async () => {
    const { a, b, c, run, summon, ended } = await missionLab({
      a: {},
      b: { capabilities: ['write'] },
      c: { capabilities: ['judge'] },
    });
    const events = [];
    a.client.on('chain', (event) => events.push(event));
    b.client.work(({ attempt }) => ({ status: attempt === 1 ? 'failed' : 'completed', cost: 0.1, tokens: 10 }));
    c.client.work(({ attempt }) => ({ decision: attempt === 1 ? 'request_revision' : 'approve', tokens: 5 }));
    const id = await summon([
      task('t', [], { requirements: { capabilities: ['write'] } }),
      review('r', ['t'], { requirements: { capabilities: ['judge'] } }),
    ]);
    const chain = await ended(id);
    const whole = { spent: { cost: 0.3, tokens: 40 }, unreported: { cost: 2, tokens: 0 } };
    expect(chain).toMatchObject(whole);
    expect(events.at(0).spent).toEqual(UNKNOWN);
    expect(events.at(-1)).toMatchObject(whole);
    expect(chain.steps.map(({ spent }) => spent)).toEqual([
      { cost: 0.3, tokens: 30 },
      { cost: null, tokens: 10 },
    ]);
    expect(chainLines(chain, () => '', false)).toContain('Spent: at least $0.30, 40 tokens');

    await a.restart();
    expect(await run(a.client.listChains())).toMatchObject([whole]);
    await run(a.client.prune({ id }));
    await a.restart();
    await run(a.client.waitForPeers(2));
    expect(await run(a.client.listChains())).toEqual([]);
    expect(await spentBy(a, run, b.did)).toEqual({ cost: 0.3, tokens: 30 });
    expect(await spentBy(a, run, c.did)).toEqual({ cost: null, tokens: 10 });
    expect(await spentBy(a, run, a.did)).toEqual(UNKNOWN);
  });

  test('sums children once, and a rerun pays only for what it does again', async () => {
    const { a, b, run, summon, ended } = await missionLab({ a: {}, b: {} });
    b.client.work(() => ({ cost: 0.1 }));
    const first = await ended(await summon([...wide(3), task('last', ['each'])], { budget: { maxSteps: 4 } }));
    expect([first.spent.cost, stepOf(first, 'each').spent.cost]).toEqual([0.4, 0.3]);
    const { chain_id } = await run(a.client.rerunChain(first.chain_id, { from: 'last', budget: { maxCost: 1 } }));
    expect(await ended(chain_id)).toMatchObject({
      spent: { cost: 0.1 },
      unreported: { cost: 0 },
      budget: { maxSteps: 4, maxCost: 1 },
      limits: { steps: { left: 3 }, cost: { left: 0.9 } },
    });
    expect(await spentBy(a, run, b.did)).toMatchObject({ cost: 0.5 });
  });

  test.each([false, true])('takes reports after a timeout and a cancel (deputies: %s)', async (hasDeputies) => {
    const { a, b, c, world, run, summon, ended } = await missionLab({ a: {}, b: {}, c: {} });
    b.client.work(async (_, { signal }) => {
      await untilAborted(signal);
      await b.delay(100);
      return { status: 'failed', cost: 1 };
    });
    const steps = [task('t', [], { timeout_ms: 5_000, retry_delay_ms: 10 })];
    const id = await summon(steps, { deputies: hasDeputies ? [b.did, c.did] : [] });
    await world.advance(7_000);
    await run(a.client.cancelChain(id));
    await world.advance(10_000);
    expect(await ended(id, c)).toMatchObject({ spent: { cost: 2 }, steps: [{ spent: { cost: 2 } }] });
    expect(await run(c.client.listChains())).toMatchObject([{ spent: { cost: 2 }, unreported: { cost: 0 } }]);
    expect(await spentBy(c, run, b.did)).toMatchObject({ cost: 2 });
  });

  test('gives a cycle the late reports that its mission holds', async () => {
    const { a, b, run, create, over, once } = await missionLab({ a: {}, b: {} });
    b.client.work(() => b.delay(15_000).then(() => ({ cost: 2 })));
    const steps = [task('t', [], { timeout_ms: 500, max_retries: 0 })];
    const id = await create({ policy: 'autonomous', maxCycles: 1, steps });
    await over(id);
    await once(id, ({ spent }) => spent.cost === 2);
    expect(await run(a.client.listChains())).toMatchObject([{ spent: { cost: 2 } }]);
    expect((await run(a.client.getChain(`${id}.1`))).steps[0].spent.cost).toBe(2);
  });

  test('includes the planner', async () => {
    const plan = async () => ({ steps: [{ ...task('t'), kind: 'task' }], cost: 0.2, tokens: 7 });
    const { a, run, ended } = await missionLab({ a: { services: { planner: { plan } } } });
    a.client.work(() => ({ cost: 0.1 }));
    const { chain_id } = await run(a.client.summon({ goal: 'Plan it' }));
    expect((await ended(chain_id)).spent).toEqual({ cost: 0.3, tokens: 7 });
  });

  test('is never worded as zero unless it is', () => {
    expect([0, 0.00002, 1.5].map(money)).toEqual(['$0.00', '$0.00002', '$1.50']);
    expect(spentText({ spent: UNKNOWN })).toBeUndefined();
    expect(spentText({ spent: { cost: null, tokens: 1_200 } })).toBe('cost unknown, 1,200 tokens');
  });
});

describe("a chain's budget", () => {
  test('holds back a wide fan-out, is renewed by an approval, and ends the chain when denied', async () => {
    const { a, b, run, summon, ended, asked } = await missionLab({ a: {}, b: {} });
    b.client.work(() => b.delay(100).then(() => ({ cost: 0.1 })), { concurrency: 20 });
    const id = await summon(wide(40), { budget: { maxCost: 0.3 } });
    const [request] = await asked();
    expect(request).toMatchObject({ action: 'exceed_budget', chain_id: id });
    const held = await run(b.client.getChain(id));
    expect(held).toMatchObject({ spent: { cost: 0.3 }, budget_request: request.id, limits: { cost: { left: 0 } } });
    expect(held.steps.at(-1).waiting).toEqual({
      reason: 'budget_renewal',
      detail: `The chain is paused because it has spent its budget of $0.3. To renew it: society-node approve ${request.id}`,
    });
    await expect(run(b.client.claimStep('each[39]', { chain_id: id }))).rejects.toMatchObject({ code: 'not_ready' });
    await expect(run(b.client.approve(request.id))).rejects.toMatchObject({ code: 'not_authorized' });

    await a.restart();
    await run(a.client.approve(request.id));
    const [second] = await asked();
    await run(a.client.deny(second.id, 'Enough'));
    expect(await ended(id)).toMatchObject({
      status: 'cancelled',
      reason: expect.stringMatching(/budget of \$0.6, and .* denied it more: Enough/),
      spent: { cost: 0.6 },
    });
  });

  test('withdraws its request when the chain is cancelled', async () => {
    const { a, run, summon, ended, asked } = await missionLab({ a: {} });
    a.client.work(() => 'Done.', { concurrency: 5 });
    const id = await summon(wide(5), { budget: { maxSteps: 2 } });
    await asked();
    await run(a.client.cancelChain(id));
    expect((await ended(id)).progress.done).toBe(2);
    expect(await run(a.client.listApprovals())).toEqual([]);
  });

  test('points to maxTokens when agents report no dollars', async () => {
    const { a, run, summon, asked } = await missionLab({ a: {} });
    a.client.work(() => ({ tokens: 100 }), { concurrency: 5 });
    const id = await summon(wide(9), { budget: { maxCost: 5 } });
    expect((await asked())[0].description).toMatch(/3 attempts reported no cost.*maxTokens/);
    expect((await run(a.client.getChain(id))).spent).toEqual({ cost: null, tokens: 300 });
  });

  test.each(['chain', 'mission'])('lets the run steps of a %s go side by side, and past its limit', async (kind) => {
    const { a, summon, ended, create, over } = await missionLab({ a: {} });
    let [running, most] = [0, 0];
    a.client.work(() => ({ cost: 1 }), { concurrency: 6 });
    a.engine.work(
      async () => {
        most = Math.max(most, ++running);
        await a.delay(100);
        running--;
        return 'Passed.';
      },
      { concurrency: 6, commands: ['test'] },
    );
    const steps = [{ ...wide(6)[0], run: 'test' }, task('paid', ['each']), task('last', ['paid'], { run: 'test' })];
    const budget = { maxCost: 1 };
    const done =
      kind === 'chain'
        ? await ended(await summon(steps, { budget }))
        : await over(await create({ steps, budget, maxCycles: 1 }));
    expect(done).toMatchObject({ status: 'completed', limits: { cost: { left: 0, unreported: 0 } } });
    expect(most).toBe(6);
  });
});
