/** Steps that fold in a chain's graph, and where its time and money went. */
import type { Page } from 'playwright-core';
import { beforeAll, expect, onTestFinished, vi } from 'vitest';
import type { WorkHandler } from '../../src/index.js';
import type { Step } from '../../src/operations/shapes.js';
import { lengthText } from '../../src/views/time-text.js';
import { PATIENTLY, startDaemon, type TestDaemon } from '../support/daemon.js';
import { browserTest, look, openDashboard } from './browser.js';

vi.setConfig({ testTimeout: 180_000 });

let ada: TestDaemon;
beforeAll(async () => {
  ada = await startDaemon(['--name', 'ada']);
}, 120_000);

function works(handler: WorkHandler, daemon = ada, concurrency = 8): void {
  const worker = daemon.client.work(handler, { concurrency });
  onTestFinished(() => worker.stop());
}

const button = (page: Page, name: string) => page.getByRole('button', { name, exact: true });
const cells = async (page: Page, table: string, row: string | RegExp) => {
  const line = page.getByRole('table', { name: table }).getByRole('row').filter({ hasText: row }).first();
  await line.waitFor();
  return (await line.getByRole('cell').allTextContents()).filter(Boolean);
};
const workOf = (attempts: Step['history']) =>
  lengthText(attempts.reduce((sum, { started_at, ended_at = 0 }) => sum + ended_at - started_at, 0));

browserTest('fan-outs, groups and loops fold with their counts, and a skipped branch shows its condition', async () => {
  works(({ step_id, item }) =>
    item === 'bad' ? { status: 'failed', memo: 'No.' } : { output: step_id === 'tune[1]' },
  );
  const { chain_id } = await ada.client.summon({
    goal: 'Fold',
    on_max_retries: 'escalate',
    steps: [
      {
        step_id: 'fix',
        description: 'Fix.',
        for_each: ['a', 'b', 'bad', 'old'],
        when: 'item != "old"',
        max_retries: 0,
      },
      { step_id: 'tune', description: 'Tune.', repeat: { until: 'output', max: 5 } },
      {
        step_id: 'ship',
        steps: [
          { step_id: 'build', description: 'Build.' },
          { step_id: 'ci', wait_for: 'ci' },
        ],
      },
      { step_id: 'page', description: 'Page.', depends_on: ['tune'], when: '!steps.tune.output' },
    ],
  });
  const page = await openDashboard(ada.home, `/chains/${chain_id}?view=graph`);
  await page.getByRole('button', { name: /^fix, fan-out, .*, 2 of 4 done, 1 failed, 1 skipped$/ }).waitFor();
  await button(page, 'tune, repeat, completed, round 2 of 5').waitFor();
  await button(page, 'ship, group, in progress, 1 of 2 done').waitFor();
  await page.getByText('skipped: runs if !steps.tune.output').waitFor();
  await look(page, 'graph-folded');

  await button(page, 'Unfold fix').click();
  await button(page, 'fix[3], skipped, runs if item != "old"').waitFor();
  await button(page, 'Whole plan').click();
  await button(page, 'Unfold tune').click();
  await button(page, 'tune[1], completed').waitFor();
  await ada.client.cancelChain(chain_id);
});

browserTest('a timeline splits time and money by step, attempt and agent, and agrees with the chain', async () => {
  const { invite } = await ada.client.getInvite();
  const ben = await startDaemon(['--name', 'ben', '--room', invite, '--capability', 'checks']);
  works(({ step_id, attempt }) => {
    if (step_id === 'draft') return { memo: `Draft ${attempt}`, cost: 0.25 };
    if (step_id === 'flaky' && attempt === 1) throw Object.assign(new Error('Dropped.'), { cost: 0.125 });
    return 'It reports no cost.';
  });
  const { chain_id } = await ada.client.summon({
    goal: 'Account for it',
    steps: [
      { step_id: 'draft', description: 'Write.' },
      {
        step_id: 'check',
        kind: 'review',
        description: 'Check.',
        depends_on: ['draft'],
        requirements: { capabilities: ['checks'] },
      },
      { step_id: 'rest', depends_on: ['check'], sleep: 400 },
      { step_id: 'flaky', description: 'Try.', depends_on: ['rest'], retry_delay_ms: 300 },
    ],
  });
  const page = await openDashboard(ada.home, `/chains/${chain_id}?view=timeline`);
  await expect.poll(() => cells(page, 'By step', 'draft').then((all) => all.at(-1)), PATIENTLY).toBe('$0.25');
  for (const decision of ['request_revision', 'approve'] as const) {
    await ben.client.getPendingSteps({ waitMs: 30_000 });
    await ben.client.reviewStep('check', { decision, feedback: 'Shorter.', cost: 0.05 });
  }
  const chain = await ada.client.waitForChain(chain_id);
  const [draft, check, rest, flaky] = chain.steps as [Step, Step, Step, Step];
  // The time that the reviewer took to send a draft back is not its author's.
  expect(draft.history[0]?.ended_at).toBeLessThanOrEqual(check.history[0]?.started_at ?? 0);
  expect([chain.spent.cost, chain.unreported.cost]).toEqual([0.725, 1]);

  const totals = page.getByRole('region', { name: 'In all' });
  await totals.getByText('Took').waitFor();
  const attempts = chain.steps.flatMap(({ history }) => history);
  const [took, busy, , cost] = await totals.getByRole('definition').allTextContents();
  expect([took, busy, cost]).toEqual([
    lengthText((chain.ended_at ?? 0) - chain.created_at),
    workOf(attempts),
    'at least $0.725',
  ]);
  await totals.getByText('The cost of 1 of 6 attempts has not been reported.').waitFor();
  const slept = lengthText((rest.decided_at ?? 0) - (check.history[1]?.ended_at ?? 0));
  expect(await cells(page, 'By step', 'rest')).toEqual([slept, '–', '–']);
  await button(page, 'Attempts of flaky').click();
  const [first, second] = flaky.history;
  expect((await cells(page, 'By step', 'Attempt 1, failed')).at(-1)).toBe('$0.125');
  expect(await cells(page, 'By step', 'Attempt 2')).toEqual([
    lengthText((second?.started_at ?? 0) - (first?.ended_at ?? 0)),
    workOf(flaky.history.slice(1)),
    'unknown',
  ]);
  expect(await cells(page, 'By agent', 'ben')).toEqual(['2', workOf(check.history), '$0.10']);
  expect(await cells(page, 'By agent', 'ada')).toEqual([
    '4',
    workOf([...draft.history, ...flaky.history]),
    'at least $0.625',
  ]);
  expect(await cells(page, 'By agent', 'Total')).toEqual(['6', workOf(attempts), 'at least $0.725']);
  await look(page, 'timeline');
  await button(page, 'flaky').click();
  await page.getByRole('complementary', { name: 'Step' }).getByRole('heading', { name: 'flaky' }).waitFor();
});

browserTest('a timeline of thousands of steps stays short, and finds the dearest', async () => {
  works(({ index }) => ({ memo: 'Done.', cost: index === 1_700 ? 2 : 0.001 }));
  const items = Array.from({ length: 2_000 }, (_, at) => at);
  const steps = [{ step_id: 'scan', description: 'Scan.', for_each: items, when: 'index % 20 == 0' }];
  const { chain_id } = await ada.client.summon({ goal: 'Scan all', steps });
  await ada.client.waitForChain(chain_id);
  const page = await openDashboard(ada.home, `/chains/${chain_id}?view=timeline`);
  expect((await cells(page, 'By step', 'scan')).at(-1)).toBe('$2.099');
  await button(page, 'Steps of scan').click();
  await page.getByLabel('Order').selectOption('cost');
  await button(page, 'Show more (1,975 left)').waitFor();
  await expect.poll(() => page.getByRole('rowheader').nth(1).textContent(), PATIENTLY).toContain('scan[1700]');
  await look(page, 'timeline-long');
});
