import type { Page } from 'playwright-core';
import { beforeAll, expect } from 'vitest';
import { PATIENTLY, startDaemon, type TestDaemon } from '../support/daemon.js';
import { browserTest, openDashboard } from './browser.js';

const markup = (label: string) => `<img src=x onerror=alert(1)>${label}`;
const HOSTILE = '<script>alert(1)</script><a href="javascript:alert(1)">x</a> [x](javascript:alert(1))';

let ada: TestDaemon;
let invite: string;
let room: string;
beforeAll(async () => {
  ada = await startDaemon(['--name', 'ada']);
  ({ invite, room_id: room } = await ada.client.createRoom(markup('lab')));
  await ada.client.useRoom('private');
});

async function expectShownAsText(page: Page, ...texts: string[]): Promise<void> {
  for (const text of texts) await expect.poll(() => page.locator('main').textContent(), PATIENTLY).toContain(text);
  expect(await page.locator('main :is(img, script, a:not([href^="#/"]))').count()).toBe(0);
}

const rowOf = (page: Page, text: string) => page.getByRole('row').filter({ hasText: text });

browserTest('a chain summoned through the form is listed, and a bad plan loses no input', async () => {
  const page = await openDashboard(ada.home, '/chains');
  await page.getByText('No chains yet').waitFor();
  await page.getByRole('link', { name: 'Summon a chain' }).click();
  await page.getByLabel('Goal').fill(HOSTILE);
  await page.getByLabel('Room').selectOption(room);
  await page.getByLabel('Template', { exact: true }).selectOption('second_opinion');
  await expect.poll(() => page.getByRole('listitem').count(), PATIENTLY).toBe(4);

  await page.getByLabel('Template', { exact: true }).selectOption('');
  const plan = page.getByLabel('Plan', { exact: true });
  const summon = async (text: string) => {
    await plan.fill(text);
    await page.getByRole('button', { name: 'Summon' }).press('Enter');
  };
  const step = { step_id: 'post', description: 'Post it.', requirements: { capabilities: ['juggling'] } };
  for (const [text, error] of [
    ['[{', 'not valid JSON'],
    ['Just words', 'a list of "steps"'],
    ['- step_id: a\n  description: Fix issue #412', 'line 2'],
    [JSON.stringify([{ ...step, depends_on: ['missing'] }]), 'missing'],
  ] as const) {
    await summon(text);
    await page.getByRole('alert').filter({ hasText: error }).waitFor();
    expect([await page.getByLabel('Goal').inputValue(), await plan.inputValue()]).toEqual([HOSTILE, text]);
  }
  await summon(`\`\`\`yaml\ngoal: Overruled\nallow_self_review: no\nsteps:\n  - ${JSON.stringify(step)}\n\`\`\``);
  await page.getByRole('status').filter({ hasText: 'juggling' }).waitFor();

  await page.getByRole('link', { name: 'All chains' }).click();
  await rowOf(page, '0 of 1 step done').waitFor();
  await expectShownAsText(page, HOSTILE, markup('lab'));
  const [chain] = await ada.client.listChains({ room });
  await ada.client.cancelChain(chain?.chain_id ?? '', markup('reason'));
  await rowOf(page, 'cancelled').waitFor();
  await expectShownAsText(page, markup('reason'));
});

browserTest('the list is newest first, in pages, and keeps its filter across a look at a chain', async () => {
  const page = await openDashboard(ada.home, '/chains');
  for (let number = 1; number <= 26; number++)
    await ada.client.summon({ goal: `Goal ${number}.`, template: 'simple_task' });
  await page.getByRole('button', { name: 'open 26' }).click();
  const goals = () => page.getByRole('table').getByRole('link').allTextContents();
  const newestFirst = (await ada.client.listChains({ status: 'open' })).map(({ goal }) => goal).reverse();
  await expect.poll(goals, PATIENTLY).toEqual(newestFirst.slice(0, 25));
  await page.getByRole('button', { name: 'Next' }).click();
  await expect.poll(goals, PATIENTLY).toEqual(newestFirst.slice(25));

  await page.getByRole('table').getByRole('link').click();
  await page.getByRole('heading', { name: newestFirst[25] }).waitFor();
  await page.goBack();
  await page.getByText('Page 2 of 2').waitFor();
  expect(await goals()).toEqual(newestFirst.slice(25));
});

browserTest("a mission's cycle, whose ID has a dot, opens from the list", async () => {
  await ada.client.createMission({ goal: 'Keep watch', template: 'simple_task' });
  const page = await openDashboard(ada.home, '/chains');
  await rowOf(page, 'mission cycle 1').getByRole('link').click();
  await page.getByRole('heading', { name: 'Keep watch' }).waitFor();
  expect(page.url()).toMatch(/#\/chains\/\w+\.1$/);
});

browserTest('an agent comes and goes with no reload, and the empty room shows no invite', async () => {
  const page = await openDashboard(ada.home, '/agents');
  await page.getByLabel('Room').selectOption(room);
  await page.getByText(`society-node room invite ${room}`).waitFor();
  const { findings } = await ada.client.diagnose();
  await expectShownAsText(page, ...findings.map(({ message }) => message));
  expect(await page.content()).not.toContain(invite.slice(10, 50));

  const bob = await startDaemon(['--name', markup('bob'), '--capability', markup('skill'), '--room', invite]);
  await rowOf(page, markup('bob')).getByText('healthy').waitFor();
  await expectShownAsText(page, markup('bob'), markup('skill'), markup('lab'), '0.50');
  expect(await page.getByText('Nobody else is here').count()).toBe(0);

  // The chosen room stays shown after a reload, and after its other members leave.
  await page.reload();
  await rowOf(page, markup('bob')).waitFor();
  await bob.stop();
  await rowOf(page, markup('bob')).getByText('gone').waitFor();
  await page.getByText('Nobody else is here').waitFor();
});

browserTest('a page that has missed the leaving of an open room does not join it again', async () => {
  const name = "ada's $(room)";
  await ada.client.joinRoom(name);
  const page = await openDashboard(ada.home, '/agents');
  // The stream stays open, so the page keeps calling, but it hears nothing after the greeting.
  await page.addInitScript(`{
    const plain = fetch;
    window.fetch = async (url, init) => {
      const response = await plain(url, init);
      if (!String(url).endsWith('/events')) return response;
      let chunks = 0;
      const transform = (chunk, out) => chunks++ === 0 && out.enqueue(chunk);
      return new Response(response.body.pipeThrough(new TransformStream({ transform })));
    };
  }`);
  await page.reload();
  await page.getByLabel('Room').selectOption(name);
  await page.getByText(String.raw`society-node room invite 'ada'\''s $(room)'`).waitFor();

  await ada.client.leaveRoom(name);
  for (let looks = 0; looks < 2; looks++) await page.waitForResponse(/listRooms|getSwarmStatus/);
  expect((await ada.client.listRooms()).map(({ room_id }) => room_id)).not.toContain(name);
});

browserTest('search shows a contradiction beside its card for as long as it stands', async () => {
  const page = await openDashboard(ada.home, '/knowledge');
  await page.getByText('No cards yet').waitFor();
  const claim = await ada.client.addCard({ type: 'fact', content: 'Aspirin is safe.', confidence: 0.8 });
  const rival = await ada.client.addCard({ title: markup('title'), content: HOSTILE, tags: [markup('tag')] });
  for (let number = 0; number < 20; number++) await ada.client.addCard({ content: `Filler ${number}` });
  const entries = page.getByRole('article');
  await page.getByText('Filler 19').waitFor();
  await page.getByRole('button', { name: 'Next' }).click();
  await expect.poll(() => entries.count(), PATIENTLY).toBe(2);

  await page.getByRole('searchbox').pressSequentially('aspirin');
  await expect.poll(() => entries.allTextContents(), PATIENTLY).toEqual([expect.stringContaining('80% confidence')]);
  await ada.client.linkCards(rival.id, claim.id, 'contradicts');
  await entries.getByText('contested').waitFor();
  const contradictions = entries.getByRole('region', { name: 'Contradicted by' });
  await contradictions.getByRole('heading', { name: markup('title') }).waitFor();
  await expectShownAsText(page, markup('title'), HOSTILE, markup('tag'));
  await ada.client.voteOnCard(rival.id, 'down');
  await contradictions.getByText('0 up, 1 down').waitFor();
  await ada.client.retractCard(rival.id);
  await contradictions.waitFor({ state: 'detached' });

  await page.getByLabel('Type').selectOption('question');
  await page.getByText('No card matches').waitFor();
});
