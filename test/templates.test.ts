import { expect, test } from 'vitest';
import { checkPlan } from '../src/rules/chain/check-plan.js';
import { STEP_KINDS } from '../src/rules/chain/plan.js';
import { TEMPLATES } from '../src/rules/chain/templates.js';
import { vetAgentsProposal } from '../src/rules/mission/proposal.js';
import { choosePlan, GENERAL_TEMPLATES } from '../src/rules/templates.js';
import { World } from './sim/world.js';
import { lab, outcomes, task } from './support/sim.js';

const EDITED = { artifacts: [{ artifact_type: 'diff', content: '--- a/a\n+++ b/a\n@@ -1 +1 @@\n-old\n+new\n' }] };

test('the templates use every kind of step, and ask for no capability or approval', () => {
  const steps = TEMPLATES.flatMap((template) => template.steps);
  expect(new Set(steps.map(({ kind }) => kind))).toEqual(new Set(STEP_KINDS));
  expect(steps.filter(({ requirements, action }) => requirements ?? action)).toEqual([]);
});

test.each(TEMPLATES)('$name finishes on three plain agents, with no warning', async ({ name, steps }) => {
  const world = new World({ seed: name });
  const { client } = await world.start('a');
  await world.start('b');
  await world.start('c');
  for (const host of world.hosts)
    host.client.work(({ kind, edits }) => (kind === 'review' ? { decision: 'approve' } : edits ? EDITED : 'done'));
  await world.run(client.waitForPeers(2));

  const { chain_id, warnings } = await world.run(client.summon({ goal: 'Try the template', template: name }));
  const chain = await world.run(client.waitForChain(chain_id));
  expect(warnings).toEqual([]);
  expect(chain.steps.map(({ status, attempts }) => [status, attempts])).toEqual(steps.map(() => ['completed', 1]));
  expect(await world.run(client.verify(chain_id))).toEqual({ ok: true, problems: [] });
});

const CHECKS = [
  ['software_feature', 'run_checks', 'implement'],
  ['bug_fix', 'confirm', 'fix'],
  ['mission_cycle', 'verify', 'investigate'],
];

test('every verification in a general template is a check', () => {
  const found = GENERAL_TEMPLATES.flatMap(({ name, steps }) =>
    steps.filter(({ kind }) => kind === 'verification').map(({ step_id, reviews = [] }) => [name, step_id, ...reviews]),
  );
  expect(found.sort()).toEqual([...CHECKS, ['team_feature', 'test_merge', 'merge']].sort());
});

test.each(CHECKS)(
  'in %s a failed %s sends %s back, on two agents, and a crash does not',
  async (template, check, work) => {
    const { a, b, summon, ended } = await lab({ a: {}, b: {} });
    const feedback: string[][] = [];
    for (const { client } of [a, b]) {
      client.on('approval', ({ id, status }) => status === 'open' && client === a.client && void client.approve(id));
      client.work(({ step_id, kind, attempt, edits, feedback: given }) => {
        if (step_id === check && attempt === 1) throw new Error('no network');
        if (step_id === check && attempt === 2) return { status: 'failed', memo: '1 test fails' };
        if (step_id === work) feedback.push(given);
        const diff = { artifact_type: 'diff', content: `${EDITED.artifacts[0]?.content}+${attempt}\n` };
        return kind === 'review' ? { decision: 'approve' } : edits ? { artifacts: [diff] } : 'done';
      });
    }
    const chain = await ended(await summon(undefined, { template }));
    expect(chain.status).toBe('completed');
    expect(outcomes(chain, work)).toEqual(['revision_requested', 'accepted']);
    expect(feedback).toEqual([[], ['1 test fails']]);
  },
);

test("a proposal may drop a template's check and not its creator's, and one that it keeps stays a check", () => {
  const own = checkPlan(choosePlan({}, 'mission_cycle', GENERAL_TEMPLATES).steps);
  const vet = (steps, plan = own) => vetAgentsProposal(checkPlan(steps), plan);
  const kept = [task('investigate'), task('verify', ['investigate'], { kind: 'verification' })];
  expect(vet([task('investigate')])).toHaveProperty('plan');
  expect(vet(kept).plan[1]).toMatchObject({ step_id: 'verify', reviews: ['investigate'] });
  const written = checkPlan([kept[0], { ...kept[1], reviews: ['investigate'] }]);
  expect(vet(kept, written)).toHaveProperty('plan');
  expect(vet([task('investigate')], written)).toEqual({ declined: '"investigate" would have fewer reviews.' });
});

test("a proposal cannot put an agent's opinion in the place of a command's check", () => {
  const fix = task('fix', [], { kind: 'task' });
  const check = (id: string, more = {}) => task(id, ['fix'], { kind: 'verification', reviews: ['fix'], ...more });
  const own = checkPlan([fix, check('test', { run: 'test' })]);
  for (const kept of [check('test'), check('test', { reviews: undefined })])
    expect(vetAgentsProposal([fix, kept], own)).toMatchObject({ plan: [{}, { run: 'test', reviews: ['fix'] }] });
  expect(vetAgentsProposal([fix, check('looks_fine')], own)).toEqual({ declined: '"fix" would have fewer reviews.' });
});
