import { afterEach, expect, test, vi } from 'vitest';
import { questionIdOf } from '../../src/rules/chain/questions.js';
import { Standing } from '../../src/rules/members/standing.js';
import { verifyHistory } from '../../src/verify/verify.js';
import { ann, approver, bob, Forge } from '../support/forge.js';
import { ASKERS, askingLab, DATABASE, stepOf, task } from './support.js';

afterEach(() => void vi.restoreAllMocks());

test.each(Object.entries(ASKERS))(
  'by %s, a worker does not believe an answer that no approver signed',
  async (_, asker) => {
    const { a, b, w, run, summon, open, answer, world } = await askingLab({ a: {}, b: {}, w: {} });
    w.client.work(asker);
    const id = await summon([task('x')]);
    const [first] = await open(1, b);
    // A leader that takes answers from anyone.
    const lax = vi.spyOn(Standing.prototype, 'holdersOf').mockImplementation((dids) => [...dids, b.did]);
    await answer(first.id, 'forged', b);
    lax.mockRestore();
    await world.advance(1_000);
    await answer((await open())[0].id, 'genuine');
    expect(stepOf(await run(a.client.waitForChain(id)), 'x').result?.memo).toBe('genuine');
    expect((await run(a.client.verify(id))).problems).toEqual([expect.stringContaining('who is not an approver')]);
  },
);

interface Cheats {
  shown?: object;
  kept?: object;
  signed?: object;
  isUnasked?: boolean;
  isUnanswered?: boolean;
}

function problemsOf({ shown, kept, signed, isUnasked, isUnanswered }: Cheats): string[] {
  const log = new Forge([{ step_id: 'a' }]).claim(ann, 'a').commit();
  const asks = { ...DATABASE, occurrence: 1 };
  const question = { step: 'a', inputs: log.digest('a', []), ...asks };
  const id = questionIdOf(question);
  if (!isUnasked) log.act(ann, { type: 'question', step: 'a', grant: 1, asks });
  log.write('steps', 'a', { status: 'executing' });
  log.write('questions', id, { ...question, status: 'open', grant: 1, asked_by: ann.did, ...shown }).commit();
  const reply = { answer: 'SQLite', ...signed };
  const act = isUnanswered ? undefined : log.act(approver, { type: 'answer', ...question, ...reply });
  log.write('questions', id, { status: 'answered', ...reply, answered_by: approver.did, act, ...kept }).commit();
  return verifyHistory(log.history).problems;
}

test('verify takes an honest question and answer', () => {
  expect(problemsOf({})).toEqual([]);
});

test.each<[string, Cheats]>([
  ['shows something other than its ID stands for', { shown: { question: 'May I read the notes?' } }],
  ["is not one that the step's holder signed", { isUnasked: true }],
  ["is not one that the step's holder signed", { shown: { asked_by: bob.did } }],
  ['is answered, but nobody signed that', { isUnanswered: true }],
  ['does not hold the answer', { kept: { answer: 'Postgres' } }],
  ['not among its choices', { signed: { answer: 'Oracle' } }],
])('verify finds a question or answer that %s', (problem, cheats) => {
  expect(problemsOf(cheats).join('\n')).toContain(problem);
});

test.each(Object.entries(ASKERS))('by %s, an answer survives a fork that loses its question', async (_, asker) => {
  const { a, b, w, world, run, summon, open, answer, ended } = await askingLab({ a: {}, b: {}, w: {} });
  const id = await summon([
    task('x'),
    ...['p', 'q', 'r'].map((name) => task(name, [], { requirements: { capabilities: ['hand'] } })),
  ]);
  await a.restart({ capabilities: ['hand'] });
  await world.advance(3_000);
  const backup = a.backup();
  w.client.work(asker);
  await answer((await open())[0].id, 'once');
  w.crash();
  await world.advance(1_000);

  world.partition([a], [b]);
  a.restore(backup);
  await a.restart();
  await world.advance(60_000);
  for (const step of 'pqr') {
    await run(a.client.claimStep(step));
    await run(a.client.submitStep(step));
  }
  world.heal();
  await world.advance(60_000);
  (await w.restart()).client.work(asker);
  expect(stepOf(await ended(id), 'x').result?.memo).toBe('once');
  expect((await run(a.client.auditLog(id))).map(({ type }) => type)).toContain('fork_resolved');
});

test("a question is masked, and costs none of a mission's steps, though its usage counts", async () => {
  const { a, w, run, create, open, answer, mission, over } = await askingLab();
  const key = Buffer.from(w.identity.exportSeed()).toString('hex');
  w.client.work(({ answers }) =>
    answers ? { cost: 1 } : { status: 'needs_input', question: `Is it ${key}?`, cost: 2 },
  );
  const id = await create({ budget: { maxSteps: 1 }, maxCycles: 1 });
  const [question] = await open();
  expect(question).toMatchObject({ mission_id: id, question: 'Is it [redacted]?' });
  expect((await mission(id)).waiting?.reason).toBe('question');
  expect((await run(a.client.getStatus())).stuck).toMatchObject([{ step_id: 't', reason: 'question' }]);
  await answer(question.id, 'yes');
  expect(await over(id)).toMatchObject({ status: 'completed', spent: { steps: 1, cost: 3 } });
});
