import type { Page } from 'playwright-core';
import { beforeAll, expect } from 'vitest';
import { PATIENTLY, startDaemon, type TestDaemon, tempFolder } from '../support/daemon.js';
import { task } from '../support/sim.js';
import { browserTest, openDashboard } from './browser.js';

const home = tempFolder();
let daemon: TestDaemon;
beforeAll(async () => {
  daemon = await startDaemon([], home);
});

const draftsIn = (page: Page) => page.evaluate<string[]>('Object.keys(localStorage)');
const openSection = (page: Page, name: string) =>
  page.getByRole('navigation', { name: 'Sections' }).getByRole('link', { name }).click();

browserTest('a reason survives leaving, reloading and a failure to send it, and goes once it is sent', async () => {
  await daemon.client.summon({ goal: 'Tell the world', steps: [task('post', [], { action: 'publish' })] });
  const page = await openDashboard(home);
  const sent: string[] = [];
  page.on(
    'request',
    (request) => `${request.url()} ${request.postData()}`.includes('Friday') && sent.push(request.url()),
  );
  const field = page.getByLabel('Reason for denying');
  await field.fill('Not on a Friday');
  await openSection(page, 'Agents');
  await page.reload();
  await openSection(page, 'Inbox');
  expect(await field.inputValue()).toBe('Not on a Friday');

  await daemon.stop();
  await page.getByText('may be out of date').waitFor();
  await field.press('Enter');
  await page.getByRole('article').getByRole('alert').getByText('The daemon does not answer.').waitFor();
  daemon = await startDaemon([], home);
  await expect.poll(() => page.getByRole('alert').count(), PATIENTLY).toBe(0);
  expect([await field.inputValue(), sent]).toEqual(['Not on a Friday', []]);

  await field.press('Enter');
  await expect.poll(() => draftsIn(page), PATIENTLY).toEqual([]);
  expect(sent).toEqual([`${daemon.api}/v1/deny`]);
});

browserTest('only the newest hundred drafts of the last week are kept, and a damaged one is ignored', async () => {
  const page = await openDashboard(home, '/chains/new');
  await page.evaluate(`localStorage.setItem('society-draft:old', Date.now() - 8 * 86_400_000 + ' "text"')`);
  await page.reload();
  await page.getByLabel('Goal').waitFor();
  expect(await draftsIn(page)).toEqual([]);

  await page.evaluate(`for (let age = 1; age <= 120; age++)
      localStorage.setItem('society-draft:' + age, Date.now() - age * 60_000 + ' "text"');
    localStorage.setItem('society-draft:summon', Date.now() + ' {"goal": "cut sh')`);
  await page.reload();
  expect(await page.getByLabel('Goal').inputValue()).toBe('');
  await page.getByLabel('Goal').fill('Paint the fence');
  const newest = ['summon', ...Array.from({ length: 99 }, (_, index) => index + 1)];
  expect(new Set(await draftsIn(page))).toEqual(new Set(newest.map((key) => `society-draft:${key}`)));
});
