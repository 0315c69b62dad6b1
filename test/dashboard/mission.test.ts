import type { Page } from 'playwright-core';
import { beforeAll, expect, onTestFinished } from 'vitest';
import type { MissionInfo } from '../../src/operations/missions.js';
import { PATIENTLY, startDaemon, type TestDaemon, tempFolder } from '../support/daemon.js';
import { browserTest, openDashboard } from './browser.js';

const MARKUP =
  '<b>bold</b><script>alert(1)</script><img src=x onerror=alert(2)> ![pic](/assets/icon.svg) [go](javascript:alert(3))';
const ONE_STEP = [{ step_id: 'look', description: 'Look.' }];

const home = tempFolder();
let daemon: TestDaemon;
beforeAll(async () => {
  daemon = await startDaemon(['--name', 'ada'], home);
});

const region = (page: Page, name: string) => page.getByRole('region', { name, exact: true });
const press = (page: Page, name: string) => page.getByRole('button', { name, exact: true }).click();
const statusOf = (page: Page, status: string) => page.getByRole('status').getByText(status);
const madeByMarkup = (page: Page) => page.locator('main :is(b, script, img, a[href^="javascript" i])').count();

/** Paused, so that it gives no step to the worker of another test. */
async function idleMission(): Promise<MissionInfo> {
  const mission = await daemon.client.createMission({ goal: 'Wait', steps: ONE_STEP, cadence: { cron: '0 0 29 2 *' } });
  return daemon.client.pauseMission(mission.id);
}

browserTest('a mission is created, followed, paused, resumed, read and completed with no reload', async () => {
  const page = await openDashboard(home, '/missions', { timezoneId: 'Asia/Tokyo' });
  let loads = 0;
  page.on('load', () => loads++);
  await page.getByText('No missions yet').waitFor();
  await page.getByRole('link', { name: 'New mission' }).click();
  await page.getByLabel('Goal').fill('Find out why the build is slow');
  await page.getByLabel('Name').fill('Slow build');
  await page.getByLabel('Template').selectOption('mission_cycle');
  await page.getByRole('radio', { name: /^autonomous/ }).check();
  await page.getByLabel('Max steps').fill('500');
  await page.getByLabel('Work only at certain hours').check();
  await page.getByLabel('Opens').fill('00:00');
  await page.getByLabel('Closes').fill('00:00');

  await page.getByLabel('Cadence').selectOption('cron');
  await page.getByLabel('Cron line').fill('often');
  await press(page, 'Create mission');
  await page.getByRole('alert').getByText('must have five fields').waitFor();
  expect(await page.getByLabel('Goal').inputValue()).toBe('Find out why the build is slow');

  await page.getByLabel('Cadence').selectOption('interval');
  await page.getByLabel('Interval', { exact: true }).fill('1s');
  await page.getByText('More options').click();
  await page.getByLabel('Gated actions').fill('deploy');
  const answer = page.waitForResponse('**/createMission');
  await page.getByLabel('Name').press('Enter');
  const { id, warnings, ...created } = await (await answer).json();
  expect(created).toMatchObject({ policy: 'autonomous', cadence: { intervalMs: 1000 }, budget: { maxSteps: 500 } });
  await page.getByRole('heading', { name: 'Slow build' }).waitFor();
  await page.getByText(warnings[0].remedy).waitFor();
  expect(await region(page, 'Schedule').innerText()).toMatch(/Every second.*Every day, all day \(Asia\/Tokyo\)/s);
  expect(await region(page, 'Budget').innerText()).toMatch(/500 left of 500, 0 spent\s+Cost\s+Not reported/);

  let lastCycle = 2;
  const worker = daemon.client.work(async ({ cycle = 0 }, { signal }) => {
    await expect.poll(() => cycle <= lastCycle || signal.aborted, PATIENTLY).toBe(true);
    return { memo: 'Looked.', cost: 0.01, hypotheses: [{ statement: 'The cache is cold', confidence: cycle / 5 }] };
  });
  onTestFinished(() => worker.stop());
  await page.getByRole('img', { name: 'h1: 20% after cycle 1, 40% after cycle 2.' }).waitFor();
  expect(await page.getByRole('link', { name: 'Cycle 2, completed' }).getAttribute('href')).toBe(`#/chains/${id}.2`);
  await region(page, 'Budget')
    .getByText(/^\$0\.\d+ spent/)
    .waitFor();
  await page.getByText('The plot as a table').click();
  await page.getByRole('row', { name: '2 40%' }).waitFor();

  await press(page, 'Pause');
  await statusOf(page, 'paused').waitFor();
  expect((await daemon.client.getMission(id)).pausedBy).toBe(daemon.client.did);
  await press(page, 'Read the report');
  await region(page, 'Report').getByText('Cycle 2, completed').waitFor();
  await region(page, 'Report').getByRole('heading', { name: 'h1: The cache is cold' }).waitFor();

  await page.getByRole('button', { name: 'Resume' }).press('Enter');
  await statusOf(page, 'running').waitFor();
  lastCycle = 3;
  await page.getByRole('img', { name: '60% after cycle 3' }).waitFor();
  await region(page, 'Report').getByText('Cycle 3, completed').waitFor();

  await press(page, 'Complete…');
  await page.keyboard.press('Escape');
  expect((await daemon.client.getMission(id)).status).toBe('running');
  await press(page, 'Complete…');
  await page.getByLabel('Reason').fill('It was the cache.');
  await press(page, 'Complete mission');
  await statusOf(page, 'completed').waitFor();
  await page.getByText(/^Why it ended:.*It was the cache/).waitFor();
  expect([await page.getByRole('button', { name: /Pause|Complete/ }).count(), loads]).toEqual([0, 0]);
});

browserTest('markup in a goal, name, hypothesis, card and memo shows as text', async () => {
  const { client } = daemon;
  const worker = client.work(() => ({
    memo: `memo ${MARKUP}`,
    cards: [`card ${MARKUP}`],
    hypotheses: [`hypothesis ${MARKUP}`],
  }));
  onTestFinished(() => worker.stop());
  const spec = { goal: `goal ${MARKUP}`, name: `name ${MARKUP}`, steps: ONE_STEP, maxCycles: 1 };
  await client.waitForMission((await client.createMission(spec)).id);

  const page = await openDashboard(home, '/missions');
  await page.getByText(spec.goal).waitFor();
  expect(await madeByMarkup(page)).toBe(0);
  await page.getByRole('link', { name: spec.name }).click();
  await page.getByRole('heading', { name: spec.name }).waitFor();
  await region(page, 'Hypotheses').getByText(`hypothesis ${MARKUP}`).waitFor();
  await press(page, 'Read the report');
  for (const part of ['goal', 'name', 'hypothesis', 'card', 'memo'])
    await region(page, 'Report').getByText(`${part} ${MARKUP}`).waitFor();
  expect([await madeByMarkup(page), await region(page, 'Report').getByRole('link').count()]).toEqual([0, 0]);
});

browserTest('a report that the daemon had not escaped would still load nothing, and link only to the web', async () => {
  const page = await openDashboard(home, `/missions/${(await idleMission()).id}`);
  const markdown = `Inline ${MARKUP}\n\n<script>alert(4)</script>\n\n<javascript:alert(5)> <https://example.org/a?b&c>`;
  await page.route('**/getMissionReport', (route) => route.fulfill({ json: { markdown, bibtex: '' } }));
  await press(page, 'Read the report');
  await region(page, 'Report').getByText(`Inline ${MARKUP}`).waitFor();
  const link = region(page, 'Report').getByRole('link');
  expect([await link.getAttribute('href'), await link.getAttribute('rel'), await madeByMarkup(page)]).toEqual([
    'https://example.org/a?b&c',
    'noopener noreferrer',
    0,
  ]);
});

browserTest("another's mission of 10,000 cycles fits a phone, and offers no controls", async () => {
  const mission = await idleMission();
  const numbers = Array.from({ length: 10_000 }, (_, at) => at + 1);
  const hypothesesAfter = (cycle: number) =>
    numbers.slice(0, 8).map((number) => ({
      id: `h${number}`,
      statement: `Cause number ${number}`,
      status: 'testing' as const,
      confidence: (number * cycle) / 100_000,
      evidence: [],
    }));
  const long: MissionInfo = {
    ...mission,
    leader: 'did:society:other',
    approvers: ['did:society:other'],
    hypotheses: hypothesesAfter(numbers.length),
    cycles: numbers.map((cycle) => ({
      cycle,
      chain_id: `${mission.id}.${cycle}`,
      status: cycle % 4 === 0 ? 'failed' : 'completed',
      startedAt: cycle * 3_600_000,
      endedAt: cycle * 3_600_000 + ((cycle % 7) + 1) * 60_000,
    })),
  };
  const checkpoints = JSON.stringify(numbers.map((cycle) => ({ cycle, hypotheses: hypothesesAfter(cycle) })));
  const page = await openDashboard(home, '/', { viewport: { width: 390, height: 800 } });
  await page.route('**/getMission', (route) => route.fulfill({ json: long }));
  await page.route('**/listCheckpoints', (route) => route.fulfill({ body: checkpoints }));
  await page.evaluate(`location.hash = '/missions/${mission.id}'`);

  await page.getByRole('link', { name: 'Cycle 10000, failed' }).waitFor();
  await page.getByLabel('Last cycle shown').press('Home');
  await page.getByRole('link', { name: 'Cycle 1, completed' }).waitFor();
  await page.getByLabel('Plot h1').uncheck();
  await page.getByLabel('Plot h8').check();
  await page.getByRole('img', { name: 'h8: 0.1% after cycle 1, 80% after cycle 10000.' }).waitFor();
  expect(await page.locator('main *').count()).toBeLessThan(1_000);
  expect(await page.evaluate('document.documentElement.scrollWidth')).toBe(390);
  expect(await page.getByRole('button', { name: /Pause|Resume|Complete/ }).count()).toBe(0);
});
