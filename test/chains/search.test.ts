/** What chains' steps count as, and finding chains and missions. */
import { expect, test } from 'vitest';
import { chainTable } from '../../src/cli/terminal/chain-table.js';
import { headlineOf } from '../../src/cli/terminal/chain-view.js';
import { cycleTable } from '../../src/cli/terminal/cycle-view.js';
import { outcomeOf, progressAmong, progressText } from '../../src/views/outcome.js';
import { review, task, team } from '../plans/support.js';

const once = { max_retries: 0 };
const handler = (step) =>
  step.kind === 'review'
    ? { decision: 'reject', feedback: 'No.' }
    : { status: step.step_id === 'broken' ? 'failed' : 'completed', memo: 'So.' };

test.each([
  ['incomplete', '0 done, 1 denied', [task('a', [], { action: 'publish' })]],
  ['incomplete', '1 done, 1 denied, 1 skipped', [task('a'), task('b', ['a'], { action: 'publish' }), task('c', ['b'])]],
  ['incomplete', '0 done, 1 rejected, 1 skipped', [task('a', [], once), review('check', ['a'])]],
  ['incomplete', '1 done, 1 failed', [task('broken', [], once), task('b', ['broken'])]],
  ['completed', '1 done, 2 not taken', [task('a'), task('b', ['a'], { when: '1 > 2' }), task('c', ['b'])]],
  ['completed', '1 of 1 step done', [task('a')]],
])('a chain is %s with %s', async (outcome, text, steps) => {
  const { a, run, ended } = await team(handler);
  a.client.on('approval', ({ id, status }) => status === 'open' && void a.client.deny(id));
  const { chain_id } = await run(
    a.client.summon({ goal: 'Count', steps, on_max_retries: 'skip', allow_self_review: true }),
  );
  const chain = await ended(chain_id);
  expect([chain.status, outcomeOf(chain), progressText(chain.progress)]).toEqual(['completed', outcome, text]);
  expect(progressAmong(chain.steps)).toEqual(chain.progress);
  expect(headlineOf(chain)).toContain(`${outcome}, ${text} in`);
  const found = await run(a.client.searchChains());
  expect(found).toMatchObject({ items: [{ progress: chain.progress }], totals: { [outcome]: 1 } });
  expect(chainTable(found.items)[1]).toContain(` ${outcome} `);
});

test('a cycle whose step was denied is incomplete, and stays so once its chain is pruned', async () => {
  const { a, run } = await team();
  a.client.on('approval', ({ id, status }) => status === 'open' && void a.client.deny(id));
  const steps = [task('a', [], { action: 'publish' })];
  const { id } = await run(a.client.createMission({ goal: 'Tell', steps, cadence: 'manual' }));
  for (let cycle = 1; cycle <= 2; cycle++)
    await run(a.client.runMission(id).then(({ chain_id }) => a.client.waitForChain(chain_id)));
  await run(a.client.pauseMission(id));
  await run(a.client.prune({ olderThanMs: 0 }));
  await expect(run(a.client.getChain(`${id}.1`))).rejects.toMatchObject({ code: 'not_found' });
  const { cycles } = await run(a.client.getMission(id));
  expect(cycleTable(cycles)[1]).toMatch(/incomplete .* 0 done, 1 denied/);
  expect(await run(a.client.verify(id))).toMatchObject({ ok: true, problems: [] });
});

test('chains are found by words in any order and by ID, sorted, paged and counted', async () => {
  const { a, run, ended } = await team();
  const ids = new Map<string, string>();
  for (const goal of ['Fix bug 10', 'fix BUG 9', 'Write notes', `${'Long. '.repeat(300)}Ünder it, a bug`]) {
    ids.set(goal, (await run(a.client.summon({ goal, steps: [task('a')] }))).chain_id);
    await ended(ids.get(goal));
  }
  await run(a.client.summon({ goal: 'Publish the bug', steps: [task('ship', [], { action: 'publish' })] }));
  const goals = async (search) => (await run(a.client.searchChains(search))).items.map(({ goal }) => goal.slice(-15));

  expect(await goals({ text: 'bug fix', sort: 'name' })).toEqual(['fix BUG 9', 'Fix bug 10']);
  expect(await goals({ text: 'ünder' })).toEqual(['Ünder it, a bug']);
  expect(await goals({ text: ids.get('Write notes').slice(6, 14) })).toEqual(['Write notes']);
  expect(await goals({ text: 'chain' })).toEqual([]);
  expect(
    await run(a.client.searchChains({ text: 'bug', status: 'completed', sort: 'name', offset: 1, limit: 1 })),
  ).toMatchObject({
    items: [{ goal: 'Fix bug 10' }],
    total: 3,
    totals: { completed: 3, open: 1 },
  });
  expect((await run(a.client.searchChains({ sort: 'unfinished' }))).items[0].stuck).toMatchObject({
    step_id: 'ship',
    reason: 'approval',
  });
  await run(a.client.prune({ olderThanMs: 0 }));
  expect(await goals({})).toEqual(['Publish the bug']);
});
