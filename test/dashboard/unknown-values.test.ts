import { expect, onTestFinished } from 'vitest';
import { startDaemon } from '../support/daemon.js';
import { browserTest, openDashboard } from './browser.js';

browserTest("a later release's statuses, kinds and verdicts are shown as they are", { timeout: 120_000 }, async () => {
  const daemon = await startDaemon();
  onTestFinished(() => daemon.stop());
  const chain = await daemon.client.summon({ goal: 'Rest', steps: [{ step_id: 'nap', description: 'Nap.' }] });
  const history = [
    { agent: chain.leader, outcome: 'preempted', started_at: 1 },
    { agent: chain.leader, outcome: 'accepted', decision: 'abstain', started_at: 2 },
  ];
  const steps = [{ ...chain.steps[0], kind: 'timer', status: 'sleeping', history }];

  const page = await openDashboard(daemon.home);
  await page.route('**/v1/getChain', (route) => route.fulfill({ json: { ...chain, status: 'suspended', steps } }));
  const result = { memo: '', artifacts: [], decision: 'abstain' };
  const attempts = history.map((attempt) => ({ ...attempt, result: attempt.decision && result, verdicts: [] }));
  await page.route('**/v1/listAttempts', (route) => route.fulfill({ json: attempts }));
  await page.evaluate(`location.hash = "/chains/${chain.chain_id}"`);
  await page
    .getByRole('region', { name: 'Graph of steps' })
    .getByRole('button', { name: /nap.*sleeping/ })
    .click();
  const panel = page.getByRole('complementary', { name: 'Step' });
  for (const word of ['timer', 'sleeping', 'preempted', 'abstain'])
    await expect.poll(() => panel.innerText()).toContain(word);
  expect(await page.getByRole('main').innerText()).toContain('suspended');
  expect(await page.getByRole('button', { name: 'Cancel chain' }).count()).toBe(1);
});
