import { describe, expect, test } from 'vitest';
import type { HeldStep } from '../../src/index.js';
import { LIMITS } from '../../src/protocol/limits.js';
import { ASKERS, askingLab, DATABASE, outcomes, review, statuses, stepOf, task } from './support.js';

const strict = { max_retries: 0, timeout_ms: 2_000 };
const memoOf = (chain, id: string) => stepOf(chain, id).result?.memo;

describe.each(Object.entries(ASKERS))('by %s', (_, asker) => {
  test('two parallel steps ask on one slot, are answered in the other order, and each gets its own answer', async () => {
    const { a, w, run, world, summon, open, answer, ended, get } = await askingLab();
    const events: string[] = [];
    w.client.on('question', ({ step_id, status }) => events.push(`${step_id} ${status}`));
    w.client.work(asker);
    const id = await summon([task('x', [], strict), task('y', [], strict)]);
    const [x, y] = await open(2);
    expect(x).toMatchObject({ chain_id: id, step_id: 'x', question: 'What for x?', asked_by: w.client.did });
    await world.advance(20_000);
    expect(stepOf(await get(id), 'x').waiting).toMatchObject({
      reason: 'question',
      detail: expect.stringContaining(x.id),
    });
    await answer(y.id, 'why');
    await world.advance(1_000);
    expect(statuses(await get(id)).y).toBe('completed');
    await answer(x.id, 'ex');
    const chain = await ended(id);
    expect([memoOf(chain, 'x'), memoOf(chain, 'y')]).toEqual(['ex', 'why']);
    await run(w.client.waitForChain(id));
    expect(events).toEqual(['x open', 'y open', 'y answered', 'x answered']);
    const trail = await run(a.client.auditLog(id));
    expect(trail).toContainEqual(
      expect.objectContaining({ by: w.client.did, detail: expect.stringContaining('What for x?') }),
    );
    expect(trail).toContainEqual(
      expect.objectContaining({ type: 'answer', by: a.client.did, detail: 'ex (to: What for x?)' }),
    );
  });

  test('a question keeps its ID through restarts, and an answer reaches a worker that was down', async () => {
    const { a, w, world, summon, open, list, answer, ended } = await askingLab();
    w.client.work(asker);
    const id = await summon([task('x', [], strict)]);
    const [{ id: asked }] = await open();
    await a.restart();
    // More often than a step may lose its lease.
    for (let round = 0; round < 5; round++) {
      (await w.restart()).client.work(asker);
      await world.advance(3_000);
      expect((await list()).map((question) => question.id)).toEqual([asked]);
    }
    w.crash();
    await answer(asked, 'at last');
    (await w.restart()).client.work(asker);
    expect(memoOf(await ended(id), 'x')).toBe('at last');
  });

  test('an answer is queued while the leader is away', async () => {
    const { a, b, w, world, create, open, answer, ended } = await askingLab({ a: {}, b: {}, w: {} });
    w.client.work(asker);
    const id = await create({ steps: [task('x', [], strict)], approvers: [b.client.did] });
    const [question] = await open(1, b);
    a.crash();
    await world.advance(30_000);
    expect(await answer(question.id, 'later', b)).toEqual({ state: 'queued' });
    await a.restart();
    expect(memoOf(await ended(`${id}.1`), 'x')).toBe('later');
  });

  test('a deputy takes the answer after a fail-over', async () => {
    const { a, b, w, create, open, answer, ended } = await askingLab({ a: {}, b: {}, w: {} });
    w.client.work(asker);
    const id = await create({
      steps: [task('x', [], strict)],
      approvers: [b.client.did],
      deputies: [b.client.did, w.client.did],
    });
    const [question] = await open(1, b);
    a.crash();
    await answer(question.id, 'onward', b);
    expect(memoOf(await ended(`${id}.1`, b), 'x')).toBe('onward');
  });

  test.each(['cancel', 'skip'])('a %s withdraws the question', async (how) => {
    const { a, w, run, summon, open, list, answer, ended } = await askingLab();
    w.client.work(asker);
    const id = await summon([task('x'), { step_id: 'nap', sleep: '5s' }]);
    const [question] = await open();
    await run(how === 'cancel' ? a.client.cancelChain(id) : a.client.skipStep('x'));
    expect(await list()).toEqual([]);
    await expect(answer(question.id, 'late')).rejects.toThrow(
      how === 'skip' ? 'already withdrawn' : 'Nothing that is running',
    );
    expect(statuses(await ended(id)).x).toBe(how === 'skip' ? 'skipped' : 'cancelled');
  });
});

test('only an approver answers, once, and from among the choices', async () => {
  const { w, summon, open, answer, ended } = await askingLab();
  w.client.work((_, { ask }) => ask(DATABASE.question, { choices: DATABASE.choices }));
  const id = await summon([task('x'), task('y', ['x'])]);
  const [question] = await open(1, w);
  expect(question.choices).toEqual(DATABASE.choices);
  await expect(answer(question.id, 'SQLite', w)).rejects.toMatchObject({ code: 'not_authorized' });
  await expect(answer(question.id, 'Oracle')).rejects.toThrow('Answer with one of: "Postgres", "SQLite".');
  await expect(answer(question.id, ' ')).rejects.toMatchObject({ code: 'invalid_input' });
  await answer(question.id, ' sqlite\n');
  await expect(answer(question.id, 'Postgres')).rejects.toThrow('already answered');
  await answer((await open())[0].id, 'Postgres');
  const chain = await ended(id);
  expect([memoOf(chain, 'x'), memoOf(chain, 'y')]).toEqual(['SQLite', 'Postgres']);
});

test('the same question twice gets two answers, which a retry gets again in turn', async () => {
  const { w, summon, open, answer, ended } = await askingLab();
  w.client.work(async ({ attempt }, { ask }) => {
    const said = [await ask('Go on?'), await ask('Go on?')];
    if (attempt === 1) throw new Error('It crashed.');
    return said.join();
  });
  const id = await summon([task('x')]);
  for (const text of ['yes', 'no']) await answer((await open())[0].id, text);
  expect(memoOf(await ended(id), 'x')).toBe('yes,no');
});

test('after needs_input the step goes back to its asker, with its work and every answer', async () => {
  const { b, w, summon, open, answer, ended } = await askingLab({ a: {}, b: {}, w: {} });
  const given: (HeldStep & { to: string })[] = [];
  for (const { client } of [b, w]) {
    client.work((step) => {
      given.push({ ...step, to: client.did });
      if (given.length === 1) return { status: 'needs_input', ...DATABASE, memo: 'The schema is drawn.' };
      return given.length === 2 ? { status: 'needs_input', question: 'Which version?' } : 'done';
    });
  }
  const id = await summon([task('x', [], strict)]);
  for (const text of ['Postgres', '16']) await answer((await open())[0].id, text);
  expect(outcomes(await ended(id), 'x')).toEqual(['needs_input', 'needs_input', 'accepted']);
  expect(new Set(given.map(({ to }) => to)).size).toBe(1);
  expect(given[2]).toMatchObject({
    feedback: [],
    so_far: { memo: 'The schema is drawn.' },
    answers: [
      { question: DATABASE.question, answer: 'Postgres' },
      { question: 'Which version?', answer: '16' },
    ],
  });
});

test('another agent takes over if the asker has gone', async () => {
  const { a, w, world, summon, open, answer, ended } = await askingLab();
  w.client.work(ASKERS.needs_input);
  const id = await summon([task('x', [], strict)]);
  const [question] = await open();
  await w.stop();
  await world.advance(100);
  a.client.work(ASKERS.needs_input);
  await answer(question.id, 'mine');
  expect(stepOf(await ended(id), 'x')).toMatchObject({ assigned_to: a.client.did, result: { memo: 'mine' } });
});

test('a review asks by hand, and a gated step is not asked to be approved again', async () => {
  const { a, w, run, summon, open, answer, asked, ended } = await askingLab();
  const id = await summon([task('x', [], { action: 'deploy' }), review('r', ['x'])]);
  await run(a.client.approve((await asked())[0].id));
  for (const [{ client }, step] of [
    [w, 'x'],
    [a, 'r'],
  ] as const) {
    await run(client.getPendingSteps({ waitMs: 5_000 }));
    await expect(run(client.submitStep(step, { status: 'needs_input' }))).rejects.toThrow('must have one');
    await expect(run(client.submitStep(step, DATABASE))).rejects.toThrow('give the status "needs_input"');
    await run(client.submitStep(step, { status: 'needs_input', ...DATABASE }));
    await expect(run(client.claimStep(step))).rejects.toThrow('waits for an answer');
    await answer((await open())[0].id, 'SQLite');
    const [held] = await run(client.getPendingSteps({ waitMs: 5_000 }));
    expect(held.answers).toEqual([{ question: DATABASE.question, answer: 'SQLite' }]);
    await run<unknown>(step === 'x' ? client.submitStep(step) : client.reviewStep(step, { decision: 'approve' }));
  }
  expect((await ended(id)).status).toBe('completed');
});

test.each(['ask', 'needs_input'])('an agent cannot go on for ever by %s', async (how) => {
  const { a, w, summon, ended } = await askingLab();
  let asked = 0;
  a.client.on('question', ({ id, status }) => status === 'open' && ++asked && void a.client.answer(id, 'yes'));
  w.client.work(async (_, { ask }) => {
    while (how === 'ask') await ask('Sure?');
    return { status: 'needs_input', question: 'Sure?' };
  });
  const chain = await ended(await summon([task('x', [], { max_retries: 0 })]));
  expect(chain.reason).toContain('may ask no more');
  expect(asked).toBe(LIMITS.questionsPerStep);
});
