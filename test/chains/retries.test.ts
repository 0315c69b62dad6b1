import { expect, test } from 'vitest';
import type { HeldStep } from '../../src/index.js';
import { agreeable, lab, outcomes, statuses, stepOf, task } from '../support/sim.js';

const breaks = (id: string) => (step: HeldStep) => {
  if (step.step_id === id) throw new Error(`broke on try ${step.attempt}`);
  return 'fine';
};

test('retries back off, get the earlier errors and keep their idempotency key, and then the chain fails with the reason', async () => {
  const { b, world, summon, when, ended } = await lab({ a: {}, b: {} });
  const tries: (HeldStep & { at: number })[] = [];
  b.client.work((step) => {
    tries.push({ ...step, at: world.elapsedMs });
    return breaks('t')(step);
  });
  const id = await summon([task('t', [], { requirements: { min_reputation: 0.5 } })]);
  await when(id, (chain) => stepOf(chain, 't').waiting?.reason === 'backoff');

  expect(await ended(id)).toMatchObject({
    status: 'failed',
    reason: 'step "t" failed after 3 attempts: broke on try 3',
  });
  expect(tries.map(({ feedback }) => feedback)).toEqual([[], ['broke on try 1'], ['broke on try 1', 'broke on try 2']]);
  expect(new Set(tries.map(({ idempotency_key }) => idempotency_key)).size).toBe(1);
  expect(tries[1].at - tries[0].at).toSatisfy((ms: number) => ms >= 1_000 && ms < 1_300);
  expect(tries[2].at - tries[1].at).toSatisfy((ms: number) => ms >= 2_000 && ms < 2_550);
});

test('over 1,100 attempts the delay stays capped and never fires early', async () => {
  const { a, world, run, summon } = await lab({ a: {} });
  const times: number[] = [];
  a.client.work(() => ({ status: times.push(world.elapsedMs) < 1_100 ? 'failed' : 'completed', memo: 'again' }));
  const id = await summon([task('t', [], { max_retries: 1_100 })]);
  expect((await run(a.client.waitForChain(id), { withinMs: 40_000_000 })).steps[0]).toMatchObject({
    status: 'completed',
    attempts: 1_100,
  });
  const delays = times.slice(6).map((at, n) => at - times[n + 5]);
  expect(Math.min(...delays)).toBeGreaterThanOrEqual(30_000);
  expect(Math.max(...delays)).toBeLessThan(30_100);
});

test('a delay and a timeout above 2³¹ ms do not fire early', async () => {
  const { a, world, summon, get } = await lab({ a: {} });
  a.client.work(({ step_id }) => (step_id === 'slow' ? new Promise(() => {}) : { status: 'failed', memo: 'no' }), {
    concurrency: 2,
  });
  const id = await summon([task('slow', [], { timeout_ms: 2 ** 32 }), task('later', [], { retry_delay_ms: 2 ** 32 })]);
  await world.advance(3_600_000 * 2);
  expect((await get(id)).steps).toMatchObject([
    { status: 'executing', attempts: 1 },
    { attempts: 1, waiting: { reason: 'backoff' } },
  ]);
});

test('a step that outruns its timeout is aborted and retried, even if its handler never returns', async () => {
  const { a, summon, ended } = await lab({ a: {} });
  const signals: AbortSignal[] = [];
  a.client.work(({ attempt, feedback }, { signal }) =>
    signals.push(signal) && attempt === 1 ? new Promise(() => {}) : feedback[0],
  );
  const chain = await ended(await summon([task('t', [], { timeout_ms: 40_000 })]));
  expect(outcomes(chain, 't')).toEqual(['timed_out', 'accepted']);
  expect(chain.steps[0].result?.memo).toMatch(/timed out.*40000 ms/);
  expect(signals.map(({ aborted }) => aborted)).toEqual([true, false]);
});

test('a retry prefers another agent', async () => {
  const { b, c, summon, ended } = await lab({ a: {}, b: {}, c: {} });
  for (const { client } of [b, c]) client.work(({ attempt }) => ({ status: attempt === 1 ? 'failed' : 'completed' }));
  const [first, second] = (await ended(await summon([task('t')]))).steps[0].history;
  expect(second.agent).not.toBe(first.agent);
});

test.each([[undefined], [42], [{ status: 'done' }], [{ memo: 'x', artefacts: [] }], [{ decision: 'approve' }]])(
  'a handler that returns %j fails its attempt and is told why',
  async (outcome) => {
    const { a, summon, ended } = await lab({ a: {} });
    a.client.work(() => outcome);
    const chain = await ended(await summon([task('t', [], { max_retries: 0 })]));
    expect(chain.reason).toMatch(/Return a string|"done" is unknown|unknown field "artefacts"|not a review/);
  },
);

const afterBad = [task('good'), task('bad', ['good'], { max_retries: 0 }), task('next', ['bad'])];

test('a failed step can be retried by hand, long after, and finished steps are not run again', async () => {
  const { a, b, run, world, summon, ended } = await lab({ a: {}, b: {} });
  const worker = b.client.work(breaks('bad'));
  const id = await summon(afterBad);
  await ended(id);
  await run(worker.stop());
  await world.advance(5_000);
  await a.restart();
  b.client.work(agreeable);
  await expect(run(b.client.retryStep('bad'))).rejects.toMatchObject({
    code: expect.stringMatching(/not_authorized|leader_offline/),
  });
  expect((await run(a.client.retryStep('bad'))).status).toBe('running');
  expect((await ended(id)).steps.map(({ status, attempts }) => `${status} ${attempts}`)).toEqual([
    'completed 1',
    'completed 2',
    'completed 1',
  ]);
  expect(await run(a.client.listChains())).toMatchObject([{ status: 'completed' }]);
});

test('on_max_retries: escalate holds the step for a person, who can skip it', async () => {
  const { a, run, summon, when, ended } = await lab({ a: {} });
  a.client.work(breaks('bad'));
  const id = await summon(afterBad, { on_max_retries: 'escalate' });
  expect((await when(id, (chain) => stepOf(chain, 'bad').waiting?.reason === 'escalated')).status).toBe('running');
  await run(a.client.skipStep('bad'));
  expect(statuses(await ended(id))).toEqual({ good: 'completed', bad: 'skipped', next: 'completed' });
});

test('on_max_retries: skip goes on without the step', async () => {
  const { a, summon, ended } = await lab({ a: {} });
  a.client.work(breaks('bad'));
  const chain = await ended(await summon(afterBad, { on_max_retries: 'skip' }));
  expect(chain.status).toBe('completed');
  expect(stepOf(chain, 'bad')).toMatchObject({ status: 'skipped', reason: 'failed after 1 attempt: broke on try 1' });
});

test('a handler that throws what cannot be made a string fails its attempt', async () => {
  const { a, summon, ended } = await lab({ a: {} });
  a.client.work(() => Promise.reject(Object.create(null)));
  expect((await ended(await summon([task('t', [], { max_retries: 0 })]))).reason).toContain('null prototype');
});
