/** On the pages of chains and missions, as in the inbox, a click acts only on what the person saw. */
import type { Page } from 'playwright-core';
import { beforeAll, expect, onTestFinished } from 'vitest';
import { PATIENTLY, startDaemon, type TestDaemon } from '../support/daemon.js';
import { review, task } from '../support/sim.js';
import { browserTest, openDashboard } from './browser.js';

let ada: TestDaemon;
beforeAll(async () => {
  ada = await startDaemon(['--name', 'ada']);
});

const button = (page: Page, name: string) => page.getByRole('button', { name, exact: true });

function adaWorks(handler: Parameters<TestDaemon['client']['work']>[0]) {
  const worker = ada.client.work(handler);
  onTestFinished(() => worker.stop());
}

/** Presses a button, and releases it after `change`. Expects no call of `operation`. */
async function expectRefused(page: Page, name: string, operation: string, change = () => shift(page)) {
  const sent: string[] = [];
  page.on('request', (request) => request.url().endsWith(`/${operation}`) && sent.push(request.url()));
  await expect.poll(() => button(page, name).isEnabled(), PATIENTLY).toBe(true);
  await button(page, name).hover();
  await page.mouse.down();
  await change();
  await page.mouse.up();
  await page.getByRole('alert').getByText('Nothing was done').last().waitFor();
  expect(sent).toEqual([]);
}

async function shift(page: Page): Promise<void> {
  await page.evaluate(
    `document.querySelector('main').style.marginTop = (window.shifted = (window.shifted ?? 0) + 2) + 'px'`,
  );
}

browserTest('Retry, Skip and Cancel refuse a click if they have just moved', async () => {
  adaWorks(() => ({ status: 'failed', memo: 'No compiler.' }));
  const steps = [task('build', [], { max_retries: 0 })];
  const { chain_id } = await ada.client.summon({ goal: 'Build', steps, on_max_retries: 'escalate' });
  const page = await openDashboard(ada.home, `/chains/${chain_id}?step=build`);
  await expectRefused(page, 'Retry', 'retryStep');
  await button(page, 'Skip…').click();
  await expectRefused(page, 'Skip for good', 'skipStep');
  await button(page, 'Keep the step').click();
  await button(page, 'Cancel chain').click();
  await expectRefused(page, 'Cancel for good', 'cancelChain');
  await button(page, 'Cancel for good').click();
  expect((await ada.client.waitForChain(chain_id)).status).toBe('cancelled');
});

browserTest("a review's Approve refuses a click if it has just moved", async () => {
  const steps = [task('draft'), review('check', ['draft'])];
  const { chain_id } = await ada.client.summon({ goal: 'Write', steps, allow_self_review: true });
  await ada.client.claimStep('draft', { chain_id });
  await ada.client.submitStep('draft', { status: 'completed', memo: 'A notice.' });
  const page = await openDashboard(ada.home, `/chains/${chain_id}?step=check`);
  await button(page, 'Take this review').click();
  await expectRefused(page, 'Approve', 'reviewStep');
  await button(page, 'Approve').click();
  expect((await ada.client.waitForChain(chain_id)).status).toBe('completed');
});

browserTest('a click on Pause does not resume a mission that someone else has just paused', async () => {
  const { id } = await ada.client.createMission({ goal: 'Watch', steps: [task('look')], cadence: 'manual' });
  const page = await openDashboard(ada.home, `/missions/${id}`);
  await expectRefused(page, 'Pause', 'resumeMission', async () => {
    await ada.client.pauseMission(id);
    await button(page, 'Resume').waitFor();
  });
  await button(page, 'Resume').click();
  await expect.poll(async () => (await ada.client.getMission(id)).pausedBy, PATIENTLY).toBeUndefined();
});

browserTest('an answer that waits for the leader takes the place of its form on the step', async () => {
  const { invite } = await ada.client.createRoom('lab');
  const ben = await startDaemon(['--name', 'ben', '--room', invite]);
  adaWorks((_step, { ask }) => ask('Which database?'));
  const spec = { goal: 'Choose', steps: [task('storage')], maxCycles: 1, approvers: [ada.client.did] };
  const { id } = await ben.client.createMission(spec);
  await expect.poll(() => ada.client.listQuestions(), PATIENTLY).toHaveLength(1);
  const page = await openDashboard(ada.home, `/chains/${id}.1?step=storage`);
  await ben.stop();
  await page.getByLabel('Your answer').fill('SQLite');
  await button(page, 'Answer').click();
  await page.getByText('You have already answered this: "SQLite"').waitFor();
});
