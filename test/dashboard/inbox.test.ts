import type { Locator, Page } from 'playwright-core';
import { afterAll, beforeAll, expect } from 'vitest';
import { LocalMesh } from '../../src/cli/mesh/local-mesh.js';
import { shortDid } from '../../src/identity/did.js';
import { cli, PATIENTLY, tempFolder } from '../support/daemon.js';
import { review, task } from '../support/sim.js';
import { browserTest, look, openDashboard } from './browser.js';

let mesh: LocalMesh;
const ada = () => mesh.agent('ada');
const ben = () => mesh.agent('ben');

beforeAll(async () => {
  mesh = await LocalMesh.start(tempFolder(), [{ name: 'ada' }, { name: 'ben' }]);
  ada().client.work(({ step_id }, { ask }) => {
    if (step_id === 'build') throw new Error('The compiler crashed.');
    return step_id === 'storage' ? ask('Which database?') : `did ${step_id}`;
  });
});
afterAll(() => mesh.close());

/** A chain of ben's, whose only step waits for his approval. */
async function gated(action: string, goal = `Try ${action}`): Promise<string> {
  return (await ben().client.summon({ goal, steps: [task('act', [], { action })] })).chain_id;
}

const request = (page: Page, action: string) => page.getByRole('article', { name: `Request for ${action}` });
const button = (within: Page | Locator, name: string) => within.getByRole('button', { name, exact: true });

async function centreOf(target: Locator): Promise<[x: number, y: number]> {
  const { x, y, width, height } = (await target.boundingBox()) as Record<'x' | 'y' | 'width' | 'height', number>;
  return [x + width / 2, y + height / 2];
}

function verdictsSentBy(page: Page): string[] {
  const sent: string[] = [];
  page.on('request', (one) => /\/(approve|deny)$/.test(one.url()) && sent.push(one.url()));
  return sent;
}

browserTest('a request that is withdrawn keeps its place, and no click reaches the one after it', async () => {
  const first = await gated('publish');
  const page = await openDashboard(ben().home);
  await request(page, 'publish').waitFor();
  const second = await gated('delete_data');
  const sent = verdictsSentBy(page);
  const next = button(request(page, 'delete_data'), 'Approve');
  const before = await centreOf(next);
  const point = await centreOf(button(request(page, 'publish'), 'Approve'));
  await page.mouse.move(...point);

  await ben().client.cancelChain(first);
  await request(page, 'publish').getByText('Withdrawn.').waitFor();
  await page.mouse.click(...point);
  expect(await centreOf(next)).toEqual(before);
  expect(await request(page, 'publish').getByRole('button').count()).toBe(0);

  // Clearing the list from the keyboard brings the other Approve under the resting pointer.
  await button(page, 'Clear finished').press('Enter');
  await expect.poll(() => centreOf(next), PATIENTLY).toEqual(point);
  await expect.poll(() => next.isEnabled(), PATIENTLY).toBe(true);
  await page.mouse.dblclick(...point);
  await page.getByRole('alert').getByText('Nothing was done').waitFor();
  expect(sent).toEqual([]);

  await next.click();
  await request(page, 'delete_data').getByText('Approved.').waitFor();
  expect((await ben().client.waitForChain(second)).status).toBe('completed');
  expect(sent).toHaveLength(1);
});

browserTest('a tap on a button that has only just moved does nothing', async () => {
  const id = await gated('publish');
  const page = await openDashboard(ben().home, '/', { hasTouch: true, viewport: { width: 390, height: 800 } });
  const approve = button(page, 'Approve');
  await expect.poll(() => approve.isEnabled(), PATIENTLY).toBe(true);
  const sent = verdictsSentBy(page);
  // A banner comes between the finger's landing and its lifting, which no timing of a test could hit reliably.
  await page.evaluate(`addEventListener('pointerdown', () => {
    document.querySelector('main').prepend(document.createElement('hr'));
  }, { once: true })`);
  const [x, y] = await centreOf(approve);
  await page.touchscreen.tap(x, y + 12);
  await page.getByRole('alert').getByText('Nothing was done').waitFor();
  expect(sent).toEqual([]);
  await approve.tap();
  expect((await ben().client.waitForChain(id)).status).toBe('completed');
});

browserTest('one inbox holds approvals, questions, escalated steps and reviews, and counts them', async () => {
  const { client, home } = ben();
  const ids = [await gated('publish', 'Announce the release')];
  for (const [goal, steps] of [
    ['Choose a database', [task('storage')]],
    ['Build the site', [task('build', [], { max_retries: 0 })]],
    ['Write the guide', [task('draft'), review('check', ['draft'])]],
  ] as const)
    ids.push((await client.summon({ goal, steps: [...steps], on_max_retries: 'escalate' })).chain_id);
  const page = await openDashboard(home);
  await expect.poll(() => page.title(), PATIENTLY).toBe('(4) Inbox · society-node');
  await expect.poll(() => page.getByRole('article').count(), PATIENTLY).toBe(4);
  expect(await ada().client.countInbox()).toEqual({ count: 0 });

  const escalated = page.getByRole('article', { name: 'Escalated step build' });
  expect(await escalated.innerText()).toContain('The compiler crashed.');
  await button(escalated, 'Retry').click();
  await escalated.getByText('It no longer waits').waitFor();
  await expect.poll(() => button(escalated, 'Retry').count(), PATIENTLY).toBe(1);
  await look(page, 'inbox');

  await page.getByLabel('Your answer').fill('SQLite');
  await page.getByLabel('Reason for denying').fill('Not before the audit');
  await page.getByRole('link', { name: 'Open the review' }).click();
  expect(page.url()).toContain(`#/chains/${ids[3]}?step=check`);
  await page.goBack();
  await button(page, 'Answer').click();
  await page.getByText('Answered.').waitFor();
  expect((await client.waitForChain(ids[1] as string)).steps[0]?.result?.memo).toBe('SQLite');
  await page.getByLabel('Reason for denying').press('Enter');
  await page.locator('[role=status]:focus').getByText('Denied.').waitFor();
  await expect.poll(() => page.title(), PATIENTLY).toBe('(2) Inbox · society-node');
  await button(escalated, 'Skip…').click();
  await button(escalated, 'Skip for good').click();
  expect((await client.waitForChain(ids[2] as string)).steps[0]?.status).toBe('skipped');
  await client.cancelChain(ids[3] as string);
});

browserTest('the history says who decided, when and why, and is searched and paged in the address', async () => {
  const { client, home } = ben();
  await Promise.all(Array.from({ length: 26 }, (_, at) => gated('send', `Letter ${at}`)));
  const page = await openDashboard(home);
  await button(page, 'Show more (1 left)').click();
  await expect.poll(() => page.getByRole('article').count(), PATIENTLY).toBe(26);
  await page.getByRole('link', { name: 'History' }).click();
  const rows = page.getByRole('listitem');
  await rows.first().waitFor();
  await look(page, 'approval-history');
  await Promise.all((await client.listApprovals()).map(({ id }) => client.deny(id)));

  await expect.poll(() => rows.count(), PATIENTLY).toBe(25);
  await page.getByRole('link', { name: 'Older' }).click();
  await rows.getByText('Try delete_data').waitFor();
  await page.getByRole('searchbox').fill('AUDIT');
  await page.reload();
  await expect.poll(() => rows.count(), PATIENTLY).toBe(1);
  for (const text of ['denied publish', `By ben (${shortDid(client.did)})`, 'Reason: Not before the audit'])
    await expect.poll(() => rows.innerText(), PATIENTLY).toContain(text);
  expect(await rows.locator('time').count()).toBe(1);
  expect((await cli(home, 'verdicts', '--text', 'audit')).stdout).toMatch(/publish +act +denied +ben .+ the audit/);
});

browserTest('a verdict that waits for the leader shows in every tab, and names outlast a restart', async () => {
  const label = `ada (${shortDid(ada().client.did)})`;
  const { home, client } = ben();
  const steps = [task('post', [], { action: 'publish' })];
  await ada().client.createMission({ goal: 'Post', approvers: [client.did], steps });
  const [first, stale] = [await openDashboard(home), await openDashboard(home)];
  await button(stale, 'Deny').waitFor();
  await stale.route('**/getInbox', () => {});
  await mesh.stop('ada');
  await button(first, 'Approve').click();
  await first.getByRole('status').getByText('You have already approved this').waitFor();
  await expect.poll(() => stale.title(), PATIENTLY).toBe('Inbox · society-node');
  await button(stale, 'Deny').click();
  await stale.getByRole('alert').getByText('You have already approved this').waitFor();
  await first.getByRole('link', { name: 'Agents' }).click();
  await first.getByRole('row').filter({ hasText: label }).getByText('gone').waitFor();

  await mesh.restart('ben');
  const page = await openDashboard(home);
  await page.getByRole('status').getByText('You have already approved this').waitFor();
  await page.getByText(`Asked by ${label}`).waitFor();
  expect(await page.getByRole('article').getByRole('button').count()).toBe(0);
  expect(await page.title()).toBe('Inbox · society-node');
  await look(page, 'inbox-queued');
  await page.getByRole('link', { name: 'Agents' }).click();
  await page.getByRole('region', { name: 'Away' }).getByText(label).waitFor();
  await look(page, 'agents');
  await page.goBack();
  const [{ id = '' } = {}] = await ben().client.listApprovals();
  expect((await cli(home, 'deny', id)).stderr).toContain('You have already approved this');

  await mesh.restart('ada');
  await page.getByRole('status').getByText('Approved.', { exact: true }).waitFor();
});
