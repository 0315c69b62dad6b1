import { beforeAll, expect, test } from 'vitest';
import { cli, startDaemon, type TestDaemon } from '../support/daemon.js';

let daemon: TestDaemon;
beforeAll(async () => {
  daemon = await startDaemon();
});

const summon = (step_id: string, fields = {}) =>
  daemon.client.summon({ goal: 'g', steps: [{ step_id, description: 'd', ...fields }] });

test('a typed step is done by hand with the flag that claiming it names', async () => {
  const { chain_id } = await summon('count', { output: { type: 'integer' } });
  const step = (...args: string[]) => cli(daemon.home, 'step', ...args);
  expect((await step('claim', 'count')).stderr).toContain('step submit --output @FILE');
  expect(await step('submit', 'count', '--output', '"0"')).toMatchObject({ code: 2 });
  expect(await step('submit', 'count', '--output', '0')).toMatchObject({ code: 0 });
  expect((await daemon.client.waitForChain(chain_id)).steps[0]).toMatchObject({ attempts: 1, result: { output: 0 } });
});

test('a program writes times as a plan file does', async () => {
  const { chain_id, steps } = await summon('timed', { timeout_ms: '2h', retry_delay_ms: '5s' });
  expect(steps[0]).toMatchObject({ timeout_ms: 7_200_000, retry_delay_ms: 5_000 });
  await daemon.client.cancelChain(chain_id);
  for (const timeout_ms of [0, '0s', 1.5, 'soon', true])
    await expect(summon('timed', { timeout_ms })).rejects.toThrow('step "timed": timeout_ms: ');
});

test('a value that JSON would alter is refused on its way to a daemon', async () => {
  const { client } = daemon;
  const { chain_id } = await summon('measure');
  await client.claimStep('measure');
  for (const value of [Number.NaN, 1 / 0, new Set([1]), new Map(), Buffer.of(1), new Date(Number.NaN), [undefined]])
    await expect(client.submitStep('measure', { output: { value } })).rejects.toThrow(/^output\.value.*must be JSON/);
  await client.submitStep('measure', { output: { at: new Date(0), absent: undefined, none: null } });
  const { steps } = await client.waitForChain(chain_id);
  expect(steps[0].result.output).toEqual({ at: '1970-01-01T00:00:00.000Z', none: null });
});

test("such a value fails a remote handler's attempt, whose cost still counts", async () => {
  const { client } = daemon;
  const worker = client.work(() => ({ output: { mean: Number.NaN }, cost: 2 }));
  const steps = [{ step_id: 'average', description: 'd', max_retries: 0 }];
  const { id } = await client.createMission({ goal: 'g', policy: 'autonomous', maxCycles: 1, steps });
  expect(await client.waitForMission(id)).toMatchObject({ spent: { cost: 2 } });
  expect((await client.getChain(`${id}.1`)).steps[0].history[0].detail).toContain('which has no NaN');
  await worker.stop();
});
