import { expect, test } from 'vitest';
import { checkPlan } from '../../src/rules/chain/check-plan.js';
import { planStepsSchema } from '../../src/rules/chain/plan.js';
import { vetProposal } from '../../src/rules/mission/proposal.js';
import { HOUR, missionLab } from '../support/missions.js';
import { review, task } from '../support/sim.js';

const stored = (steps) => checkPlan(planStepsSchema.parse(steps));
const vet = (proposed, own) => vetProposal(planStepsSchema.parse(proposed), stored(own));
const ship = (after: string[], more = {}) => task('ship', after, { action: 'ship', ...more });
const after = { step_id: 'guard', depends_on: ['build'] };

test.each([
  ['a signal', { ...after, wait_for: 'go' }],
  ['a sleep', { ...after, sleep: '1h' }],
  ['a condition', task('guard', ['build'], { when: '1 > 2' })],
  ['a command', task('guard', ['build'], { run: 'test' })],
  ['a check', task('guard', ['build'], { kind: 'verification', reviews: ['build'] })],
  ['another action', task('guard', ['build'], { action: 'back_up' })],
  ['a group that waits', { ...after, description: 'g', steps: [{ step_id: 'ci', wait_for: 'go' }] }],
])('%s stays before an action, however a proposal drops, replaces or passes it', (_, guard) => {
  const own = [task('build'), guard, ship(['guard'])];
  for (const proposed of [
    [task('other')],
    [task('other'), ship([])],
    [task('other'), task('guard'), ship(['guard', 'other'])],
    [task('other'), ship([]), task('build', ['ship']), guard],
  ])
    expect(vet(proposed, own)).toEqual({ plan: stored([task('other'), ...own]) });
});

test('the work before a guard can be described anew, unless a condition may read it', () => {
  const proposed = [task('build', [], { description: 'New' })];
  const build = (own) => vet(proposed, [task('build'), ...own]).plan[0].description;
  expect(build([{ ...after, wait_for: 'go' }, ship(['guard'])])).toBe('New');
  expect(build([ship(['build'], { when: '1 > 2' })])).toBe(task('build').description);
});

test('an action waits for as many reviews as before', () => {
  const reviewed = [task('draft'), review('check', ['draft'])];
  const other = [task('x'), review('y', ['x'])];
  const own = [...reviewed, ship(['check'])];
  expect(vet(other, own)).toMatchObject({ plan: [{}, {}, { step_id: 'ship', depends_on: ['y'] }] });
  expect(vet([...reviewed, ship(['draft'])], own)).toHaveProperty('plan');
  for (const proposed of [
    [...reviewed, ship([])],
    [...reviewed, ...other, ship(['y'])],
    [...other, task('unreviewed', ['y'])],
  ])
    expect(vet(proposed, own)).toEqual({ declined: 'the action step "ship" would wait for fewer reviews.' });
});

test("an explorer's plan does not take an autonomous mission's action past its signal", async () => {
  const { a, b, run, create, once, world } = await missionLab({ a: {}, b: {} });
  const ran: string[] = [];
  b.client.work(({ step_id, cycle }) => {
    ran.push(`${cycle}:${step_id}`);
    return { memo: 'done', plan: step_id === 'build' ? [task('other'), ship([])] : undefined };
  });
  const steps = [task('build', [], { role: 'explorer' }), { ...after, wait_for: 'go' }, ship(['guard'])];
  const id = await create({ steps, policy: 'autonomous', cadence: { intervalMs: 1 }, maxCycles: 2 });
  await once(id, () => ran.length === 1);
  await run(a.client.signalChain(`${id}.1`, 'go'));
  await once(id, () => ran.includes('2:other'));
  await world.advance(5_000);
  expect(ran.filter((step) => step.endsWith('ship'))).toEqual(['1:ship']);
});

test('the listed gates outlast a spell as an advisory mission', async () => {
  const { a, run, create } = await missionLab({ a: {} });
  const steps = [ship([])];
  const id = await create({ steps, policy: 'autonomous', approvalGates: ['ship'], cadence: { intervalMs: HOUR } });
  const update = (changes) => run(a.client.updateMission(id, changes));
  await update({ policy: 'advisory' });
  await update({ goal: 'Other', approvalGates: ['ship'] });
  await expect(update({ approvalGates: ['mail'] })).rejects.toThrow('takes no new list');
  expect((await update({ policy: 'autonomous' })).approvalGates).toEqual(['ship']);

  await update({ approvalGates: null });
  await update({ policy: 'advisory' });
  expect((await update({ policy: 'semiautonomous' })).approvalGates).toBeUndefined();
});
