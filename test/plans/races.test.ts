/** Constructs that meet one another, or a fault, at an awkward moment. */
import { expect, test } from 'vitest';
import { latch, outputOf, review, statuses, stepOf, task, team } from './support.js';

const HOUR = 3_600_000;

test('what follows a review with a condition must also wait for the other reviews of that work', async () => {
  const verdict = latch();
  const { summon, ended, world, ran, held } = await team(async ({ step_id, attempt }) => {
    if (step_id === 'draft') return `draft ${attempt}`;
    if (step_id !== 'edit' || attempt > 1) return undefined;
    await verdict.promise;
    return { decision: 'request_revision', feedback: 'Again.' };
  });
  const steps = [task('draft'), review('legal', ['draft'], { when: false }), review('edit', ['draft']), task('build')];
  await expect(summon([...steps, task('ship', ['legal', 'build'])])).rejects.toThrow(
    '"legal" may be skipped while "draft" is still under review. Add "draft" to depends_on too.',
  );
  const id = await summon([...steps, task('ship', ['legal', 'build', 'draft'])]);
  await world.advance(2_000);
  expect(ran()).not.toContain('ship');
  verdict.resolve();
  await ended(id);
  expect(held('ship').inputs[0]?.memo).toBe('draft 2');
});

test('a review that follows the review of a step that expands waits for the added steps', async () => {
  const { finish } = await team(({ step_id }) =>
    step_id === 'plan' ? { output: 1, steps: [{ step_id: 'soak', sleep: '1m' }] } : undefined,
  );
  const chain = await finish([
    task('plan', [], { expands: true }),
    review('check_plan', ['plan']),
    task('notes'),
    review('check_notes', ['check_plan', 'notes'], { reviews: ['notes'] }),
    task('send', ['check_notes'], { when: 'steps.plan.output == 1' }),
  ]);
  expect(chain.status).toBe('completed');
});

test('a review waits for the dependencies of a subject that a denial skipped, since a later step may read them', async () => {
  const slow = latch();
  const { summon, ended, when, world, run, a } = await team(async ({ step_id }) =>
    step_id === 'count' ? slow.promise.then(() => ({ output: 1 })) : undefined,
  );
  const id = await summon([
    task('deploy', [], { action: 'deploy' }),
    task('count'),
    task('notes'),
    task('report', ['deploy', 'count']),
    review('check', ['notes', 'report']),
    task('send', ['check'], { when: 'steps.count.output == 1' }),
  ]);
  await when(id, (chain) => stepOf(chain, 'notes').status === 'submitted');
  await run(a.client.deny((await run(a.client.listApprovals()))[0].id));
  await world.advance(2_000);
  expect(stepOf(await when(id, () => true), 'check').waiting?.detail).toBe('Waits for "count".');
  slow.resolve();
  expect(statuses(await ended(id))).toMatchObject({ report: 'skipped', check: 'completed', send: 'completed' });
});

test('a step says that it waits for the leader, while the first decisions are still on their way', async () => {
  const { summon, when, b } = await team(undefined, { faults: { writeMs: [50, 50] } });
  const id = await summon([task('each', [], { for_each: [1] })]);
  expect((await when(id, () => true, b)).steps).toMatchObject([
    { waiting: { reason: 'deciding', detail: 'Waits for the leader to decide on it.' } },
  ]);
});

test('a clock that is wrong for a moment ends no long sleep, though a short one ends meanwhile', async () => {
  const { summon, get, world, a } = await team();
  const id = await summon([
    { step_id: 'short', sleep: '10s' },
    { step_id: 'long', sleep: '1h' },
  ]);
  await world.advance(2_000);
  a.jumpClock(24 * HOUR);
  await world.advance(30_000);
  a.jumpClock(-24 * HOUR);
  await world.advance(180_000);
  expect(statuses(await get(id))).toEqual({ short: 'completed', long: 'pending' });
});

test('a rerun keeps no result for an added step that only has the name of an earlier one', async () => {
  let version = 0;
  const { finish, ended, run, a } = await team(({ step_id, description }) => {
    if (step_id !== 'plan') return { output: description };
    const act = task('act', ['pause'], { description: `Version ${++version}` });
    return { steps: [{ step_id: 'pause', sleep: 1 }, act] };
  });
  const steps = [
    task('look', [], { when: 'params.deep' }),
    task('base'),
    task('plan', ['look', 'base'], { expands: true }),
  ];
  const { chain_id } = await finish(steps, { params: { deep: { type: 'boolean' } }, args: { deep: false } });
  const again = await ended((await run(a.client.rerunChain(chain_id, { args: { deep: true } }))).chain_id);
  expect(stepOf(again, 'plan/act').description).toBe('Version 2');
  expect(outputOf(again, 'plan/act')).toBe('Version 2');
});
