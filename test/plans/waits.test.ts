import { describe, expect, test } from 'vitest';
import { lab } from '../support/sim.js';
import { latch, outputOf, statuses, stepOf, task, team } from './support.js';

const MINUTE = 60_000;
const wait = (step_id: string, depends_on: string[] = [], more = {}) => ({
  step_id,
  depends_on,
  wait_for: 'go',
  ...more,
});

describe('wait_for', () => {
  test('says how to signal it, and gives the data to its dependants', async () => {
    const { summon, get, ended, held, a, run } = await team();
    const id = await summon([wait('ci'), task('ship', ['ci'], { action: 'deploy' })]);
    expect(stepOf(await get(id), 'ci').waiting).toEqual({
      reason: 'signal',
      detail: expect.stringContaining(`chain signal ${id} go`),
    });
    await run(a.client.signalChain(id, 'go', { build: 7 }));
    await run(a.client.approve((await run(a.client.listApprovals()))[0].id));
    await ended(id);
    expect(held('ship').inputs).toMatchObject([{ step_id: 'ci', output: { build: 7 } }]);
  });

  test('an early signal is kept, steps in parallel share it, and steps in sequence each need their own', async () => {
    const gate = latch();
    const { summon, when, ended, a, run } = await team(() => gate.promise);
    const id = await summon([task('slow'), wait('left'), wait('right', ['slow']), wait('next', ['right'])]);
    await run(a.client.signalChain(id, 'go', 1, { key: 'first' }));
    await run(a.client.signalChain(id, 'go', 9, { key: 'first' }));
    await a.restart();
    gate.resolve();
    await when(id, (chain) => stepOf(chain, 'next').waiting?.reason === 'signal');
    await run(a.client.signalChain(id, 'go', 2));
    const chain = await ended(id);
    expect(['left', 'right', 'next'].map((step) => outputOf(chain, step))).toEqual([1, 1, 2]);
  });

  test('each round takes the next signal', async () => {
    const { summon, ended, a, run } = await team();
    const id = await summon([wait('ci', [], { repeat: { until: "output == 'green'", max: 5 } })]);
    for (const colour of ['red', 'red', 'green']) await run(a.client.signalChain(id, 'go', colour));
    expect((await ended(id)).steps.map(({ result }) => result.output)).toEqual(['green', 'red', 'red', 'green']);
  });

  test('a signal from a stranger, with a mistyped name or with the wrong data is refused', async () => {
    const { summon, a, b, run } = await team();
    const id = await summon([{ step_id: 'ci', wait_for: 'passed', output: { type: 'integer' } }]);
    await expect(run(b.client.signalChain(id, 'passed', 1))).rejects.toMatchObject({ code: 'not_authorized' });
    await expect(run(a.client.signalChain(id, 'pased', 1))).rejects.toThrow(/Did you mean "passed"/);
    await expect(run(a.client.signalChain(id, 'passed', 'one'))).rejects.toThrow(/data.*integer/);
    await expect(run(a.client.claimStep('ci'))).rejects.toThrow(/run by its leader/);
  });

  test('has no timeout unless it is given one, and a retry waits again', async () => {
    const { summon, ended, get, world, a, run } = await lab({ a: {} });
    const [patient, timed] = [await summon([wait('ci')]), await summon([wait('ci', [], { timeout_ms: MINUTE })])];
    expect((await ended(timed)).reason).toMatch(/timed out: no signal "go" came within 1m/);
    await run(a.client.retryStep('ci', { chain_id: timed }));
    await run(a.client.signalChain(timed, 'go'));
    expect((await ended(timed)).status).toBe('completed');
    await world.advance(61 * MINUTE);
    expect(stepOf(await get(patient), 'ci').waiting.reason).toBe('signal');
  });
});

describe('sleep', () => {
  const plan = [{ step_id: 'soak', sleep: '10m' }, task('ship', ['soak'])];

  test('ends on time across a restart, and says how long is left', async () => {
    const { summon, get, ended, world, a } = await team();
    const id = await summon(plan);
    await world.advance(4 * MINUTE);
    a.crash();
    await a.restart();
    expect(stepOf(await get(id), 'soak').waiting).toEqual({
      reason: 'sleep',
      detail: expect.stringMatching(/another (6m|5m5\ds)/),
    });
    const { created_at, ended_at } = await ended(id);
    expect(ended_at - created_at).toBeGreaterThanOrEqual(10 * MINUTE);
    expect(ended_at - created_at).toBeLessThan(10 * MINUTE + 2_000);
  });

  test('a deputy that takes over ends the sleep, and takes the signal', async () => {
    const { summon, when, ended, a, b, c } = await team();
    const id = await summon(plan, { deputies: [b.did, c.did] });
    await when(id, (chain) => stepOf(chain, 'soak').waiting?.reason === 'sleep', b);
    a.crash();
    expect(statuses(await ended(id, b))).toEqual({ soak: 'completed', ship: 'completed' });
  });
});
