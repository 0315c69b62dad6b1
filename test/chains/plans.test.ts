import { describe, expect, test } from 'vitest';
import { agreeable, lab, review, stepOf, task } from '../support/sim.js';

describe('a bad plan is refused before anything is stored', () => {
  test.each([
    ['a cycle', [task('a', ['c']), task('b', ['a']), task('c', ['b'])], /cycle: "a" → "c" → "b" → "a"/],
    ['a step that needs itself', [task('a', ['a'])], /cycle: "a" → "a"/],
    ['a duplicate ID', [task('a'), task('a')], /step "a": duplicate/],
    ['an unknown ID', [task('a', ['ghost'])], /step "a": depends_on names an unknown step, "ghost"/],
    ['an unknown kind', [{ ...task('a'), kind: 'chore' }], /step "a": kind: "chore" is unknown; use one of task/],
    ['a misspelt field', [{ ...task('a'), dependson: [] }], /step "a": unknown field "dependson"/],
    [
      'a misspelt requirement',
      [{ ...task('a'), requirements: { skills: [] } }],
      /step "a": requirements: unknown field "skills"/,
    ],
    ['no description', [{ step_id: 'a' }], /step "a": description: is required/],
    ['no ID', [task('a'), { description: 'x' }], /step number 2: step_id: is required/],
    ['too long an ID', [task('x'.repeat(201))], /limit of 200 characters/],
    [
      'a name that is too long once composed',
      [task('a', [], { action: '\u0958'.repeat(101) })],
      /action: is over the limit/,
    ],
    ['no steps', [], /at least one step/],
    ['a review of nothing', [review('r', [])], /step "r": a review needs something/],
    ['subjects on a task', [task('a'), task('b', [], { reviews: ['a'] })], /step "b": only a review/],
    ['reviews that deadlock', [task('a'), task('b', ['a']), review('r', [], { reviews: ['a', 'b'] })], /deadlock/],
  ])('%s', async (_, steps, message) => {
    const { a, run } = await lab({ a: {} });
    const summoning = run(a.client.summon({ goal: 'g', steps }));
    await expect(summoning).rejects.toMatchObject({ code: 'invalid_plan', message: expect.stringMatching(message) });
    expect(await run(a.client.listChains())).toEqual([]);
  });

  test('one step more than the limit', async () => {
    const { summon } = await lab({ a: {} });
    const steps = Array.from({ length: 25_001 }, (_, n) => task(`s${n}`));
    await expect(summon(steps)).rejects.toMatchObject({ code: 'too_large', message: expect.stringContaining('25000') });
  });
});

test('a review judges the dependencies that no other builds on, and a review of a review shares them', async () => {
  const { summon, get } = await lab({ a: {} });
  const steps = [
    task('notes'),
    task('draft', ['notes']),
    task('art'),
    review('one', ['notes', 'draft', 'art']),
    review('two', ['one']),
  ];
  const chain = await get(await summon(steps));
  expect(stepOf(chain, 'one').reviews).toEqual(['draft', 'art']);
  expect(stepOf(chain, 'two').reviews).toEqual(['draft', 'art']);
});

test('steps may come in any order, with IDs in any script', async () => {
  const { a, summon, ended } = await lab({ a: {} });
  const order: string[] = [];
  a.client.work((step) => String(order.push(step.step_id)));
  const ids = ['__proto__', '7', 'résumé', '設計', '😀'.repeat(200), 'a:b c'];
  await ended(
    await summon(
      ids
        .map((id, n) =>
          task(
            id,
            ids.slice(n - 1, n).map((dep) => dep.normalize('NFD')),
          ),
        )
        .reverse(),
    ),
  );
  expect(order).toEqual(ids);
});

test('a plan at the limits is stored, shared and cancelled: 25,000 steps deep, with one step that needs all the rest', async () => {
  const { a, b, run, summon } = await lab({ a: {}, b: {} });
  const steps = Array.from({ length: 24_999 }, (_, n) => task(`s${n}`, n > 0 ? [`s${n - 1}`] : []));
  const id = await summon([
    ...steps,
    review(
      'last',
      steps.map(({ step_id }) => String(step_id)),
    ),
  ]);
  await run(a.client.cancelChain(id));
  const chain = await run(b.client.waitForChain(id));
  expect(chain.steps.filter(({ status }) => status === 'cancelled')).toHaveLength(25_000);
  expect(stepOf(chain, 'last').reviews).toEqual(['s24998']);
});

test('one template used twice in a room makes two chains', async () => {
  const { a, run, ended } = await lab({ a: {} });
  a.client.work(agreeable);
  const summon = () => a.client.summon({ goal: 'The same goal', template: 'simple_task' });
  const [one, two] = await run(Promise.all([summon(), summon()]));
  expect(one.chain_id).not.toBe(two.chain_id);
  for (const { chain_id } of [one, two]) expect((await ended(chain_id)).status).toBe('completed');
  expect(await run(a.client.listChains({ status: 'completed' }))).toHaveLength(2);
});

test('summon warns of what will hold the plan up, each time with a remedy', async () => {
  const { a, run } = await lab({ a: {} });
  const steps = [task('a', [], { requirements: { capabilities: ['rust'] } }), review('r', ['a'])];
  const { warnings } = await run(a.client.summon({ goal: 'g', steps, room: 'elsewhere' }));
  expect(warnings.map(({ code }) => code)).toEqual(['too_few_agents', 'missing_capability', 'joined_open_room']);
  expect(warnings[1]?.remedy).toContain('--capability rust');
  expect((await run(a.client.summon({ goal: 'g' }))).warnings).toMatchObject([{ code: 'no_plan' }]);
});
