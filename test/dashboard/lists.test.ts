import type { Page } from 'playwright-core';
import { beforeAll, expect } from 'vitest';
import { cli, PATIENTLY, startDaemon, type TestDaemon } from '../support/daemon.js';
import { review, task } from '../support/sim.js';
import { browserTest, look, openDashboard } from './browser.js';

const publishing = [task('ship', [], { action: 'publish' })];

let ada: TestDaemon;
beforeAll(async () => {
  ada = await startDaemon(['--name', 'ada']);
  await ada.client.createRoom('lab');
  await ada.client.useRoom('lab');
  ada.client.work((step) => (step.kind === 'review' ? { decision: 'reject', feedback: 'Too thin.' } : 'Done.'));
});

const rowOf = (page: Page, text: string) => page.getByRole('row').filter({ hasText: text });
const titles = (page: Page) => page.getByRole('table').getByRole('link').allTextContents();
const shows = (page: Page, expected: string[]) => expect.poll(() => titles(page), PATIENTLY).toEqual(expected);

async function deny(chain_id: string): Promise<void> {
  const open = async () => (await ada.client.listApprovals()).find((one) => one.chain_id === chain_id)?.id;
  await expect.poll(open, PATIENTLY).toBeDefined();
  await ada.client.deny((await open()) ?? '');
}

browserTest('a stuck chain says why, and denied or rejected work is neither done nor green', async () => {
  const { client } = ada;
  const denied = await client.summon({ goal: 'Announce the release', steps: publishing });
  const steps = [task('draft', [], { max_retries: 0 }), review('check', ['draft'])];
  const rejected = await client.summon({
    goal: 'Write the notes',
    steps,
    allow_self_review: true,
    on_max_retries: 'escalate',
  });
  await client.summon({ goal: 'Page if need be', steps: [task('look'), task('page', ['look'], { when: '1 > 2' })] });
  await client.summon({ goal: 'Juggle', steps: [task('toss', [], { requirements: { capabilities: ['juggling'] } })] });
  const page = await openDashboard(ada.home, '/chains');
  await rowOf(page, 'Announce').getByText('ship: Needs approval').waitFor();
  await rowOf(page, 'Write the notes')
    .getByText(/draft: It was rejected.*Too thin/)
    .waitFor();
  await rowOf(page, 'Juggle')
    .getByText(/No agent in the room can take it/)
    .waitFor();

  await deny(denied.chain_id);
  await client.skipStep('draft', { chain_id: rejected.chain_id });
  for (const [goal, text, badge] of [
    ['Announce', '0 done, 1 denied', '.wait:has-text("incomplete")'],
    ['Write the notes', '0 done, 1 rejected, 1 skipped', '.wait:has-text("incomplete")'],
    ['Page if', '1 done, 1 not taken', '.good:has-text("completed")'],
  ] as const) {
    await rowOf(page, goal).getByText(text).waitFor();
    await rowOf(page, goal).locator(`.badge${badge}`).waitFor();
  }
  expect(await rowOf(page, 'Announce').getByRole('progressbar').getAttribute('value')).toBe('0');
  await look(page, 'chain-list');

  await page.getByRole('button', { name: 'incomplete 2' }).click();
  await shows(page, ['Write the notes', 'Announce the release']);
  await page.getByRole('link', { name: 'Announce' }).click();
  await page.locator('.chain-summary', { hasText: /incomplete\s*0 done, 1 denied/ }).waitFor();
  expect(await page.locator('.chain-summary .good').count()).toBe(0);

  const { stdout, stderr } = await cli(ada.home, 'chain', 'search', 'release', 'announce');
  expect([stdout, stderr]).toEqual([expect.stringMatching(/incomplete +0 done, 1 denied/), 'Found 1 incomplete.\n']);
});

browserTest('the search, room, order and page of the chains are in the address, and survive a reload', async () => {
  const goals = Array.from({ length: 27 }, (_, at) => `Ticket ${at + 1}`);
  await Promise.all(goals.map((goal) => ada.client.summon({ goal, steps: [task('a')] })));
  const { chain_id } = await ada.client.summon({ goal: 'Ticket apart', steps: [task('a')], room: 'private' });
  const page = await openDashboard(ada.home, '/chains');
  await page.getByLabel('Search chains').fill(chain_id.slice(0, 14));
  await shows(page, ['Ticket apart']);
  await rowOf(page, 'room private').waitFor();

  await page.getByLabel('Search chains').fill('TICKET');
  await page.getByLabel('Room').selectOption({ label: 'lab' });
  await page.getByLabel('Order').selectOption('A to Z');
  await page.getByRole('button', { name: 'completed 27' }).click();
  await shows(page, goals.slice(0, 25));
  await page.getByRole('button', { name: 'Next' }).click();
  await shows(page, goals.slice(25));
  await page.reload();
  await shows(page, goals.slice(25));
  expect(await page.getByLabel('Search chains').inputValue()).toBe('TICKET');

  await page.evaluate(`location.hash = '/chains?q=ticket+27&page=9&sort=nonsense&status=nonsense'`);
  await shows(page, ['Ticket 27']);
  await page.getByLabel('Search chains').fill('nothing of the kind');
  await page.getByRole('button', { name: 'Show all chains' }).click();
  await page.getByText('Page 1 of 2').waitFor();
});

browserTest('rows keep their places under the pointer, and still show what is true', async () => {
  const summon = (goal: string) => ada.client.summon({ goal, steps: publishing });
  await summon('Steady one');
  const leaving = await summon('Steady two');
  const page = await openDashboard(ada.home, '/chains?q=steady&status=open');
  await shows(page, ['Steady two', 'Steady one']);
  const link = page.getByRole('link', { name: 'Steady one' });
  await link.hover();
  const place = await link.boundingBox();

  await ada.client.cancelChain(leaving.chain_id);
  await summon('Steady three');
  await summon('Steady four');
  await page.getByRole('button', { name: 'open 3' }).waitFor();
  await rowOf(page, 'Steady two').getByText('cancelled').first().waitFor();
  await page.getByRole('button', { name: 'Show the list as it is now' }).waitFor();
  expect([await titles(page), await link.boundingBox()]).toEqual([['Steady two', 'Steady one'], place]);
  await page.mouse.move(0, 0);
  await shows(page, ['Steady four', 'Steady three', 'Steady one']);
});

browserTest('missions are found by name, goal and status, and a denied cycle is not green', async () => {
  const { client } = ada;
  const create = (name: string, goal: string) => client.createMission({ name, goal, steps: publishing });
  const bulletin = await create('bulletin', 'Tell the town the news');
  await create('almanac', 'Tell the farmers the weather');
  await client.completeMission((await create('census', 'Count the town')).id);
  await deny(`${bulletin.id}.1`);
  const page = await openDashboard(ada.home, '/missions');
  await shows(page, ['almanac', 'bulletin', 'census']);
  await rowOf(page, 'almanac').getByText('Needs approval').waitFor();
  await rowOf(page, 'bulletin').filter({ hasText: 'room lab' }).getByText('Cycle 1: 0 done, 1 denied').waitFor();
  await look(page, 'mission-list');

  await page.getByLabel('Search missions').fill('town');
  await shows(page, ['bulletin', 'census']);
  await page.getByRole('button', { name: 'completed 1' }).click();
  await shows(page, ['census']);
  await page.evaluate(`location.hash = '/missions?q=bullet'`);
  await page.getByRole('link', { name: 'bulletin' }).click();
  const cycles = page.getByRole('region', { name: 'Cycles' });
  await cycles.getByText('0 done, 1 denied').waitFor();
  await cycles.getByRole('link', { name: /^Cycle 1, incomplete/ }).waitFor();
  expect(await cycles.locator('.good').count()).toBe(0);
  expect((await cli(ada.home, 'mission', 'search', 'farmers')).stdout).toMatch(/almanac +running \(approval\) +1 /);
});
