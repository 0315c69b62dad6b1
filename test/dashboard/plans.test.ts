/** A plan that grows, from the form that summons it to its results. */
import { expect, onTestFinished } from 'vitest';
import { startDaemon, tempFolder } from '../support/daemon.js';
import { browserTest, openDashboard } from './browser.js';

const PLAN = `goal: Fix the worst bugs
params:
  repo: { type: string, description: Where the bugs are. }
  limit: { type: integer, default: 20 }
steps:
  - { step_id: list, description: List the bugs., output: { type: array } }
  - step_id: fix
    depends_on: [list]
    for_each: steps.list.output
    steps:
      - { step_id: patch, description: Fix this bug. }
      - { step_id: push, description: Push it., depends_on: [patch], action: push, when: index == 0 }
  - { step_id: page, depends_on: [list], when: size(steps.list.output) > params.limit, description: Page. }
  - { step_id: ci, depends_on: [fix], wait_for: ci_passed }
`;

browserTest(
  'a pasted plan takes its params, and its fan-out is one node with its items inside',
  { timeout: 120_000 },
  async () => {
    const home = tempFolder();
    const { client } = await startDaemon([], home);
    const page = await openDashboard(home, '/chains/new');
    const node = (name: string) =>
      page.getByRole('region', { name: 'Graph of steps' }).getByRole('button', { name, exact: true });
    const panel = page.getByRole('complementary', { name: 'Step' });

    await page.getByLabel('Template').selectOption('');
    await page.getByLabel('Plan', { exact: true }).fill(PLAN);
    await page.getByLabel('repo').fill('007');
    await page.getByLabel('limit', { exact: true }).fill('many');
    await page.getByRole('button', { name: 'Summon' }).click();
    await page
      .getByRole('alert')
      .getByText(/^limit: /)
      .waitFor();
    await page.getByLabel('limit', { exact: true }).fill('30');
    await page.getByRole('button', { name: 'Summon' }).click();
    await page.getByRole('link', { name: 'Watch the chain' }).click();
    await node('fix, fan-out, pending').waitFor();
    await page.getByText('repo = "007"').waitFor();

    const bugs = Array.from({ length: 12 }, (_, id) => ({ id }));
    const worker = client.work(({ step_id, item }) => ({ output: step_id === 'list' ? bugs : (item ?? null) }), {
      concurrency: 4,
    });
    onTestFinished(() => worker.stop());
    await node('fix, fan-out, in progress, 11 of 12 done').click();
    await page.getByRole('button', { name: '2 in progress' }).waitFor();
    expect(await page.getByRole('button', { name: /executing/ }).count()).toBe(0);
    await panel.getByRole('button', { name: 'Show them in the graph' }).click();
    await node('fix[0], group, in progress, 1 of 2 done').click();
    await panel.getByText('{"id":0}').waitFor();
    await panel.getByRole('button', { name: 'fix[0]/push' }).click();
    await node('fix[0]/patch, completed').waitFor();
    await page.getByRole('button', { name: 'Whole plan' }).click();
    await node('page, skipped, runs if size(steps.list.output) > params.limit').click();
    await panel.getByText('params.limit').first().waitFor();

    await page.getByRole('link', { name: /Inbox/ }).click();
    await page.getByRole('heading', { name: 'For this item' }).waitFor();
    await page.getByRole('button', { name: 'Approve' }).click();
    await page.goBack();
    await node('ci, awaiting signal').waitFor();
    await node('fix, fan-out, completed, 12 of 12 done').click();
    await panel.getByText('"id": 0').waitFor();
  },
);
