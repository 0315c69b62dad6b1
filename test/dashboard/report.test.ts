/** The page is a member's, which has neither the documents nor a judge. The tests follow one mission, in order. */
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Page } from 'playwright-core';
import { beforeAll, expect, vi } from 'vitest';
import { createNode, type SocietyClient } from '../../src/index.js';
import { fakeJudge } from '../research/fake-judge.js';
import { pdfOf } from '../research/sources-support.js';
import { PATIENTLY, startDaemon, type TestDaemon, tempFolder } from '../support/daemon.js';
import { browserTest, look, openDashboard } from './browser.js';

const RAISES = 'Coffee raised systolic blood pressure by 5 mmHg in adults.';
const DENIES = 'Coffee did not change blood pressure among habitual drinkers.';
const IN_PDF = 'Coffee lifted blood pressure for three hours in students.';
const AROUND = 'We recruited forty <b>volunteers</b> in Tromsø.';

const files = tempFolder();
let leader: SocietyClient;
let member: TestDaemon;
let id: string;

async function runCycle(number: number): Promise<void> {
  await leader.runMission(id);
  const status = async () => (await member.client.getMission(id)).cycles[number - 1]?.status;
  await vi.waitUntil(async () => (await status()) === 'completed', { timeout: 90_000, interval: 100 });
}

beforeAll(async () => {
  const wrapped = RAISES.replace('blood ', 'blood\n');
  writeFileSync(
    join(files, 'norway.md'),
    `# Norway\n\n${AROUND}\n\n## Results in DNA Carriers\n\n${wrapped}\n\nFunding came from a charity.\n`,
  );
  writeFileSync(join(files, 'italy.txt'), `${DENIES}\n`);
  writeFileSync(join(files, 'campus.pdf'), pdfOf([IN_PDF]));
  const research = { sources: { files: { path: files } }, judge: fakeJudge(), embedder: false as const };
  leader = await createNode({ name: 'ada', listen: ['/ip4/127.0.0.1/tcp/0'], research });
  const { invite, room_id: room } = await leader.createRoom('lab');
  member = await startDaemon(['--name', 'bob', '--room', invite]);
  ({ id } = await leader.createMission({
    room,
    goal: 'How does coffee affect blood pressure?',
    hypotheses: ['Coffee raises blood pressure'],
    researchPolicy: { sources: ['files'] },
    template: 'literature_review_continuous',
    cadence: 'manual',
  }));
  await runCycle(1);
  return () => leader.close();
}, 180_000);

const region = (page: Page, name: string) => page.getByRole('region', { name, exact: true });
const open = (query: string) => openDashboard(member.home, `/missions/${id}?${query}`);
const citation = (page: Page, name: string) => region(page, 'Report').getByRole('button', { name }).first();

browserTest('a citation opens its passage in place, by line or page, and the address keeps it', async () => {
  const page = await open('report=latest');
  await citation(page, 'norway.md, line 7').waitFor();
  const report = await region(page, 'Report').innerText();
  expect(report).toContain('under “Results in DNA Carriers”');
  expect(report).toMatch(/Judged by fake.*This review covers only citations and repeats/s);
  expect(report).not.toContain('not judged');
  await look(page, 'report');

  await citation(page, 'norway.md, line 7').click();
  const passage = page.getByRole('dialog');
  await passage.locator('mark').waitFor();
  await page.reload();
  await passage.getByRole('heading', { name: 'norway.md, line 7' }).waitFor();
  expect(await passage.locator('mark').textContent()).toBe(RAISES.replace('blood ', 'blood\n'));
  expect(await passage.locator('blockquote').textContent()).toMatch(new RegExp(`${AROUND}.*a charity`, 's'));
  await look(page, 'passage');

  await page.keyboard.press('Escape');
  await expect.poll(() => page.url(), PATIENTLY).toMatch(/\?report=latest$/);
  await citation(page, 'campus.pdf, page 1').click();
  expect(await passage.locator('mark').textContent()).toBe(IN_PDF);
  await passage.getByRole('link', { name: /^Open the card/ }).click();
  await page.getByRole('button', { name: 'Vote up' }).waitFor();
  expect(await page.getByRole('button', { name: 'Retract…' }).count()).toBe(0);
});

browserTest('an open report and hypothesis follow a vote, a new cycle and a withdrawal', async () => {
  const page = await open('report=latest');
  const report = region(page, 'Report');
  await page.getByRole('button', { name: 'Evidence on h1' }).click();
  const evidence = region(page, 'Evidence on h1');
  await evidence.getByText('supported on balance (2 for, 1 against) Confidence 66.7%').waitFor();
  await region(page, 'For').getByText(RAISES).waitFor();
  await region(page, 'Against').getByText(DENIES).waitFor();

  const [card] = await leader.searchCards({ query: 'habitual' });
  await leader.voteOnCard(card?.id ?? '', 'down');
  await report
    .getByRole('listitem')
    .filter({ hasText: DENIES })
    .getByText(/votes:\s0\sup,\s1\sdown/)
    .waitFor();

  writeFileSync(join(files, 'norway.md'), '# Norway\n\nThis study has been taken down.\n');
  await runCycle(2);
  await report.getByRole('heading', { name: 'Withdrawn findings' }).waitFor();
  await report.getByText('Cycle 2, completed').waitFor();
  await evidence.getByText('undecided (1 for, 1 against) Confidence 50%, from 66.7% a cycle earlier').waitFor();
  await region(page, 'Withdrawn').getByText('Was for, but its file has changed').waitFor();
  await page.getByRole('button', { name: 'Hide the report' }).click();
  await look(page, 'evidence');

  await region(page, 'Withdrawn').getByRole('button', { name: 'norway.md' }).click();
  await page.getByRole('dialog').getByText('As the mission read it, at norway.md, line 7').waitFor();
  await page.getByRole('dialog').getByText('Withdrawn: its file has changed').waitFor();
});

browserTest('a cycle is picked in the address, and a pruned passage says so', async () => {
  const page = await open('report=latest');
  await page.getByLabel('Report as of').selectOption('1');
  await region(page, 'Report').getByText('This is the mission as of cycle 1').waitFor();
  expect(page.url()).toMatch(/\?report=1$/);
  await page.reload();
  await region(page, 'Report')
    .getByText(/has\ssince\sbeen\swithdrawn/)
    .waitFor();
  await page.evaluate(`location.hash = '/missions/${id}?report=9'`);
  await page.getByText('The mission has no cycle 9. Give one from 1 to 2.').waitFor();

  await runCycle(3);
  await member.client.prune({ id });
  await page.getByLabel('Report as of').selectOption('latest');
  await citation(page, 'italy.txt').click();
  await page.getByRole('dialog').getByText('This node has pruned the cycle that read it').waitFor();
  expect(await page.getByRole('dialog').locator('blockquote').textContent()).toBe(DENIES);
});

browserTest("an open report drops a card that is retracted, and links to a paper's address", async () => {
  const { client, home } = await startDaemon(['--name', 'cyd']);
  const citations = [{ id: 'doi:10.1000/tea', quote: 'Tea calms.' }];
  client.work(() => ({
    memo: 'Read.',
    cards: ['Milk is white.', { content: 'Tea is calming.', citations }],
    hypotheses: [{ statement: 'Tea calms', confidence: 0.996 }],
  }));
  const drinks = await client.createMission({
    goal: 'Drinks',
    steps: [{ step_id: 'read', description: 'Read.' }],
    maxCycles: 1,
  });
  await client.waitForMission(drinks.id);
  const page = await openDashboard(home, `/missions/${drinks.id}?report=latest&hypothesis=h1`);
  await page.getByText('no verdict (0 for, 0 against) Confidence 99.6%').waitFor();
  const milk = region(page, 'Report').getByText('Milk is white.');
  await milk.waitFor();
  const [card] = await client.searchCards({ query: 'milk' });
  await client.retractCard(card?.id ?? '');
  await milk.waitFor({ state: 'detached' });
  await region(page, 'Report').getByText('1 retracted by the author').waitFor();

  await citation(page, 'doi:10.1000/tea').click();
  await page.getByRole('dialog').getByText('This node has no copy of the text').waitFor();
  const paper = page.getByRole('dialog').getByRole('link', { name: 'doi.org' });
  expect(await paper.getAttribute('href')).toBe('https://doi.org/10.1000/tea');
});
